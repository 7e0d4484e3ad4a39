"""The `sequence` kind of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sequences:
    """Token ids for each text, with the vector of each id. Id 0 is padding, and never occurs in a text."""

    ids: NDArray[np.int32]
    """Every text's ids, end to end."""
    offsets: NDArray[np.int64]
    """Text `i` is `ids[offsets[i]:offsets[i + 1]]`."""
    embeddings: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Sequences":
        starts, lengths = self.offsets[:-1][rows], self.offsets[1:][rows] - self.offsets[:-1][rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Sequences(self.ids[positions], offsets, self.embeddings)

    def mean_vectors(self) -> NDArray[np.float32]:
        """Each text's mean vector, or zeros for a text with no known word."""
        from scipy.sparse import csr_array

        weights = np.repeat(1 / np.maximum(self.lengths, 1), self.lengths).astype(np.float32)
        shares = csr_array((weights, self.ids, self.offsets), shape=(len(self), len(self.embeddings)))
        return np.asarray(shares @ self.embeddings)
