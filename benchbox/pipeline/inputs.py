"""Turns what a caller passes to `predict` into texts."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from benchbox.errors import BenchboxError
from benchbox.wording import listed


def texts_of(inputs: Any, columns: Sequence[str]) -> list[str]:
    """Take texts as they are, and join the `columns` of each record or DataFrame row as training did."""
    columns = tuple(columns) or ("text",)
    if isinstance(inputs, str):
        raise BenchboxError("predict takes a list of texts. For one text, pass [text].")
    if isinstance(inputs, Mapping):
        raise BenchboxError("predict takes a list, not a mapping. Pass [record] for one record, or pass one column.")
    if hasattr(inputs, "columns"):
        if not hasattr(inputs, "iloc"):
            raise BenchboxError("predict takes a pandas DataFrame. From another table, pass records or one column.")
        table = inputs[list(_find(columns, tuple(inputs.columns), "The table"))].astype(object)
        inputs = table.where(table.notna(), None).to_dict("records")
    return [each if isinstance(each, str) else _joined(each, columns, position) for position, each in enumerate(inputs)]


def _joined(record: Any, columns: tuple[str, ...], position: int) -> str:
    if not isinstance(record, Mapping):
        raise BenchboxError(f"Text {position} is {record!r}, not a string or a record.")
    cells = []
    for name in _find(columns, tuple(record), f"Record {position}"):
        cell = record[name]
        if not isinstance(cell, str | Real | None):
            raise BenchboxError(f"In record {position}, {name!r} is a {type(cell).__name__}, not a string.")
        cells.append("" if cell is None or cell != cell else str(cell))  # NaN is pandas's blank.
    return cells[0] if len(cells) == 1 else " ".join(cells).strip()


def _find(columns: tuple[str, ...], present: tuple[Any, ...], subject: str) -> list[Any]:
    """Find each column among the names present. As in a file, case and underscores do not count."""
    if set(columns) <= set(present):
        return list(columns)
    from benchbox.files.options import fold

    by_folded = {fold(str(name)): name for name in present}
    if absent := [name for name in columns if fold(name) not in by_folded]:
        raise BenchboxError(
            f"{subject} lacks {listed(absent)}. The model was trained on {listed(columns)}. "
            "Add what is missing, or pass one column as a list of texts."
        )
    return [name if name in present else by_folded[fold(name)] for name in columns]
