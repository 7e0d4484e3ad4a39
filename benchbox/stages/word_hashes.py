"""Cuts texts in any script into hashed words, without their numbers and ids, for finding near-copies.

There is no Python step for each word: a character becomes one byte, and a word's first eight are read as one integer.
"""

import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox.words import characters_per_word

Integers = NDArray[np.integer[Any]]

# The byte of a character. Each kind has a range of 64, to tell its characters apart.
_SEPARATOR, _LETTER, _DIGIT, _UNSPACED, _UNSPACED_START = 0, 1, 64, 128, 192
_UNKNOWN = _UNSPACED - 1
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_DIGIT_BITS = np.uint64(0x4040_4040_4040_4040)
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)
BATCH_WORDS = 50_000
_MOST_WORDS = 20_000_000
_FEWEST_AT_AN_END = 32
_SAMPLED_ONE_IN = 8


@dataclass(frozen=True)
class Words:
    """The words of many texts, end to end."""

    hashes: NDArray[np.uint32]
    lengths: Integers

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths

    def take(self, texts: Integers) -> "Words":
        lengths = self.lengths[texts]
        shifts = self.starts[texts] - (np.cumsum(lengths) - lengths)
        return Words(self.hashes[np.repeat(shifts, lengths) + np.arange(lengths.sum())], lengths)

    def without(self, positions: Integers) -> "Words":
        lost = np.bincount(self.texts_at(positions), minlength=len(self.lengths))
        return Words(np.delete(self.hashes, positions), self.lengths - lost)

    def texts_at(self, positions: Integers) -> Integers:
        return self.starts.searchsorted(positions, side="right") - 1

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each text, the sum of a value that each word has."""
        written = self.lengths > 0
        sums = np.add.reduceat(values, self.starts[written])
        by_text = np.zeros(len(self.lengths), sums.dtype)
        by_text[written] = sums
        return by_text

    def phrases(self, size: int) -> NDArray[np.uint64]:
        """A hash of the `size` words from each word on, or 0 where the text has fewer left."""
        phrases = self.hashes * _MIXER
        for step in range(1, size):
            phrases[:-step] += self.hashes[step:]
            phrases *= _MIXER
        for step in range(1, size):
            phrases[(self.starts + self.lengths - step)[self.lengths >= step]] = 0
        return phrases

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        """Equal for texts with the same words in the same order."""
        fingerprints = np.empty(len(self.lengths), np.uint64)
        for batch in batches(self.lengths):
            start, lengths = self.starts[batch.start], self.lengths[batch]
            part = Words(self.hashes[start : start + lengths.sum()], lengths)
            pairs = part.phrases(2)
            fingerprints[batch] = part.sums((pairs ^ pairs >> 29) + part.hashes)
        return fingerprints


def batches(lengths: Integers) -> Iterator[slice]:
    """Runs of texts whose words fit in a processor's cache."""
    starts = run_starts(np.cumsum(lengths) // BATCH_WORDS).tolist()
    return (slice(start, stop) for start, stop in pairwise([*starts, len(lengths)]))


def run_starts(ordered: Integers) -> Integers:
    """Where each run of equal values starts."""
    is_start = np.ones(len(ordered), bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_start)


def read_words(chunks: Iterable[list[str]], text_count: int) -> Words:
    """An id is a word with a digit that only one text has. In a huge corpus, the middle of a long text is sampled."""
    character_bytes = np.full(sys.maxunicode + 1, _UNKNOWN, np.uint8)
    at_each_end = max(_FEWEST_AT_AN_END, _MOST_WORDS // (2 * text_count))
    parts = [_sampled(_cut(chunk, character_bytes), at_each_end) for chunk in chunks]
    with_digit = [np.flatnonzero(part.hashes & 1 > 0) for part in parts]
    in_each_text = [
        np.unique([part.hashes[at], part.texts_at(at)], axis=1)[0] for part, at in zip(parts, with_digit, strict=True)
    ]
    hashes, text_counts = np.unique(np.concatenate(in_each_text), return_counts=True)
    for number, at in enumerate(with_digit):
        is_id = text_counts[hashes.searchsorted(parts[number].hashes[at])] == 1
        parts[number] = parts[number].without(at[is_id])
    return Words(np.concatenate([part.hashes for part in parts]), np.concatenate([part.lengths for part in parts]))


def _cut(texts: list[str], character_bytes: NDArray[np.uint8]) -> Words:
    """Numbers are left out. The lowest bit of a hash says whether the word has a digit."""
    points = np.frombuffer(" ".join(["", *texts, " " * 8]).encode("utf-32-le"), "<u4")
    codes = character_bytes.take(points)
    if len(new := np.unique(points[codes == _UNKNOWN])):
        character_bytes[new] = [_byte_of(chr(point)) for point in new.tolist()]
        codes = character_bytes.take(points)

    kinds = (codes > _SEPARATOR).view(np.uint8) + (codes >= _UNSPACED)
    cuts = np.flatnonzero((kinds[1:] != kinds[:-1]) | (codes[1:] >= _UNSPACED_START)) + 1
    is_word = np.flatnonzero(codes.take(cuts) != _SEPARATOR)
    starts = cuts.take(is_word)
    masks = _FIRST_BYTES.take(cuts.take(is_word + 1) - starts, mode="clip")
    values = np.ndarray(len(codes) - 7, "<u8", codes, strides=(1,))[starts] & masks

    unspaced = np.flatnonzero(codes.take(starts) >= _UNSPACED)
    digits = values & _DIGIT_BITS
    digits[unspaced] = 0
    values[unspaced] += points[starts[unspaced]].astype(np.uint64) << np.uint64(40)  # A byte is too little for Han.
    hashes = (values * _MIXER >> np.uint64(33)).astype(np.uint32) << 1 | (digits > 0)
    ends = np.cumsum([0, *map(len, texts)]) + np.arange(len(texts) + 1)
    words = Words(hashes, np.diff(starts.searchsorted(ends)))
    return words.without(np.flatnonzero(digits == masks & _DIGIT_BITS))


def _byte_of(character: str) -> int:
    """Where a script has no spaces, some of its characters start a word: so copies are cut at the same places."""
    category, point = unicodedata.category(character), ord(character)
    if category == "Nd":
        return _DIGIT + int(character)
    if category in ("So", "Cn"):  # An emoji is a word, even one too new for this Python to know.
        return _UNSPACED_START + point % 64
    if category[0] not in "LM":
        return _SEPARATOR
    if length := characters_per_word(character):
        return (_UNSPACED_START if point % 7 < 7 / length else _UNSPACED) + point % 64
    return _LETTER + point % 63


def _sampled(words: Words, at_each_end: int) -> Words:
    """The ends of each text whole. Between them, the same part of the vocabulary in every text."""
    if words.lengths.max() <= 2 * at_each_end:
        return words
    from_start = np.arange(len(words.hashes)) - np.repeat(words.starts, words.lengths)
    to_end = np.repeat(words.lengths, words.lengths) - from_start
    in_middle = (from_start >= at_each_end) & (to_end > at_each_end)
    return words.without(np.flatnonzero(in_middle & (words.hashes > 2**32 // _SAMPLED_ONE_IN)))
