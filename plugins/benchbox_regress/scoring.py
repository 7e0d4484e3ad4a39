"""A regressor's scores, each with every row's part in its error."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import Score

Floats = NDArray[np.float64]


def mae(true: Floats, predicted: Floats) -> Score:
    return _in_units(Score.of_mean(abs(true - predicted)), true)


def rmse(true: Floats, predicted: Floats) -> Score:
    squares = (true - predicted) ** 2
    left_out = np.sqrt((squares.sum() - squares).clip(0) / max(len(squares) - 1, 1))
    return _in_units(Score.of_jackknife(np.sqrt(squares.mean()), left_out), true)


def _in_units(score: Score, true: Floats) -> Score:
    return replace(
        score, fraction=False, lower_is_better=True, limits=(0, None), scale=float(true.std()) or 1, skewed=True
    )


def spearman(true: Floats, predicted: Floats) -> Score:
    """Correlate the ranks, which ties share. It is 0 if either side is constant, and so has no order."""
    first, second = _Ranks(true), _Ranks(predicted)
    value, influence = 0.0, np.zeros(len(true))
    if first.variance and second.variance:
        deviations = np.sqrt(first.variance * second.variance)
        value = float(np.clip((first.centred * second.centred).mean() / deviations, -1, 1))
        # A row counts through its own ranks, and through raising those of the rows above it.
        on_covariance = first.centred * second.centred + first.above(second.centred) + second.above(first.centred)
        on_variances = sum((side.centred**2 + 2 * side.above(side.centred)) / side.variance for side in (first, second))
        influence = on_covariance / deviations - value / 2 * on_variances
    return Score(value, (influence - influence.mean()) / len(true), fraction=False, limits=(-1, 1))


class _Ranks:
    """Some values' ranks as shares of their number, less the mean rank."""

    def __init__(self, values: Floats) -> None:
        _, self._places, counts = np.unique(values, return_inverse=True, return_counts=True)
        self.centred = ((counts.cumsum() - counts / 2) / len(values) - 0.5)[self._places]
        self.variance = float((self.centred**2).mean())

    def above(self, weights: Floats) -> Floats:
        """For each row, average the weights of all rows, counting those below it as 0 and its equals as half."""
        totals = np.bincount(self._places, weights)
        return np.asarray((totals.sum() - totals.cumsum() + totals / 2)[self._places] / len(weights))
