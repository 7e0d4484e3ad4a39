"""A weight for each model and an offset for each class, which turn scores into log-probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchbox_ensemble.scoring import Floats, Integers

_CORRECTIONS = [step / 10 for step in range(11)]


@dataclass(frozen=True)
class Pool:
    """Scores come as an array of models by rows by classes."""

    weights: Floats
    offsets: Floats
    correction: float = 0
    """The power of the class priors by which the probabilities have been divided."""

    @classmethod
    def even(cls, models: int, classes: int) -> Self:
        return cls(np.full(models, 1 / models), np.zeros(classes))

    def mix(self, scores: Floats) -> Floats:
        return np.asarray(np.tensordot(self.weights.astype(np.float32), scores, 1) + self.offsets)

    def fitted(self, scores: Floats, targets: Integers) -> "Pool":
        """The likeliest pool, under a unit normal prior about this one, which keeps a few rows from deciding much."""
        models, rows = len(self.weights), np.arange(len(targets))
        start = np.concatenate([self.weights, self.offsets])

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            logs, shift = log_softmax(Pool(point[:models], point[models:]).mix(scores), axis=1), point - start
            error = np.exp(logs)
            error[rows, targets] -= 1
            gradient = np.concatenate([[np.vdot(each, error) for each in scores], error.sum(axis=0)])
            return (shift @ shift / 2 - logs[rows, targets].sum()) / len(rows), (gradient + shift) / len(rows)

        bounds = [(0, None)] * models + [(None, None)] * len(self.offsets)
        found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
        return Pool(found[:models], found[models:])

    def corrected(self, scores: Floats, targets: Integers, class_sizes: Integers) -> "Pool":
        """With the correction for priors that gives the best macro-F1; of equals, the mildest."""
        pools = [replace(self, offsets=self.offsets - by * np.log(class_sizes), correction=by) for by in _CORRECTIONS]
        return max(pools, key=lambda pool: _macro_f1(targets, pool.mix(scores).argmax(axis=1), len(class_sizes)))


def _macro_f1(true: Integers, predicted: Integers, classes: int) -> float:
    hits, support, calls = (np.bincount(each, minlength=classes) for each in (true[true == predicted], true, predicted))
    return float(np.mean(2 * hits / np.maximum(support + calls, 1)))
