"""Observes what plugins read from the machine. A cached result is used only while all of that is unchanged.

Audit hooks show the files that are opened and the folders that are listed. Nothing audits `os.stat`, `os.lstat`,
`os.access` or `os.environ`, so those are wrapped meanwhile.
"""

import os
import shlex
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from benchbox._utils.digests import digest, digest_files
from benchbox._utils.environment import cache_folder
from benchbox.registry.libraries import is_installed

Inputs = dict[str, str]
"""A digest of each thing that was read, under a name such as `file:/data/words.txt` or `variable:MODE`."""
_LIVE_FILES = ("/proc/", "/sys/", "/dev/")
_IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib")
# These go through folders and source files for Python's own purposes, or Benchbox's.
_BOOKKEEPING = (
    *_IMPORT_SYSTEM,
    *("importlib.metadata", "importlib_metadata", "inspect", "linecache", "zipimport", "benchbox.registry."),
)
read_earlier: Inputs = {}
"""What plugins have read in this process. They may still hold it, as a module's constant or in a memo."""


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


def _examined(path: str) -> object:
    """Return what looking at a path can show: whether it is a link, even a broken one, its permissions and content."""
    file = Path(path)
    if file.is_symlink() and not file.exists():
        return "broken link"
    return file.is_symlink(), file.stat().st_mode & stat.S_IRWXU, _content(path, stat.S_IFREG)


