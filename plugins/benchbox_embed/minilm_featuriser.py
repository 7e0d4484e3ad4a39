"""The encoder as a scikit-learn-style transformer."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock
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
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.parent / "lock"):  # Another worker may be embedding the same texts.
            try:
                return np.asarray(np.load(file))
            except (OSError, ValueError, EOFError):  # Absent, or cut short.
                np.save(file, vectors := self.transform(texts))
                return vectors

    def _file_for(self, texts: list[str]) -> Path:
        digest = hashlib.sha256(f"{FORMAT} {REVISION} {self.precision} {self.max_tokens}".encode())
        for text in texts:
            digest.update(hashlib.sha256(text.encode()).digest())
        return benchbox.cache_folder() / "minilm" / f"{digest.hexdigest()[:32]}.npy"
