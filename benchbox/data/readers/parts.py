"""Which files a path stands for, and the split of each."""

from dataclasses import replace
from pathlib import Path

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import listed
from benchbox.data.readers.folders import Part, choose_among, entries, splits_in
from benchbox.data.readers.formats import hugging_face
from benchbox.data.readers.options import SPLITS, Options
from benchbox.data.readers.sources import Entry, explaining, format_of


def dataset_files(path: str | Path, test: str | Path | None = None, **_options: object) -> list[Path]:
    """What `read_dataset` reads. A folder stays a folder, since the names inside it are its labels and splits."""
    given = [existing(path), *([existing(test, beside=path)] if test else [])]
    return [*given, *filter(None, map(hugging_face.card_above, given))]


def existing(path: str | Path, beside: str | Path = "") -> Path:
    """The path, looked for from the working folder and then next to another file."""
    with explaining(str(path)):
        for place in Path(path).expanduser(), Path(beside).expanduser().parent / path:
            if place.is_file() or place.is_dir():
                return place
    raise BenchboxError(f"There is no file or folder {str(path)!r}. Check the path; a pipe must be saved to a file.")


def parts_of(entry: Entry, options: Options) -> list[Part]:
    """List the tables or folders of texts that make up a dataset."""
    if not entry.is_dir():
        return [Part(entry)]
    if published := hugging_face.parts_of(entry, options):
        return published
    inside = entries(entry)
    splits = [(split, each) for each in inside if (split := _split_named_by(each))]
    # Beside `sales/`, folders called `training/` and `testing/` are classes.
    has_classes = {bool(_split_named_by(each)) for each in inside if each.is_dir()} == {True, False}
    if {split for split, _ in splits} > {"train"} and not has_classes:
        return _one_per_split(entry, splits, options)
    if len(inside) == 1 and (inside[0].is_file() or _is_wrapper(inside[0])):
        return parts_of(inside[0], options)
    return [Part(entry)]


def with_test(train: list[Part], test: list[Part]) -> list[Part]:
    """Join a dataset's parts with those of its `test=` file."""
    if len({part.split for part in test}) > 1 or any(part.split == "test" for part in train):
        raise BenchboxError("test= cannot be combined with a folder that holds its own train and test files.")
    return [replace(part, split=part.split or "train") for part in train] + _in_split(test, "test")


def _in_split(parts: list[Part], split: str) -> list[Part]:
    return [replace(part, split=split) for part in parts]


def _is_wrapper(folder: Entry) -> bool:
    """Whether a lone folder holds the dataset, as in most archives, rather than the texts of one class."""
    if not folder.is_dir():
        return False
    inside = entries(folder)
    has_splits = {_split_named_by(each) for each in inside} >= {"train", "test"}
    return has_splits or any(each.is_dir() or format_of(each) not in ("lines", None) for each in inside)


def _split_named_by(entry: Entry) -> str | None:
    """The split in a name such as `train.csv`, `reviews_test.jsonl`, `cooking.valid` or `dev/`."""
    splits = splits_in(entry.name.removesuffix(".gz"))
    if format_of(entry) and not entry.is_dir():
        return next(filter(None, splits), None)
    return splits[-1]


def _one_per_split(folder: Entry, splits: list[tuple[str, Entry]], options: Options) -> list[Part]:
    found = dict(splits)
    if len(found) < len(splits):
        names = listed(entry.name for _, entry in splits)
        advice = choose_among(entry for _, entry in splits)
        raise BenchboxError(f"{folder.name} has several files for one split: {names}. {advice}")
    in_order = [split for split in dict.fromkeys(SPLITS.values()) if split in found]
    return [part for split in in_order for part in _in_split(parts_of(found[split], options), split)]
