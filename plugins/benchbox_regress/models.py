"""The built-in regressors."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import is_sparse, row_count

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
_MOST_PASSES = 1000
_ROWS_AT_ONCE = 8192


class Mean(benchbox.Estimator):
    """Predicts the mean of the training labels."""

    estimator_type = "regressor"

    def fit(self, features: Any, labels: Floats) -> Self:
        self.mean_ = float(np.mean(labels))
        return self

    def predict(self, features: Any) -> Floats:
        return np.full(row_count(features), self.mean_)


@dataclass(eq=False)
class Ridge(benchbox.Estimator):
    """Solves ridge regression: directly for dense features, and by dual coordinate descent for sparse ones."""

    estimator_type = "regressor"
    alpha: float
    nearest_label: bool
    tol: float
    seed: int

    def __post_init__(self) -> None:
        _compiled_descent()  # Now, so that importing Numba does not count as training time.

    def fit(self, features: Any, labels: Floats) -> Self:
        labels = np.asarray(labels, np.float64)
        # The solvers get labels of a standard size, so that single precision suits any unit.
        centre, self.scale_ = float(labels.mean()), float(labels.std()) or 1.0
        solve = self._solve_sparse if is_sparse(features) else self._solve_dense
        self.weights_, bias = solve(features, (labels - centre) / self.scale_)
        self.intercept_ = centre + self.scale_ * bias
        self.labels_ = np.unique(labels) if self.nearest_label else np.array([labels.min(), labels.max()])
        return self

    def predict(self, features: Any) -> Floats:
        values = self.intercept_ + self.scale_ * np.asarray(features @ self.weights_, np.float64)
        if np.isnan(values).any():
            raise benchbox.BenchboxError("The features hold NaN, which this model cannot take.")
        if self.nearest_label:
            return np.asarray(self.labels_[np.searchsorted((self.labels_[:-1] + self.labels_[1:]) / 2, values)])
        return np.asarray(values.clip(self.labels_[0], self.labels_[-1]))

    def _solve_dense(self, features: Any, targets: Floats) -> tuple[Floats, float]:
        """Solve the smaller of two systems: with an equation for each feature, or for each row."""
        matrix = np.asarray(features)
        means = matrix.mean(axis=0, dtype=np.float64)
        rows, columns = matrix.shape
        if rows < columns:
            centred = matrix - means
            weights = centred.T @ np.linalg.solve(centred @ centred.T + self.alpha * np.eye(rows), targets)
        else:
            products, moments = self.alpha * np.eye(columns), np.zeros(columns)
            for start in range(0, rows, _ROWS_AT_ONCE):
                centred = matrix[start : start + _ROWS_AT_ONCE] - means
                products += centred.T @ centred
                moments += centred.T @ targets[start : start + _ROWS_AT_ONCE]
            weights = np.linalg.solve(products, moments)
        return weights, -float(means @ weights)

    def _solve_sparse(self, features: Any, targets: Floats) -> tuple[Floats, float]:
        matrix = features.tocsr().astype(np.float32, copy=False)
        weights, duals = np.zeros(matrix.shape[1] + 1, np.float32), np.zeros(len(targets))
        problem = matrix.indptr, matrix.indices, matrix.data, targets, float(self.alpha)
        generator, moves = np.random.default_rng(self.seed), []
        for done in range(_MOST_PASSES):
            benchbox.progress(f"pass {done + 1}", done / _MOST_PASSES)
            moves.append(_compiled_descent()(*problem, generator.permutation(len(targets)), duals, weights))
            if moves[-1] <= self.tol * moves[0]:
                break
        else:
            warnings.warn("ridge-regression did not converge. Raise alpha, or scale the features.", stacklevel=1)
        return weights[:-1], float(weights[-1])


@cache
def _compiled_descent() -> Callable[..., float]:
    """Compile on first use, so that predicting needs no Numba."""
    return benchbox.compiled(fastmath=True)(_descend)


def _descend(
    starts: Integers,
    columns: Integers,
    values: Floats,
    targets: Floats,
    alpha: float,
    order: Integers,
    duals: Floats,
    weights: Floats,
) -> float:
    """Make one pass, in place. The last weight is the bias. Returns the size of its steps: zero at the optimum."""
    moved = 0.0
    for row in order:
        length, predicted = np.float32(1), weights[-1]
        for at in range(starts[row], starts[row + 1]):
            length += values[at] * values[at]
            predicted += values[at] * weights[columns[at]]
        step = np.float32((targets[row] - predicted - alpha * duals[row]) / (length + alpha))
        duals[row] += step
        weights[-1] += step
        for at in range(starts[row], starts[row + 1]):
            weights[columns[at]] += values[at] * step
        moved += abs(float(step))
    return moved
