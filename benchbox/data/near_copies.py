"""Finds the texts that are near-copies of each other, from hashes of their words.

There is no Python step for each word: a character becomes one byte, and a word's first eight are read as one integer.

1. Texts with the same words, numbers and ids aside, have one *wording*.
2. An index of three-word phrases gives each wording a few candidates.
3. A candidate is linked if the two share much and differ little, boilerplate aside.
4. Linked wordings form a group, unless it turns out to be a template.

Every step compares whole numbers, in the order of the texts' hashes, so neither machine nor row order matters.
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

from benchbox._utils.words import characters_per_word
from benchbox.data.table import UNLABELLED, first_rows

Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# The byte of a character. Each kind has a range of 64, to tell its characters apart.
_SEPARATOR, _LETTER, _DIGIT, _UNSPACED, _UNSPACED_START = 0, 1, 64, 128, 192
_UNKNOWN = _UNSPACED - 1
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_DIGIT_BITS = np.uint64(0x4040_4040_4040_4040)
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)
_BATCH_WORDS = 50_000
_MOST_WORDS = 20_000_000
_FEWEST_AT_AN_END = 32
_SAMPLED_ONE_IN = 8
_FEWEST_WORDS = 3  # With fewer, the numbers are the content.
_FEW_TEXTS = 10  # A phrase in more texts than this may be boilerplate, and a larger group a template.
_FEWEST_COMMON_WORDS = 8  # Unrelated texts often share fewer, if those are words that many texts have.
_LONGEST_NAME = 4  # Words. A longer gap in a template holds content.
_LONGEST_SIGNATURE = 300  # Words. Without a limit, one huge text could be read again for each short one.
_CANDIDATES = 3
_LONGEST_CHAIN = 4
_SIZE_BITS = 6  # A vote says how many wordings have its phrase, as far as fits in these.
_COUNT_BITS = 20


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
        for batch in _batches(self.lengths):
            start = self.starts[batch.start]
            lengths = self.lengths[batch]
            part = Words(self.hashes[start : start + lengths.sum()], lengths)
            pairs = part.phrases(2)
            fingerprints[batch] = part.sums((pairs ^ pairs >> 29) + part.hashes)
        return fingerprints


def _batches(lengths: Integers) -> Iterator[slice]:
    """Runs of texts whose words fit in a processor's cache."""
    starts = _run_starts(np.cumsum(lengths) // _BATCH_WORDS).tolist()
    return (slice(start, stop) for start, stop in pairwise([*starts, len(lengths)]))


def _run_starts(ordered: Integers) -> Integers:
    """Where each run of equal values starts."""
    is_start = np.ones(len(ordered), bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_start)


def read_words(chunks: Iterable[list[str]], text_count: int) -> Words:
    """Hash the texts' words, less numbers and ids.

    An id is a word with a digit that only one text has. In a huge corpus, the middle of a long text is sampled.
    """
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
    """Cut texts into hashed words. Numbers are left out. The lowest bit of a hash says whether the word has a digit."""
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
    """Return the byte for a character.

    Where a script has no spaces, some of its characters start a word: so copies are cut at the same places.
    """
    category = unicodedata.category(character)
    point = ord(character)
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


def near_copy_ids(words: Words, copies: Integers, labels: Integers) -> NDArray[np.int32]:
    """For each row, the first row of its group. `copies` is the same for plain copies, which always share a group."""
    _, examples, wording_of_row = np.unique(words.fingerprints, return_index=True, return_inverse=True)
    index = _Index.of(words, examples)
    links, is_close = _links(words, examples, index)
    originals = np.flatnonzero(copies == np.arange(len(copies)))

    def group(links: Integers) -> tuple[Integers, Flags]:
        groups = _connect(len(examples), links)
        in_template = _templates(groups[wording_of_row], originals, labels)
        return groups, in_template[groups]

    # A template gives up its loosest links first, since it may have true near-copies within it.
    is_kept = np.ones_like(is_close)
    groups, in_template = group(links)
    for is_spared in is_close, False:
        if in_template.any():
            is_kept &= is_spared | ~in_template[links].any(axis=0)
            groups, in_template = group(links[:, is_kept])
    stands_alone = in_template[wording_of_row] | (words.lengths < _FEWEST_WORDS)
    return first_rows(np.where(stands_alone, len(examples) + copies, groups[wording_of_row]))


@dataclass(frozen=True)
class _Index:
    """The three-word phrases that several wordings have."""

    wording_bits: int
    phrases: Integers
    """Sorted, without their lowest `wording_bits`."""
    sizes: Integers
    """How many wordings have each."""
    candidates: Integers
    """Two rows of wordings: the pairs that are worth comparing."""

    @classmethod
    def of(cls, words: Words, examples: Integers) -> "_Index":
        """Index the phrases and find candidates. A phrase votes to pair each of its wordings with its first."""
        bits = len(examples).bit_length()
        lengths = words.lengths[examples]
        phrases = []
        sizes = []
        votes = []
        unshared = lengths - 2
        for keys in _sorted_keys(words, examples, bits):
            shared = _with_shared_phrase(keys, bits)
            starts = _run_starts(shared >> bits)
            wordings = (shared % 2**bits).astype(np.int64)
            size = np.diff(starts, append=len(shared))
            firsts = np.repeat(wordings[starts], size)
            weights = np.repeat(np.minimum(size, 2**_SIZE_BITS - 1), size)
            votes.append(((wordings << bits | firsts) << _SIZE_BITS | weights)[wordings != firsts])
            phrases.append(shared[starts] >> bits)
            sizes.append(size.astype(np.int32))
            np.subtract.at(unshared, wordings, 1)
        candidates = _candidates(np.concatenate(votes), bits, lengths, unshared)
        return cls(bits, np.concatenate(phrases), np.concatenate(sizes), candidates)

    def spread(self, words: Words) -> Integers:
        """How many wordings have the phrase that starts at each word: 0 where none starts."""
        phrases = words.phrases(3)
        wanted, inverse = np.unique(phrases >> self.wording_bits, return_inverse=True)  # Sorted, for a quick search.
        found = self.phrases.searchsorted(wanted).clip(max=len(self.phrases) - 1)
        sizes = np.where(self.phrases[found] == wanted, self.sizes[found], wanted > 0)
        return sizes.astype(np.int64)[inverse]


def _sorted_keys(words: Words, examples: Integers, wording_bits: int) -> list[NDArray[np.uint64]]:
    """Every phrase with its wording in its lowest bits, in batches that each have all the keys of their phrases."""
    keys = np.empty(len(words.hashes), np.uint64)
    filled = 0
    for batch in _batches(words.lengths[examples]):
        part = words.take(examples[batch])
        phrases = part.phrases(3)
        wordings = np.repeat(np.arange(batch.start, batch.stop, dtype=np.uint64), part.lengths)
        found = (phrases >> wording_bits << wording_bits | wordings)[phrases > 0]
        keys[filled : filled + len(found)] = found
        filled += len(found)
    keys = keys[:filled]
    keys.sort()
    return np.split(keys, keys.searchsorted(keys[::_BATCH_WORDS] >> wording_bits << wording_bits))


def _with_shared_phrase(keys: NDArray[np.uint64], wording_bits: int) -> NDArray[np.uint64]:
    """Of sorted keys, once each, those whose phrase is in another wording too."""
    differences = keys[1:] ^ keys[:-1]
    as_next = np.flatnonzero((differences > 0) & (differences < 2**wording_bits))
    shared = np.column_stack([keys[as_next], keys[as_next + 1]]).ravel()
    return shared.take(_run_starts(shared))


def _candidates(votes: Integers, wording_bits: int, lengths: Integers, unshared: Integers) -> Integers:
    """For each wording, the few others with most votes, and from the rarest phrases."""
    votes.sort()
    repeats = np.flatnonzero(votes[1:] ^ votes[:-1] < 2**_SIZE_BITS)  # One vote is too few.
    starts = _run_starts(votes[repeats] >> _SIZE_BITS)
    counts = 1 + np.diff(starts, append=len(repeats))
    packed, rarest = np.divmod(votes[repeats[starts]], 2**_SIZE_BITS)
    pairs = np.array(np.divmod(packed, 2**wording_bits))
    is_likely = 3 * counts >= unshared[pairs].max(axis=0)
    is_likely &= lengths[pairs].max(axis=0) <= 2 * lengths[pairs].min(axis=0) + _LONGEST_SIGNATURE
    pairs = pairs[:, is_likely]
    strengths = ((counts << _SIZE_BITS) // rarest)[is_likely]
    pairs = pairs[:, np.lexsort((-strengths, pairs[0]))]
    places = np.arange(pairs.shape[1]) - pairs[0].searchsorted(pairs[0])
    return pairs[:, places < _CANDIDATES]


def _links(words: Words, examples: Integers, index: _Index) -> tuple[Integers, Flags]:
    """The pairs of wordings that are near-copies, and which of them share text that few others have."""
    pairs = index.candidates
    is_close, is_loose = np.zeros((2, pairs.shape[1]), bool)
    rows = examples[pairs]
    is_rare = _rare_words(words)
    for batch in _batches(words.lengths[rows].sum(axis=0)):
        part = words.take(rows[:, batch].T.ravel())
        is_close[batch], is_loose[batch] = _compare_pairs(
            part, index.spread(part), is_rare[part.hashes >> 32 - _COUNT_BITS]
        )
    is_link = is_close | is_loose
    return pairs[:, is_link], is_close[is_link]


def _rare_words(words: Words) -> Flags:
    """By the top bits of its hash, whether a word occurs less than once in 50 texts."""
    counts = np.zeros(2**_COUNT_BITS, np.int32)
    for start in range(0, len(words.hashes), _BATCH_WORDS):
        np.add.at(counts, words.hashes[start : start + _BATCH_WORDS] >> 32 - _COUNT_BITS, np.int32(1))
    return counts <= (len(words.lengths) - 1) // 50


def _compare_pairs(words: Words, spread: Integers, is_rare: Flags) -> tuple[Flags, Flags]:
    """For texts laid out pair by pair: whether they are near-copies by rare text, and whether by text of any kind."""
    text_of_word = np.repeat(np.arange(len(words.lengths), dtype=np.uint64), words.lengths)
    is_matched = _covered(_in_both(words.phrases(2), text_of_word), 2)

    def by_pair(values: NDArray[Any]) -> Integers:
        return words.sums(values).reshape(-1, 2)

    def compare(is_boilerplate: Flags) -> tuple[Flags, Integers, Flags]:
        """Whether each pair is alike, how many words it shares, and which differ. Boilerplate counts as neither."""
        is_shared = is_matched & _covered(~is_boilerplate & (spread > 0), 3)
        is_changed = ~is_matched & ~_covered(is_boilerplate, 3)
        shared = by_pair(is_shared).min(axis=1)
        rare = by_pair(is_shared & is_rare).min(axis=1)
        return by_pair(is_changed).max(axis=1) <= _allowed_changes(shared, rare), shared, is_changed

    is_close, _, _ = compare(spread > _FEW_TEXTS)

    # What many texts share may be one much-copied text, or a template, whose content comes in one stretch.
    is_common = is_matched & (spread > 1)
    usual_spread = words.sums(spread * is_common) // np.maximum(words.sums(is_common), 1)
    is_alike, shared, is_changed = compare(spread > np.maximum(3 * usual_spread, _FEW_TEXTS)[text_of_word])
    has_content = by_pair(_in_long_stretch(is_changed, words)).any(axis=1)
    return is_close, is_alike & (shared >= _FEWEST_COMMON_WORDS) & ~has_content


def _in_long_stretch(is_changed: Flags, words: Words) -> Flags:
    """The changed words that follow `_LONGEST_NAME` others in their text."""
    places = np.arange(len(is_changed)) - np.repeat(words.starts, words.lengths)
    return ~_covered(~is_changed, _LONGEST_NAME + 1) & (places >= _LONGEST_NAME)


def _allowed_changes(shared: Integers, rare: Integers) -> Integers:
    """How many words may differ, given how many are shared and how many of those are rare. Below 0, none will do.

    In a short text of everyday words, one word is the difference between two questions.
    """
    by_shared = np.select([shared < 5, shared < 7], [-1, 0], shared - 4)
    by_rare = np.where(rare < 4, -1, rare - 1)
    return np.asarray(np.minimum(np.maximum(by_shared, by_rare), np.maximum(8, shared // 2)))


def _in_both(phrases: NDArray[np.uint64], text_of_word: NDArray[np.uint64]) -> Flags:
    """Whether the other text of its pair has each phrase too."""
    keys = text_of_word >> 1 << 41 | phrases >> 24 << 1 | text_of_word & 1
    ordered = np.sort(keys)
    is_found: Flags = ordered.take(ordered.searchsorted(keys ^ 1), mode="clip") == keys ^ 1
    return is_found & (phrases > 0)


def _covered(starts: Flags, size: int) -> Flags:
    """The words of the phrases that start at these words."""
    covered = starts.copy()
    for step in range(1, size):
        covered[step:] |= starts[:-step]
    return covered


def _connect(count: int, links: Integers) -> Integers:
    """Each wording joins the first one within a few links of it, so that a chain falls into short pieces."""
    groups = np.arange(count)
    for _ in range(_LONGEST_CHAIN):
        np.minimum.at(groups, links.ravel(), groups[links[::-1].ravel()])
    return groups


def _templates(groups: Integers, originals: Integers, labels: Integers) -> Flags:
    """Which groups have many texts, and are a tenth of the corpus, a whole class, or of no one class.

    What varies in such a group is its content, and to keep it whole would leave little to split.
    """
    sizes = np.bincount(groups[originals], minlength=len(groups))
    is_large = sizes > _FEW_TEXTS
    rows = np.flatnonzero(is_large[groups] & (labels != UNLABELLED))
    (owners, classes), counts = np.unique([groups[rows], labels[rows]], axis=1, return_counts=True)
    commonest = np.zeros(len(sizes), np.int64)
    np.maximum.at(commonest, owners, counts)
    is_mixed = 4 * commonest < 3 * np.bincount(groups[rows], minlength=len(sizes))
    is_class = np.zeros(len(sizes), bool)
    is_class[owners[counts == np.bincount(labels[labels != UNLABELLED])[classes]]] = True
    return is_large & (is_mixed | is_class | (10 * sizes > len(originals)))
