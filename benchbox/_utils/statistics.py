"""Intervals and paired tests, from how much each scored row moves a score. Nothing is resampled or random."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNIFICANCE = 0.05
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
_BLOCKS = 100
_LEADERS = 100
"""How many of the best scores have their correlations worked out. It keeps the time linear in the rest."""
_MIDPOINTS = (np.arange(16) + 0.5) / 16


@dataclass(frozen=True)
class Score:
    """A value, with each row's part in its error. The squares of `influence` sum to its variance over rows."""

    value: float
    influence: NDArray[np.float64]
    fraction: bool = True
    """It lies between 0 and 1."""
    lower_is_better: bool = False
    evidence: float | None = None
    """How many rows it rests on, if fewer than were scored. It sets the interval when no row moves the score."""

    step: float = 0
    """What one text can change a mean by."""
    limits: tuple[float | None, float | None] = (None, None)
    """The least and the most that it can be, where it is no fraction and they are known."""
    scale: float = 1
    """What is as large for it as 1 is for a fraction. The gate's tolerances are shares of this."""
    skewed: bool = False
    """A few rows can have most of its error, so its interval reaches further on their side."""
    bias: float = 0
    """How far above the truth it tends to lie on so few rows. Its interval reaches that much further the other way."""
    seeds: tuple["Score", ...] = ()
    """If it is a mean over seeds, the score of each."""

    @classmethod
    def of_mean(cls, values: NDArray[Any]) -> "Score":
        """The mean of a value for each row, taken for a fraction."""
        mean = float(values.mean())
        return cls(mean, (values.astype(np.float64) - mean) / len(values), step=1 / len(values))

    @classmethod
    def of_share(cls, values: NDArray[np.bool_], among: NDArray[np.bool_]) -> "Score":
        """The share of true values among some of the rows, or 0 among none."""
        rows = max(int(np.count_nonzero(among)), 1)
        share = np.count_nonzero(values & among) / rows
        return cls(float(share), among * (values - share) / rows, evidence=rows, step=1 / rows)

    @classmethod
    def of_losses(cls, losses: NDArray[Any]) -> "Score":
        """The mean of a loss for each row, which has no upper limit."""
        return replace(cls.of_mean(losses), fraction=False, lower_is_better=True, limits=(0, None), skewed=True)

    @classmethod
    def of_jackknife(cls, value: float, left_out: NDArray[np.float64]) -> "Score":
        """Make a score from what it becomes, or how it changes, as each row is left out in turn."""
        return cls(float(value), (left_out.mean() - left_out) * (1 - 1 / len(left_out)), step=1 / len(left_out))

    @classmethod
    def of_function(cls, function: Callable[..., float], *columns: NDArray[Any], units: NDArray[np.int64]) -> "Score":
        """Score the rows by any function. Their units are left out in interleaved blocks, to bound the calls."""
        blocks = units % _BLOCKS
        if not blocks.any():  # One unit says nothing about the error, so the whole value is in doubt.
            value = float(function(*columns))
            return cls(value, np.array([max(abs(value), 1.0)]), fraction=False)
        kept = (blocks != block for block in range(blocks.max() + 1))
        left_out = np.array([float(function(*(column[rows] for column in columns))) for rows in kept])
        return replace(cls.of_jackknife(function(*columns), left_out), fraction=False)

    def by_unit(self, units: NDArray[np.int64], texts: int) -> "Score":
        """Pool the errors of rows that share a unit number, and so err together. `texts` counts distinct texts."""
        step = self.step * len(units) / texts if self.step else 1 / texts
        return replace(self, influence=np.bincount(units, self.influence).astype(np.float64), step=step)

    @property
    def merit(self) -> float:
        """The value, turned so that more is better."""
        return -self.value if self.lower_is_better else self.value

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that it can be."""
        least, most = (0, 1) if self.fraction else self.limits
        return -math.inf if least is None else least, math.inf if most is None else most

    @property
    def seed_influence(self) -> list[float]:
        """Each seed's part in its error."""
        count = len(self.seeds)
        return [(seed.value - self.value) / math.sqrt(count * (count - 1)) for seed in self.seeds]

    @property
    def variance(self) -> float:
        """The variance from the choice of rows, and for a mean over seeds from their choice too."""
        return self._row_variance + self._seed_variance

    @property
    def freedom(self) -> float:
        """The degrees of freedom of its variance, by Satterthwaite's rule.

        Only the spread between seeds that their rows do not explain is estimated from few values.
        """
        if not self.seeds:
            return math.inf
        degrees = len(self.seeds) - 1
        explained = (fmean(seed.variance for seed in self.seeds) - self._row_variance) / degrees
        unexplained = self._seed_variance - max(explained, 0)
        return degrees * (self.variance / unexplained) ** 2 if unexplained > 1e-6 * self.variance + 1e-24 else math.inf

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval. Between two bounds it is Wilson's, for a proportion with this variance."""
        least, most = self.bounds
        width = most - least
        errors = critical_value(min(self.freedom, self._tail_freedom))
        if math.isinf(width):
            margin, lean = errors * math.sqrt(self.variance), self._lean(errors)
            return max(self.value - margin + min(lean, 0), least), min(self.value + margin + max(lean, 0), most)
        share = (self.value - least) / width
        share_variance = self.variance / width**2
        spread = max(share * (1 - share), 0)
        rows = min(len(self.influence), self.evidence or math.inf)
        pull = errors**2 * (share_variance / spread if min(spread, share_variance) > 1e-15 else 1 / rows)
        centre = share + pull / 2
        margin = math.sqrt(pull * spread + pull**2 / 4)
        low, high = max((centre - margin) / (1 + pull), 0), min((centre + margin) / (1 + pull), 1)
        low, high = least + low * width - max(self.bias, 0), least + high * width - min(self.bias, 0)
        return max(low, least), min(high, most)

    def minus(self, other: "Score") -> "Difference":
        """The difference, paired row by row and seed by seed."""
        (least, most), (other_least, other_most) = self.bounds, other.bounds
        return Difference(
            self.value - other.value,
            self.influence - other.influence,
            fraction=False,
            step=max(self.step, other.step) if self.fraction and other.fraction else 0,
            limits=(min(least - other_most, 0), max(most - other_least, 0)),
            seeds=tuple(own.minus(theirs) for own, theirs in zip(self.seeds, other.seeds, strict=True)),
        )

    @property
    def _row_variance(self) -> float:
        return float(self.influence @ self.influence)

    @property
    def _seed_variance(self) -> float:
        return sum(part**2 for part in self.seed_influence)

    @property
    def _tail_freedom(self) -> float:
        """The degrees of freedom of a skewed score's variance, which rests on its few largest errors."""
        spread = float(np.var(self.influence**2)) * len(self.influence) if self.skewed else 0
        return 2 * self.variance**2 / spread if spread else math.inf

    def _lean(self, errors: float) -> float:
        """Johnson's correction for skew: a sample that lacks the rare large errors understates their spread too."""
        if not (self.skewed and self.variance):
            return 0
        return (2 * errors**2 + 1) / 6 * float((self.influence**3).sum()) / self.variance

    def _around(self, margin: float) -> tuple[float, float]:
        least, most = self.bounds
        return max(self.value - margin, least), min(self.value + margin, most)


