"""Scores from metric plugins."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from benchbox.errors import PluginError, located
from benchbox.plugins.declarations import Metric
from benchbox.results.records import Record
from benchbox.results.subsets import on_subsets
from benchbox.statistics import Score
from benchbox.tasks import classify
from benchbox.tasks.classify import Predictions


def with_metrics(
    record: Record,
    metrics: list[Metric],
    note: Callable[[str], None],
    explain: Callable[[BaseException], str] = located,
) -> Record:
    """Add the scores that the record lacks. A metric that breaks costs its column, or the row if it ranks it."""
    if record.status != "ok" or record.identity.task != "classify":
        return record
    for metric in metrics:
        if metric.name in (*classify.METRICS, *record.plugin_scores):
            continue
        try:
            record = _scored(record, metric)
        except (Exception, SystemExit) as error:
            note(problem := f"The metric {metric.name} failed. {explain(error)}")
            if metric.name == record.metric:
                return replace(record, status="failed", error=problem)
    return record


def _scored(record: Record, metric: Metric) -> Record:
    result, predictions = record.result, Predictions.of(record.result)
    names = np.array(predictions.classes)
    labels = names[predictions.true], names[predictions.predicted]
    score = Score.of_function(metric.function, *labels, units=predictions.unit_numbers)
    if not math.isfinite(score.value):
        raise ValueError(f"it returned {score.value}")
    limits = _limits(metric, predictions, score.value)
    score = replace(score, lower_is_better=metric.lower_is_better, limits=limits)
    all_limits = result.details.get("limits", {}) | {metric.name: limits}
    result = replace(result, details=result.details | {"limits": all_limits})
    if metric.name == record.metric:
        if _beats_the_truth(score, metric, labels[0]):
            raise PluginError("It prefers these predictions to the true labels. Correct its `lower_is_better`.")
        parts = on_subsets(
            result, score.value, lambda part: float(metric.function(names[part.true], names[part.predicted]))
        )
        result = replace(result, columns=result.columns | parts)
    return replace(record, result=result, plugin_scores=record.plugin_scores | {metric.name: score})


def _limits(metric: Metric, predictions: Predictions, value: float) -> tuple[float | None, float | None]:
    """Find a metric's limits: 0 for a loss or 1 for a gain if the true labels get that, and 0 if wrong ones do."""
    names = np.array(predictions.classes)
    right, wrong = names[predictions.true], np.roll(names, 1)[predictions.true]

    def gives(limit: float, labels: Any) -> bool:
        with suppress(Exception):  # A ratio may have no value at an extreme.
            return abs(float(metric.function(right, labels)) - limit) < 1e-9
        return False

    if metric.lower_is_better:
        return (0 if value >= 0 and gives(0, right) else None), None
    if value > 1 or not gives(1, right):
        return None, None
    return (0 if value >= 0 and gives(0, wrong) else None), 1


def _beats_the_truth(score: Score, metric: Metric, true: Any) -> bool:
    with suppress(Exception):  # A ratio may have no value when nothing is wrong.
        return score.merit > replace(score, value=float(metric.function(true, true))).merit + 1e-9
    return False
