"""The files that a plugin may read, such as a word list. Hashing one too many costs time; one too few, the truth."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_STRING = re.compile(r"""(["'])([^"'\n]+)\1""")
_PARTIAL = re.compile(r"((?:[\w-]+/)*[\w-]*(?:\{[^{}]*\}|\*)[\w-]*)?(\.[A-Za-z]\w*)")
_ASSIGNED = re.compile(r"(\w+)(?:: *[^=]+)? *=[^=]")
_WRITING = re.compile(r"""open\((?:.*, *)?(?:mode=)?["'][awx][bt+]*["']|\.write_(?:text|bytes)\(|O_APPEND|Handler\(""")


def named_in(source: str, folders: Iterable[Path]) -> list[Path]:
    """Those that its strings name or match, in one of the folders or in a sub-folder that they name too."""
    names = sorted({name for _, name in _STRING.findall(source)})
    inner = [folder / name for folder in folders for name in [".", *names] if os.path.isdir(folder / name)]  # noqa: PTH112
    matches = {name: [file for each in _matching(name, inner) for file in _files(each, inner)] for name in names}
    outputs = {file for name, files in matches.items() if files and _is_written(name, source) for file in files}
    return [file for files in matches.values() for file in files if file not in outputs]


def given_in(params: Mapping[str, Any], source: str, folder: Path) -> list[Path]:
    """Those that its parameters name."""
    return [
        file
        for name, given in params.items()
        for value in (given if isinstance(given, tuple) else [given])
        for file in (_files(value, [folder]) if isinstance(value, str) else ())
        if not _is_written(name, source)
    ]


def _matching(name: str, folders: list[Path]) -> list[str]:
    """A name that is only partly spelt out, as in `*.txt`, `{language}.txt` or `.txt`, stands for all that it fits."""
    if not (found := _PARTIAL.fullmatch(name)):
        return [name]
    pattern = re.sub(r"(?:\{[^{}]*\}|\*)+", "*", found[1] or "*") + found[2]
    return [name, *sorted({str(path.relative_to(folder)) for folder in folders for path in folder.glob(pattern)})]


def _files(name: str, folders: list[Path]) -> list[Path]:
    """Unlike pathlib, os.path takes any string, however long, without raising."""
    paths = dict.fromkeys(folder / os.path.expanduser(name) for folder in folders)  # noqa: PTH111
    return [path for path in paths if os.path.isfile(path) and path.suffix not in (".py", ".log")]  # noqa: PTH113


def _is_written(name: str, source: str) -> bool:
    """Whether a line writes to it, by its name or that of a variable that holds it. Then it is an output."""
    lines = source.splitlines()
    variables = [found[1] for line in _mentioning([name], lines) if (found := _ASSIGNED.search(line))]
    return any(map(_WRITING.search, _mentioning([name, *variables], lines)))


def _mentioning(words: list[str], lines: list[str]) -> list[str]:
    return list(filter(re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)").search, lines))
