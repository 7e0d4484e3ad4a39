"""Counts the time that a run has used, and foresees when a stage will end."""

import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

from benchbox.engine.stage import Stage

_DOWNLOADING = "downloading"
_LEAST_SECONDS = 4
"""How long a stage is watched before its pace is believed."""
_STEADY_RATIO = 1.5
_TRIAL_SHARE = 0.07
_HOPELESS = 3


class Clock:
    """Counts down a budget. It stands still while anything's latest progress message starts with `downloading`."""

    def __init__(self, seconds: float) -> None:
        self.budget = seconds
        self._used = 0.0
        self._counted_to = time.monotonic()
        self._downloading: set[Hashable] = set()
        self._lock = threading.RLock()

    def used(self) -> float:
        with self._lock:
            now = time.monotonic()
            if not self._downloading:
                self._used += now - self._counted_to
            self._counted_to = now
            return self._used

    def left(self) -> float:
        return self.budget - self.used()

    def hear(self, source: Hashable, message: str = "") -> None:
        """Take in a progress message. Without one, the source has ended."""
        with self._lock:
            self.used()
            if message.startswith(_DOWNLOADING):
                self._downloading.add(source)
            else:
                self._downloading.discard(source)


@dataclass
class Pace:
    """Foresees the end of a stage from the shares that it reports as done."""

    _reports: list[tuple[float, float]] = field(default_factory=list)
    """The time and the share of each, since the share last fell."""

    def hear(self, message: str, done: float | None, now: float) -> None:
        if message.startswith(_DOWNLOADING):
            self._reports = []
        elif done is not None:
            if self._reports and done < self._reports[-1][1]:
                self._reports = []
            self._reports.append((now, done))

    def speed(self) -> float | None:
        """Give the share done in a second, or None until the earlier and the later half of the reports agree on it."""
        reports = self._reports[:]  # Another thread adds to them.
        if len(reports) < 3 or reports[-1][0] - reports[0][0] < _LEAST_SECONDS:
            return None
        halfway = bisect_left(reports, ((reports[0][0] + reports[-1][0]) / 2, 0))
        middle = reports[min(halfway, len(reports) - 2)]
        slower, faster = sorted([_speed(reports[0], middle), _speed(middle, reports[-1])])
        return faster if 0 < faster <= _STEADY_RATIO * slower else None

    def seconds_left(self) -> float | None:
        speed = self.speed()
        return max(1 - self._reports[-1][1], 0) / speed if speed else None


def _speed(earlier: tuple[float, float], later: tuple[float, float]) -> float:
    return (later[1] - earlier[1]) / (later[0] - earlier[0]) if later[0] > earlier[0] else 0


@dataclass
class TimeLimit:
    """Says when some stages must stop."""

    clock: Clock
    seconds: float
    expected_within: float | None = None
    """If their pace shows early on that they need longer than this, they stop at once. Their pace must be even."""
    needed: float | None = field(default=None, init=False)
    """The seconds that they would have taken in all, if that was foreseen."""
    reason: str = field(default="", init=False)
    """Why they were stopped, once they are."""

    def __post_init__(self) -> None:
        self._started = self.clock.used()
        self._paces: dict[Stage, Pace] = defaultdict(Pace)

    def hear(self, stage: Stage, message: str, done: float | None) -> None:
        self.clock.hear(stage, message)
        self._paces[stage].hear(message, done, self.clock.used())

    def is_reached(self, running: Collection[Stage], waiting: Collection[Stage]) -> bool:
        """Tell whether the time is up, or is sure to be, and if so set `reason`."""
        used = self.clock.used() - self._started
        left = max((self._seconds_left(stage, running, waiting) for stage in running), default=0)
        if left and self._is_too_slow(used, left):
            self.needed = used + left
            self.reason = f"Stopped: it needs about {self.needed:,.0f} s, which the budget cannot spare."
        elif used >= self.seconds:
            self.reason = f"Stopped after {used:,.0f} s, to keep within the budget."
        return bool(self.reason)

    def _is_too_slow(self, used: float, left: float) -> bool:
        """Work that is well on its way may go on while it can end in time. A slow start may only be warming up."""
        if self.expected_within is None:
            return False
        if used < _TRIAL_SHARE * self.expected_within:
            return used + left > _HOPELESS * self.expected_within
        return used + left > (self.expected_within if used < left / 2 else self.seconds)

    def _seconds_left(self, stage: Stage, running: Collection[Stage], waiting: Collection[Stage]) -> float:
        """Count the rest of a stage, and its share of the other shards of the same work. The last may be tiny."""
        pace = self._paces[stage]
        speed = pace.speed()
        if not speed:
            return 0
        at_once, later = (sum(each.label == stage.label for each in stages) for stages in (running, waiting))
        return (pace.seconds_left() or 0) + max(later - 1, 0) // at_once / speed
