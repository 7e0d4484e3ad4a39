"""Adapts general-purpose embeddings to one corpus, without labels."""

from dataclasses import dataclass

import numpy as np

from benchbox_recommend.neighbours import Vectors, unit_rows


@dataclass(frozen=True)
class Emphasis:
    """Removes what all the vectors share, and stretches the directions in which they differ most."""

    mean: Vectors
    projection: Vectors

    @classmethod
    def of(cls, vectors: Vectors, power: float) -> "Emphasis":
        """Each principal axis is scaled by its variance to this power."""
        mean = vectors.mean(axis=0, dtype=np.float64)
        variances, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors) - np.outer(mean, mean))
        return cls(mean.astype(np.float32), (axes * variances.clip(min=0) ** power).astype(np.float32))

    def __call__(self, vectors: Vectors) -> Vectors:
        projected = vectors @ self.projection
        projected -= self.mean @ self.projection
        projected[~vectors.any(axis=1)] = 0  # An empty text must go on resembling nothing.
        return np.asarray(unit_rows(projected))