_STATES: dict[str, Callable[[str], object]] = {
    "file": lambda path: _content(path, stat.S_IFREG),
    "named": lambda path: _content(path, stat.S_IFREG, stat.S_IFDIR),
    "listing": lambda path: sorted(each.name for each in Path(path).iterdir() if each.name != "__pycache__"),
    "examined": _examined,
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


class Observation:
    """The inputs of one piece of work. A file that it wrote before reading is its own, and no input."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._plugins = tuple(f"{path}/" for path in scope.plugins)
        self._covered = tuple(f"{os.path.realpath(path)}/" for path in (*scope.plugins, str(cache_folder() / "stages")))
        self._named = {path: state_of(f"named:{path}") for path in scope.named}
        self.lasting: Inputs = {}
        """What a plugin may keep in memory, and so use in later work without reading it again."""
        self._library_variables: Inputs = {}
        self._replaced: set[str] = set()
        self._written: set[str] = set()
        self._lister_of_variables: FrameType | None = None

    def finish(self) -> Inputs:
        """All that the work may depend on. What plugins read is kept, to count for later work too."""
        if not self._scope:
            return {}
        read_earlier.update(self.lasting)
        return self._library_variables | read_earlier | self._named_inputs()

    def _named_inputs(self) -> Inputs:
        """Digest what parameters name, less any outputs that the work wrote there, such as a log."""
        inputs: Inputs = {}
        for path, state in self._named.items():
            if any(f"{output}/".startswith(f"{path}/") for output in self._written):
                names = (f"file:{file}" for file in Path(path).rglob("*") if str(file) not in self._written)
                inputs |= {name: state_of(name) for name in names}
            else:
                inputs[f"named:{path}"] = state
        return inputs

    def on_open(self, frame: FrameType, path: Any, mode: object, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.on_read(frame, "file", path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.on_write(path, replaces=bool(flags & (os.O_TRUNC | os.O_EXCL)))

    def on_read(self, frame: FrameType, kind: str, given: Any) -> None:
        path = _absolute(given)
        is_module = kind == "file" and _module_of(frame).startswith(_IMPORT_SYSTEM)
        if is_module and "/__pycache__/" in path:
            path = source_from_cache(path)
        name = f"{kind}:{path}"
        if name in self.lasting or path in self._replaced or "/__pycache__" in path:
            return
        if kind == "examined" and path in self._written:
            return
        if is_installed(os.path.normpath(path)) or path.startswith(_LIVE_FILES):
            return
        if f"{os.path.realpath(path)}/".startswith(self._covered):
            return
        if is_module or self._caller(frame):
            self.lasting[name] = state_of(name)

    def on_write(self, given: Any, replaces: bool) -> None:
        path = _absolute(given)
        self.lasting.pop(f"examined:{path}", None)
        self._written.add(path)
        if replaces:
            self._replaced.add(path)

    def on_variable(self, frame: FrameType, variable: str | bytes) -> None:
        name = f"variable:{os.fsdecode(variable)}"
        if name in self.lasting or not (caller := self._caller(frame)):
            return
        if self._is_plugin(caller):
            self.lasting[name] = state_of(name)
        elif caller is not self._lister_of_variables:
            self._library_variables.setdefault(name, state_of(name))

    def on_all_variables(self, frame: FrameType) -> None:
        """Record that a plugin listed the environment. Libraries do so only to copy it for child processes."""
        self._lister_of_variables = caller = self._caller(frame)
        if caller and self._is_plugin(caller):
            self.lasting.setdefault("variables:", state_of("variables:"))

    def on_command(self, frame: FrameType, arguments: Any) -> None:
        """Record the files that a command names, since another program's reads cannot be seen."""
        words = list(map(os.fsdecode, arguments if isinstance(arguments, list | tuple) else [arguments]))
        if words[1:2] == ["-c"]:  # A shell's command line.
            with suppress(ValueError, IndexError):
                words += shlex.split(words[2])
        for word in filter(os.path.isfile, words):
            self.on_read(frame, "file", word)

    def on_database(self, frame: FrameType, address: Any) -> None:
        """Record an SQLite database, given by path or URI, and the log beside it that holds its latest changes."""
        path = os.fsdecode(address)
        if path.startswith("file:"):
            path = unquote(urlsplit(path).path)
        for file in path, f"{path}-wal":
            self.on_read(frame, "file", file)

    def _caller(self, innermost: FrameType) -> FrameType | None:
        """The nearest frame outside the standard library. None for bookkeeping, and while a library is imported."""
        caller = None
        for frame in _outwards(innermost):
            module = _module_of(frame)
            if caller is None and module.startswith(_BOOKKEEPING):
                return None
            if caller is None and module.partition(".")[0] not in sys.stdlib_module_names:
                caller = frame
            if self._is_plugin(frame):
                break
            if frame.f_code.co_name == "<module>" and module != "__main__":
                return None
        return caller

    def _is_plugin(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return f"{file}/".startswith(self._plugins) or not (file.startswith("<frozen") or is_installed(file))


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _absolute(path: Any) -> str:
    """Make a path absolute. Links stay, so that one which is pointed elsewhere counts as a change."""
    return str(Path(os.fsdecode(path)).absolute())


_observations: list[Observation] = []
_this_thread = threading.local()
_Environment: Any = type(os.environ)
_plain_stat = os.stat
_plain_lstat = os.lstat
_plain_access = os.access
_plain_getitem = _Environment.__getitem__
_plain_iter = _Environment.__iter__

_EVENTS: dict[str, Callable[..., None]] = {
    "open": Observation.on_open,
    "os.listdir": lambda seen, frame, path: seen.on_read(frame, "listing", path or "."),
    "os.scandir": lambda seen, frame, path: seen.on_read(frame, "listing", path or "."),
    "os.mkdir": lambda seen, frame, path, *_: seen.on_write(path, replaces=False),
    "os.rename": lambda seen, frame, source, path, *_: seen.on_write(path, replaces=True),
    "sqlite3.connect": Observation.on_database,
    "ctypes.dlopen": lambda seen, frame, path: seen.on_command(frame, [path]),
    "os.system": lambda seen, frame, line: seen.on_command(frame, ["sh", "-c", line]),
    "subprocess.Popen": lambda seen, frame, program, arguments, *_: seen.on_command(frame, arguments),
}


@contextmanager
def observing(scope: Scope) -> Iterator[Observation]:
    """Observe every thread of this process until the block ends. With an empty scope, nothing is observed."""
    observation = Observation(scope)
    if not scope:
        yield observation
        return
    is_installed(sys.prefix)  # Its first call imports, which must not happen inside an import that is observed.
    _add_audit_hook()
    _observations.append(observation)
    for owner, name, _, wrapper in _WRAPPED:
        setattr(owner, name, wrapper)
    try:
        yield observation
    finally:
        _observations.remove(observation)
        if not _observations:
            for owner, name, plain, _ in _WRAPPED:
                setattr(owner, name, plain)


@contextmanager
def unobserved() -> Iterator[None]:
    """Let nothing that is read in the block count as an input. It is for a plugin's own cache, and for a key."""
    paused = _observations.copy()
    _observations.clear()
    try:
        yield
    finally:
        _observations.extend(paused)


@cache
def _add_audit_hook() -> None:
    """Add one audit hook for all observations, since Python cannot remove one."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _observations and event in _EVENTS:
        _tell(_EVENTS[event], *arguments)


def _stat(path: Any, *arguments: Any, **options: Any) -> os.stat_result:
    """A file that is looked at counts as read: its size may be used, or native code may open it next."""
    _tell(Observation.on_read, "examined", path)
    return _plain_stat(path, *arguments, **options)


def _lstat(path: Any, *arguments: Any, **options: Any) -> os.stat_result:
    if not sys._getframe(1).f_code.co_name.endswith("realpath"):  # That looks at every folder above a path too.
        _tell(Observation.on_read, "examined", path)
    return _plain_lstat(path, *arguments, **options)


def _access(path: Any, *arguments: Any, **options: Any) -> bool:
    _tell(Observation.on_read, "examined", path)
    return _plain_access(path, *arguments, **options)


def _getitem(environment: Any, variable: Any) -> Any:
    _tell(Observation.on_variable, variable)
    return _plain_getitem(environment, variable)


def _iter(environment: Any) -> Any:
    _tell(Observation.on_all_variables)
    return _plain_iter(environment)


_WRAPPED = (
    (os, "stat", _plain_stat, _stat),
    (os, "lstat", _plain_lstat, _lstat),
    (os, "access", _plain_access, _access),
    (_Environment, "__getitem__", _plain_getitem, _getitem),
    (_Environment, "__iter__", _plain_iter, _iter),
)


def _tell(handler: Callable[..., None], *arguments: Any) -> None:
    """Pass an event to each observation. What they read in turn is not an event."""
    if getattr(_this_thread, "busy", False):
        return
    _this_thread.busy = True
    try:
        for observation in list(_observations):
            with suppress(OSError, TypeError, ValueError):  # The argument may be a descriptor, or no path at all.
                handler(observation, sys._getframe(2), *arguments)
    finally:
        _this_thread.busy = False
