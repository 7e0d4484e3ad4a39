"""Merges classes one pair at a time, scores each grouping, and picks the one to keep.

A grouping is an array that gives each class its group's number.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import entr

from benchbox import BenchboxError
from benchbox.commands import Record
from benchbox.tasks import UNLABELLED, Result, Score
from benchbox_classify.predictions import Predictions

Grouping = NDArray[np.intp]
_PRICES = (None, *np.geomspace(0.01, 2, 40))


def groupings(confusion: NDArray[Any], price: float | None = None) -> Iterator[Grouping]:
    """From every class alone down to one group. Each merge mends the most errors for the information it loses.

    With a `price`, each has the most left after paying that many errors for each nat lost over all the rows.
    A high one merges small classes sooner, and so keeps more information in the same number of groups.
    """
    grouping, errors = np.arange(len(confusion)), (confusion + confusion.T).astype(float)
    sizes = confusion.sum(axis=1) + 0.5  # So that merging a class with no rows still has a price.
    yield grouping
    while len(sizes) > 1:
        kept, gone = _best_pair(errors, sizes, price)
        grouping = np.where(grouping == gone, kept, grouping - (grouping > gone))
        sizes, errors = _fold(sizes, kept, gone), _fold(_fold(errors, kept, gone).T, kept, gone)
        yield grouping


def _best_pair(errors: NDArray[Any], sizes: NDArray[Any], price: float | None) -> tuple[int, int]:
    """Choose the next two groups to merge. Among pairs that are never confused, it is the one that loses least."""
    first, second = np.triu_indices(len(sizes), 1)
    lost = entr(sizes[first]) + entr(sizes[second]) - entr(sizes[first] + sizes[second])
    mended = errors[first, second] + 1e-6
    at = (mended / lost if price is None else mended - price * lost).argmax()
    return int(first[at]), int(second[at])


def _fold(rows: NDArray[Any], kept: int, gone: int) -> NDArray[Any]:
    folded = np.delete(rows, gone, axis=0)
    folded[kept] += rows[gone]
    return folded


@dataclass(frozen=True)
class GroupingScores:
    """How accurate a model is on grouped labels, and how much those labels still say."""

    groups: int
    accuracy: Score
    bits: Score
    """The entropy of the grouped labels, which is all that they say about the original ones."""
    majority: float
    """The accuracy of always naming the largest group."""

    def leads(self, other: "GroupingScores") -> tuple[Score, Score]:
        """The leads over another grouping, in accuracy and in bits, paired row by row."""
        return self.accuracy.minus(other.accuracy), self.bits.minus(other.bits)

    def lesser_lead(self, other: "GroupingScores") -> float:
        """The smaller of the two leads, in standard errors."""
        return min(lead.value / math.sqrt(lead.variance or 1) for lead in self.leads(other))


def score_grouping(grouping: Grouping, result: Result) -> GroupingScores:
    true = grouping[result.arrays["true"]]
    shares = np.bincount(true) / len(true)
    surprise = np.log2(1 / shares[true])
    bits = Score(float(surprise.mean()), (surprise - surprise.mean()) / len(true), fraction=False, limits=(0, None))
    accuracy = Score.of_mean(true == _predicted(grouping, result))
    return GroupingScores(len(np.unique(grouping)), accuracy, bits, float(shares.max()))


def _predicted(grouping: Grouping, result: Result) -> Grouping:
    """The group with the most probability in all. Margins do not add up, so there it is the predicted class's."""
    if result.details.get("score_kind") != "probability":
        predicted = result.arrays["predicted"]
        return np.where(predicted == UNLABELLED, UNLABELLED, grouping[predicted])
    membership = csr_array((np.ones(len(grouping), np.float32), (np.arange(len(grouping)), grouping)))
    return np.asarray((np.nan_to_num(result.arrays["class_scores"]) @ membership).argmax(axis=1))


@dataclass(frozen=True)
class LabelGroups:
    """The groupings found on a pipeline's validation rows, and their scores on its test rows."""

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
        """The predictions on the validation rows."""
        return Predictions.of(self.validation.result)

    @cached_property
    def by_count(self) -> dict[int, Grouping]:
        """The grouping for each number of groups, most first."""
        return {int(each.max()) + 1: each for each in groupings(self.predictions.confusion()) if each.any()}

    @cached_property
    def curve(self) -> dict[int, GroupingScores]:
        return {count: score_grouping(grouping, self.test.result) for count, grouping in self.by_count.items()}

    @cached_property
    def rival_scores(self) -> GroupingScores | None:
        return None if self.rival is None else score_grouping(self.rival, self.test.result)

    @cached_property
    def count(self) -> int:
        """How many groups to keep.

        As asked, or as many as the rival has, or where accuracy plus the share of bits kept peaks on validation.
        """
        if self.wanted:
            return self.wanted
        if self.rival_scores:
            return max(self.rival_scores.groups, 2)
        curve = [score_grouping(grouping, self.validation.result) for grouping in self.by_count.values()]
        return max(curve, key=lambda each: each.accuracy.value + each.bits.value / (curve[0].bits.value or 1)).groups

    @cached_property
    def chosen(self) -> Grouping:
        """Given a rival, the grouping whose lesser lead over it, in accuracy or in bits, is surest on validation."""
        if self.rival is None:
            return self.by_count[self.count]
        confusion, rival = self.predictions.confusion(), score_grouping(self.rival, self.validation.result)
        candidates = (next(islice(groupings(confusion, price), len(confusion) - self.count, None)) for price in _PRICES)
        return max(candidates, key=lambda each: score_grouping(each, self.validation.result).lesser_lead(rival))

    @cached_property
    def chosen_scores(self) -> GroupingScores:
        return score_grouping(self.chosen, self.test.result)

    def share_kept(self, of: GroupingScores) -> float:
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
