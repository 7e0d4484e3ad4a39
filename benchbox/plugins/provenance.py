"""A digest of all the code behind a declaration, so that no edit can leave a stale result."""

import re
import sys
from functools import partial
from pathlib import Path

from benchbox.digests import digest, digest_files
from benchbox.plugins import libraries
from benchbox.plugins.declarations import Declaration


class CodeDigests:
    """Reads each plugin's source once in a run."""

    def __init__(self) -> None:
        self._modules: dict[str, str] = {}

    def of(self, declaration: Declaration, hook_module: str | None) -> str:
        function = getattr(declaration, "factory", None) or getattr(declaration, "function", None)
        home = getattr(function.func if isinstance(function, partial) else function, "__module__", None) or ""
        packages = sorted({name.partition(".")[0] for name in (home, hook_module) if name} - {"__main__", "benchbox"})
        # What no plugin module declared is defined by its live state: a closure, an estimator, a notebook's cell.
        state = "" if hook_module else _digest_of_live(function)
        return digest([self._module(name) for name in packages], state, libraries.versions(declaration.requires))

    def _module(self, name: str) -> str:
        if name not in self._modules:
            self._modules[name] = digest_files(_sources(name))
        return self._modules[name]


def _sources(name: str) -> list[Path]:
    """A package's whole folder, or a lone module; and the neighbours of either that it may import."""
    module = sys.modules.get(name)
    if folders := [Path(folder) for folder in getattr(module, "__path__", ())]:
        return [each for folder in folders for each in (folder, *_neighbours(folder.parent, _read(folder), {folder}))]
    if file := getattr(module, "__file__", None):
        return [Path(file), *_neighbours(Path(file).parent, _read(Path(file)), {Path(file)})]
    return []


def _digest_of_live(function: object) -> str:
    import cloudpickle

    pickled = cloudpickle.dumps(function)
    script = getattr(sys.modules["__main__"], "__file__", None)
    return digest(pickled, digest_files(_neighbours(Path(script).parent if script else Path.cwd(), pickled, set())))


def _neighbours(folder: Path, source: bytes, seen: set[Path]) -> list[Path]:
    """The Python files in `folder` that the source names, and those that they name.

    Matching on names rather than on import statements also finds what is imported late or dynamically.
    Installed distributions are left out: their versions stand for them.
    """
    if folder.name in ("site-packages", "dist-packages"):
        return []
    words = {word.decode() for word in re.findall(rb"[A-Za-z_]\w*", source)}
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.removesuffix(".py") in words and path not in seen and (files := _python_files(path)):
            seen.add(path)
            found += files + _neighbours(folder, _read(path), seen)
    return found


def _python_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.suffix == ".py" else []
    return sorted(path.rglob("*.py")) if any(path.glob("*.py")) else []


def _read(path: Path) -> bytes:
    return b"\n".join(file.read_bytes() for file in _python_files(path))
