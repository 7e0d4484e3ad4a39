"""The scores that follow from indicator matrices of the true and the predicted labels, and from the labels' scores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import Result, Score, areas, log_losses


@dataclass(frozen=True)
class Scores:
    """Scores one result. Each error comes from leaving out one row at a time, with all of its labels."""

    result: Result

    @cached_property
    def is_hit(self) -> NDArray[np.bool_]:
        return np.asarray(self.result.arrays["true"] & self.result.arrays["predicted"])

    @cached_property
    def is_miss(self) -> NDArray[np.bool_]:
        """Where a label is missing, or is given wrongly."""
        return np.asarray(self.result.arrays["true"] ^ self.result.arrays["predicted"])

    @cached_property
    def support(self) -> NDArray[np.int64]:
        return np.asarray(self.result.arrays["true"].sum(axis=0))

    @cached_property
    def hits(self) -> NDArray[np.int64]:
        return np.asarray(self.is_hit.sum(axis=0))

    @cached_property
    def mentions(self) -> NDArray[np.int64]:
        """How often each label is true, plus how often it is predicted."""
        return np.asarray(2 * self.hits + self.is_miss.sum(axis=0))

    def label_f1(self, fewer_hits: int = 0, fewer_mentions: int = 0) -> NDArray[np.float64]:
        return 2 * (self.hits - fewer_hits) / np.maximum(self.mentions - fewer_mentions, 1)

    def exact_match(self) -> Score:
        is_wrong = self.is_miss.any(axis=1) | self.result.arrays.get("unanswered", False)
        return self._by_unit(Score.of_mean(np.asarray(~is_wrong)))

    def micro_f1(self) -> Score:
        return self._pooled_f1(self.is_hit.sum(axis=1), self.is_miss.sum(axis=1))

    def f1(self, label: int) -> Score:
        return self._pooled_f1(self.is_hit[:, label], self.is_miss[:, label])

    def precision(self, label: int) -> Score:
        return self._by_unit(Score.of_share(self.is_hit[:, label], among=self.result.arrays["predicted"][:, label]))

    def recall(self, label: int) -> Score:
        return self._by_unit(Score.of_share(self.is_hit[:, label], among=self.result.arrays["true"][:, label]))

    def areas(self) -> dict[str, Score]:
        found = areas(self.result.arrays["class_scores"], self.result.arrays["true"])
        return {name: self._by_unit(score) for name, score in found.items()}

    def log_loss(self) -> Score:
        """Average the loss over every label of every row."""
        of_yes = np.nan_to_num(self.result.arrays["class_scores"]).astype(np.float64)
        losses = log_losses(np.where(self.result.arrays["true"], of_yes, 1 - of_yes))
        return self._by_unit(Score.of_losses(losses.mean(axis=1)))

    def macro_f1(self) -> Score:
        """Average the F1 of the labels that are true or predicted in any row."""
        occurs = self.mentions > 0
        labels, f1 = int(occurs.sum()), self.label_f1()
        totals = f1.sum() + self._by_row(self.label_f1(1, 2) - f1, self.label_f1(0, 1) - f1)
        # A label leaves the mean with the last row that mentions it.
        is_lone = self.mentions - self.hits == 1
        left_out = totals / np.maximum(labels - self._by_row(is_lone, is_lone), 1)
        score = self._by_unit(Score.of_jackknife(f1.sum() / max(labels, 1), left_out))
        evidence = labels**2 / (1 / np.maximum(self.support[occurs], 1)).sum() if labels else 1
        bias = (len(left_out) - 1) * (left_out.mean() - score.value)  # The jackknife's. Rare labels tend to score low.
        return replace(score, evidence=float(evidence), bias=float(bias))

    def _by_row(self, for_hit: NDArray[np.generic], for_miss: NDArray[np.generic]) -> NDArray[np.float64]:
        """Add up, for each row, a value for each label that it hits and another for each that it misses."""
        totals = np.zeros(len(self.is_hit))
        for marks, values in (self.is_hit, for_hit), (self.is_miss, for_miss):
            rows, labels = np.nonzero(marks)
            totals += np.bincount(rows, values[labels].astype(np.float64), minlength=len(totals))
        return totals

    def _pooled_f1(self, hits: NDArray[np.generic], misses: NDArray[np.generic]) -> Score:
        """Compute F1 from each row's hits and misses."""
        right = 2 * hits.astype(np.int64)
        mentions = right + misses.astype(np.int64)
        left_out = (right.sum() - right) / np.maximum(mentions.sum() - mentions, 1)
        score = self._by_unit(Score.of_jackknife(right.sum() / max(mentions.sum(), 1), left_out))
        return replace(score, evidence=max(int(np.count_nonzero(mentions)), 1))

    def _by_unit(self, score: Score) -> Score:
        return score.by_unit(*self._units)

    @cached_property
    def _units(self) -> tuple[NDArray[np.int64], int]:
        arrays = self.result.arrays
        return np.unique(arrays["units"], return_inverse=True)[1], len(np.unique(arrays["copies"]))
