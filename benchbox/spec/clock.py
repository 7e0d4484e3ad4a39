"""Times a step for what its work cost, even if the step only reads that work's result from a cache."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from benchbox.spec import shared_vectors

T = TypeVar("T")


@dataclass
class Duration:
    seconds: float = 0


_correction = Duration()
"""What blocks have counted as, less what they took, since the process began."""


@contextmanager
def counted_as() -> Iterator[Duration]:
    """Make a block count in every timing as the `seconds` that it sets, whatever it really takes.

    A step that keeps its answers sets what they took when they were made, so that its cache flatters no timing.
    """
    duration = Duration()
    started = time.perf_counter()
    yield duration
    _correction.seconds += duration.seconds - (time.perf_counter() - started)


def timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Call a function, and return its result and its seconds. Shared vectors and kept answers count at their cost."""
    before = _correction.seconds
    result, seconds = shared_vectors.timed(function, *arguments)
    return result, seconds + _correction.seconds - before
