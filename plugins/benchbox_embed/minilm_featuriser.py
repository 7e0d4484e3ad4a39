"""The encoder as a scikit-learn-style transformer."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from benchbox_embed.encoder import encoder


@dataclass(frozen=True)
class MiniLM:
    precision: str
    max_tokens: int

    def fit(self, texts: list[str], labels: object = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, texts: list[str]) -> NDArray[np.float32]:
        return encoder(self.precision, self.max_tokens).encode(list(texts))

    def fit_transform(self, texts: list[str], labels: object = None) -> NDArray[np.float32]:
        return self.transform(texts)
