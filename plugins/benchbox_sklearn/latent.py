"""Latent semantic analysis."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from benchbox.features import fit_transform


@dataclass
class LatentSemantics:
    featuriser: Any
    dimensions: int
    """At most: a small matrix has fewer."""
    seed: int

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts, labels)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        matrix = fit_transform(self.featuriser, texts, labels).astype(np.float32)
        directions = randomized_svd(matrix, min(self.dimensions, *matrix.shape), random_state=self.seed)[2]
        self.directions_ = np.ascontiguousarray(directions.T)
        return normalize(matrix @ self.directions_)

    def transform(self, texts: list[str]) -> Any:
        return normalize(self.featuriser.transform(texts).astype(np.float32) @ self.directions_)
