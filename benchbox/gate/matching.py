"""Finds each baseline row among the results by what it is, since an id changes with any option or path."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from benchbox.gate.rows import Row
from benchbox.plugins.selectors import name_of
from benchbox.recipe import AXES

Key = Callable[[Row], tuple[str, ...]]
_SAME_DATA = (("dataset", "data_fingerprint"), ("dataset",), ("data_fingerprint",), ("scored_fingerprint",))


@dataclass(frozen=True)
class Matches:
    pairs: list[tuple[Row, Row]]
    """A baseline row, and the result that takes its place."""
    missing: list[Row]
    new: list[Row]


def match(baseline: list[Row], results: list[Row]) -> Matches:
    """Pair the rows that are most alike first. No row is in two pairs."""
    pairs: list[tuple[Row, Row]] = []
    for key, data in product(_keys(), _SAME_DATA):
        earlier, later = _grouped(baseline, key, data), _grouped(results, key, data)
        found = [pair for group in earlier if group in later for pair in _nearest(earlier[group], later[group])]
        taken = {row for pair in found for row in pair}
        baseline, results = ([row for row in rows if row not in taken] for rows in (baseline, results))
        pairs += found
    return Matches(pairs, missing=baseline, new=results)


def _keys() -> Iterator[Key]:
    """What two rows must share, from the strictest: all; all but options; all but the protocol; nor the split."""
    yield lambda row: (row["protocol"], row["split"], row.contestant)
    yield lambda row: (row["protocol"], row["split"], *(name_of(row[axis]) for axis in AXES))
    yield lambda row: (row["split"], row.pipeline)
    yield lambda row: (row.pipeline,)


def _grouped(rows: list[Row], key: Key, data: tuple[str, ...]) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if row[data[0]]:
            groups[row["study"], row["seed"], *(row[column] for column in data), *key(row)].append(row)
    return groups


def _nearest(earlier: list[Row], later: list[Row]) -> Iterator[tuple[Row, Row]]:
    """Pair the rows that differ in the fewest options. Among equals, the best meets the best."""
    best_first = (sorted(rows, key=lambda row: -row.merit) for rows in (earlier, later))
    taken: set[Row] = set()
    for before, now in sorted(product(*best_first), key=lambda pair: _distance(*pair)):
        if before not in taken and now not in taken:
            taken |= {before, now}
            yield before, now


def _distance(before: Row, now: Row) -> tuple[int, bool]:
    return len(before.settings ^ now.settings), before["id"] != now["id"]
