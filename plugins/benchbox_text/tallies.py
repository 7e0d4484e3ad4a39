"""Counts the words and word pairs in a chunk of texts, with no Python step for each token."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csc_array

Integers = NDArray[np.integer[Any]]

# Small enough that two word numbers and a row number fit in one 64-bit integer.
_CHUNK_CHARACTERS = 8_000_000
_CHUNK_ROWS = 65_536
_SEPARATORS_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))


@dataclass(frozen=True)
class Tally:
    """The terms of one chunk, in alphabetical order, with their count in each text."""

    words: list[str]
    """Sorted, and numbered from 1."""
    first: Integers
    """The number of each term's first word."""
    second: Integers
    """The number of each term's second word, or 0 for a term of one word."""
    counts: csc_array


@dataclass(frozen=True)
class Tallier:
    """Reads texts as a scikit-learn word analyser does, with that analyser's own steps."""

    preprocess: Callable[[str], str]
    tokenise: Callable[[str], list[str]]
    stop_words: frozenset[str]
    ngram_range: tuple[int, int]

    def tallies(self, texts: Sequence[str]) -> Iterator[Tally]:
        for chunk in _chunks(texts):
            words, numbers, rows = self._read(chunk)
            word_bits, row_bits = len(words).bit_length(), (len(chunk) - 1).bit_length()
            occurrences = np.concatenate(list(self._occurrences(numbers, rows, word_bits, row_bits)))
            terms, counts = _count(occurrences, row_bits, len(chunk))
            yield Tally(words, (terms >> word_bits).astype(np.int32), _low_bits(terms, word_bits), counts)

    def words(self, text: str) -> list[str]:
        return [word for word in self.tokenise(self.preprocess(text)) if word not in self.stop_words]

    def _read(self, texts: Sequence[str]) -> tuple[list[str], Integers, Integers]:
        """The distinct words, then the number and the row of every token.

        Arrow cuts at ASCII separators only. Each distinct piece that is not ASCII goes through the real tokeniser,
        so that Arrow's idea of a letter never has to agree with Python's.
        """
        spaced = [self.preprocess(text).encode(errors="replace").translate(_SEPARATORS_TO_SPACES) for text in texts]
        split = pc.ascii_split_whitespace(pa.array(spaced, pa.large_binary()).view(pa.large_string()))
        pieces = split.values.dictionary_encode()
        words, numbers_by_piece = self._number(pieces.dictionary)
        tokens = numbers_by_piece.take(pieces.indices)
        lengths = np.diff(tokens.offsets.to_numpy()[split.offsets.to_numpy()])
        return words, tokens.values.to_numpy().astype(np.int64), np.repeat(np.arange(len(texts)), lengths)

    def _number(self, pieces: pa.Array) -> tuple[list[str], pa.ListArray]:
        """The words in these pieces, and the numbers of those in each."""
        unsure = pc.invert(pc.string_is_ascii(pieces))
        tokenised = [" ".join(self.tokenise(piece)) for piece in pieces.filter(unsure).to_pylist()]
        tokens = pc.ascii_split_whitespace(pc.replace_with_mask(pieces, unsure, pa.array(tokenised, pieces.type)))
        distinct = tokens.values.unique()
        stopped = pc.is_in(distinct, pa.array(self.stop_words, pieces.type))
        words = distinct.filter(pc.and_not(pc.greater(pc.utf8_length(distinct), 1), stopped)).sort()
        numbers = pc.add(pc.index_in(tokens.values, words), np.int32(1))
        offsets = np.append(0, numbers.is_valid().to_numpy(zero_copy_only=False).cumsum())[tokens.offsets.to_numpy()]
        shared = list(map(sys.intern, words.to_pylist()))  # One copy of each word, however many chunks have it.
        return shared, pa.ListArray.from_arrays(offsets.astype(np.int32), numbers.drop_null())

    def _occurrences(self, numbers: Integers, rows: Integers, word_bits: int, row_bits: int) -> Iterator[Integers]:
        """Each occurrence of a term as one integer: first word, second word, row."""
        singles = numbers << (word_bits + row_bits) | rows
        if 1 in self.ngram_range:
            yield singles
        if 2 in self.ngram_range:
            yield (singles[:-1] | numbers[1:] << row_bits)[rows[:-1] == rows[1:]]


def run_edges(ordered: Integers) -> Integers:
    """Where each run of equal values starts, and where the last one ends."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def _count(occurrences: Integers, row_bits: int, row_count: int) -> tuple[Integers, csc_array]:
    """One sort groups the occurrences by term and then by row, which is the layout of a CSC matrix."""
    occurrences.sort()
    edges = run_edges(occurrences)
    cells, counts = occurrences[edges[:-1]], np.diff(edges)
    terms = cells >> row_bits
    columns = run_edges(terms).astype(np.int32)
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    matrix = csc_array((narrow, _low_bits(cells, row_bits), columns), shape=(row_count, len(columns) - 1))
    return terms[columns[:-1]], matrix


def _low_bits(values: Integers, bits: int) -> Integers:
    return (values & (1 << bits) - 1).astype(np.int32)


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Runs of texts that are within both limits. A longer text is a chunk by itself."""
    offsets, start = np.cumsum([0, *map(len, texts)]), 0
    while start < len(texts):
        fitting = int(offsets.searchsorted(offsets[start] + _CHUNK_CHARACTERS, side="right")) - 1
        stop = max(start + 1, min(fitting, start + _CHUNK_ROWS))
        yield texts[start:stop]
        start = stop
