"""What a folder holds."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from benchbox.data.readers.options import SPLITS
from benchbox.data.readers.sources import Entry, explaining
from benchbox.spec.selectors import Selector, write_value

_CLUTTER = re.compile(r"\.(?!\.).*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """A table or a folder of texts, which is all or some of a dataset."""

    entry: Entry
    split: str | None = None
    class_names: dict[str, list[str]] = field(default_factory=dict)
    """For each column of class numbers, the names that a file beside it gives them."""


def children(folder: Entry) -> dict[str, Entry]:
    """All that a folder holds, by name and in order."""
    with explaining(folder.name):
        inside: list[Entry] = list(folder.iterdir())
    return {entry.name: entry for entry in sorted(inside, key=lambda entry: entry.name)}


def entries(folder: Entry) -> list[Entry]:
    """What a folder holds, without what operating systems and publishers leave in it."""
    return [entry for name, entry in children(folder).items() if not _CLUTTER.fullmatch(name)]


def files_under(folder: Entry) -> dict[tuple[str, ...], Entry]:
    """Every file at any depth, by the names that lead to it."""
    files: dict[tuple[str, ...], Entry] = {}
    for entry in entries(folder):
        if entry.is_dir():
            files |= {(entry.name, *steps): file for steps, file in files_under(entry).items()}
        elif entry.is_file():
            files[entry.name,] = entry
    return files


def splits_in(name: str) -> list[str | None]:
    """For each word of a name such as `reviews_test.jsonl`, the split that it stands for."""
    return [SPLITS.get(word) for word in re.split(r"[\W_]+", name.lower())]


def choose_among(files: Iterable[Entry]) -> str:
    """Advice to name one of several files, and one of test rows beside it, in a form that can be pasted."""
    paths = sorted((file for file in files if isinstance(file, Path)), key=lambda path: len(path.name))
    if not paths:
        return "Unpack the archive, and give one of them."
    train = next((path for path in paths if "train" in splits_in(path.name)), paths[0])
    tests = [path.name for path in paths if "test" in splits_in(path.name) and path != train]
    typed = Selector(str(train), {"test": write_value(tests[0])} if tests else {})
    return f"Name the {'files' if tests else 'file'} to read, as in {shlex.quote(str(typed))}."
