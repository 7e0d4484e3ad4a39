"""Imports a plugin that has not been packaged, and finds the modules beside it."""

import importlib.util
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from benchbox._utils.digests import digest
from benchbox._utils.errors import BenchboxError

FILE_PREFIX = "benchbox_file_"

_folders: set[Path] = set()
"""Those that plugin files added to the import path."""


def neighbours_of(folder: Path, source: bytes, seen: set[Path]) -> dict[str, bytes]:
    """The Python files in `folder` that the source names, and those that they name.

    Matching on names rather than on import statements also finds what is imported late or dynamically.
    """
    words = {word.decode() for word in re.findall(rb"[A-Za-z_]\w*", source)} - {"benchbox"}
    found: dict[str, bytes] = {}
    for path in sorted(folder.glob("*")):
        if path.name.removesuffix(".py") in words and path not in seen and (files := python_files(path)):
            seen.add(path)
            found |= files | neighbours_of(folder, b"\n".join(files.values()), seen)
    return found


def python_files(path: Path) -> dict[str, bytes]:
    """Read the source of a module or a package, by relative path."""
    is_package = path.is_dir() and any(path.glob("*.py"))
    files = sorted(path.rglob("*.py")) if is_package else [path] if path.suffix == ".py" else []
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}


def import_file(file: Path) -> ModuleType:
    """Run the file as it is now, with its neighbours importable. Its code is pickled whole, to run anywhere."""
    import cloudpickle

    source = file.read_bytes()
    _forget({folder / name for name in _helpers(file, source) for folder in (file.parent, *_folders)})
    module = ModuleType(FILE_PREFIX + digest(source)[:12])
    module.__file__ = str(file)
    _put_first(file.parent)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
    cloudpickle.register_pickle_by_value(module)
    return module


def check_helpers(files: list[Path]) -> None:
    """Refuse plugin files whose helpers share a name but differ. Python has room for one module of each name."""
    if len(files) < 2:
        return
    owners: dict[str, tuple[Path, bytes]] = {}
    for file in filter(Path.is_file, files):
        for name, source in _imported(file).items():
            other, first = owners.setdefault(name, (file, source))
            if first != source:
                raise BenchboxError(f"{other} and {file} each have a different {name} beside them. Rename one.")


def _helpers(file: Path, source: bytes) -> dict[str, bytes]:
    return neighbours_of(file.parent, source, {file})


def _imported(file: Path) -> dict[str, bytes]:
    """The helpers that an import statement names, in the file or in another of them."""
    source = file.read_bytes()
    helpers = _helpers(file, source)
    words = _import_words(source)
    found = dict[str, bytes]()
    while more := {name for name in helpers.keys() - found.keys() if re.split("[/.]", name)[0] in words}:
        found |= {name: helpers[name] for name in sorted(more)}
        words |= _import_words(b"\n".join(found.values()))
    return found


def _import_words(source: bytes) -> set[str]:
    statements = re.findall(r"(?m)^\s*(?:from (\w+)|import (.*))", source.decode(errors="replace"))
    return {word for statement in statements for word in re.findall(r"\w+", " ".join(statement))}


def _put_first(folder: Path) -> None:
    """Put a folder on the import path: after all that is installed, and before those of earlier plugin files."""
    others = [each for each in _folders if each != folder]
    sys.path[:] = [each for each in sys.path if Path(each) not in others]
    if str(folder) not in sys.path:
        _folders.add(folder)
        sys.path.append(str(folder))
    sys.path.extend(sorted(map(str, others)))


def _forget(helpers: set[Path]) -> None:
    """Have them read again. Bytecode is trusted by size and time to the second, which a quick edit can keep."""
    files = set(map(str, helpers))
    for name, module in list(sys.modules.items()) if files else ():
        if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in files:
            del sys.modules[name]
    for file in files:
        with suppress(OSError):
            Path(importlib.util.cache_from_source(file)).unlink()
    importlib.invalidate_caches()
