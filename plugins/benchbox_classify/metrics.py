"""Finds each of a classifier's metrics by its name, and computes only what is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from benchbox import Unavailable
from benchbox.tasks import Result, Score, require_scores
from benchbox_classify import ordinal
from benchbox_classify.confidence import ClassScores
from benchbox_classify.predictions import Predictions

_ON_LABELS = {
    "macro_f1": Predictions.macro_f1,
    "accuracy": Predictions.accuracy,
    "small_class_f1": Predictions.small_class_f1,
}
_ON_PROBABILITIES = {"log_loss": ClassScores.log_loss, "ece": ClassScores.ece}
_AREAS = ("roc_auc", "pr_auc")


@dataclass(frozen=True)
class Metrics:
    """The scores of one result."""

    result: Result

    @cached_property
    def _predictions(self) -> Predictions:
        return Predictions.of(self.result)

    @cached_property
    def _scores(self) -> ClassScores:
        return ClassScores(self.result)

    def with_columns(self) -> dict[str, Score]:
        """Compute every leaderboard column that the labels and the model allow."""
        on_scores: dict[str, Score] = {}
        if "class_scores" in self.result.arrays:
            if self._scores.are_whole:
                on_scores |= self._scores.areas()
            if self._scores.are_probabilities:
                on_scores |= {name: metric(self._scores) for name, metric in _ON_PROBABILITIES.items()}
        return (
            {name: metric(self._predictions) for name, metric in _ON_LABELS.items()}
            | ordinal.scores(self.result)
            | {name: self._predictions.by_unit(score) for name, score in on_scores.items()}
        )

    def further(self) -> dict[str, Callable[[], Score]]:
        """Offer each class's scores, and the F1 that is weighted by size."""
        predictions = self._predictions
        offered: dict[str, Callable[[], Score]] = {
            "weighted_f1": partial(predictions.f1, predictions.occurring, by_size=True)
        }
        for at, name in enumerate(predictions.classes):
            offered[f"f1:{name}"] = partial(predictions.f1, [at])
            offered[f"precision:{name}"] = partial(predictions.precision, at)
            offered[f"recall:{name}"] = partial(predictions.recall, at)
        return offered

    def named(self, metric: str) -> Score | None:
        """Compute one score, or give None if the labels do not allow it. If the model does not, raise `Unavailable`."""
        if metric in _ON_LABELS:
            return _ON_LABELS[metric](self._predictions)
        if metric in _ON_PROBABILITIES:
            require_scores(self.result, metric, probabilities=True)
            return self._predictions.by_unit(_ON_PROBABILITIES[metric](self._scores))
        if metric in _AREAS:
            require_scores(self.result, metric)
            if not self._scores.are_whole:
                raise Unavailable(f"The metric {metric} needs every class's score, and the record keeps only the best.")
            area = self._scores.areas().get(metric)
            return area and self._predictions.by_unit(area)
        further = self.further().get(metric)
        return further() if further else ordinal.scores(self.result).get(metric)
