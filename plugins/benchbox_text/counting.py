"""Cuts texts into terms, and counts words and word pairs with no Python step for each token."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_matrix

Integers = NDArray[np.integer[Any]]

# Small enough that two word numbers and a row number fit in one 64-bit integer.
_CHUNK_CHARACTERS = 8_000_000
_CHUNK_ROWS = 65_536
_SEPARATORS_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))

_BASE = 2**31
_UNSEEN = _BASE - 1


@dataclass(frozen=True)
class Analyser:
    """Cuts a text into terms as scikit-learn's vectorisers do."""

    unit: str
    """`word`, `char`, or `char_wb` for characters within words."""
    pattern: str
    stop_words: tuple[str, ...]
    ngram_range: tuple[int, int]
    lowercase: bool
    strip_accents: str | None

    @cached_property
    def tokenise(self) -> Callable[[str], list[str]]:
        return re.compile(self.pattern).findall

    @cached_property
    def _stopped(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def preprocess(self, text: str) -> str:
        if self.lowercase:
            text = text.lower()
        if not self.strip_accents or text.isascii():
            return text
        text = unicodedata.normalize("NFKD", text)
        if self.strip_accents == "ascii":
            return text.encode("ascii", "ignore").decode()
        return "".join(character for character in text if not unicodedata.combining(character))

    def words(self, text: str) -> list[str]:
        return [word for word in self.tokenise(self.preprocess(text)) if word not in self._stopped]

    def terms(self, text: str) -> list[str]:
        shortest, longest = self.ngram_range
        sizes = range(shortest, longest + 1)
        if self.unit == "word":
            words = self.words(text)
            return [" ".join(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1)]
        text = re.sub(r"\s\s+", " ", self.preprocess(text))
        if self.unit == "char":
            return [text[at : at + size] for size in sizes for at in range(len(text) - size + 1)]
        terms = []
        for word in text.split():
            padded = f" {word} "
            found = [padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1)]
            terms += found or [padded]
        return terms


@dataclass(frozen=True)
class ChunkCounts:
    """The terms of one chunk, in alphabetical order, with their count in each text."""

    words: list[str]
    """Sorted, and numbered from 1."""
    first: Integers
    """The number of each term's first word."""
    second: Integers
    """The number of each term's second word, or 0 for a term of one word."""
    counts: csc_array


@dataclass(frozen=True)
class ChunkCounter:
    """Counts the words and word pairs that an analyser would find, a chunk of texts at a time."""

    analyser: Analyser

    def count_chunks(self, texts: Sequence[str]) -> Iterator[ChunkCounts]:
        for chunk in _chunks(texts):
            words, numbers, rows = self._read(chunk)
            word_bits, row_bits = len(words).bit_length(), (len(chunk) - 1).bit_length()
            occurrences = np.concatenate(list(self._occurrences(numbers, rows, word_bits, row_bits)))
            terms, counts = _count(occurrences, row_bits, len(chunk))
            yield ChunkCounts(words, (terms >> word_bits).astype(np.int32), _low_bits(terms, word_bits), counts)

    def _read(self, texts: Sequence[str]) -> tuple[list[str], Integers, Integers]:
        """Return the distinct words, then the number and the row of every token.

        Arrow cuts at ASCII separators only. Each distinct piece that is not ASCII goes through the real tokeniser,
        so that Arrow's idea of a letter never has to agree with Python's.
        """
        prepared = map(self.analyser.preprocess, texts)
        spaced = [text.encode(errors="replace").translate(_SEPARATORS_TO_SPACES) for text in prepared]
        split = pc.ascii_split_whitespace(_arrow_strings(spaced))
        pieces = split.values.dictionary_encode()
        words, numbers_by_piece = self._number(pieces.dictionary)
        tokens = numbers_by_piece.take(pieces.indices)
        lengths = np.diff(_to_numpy(tokens.offsets)[_to_numpy(split.offsets)])
        return words, _to_numpy(tokens.values).astype(np.int64), np.repeat(np.arange(len(texts)), lengths)

    def _number(self, pieces: pa.Array) -> tuple[list[str], pa.ListArray]:
        """Return the words in these pieces, and the numbers of those in each."""
        unsure = pc.invert(pc.string_is_ascii(pieces))
        tokenised = [" ".join(self.analyser.tokenise(piece)).encode() for piece in pieces.filter(unsure).to_pylist()]
        tokens = pc.ascii_split_whitespace(pc.replace_with_mask(pieces, unsure, _arrow_strings(tokenised)))
        distinct = tokens.values.unique()
        stopped = pc.is_in(distinct, _arrow_strings([word.encode() for word in self.analyser.stop_words]))
        one = _arrow_integers(np.ones(1))[0]
        words = distinct.filter(pc.and_not(pc.greater(pc.utf8_length(distinct), one), stopped)).sort()
        numbers = pc.add(pc.index_in(tokens.values, words), one)
        known = _to_numpy(numbers.is_valid().cast(pa.int8()))
        offsets = np.append(0, known.cumsum())[_to_numpy(tokens.offsets)]
        shared = list(map(sys.intern, words.to_pylist()))  # One copy of each word, however many chunks have it.
        return shared, pa.ListArray.from_arrays(_arrow_integers(offsets), numbers.drop_null())

    def _occurrences(self, numbers: Integers, rows: Integers, word_bits: int, row_bits: int) -> Iterator[Integers]:
        """Yield each occurrence of a term as one integer: first word, second word, row."""
        singles = numbers << (word_bits + row_bits) | rows
        if 1 in self.analyser.ngram_range:
            yield singles
        if 2 in self.analyser.ngram_range:
            yield (singles[:-1] | numbers[1:] << row_bits)[rows[:-1] == rows[1:]]


