"""How well scores put each class's own rows above the others: ROC-AUC, average precision, and their curve.

Scores and marks have a line for each row and a column for each class. A NaN score is the lowest of all.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.statistics import Score

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Marks = NDArray[np.bool_]
_CELLS_AT_ONCE = 1 << 21


def areas(scores: Floats, marks: Marks) -> dict[str, Score]:
    """Give `roc_auc` and `pr_auc`, each a mean over the classes that some rows have and others lack.

    They are absent if there is no such class. Their errors are those of leaving out one row at a time.
    """
    parts: dict[str, list[_Area]] = {"roc_auc": [], "pr_auc": []}
    for levels in _by_block(scores, marks):
        parts["roc_auc"].append(levels.roc_auc())
        parts["pr_auc"].append(levels.average_precision())
    return {name: _mean(each) for name, each in parts.items() if each}


def precision_recall_curves(scores: Floats, marks: Marks) -> dict[int, tuple[Floats, Floats]]:
    """Give the recall and the precision as the threshold falls, for each column that `areas` counts."""
    curves: dict[int, tuple[Floats, Floats]] = {}
    for levels in _by_block(scores, marks):
        recall = levels.hits / levels.support[levels.owner]
        for column, first, end in zip(levels.columns.tolist(), levels.starts[:-1], levels.starts[1:], strict=True):
            curves[column] = recall[first:end][::-1], levels.precision[first:end][::-1]
    return curves


@dataclass(frozen=True)
class _Area:
    """An area under a curve for each of some classes."""

    values: Floats
    support: Integers
    changes: Floats
    """How the sum of the values changes when each row is left out, but for the classes that go with it."""
    lone_rows: Integers
    """The only row of each class whose support is 1."""


def _mean(parts: list[_Area]) -> Score:
    values, support = np.concatenate([part.values for part in parts]), np.concatenate([part.support for part in parts])
    classes, value = len(values), float(values.mean())
    changes = np.sum([part.changes for part in parts], axis=0) / classes
    # A class leaves the mean with its only row. If no other is left, the whole value is in doubt.
    leaving = (value - values[support == 1]) / (classes - 1) if classes > 1 else 0.5
    np.add.at(changes, np.concatenate([part.lone_rows for part in parts]), leaving)
    return replace(Score.of_jackknife(value, changes), evidence=float(classes**2 / (1 / support).sum()), skewed=True)


def _by_block(scores: Floats, marks: Marks) -> Iterator["_Levels"]:
    """Take a few classes at a time, so that the working arrays stay small."""
    width = max(_CELLS_AT_ONCE // len(scores), 1)
    for first in range(0, scores.shape[1], width):
        block = marks[:, first : first + width]
        columns = first + np.flatnonzero(block.any(axis=0) & ~block.all(axis=0))
        if len(columns):
            own = np.fmax(scores.take(columns, axis=1), -np.inf, dtype=np.float32)
            yield _Levels(own, marks.take(columns, axis=1), columns)


class _Levels:
    """The distinct scores of each class's own rows, from the lowest. Both curves turn only at these levels.

    The classes' levels lie end to end. An intruder is a row without the class whose score reaches one of its levels.
    Few do, and the rest move neither area, so only intruders are looked up.
    """

    def __init__(self, scores: Floats, marks: Marks, columns: Integers) -> None:
        self.rows, self.columns = len(scores), columns
        self.own_rows, own_classes, own_keys = _cells(scores, marks)
        keys, firsts, self.own_levels, self.sizes = np.unique(
            own_keys, return_index=True, return_inverse=True, return_counts=True
        )
        self.owner = own_classes[firsts]
        self.support = np.bincount(own_classes)
        self.starts = np.searchsorted(self.owner, np.arange(len(columns) + 1))
        lowest = scores[self.own_rows[firsts], self.owner][self.starts[:-1]]
        self.intruders, _, intruder_keys = _cells(scores, (scores >= lowest) & ~marks)
        self.intruder_levels = np.searchsorted(keys, intruder_keys, side="right") - 1
        self.is_tied = keys[self.intruder_levels] == intruder_keys

    @cached_property
    def hits(self) -> Floats:
        """How many of the class's own rows reach each level."""
        return self._from_top(self.sizes)

    @cached_property
    def false_alarms(self) -> Floats:
        return self._from_top(np.bincount(self.intruder_levels, minlength=len(self.sizes)))

    @cached_property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    def roc_auc(self) -> _Area:
        """Count the pairs in the wrong order, with a half for a tie."""
        others = self.rows - self.support
        ties = np.bincount(self.intruder_levels[self.is_tied], minlength=len(self.sizes))
        own_loss = (self.false_alarms - ties / 2) / others[self.owner]
        loss = np.bincount(self.owner, self.sizes * own_loss) / self.support
        fewer_own, fewer_others = np.maximum(self.support - 1, 1), np.maximum(others - 1, 1)
        per_pair = 1 / (self.support * fewer_others)[self.owner]
        at = self.intruder_levels
        for_intruder = (self._from_bottom(self.sizes) * per_pair)[at]
        for_intruder[self.is_tied] -= (self.sizes / 2 * per_pair)[at[self.is_tied]]
        for_any_other = -loss / fewer_others
        for_own = (own_loss - loss[self.owner]) / fewer_own[self.owner] - for_any_other[self.owner]
        return self._area(1 - loss, for_own, for_intruder, for_all=float(for_any_other.sum()))

    def average_precision(self) -> _Area:
        """Average the precision at each of the class's own rows. Leaving a row out changes it at the levels below."""
        support = self.support[self.owner]
        values = np.bincount(self.owner, self.sizes * self.precision) / self.support
        fewer_calls = np.maximum(self.hits + self.false_alarms - 1, 1)
        without_intruder, without_own = self.hits / fewer_calls, (self.hits - 1) / fewer_calls
        for_intruder = self._from_bottom(self.sizes * (without_intruder - self.precision)) / support
        below = self._from_bottom(self.sizes * (without_own - self.precision))
        for_own = (values[self.owner] + below - without_own) / np.maximum(support - 1, 1) * (support > 1)
        return self._area(values, for_own, for_intruder[self.intruder_levels])

    def _area(self, values: Floats, for_own: Floats, for_intruder: Floats, for_all: float = 0) -> _Area:
        changes = for_all + np.bincount(self.own_rows, for_own[self.own_levels], self.rows)
        changes += np.bincount(self.intruders, for_intruder, self.rows)
        classes = self.owner[self.own_levels]
        lone = np.flatnonzero(self.support[classes] == 1)
        return _Area(values, self.support, changes, self.own_rows[lone[np.argsort(classes[lone])]])

    def _from_bottom(self, values: NDArray[Any]) -> Floats:
        """Add up a value over each level and those below it in its class."""
        sums = np.cumsum(values, dtype=np.float64)
        return np.asarray(sums - (sums - values)[self.starts[:-1]][self.owner])

    def _from_top(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.bincount(self.owner, values)[self.owner] - self._from_bottom(values) + values)


def _cells(scores: Floats, chosen: Marks) -> tuple[Integers, Integers, Integers]:
    """Give the row and class of each chosen cell, and a whole number that sorts them by class and then by score."""
    places = np.flatnonzero(chosen)
    rows = places // scores.shape[1]
    classes = places - rows * scores.shape[1]
    bits = scores.ravel()[places].view(np.int32)
    sizes = bits & 0x7FFFFFFF  # Apart from the sign, the bits of a float sort as its size does.
    return rows, classes, (classes << 32) + np.where(bits < 0, -sizes, sizes)
