"""Keeps to a key's limits. Calls are counted here, on disk, because the API's own headers undercount."""

import time
from dataclasses import dataclass
from pathlib import Path

from benchbox import BenchboxError
from benchbox_guardian.store import read_versioned, write_versioned

DAY_SECONDS = 24 * 60 * 60


class Spent(Exception):
    """No more calls may be made for now."""


@dataclass(frozen=True)
class Allowance:
    """So many calls a second, and so many in any 24 hours, whenever the API's own day begins."""

    ledger: Path
    per_second: float
    per_day: int

    def take(self) -> None:
        """Wait until a call is allowed, and count it before it is made, so that a crash cannot lose it."""
        calls = self._recent_calls()
        if len(calls) >= self.per_day:
            free = time.strftime("%Y-%m-%d %H:%M", time.localtime(calls[-self.per_day] + DAY_SECONDS + 60))
            raise Spent(f"The daily limit of {self.per_day:,} calls is spent until {free}.")
        if calls:
            gap = 1 / self.per_second
            time.sleep(min(max(calls[-1] + gap - time.time(), 0), gap))
        write_versioned(self.ledger, {"calls": [*calls, time.time()]})

    def settle(self) -> None:
        """Time the last call from its end: only then has the server certainly seen it."""
        write_versioned(self.ledger, {"calls": [*self._recent_calls()[:-1], time.time()]})

    def _recent_calls(self) -> list[float]:
        try:
            return [call for call in read_versioned(self.ledger)["calls"] if call > time.time() - DAY_SECONDS]
        except FileNotFoundError:
            return []
        except (ValueError, KeyError, TypeError):
            problem = f"{self.ledger}, the count of today's calls, is damaged. Delete it a day after your last call."
            raise BenchboxError(problem) from None
