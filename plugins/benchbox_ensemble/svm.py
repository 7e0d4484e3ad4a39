"""A linear SVM that trains many classes in the same pass over the rows."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse

import benchbox
from benchbox.features import typical_length
from benchbox_ensemble.scoring import Floats, Integers, Scorer, check_finite, check_labels, linear_scores

Marks = NDArray[np.bool_]

_MOST_PASSES = 200
_POWERS = {None: 0, "sqrt": 0.5, "balanced": 1}
LABELS_AT_ONCE = 256
"""More are trained a block at a time, so that memory does not grow with their number."""
_NEGLIGIBLE = 0.01
"""With several blocks, a sparse feature's weight is kept only above this, for rows of unit length."""


@dataclass(eq=False)
class FastSVM(Scorer):
    """Solves LinearSVC's problem: one against the rest, squared hinge, penalised bias."""

    C: float
    class_weight: str | None
    tol: float
    seed: int
    log_ratios: bool = False

    multi_label = True
    gives_indicators_ = False
    """It was fitted on an indicator matrix, with a column for each label."""

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        matrix = csr_array(features, dtype=np.float32)
        check_finite(np.einsum("i,i->", matrix.data, matrix.data))
        self.gives_indicators_ = np.ndim(labels) == 2
        check_labels(matrix, labels, self.gives_indicators_)
        targets = np.asarray(labels, bool) if self.gives_indicators_ else self._number(labels)
        if self.gives_indicators_:
            self.classes_ = np.arange(targets.shape[1])
        is_pruned = issparse(features) and len(self.classes_) > LABELS_AT_ONCE
        least = _NEGLIGIBLE / typical_length(matrix) if is_pruned else 0
        is_mirrored = len(self.classes_) == 2 and not self.gives_indicators_  # The first class is the second, negated.
        labels_to_learn = np.arange(is_mirrored, len(self.classes_))
        blocks, intercepts = [], []
        for marks in label_blocks(targets, labels_to_learn):
            weights = self._solve(matrix, marks, *self._softness(targets, marks))
            blocks.append(pruned(weights[:-1], least) if is_pruned else weights[:-1])
            intercepts.append(weights[-1].copy())
            del weights  # Or it would still be held while the next block is trained.
        if is_mirrored:
            blocks, intercepts = [-blocks[0], blocks[0]], [-intercepts[0], intercepts[0]]
        self.weights_ = hstack(blocks, format="csr") if is_pruned else np.hstack(blocks)
        self.intercept_ = np.concatenate(intercepts)
        return self

    def scores(self, features: Any) -> Floats:
        return np.asarray(linear_scores(features, self.weights_) + self.intercept_)

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.predict_with_scores(features).labels)

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        if not self.gives_indicators_:
            return super().predict_with_scores(features)
        scores = self.scores(features)
        return benchbox.Prediction(scores > 0, scores, "margin", self.classes_)

    def decision_function(self, features: Any) -> Floats:
        """Give the margins. As in scikit-learn, two classes have one margin, which is the second's."""
        scores = self.scores(features)
        return scores[:, 1] if len(self.classes_) == 2 and not self.gives_indicators_ else scores

    def _softness(self, targets: NDArray[Any], marks: Marks) -> tuple[Floats, Floats]:
        """Weigh each row by its class, or else the rows that lack each label against those that have it."""
        by_row, by_label = np.ones(len(marks)), np.ones((2, marks.shape[1]))
        if self.gives_indicators_ or self.log_ratios:
            having = marks.sum(axis=0)
            by_label = np.maximum([len(marks) - having, having], 1) / (len(marks) / 2)
        else:
            sizes = np.bincount(targets)
            by_row = (sizes / sizes.mean())[targets]
        power = _POWERS[self.class_weight]
        return (0.5 / self.C * by_row**power).astype(np.float32), (by_label**power).astype(np.float32)

    def _solve(self, matrix: Any, marks: Marks, row_softness: Floats, label_softness: Floats) -> Floats:
        """Find a block's weights, with a line for each feature and a last one for the biases."""
        from benchbox_ensemble.descent import LANES, descend, squared_lengths
        from benchbox_ensemble.relevance import log_ratios

        labels = marks.shape[1]
        width = 1 if labels == 1 else -(-labels // LANES) * LANES
        rows = matrix.indptr, matrix.indices, matrix.data
        factors = log_ratios(matrix, marks, width) if self.log_ratios else np.ones((0, 1), np.float32)
        problem = *rows, marks, row_softness, label_softness, factors, squared_lengths(*rows, factors)
        weights, duals = np.zeros((matrix.shape[1] + 1, width), np.float32), np.zeros(marks.shape, np.float32)
        generator, moves = np.random.default_rng(self.seed), []
        for done in range(_MOST_PASSES):
            benchbox.progress(f"pass {done + 1}")
            moves.append(descend(*problem, generator.permutation(len(marks)), duals, weights))
            if moves[-1] <= self.tol * moves[0]:
                break
        else:
            warnings.warn(
                f"fast-svm did not converge in {_MOST_PASSES} passes. Lower C, or scale the features.", stacklevel=1
            )
        return weights[:, :labels]


@cache
def load_compiled_code() -> None:
    """Fit two rows, so that loading or compiling the code is not taken for a model's training time."""
    FastSVM(C=1, class_weight=None, tol=0.5, seed=0, log_ratios=True).fit(np.eye(2), np.arange(2))


def label_blocks(targets: NDArray[Any], labels: Integers) -> Iterator[Marks]:
    """Yield an indicator matrix for each block of labels. The targets are class numbers, or such a matrix for all."""
    for start in range(0, len(labels), LABELS_AT_ONCE):
        block = labels[start : start + LABELS_AT_ONCE]
        yield np.ascontiguousarray(targets[:, block] if targets.ndim == 2 else targets[:, None] == block)


def pruned(weights: Floats, least: float) -> Any:
    """Keep the weights that are further from zero than `least`, as a sparse matrix."""
    features, labels = np.nonzero((weights > least) | (weights < -least))
    starts = np.searchsorted(features, np.arange(len(weights) + 1)).astype(np.int32)
    return csr_array((weights[features, labels], labels.astype(np.int32), starts), shape=weights.shape)
