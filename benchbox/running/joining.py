"""One result for a row, from those of its stages."""

from statistics import fmean

import numpy as np

from benchbox.pipeline.evaluator import Result
from benchbox.stages.stage import Entry


def joined(entries: list[Entry], has_follow_up: bool) -> Result:
    """A fit and its later test or timing, or else one fit for each fold."""
    results = [_result(entry) for entry in entries]
    return _overlaid(*results) if has_follow_up else _pooled(results) if len(results) > 1 else results[0]


def _result(entry: Entry) -> Result:
    facts = entry.facts
    measured = {"peak_mb": facts["peak_mb"], "warning": " ".join(facts["warnings"]) or None}
    return Result(facts["columns"] | measured, dict(facts["details"]), entry.load("arrays"))


def _overlaid(fitted: Result, later: Result) -> Result:
    kept = {"peak_mb": fitted.columns["peak_mb"], "warning": fitted.columns["warning"] or later.columns["warning"]}
    return Result(fitted.columns | later.columns | kept, fitted.details | later.details, fitted.arrays | later.arrays)


def _pooled(folds: list[Result]) -> Result:
    """Every row was scored once, by the model that did not train on it. Sizes and times are means over folds."""
    arrays = {name: np.concatenate([fold.arrays[name] for fold in folds]) for name in folds[0].arrays}
    arrays["fold"] = np.repeat(np.arange(len(folds), dtype=np.int8), [len(fold.arrays["rows"]) for fold in folds])
    order = np.argsort(arrays["rows"])
    columns = {name: _combined([fold.columns.get(name) for fold in folds]) for name in folds[0].columns}
    columns |= {"n_eval": len(order), "peak_mb": max(fold.columns["peak_mb"] for fold in folds)}
    return Result(columns, folds[0].details, {name: array[order] for name, array in arrays.items()})


def _combined(values: list[object]) -> object:
    numbers = [value for value in values if isinstance(value, int | float)]
    if not numbers:
        return "; ".join(dict.fromkeys(str(value) for value in values if value)) or None
    return round(fmean(numbers)) if isinstance(numbers[0], int) else fmean(numbers)
