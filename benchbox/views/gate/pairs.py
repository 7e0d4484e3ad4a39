"""Finds each baseline row among the results, and says what changed and whether their scores can be compared."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from benchbox.pipeline.pipeline import AXES
from benchbox.results import format_1
from benchbox.spec.selectors import name_of
from benchbox.views.gate.rows import StoredRow

Key = Callable[[StoredRow], tuple[str, ...]]
_SAME_DATA = (("dataset", "data_fingerprint"), ("dataset",), ("data_fingerprint",), ("scored_fingerprint",))
_CHANCE_WITHOUT_INTERVALS = 0.02


@dataclass(frozen=True)
class Matches:
    """A baseline's rows and the results, paired where they can be."""

    pairs: list[tuple[StoredRow, StoredRow]]
    """A baseline row, and the result that takes its place."""
    missing: list[StoredRow]
    new: list[StoredRow]


def match(baseline: list[StoredRow], results: list[StoredRow]) -> Matches:
    """Pair the rows that are most alike first. No row is in two pairs."""
    pairs: list[tuple[StoredRow, StoredRow]] = []
    for key, data in product(_keys(), _SAME_DATA):
        earlier, later = _grouped(baseline, key, data), _grouped(results, key, data)
        found = [pair for group in earlier if group in later for pair in _nearest(earlier[group], later[group])]
        taken = {row for pair in found for row in pair}
        baseline, results = ([row for row in rows if row not in taken] for rows in (baseline, results))
        pairs += found
    return Matches(pairs, missing=baseline, new=results)


def _keys() -> Iterator[Key]:
    """What two rows must share, from the strictest: all; all but options; all but the protocol; nor the split."""
    yield lambda row: (row["protocol"], row["split"], row.pipeline_key)
    yield lambda row: (row["protocol"], row["split"], *(name_of(row[axis]) for axis in AXES))
    yield lambda row: (row["split"], row.pipeline)
    yield lambda row: (row.pipeline,)


def _grouped(rows: list[StoredRow], key: Key, data: tuple[str, ...]) -> dict[tuple[str, ...], list[StoredRow]]:
    groups = defaultdict(list)
    for row in rows:
        if row[data[0]]:
            groups[row["study"], row["seed"], *(row[column] for column in data), *key(row)].append(row)
    return groups


def _nearest(earlier: list[StoredRow], later: list[StoredRow]) -> Iterator[tuple[StoredRow, StoredRow]]:
    """Pair the rows that differ in the fewest options. Among equals, the best meets the best."""
    best_first = (sorted(rows, key=lambda row: -row.merit) for rows in (earlier, later))
    taken: set[StoredRow] = set()
    for before, now in sorted(product(*best_first), key=lambda pair: _distance(*pair)):
        if before not in taken and now not in taken:
            taken |= {before, now}
            yield before, now


def _distance(before: StoredRow, now: StoredRow) -> tuple[bool, int, bool]:
    return Pair(before, now).other_task, len(before.settings ^ now.settings), before["id"] != now["id"]


@dataclass(frozen=True)
class Pair:
    """A baseline's row, and the result that takes its place."""

    before: StoredRow
    now: StoredRow

    def differs(self, column: str) -> bool:
        return self.before[column] != self.now[column]

    @property
    def other_task(self) -> bool:
        """Whether they answer different questions. An earlier Benchbox's baseline does not say its task."""
        return bool(self.before["task"] and self.now["task"]) and self.differs("task")

    @property
    def comparable(self) -> bool:
        """Whether the same texts were scored, with the same labels."""
        if self.other_task or self.differs("split"):
            return False
        if self.before["scored_fingerprint"] and self.now["scored_fingerprint"]:
            return not self.differs("scored_fingerprint")
        if self.differs("data_fingerprint") or self.differs("n_eval") or self._split_moved:
            return False
        return not self.differs("protocol") or self._protocol_moved  # Both protocols have the same test rows.

    @property
    def retrained(self) -> bool:
        return bool(self.before["train_fingerprint"]) and self.differs("train_fingerprint")

    @property
    def reordered(self) -> bool:
        """Whether the data changed, and yet the same rows were trained on."""
        same_training = bool(self.before["train_fingerprint"]) and not self.differs("train_fingerprint")
        return same_training and self.differs("data_fingerprint")

    @property
    def new_winner(self) -> bool:
        return self.now.is_winners_test and self.before.pipeline != self.now.pipeline

    @property
    def loss(self) -> float:
        """How much worse the score that ranks the baseline's row is now."""
        metric = self.before["metric"]
        rise = (self.now.number(metric) or 0) - (self.before.number(metric) or 0)
        return rise if self.before.lower_is_better(metric) else -rise

    @property
    def chance(self) -> float:
        """How far that score may differ on other rows by chance alone, at 95%."""
        margins = [row.margin(self.before["metric"]) for row in (self.before, self.now)]
        known = [margin for margin in margins if margin is not None] or [_CHANCE_WITHOUT_INTERVALS]
        return math.hypot(known[0], known[-1])

    @property
    def changes(self) -> list[str]:
        """What is not as it was, in words."""
        found = [self.moved(column) for column in ("dataset", "protocol", "split") if self.differs(column)]
        if self.new_winner:
            found.append(f"replaces {self.before.pipeline} as the winner")
        else:
            found += [self.moved(axis) for axis in AXES if self.differs(axis)]
        return found + self._changes_of_rows()

    def _changes_of_rows(self) -> list[str]:
        if not self.comparable:
            if not self.before["scored_fingerprint"]:
                return [self.moved(column) for column in ("data_fingerprint", "n_eval") if self.differs(column)]
            return [f"other rows were scored ({self.moved('n_eval')})"]
        if self.reordered:
            return ["the data changed only in its order, or in rows that this score does not use"]
        if self.retrained:
            return [f"the training rows changed ({self.moved('n_train')})"]
        return []

    def moved(self, column: str) -> str:
        return f"{column} {self.before[column]} to {self.now[column]}"

    @property
    def mismatch(self) -> str:
        """The verdict, if the scores cannot be compared."""
        if self.differs("protocol"):
            return "protocol changed"
        return "split changed" if self._split_moved else "data changed"

    @property
    def upgrade(self) -> str:
        """What a release of Benchbox changed, and what to do about it. Empty if the cause lies elsewhere."""
        if self._protocol_moved:
            return format_1.MOVED_PROTOCOL
        if self._split_moved:
            return format_1.MOVED_SPLIT
        return format_1.UNKNOWN_ROWS if self._from_first_release and self.differs("data_fingerprint") else ""

    @property
    def _from_first_release(self) -> bool:
        return bool(self.now["scored_fingerprint"]) and not self.before["scored_fingerprint"]

    @property
    def _protocol_moved(self) -> bool:
        return self._from_first_release and format_1.is_new_default(self.before["protocol"], self.now["protocol"])

    @property
    def _split_moved(self) -> bool:
        same_data = not self.differs("data_fingerprint")
        return self._from_first_release and same_data and bool(self.now.number("near_copies"))
