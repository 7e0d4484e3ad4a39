"""Scores from metric plugins."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchbox.errors import describe
from benchbox.plugins.declarations import Metric
from benchbox.results.records import Record
from benchbox.statistics import Score
from benchbox.tasks import classify


def with_metrics(record: Record, metrics: list[Metric], note: Callable[[str], None]) -> Record:
    """Add the scores that the record lacks. A metric that breaks costs its column, or the row if it ranks it."""
    if record.status != "ok" or record.identity.task != "classify":
        return record
    for metric in metrics:
        if metric.name in (*classify.METRICS, *record.plugin_scores):
            continue
        try:
            record = replace(record, plugin_scores=record.plugin_scores | {metric.name: _score(metric, record)})
        except (Exception, SystemExit) as error:
            note(problem := f"The metric {metric.name} failed. {describe(error)}")
            if metric.name == record.metric:
                return replace(record, status="failed", error=problem)
    return record


def _score(metric: Metric, record: Record) -> Score:
    predictions = classify.Predictions.of(record.result)
    names = np.array(predictions.classes)
    score = Score.of_function(metric.function, names[predictions.true], names[predictions.predicted])
    if not math.isfinite(score.value):
        raise ValueError(f"it returned {score.value}")
    return replace(score, lower_is_better=metric.lower_is_better)
