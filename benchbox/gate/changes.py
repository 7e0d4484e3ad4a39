"""How far a measure has moved, against how far it may."""

import math
from dataclasses import dataclass
from statistics import fmean, stdev

from benchbox.gate.pairs import Pair
from benchbox.gate.tolerances import ROUNDING, Tolerances
from benchbox.statistics import critical_value


@dataclass(frozen=True)
class Change:
    measure: str
    before: float
    now: float
    allowed: float
    lower_is_better: bool
    seeds: int

    @classmethod
    def of(cls, seeds: list[Pair], measure: str, tolerances: Tolerances) -> "Change":
        """The change of one pipeline's mean over its seeds."""
        before = [float(pair.before[measure]) for pair in seeds]
        now = [float(pair.now[measure]) for pair in seeds]
        noise = _noise_of_seeds(before, now)
        allowed = (
            tolerances.allowed(pair.before, measure, max(noise, _noise_of_data(pair, measure))) for pair in seeds
        )
        return cls(
            measure, fmean(before), fmean(now), fmean(allowed), seeds[0].before.lower_is_better(measure), len(seeds)
        )

    @property
    def verdict(self) -> str:
        if abs(self.now - self.before) <= self.allowed + ROUNDING:
            return "ok"
        return "improved" if (self.now < self.before) == self.lower_is_better else "regressed"

    def __str__(self) -> str:
        moved = f"{self.now - self.before:+.4f}, tolerance {self.allowed:.4f}"
        mean = f", mean of {self.seeds} seeds" if self.seeds > 1 else ""
        return f"{self.measure} {self.before:.4f} to {self.now:.4f} ({moved}{mean})"


def _noise_of_seeds(before: list[float], now: list[float]) -> float:
    """How far a mean may move, at 95%, when each seed's luck is drawn again.

    A loss that all seeds share is no luck, so the spread is that of the differences. It counts only as far as the
    baseline's own spread explains it, or one seed that collapsed would excuse itself.
    """
    if len(before) < 2:
        return 0
    differences = [later - earlier for earlier, later in zip(before, now, strict=True)]
    spread = min(stdev(differences), math.sqrt(2) * stdev(before))
    freedom = max(len(before) - 1, 2)  # One degree would allow 13 standard errors, and pass almost anything.
    return critical_value(freedom) * spread / math.sqrt(len(before))


def _noise_of_data(pair: Pair, measure: str) -> float:
    """The order of the rows decides the folds, the validation rows and so the winner, which is luck.

    After other training rows the score that ranks stays strict, but a gain may cost a small class one example.
    """
    is_luck = pair.reordered or (pair.retrained and measure != pair.before["metric"])
    return (pair.before.margin(measure) or 0) if is_luck else 0
