"""Scores a row on parts of its examples: each product, language or month, or each band of text length."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError, blaming, unknown
from benchbox._utils.folds import Mask, Rows
from benchbox._utils.numbers import read_numbers
from benchbox._utils.statistics import Score
from benchbox.data.readers import parse_dates
from benchbox.data.readers.options import fold
from benchbox.data.table import Table, folded
from benchbox.pipeline.metrics import PluginMetric
from benchbox.spec.declarations import Metric
from benchbox.views.examples import OpenRow

BLANK = "(blank)"
_BANDS = 4
_MOST_CODES = 30
"""A column of more numbers or dates than this is cut into bands or months."""
_MOST_SLICES = 1_000
_PERIODS = {"month": "datetime64[M]", "year": "datetime64[Y]"}


@dataclass(frozen=True)
class Slice:
    """The scored examples that share a value."""

    name: str
    mask: Mask

    @property
    def size(self) -> int:
        return int(self.mask.sum())


def score_on(row: OpenRow, mask: Mask, metric: str) -> Score | None:
    """Score a row on some of its examples, or return None if they do not allow the metric."""
    part = row.record.result.subset(mask)
    plugins = (each for each in row.registry.usable(Metric) if each.is_for(row.record.identity.task))
    plugin = next((each for each in plugins if each.name == metric), None)
    with blaming(f"The metric {metric}"), np.errstate(all="ignore"):
        try:
            score = PluginMetric(plugin, row.evaluator).score(part) if plugin else row.evaluator.score(part, metric)
        except (BenchboxError, ValueError, ArithmeticError):  # As for a ratio on a slice of one class.
            return None
    return score if score and np.isfinite([score.value, score.variance]).all() else None


def metric_for_parts(row: OpenRow) -> str:
    """Choose the metric that ranks the row, or its task's first if that came from a plugin that is gone."""
    everything = np.ones(len(row.record.result.arrays["rows"]), bool)
    names = dict.fromkeys(filter(None, [row.record.ranked_by, *row.record.scores]))
    return next(name for name in names if score_on(row, everything, name))


def slices_of(row: OpenRow, by: str) -> list[Slice]:
    """Divide a row's examples by a column, or by `length`, `month` or `year` where no column has that name.

    `trained_on` parts those whose text the model trained on from the rest.
    """
    rows = row.record.result.arrays["rows"]
    if by == "trained_on" and (seen := row.record.result.arrays.get("overlap")) is not None:
        return [part for part in (Slice("no", ~seen), Slice("yes", seen)) if part.size]
    with row.table() as table:
        columns = {fold(name): column for name, column in table.other_columns.items()}
        column = columns.get(fold(by))
        if column:
            return _by_column(table, column, rows, by)
        if fold(by) in _PERIODS and "date" in table.columns:
            return _by_period(table, "date", rows, fold(by))
        if fold(by) == "length":
            return _bands(np.array(list(map(len, table.strings(rows=rows)))), " characters")
        if fold(by) == "label":
            are_amounts = "class_counts" not in row.record.result.details and len(table.labelling.counts) > _MOST_CODES
            return _bands(np.array(row.labels, float)) if are_amounts else _by_value(list(map(str, row.labels)), by)
        derived = "label", "length", *(_PERIODS if "date" in table.columns else ())
        advice = " For months and years, name the dates with the dataset's option date=." * (fold(by) in _PERIODS)
        raise BenchboxError(f"{unknown('column to slice by:', by, {*table.other_columns, *derived})}{advice}")


def _by_column(table: Table, column: str, rows: Rows, by: str) -> list[Slice]:
    """The whole column settles what it holds, so that it is cut alike on any rows."""
    if column == "date":
        return _by_period(table, column, rows, "month")
    values = list({cell for cell in table.arrow[column].unique().to_pylist() if cell and cell.strip()})
    if len(values) > _MOST_CODES:
        numbers = dict(zip(values, read_numbers(values), strict=True))
        if not np.isnan(list(numbers.values())).any():
            return _bands(np.array([numbers.get(cell, np.nan) for cell in table.strings(column, rows)]))
        with suppress(BenchboxError):  # It holds no dates.
            return _by_period(table, column, rows, "month")
    return _by_value(table.strings(column, rows), by)


def _by_period(table: Table, column: str, rows: Rows, period: str) -> list[Slice]:
    # The whole column is read, since it settles which of a date's numbers is the month.
    periods = parse_dates(table.strings(column))[rows].astype(_PERIODS[period])
    known = np.unique(periods[~np.isnat(periods)])
    return _and_blank([Slice(str(each), periods == each) for each in known], np.isnat(periods))


def _by_value(cells: list[str], by: str) -> list[Slice]:
    """Make a slice for each value: numbers in order, and words by size. Case and spacing do not count."""
    keys = [folded(cell or "") for cell in cells]
    sizes = Counter(filter(None, keys))
    numbers = dict(zip(sizes, read_numbers(sizes), strict=True))
    are_numbers = not np.isnan(list(numbers.values())).any()
    if len(sizes) > _MOST_SLICES:
        raise BenchboxError(f"{by} has {len(sizes):,} values, over the limit of {_MOST_SLICES:,} slices.")
    names = {folded(cell or ""): cell for cell, _ in reversed(Counter(cells).most_common())}
    ordered = sorted(sizes, key=lambda key: (numbers[key] if are_numbers else -sizes[key], key))
    positions = {key: at for at, key in enumerate(ordered)}
    codes = np.array([positions.get(key, -1) for key in keys])
    return _and_blank([Slice(names[key].strip(), codes == at) for key, at in positions.items()], codes == -1)


def _bands(values: NDArray[Any], unit: str = "") -> list[Slice]:
    """Cut numbers into bands of about equal size. Equal numbers share a band."""
    is_known = ~np.isnan(values)
    if not is_known.any():
        return _and_blank([], ~is_known)
    edges = np.quantile(values[is_known], np.arange(1, _BANDS) / _BANDS, method="lower")
    bands = np.searchsorted(edges, values)
    found = []
    for band in np.unique(bands[is_known]):
        mask = is_known & (bands == band)
        ends = dict.fromkeys(f"{end:,.10g}" for end in (values[mask].min(), values[mask].max()))
        found.append(Slice(" to ".join(ends) + unit, mask))
    return _and_blank(found, ~is_known)


def _and_blank(slices: list[Slice], blank: Mask) -> list[Slice]:
    return [*slices, Slice(BLANK, blank)] if blank.any() else slices
