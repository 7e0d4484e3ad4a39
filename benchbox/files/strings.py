"""Values of any type as Arrow strings, spelt the same whichever format they came from."""

import datetime as dt
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

STRING = pa.large_string()
BATCH_ROWS = 5_000
T = TypeVar("T")


def batched(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch


def spell(value: Any) -> str | None:
    """One value as text, or None if it is missing."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Half an emoji has no UTF-8 form.
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        items = [text for item in value if (text := spell(item))]
        return ", ".join(sorted(items) if isinstance(value, set | frozenset) else items) or None
    if pd.isna(value) is True:
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, dt.datetime) else str(value)


def from_values(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, STRING)
    except (pa.ArrowException, UnicodeError):
        return pa.array([spell(value) for value in values], STRING)


def from_arrow(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return column.cast(STRING)
    return pa.chunked_array([from_values(column.to_pylist())])


def from_series(series: pd.Series) -> pa.ChunkedArray:
    """A column as strings, sharing its memory if it is Arrow strings already."""
    if isinstance(series.array, pd.arrays.ArrowExtensionArray):
        return from_arrow(pa.chunked_array(series.array.__arrow_array__()))
    return pa.chunked_array([from_values(series.tolist())])


def to_frame(table: pa.Table) -> pd.DataFrame:
    dtype = pd.StringDtype("pyarrow", na_value=np.nan)
    return pd.DataFrame({name: pd.array(table[name], dtype) for name in table.column_names}, copy=False)


def is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(True)


def count(mask: pa.ChunkedArray) -> int:
    return int(pc.sum(mask, min_count=0).as_py())
