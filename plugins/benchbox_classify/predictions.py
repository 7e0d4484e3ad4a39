"""A classifier's true and predicted labels, and the scores that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import UNLABELLED, Result, Score


@dataclass(frozen=True)
class Predictions:
    """True and predicted labels, as indices into `classes`."""

    class_sizes: dict[str, int]
    """In the whole dataset."""
    true: NDArray[np.int32]
    predicted: NDArray[np.int32]
    """`UNLABELLED` for a row that got no answer, which is wrong and is a call of no class."""
    copies: NDArray[np.int32]
    units: NDArray[np.int32]

    @classmethod
    def of(cls, result: Result) -> "Predictions":
        arrays = (result.arrays[name] for name in ("true", "predicted", "copies", "units"))
        return cls(result.details["class_counts"], *arrays)

    @cached_property
    def unit_numbers(self) -> NDArray[np.int64]:
        """Each row's unit, numbered from 0. A unit is one piece of evidence, however many rows it has."""
        return np.unique(self.units, return_inverse=True)[1]

    @cached_property
    def texts(self) -> int:
        return int(np.count_nonzero(np.bincount(self.copies)))

    @cached_property
    def classes(self) -> list[str]:
        return list(self.class_sizes)

    @cached_property
    def support(self) -> NDArray[np.int64]:
        return self._count(self.true)

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        return np.asarray(self.predicted != UNLABELLED)

    @cached_property
    def calls(self) -> NDArray[np.int64]:
        return self._count(self.predicted[self.answered])

    @cached_property
    def hits(self) -> NDArray[np.int64]:
        return self._count(self.true[self.true == self.predicted])

    @property
    def occurring(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.support + self.calls)

    def confusion(self) -> NDArray[np.int64]:
        """Rows are true classes, columns predicted ones."""
        size = len(self.classes)
        cells = self.true.astype(np.int64) * size + self.predicted
        return np.bincount(cells[self.answered], minlength=size**2).reshape(size, size)

    def class_f1(self, fewer_hits: int = 0, fewer_mentions: int = 0) -> NDArray[np.float64]:
        return 2 * (self.hits - fewer_hits) / np.maximum(self.support + self.calls - fewer_mentions, 1)

    def by_unit(self, score: Score) -> Score:
        """Pool a score's influence over the rows that err together."""
        return score.by_unit(self.unit_numbers, self.texts)

    def accuracy(self) -> Score:
        return self.by_unit(Score.of_mean(self.true == self.predicted))

    def macro_f1(self) -> Score:
        return self.f1(self.occurring, fixed=False)

    def small_class_f1(self) -> Score:
        """The mean F1 of the two smallest classes that were scored."""
        by_size = np.lexsort((self.classes, list(self.class_sizes.values())))
        return self.f1(by_size[self.support[by_size] > 0][:2])

    def precision(self, at: int) -> Score:
        return self.by_unit(Score.of_share(self.true == at, among=self.predicted == at))

    def recall(self, at: int) -> Score:
        return self.by_unit(Score.of_share(self.predicted == at, among=self.true == at))

    def f1(self, classes: NDArray[np.int64] | list[int], fixed: bool = True, by_size: bool = False) -> Score:
        """The mean F1 of some classes. Leaving a row out changes only its true and its predicted class.

        Unless the classes are `fixed`, one leaves the mean with the last row that mentions it.
        """
        weights = np.zeros(len(self.classes))
        weights[classes] = self.support[classes] / len(self.true) if by_size else 1 / len(classes)
        f1 = self.class_f1()
        without_hit, without_miss = (weights * (self.class_f1(*fewer) - f1) for fewer in ((1, 2), (0, 1)))
        misses = without_miss[self.true] + without_miss[self.predicted] * self.answered
        changes = np.where(self.true == self.predicted, without_hit[self.true], misses)
        value = float(weights @ f1 if by_size else f1[classes].mean())
        if not fixed:
            alone = self.support + self.calls - self.hits == 1
            gone = alone[self.true].astype(int) + (
                alone[self.predicted] & self.answered & (self.true != self.predicted)
            )
            changes = changes + (value + changes) * gone / np.maximum(len(classes) - gone, 1)
        score = self.by_unit(Score.of_jackknife(value, changes))
        return replace(score, evidence=float(1 / (weights**2 / np.maximum(self.support, 1)).sum()))

    def _count(self, labels: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.bincount(labels, minlength=len(self.classes))
