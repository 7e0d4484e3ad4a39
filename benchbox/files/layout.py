"""Which files a path stands for."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchbox.errors import BenchboxError
from benchbox.files.opening import explaining, format_of
from benchbox.wording import listed

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)

Part = tuple[str | None, Path]
"""A table or a folder of texts, after the split that its rows belong to, if that is known."""


def dataset_files(path: str | Path, test: str | Path | None = None, **_options: object) -> list[Path]:
    """What `read_dataset` reads. A folder stays a folder, since the names inside it are its labels and splits."""
    return [existing(path), *([existing(test, beside=path)] if test else [])]


def existing(path: str | Path, beside: str | Path = "") -> Path:
    """The path, looked for from the working folder and then next to another file."""
    places = Path(path).expanduser(), Path(beside).expanduser().parent / path
    with explaining(places[0]):
        for place in places:
            if place.is_file() or place.is_dir():
                return place
    raise BenchboxError(f"There is no file or folder {str(path)!r}. Check the path; a pipe must be saved to a file.")


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The path itself, or a temporary folder of its contents if it is an archive."""
    suffix = next((suffix for suffix in _ARCHIVES if path.name.lower().endswith(suffix)), None)
    if suffix is None or path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="benchbox-") as scratch:
        folder = Path(scratch, path.name)
        with explaining(path):
            if suffix == ".zip":
                shutil.unpack_archive(path, folder, "zip")
            else:
                shutil.unpack_archive(path, folder, "tar", filter="data")
        yield folder


def parts_of(path: Path) -> list[Part]:
    if not path.is_dir():
        return [(None, path)]
    inside = entries(path)
    splits = [(split, entry) for entry in inside if (split := _split_named_by(entry))]
    # Beside `sales/`, folders called `training/` and `testing/` are classes.
    has_classes = {bool(_split_named_by(entry)) for entry in inside if entry.is_dir()} == {True, False}
    if {split for split, _ in splits} > {"train"} and not has_classes:
        return _one_per_split(path, splits)
    if len(inside) == 1 and (inside[0].is_file() or _is_wrapper(inside[0])):
        return parts_of(inside[0])
    return [(None, path)]


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without what operating systems and publishers leave in it."""
    with explaining(folder):
        return sorted(entry for entry in folder.iterdir() if not _CLUTTER.fullmatch(entry.name))


def files_under(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for entry in entries(path) for file in files_under(entry)]
    return [path] if path.is_file() else []


def _is_wrapper(folder: Path) -> bool:
    """Whether a lone folder holds the dataset, as in most archives, rather than the texts of one class."""
    return folder.is_dir() and any(each.is_dir() or format_of(each) not in ("lines", None) for each in entries(folder))


def _split_named_by(entry: Path) -> str | None:
    """The split in a name such as `train.csv`, `reviews_test.jsonl` or `dev/`."""
    words = re.split(r"[\W_]+", entry.name.lower())
    if entry.is_dir():
        return SPLITS.get(words[-1])
    return next((SPLITS[word] for word in words if word in SPLITS), None) if format_of(entry) else None


def _one_per_split(folder: Path, splits: list[tuple[str, Path]]) -> list[Part]:
    if len(dict(splits)) < len(splits):
        names = listed(entry.name for _, entry in splits)
        raise BenchboxError(f"{folder.name} has several files for one split: {names}. Choose with TRAIN[test=TEST].")
    found = dict(splits)
    order = dict.fromkeys(SPLITS.values())
    return [(split, part) for split in order if split in found for _, part in parts_of(found[split])]