class Difference(Score):
    """One score less another, with the test of whether they differ. For accuracy that is McNemar's, corrected."""

    def z(self, least_seed_variance: float = 0) -> float:
        """How far it lies from zero, as a normal deviate."""
        gap = abs(self.value) - self.step
        if gap <= 1e-12:
            return 0
        variance = self._row_variance + max(self._seed_variance, least_seed_variance)
        variance_if_equal = variance + self.value**2 / len(self.influence)
        return _normal_deviate(gap / math.sqrt(variance_if_equal), self.freedom)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of the test."""
        return 2 * _tail(self.z())

    @property
    def interval(self) -> tuple[float, float]:
        """The differences that the test would not reject, so it leaves out zero exactly when the test does."""
        squared = critical_value(self.freedom) ** 2
        # The margin is the larger root of (margin - step)² = squared * (variance + margin² / units).
        leading = 1 - squared / len(self.influence)
        if leading <= 0:
            return self.bounds
        discriminant = self.step**2 + leading * (squared * self.variance - self.step**2)
        return self._around((self.step + math.sqrt(discriminant)) / leading + 1e-12)


def unpaired_p_value(first: Score, second: Score) -> float:
    """Test whether two scores differ, as if their errors were independent. Two-sided."""
    gap = max(abs(first.value - second.value) - max(first.step, second.step), 0)
    t = gap / math.sqrt(max(first.variance + second.variance, 1e-24))
    return 2 * _tail(_normal_deviate(t, min(first.freedom, second.freedom)))


def mean(scores: Sequence[Score]) -> Score:
    """The mean of several scores of the same rows."""
    if len(scores) == 1:
        return scores[0]
    influence = np.mean([score.influence for score in scores], axis=0)
    return replace(scores[0], value=sum(score.value for score in scores) / len(scores), influence=influence)


def over_seeds(scores: Sequence[Score], units: Sequence[NDArray[Any]]) -> Score:
    """The mean of two or more seeds' scores. `units` number the entries of each one's influence.

    Seeds may score different rows. A unit that several of them score is still one piece of evidence.
    """
    places = np.unique(np.concatenate(units), return_inverse=True)[1]
    total = np.bincount(places, np.concatenate([score.influence for score in scores]))
    value = fmean(score.value for score in scores)
    return replace(scores[0], value=value, influence=total / len(scores), seeds=tuple(scores))


class Rivals:
    """Multiple comparisons with the best of some scores of the same rows.

    A score that is truly the best trails the winner by z standard errors only if some rival leads it by that much.
    Its p-value is that of the plain test against the winner, plus each further rival's chance of such a lead where
    the most similar rival above it has none (Hunter's bound). So a repeat adds nothing, and a near twin little.

    Only rivals that score at least as well are counted, so no score changes the p-value of a better one. To make
    up for equals that fell below by luck, each counts as one over its chance of having come out above.
    """

    def __init__(self, scores: Sequence[Score]) -> None:
        distinct = {(-score.merit, _errors(score).tobytes()): score for score in scores}
        ranked = [distinct[key] for key in sorted(distinct)]
        self._merits = np.array([score.merit for score in ranked])
        self._winners = [score for score in ranked[:_LEADERS] if score.merit == ranked[0].merit]
        self._errors = np.array([_errors(score) for score in ranked[:_LEADERS]])
        self._covariances = self._errors @ self._errors.T

    def p_value(self, score: Score) -> float:
        """For the hypothesis that no rival is truly better. It is never below that of the plain test."""
        if score.merit >= self._merits[0]:
            return 1.0
        above = int(np.count_nonzero(self._merits >= score.merit))
        leaders, correlations = self._leads(score, min(above, _LEADERS))
        # Among many leads, some look steady over a few seeds by luck. So none counts as steadier than their mean.
        by_seed = self._errors[leaders, len(score.influence) :] - score.seed_influence
        usual_seed_variance = float((by_seed**2).sum()) / max(len(leaders), 1)
        z = min(winner.minus(score).z(usual_seed_variance) for winner in self._winners)
        nearest = np.where(np.tri(len(correlations), k=-1, dtype=bool), correlations, -1).max(axis=1, initial=-1)
        with_winner = correlations[1:, :1].ravel().clip(0, 1 - 1e-9)
        chances_above = [_tail(-each) for each in z * with_winner / np.sqrt(1 - with_winner**2)]
        further = float((_passes_alone(z, nearest[1:]) / chances_above).sum())
        # Beyond the leaders, a rival counts at its most: as independent, and above by an even chance.
        return min(2 * _tail(z) * (1 + max(above - _LEADERS, 0)) + further, 1.0)

    def _leads(self, score: Score, count: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Which of the best `count` are not the score itself, and the correlations between their leads over it."""
        own = _errors(score)
        among = self._covariances[:count, :count]
        with_own = self._errors[:count] @ own
        covariances = among - with_own[:, None] - with_own + own @ own
        others = np.flatnonzero(covariances.diagonal() > 1e-10 * among.diagonal())
        deviations = np.sqrt(covariances.diagonal()[others])
        return others, (covariances[others][:, others] / np.outer(deviations, deviations)).clip(-1, 1)


def _errors(score: Score) -> NDArray[np.float64]:
    """Each unit's part in the score's error, then each seed's. Dot products of these are covariances."""
    return np.concatenate([score.influence, score.seed_influence])


def _tail(z: float) -> float:
    """The chance that a standard normal value passes z."""
    return math.erfc(z / math.sqrt(2)) / 2


def _passes_alone(z: float, correlations: NDArray[np.float64]) -> NDArray[np.float64]:
    """The chance that the first of two standard normal values passes z and the second does not: twice Owen's T."""
    angles = np.arccos(correlations) / 2
    heights = np.exp(-(z**2) / (2 * np.cos(np.outer(angles, _MIDPOINTS)) ** 2))
    return np.asarray(heights.mean(axis=1) * angles / np.pi)


def _normal_deviate(t: float, freedom: float) -> float:
    """The z with the same tail as Student's t, by Wallace's approximation. SciPy's is too slow to import."""
    if math.isinf(freedom):
        return t
    return (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(t**2 / freedom))


def critical_value(freedom: float) -> float:
    """How many standard errors a 95% interval spans on each side: Student's t, by the same approximation."""
    if math.isinf(freedom):
        return _Z
    return math.sqrt(freedom * math.expm1((_Z * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom))
