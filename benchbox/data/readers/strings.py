"""Values of any type as Arrow strings, spelt the same whichever format they came from."""

from __future__ import annotations

import datetime as dt
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:  # Reading texts to predict needs no pandas.
    import pandas as pd

STRING = pa.large_string()
BATCH_ROWS = 5_000
T = TypeVar("T")


def batched(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch


def one_label(labels: Iterable[str | None]) -> str | None:
    """Several labels as the one class that stands for them: sorted, and joined by `|`."""
    return "|".join(sorted({label for label in labels if label})) or None


def marked_positions(lists: list[list[str]]) -> list[str | None] | None:
    """The class of each list, if all are vectors such as `[0, 1, 0]`: the positions that hold a 1."""
    are_flags = all(set(each) <= {"0", "1"} for each in lists) and len(set(map(len, lists))) == 1
    if not are_flags or all(each in (["0"], ["1"], ["0", "1"], []) for each in lists):  # Those list class numbers.
        return None
    return [one_label(str(position) for position, flag in enumerate(each) if flag == "1") for each in lists]


def spell(value: Any, is_text: bool = False) -> str | None:
    """One value as a string, or None if it is missing. A list is a set of labels, unless it `is_text`."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Half an emoji has no UTF-8 form.
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        items = filter(None, (spell(item, is_text) for item in value))
        return (", ".join(items) or None) if is_text else one_label(items)
    if _is_missing(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, dt.datetime) else str(value)


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # Its own blanks exist only once it is imported.
    if pandas:
        return pandas.isna(value) is True
    return value is None or bool(value != value)  # Only NaN and NaT differ from themselves.


def from_values(values: list[Any], is_text: bool = False) -> pa.Array:
    try:
        return pa.array(values, STRING)
    except (pa.ArrowException, UnicodeError):
        classes = None if is_text else _from_vectors(values)
        return pa.array(classes or [spell(value, is_text) for value in values], STRING)


def _from_vectors(values: list[Any]) -> list[str | None] | None:
    vectors = {}
    for row, value in enumerate(values):
        if isinstance(value, list | tuple | np.ndarray):
            vectors[row] = [spell(flag) or "" for flag in value]
            if not set(vectors[row]) <= {"0", "1"}:
                return None
        elif spell(value) is not None:
            return None
    classes = marked_positions(list(vectors.values()))
    return classes and list(map(dict(zip(vectors, classes, strict=True)).get, range(len(values))))


def from_arrow(column: pa.ChunkedArray, is_text: bool = False) -> pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return column.cast(STRING)
    return pa.chunked_array([from_values(column.to_pylist(), is_text)])


def from_series(series: pd.Series, is_text: bool = False) -> pa.ChunkedArray:
    """A column as strings, sharing its memory if it is Arrow strings already."""
    import pandas as pd

    if isinstance(series.array, pd.arrays.ArrowExtensionArray):
        return from_arrow(pa.chunked_array(series.array.__arrow_array__()), is_text)
    return pa.chunked_array([from_values(series.tolist(), is_text)])


def to_frame(table: pa.Table) -> pd.DataFrame:
    import pandas as pd

    dtype = pd.StringDtype("pyarrow", na_value=np.nan)
    return pd.DataFrame({name: pd.array(table[name], dtype) for name in table.column_names}, copy=False)


def is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(True)


def empty_rows(table: pa.Table) -> pa.ChunkedArray:
    """Mark the rows that have nothing in any column."""
    empty = pa.chunked_array([pa.repeat(True, len(table))])
    for column in sorted(table.columns, key=lambda column: column.nbytes):  # The smallest usually settles it.
        empty = pc.and_(empty, is_blank(column))
        if not count(empty):
            break
    return empty


def count(mask: pa.ChunkedArray) -> int:
    return int(pc.sum(mask, min_count=0).as_py())


def present(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells that are not blank."""
    return column.filter(pc.invert(is_blank(column)))


def respelt(column: pa.ChunkedArray, spelling: Callable[[str], str | None]) -> pa.ChunkedArray:
    """A column with a function applied to each cell. It is called once for each distinct value."""
    distinct = column.unique().drop_null()
    return from_values([spelling(value) for value in distinct.to_pylist()]).take(pc.index_in(column, distinct))


def replaced(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)
