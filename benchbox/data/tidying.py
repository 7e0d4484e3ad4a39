"""Applies the rules that every dataset obeys, wherever it came from, and compares the classes of its splits."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import counted, listed
from benchbox.data.attrs import DatasetAttrs, attrs_of
from benchbox.data.labels import class_notes, tidy_labels, why_not_classes
from benchbox.data.readers.options import SPLITS
from benchbox.data.readers.sources import MAX_TEXT_BYTES
from benchbox.data.readers.strings import STRING, count, from_series, is_blank, replaced, to_frame

_SCORED = ("validation", "test")


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a new frame of strings that obeys the rules for every dataset, with what changed in its notes.

    Its index is each row's position in the given frame.
    """
    attrs = attrs_of(frame)
    notes = list(attrs.get("notes", []))
    table = _as_strings(frame)
    _refuse_huge(table["text"])
    kept = pd.RangeIndex(len(table))
    if attrs.get("empty_texts") == "keep":
        table = replaced(table, "text", table["text"].fill_null("") if table["text"].null_count else table["text"])
    elif count(blank := is_blank(table["text"])):
        table, kept = _without_blank_texts(table, blank, notes), kept[~blank.to_numpy()]
    if not len(table):
        raise BenchboxError("The dataset has no texts. Check the file, and which column is the text.")
    as_classes: DatasetAttrs = {}
    if "label" in table.column_names:
        labels = tidy_labels(table["label"], notes, merge=attrs.get("merge_labels", True))
        objection = why_not_classes(table["label"])
        as_classes = {"not_classes": objection, "class_notes": [] if objection else class_notes(labels)}
        table = replaced(table, "label", labels)
    if "split" in table.column_names:
        table = replaced(table, "split", _tidy_splits(table["split"]))
    tidied = to_frame(table)
    tidied.index = kept
    tidied.attrs = {**frame.attrs, **as_classes}
    attrs_of(tidied)["notes"] = list(dict.fromkeys(notes))
    return tidied


def _as_strings(frame: pd.DataFrame) -> pa.Table:
    names = [str(name) for name in frame.columns]
    if "text" not in names or len(set(names)) < len(names):
        raise BenchboxError(f"A dataset needs a 'text' column and no name twice. This has: {listed(names) or 'none'}.")
    return pa.table([from_series(series, is_text=name == "text") for name, series in frame.items()], names)


def _refuse_huge(texts: pa.ChunkedArray) -> None:
    row = pc.index(pc.greater(pc.binary_length(texts), MAX_TEXT_BYTES), True).as_py()
    if row >= 0:
        raise BenchboxError(
            f"Text {row + 1:,} is over the limit of {MAX_TEXT_BYTES // 10**6} MB. Shorten or divide it."
        )


def _without_blank_texts(table: pa.Table, blank: pa.ChunkedArray, notes: list[str]) -> pa.Table:
    notes.append(f"Dropped {counted(count(blank), 'row')} with an empty text.")
    # Slices share the texts' memory where a filter would copy it, but each has a cost of its own.
    gaps = [-1, *pc.indices_nonzero(blank).to_pylist(), len(table)]
    if len(gaps) > 1_000:
        return table.filter(pc.invert(blank))
    return pa.concat_tables(table.slice(gap + 1, end - gap - 1) for gap, end in pairwise(gaps))


def _tidy_splits(splits: pa.ChunkedArray) -> pa.ChunkedArray:
    spelt = pc.utf8_lower(pc.utf8_trim_whitespace(splits.fill_null("")))
    positions = pc.index_in(spelt, pa.array(list(SPLITS), STRING))
    if positions.null_count:
        unexpected = listed(spelt.filter(positions.is_null()).unique().to_pylist(), most=5)
        raise BenchboxError(
            f"The split column must say train, validation or test, but has {unexpected} in "
            f"{counted(positions.null_count, 'row')}. Correct them, or set split=false if it means something else."
        )
    return pa.array(list(SPLITS.values()), STRING).take(positions)


def without_placeholders(frame: pd.DataFrame) -> pd.DataFrame:
    """A tidy frame, less the label of a split whose rows all have one label that training lacks, such as GLUE's -1."""
    classes = _classes(frame)
    for split in _SCORED:
        own = classes.get(split, set())
        if len(own) == 1 and classes.get("train") and not own & classes["train"]:
            shown = listed(own)
            notes = [note for note in attrs_of(frame)["notes"] if shown not in note]  # They took it for a class.
            frame.loc[frame["split"] == split, "label"] = None
            attrs_of(frame)["notes"] = [
                *notes,
                f"Took {shown} to mean no label: no training row has it, and no {split} row has another.",
            ]
            frame = tidy(frame)
    return frame


def unlabelled_splits(frame: pd.DataFrame) -> Iterator[str]:
    """Say which of the validation and test splits have no labels."""
    classes = _classes(frame)
    for split in (split for split in _SCORED if classes.get("train") and classes.get(split) == set()):
        rows = counted(int((frame["split"] == split).sum()), f"unlabelled {split} row")
        yield f"It has {rows}, so any {split} rows that a run needs are set aside from the training rows."


def classes_by_split(frame: pd.DataFrame) -> Iterator[str]:
    """What a user should know about the classes of the validation and test rows."""
    classes = _classes(frame)
    trained = classes.get("train")
    if not trained:
        return
    for split in (split for split in _SCORED if split in classes):
        own = classes[split]
        if len(own) == 1 < len(trained):
            yield f"Every {split} row is labelled {listed(own)}. If that hides the true labels, empty those cells."
        if unknown := sorted(own - trained):
            yield f"Classes in {split} but not in training, so always missed: {listed(unknown, most=5)}."
    last = next((split for split in reversed(_SCORED) if classes.get(split)), None)
    if last and (unscored := sorted(trained - classes[last])):
        yield (
            f"Classes in training but not in {last}: {listed(unscored, most=5)}. "
            "If one stands for no label, empty its cells."
        )


def _classes(frame: pd.DataFrame) -> dict[str, set[str]]:
    if "label" not in frame or "split" not in frame:
        return {}
    return {str(split): set(labels.dropna().unique()) for split, labels in frame["label"].groupby(frame["split"])}
