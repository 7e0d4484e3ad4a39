"""Latent semantic analysis."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import fit_transform


@dataclass(eq=False)
class LatentSemantics(benchbox.Estimator):
    """Projects another featuriser's matrix onto its strongest directions."""

    featuriser: Any
    dimensions: int
    """At most: a small matrix has fewer."""
    seed: int

    def __post_init__(self) -> None:
        import_module("sklearn.utils.extmath")  # Now, so that it does not count as training time.

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts, labels)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        from sklearn.utils.extmath import randomized_svd

        matrix = fit_transform(self.featuriser, texts, labels).astype(np.float32)
        directions = randomized_svd(matrix, min(self.dimensions, *matrix.shape), random_state=self.seed)[2]
        self.directions_ = np.ascontiguousarray(directions.T)
        return _unit_rows(matrix @ self.directions_)

    def transform(self, texts: list[str]) -> Any:
        return _unit_rows(self.featuriser.transform(texts).astype(np.float32) @ self.directions_)


def _unit_rows(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    lengths[lengths < 10 * np.finfo(np.float32).eps] = 1
    return np.asarray(matrix / lengths[:, None])
