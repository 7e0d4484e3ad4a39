"""Vectors from a featuriser that learns nothing, made once for a dataset and looked up by every cell."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass
class Lookup:
    rows: Mapping[str, NDArray[Any]]
    seconds_per_text: float
    used: set[str] = field(default_factory=set)


_lookups: dict[str, Lookup] = {}


@contextmanager
def providing(lookups: Mapping[str, Lookup]) -> Iterator[None]:
    """By the key of the featuriser's component."""
    _lookups.update(lookups)
    try:
        yield
    finally:
        _lookups.clear()


def clock() -> float:
    """Seconds that count each vector used, once, at what it cost to make, so that sharing flatters no timing."""
    return time.perf_counter() + sum(len(lookup.used) * lookup.seconds_per_text for lookup in _lookups.values())


def looking_up(key: str, transformer: Any) -> Any:
    return _LookingUp(transformer, _lookups[key]) if key in _lookups else transformer


@dataclass
class _LookingUp:
    transformer: Any
    lookup: Lookup

    def fit(self, texts: list[str], labels: object = None) -> Self:
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        return self.transform(texts)

    def transform(self, texts: list[str]) -> Any:
        if not len(texts) or any(text not in self.lookup.rows for text in texts):
            return self.transformer.transform(texts)
        self.lookup.used.update(texts)
        return np.array([self.lookup.rows[text] for text in texts])

    def __reduce__(self) -> tuple[Any, ...]:
        """What is kept or exported is the plain transformer."""
        return next, (iter([self.transformer]),)
