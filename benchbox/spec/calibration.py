"""Turns the scores of one model or several into calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


_MOST_STEPS = 100
_STEP_SIZES = [4.0**-power for power in range(10)]
_LEAST_GAIN = 0.01
"""In the log-likelihood of all the rows together, where chance alone makes a difference of 1."""


def softmax(logits: Floats) -> Floats:
    """Turn each line's log-probabilities, up to a constant, into probabilities."""
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return np.asarray(powers)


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
        return np.asarray(
            np.einsum("m,mrc->rc", self.weights.astype(np.float32), scores) + self.offsets.astype(np.float32)
        )

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(self.mix(scores))

    def fitted(self, scores: Floats, targets: Integers) -> "Calibration":
        """Fit the likeliest calibration to rows that the models did not learn from. `targets` index the classes.

        A unit normal prior about this calibration keeps a few rows from deciding much. No weight is negative.
        """
        likelihood = _Likelihood(np.asarray(scores, np.float32), np.asarray(targets), self)
        best = self
        loss, probabilities = likelihood.loss(best)
        for _ in range(_MOST_STEPS):
            weights_step, offsets_step = likelihood.newton_step(best, probabilities)
            for size in _STEP_SIZES:
                tried = Calibration(
                    np.maximum(best.weights - size * weights_step, 0), best.offsets - size * offsets_step
                )
                tried_loss, probabilities = likelihood.loss(tried)
                if tried_loss < loss:
                    break
            else:
                break
            best, gain, loss = tried, loss - tried_loss, tried_loss
            if gain < _LEAST_GAIN:
                break
        return best

    def corrected(self, class_sizes: Integers, power: float) -> "Calibration":
        """Divide the probabilities by the class priors, raised to a power."""
        return replace(self, offsets=self.offsets - power * np.log(class_sizes), correction=power)


@dataclass(frozen=True)
class _Likelihood:
    """How well a calibration explains some rows' classes.

    SciPy's minimisers take several times as long here, and longer to import than to run.
    """

    scores: Floats
    targets: Integers
    prior: Calibration

    def loss(self, calibration: Calibration) -> tuple[float, Floats]:
        """Give the negative log-posterior, and the probabilities."""
        logits = calibration.mix(self.scores)
        logits -= logits.max(axis=1, keepdims=True)
        probabilities = np.exp(logits)
        totals = probabilities.sum(axis=1)
        probabilities /= totals[:, None]
        surprise = np.log(totals) - logits[np.arange(len(logits)), self.targets]
        weights, offsets = self._from_prior(calibration)
        return surprise.sum(dtype=float) + (weights @ weights + offsets @ offsets) / 2, probabilities

    def newton_step(self, calibration: Calibration, probabilities: Floats) -> tuple[Floats, Floats]:
        """Give the step for the weights and the offsets. Twice its diagonal stands in for the offsets' curvature."""
        rows, classes = probabilities.shape
        weights, offsets = self._from_prior(calibration)
        centred = self.scores - np.einsum("mrc,rc->mr", self.scores, probabilities)[:, :, None]
        weighted = centred * probabilities
        expected = probabilities.sum(axis=0, dtype=float)
        weights_slope = weights - centred[:, np.arange(rows), self.targets].sum(axis=1, dtype=float)
        offsets_slope = offsets + expected - np.bincount(self.targets, minlength=classes)
        among_weights = weighted.reshape(len(weights), -1) @ centred.reshape(len(weights), -1).T + np.eye(len(weights))
        among_offsets = 2 * np.einsum("rc,rc->c", probabilities, 1 - probabilities) + 1
        between = weighted.sum(axis=1)
        # The offsets are eliminated, which leaves an equation for each weight that is not held at zero.
        curvature = among_weights - between / among_offsets @ between.T
        slope = weights_slope - between @ (offsets_slope / among_offsets)
        free = (calibration.weights > 0) | (slope < 0)
        step = np.zeros(len(weights))
        step[free] = np.linalg.lstsq(curvature[np.ix_(free, free)], slope[free])[0]
        return step, (offsets_slope - step @ between) / among_offsets

    def _from_prior(self, calibration: Calibration) -> tuple[Floats, Floats]:
        return calibration.weights - self.prior.weights, calibration.offsets - self.prior.offsets
