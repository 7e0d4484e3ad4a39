"""What a protocol is made of: a procedure that says which rows train and which score, and the splitter that it uses."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from benchbox._utils import folds
from benchbox._utils.errors import BenchboxError, PluginError, unknown
from benchbox._utils.folds import Rows
from benchbox.data import readers
from benchbox.data.proposals import Proposal, ScoredPipeline, Search
from benchbox.data.table import UNLABELLED, Table, folded

Method = Literal["stratified", "date", "group", "row-draw", "shuffle"]
_PUBLISHED_METHODS = ("row-draw", "shuffle")


@dataclass(frozen=True)
class Sides:
    """The rows that train a pipeline, and those that score it."""

    train: Rows
    scored: Rows
    regrouped: int = 0
    """How many rows were kept with another because of near-copies, in the making of these sides."""


def without_refit(split: str) -> str:
    """Name the fold that scores a later split's rows and trains on the first split's, if a protocol has both."""
    return f"{split} without refit"


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """The base of what a protocol's factory returns."""

    first_split: ClassVar[str] = "test"
    """The split on which every pipeline is scored."""
    seeds: ClassVar[tuple[int, ...]] = (0,)
    """The seeds to run when the user gives none."""
    follows_seed: ClassVar[bool] = False
    """Its folds depend on each row's seed, even within a study."""
    trains: ClassVar[bool] = True
    """False if its folds have no training rows, which suits only models that were trained elsewhere."""
    takes_budget: ClassVar[bool] = False
    """It has `spend`."""
    scored_unit: ClassVar[str | None] = None
    """What a table's heading calls the scored rows, if not by their split, as in `test rows`."""

    split: Method = "stratified"
    group: str = "group"
    seed: int = 0
    shots: int | None = None
    """The rows of each class that it trains on, if it limits them. The report draws a curve over these."""

    def fold_names(self, split: str) -> list[str]:
        """The folds whose predictions are pooled into a row of that split."""
        return [split]

    def folds(self, splitter: "Splitter", seed: int) -> dict[str, Sides]:
        """Every fold of every split, by name."""
        raise PluginError(f"The protocol's class {type(self).__name__} needs the method `folds`.")

    def propose(self, so_far: Sequence[ScoredPipeline]) -> Sequence[Proposal]:
        """The rows to run next, given those so far, best first. It is asked until it proposes nothing new."""
        return ()

    def spend(self, search: Search) -> None:
        """Run every row of one dataset and seed within a time budget. With `--budget`, this replaces `propose`."""
        raise PluginError(f"The protocol's class {type(self).__name__} needs the method `spend`.")


@dataclass(frozen=True)
class Splitter:
    """Sets a table's rows aside. All but the two methods that repeat a publication keep near-copies together."""

    table: Table
    strata: NDArray[np.int32]
    """Each row's class, or whatever else the task balances. `UNLABELLED` marks a row that it cannot use."""
    method: Method
    group: str
    seed: int

    def given(self, *sides: str) -> Rows:
        """The usable rows that the data itself marks as `train`, `validation` or `test`. Unmarked data all trains."""
        return np.flatnonzero(np.isin(self._given, sides) & (self.strata != UNLABELLED))

    def hold_out(self, rows: Rows, share: float) -> Sides:
        """Set a share of the rows aside, to be scored."""
        return Sides(*self._divide(rows, share), regrouped=len(self.regrouped(rows)))

    def fold_numbers(self, rows: Rows, count: int) -> NDArray[np.int64]:
        """Give each of the rows one of `count` folds."""
        return folds.fold_numbers(self._units_among(rows), self._strata_of(rows), count, self.seed)

    def for_validation(self) -> "Splitter":
        """Return the splitter for validation rows.

        A publication's method fixes its test rows. Validation rows are ours, so they keep near-copies together.
        """
        return replace(self, method="stratified") if self.method in _PUBLISHED_METHODS else self

    def regrouped(self, rows: Rows) -> Rows:
        """Those of these rows that stay with some other only because of near-copies."""
        if self.method in _PUBLISHED_METHODS:
            return rows[:0]
        units = self._units_among(rows)
        return rows[np.isin(units, units[units != self._plain_units[rows]])]

    @cached_property
    def units(self) -> NDArray[Any]:
        """What must stay together: copies and near-copies of a text, and with them whole groups."""
        return self._with_groups(self.table.ids("near_copies"))

    @cached_property
    def dates(self) -> NDArray[np.datetime64]:
        return np.asarray(readers.parse_dates(self._column("date")))

    def _divide(self, rows: Rows, share: float) -> tuple[Rows, Rows]:
        match self.method:
            case "row-draw":
                draw = random.Random(self.seed).random
                held = np.array([draw() >= 1 - share for _ in rows], dtype=bool)
            case "shuffle":  # As scikit-learn's train_test_split, order included.
                shuffled = rows[np.random.RandomState(self.seed).permutation(len(rows))]
                return shuffled[math.ceil(share * len(rows)) :], shuffled[: math.ceil(share * len(rows))]
            case "date":
                early, late = folds.cut_by_date(self.units[rows], self.dates[rows], share)
                if early.all():
                    raise BenchboxError("A split by date needs more dates: the rows to be split all have the same one.")
                return rows[early], rows[late]
            case _:
                held = folds.hold_out(self._units_among(rows), self._strata_of(rows), share, self.seed)
        return rows[~held], rows[held]

    def _strata_of(self, rows: Rows) -> NDArray[np.int32] | None:
        return self.strata[rows] if self.method == "stratified" else None

    @cached_property
    def _given(self) -> NDArray[np.str_]:
        if "split" not in self.table.columns:
            return np.full(len(self.table), "train")
        given = np.array(self.table.strings("split"))
        if not (self.strata[given == "train"] != UNLABELLED).any():
            raise BenchboxError("Its `split` column marks no labelled row as `train`.")
        return given

    @cached_property
    def _plain_units(self) -> NDArray[Any]:
        return self._with_groups(self.table.ids("copies"))

    def _units_among(self, rows: Rows) -> NDArray[Any]:
        """The units, numbered from these rows alone, so that a near-copy among the others cannot move their split."""
        lowest = np.full(len(self.units), len(self.units), self._plain_units.dtype)
        np.minimum.at(lowest, self.units[rows], self._plain_units[rows])
        return np.asarray(lowest[self.units[rows]])

    def _with_groups(self, copies: NDArray[np.int32]) -> NDArray[Any]:
        if self.method != "group":
            return copies
        from scipy.sparse import coo_array, csgraph

        first_rows: dict[str, int] = {}
        values = enumerate(self._column(self.group))
        groups = [first_rows.setdefault(folded(value), row) for row, value in values]
        links = coo_array((np.ones(len(copies)), (copies, groups)), shape=(len(copies),) * 2)
        return np.asarray(csgraph.connected_components(links, directed=False)[1][copies])

    def _column(self, name: str) -> list[str]:
        columns = {folded(column): column for column in self.table.columns}
        if folded(name) not in columns:
            wrong = unknown(f"column for a split by {self.method}:", name, self.table.columns)
            raise BenchboxError(f"{wrong} Name it with the dataset's date= option.") if name == "date" else wrong
        values = self.table.strings(columns[folded(name)])
        if blank := sum(not (value or "").strip() for value in values):
            raise BenchboxError(f"A split by {name!r} needs a value in every row, but {blank:,} have none.")
        return values
