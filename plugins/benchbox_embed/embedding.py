"""Turns texts into vectors with any pretrained encoder."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from benchbox_embed.pretrained import Precision, Pretrained
from benchbox_embed.sources import Source


@dataclass(eq=False)
class Embed(Pretrained):
    """Embeds texts. It learns nothing."""

    source: Source
    prompt: str | None = None
    max_tokens: int | None = None
    normalise: bool = True
    precision: Precision = "auto"
    requires_fit = False

    def fit(self, texts: list[str], labels: object = None) -> Self:
        return self

    def transform(self, texts: list[str]) -> NDArray[np.float32]:
        """Embed the texts. A blank one gets a zero vector, so that it resembles nothing."""
        vectors = self.encode(texts, self.max_tokens)
        vectors[[row for row, text in enumerate(texts) if not text.strip()]] = 0
        if self.normalise:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        return vectors

    def fit_transform(self, texts: list[str], labels: object = None) -> NDArray[np.float32]:
        return self.transform(texts)
