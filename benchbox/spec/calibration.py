"""Turns the scores of one model or several into calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Calibration:
    """Turns scores into probabilities, with a weight for each model and an offset for each class.

    Scores are margins or log-probabilities, in an array of models by rows by classes.
    """

    weights: Floats
    offsets: Floats
    correction: float = 0
    """The power of the class priors by which the probabilities have been divided."""

    @classmethod
    def even(cls, models: int, classes: int) -> Self:
        return cls(np.full(models, 1 / models), np.zeros(classes))

    def mix(self, scores: Floats) -> Floats:
        """Give log-probabilities, up to a constant for each row."""
        return np.asarray(np.tensordot(self.weights.astype(np.float32), scores, 1) + self.offsets)

    def probabilities(self, scores: Floats) -> Floats:
        from scipy.special import softmax

        return np.asarray(softmax(self.mix(scores), axis=1))

    def fitted(self, scores: Floats, targets: Integers) -> "Calibration":
        """Fit the likeliest calibration to rows that the models did not learn from. `targets` index the classes.

        A unit normal prior about this calibration keeps a few rows from deciding much.
        """
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        models, rows = len(self.weights), np.arange(len(targets))
        start = np.concatenate([self.weights, self.offsets])

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            logs, shift = log_softmax(Calibration(point[:models], point[models:]).mix(scores), axis=1), point - start
            error = np.exp(logs)
            error[rows, targets] -= 1
            gradient = np.concatenate([[np.vdot(each, error) for each in scores], error.sum(axis=0)])
            return (shift @ shift / 2 - logs[rows, targets].sum()) / len(rows), (gradient + shift) / len(rows)

        bounds = [(0, None)] * models + [(None, None)] * len(self.offsets)
        found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
        return Calibration(found[:models], found[models:])

    def corrected(self, class_sizes: Integers, power: float) -> "Calibration":
        """Divide the probabilities by the class priors, raised to a power."""
        return replace(self, offsets=self.offsets - power * np.log(class_sizes), correction=power)
