"""The ways of setting rows aside. All but the two that repeat a publication keep near-copies together."""

import math
import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox import files
from benchbox.errors import BenchboxError, unknown
from benchbox.protocols import Protocol
from benchbox.stages.table import Rows, Table, folded

PUBLISHED_METHODS = ("row-draw", "shuffle")


@dataclass(frozen=True)
class Carver:
    table: Table
    protocol: Protocol

    def carve(self, rows: Rows, share: float) -> tuple[Rows, Rows]:
        """The rows that stay, and the share that is set aside."""
        match self.protocol.split:
            case "row-draw":
                draw = random.Random(self.protocol.seed).random
                held = np.array([draw() >= 1 - share for _ in rows], dtype=bool)
            case "shuffle":  # As scikit-learn's train_test_split, order included.
                shuffled = rows[np.random.RandomState(self.protocol.seed).permutation(len(rows))]
                return shuffled[math.ceil(share * len(rows)) :], shuffled[: math.ceil(share * len(rows))]
            case "date":
                return self._latest(rows, share)
            case _:
                position, last_of_class = self._shuffle(rows)
                first = position[~last_of_class].min(initial=1)  # Held even if, by its size, it overshoots the share.
                held = ((position < share) | (position == first)) & ~last_of_class
        return rows[~held], rows[held]

    def fold_numbers(self, rows: Rows) -> NDArray[np.int64]:
        if self.protocol.split == "stratified":
            return (self._shuffle(rows)[0] * self.protocol.folds).astype(np.int64)
        # Groups can be of any size, so each goes to the emptiest fold, the largest first.
        _, unit_of_row, sizes = np.unique(self._units_among(rows), return_inverse=True, return_counts=True)
        ties = np.random.default_rng(self.protocol.seed).random(len(sizes))
        folds, filled = np.zeros(len(sizes), np.int64), np.zeros(self.protocol.folds, np.int64)
        for unit in np.lexsort((ties, -sizes)):
            folds[unit] = filled.argmin()
            filled[folds[unit]] += sizes[unit]
        return folds[unit_of_row]

    def _shuffle(self, rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Each row's place, from 0 to 1, in a shuffle of its class in which a unit's rows all share one place."""
        _, first, unit_of_row, sizes = np.unique(
            self._units_among(rows), return_index=True, return_inverse=True, return_counts=True
        )
        by_class = self.protocol.split == "stratified"
        classes = self.table.labels[rows[first]] if by_class else np.zeros(len(first), dtype=np.int32)
        generator = np.random.default_rng(self.protocol.seed)
        order = np.lexsort((generator.random(len(first)), classes))
        classes, sizes = classes[order], sizes[order]
        totals = np.bincount(classes, sizes)
        ends = np.cumsum(sizes) - (np.cumsum(totals) - totals)[classes]
        # A random offset for each class rounds its share up as often as down.
        places = (ends - sizes * (1 - generator.random(len(totals))[classes])) / totals[classes]
        rank_of_row = np.argsort(order)[unit_of_row]
        return places[rank_of_row], (ends == totals[classes])[rank_of_row]

    @cached_property
    def units(self) -> NDArray[Any]:
        """What must stay together: copies and near-copies of a text, and with them whole groups."""
        return self._with_groups(self.table.ids("near_copies"))

    def regrouped(self, rows: Rows) -> Rows:
        """Those of these rows that stay with some other only because of near-copies."""
        if self.protocol.split in PUBLISHED_METHODS:
            return rows[:0]
        units = self._units_among(rows)
        return rows[np.isin(units, units[units != self._plain_units[rows]])]

    @cached_property
    def _plain_units(self) -> NDArray[Any]:
        return self._with_groups(self.table.ids("copies"))

    def _units_among(self, rows: Rows) -> NDArray[Any]:
        """Numbered from these rows alone, so that a near-copy among the others cannot move their split."""
        lowest = np.full(len(self.units), len(self.units), self._plain_units.dtype)
        np.minimum.at(lowest, self.units[rows], self._plain_units[rows])
        return np.asarray(lowest[self.units[rows]])

    def _with_groups(self, copies: NDArray[np.int32]) -> NDArray[Any]:
        if self.protocol.split != "group":
            return copies
        from scipy.sparse import coo_array, csgraph

        first_rows: dict[str, int] = {}
        values = enumerate(self._column(self.protocol.group))
        groups = [first_rows.setdefault(folded(value), row) for row, value in values]
        links = coo_array((np.ones(len(copies)), (copies, groups)), shape=(len(copies),) * 2)
        return np.asarray(csgraph.connected_components(links, directed=False)[1][copies])

    def _latest(self, rows: Rows, share: float) -> tuple[Rows, Rows]:
        """Cut between two dates. A later near-copy of an earlier text belongs on neither side."""
        dates = np.asarray(files.parse_dates(self._column("date")))[rows]
        distinct, counts = np.unique(dates, return_counts=True)
        from_here_on = np.cumsum(counts[::-1])[::-1]
        if len(distinct) < 2:
            raise BenchboxError("A split by date needs more dates: the rows to be split all have the same one.")
        late = dates >= distinct[1 + np.abs(from_here_on[1:] - share * len(rows)).argmin()]
        return rows[~late], rows[late & ~np.isin(self.units[rows], self.units[rows[~late]])]

    def _column(self, name: str) -> list[str]:
        columns = {folded(column): column for column in self.table.columns}
        if folded(name) not in columns:
            wrong = unknown(f"column for a split by {self.protocol.split}:", name, self.table.columns)
            raise BenchboxError(f"{wrong} Name it with the dataset's date= option.") if name == "date" else wrong
        values = self.table.strings(columns[folded(name)])
        if blank := sum(not (value or "").strip() for value in values):
            raise BenchboxError(f"A split by {name!r} needs a value in every row, but {blank:,} have none.")
        return values
