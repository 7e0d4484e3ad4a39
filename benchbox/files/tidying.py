"""The rules that every dataset obeys, wherever it came from."""

from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbox.errors import BenchboxError
from benchbox.files.labels import tidy_labels
from benchbox.files.limits import MAX_TEXT_BYTES
from benchbox.files.options import SPLITS
from benchbox.files.strings import STRING, count, from_series, is_blank, replaced, to_frame
from benchbox.wording import counted, listed


def tidy_frame(frame: pd.DataFrame) -> pd.DataFrame:
    notes, table = list(frame.attrs.get("notes", [])), _as_strings(frame)
    _refuse_huge(table["text"])
    if frame.attrs.get("empty_texts") == "keep":
        table = replaced(table, "text", table["text"].fill_null("") if table["text"].null_count else table["text"])
    else:
        table = _without_blank_texts(table, notes)
    if not len(table):
        raise BenchboxError("The dataset has no texts. Check the file, and which column is the text.")
    if "label" in table.column_names:
        labels = tidy_labels(table["label"], notes, merge=frame.attrs.get("merge_labels", True))
        table = replaced(table, "label", labels)
    if "split" in table.column_names:
        table = replaced(table, "split", _tidy_splits(table["split"]))
    tidied = to_frame(table)
    tidied.attrs = frame.attrs | {"notes": list(dict.fromkeys(notes))}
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


def _without_blank_texts(table: pa.Table, notes: list[str]) -> pa.Table:
    blank = is_blank(table["text"])
    if not count(blank):
        return table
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
        strangers = listed(spelt.filter(positions.is_null()).unique().to_pylist(), most=5)
        raise BenchboxError(
            f"The split column must say train, validation or test, but has {strangers} in "
            f"{counted(positions.null_count, 'row')}. Correct them, or set split=false if it means something else."
        )
    return pa.array(list(SPLITS.values()), STRING).take(positions)
