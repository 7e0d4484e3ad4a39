"""Every grouping of one pipeline's labels, with its worth, and the one to keep."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from benchbox import BenchboxError
from benchbox.commands import Record
from benchbox_classify.groups.merging import Grouping, groupings
from benchbox_classify.groups.scoring import Worth, worth
from benchbox_classify.predictions import Predictions

_PRICES = (None, *np.geomspace(0.01, 2, 40))


@dataclass(frozen=True)
class Finding:
    validation: Record
    test: Record
    wanted: int | None = None
    rival: Grouping | None = None

    def __post_init__(self) -> None:
        classes = len(self.predictions.classes)
        if classes < 3:
            raise BenchboxError(f"Grouping needs three classes or more, and {self.test.identity.dataset} has two.")
        if self.wanted is not None and not 2 <= self.wanted <= classes:
            raise BenchboxError(f"--groups should be from 2 to {classes}, the number of classes, not {self.wanted}.")

    @cached_property
    def predictions(self) -> Predictions:
        """On validation."""
        return Predictions.of(self.validation.result)

    @cached_property
    def ladder(self) -> dict[int, Grouping]:
        """By the number of groups, most first."""
        return {int(each.max()) + 1: each for each in groupings(self.predictions.confusion()) if each.any()}

    @cached_property
    def curve(self) -> dict[int, Worth]:
        return {count: worth(grouping, self.test.result) for count, grouping in self.ladder.items()}

    @cached_property
    def rival_worth(self) -> Worth | None:
        return None if self.rival is None else worth(self.rival, self.test.result)

    @cached_property
    def count(self) -> int:
        """As asked, or as many as the rival has, or where accuracy plus the share of bits kept peaks on validation."""
        if self.wanted:
            return self.wanted
        if self.rival_worth:
            return max(self.rival_worth.groups, 2)
        curve = [worth(grouping, self.validation.result) for grouping in self.ladder.values()]
        return max(curve, key=lambda each: each.accuracy.value + each.bits.value / (curve[0].bits.value or 1)).groups

    @cached_property
    def chosen(self) -> Grouping:
        """Given a rival, the grouping whose lesser lead over it, in accuracy or in bits, is surest on validation."""
        if self.rival is None:
            return self.ladder[self.count]
        confusion, rival = self.predictions.confusion(), worth(self.rival, self.validation.result)
        candidates = (next(islice(groupings(confusion, price), len(confusion) - self.count, None)) for price in _PRICES)
        return max(candidates, key=lambda each: worth(each, self.validation.result).lesser_lead(rival))

    @cached_property
    def chosen_worth(self) -> Worth:
        return worth(self.chosen, self.test.result)

    def share_kept(self, of: Worth) -> float:
        return of.bits.value / (self.curve[len(self.predictions.classes)].bits.value or 1)

    @cached_property
    def members(self) -> list[list[int]]:
        """The classes of each chosen group. The largest come first, among groups and within them."""
        grouping, support = self.chosen, self.predictions.support
        by_size = np.argsort(-support, kind="stable")
        groups = np.argsort(-np.bincount(grouping, support), kind="stable")
        return [by_size[grouping[by_size] == group].tolist() for group in groups]

    def labels(self, members: list[int]) -> list[str]:
        return [self.predictions.classes[each] for each in members]
