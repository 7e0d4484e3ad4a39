"""The encoder as a scikit-learn-style transformer."""

import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_embed.encoder import REVISION, encoder

FORMAT = 1
"""Raise it when a text's vector changes, so that kept vectors are not used."""


@dataclass(frozen=True)
class MiniLM:
    precision: str
    max_tokens: int
    keep: bool

    def fit(self, texts: list[str], labels: object = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, texts: list[str]) -> NDArray[np.float32]:
        return encoder(self.precision, self.max_tokens).encode(list(texts))

    def fit_transform(self, texts: list[str], labels: object = None) -> NDArray[np.float32]:
        if not self.keep:
            return self.transform(texts)
        file = self._file_for(texts)
        try:
            return np.asarray(np.load(file))
        except (OSError, ValueError, EOFError):
            vectors = self.transform(texts)
        _store(file, vectors)
        return vectors

    def _file_for(self, texts: list[str]) -> Path:
        digest = hashlib.sha256(f"{FORMAT} {REVISION} {self.precision} {self.max_tokens}".encode())
        for text in texts:
            digest.update(hashlib.sha256(text.encode()).digest())
        return benchbox.cache_folder() / "minilm" / f"{digest.hexdigest()[:32]}.npy"


def _store(file: Path, vectors: NDArray[np.float32]) -> None:
    """Under another name first, so that no reader sees half a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{uuid.uuid4().hex}.draft.npy")
    np.save(draft, vectors)
    draft.replace(file)
