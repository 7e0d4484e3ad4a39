"""Keeps each row's number in the user's file, however many rows are dropped on the way to a table.

The data rows of each file count from 1, as in `benchbox predict`. A frame carries the numbers in its `attrs` as
ranges in a string, since pandas copies `attrs` at every step and saves them as JSON.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


def as_ranges(numbers: Numbers) -> str:
    """Write numbers as in `1-40,42-100`."""
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    firsts, lasts = numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)]
    return ",".join(f"{first}-{last}" for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True))


def locate(files: Sequence[Sequence[str]], positions: Numbers) -> NDArray[np.int32]:
    """Give two lines for these rows of a frame: the position of each one's file, and its number there.

    `files` has each file's name and ranges. Without any, the frame's own rows are counted.
    """
    if not files:
        return np.array([np.zeros_like(positions), positions + 1], np.int32)
    numbers = [_from_ranges(ranges) for _, ranges in files]
    sources = np.repeat(np.arange(len(files)), list(map(len, numbers)))
    return np.array([sources[positions], np.concatenate(numbers)[positions]], np.int32)


def _from_ranges(ranges: str) -> Numbers:
    ends = (each.split("-") for each in ranges.split(","))
    return np.concatenate([np.arange(int(first), int(last) + 1) for first, last in ends])
