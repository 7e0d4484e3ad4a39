"""A linear SVM that trains all its classes in the same pass over the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import benchbox
from benchbox_ensemble.scoring import Floats, Integers, Scorer

_MOST_PASSES = 200


@dataclass(eq=False)
class FastSVM(Scorer):
    """Runs dual coordinate descent on LinearSVC's problem: one against the rest, squared hinge, penalised bias."""

    C: float
    class_weight: str | None
    tol: float
    seed: int

    def __post_init__(self) -> None:
        _compiled_descent()  # Now, so that importing Numba does not count as training time.

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        matrix, targets = csr_array(features, dtype=np.float32), self._number(labels)
        # A feature's weights for all the classes lie side by side, so one trip to memory serves them all.
        weights = np.zeros((matrix.shape[1] + 1, len(self.classes_)), np.float32)
        duals = np.zeros((len(targets), len(self.classes_)), np.float32)
        problem = matrix.indptr, matrix.indices, matrix.data, targets, self._softness(targets)
        generator, errors = np.random.default_rng(self.seed), []
        for done in range(_MOST_PASSES):
            benchbox.progress(f"pass {done + 1}", done / _MOST_PASSES)
            errors.append(_compiled_descent()(*problem, generator.permutation(len(targets)), duals, weights))
            if errors[-1] <= self.tol * errors[0]:
                break
        self.weights_, self.intercept_ = weights[:-1], weights[-1]
        return self

    def scores(self, features: Any) -> Floats:
        return np.asarray(csr_array(features, dtype=np.float32) @ self.weights_ + self.intercept_)

    def decision_function(self, features: Any) -> Floats:
        """Give the margins. As in scikit-learn, two classes have one margin, which is the second's."""
        scores = self.scores(features)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _softness(self, targets: Integers) -> Floats:
        """Work out how cheaply a row of each class may fall inside the margin."""
        sizes = np.bincount(targets)
        costs = self.C * (sizes.mean() / sizes if self.class_weight == "balanced" else np.ones(len(sizes)))
        return (0.5 / costs).astype(np.float32)


@cache
def _compiled_descent() -> Callable[..., float]:
    """Compile on first use, so that predicting needs no Numba."""
    return benchbox.compiled(fastmath=True)(_descend)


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
