"""Scores a result: by its task's own metrics, by metric plugins, and on parts of its rows."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError, PluginError, Unavailable, nearest
from benchbox._utils.statistics import Score
from benchbox._utils.wording import listed
from benchbox.pipeline.evaluator import UNANSWERED, Evaluator, Result, SupervisedEvaluator
from benchbox.spec.declarations import Metric

CLASS_SCORES = "class_scores"
"""The array in which a task keeps a score for each row and class, with NaN for a class that was never learnt."""
KEPT_CLASSES = "kept_classes"
"""The array that names the columns whose scores a record keeps for each row, if not all. The rest read back as NaN."""


def declared_name(metric: str) -> str:
    """Give the name under which a task declares a metric: `f1:CLASS` for `f1:refund`."""
    measure, colon, _ = metric.partition(":")
    return f"{measure}:CLASS" if colon else metric


def check_class(name: str, classes: Collection[str]) -> None:
    if name not in classes:
        raise BenchboxError(f"There is no class {name!r}.{nearest(name, classes)} The classes are {listed(classes)}.")


@dataclass(frozen=True)
class PluginMetric:
    """A metric plugin, applied to one task's results."""

    metric: Metric
    evaluator: SupervisedEvaluator

    def value(self, result: Result) -> float:
        return float(self.metric.function(*self._arguments(result)))

    def score(self, result: Result) -> Score:
        """Compute its value and interval. Raises `Unavailable` if it needs class scores, and the model gave none."""
        true, given = self._arguments(result)
        units = np.unique(result.arrays["units"], return_inverse=True)[1]
        score = Score.of_function(self.metric.function, true, given, units=units)
        if not math.isfinite(score.value):
            raise ValueError(f"it returned {score.value}")
        limits = self._limits(true, score.value) if self.metric.needs == "labels" else (None, None)
        in_labels_units = true.dtype.kind == "f" and limits[1] is None
        scale = abs(score.value) if in_labels_units and score.value else 1
        return replace(score, lower_is_better=self.metric.lower_is_better, limits=limits, scale=scale)

    def check_direction(self, result: Result, score: Score) -> None:
        """Refuse a metric that prefers the predictions to the true labels."""
        true = self._arguments(result)[0]
        perfect = self._attempt(true, true) if self.metric.needs == "labels" else math.nan
        if score.merit > replace(score, value=perfect).merit + 1e-9:
            raise PluginError("It prefers these predictions to the true labels. Correct its `lower_is_better`.")

    def _arguments(self, result: Result) -> tuple[NDArray[Any], NDArray[Any]]:
        true = self.evaluator.decode(result.arrays["true"], result.details)
        if self.metric.needs == "labels":
            return true, self.evaluator.decode(result.arrays["predicted"], result.details)
        if CLASS_SCORES not in result.arrays:
            raise Unavailable(f"The metric {self.metric.name} needs class scores, and the model gives none.")
        if KEPT_CLASSES in result.arrays:
            raise BenchboxError("Of so many classes a record keeps only the best scores. Run again with the metric.")
        scores = self.evaluator.scores_for_metrics(result)
        lowest = 0 if result.details["score_kind"] == "probability" else np.nanmin(scores) - 1
        return true, np.nan_to_num(scores, nan=lowest)

    def _limits(self, true: NDArray[Any], value: float) -> tuple[float | None, float | None]:
        """Find its limits: 0 for a loss or 1 for a gain if the true labels get that, and 0 if wrong ones do."""
        perfect = self._attempt(true, true)
        if self.metric.lower_is_better:
            return (0 if value >= 0 and abs(perfect) < 1e-9 else None), None
        if value > 1 or not abs(perfect - 1) < 1e-9:
            return None, None
        distinct, positions = np.unique(true, axis=0, return_inverse=True)
        worst = self._attempt(true, np.roll(distinct, 1, axis=0)[positions])
        return (0 if value >= 0 and abs(worst) < 1e-9 else None), 1

    def _attempt(self, true: NDArray[Any], predicted: NDArray[Any]) -> float:
        with suppress(Exception):  # A ratio may have no value at an extreme.
            return float(self.metric.function(true, predicted))
        return math.nan


def on_subsets(result: Result, whole: float, score: Callable[[Result], float]) -> dict[str, Any]:
    """Give the columns for the ranking score on the rows that training never saw, and for its spread over folds."""
    if "overlap" not in result.arrays:
        return {}
    unseen = ~result.arrays["overlap"]
    folds = result.arrays.get("fold")
    columns: dict[str, Any] = {"overlap": int((~unseen).sum())}
    if UNANSWERED in result.arrays:
        columns[UNANSWERED] = int(result.arrays[UNANSWERED].sum())
    if unseen.any():
        columns["score_without_overlap"] = whole if unseen.all() else score(result.subset(unseen))
    if folds is not None:
        columns["fold_sd"] = float(np.std([score(result.subset(folds == fold)) for fold in np.unique(folds)], ddof=1))
    return columns


def task_scores(evaluator: Evaluator, result: Result, metric: str) -> tuple[dict[str, Score], dict[str, Any]]:
    """Compute a task's own scores; and if `metric` is one of them, the columns of `on_subsets`.

    One class's metric brings that class's other scores with it. Raises `Unavailable` if the model cannot give `metric`.
    """
    scores = evaluator.scores(result)
    if not isinstance(scores, dict) or not all(isinstance(score, Score) for score in scores.values()):
        raise PluginError("Its `scores` should return a dict with a Score for each metric.")
    if not all(math.isfinite(score.value) for score in scores.values()):
        raise PluginError("One of its scores is not finite. Leave out a score that the data does not allow.")
    if metric not in scores and evaluator.score(result, metric) and (label := metric.partition(":")[2]):
        further = evaluator.further_scores(result)
        scores |= {name: score() for name, score in further.items() if name.partition(":")[2] == label}
    if metric not in scores:
        return scores, {}

    def value(part: Result) -> float:
        score = evaluator.score(part, metric)
        return score.value if score else math.nan

    return scores, on_subsets(result, scores[metric].value, value)
