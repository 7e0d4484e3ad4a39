"""One column for each class, which says whether the row is in it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import listed
from benchbox.data.readers.strings import from_values, one_label

_YES = {"1", "1.0", "1,0", "1.00", "true", "yes", "y", "x"}
_NO = {"0", "0.0", "0,0", "0.00", "false", "no", "n", ""}
_HIDDEN = {"-1"}  # Kaggle's mark for a test row that is not scored.


def is_flag(column: pa.ChunkedArray) -> bool:
    """Whether a column says only yes or no, and sometimes yes."""
    if not _values(column[:100]) <= _YES | _NO | _HIDDEN:
        return False
    values = _values(column)
    return values <= _YES | _NO | _HIDDEN and bool(values & _YES)


def recognises(table: pa.Table, flags: list[str]) -> bool:
    """Two flags are classes only if no row has both: otherwise they are as likely to be two facts about it."""
    return len(flags) > 2 or (len(flags) == 2 and not _marks(table, flags).all(axis=1).any())


def labels(table: pa.Table, flags: list[str]) -> pa.Array:
    """Each row's class, named after the columns that say yes. A row with none has no label."""
    if _are_slots(table, flags):
        cells = zip(*(pc.utf8_trim_whitespace(table[name]).to_pylist() for name in flags), strict=True)
        return from_values(list(map(one_label, cells)))
    for name in flags:
        if unexpected := sorted(_values(table[name]) - _YES - _NO - _HIDDEN):
            raise BenchboxError(
                f"With several columns as the label, each must hold 1 or 0, but {listed([name])} has "
                f"{listed(unexpected, most=3)}. If it holds the classes, name it alone with label=."
            )
    patterns, rows = np.unique(_marks(table, flags), axis=0, return_inverse=True)
    classes = [one_label(flags[column] for column in np.flatnonzero(pattern)) for pattern in patterns]
    return from_values(classes).take(rows)


def without_hidden(table: pa.Table, flags: list[str]) -> pa.Table:
    """Drop the rows that are marked as not scored, where rows have several labels and so a blank would be an answer."""
    if _marks(table, flags).sum(axis=1).max(initial=0) < 2:
        return table
    hidden = _marks(table, flags, _HIDDEN).any(axis=1)
    return table.filter(~hidden) if hidden.any() else table


def _are_slots(table: pa.Table, names: list[str]) -> bool:
    """Whether columns such as `tag1` and `tag2` each hold one of a row's labels: words that they have in common."""
    first, *rest = ({value for value in _values(table[name]) - _YES - _NO if value[0].isalpha()} for name in names)
    return len(first.intersection(set().union(*rest))) > 1


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_lower(pc.utf8_trim_whitespace(column.fill_null("")))


def _values(column: pa.ChunkedArray) -> set[str]:
    return set(_plain(column.unique()).to_pylist())


def _marks(table: pa.Table, flags: list[str], meaning: set[str] = _YES) -> np.ndarray:
    return np.column_stack([pc.is_in(_plain(table[name]), from_values(list(meaning))).to_numpy() for name in flags])
