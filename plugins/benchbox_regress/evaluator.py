"""How a regressor's labels are read, and how it is driven, scored and shown."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import (
    UNLABELLED,
    Balance,
    Blender,
    Details,
    Labels,
    Mistake,
    PluginError,
    Result,
    Rows,
    Score,
    SupervisedEvaluator,
    Target,
    TextTable,
    difference_cells,
    is_placeholder,
    listed,
)
from benchbox_regress.scoring import Floats, mae, rmse, spearman

_BANDS = 10
_LEAST_IN_A_STRATUM = 20
_FEW_VALUES = 5  # So few numbers, as in 1.1, 1.2 and 2.1, may well name classes.
_MOST_CODES = 50
_ERROR_PERCENTILES = (25, 50, 75, 90, 99, 100)


class Regression(SupervisedEvaluator):
    example_labels = ("-1.5", "0.25", "4")

    def recognises(self, labels: Labels) -> str | None:
        """Know numbers with fractions. A few other words among them are mistakes, which `target` names."""
        are_numbers = ~np.isnan(labels.numbers)
        values = np.unique(labels.numbers[are_numbers])
        if len(values) <= _FEW_VALUES or not (values % 1).any():
            return None
        if sum(labels.counts[name] for name in _words(labels)) > sum(labels.counts.values()) / 10:
            return None
        found = f"The labels are continuous: {len(values):,} numbers from {_shown(values[0])} to {_shown(values[-1])}."
        if len(values) > min(_MOST_CODES, sum(labels.counts.values()) / 5):
            return found
        if any(f"{name}0" in labels.counts for name in labels.counts if name[-2:] in (".1", ".2")):
            return None  # Version 1.10 is not version 1.1.
        return f"{found} If they are codes or versions, add --task classify."

    def review(self, labels: Labels) -> list[str]:
        missing = int(np.isnan(_values(labels)).sum())
        notes = [f"Rows with no number are left out of regression: {missing:,}."] if missing else []
        with_comma = ((name, value) for name, value in zip(labels.counts, labels.numbers, strict=True) if "," in name)
        if example := next(with_comma, None):
            notes.append(f"Read {listed([example[0]])} as {example[1]:.12g}.")
        return notes

    def balance(self, labels: Labels) -> Balance:
        values = _values(labels)
        values = values[~np.isnan(values)]
        low, median, high = map(_shown, np.percentile(values, [0, 50, 100]))
        summary = f"numbers from {low} to {high}, median {median}, mean {_shown(values.mean())}"
        distinct, counts = np.unique(values, return_counts=True)
        names = list(map(_shown, distinct[:_BANDS]))
        if len(distinct) > _BANDS:
            counts, edges = np.histogram(values, _BANDS)
            names = [f"{_shown(start)} to {_shown(end)}" for start, end in pairwise(edges)]
        return Balance(summary, dict(zip(names, counts.tolist(), strict=True)))

    def target(self, labels: Labels) -> Target:
        values = _values(labels)
        known = ~np.isnan(values)
        strata = np.full(len(values), UNLABELLED, np.int32)
        strata[known] = _quantiles(values[known], min(_BANDS, max(known.sum() // _LEAST_IN_A_STRATUM, 1)))
        return Target(values, strata)

    def check_fold(self, target: Target, name: str, train: Rows, scored: Rows) -> None:
        if len(np.unique(target.encoded[train])) < 2:
            raise benchbox.BenchboxError(
                f"Regression needs two different numbers or more, but the training rows for {name} have fewer."
            )

    def encode(self, prediction: benchbox.Prediction, rows: int, details: Details) -> Result:
        try:
            values = np.asarray(prediction.labels, np.float64)
        except (TypeError, ValueError):
            raise PluginError("predicted something other than numbers.") from None
        if values.shape not in ((rows,), (rows, 1)):
            raise PluginError(f"returned predictions of shape {values.shape} for {rows:,} rows.")
        if not np.isfinite(values).all():
            raise PluginError("predicted NaN or infinity.")
        return Result(arrays={"predicted": values.ravel()})

    def count_as_wrong(self, result: Result, target: Target) -> None:
        """Score each as the end of the labels' range that is further from its own."""
        arrays, low, high = result.arrays, np.nanmin(target.encoded), np.nanmax(target.encoded)
        worst = np.where(arrays["true"] > (low + high) / 2, low, high)
        arrays["predicted"] = np.where(arrays["unanswered"], worst, arrays["predicted"])

    def blender(self) -> Blender:
        from benchbox_regress.blending import NumberBlender

        return NumberBlender()

    def scores(self, result: Result) -> dict[str, Score]:
        true, predicted = result.arrays["true"], result.arrays["predicted"]
        return {metric.__name__: result.by_unit(metric(true, predicted)) for metric in (mae, rmse, spearman)}

    def details(self, result: Result, with_text: bool) -> list[TextTable]:
        true, predicted = result.arrays["true"], result.arrays["predicted"]
        errors = predicted - true
        bands = [
            [name, int(rows.sum()), true[rows].mean(), predicted[rows].mean(), abs(errors[rows]).mean()]
            for name, rows in _bands(true)
        ]
        sizes = np.percentile(abs(errors), _ERROR_PERCENTILES, method="inverted_cdf")
        return [
            TextTable(
                "bands",
                "Errors by true value",
                ["true value", "rows", "mean label", "mean prediction", "MAE"],
                bands,
                "A model that knows little pulls every prediction towards the middle.",
            ),
            TextTable(
                "errors",
                "Size of the errors",
                ["share of rows", *(f"{share}%" for share in _ERROR_PERCENTILES)],
                [["off by at most", *sizes]],
            ),
        ]

    def mistakes(self, result: Result, most: int) -> tuple[str, list[Mistake]]:
        rows, true, predicted = (result.arrays[name] for name in ("rows", "true", "predicted"))
        worst = np.argsort(-abs(true - predicted), kind="stable")[:most]
        wrong = worst[true[worst] != predicted[worst]]
        return "Largest errors", [
            Mistake(int(rows[at]), f"{_shown(true[at])}, taken for {_shown(predicted[at])}") for at in wrong
        ]

    def compare(self, first: Result, second: Result) -> TextTable:
        lines = []
        for name, rows in _bands(first.arrays["true"]):
            a, b = (self.scores(each.subset(rows))["mae"] for each in (first, second))
            lines.append([name, int(rows.sum()), *difference_cells(a, b)[:4]])
        header = "true value", "rows", "A", "B", "A - B", "95% interval"
        return TextTable("bands", "Where it comes from", header, lines, "MAE by true value")


