"""Turns counts into TF-IDF, in place and in one compiled pass."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

import benchbox
from benchbox_text.counting import Counter, Counts, Integers, Kind, Unit, View

Floats = NDArray[np.floating[Any]]

_NORMS = {None: 0, "l1": 1, "l2": 2}


@cache
def load_compiled_code() -> None:
    """Count and weigh one word, so that loading or compiling the code is not taken for a featuriser's training time."""
    for dtype in np.float32, np.float64:
        counts = Counter([View(_as_letter, Unit.WORD, 1, 1)]).count(["word"], learn=True)
        idf = inverse_frequency(frequencies(counts, 1)[0], 1, dtype)
        weighed(only(counts, np.arange(1), 1), idf, sublinear=False, norm=None)


def _as_letter(character: str) -> tuple[str, Kind]:
    return character, Kind.LETTER


def frequencies(counts: Counts, terms: int) -> tuple[Integers, Integers]:
    """Count how many texts have each term, and how often it occurs in all."""
    found = np.zeros((terms, 2), np.int64)
    _add_up(counts.columns, counts.values, found)
    return found[:, 0], found[:, 1]


def only(counts: Counts, kept: Integers, terms: int) -> Counts:
    """Keep these columns, in this order. The counts that were given are used up."""
    new_columns = np.full(terms, -1, np.int32)
    new_columns[kept] = np.arange(len(kept))
    _renumber(*counts, new_columns)
    for entries in counts.columns, counts.values:
        entries.resize(counts.starts[-1], refcheck=False)
    return counts


def inverse_frequency(in_texts: Integers, texts: int, dtype: Any, smooth: bool = True) -> Floats:
    return np.asarray(np.log((texts + smooth) / (in_texts.astype(dtype) + smooth)) + 1)


def weighed(
    counts: Counts,
    idf: Floats,
    sublinear: bool,
    norm: str | None,
    lengths: Floats | None = None,
    openings: Floats | None = None,
) -> Counts:
    """Weigh counts as scikit-learn does, in the type of `idf`. The counts that were given are used up.

    `lengths` and `openings` have a number for each view: the length of its lines, and how many of a line's first
    entries are stressed.
    """
    by_count = np.arange(1, counts.values.max(initial=0) + 1, dtype=idf.dtype)
    if sublinear:
        by_count = np.log(by_count) + 1
    weights = (
        counts.values.view(idf.dtype)
        if idf.itemsize == counts.values.itemsize
        else np.empty_like(counts.values, idf.dtype)
    )
    lengths = np.ones(1) if lengths is None else lengths
    _weigh(*counts, by_count, idf, _NORMS[norm], lengths, np.zeros(1) if openings is None else openings, weights)
    return Counts(counts.starts, counts.columns, weights)


def as_matrix(counts: Counts, terms: int, views: int = 1) -> csr_matrix:
    """Make a matrix with a row for each text."""
    starts = counts.starts[::views].astype(np.int32 if len(counts.columns) < 2**31 else np.int64)
    return csr_matrix((counts.values, counts.columns, starts), shape=(len(starts) - 1, terms))


@benchbox.compiled()
def _add_up(columns: Integers, values: Integers, found: Integers) -> None:
    for at in range(len(columns)):
        found[columns[at], 0] += 1
        found[columns[at], 1] += values[at]


@benchbox.compiled()
def _renumber(starts: Integers, columns: Integers, values: Integers, new_columns: Integers) -> None:
    start = kept = 0
    for line in range(1, len(starts)):
        for at in range(start, starts[line]):
            column = new_columns[columns[at]]
            columns[kept], values[kept] = column, values[at]
            kept += column >= 0
        start, starts[line] = starts[line], kept


@benchbox.compiled(error_model="numpy")
def _weigh(
    starts: Integers,
    columns: Integers,
    values: Integers,
    by_count: Floats,
    idf: Floats,
    norm: int,
    lengths: Floats,
    openings: Floats,
    weights: Floats,
) -> None:
    for line in range(len(starts) - 1):
        start, stop = starts[line], starts[line + 1]
        own_columns, own_values, own = columns[start:stop], values[start:stop], weights[start:stop]
        for at in range(len(own)):
            own[at] = by_count[np.uint32(own_values[at] - 1)] * idf[np.uint32(own_columns[at])]
        opening = openings[line % len(openings)]
        if opening > 0:
            for at in range(len(own)):
                own[at] *= 1 + 2 / (1 + (at / opening) ** 2)  # From threefold at the start, to double at `opening`.
        if norm > 0:
            divisor = _norm(own, norm) / lengths[line % len(lengths)]
            for at in range(len(own)):
                own[at] /= divisor


@benchbox.compiled()
def _norm(weights: Floats, power: int) -> float:
    total = 0.0
    for weight in weights:
        total += weight * weight if power == 2 else weight
    return math.sqrt(total) if power == 2 else total
