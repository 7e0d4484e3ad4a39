"""What plugins read from the machine. A cached result is used only while all of its inputs are unchanged."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchbox.digests import digest, digest_files

Inputs = dict[str, str]
"""A digest of each thing that was read, under a name such as `file:/data/words.txt` or `variable:MODE`."""


@dataclass(frozen=True)
class Scope:
    """What to observe during some work. It is empty for built-ins, which a cache key covers completely."""

    plugins: frozenset[str] = frozenset()
    """The files and folders of the plugins' code, which the key covers already."""
    named: frozenset[str] = frozenset()
    """The files and folders that parameters and declarations name. Native code may read these unseen."""

    def __bool__(self) -> bool:
        return bool(self.plugins or self.named)

    def __or__(self, other: "Scope") -> "Scope":
        return Scope(self.plugins | other.plugins, self.named | other.named)


def state_of(name: str) -> str:
    """The digest that an input has now."""
    kind, _, subject = name.partition(":")
    try:
        return digest(_STATES[kind](subject))
    except (OSError, ValueError):
        return "absent"


def _content(path: str, *readable: int) -> object:
    """A digest of a file or folder. Anything else, such as a pipe, could block if it were opened."""
    file_type = stat.S_IFMT(Path(path).stat().st_mode)
    return digest_files([path]) if file_type in readable else file_type


_STATES: dict[str, Callable[[str], object]] = {
    "file": lambda path: _content(path, stat.S_IFREG),
    "named": lambda path: _content(path, stat.S_IFREG, stat.S_IFDIR),
    "listing": lambda path: sorted(each.name for each in Path(path).iterdir() if each.name != "__pycache__"),
    "examined": lambda path: _content(path, stat.S_IFREG),
    "variable": lambda name: os.environ.get(name),
    "variables": lambda _: sorted(os.environ),
    "working-folder": lambda _: Path.cwd(),
}


def with_locations(inputs: Inputs, scope: Scope) -> Inputs:
    """Add where the work ran, if it read any file. A path may be built from the working folder or a plugin's own."""
    if all(name.startswith("variable") for name in inputs):
        return inputs
    locations = {f"plugin:{path}": "" for path in scope.plugins}
    return inputs | locations | {"working-folder:": state_of("working-folder:")}


@dataclass
class InputChecker:
    """Compares stored inputs with the machine, reading each only once."""

    _states: Inputs = field(default_factory=dict)

    def unchanged(self, inputs: Inputs, plugins: frozenset[str]) -> bool:
        return all(self._holds(name, state, plugins) for name, state in inputs.items())

    def _holds(self, name: str, state: str, plugins: frozenset[str]) -> bool:
        if name.startswith("plugin:"):
            return name.removeprefix("plugin:") in plugins
        if name not in self._states:
            self._states[name] = state_of(name)
        return self._states[name] == state
