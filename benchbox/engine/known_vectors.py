"""Finds the vectors that earlier shards made of the same texts, so that a file's new rows are all that is left to do.

A shard's entry in the cache lists its texts' digests under its featuriser's key. There is no other index, so the
vectors are pruned, expired and checked with their entry.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.engine.cache import Cache
from benchbox.engine.stage import Entry


@dataclass
class KnownVectors:
    """One featuriser's vectors, with the seconds that each took to make."""

    featuriser: str
    """The key of its component."""
    vectors: dict[str, NDArray[Any]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    latency_s: float | None = None
    """For one text alone."""

    def add(self, texts: list[str], vectors: NDArray[Any], seconds_each: float) -> None:
        self.vectors.update(zip(texts, vectors, strict=True))
        self.seconds.update(dict.fromkeys(texts, seconds_each))

    def look_up(self, texts: list[str]) -> None:
        """Add those of these texts that any sound entry of the cache has."""
        wanted = dict(zip(_digests(texts).tolist(), texts, strict=True))
        for entry, digests in self._entries_with(wanted):
            vectors, seconds = (np.load(entry.folder / f"{name}.npy") for name in ("vectors", "seconds"))
            for row, digest in enumerate(digests):
                if digest in wanted:
                    text = wanted.pop(digest)
                    self.vectors[text], self.seconds[text] = vectors[row].copy(), float(seconds[row])
            self.latency_s = self.latency_s or entry.facts["latency_s"]

    def save(self, folder: Path, texts: list[str]) -> None:
        """Write a shard's vectors, in the order of its texts."""
        np.save(folder / "vectors.npy", np.array([self.vectors[text] for text in texts]))
        np.save(folder / "seconds.npy", [self.seconds[text] for text in texts])
        np.save(folder / self._listing, _digests(texts))

    @property
    def _listing(self) -> str:
        return f"texts-{self.featuriser}.npy"

    def _entries_with(self, wanted: dict[bytes, str]) -> Iterator[tuple[Entry, list[bytes]]]:
        cache = Cache()
        for file in sorted(cache.root.glob(f"*/*/files/{self._listing}")):
            with suppress(OSError, ValueError, EOFError):  # It is damaged.
                digests = np.load(file).tolist()
                is_useful = not wanted.keys().isdisjoint(digests)
                entry = cache.find(file.parents[2].name) if is_useful else None
                if entry and entry.folder == file.parent:
                    yield entry, digests


def _digests(texts: list[str]) -> NDArray[np.bytes_]:
    return np.array([blake2b(text.encode(), digest_size=16).digest() for text in texts], "S16")