# Arrow's own conversions import pandas wherever it is installed. These three do not.


def _arrow_strings(encoded: list[bytes]) -> pa.Array:
    offsets = np.fromiter(chain([0], map(len, encoded)), np.int64).cumsum()
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def _arrow_integers(values: NDArray[Any]) -> pa.Array:
    return pa.Array.from_buffers(pa.int32(), len(values), [None, pa.py_buffer(values.astype(np.int32))])


def _to_numpy(integers: pa.Array) -> NDArray[Any]:
    return np.from_dlpack(integers)


def _run_edges(ordered: Integers) -> Integers:
    """Find where each run of equal values starts, and where the last one ends."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def _count(occurrences: Integers, row_bits: int, row_count: int) -> tuple[Integers, csc_array]:
    """Count the occurrences. One sort groups them by term and then by row, which is the layout of a CSC matrix."""
    occurrences.sort()
    edges = _run_edges(occurrences)
    cells, counts = occurrences[edges[:-1]], np.diff(edges)
    terms = cells >> row_bits
    columns = _run_edges(terms).astype(np.int32)
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    matrix = csc_array((narrow, _low_bits(cells, row_bits), columns), shape=(row_count, len(columns) - 1))
    return terms[columns[:-1]], matrix


def _low_bits(values: Integers, bits: int) -> Integers:
    return (values & (1 << bits) - 1).astype(np.int32)


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield runs of texts that are within both limits. A longer text is a chunk by itself."""
    offsets, start = np.cumsum([0, *map(len, texts)]), 0
    while start < len(texts):
        fitting = int(offsets.searchsorted(offsets[start] + _CHUNK_CHARACTERS, side="right")) - 1
        stop = max(start + 1, min(fitting, start + _CHUNK_ROWS))
        yield texts[start:stop]
        start = stop


@dataclass(frozen=True)
class Terms:
    """Holds a vocabulary of words and word pairs as integers.

    Words are numbered alphabetically, so sorted keys are in the order of scikit-learn's columns.
    """

    numbers: dict[str, int]
    keys: Integers
    """For each term, its first word's number times `_BASE`, plus its second word's if it has one."""

    @classmethod
    def of(cls, chunks: list[ChunkCounts]) -> "Terms":
        words = sorted(dict.fromkeys(chain.from_iterable(chunk.words for chunk in chunks)))
        numbers = {word: number for number, word in enumerate(words, start=1)}
        keys = np.concatenate([np.empty(0, np.int64), *(_keys(chunk, numbers) for chunk in chunks)])
        keys.sort()
        return cls(numbers, keys[_run_edges(keys)[:-1]])

    def frequencies(self, chunks: list[ChunkCounts]) -> tuple[Integers, Integers]:
        """Count how many texts have each term, and how often it occurs in all."""
        texts, occurrences = np.zeros((2, len(self.keys)), np.int64)
        for chunk in chunks:
            columns = self.keys.searchsorted(_keys(chunk, self.numbers))
            texts[columns] += np.diff(chunk.counts.indptr)
            occurrences[columns] += np.add.reduceat(chunk.counts.data, chunk.counts.indptr[:-1], dtype=np.int64)
        return texts, occurrences

    def only(self, columns: Integers) -> "Terms":
        keys = self.keys[columns]
        used = np.zeros(len(self.numbers) + 1, bool)
        used[keys // _BASE] = used[keys % _BASE] = True
        return Terms({word: number for word, number in self.numbers.items() if used[number]}, keys)

    def count(self, chunk: ChunkCounts) -> csr_matrix:
        """Give a chunk's counts, with a column for each of these terms."""
        columns, known = self._find(_keys(chunk, self.numbers))
        counts = (chunk.counts if known.all() else chunk.counts[:, np.flatnonzero(known)]).tocsr()
        shape = (counts.shape[0], len(self.keys))
        return csr_matrix((counts.data, columns[counts.indices], counts.indptr), shape=shape)

    def count_one(self, words: list[str]) -> csr_matrix:
        """Count one text, without the fixed costs of counting a chunk."""
        numbers = [self.numbers.get(word, _UNSEEN) for word in words]
        counts = Counter([one * _BASE for one in numbers] + [one * _BASE + two for one, two in pairwise(numbers)])
        keys = sorted(counts)
        columns, known = self._find(np.array(keys, np.int64))
        values = np.array([counts[key] for key in keys], np.int64)[known]
        return csr_matrix((values, columns, np.array([0, len(columns)], np.int32)), shape=(1, len(self.keys)))

    def names(self) -> NDArray[Any]:
        words = {number: word for word, number in self.numbers.items()}
        pairs = zip((self.keys // _BASE).tolist(), (self.keys % _BASE).tolist(), strict=True)
        return np.array([f"{words[one]} {words[two]}" if two else words[one] for one, two in pairs], dtype=object)

    def _find(self, keys: Integers) -> tuple[Integers, NDArray[np.bool_]]:
        """Find the columns of the keys that are among these terms, and which keys those are."""
        columns = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        known = self.keys[columns] == keys
        return columns[known].astype(np.int32), known


def _keys(chunk: ChunkCounts, numbers: dict[str, int]) -> Integers:
    renumbered = np.fromiter(chain([0], map(numbers.get, chunk.words, repeat(_UNSEEN))), np.int64)
    return renumbered[chunk.first] * _BASE + renumbered[chunk.second]
