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
    def predict(self, features: Any) -> NDArray[Any]:
        return np.full(row_count(features), self.classes_[self.shares_.argmax()])


class RandomGuess(LabelShares):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def predict(self, features: Any) -> NDArray[Any]:
        return np.random.default_rng(self.seed).choice(self.classes_, row_count(features), p=self.shares_)
