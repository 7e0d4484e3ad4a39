"""Vectors from a featuriser that learns nothing, made once for a dataset and looked up by every cell."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


@dataclass
class Lookup:
    """One featuriser's vectors by text, and what each cost to make."""

    rows: Mapping[str, NDArray[Any]]
    seconds_per_text: float
    used: Counter[str] = field(default_factory=Counter)
    """For each text, the most rows that have asked for it at once."""


_lookups: dict[str, Lookup] = {}


@contextmanager
def providing(lookups: Mapping[str, Lookup]) -> Iterator[None]:
    """Offer these vectors, each set under the key of its featuriser's component, until the block ends."""
    _lookups.update(lookups)
    try:
        yield
    finally:
        _lookups.clear()


def timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Call a function, and return its result and its seconds.

    They count each row's shared vector once, at what it cost to make, so that sharing flatters no timing.
    """
    outer = [(lookup, lookup.used) for lookup in _lookups.values()]
    for lookup, _ in outer:
        lookup.used = Counter()
    try:
        started = time.perf_counter()
        result = function(*arguments)
        seconds = time.perf_counter() - started
        return result, seconds + sum(lookup.used.total() * lookup.seconds_per_text for lookup, _ in outer)
    finally:
        for lookup, used in outer:  # A timing around this one counts these rows too.
            used |= lookup.used
            lookup.used = used


def looking_up(key: str, transformer: Any) -> Any:
    """Wrap a transformer to use the vectors provided under its key, if there are any."""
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
        known = self.lookup.rows
        new = [text for text in texts if text not in known]
        if len(new) == len(texts):
            return self.transformer.transform(texts)
        made = iter(self.transformer.transform(new) if new else ())
        self.lookup.used |= Counter(text for text in texts if text in known)
        return np.array([known[text] if text in known else next(made) for text in texts])

    def __reduce__(self) -> tuple[Any, ...]:
        """What is kept or exported is the plain transformer."""
        return next, (iter([self.transformer]),)
