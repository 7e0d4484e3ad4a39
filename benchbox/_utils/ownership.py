"""Knows the files that Benchbox wrote by their contents, so that no file of a user's is replaced."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from benchbox._utils import spreadsheet
from benchbox._utils.errors import BenchboxError

Test = Callable[[Path], bool]


def has_columns(*columns: str) -> Test:
    """A test for a CSV file, which a spreadsheet may have saved again."""
    return lambda path: set(columns) <= set(spreadsheet.read_header(path))


def has_marks(*marks: bytes) -> Test:
    """A test for a file that holds all of these."""
    return lambda path: all(map(path.read_bytes().__contains__, marks))


def starts_with(pattern: bytes) -> Test:
    """A test for a file whose start matches a regular expression."""

    def test(path: Path) -> bool:
        with path.open("rb") as stream:
            return bool(re.match(pattern, stream.read(1000)))

    return test


is_leaderboard = has_columns("id", "study", "dataset", "preprocessor", "featuriser", "model", "seed", "split", "status")


def is_replaceable(path: Path, is_ours: Test) -> bool:
    """Whether it is absent, empty or ours."""
    return not os.path.lexists(path) or (path.is_file() and (path.stat().st_size == 0 or is_ours(path)))


def check_replaceable(path: Path, is_ours: Test, what: str, option: str = "--out") -> None:
    """Refuse to go on if writing to the path would replace a user's file."""
    if not is_replaceable(path, is_ours):
        raise BenchboxError(f"{path} is not {what} that Benchbox wrote. Move it, or choose another {option}.")


def check_folders(paths: Iterable[Path]) -> None:
    """Refuse to go on if a file stands where a folder is needed."""
    for path in paths:
        if os.path.lexists(path) and not path.is_dir():
            raise BenchboxError(f"{path} is in the way of a folder of results. Move it, or choose another --out.")
