"""A linear SVM that trains all its classes in the same pass over the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import benchbox
from benchbox_ensemble.relevance import relevance
from benchbox_ensemble.scoring import Floats, Integers, Scorer

_MOST_PASSES = 200
_POWERS = {None: 0, "sqrt": 0.5, "balanced": 1}


@dataclass(eq=False)
class FastSVM(Scorer):
    """Runs dual coordinate descent on LinearSVC's problem: one against the rest, squared hinge, penalised bias."""

    C: float
    class_weight: str | None
    tol: float
    seed: int
    log_ratios: bool = False

    multi_label = True
    gives_indicators_ = False
    """It was fitted on an indicator matrix, with a column for each label."""

    def __post_init__(self) -> None:
        _compiled(_descend)  # Now, so that importing Numba does not count as training time.

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        matrix = csr_array(features, dtype=np.float32)
        self.gives_indicators_ = np.ndim(labels) == 2
        descend, terms = self._problem(matrix, labels)
        # A feature's weights for all the classes lie side by side, so one trip to memory serves them all.
        weights = np.zeros((matrix.shape[1] + 1, len(self.classes_)), np.float32)
        duals = np.zeros((matrix.shape[0], len(self.classes_)), np.float32)
        problem = matrix.indptr, matrix.indices, matrix.data, *terms
        generator, errors = np.random.default_rng(self.seed), []
        for done in range(_MOST_PASSES):
            benchbox.progress(f"pass {done + 1}", done / _MOST_PASSES)
            errors.append(_compiled(descend)(*problem, generator.permutation(len(duals)), duals, weights))
            if errors[-1] <= self.tol * errors[0]:
                break
        self.weights_, self.intercept_ = weights[:-1], weights[-1]
        return self

    def scores(self, features: Any) -> Floats:
        return np.asarray(csr_array(features, dtype=np.float32) @ self.weights_ + self.intercept_)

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

    def _problem(self, matrix: Any, labels: NDArray[Any]) -> tuple[Callable[..., float], tuple[NDArray[Any], ...]]:
        """Note the classes, and give the function that makes a pass with its arguments about the labels."""
        if self.gives_indicators_:
            marks = np.ascontiguousarray(labels, bool)
            self.classes_ = np.arange(marks.shape[1])
        else:
            targets = self._number(labels)
            if not self.log_ratios:
                return _descend, (targets, self._softness(targets))
            marks = targets[:, None] == np.arange(len(self.classes_))
        squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
        if self.log_ratios:
            factors = relevance(matrix, marks)
            lengths = squares @ factors
        else:
            factors = np.ones((1, marks.shape[1]), np.float32)
            lengths = squares.sum(axis=1)[:, None] * factors
        return _descend_on_labels, (marks, self._label_softness(marks), factors, lengths + 1)

    def _softness(self, targets: Integers) -> Floats:
        """Work out how cheaply a row of each class may fall inside the margin."""
        sizes = np.bincount(targets)
        return (0.5 / (self.C * self._weighted(sizes.mean() / sizes))).astype(np.float32)

    def _label_softness(self, marks: NDArray[np.bool_]) -> Floats:
        """Work out the same for the rows that lack each label, and for those that have it."""
        having = marks.sum(axis=0)
        sizes = np.maximum([len(marks) - having, having], 1)
        return (0.5 / (self.C * self._weighted(len(marks) / 2 / sizes))).astype(np.float32)

    def _weighted(self, rarity: Floats) -> Floats:
        return rarity ** _POWERS[self.class_weight]


@cache
def _compiled(descend: Callable[..., float]) -> Callable[..., float]:
    """Compile on first use, so that predicting needs no Numba."""
    return benchbox.compiled(fastmath=True)(descend)


def _descend(
    starts: Integers,
    columns: Integers,
    values: Floats,
    targets: Integers,
    softness: Floats,
    order: Integers,
    duals: Floats,
    weights: Floats,
) -> float:
    """Make one pass, in place. Returns the size of its steps, which is zero at the optimum."""
    classes, moved = weights.shape[1], 0.0
    margins, steps = np.empty(classes, np.float32), np.empty(classes, np.float32)
    for row in order:
        length, soft = 1.0, softness[targets[row]]
        for k in range(classes):
            margins[k] = weights[-1, k]
        for at in range(starts[row], starts[row + 1]):
            column, value = columns[at], values[at]
            length += value * value
            for k in range(classes):
                margins[k] += value * weights[column, k]
        for k in range(classes):
            sign = 1 if k == targets[row] else -1
            step = max((1 - sign * margins[k] - soft * duals[row, k]) / (length + soft), -duals[row, k])
            duals[row, k] += step
            steps[k] = sign * step
            weights[-1, k] += steps[k]
            moved += abs(step)
        for at in range(starts[row], starts[row + 1]):
            column, value = columns[at], values[at]
            for k in range(classes):
                weights[column, k] += value * steps[k]
    return moved


def _descend_on_labels(
    starts: Integers,
    columns: Integers,
    values: Floats,
    marks: NDArray[np.bool_],
    softness: Floats,
    factors: Floats,
    lengths: Floats,
    order: Integers,
    duals: Floats,
    weights: Floats,
) -> float:
    """Make one pass for an indicator matrix. A row is far outside most labels' margins, and moves only the others.

    `factors` scale each label's steps, with a line for each feature or one for all. `lengths` are the rows' own,
    squared, under those factors.
    """
    labels, moved = weights.shape[1], 0.0
    margins, steps, moving = np.empty(labels, np.float32), np.empty(labels, np.float32), np.empty(labels, np.uint32)
    for row in order:
        for k in range(labels):
            margins[k] = weights[-1, k]
        for at in range(starts[row], starts[row + 1]):
            column, value = np.uint32(columns[at]), values[at]  # Unsigned, so that no index is checked for its sign.
            for k in range(labels):
                margins[k] += value * weights[column, k]
        count = 0
        for k in range(labels):
            sign, soft = (1, softness[1, k]) if marks[row, k] else (-1, softness[0, k])
            step = max((1 - sign * margins[k] - soft * duals[row, k]) / (lengths[row, k] + soft), -duals[row, k])
            duals[row, k] += step
            steps[k] = sign * step
            weights[-1, k] += steps[k]
            moved += abs(step)
            moving[count] = k
            count += step != 0
        for at in range(starts[row], starts[row + 1]):
            column, value = np.uint32(columns[at]), values[at]
            line = column if len(factors) > 1 else np.uint32(0)
            if count * 8 > labels:  # The processor moves eight neighbours for the price of one.
                for k in range(labels):
                    weights[column, k] += value * steps[k] * factors[line, k]
            else:
                for each in range(count):
                    label = moving[each]
                    weights[column, label] += value * steps[label] * factors[line, label]
    return moved
