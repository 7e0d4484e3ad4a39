"""Maps values to positions along an axis, and picks round ones to label."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_MARGIN = 0.05
_MOST_TICKS = 6
_FINEST = 1e-6


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    """Both are logarithms if the scale is logarithmic."""
    start: float
    end: float
    logarithmic: bool

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float, logarithmic: bool = False) -> "Scale":
        points = [_log(value) if logarithmic else value for value in values]
        low, high = min(points), max(points)
        margin = (high - low) * _MARGIN if high - low > _FINEST else max(abs(high) * _MARGIN, 0.01)
        return cls(low - margin, high + margin, start, end, logarithmic)

    def __call__(self, value: float) -> float:
        share = ((_log(value) if self.logarithmic else value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def labels(self, whole: bool = False) -> dict[float, str]:
        """By position. Evenly spaced ticks have equally many decimals."""
        ticks = self._ticks(whole)
        decimals = [len(f"{tick:.9f}".rstrip("0").partition(".")[2]) for tick in ticks]
        return {
            self(tick): f"{tick:,.{own if self.logarithmic else max(decimals)}f}"
            for tick, own in zip(ticks, decimals, strict=True)
        }

    def _ticks(self, whole: bool) -> list[float]:
        if not self.logarithmic:
            return _round_values(self.low, self.high, whole)
        low, high, powers = 10**self.low, 10**self.high, range(math.floor(self.low), math.ceil(self.high) + 1)
        for digits in (1, 2, 5), (1, 3), (1,):
            ticks = [value for power in powers for digit in digits if low <= (value := digit * 10.0**power) <= high]
            if len(ticks) <= _MOST_TICKS:
                break
        return ticks[:: math.ceil(len(ticks) / _MOST_TICKS)] if len(ticks) > 1 else _round_values(low, high, whole)


def _round_values(low: float, high: float, whole: bool) -> list[float]:
    least = max((high - low) / _MOST_TICKS, whole)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= least)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log(value: float) -> float:
    """A clock may read zero."""
    return math.log10(max(value, 1e-4))
