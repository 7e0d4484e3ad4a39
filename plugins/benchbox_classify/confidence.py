"""A classifier's class scores: how sure it is of each answer, and whether its probabilities can be believed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.tasks import KEPT_CLASSES, Result, Score, areas, log_losses

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
_BINS = 15
_MOST_CLASSES_KEPT_WHOLE = 200
_BEST_KEPT = 20
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class ClassScores:
    """The score of each row for each class. It is NaN for a class that was never learnt, or was not kept."""

    result: Result

    @cached_property
    def values(self) -> Floats:
        return self.result.arrays["class_scores"]

    @property
    def are_probabilities(self) -> bool:
        return bool(self.result.details["score_kind"] == "probability")

    @property
    def are_whole(self) -> bool:
        return KEPT_CLASSES not in self.result.arrays

    @cached_property
    def is_right(self) -> NDArray[np.bool_]:
        return np.asarray(self.result.arrays["true"] == self.result.arrays["predicted"])

    @property
    def judged(self) -> list[int]:
        """The classes that the areas average. Of two it is the rarer in the dataset, or else the later."""
        sizes = list(self.result.details["class_counts"].values())
        return [int(sizes[1] <= sizes[0])] if len(sizes) == 2 else list(range(len(sizes)))

    def of(self, classes: Integers | int) -> Floats:
        """Take each row's score for one class."""
        return np.asarray(self.values[np.arange(len(self.values)), classes])

    def best_besides(self, classes: Integers | int) -> tuple[Integers, Floats]:
        """Find each row's best other class, and its score."""
        others = np.fmax(self.values, -np.inf)
        others[np.arange(len(others)), classes] = -np.inf
        best = others.argmax(axis=1)
        return best, others[np.arange(len(others)), best]

    def confidence(self, classes: Integers | int) -> Floats:
        """Tell how sure each row is of one class: by its probability, or by its margin's lead over the best other."""
        own = self.of(classes)
        return np.fmax(own if self.are_probabilities else own - self.best_besides(classes)[1], -np.inf)

    def one_against_rest(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Give the columns of the `judged` classes, and marks of the rows that have each."""
        classes = self.judged
        columns = self.values if len(classes) == self.values.shape[1] else self.values[:, classes]
        return columns, self.result.arrays["true"][:, None] == np.array(classes, np.int32)

    def areas(self) -> dict[str, Score]:
        return areas(*self.one_against_rest())

    def log_loss(self) -> Score:
        return Score.of_losses(log_losses(self.of(self.result.arrays["true"])))

    def ece(self) -> Score:
        """Compute the expected calibration error: the mean gap, within bins, between confidence and accuracy."""
        bins, claimed = self.binned()
        errors, rows = self.is_right - claimed, len(bins)
        gaps = np.bincount(bins, errors)
        changes = (abs(gaps).sum() - abs(gaps[bins]) + abs(gaps[bins] - errors)) / max(rows - 1, 1)
        # Chance alone opens a gap of up to two standard errors in every bin, so the true error may be that much less.
        beyond_chance = np.sqrt(np.maximum(gaps**2 - 4 * np.bincount(bins, errors**2), 0))
        score = Score.of_jackknife(abs(gaps).sum() / rows, changes)
        bias = score.value - float(beyond_chance.sum()) / rows
        return replace(score, lower_is_better=True, bias=bias)

    def binned(self) -> tuple[Integers, Floats]:
        """Give each row's bin, of 15 equally wide ones, and the probability of its predicted class."""
        claimed = np.nan_to_num(self.of(self.result.arrays["predicted"])).astype(np.float64).clip(0, 1)
        return np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], claimed), claimed

    def worth_keeping(self) -> Integers | None:
        """Choose each row's best classes, with its true and predicted one. None means all, since they are few."""
        classes = self.values.shape[1]
        if classes <= _MOST_CLASSES_KEPT_WHOLE:
            return None
        parts = (self.values[start : start + _ROWS_AT_ONCE] for start in range(0, len(self.values), _ROWS_AT_ONCE))
        best = np.concatenate([np.argpartition(-part, _BEST_KEPT)[:, :_BEST_KEPT].copy() for part in parts])
        kept = np.column_stack([best, self.result.arrays["true"], self.result.arrays["predicted"]])
        return kept.astype(np.min_scalar_type(classes))