def _words(labels: Labels) -> list[str]:
    """List the labels that are neither numbers nor marks for a missing one."""
    others = (name for name, unread in zip(labels.counts, np.isnan(labels.numbers).tolist(), strict=True) if unread)
    return [name for name in others if not is_placeholder(name)]


def _values(labels: Labels) -> Floats:
    """Give each row's number, or NaN if it has none."""
    if words := _words(labels):
        raise benchbox.BenchboxError(
            f"Regression needs numbers, unlike {listed(words, most=5)}. Correct those labels, empty their cells, or "
            "name another column with label=."
        )
    if np.isnan(labels.numbers).all():
        raise benchbox.BenchboxError(labels.absence or "It has no `label` column of numbers, which regression needs.")
    return np.where(labels.codes == UNLABELLED, np.nan, labels.numbers[labels.codes])


def _quantiles(values: Floats, most: int) -> NDArray[np.intp]:
    """Number each value's band from 0. Bands are of about equal size, and equal values share one."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= most:
        return places
    bands = ((counts.cumsum() - counts / 2) * most / len(values)).astype(int)
    return np.asarray(np.unique(bands, return_inverse=True)[1][places])


def _bands(true: Floats) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield the name and the rows of each band of true values."""
    bands = _quantiles(true, _BANDS)
    for band in range(bands.max() + 1):
        low, high = true[bands == band].min(), true[bands == band].max()
        yield _shown(low) if low == high else f"{_shown(low)} to {_shown(high)}", bands == band


def _shown(value: Any) -> str:
    """Spell a number to about five figures."""
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.5g}"
