"""Intervals and paired tests, from how much each scored row moves a score. Nothing is resampled or random."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNIFICANCE = 0.05
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
_BLOCKS = 100


@dataclass(frozen=True)
class Score:
    """A value, with each row's part in its error. The squares of `influence` sum to its variance."""

    value: float
    influence: NDArray[np.float64]
    fraction: bool = True
    """It lies between 0 and 1."""
    lower_is_better: bool = False
    evidence: float | None = None
    """How many rows it is worth, if fewer than were scored. It sets the interval when no row moves the score."""

    step: float = 0
    """What one text can change a mean by."""

    @classmethod
    def of_mean(cls, values: NDArray[Any]) -> "Score":
        """The mean of a value, between 0 and 1, for each row."""
        mean = float(values.mean())
        return cls(mean, (values.astype(np.float64) - mean) / len(values), step=1 / len(values))

    @classmethod
    def of_jackknife(cls, value: float, left_out: NDArray[np.float64]) -> "Score":
        """From what the score becomes, or how it changes, as each row is left out in turn."""
        return cls(float(value), (left_out.mean() - left_out) * (1 - 1 / len(left_out)), step=1 / len(left_out))

    @classmethod
    def of_function(cls, function: Callable[..., float], *columns: NDArray[Any], units: NDArray[np.int64]) -> "Score":
        """Any function of the rows. Their units are left out in interleaved blocks, to bound the calls."""
        blocks = units % _BLOCKS
        if not blocks.any():  # One unit says nothing about the error, so the whole value is in doubt.
            return cls(value := float(function(*columns)), np.array([max(abs(value), 1.0)]), fraction=False)
        kept = (blocks != block for block in range(blocks.max() + 1))
        left_out = np.array([float(function(*(column[rows] for column in columns))) for rows in kept])
        return replace(cls.of_jackknife(function(*columns), left_out), fraction=False)

    def by_unit(self, units: NDArray[np.int64], texts: int) -> "Score":
        """For rows that are not independent: those with one unit number err together. `texts` are the distinct ones."""
        return replace(self, influence=np.bincount(units, self.influence).astype(np.float64), step=1 / texts)

    @property
    def merit(self) -> float:
        """The value, turned so that more is better."""
        return -self.value if self.lower_is_better else self.value

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    @property
    def interval(self) -> tuple[float, float]:
        """95%. For a fraction it is Wilson's, at the number of rows that would give a proportion this variance."""
        if not self.fraction:
            margin = _Z * math.sqrt(self.variance)
            return self.value - margin, self.value + margin
        spread = max(self.value * (1 - self.value), 0)
        rows = min(len(self.influence), self.evidence or math.inf)
        pull = _Z**2 * (self.variance / spread if min(spread, self.variance) > 1e-15 else 1 / rows)
        centre, margin = self.value + pull / 2, math.sqrt(pull * spread + pull**2 / 4)
        return max((centre - margin) / (1 + pull), 0), min((centre + margin) / (1 + pull), 1)

    def minus(self, other: "Score") -> "Score":
        """The difference, paired row by row."""
        return Score(self.value - other.value, self.influence - other.influence, fraction=False)


def mean(scores: Sequence[Score]) -> Score:
    """The mean of several scores of the same rows."""
    influence = np.mean([score.influence for score in scores], axis=0)
    return replace(scores[0], value=sum(score.value for score in scores) / len(scores), influence=influence)


def p_value(first: Score, second: Score, contenders: int = 2) -> float:
    """Two-sided and paired; for accuracy, McNemar's test with the continuity correction.

    A best is picked after looking, so any pair of the contenders might have been tested: Bonferroni counts them all.
    """
    difference, units = first.minus(second), len(first.influence)
    variance_if_equal = difference.variance + difference.value**2 / units
    gap = abs(difference.value) - (first.step if first.fraction else 0)
    if gap <= 1e-12:
        return 1.0
    return min(math.erfc(gap / math.sqrt(2 * variance_if_equal)) * math.comb(contenders, 2), 1.0)
