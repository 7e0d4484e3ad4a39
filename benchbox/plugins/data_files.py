"""The files that a plugin may read, such as a word list. Hashing one too many costs time; one too few, the truth."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_WRITING_MODE = re.compile("[awx][bt+]*")
_WILDCARD = re.compile(r"(?!.*\*\*)(?:[\w-]{1,60}/)*[\w*-]+\.[A-Za-z]\w*")


def named_in(sources: Iterable[bytes], plugin: Path, home: Path) -> list[Path]:
    """Those that its strings name or match: beside it, in `home`, or in a sub-folder that they name too."""
    nodes = list(_nodes(sources))
    strings = sorted({name for node in nodes if (name := _spelt(node))})
    folders = _existing([base / name for base in (plugin.parent, home) for name in [".", *strings]], Path.is_dir)

    def files(string: str) -> list[Path]:
        names = string, string.lstrip("*/"), *([plugin.stem + string] if string.startswith(".") else [])
        return _data([path for folder in folders for name in names for path in _matches(folder, name)])

    outputs = {file for name in _written(nodes) for file in files(name)}
    return list(dict.fromkeys(file for string in strings for file in files(string) if file not in outputs))


def given_in(params: Mapping[str, Any], module: str | None, home: Path) -> list[Path]:
    """Those that its parameters name."""
    values = {name: given if isinstance(given, tuple) else [given] for name, given in params.items()}
    files = {name: _data([home / _expanded(each) for each in values[name] if isinstance(each, str)]) for name in values}
    outputs = _written(list(_nodes([Path(module).read_bytes()]))) if module and any(files.values()) else set()
    return [file for name in files if name not in outputs for file in files[name]]


def _nodes(sources: Iterable[bytes]) -> Iterator[ast.AST]:
    for source in sources:
        with suppress(SyntaxError, ValueError):  # A neighbour that is named need not be one that is imported.
            yield from ast.walk(ast.parse(source))


def _spelt(node: ast.AST) -> str | None:
    """A string, with a wildcard for each field of an f-string."""
    match node:
        case ast.Constant(value=str() as string):
            return string
        case ast.JoinedStr(values=parts):
            return re.sub(r"\*+", "*", "".join(_spelt(part) or "*" for part in parts))
    return None


def _matches(folder: Path, name: str) -> list[Path]:
    return sorted(folder.glob(name)) if "*" in name and _WILDCARD.fullmatch(name) else [folder / _expanded(name)]


def _expanded(name: str) -> Path:
    return Path(name).expanduser() if name.startswith("~/") else Path(name)


def _data(paths: list[Path]) -> list[Path]:
    """The system's live files, such as /proc/meminfo, have no size."""
    return _existing(paths, lambda path: path.suffix not in (".py", ".log") and path.is_file() and path.stat().st_size)


def _existing(paths: list[Path], wanted: Callable[[Path], object]) -> list[Path]:
    found = []
    for path in dict.fromkeys(paths):
        with suppress(OSError, ValueError):  # Most strings are not paths at all.
            found += [path] if wanted(path) else []
    return found


def _written(nodes: list[ast.AST]) -> set[str]:
    """The strings and variables that name what the code writes to."""
    assigned = [(_name(node.targets[0]), _name(node.value)) for node in nodes if isinstance(node, ast.Assign)]
    names = {_name(target) for node in nodes if (target := _target(node))}
    while more := {value for variable, value in assigned if variable and variable in names} - names:
        names |= more
    return names - {""}


def _target(node: ast.AST) -> ast.expr | None:
    """What a call opens for writing."""
    if not isinstance(node, ast.Call):
        return None
    function, given = _name(node.func), [*node.args, *(each.value for each in node.keywords)]
    writes = list(map(_is_writing_mode, given)) if function == "open" else []
    if isinstance(node.func, ast.Attribute) and (function in ("write_text", "write_bytes") or writes[:1] == [True]):
        return node.func.value
    return given[0] if given and (function.endswith("FileHandler") or any(writes)) else None


def _is_writing_mode(argument: ast.expr) -> bool:
    return bool(_WRITING_MODE.fullmatch(_spelt(argument) or "")) or "O_WRONLY" in ast.dump(argument)


def _name(node: ast.AST) -> str:
    """The last part of an expression for a path: a string, or a variable that holds one."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.BinOp(right=last) | ast.Call(args=[*_, last]):
            return _name(last)
    return _spelt(node) or ""
