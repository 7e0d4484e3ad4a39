"""Models that look only at the labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import row_count


class LabelShares(benchbox.Estimator):
    """Learns how common each class is."""

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        self.classes_, counts = np.unique(labels, return_counts=True)
        self.shares_ = counts / counts.sum()
        return self


class Majority(LabelShares):
    """Gives the classes' shares as probabilities too, if the run's metric cannot be had from labels alone."""

    uses_seed = False  # It asks its context only for the metric.
    gives_shares_ = False

    def fit(self, features: Any, labels: NDArray[Any], context: "benchbox.Context | None" = None) -> Self:
        self.gives_shares_ = bool(context and context.metric and _needs_scores(context, labels))
        return super().fit(features, labels)

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        labels = self.predict(features)
        if not self.gives_shares_:
            return benchbox.Prediction(labels)
        return benchbox.Prediction(labels, np.tile(self.shares_, (len(labels), 1)), "probability", self.classes_)

    def predict(self, features: Any) -> NDArray[Any]:
        return np.full(row_count(features), self.classes_[self.shares_.argmax()])


class RandomGuess(LabelShares):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def predict(self, features: Any) -> NDArray[Any]:
        return np.random.default_rng(self.seed).choice(self.classes_, row_count(features), p=self.shares_)


def _needs_scores(context: "benchbox.Context", labels: NDArray[Any]) -> bool:
    """Ask a metric plugin, or try one of the task's own metrics on a few labels."""
    if isinstance(context.metric, benchbox.Metric):
        return context.metric.needs == "scores"
    rows = np.arange(len(labels))[:100]
    try:
        context.score(benchbox.Prediction(labels[rows]), rows)
    except benchbox.BenchboxError as error:
        return isinstance(error, benchbox.Unavailable)
    return False
