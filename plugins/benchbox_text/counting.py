"""Cuts texts into n-grams and counts them in one compiled pass, for `counts`, `tfidf` and `ngrams` alike.

A term is known by the 64-bit hash of its characters, so no Python string is made for it.
Two of ten million terms share a hash about once in 400,000 corpora.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import benchbox

Integers = NDArray[np.integer[Any]]
Hashes = NDArray[np.uint64]

_CHUNK_CHARACTERS = 1 << 20
_FIRST_ROOM = 400_000
"""Terms that a table has room for at once, if the texts are that long. Each time that it grows costs a copy."""
_CODE_POINTS = 0x110000
_SPACE = ord(" ")
# A character is held in the low bits of an integer, with its kind or its flags above.
_CODE_BITS = 24
_CODE = (1 << _CODE_BITS) - 1
_STARTS_TERM = 1 << _CODE_BITS  # An n-gram may start here.
_ENDS_UNIT = 2 << _CODE_BITS  # One of its n words or characters ends here.
_ENDS_TERMS = 4 << _CODE_BITS  # No n-gram goes on from here. Alone, it stands between spellings.
_ENDS_SHORT_WORD = 8 << _CODE_BITS  # What ends here is a term, though it has too few units.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT = np.dtype([("hash", np.uint64), ("column", np.int32), ("last_entry", np.int32)])


class Kind(IntEnum):
    """The part that a character plays in a word."""

    GAP = 1
    LETTER = 2
    MARK = 3
    """It joins the word before it, but starts none."""
    SINGLE = 4
    """It is a word by itself, with any marks that follow."""


class Unit(IntEnum):
    """What an n-gram is made of."""

    WORD = 0
    CHARACTER = 1
    CHARACTER_IN_WORD = 2
    """Each word has a space on either side, and no n-gram reaches past those."""


Reading = Callable[[str], tuple[str, Kind]]
"""Says which character to read in place of a given one, and of what kind it is."""


@dataclass(frozen=True)
class View:
    """One way to cut a text into terms."""

    reading: Reading
    unit: Unit
    shortest: int
    longest: int
    shortest_word: int = 1


class Counts(NamedTuple):
    """A CSR matrix with a line for each view of each text. A line's columns are in order of appearance."""

    starts: Integers
    columns: Integers
    values: NDArray[Any]


class Spellings(NamedTuple):
    """Many terms, without a Python string for each."""

    codes: Integers
    """Their code points, end to end."""
    ends: Integers

    @classmethod
    def of(cls, terms: Sequence[str]) -> "Spellings":
        return cls(_code_points(terms), _ends(terms))

    def strings(self) -> list[str]:
        joined = self.codes.tobytes().decode("utf-32-le", "surrogatepass")
        return [joined[start:end] for start, end in pairwise([0, *self.ends.tolist()])]

    def hashes(self) -> Hashes:
        """Hash each term, as a counter's first view would."""
        return _hash_each(self.codes, self.ends) if len(self.ends) else np.empty(0, np.uint64)

    def take(self, terms: Integers) -> "Spellings":
        ends = np.diff(self.ends, prepend=0)[terms].cumsum()
        codes = np.empty(ends[-1] if len(ends) else 0, np.uint32)
        _gather(self.codes, self.ends, terms, codes)
        return Spellings(codes, ends)

    def alphabetical_order(self) -> Integers:
        import pyarrow as pa
        import pyarrow.compute as pc

        # With the high byte first, the bytes sort as the characters do.
        buffers = [None, pa.py_buffer(np.append(0, 4 * self.ends)), pa.py_buffer(self.codes.astype(">u4"))]
        order = pc.sort_indices(pa.Array.from_buffers(pa.large_binary(), len(self.ends), buffers))
        return np.from_dlpack(order).astype(np.intp)


class Counter:
    """Counts the terms of a vocabulary, and can add those that it meets."""

    def __init__(self, views: Sequence[View], hashes: Hashes | None = None, stop_words: Sequence[str] = ()) -> None:
        self._readings = tuple(view.reading for view in views)
        self._views = np.array([(view.unit, view.shortest, view.longest, view.shortest_word) for view in views])
        self._terms_per_character = sum(3 * (view.longest - view.shortest + 1) for view in views)
        self._stop_words = np.sort(Spellings.of(stop_words).hashes())
        known = np.empty(0, np.uint64) if hashes is None else hashes
        self._use_table_for(known, room=len(known))
        self._spellings = np.empty(0, np.uint32)
        self._used = np.array([len(known), 0])
        """How many terms there are, and how many characters of their spellings."""

    @property
    def hashes(self) -> Hashes:
        """The hash of each column's term."""
        hashes = np.empty(self._used[0], np.uint64)
        _read_out(self._slots, hashes)
        return hashes

    def spellings(self) -> "Spellings":
        """Give the terms that were learnt with `spell`."""
        written = self._spellings[: self._used[1]]
        is_end = written == _ENDS_TERMS
        ends = np.flatnonzero(is_end)
        return Spellings(written[~is_end], ends - np.arange(len(ends)))

    def count(self, texts: Sequence[str], learn: bool = False, spell: bool = False) -> Counts:
        """Count the texts' terms. With `learn` a new term gets the next column, and otherwise it is ignored."""
        views = len(self._views)
        starts = np.zeros(len(texts) * views + 1, np.int64)
        columns, values = np.empty(0, np.int32), np.empty(0, np.int32)
        for first, codes, ends in _chunks(texts):
            if first:
                benchbox.progress("counting terms", first / len(texts))
            lines = starts[first * views : (first + len(ends)) * views + 1]
            found = self._count_chunk(codes, ends, lines, learn, spell)
            _extend(columns, found[0])
            _extend(values, found[1])
        return Counts(starts, columns, values)

    def _count_chunk(self, codes: Integers, ends: Integers, lines: Integers, learn: bool, spell: bool) -> Integers:
        """Give the entries' columns and counts, and fill in where each line ends."""
        alphabets = _alphabets(self._readings, codes)
        entries = np.empty((2, len(codes) * self._terms_per_character), np.int32)  # Most of it is never touched.
        text = (codes, ends, alphabets, self._views, self._stop_words, np.empty(3 * len(codes), np.uint32))
        done = 0
        while True:
            done = _count(*text, done, learn, spell, self._slots, self._spellings, self._used, lines, entries)
            if done == len(lines) - 1:
                return entries[:, : lines[-1] - lines[0]]
            if 2 * self._used[0] >= len(self._slots):
                self._use_table_for(self.hashes, room=max(len(self._slots) // 2, min(len(codes), _FIRST_ROOM)))
            else:
                self._spellings.resize(2 * len(self._spellings) + 1024, refcheck=False)

    def _use_table_for(self, hashes: Hashes, room: int) -> None:
        """Make a table with room for more than so many terms. It is never over half full."""
        self._slots = np.zeros(2 << int(room).bit_length(), _SLOT)
        _fill(self._slots, hashes)


def _chunks(texts: Sequence[str]) -> Iterator[tuple[int, Integers, Integers]]:
    """Yield runs of texts: the number of the first, their code points end to end, and where each text ends."""
    ends = _ends(texts)
    first = offset = 0
    while first < len(texts):
        last = max(first + 1, int(ends.searchsorted(offset + _CHUNK_CHARACTERS)))
        yield first, _code_points(texts[first:last]), ends[first:last] - offset
        first, offset = last, ends[last - 1]


def _code_points(texts: Sequence[str]) -> Integers:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)


def _ends(texts: Sequence[str]) -> Integers:
    return np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()


def _extend(array: Integers, more: Integers) -> None:
    """Append in place, so that a large matrix is never held twice."""
    size = len(array)
    array.resize(size + len(more), refcheck=False)
    array[size:] = more


def _alphabets(readings: tuple[Reading, ...], codes: Integers) -> Integers:
    """Give each view's reading of each code point. Only those that have been met are worked out."""
    tables = _tables(readings)
    known = tables[-1].take(codes)
    if not known.all():
        for code in np.flatnonzero(np.bincount(codes[known == 0])).tolist():
            for table, reading in zip(tables, readings, strict=True):
                character, kind = reading(chr(code))
                table[code] = ord(character) | kind << _CODE_BITS
    return tables


@cache
def _tables(readings: tuple[Reading, ...]) -> Integers:
    return np.zeros((len(readings), _CODE_POINTS), np.uint32)


@benchbox.compiled(inline="always")
def _seed(view: int) -> np.uint64:
    """Start a hash. Each view has its own terms, so each has its own start."""
    return _MULTIPLIER * np.uint64(2 * view + 1)


@benchbox.compiled(inline="always")
def _with_character(hashed: np.uint64, character: int) -> np.uint64:
    mixed = (hashed ^ np.uint64(character & _CODE)) * _MULTIPLIER
    return mixed ^ (mixed >> np.uint64(32))


@benchbox.compiled()
def _hash(characters: Integers, start: int, stop: int) -> np.uint64:
    hashed = _seed(0)
    for at in range(start, stop):
        hashed = _with_character(hashed, characters[at])
    return np.uint64(hashed)


@benchbox.compiled()
def _hash_each(codes: Integers, ends: Integers) -> Hashes:
    hashes = np.empty(len(ends), np.uint64)
    for term in range(len(ends)):
        hashes[term] = _hash(codes, ends[term - 1] if term else 0, ends[term])
    return hashes


@benchbox.compiled()
def _gather(codes: Integers, ends: Integers, terms: Integers, gathered: Integers) -> None:
    size = 0
    for term in terms:
        for at in range(ends[term - 1] if term else 0, ends[term]):
            gathered[size] = codes[at]
            size += 1


@benchbox.compiled(inline="always")
def _place(slots: Any, hashed: np.uint64) -> np.uint64:
    """Find the slot that has this hash, or else the empty one where it belongs."""
    last = np.uint64(len(slots) - 1)
    place = hashed & last
    while slots[place].hash != hashed and slots[place].hash != 0:
        place = (place + np.uint64(1)) & last
    return place


@benchbox.compiled()
def _fill(slots: Any, hashes: Hashes) -> None:
    for column in range(len(hashes)):
        slot = slots[_place(slots, hashes[column])]
        slot.hash, slot.column = hashes[column], column


@benchbox.compiled()
def _read_out(slots: Any, hashes: Hashes) -> None:
    for slot in slots:
        if slot.hash != 0:
            hashes[slot.column] = slot.hash


@benchbox.compiled()
def _cut(codes: Integers, alphabet: Integers, view: Integers, stop_words: Hashes, cut: Integers) -> int:
    """Write out a text so that each term is a run of its characters, with flags where those runs start and end."""
    unit, shortest, shortest_word = view[0], view[1], view[3]
    anywhere = _STARTS_TERM | _ENDS_UNIT
    if unit == Unit.CHARACTER:
        for at in range(len(codes)):
            cut[at] = codes[at] | anywhere
        return len(codes)
    flags = 0 if unit == Unit.WORD else anywhere
    at = size = 0
    while at < len(codes):
        first = alphabet[codes[at]]
        at += 1
        if first >> _CODE_BITS in (Kind.GAP.value, Kind.MARK.value):
            continue
        start = size
        cut[start] = _SPACE | flags
        cut[start + 1] = first & _CODE | flags
        size += 2
        while at < len(codes):
            following = alphabet[codes[at]]
            kind = following >> _CODE_BITS
            if kind != Kind.MARK.value and not kind == first >> _CODE_BITS == Kind.LETTER.value:
                break
            cut[size] = following & _CODE | flags
            at, size = at + 1, size + 1
        if size - start - 1 < shortest_word or (len(stop_words) and _has(stop_words, _hash(cut, start + 1, size))):
            size = start
            continue
        if unit == Unit.WORD:
            cut[start + 1] |= _STARTS_TERM
            cut[size - 1] |= _ENDS_UNIT
            continue
        cut[size] = _SPACE | anywhere | _ENDS_TERMS
        size += 1
        if size - start < shortest:  # As in scikit-learn, such a word is one term.
            cut[size - 1] |= _ENDS_SHORT_WORD
            for inside in range(start + 1, size):
                cut[inside] &= ~_STARTS_TERM
    return size


@benchbox.compiled()
def _has(ordered: Hashes, hashed: np.uint64) -> bool:
    low, high = 0, len(ordered) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < hashed else (low, middle)
    return bool(ordered[low] == hashed)


@benchbox.compiled()
def _count(
    codes: Integers,
    ends: Integers,
    alphabets: Integers,
    views: Integers,
    stop_words: Hashes,
    cut: Integers,
    first_line: int,
    learn: bool,
    spell: bool,
    slots: Any,
    spellings: Integers,
    used: Integers,
    lines: Integers,
    entries: Integers,
) -> int:
    """Count from `first_line` on. Returns the line that it reached, stopping early if the table or spellings fill."""
    columns, values = entries[0], entries[1]
    for line in range(first_line, len(lines) - 1):
        text, view = divmod(line, len(views))
        shortest, longest = views[view, 1], views[view, 2]
        size = _cut(codes[ends[text - 1] if text else 0 : ends[text]], alphabets[view], views[view], stop_words, cut)
        first_entry = entry = lines[line] - lines[0]
        for start in range(size):
            if not cut[start] & _STARTS_TERM:
                continue
            hashed, units = _seed(view), 0
            for at in range(start, size):
                character = cut[at]
                hashed = _with_character(hashed, character)
                if not character & _ENDS_UNIT:
                    continue
                units += 1
                if units >= shortest or character & _ENDS_SHORT_WORD:
                    slot = slots[_place(slots, hashed)]
                    if slot.hash == 0 and learn:
                        if 2 * used[0] >= len(slots) or (spell and used[1] + at - start + 2 > len(spellings)):
                            return line
                        slot.hash, slot.column = hashed, used[0]
                        used[0] += 1
                        if spell:
                            used[1] = _spell(cut[start : at + 1], spellings, used[1])
                    if slot.hash != 0:
                        # The slot's note may be from any earlier text, so it is checked.
                        if first_entry <= slot.last_entry < entry and columns[slot.last_entry] == slot.column:
                            values[slot.last_entry] += 1
                        else:
                            columns[entry], values[entry], slot.last_entry = slot.column, 1, entry
                            entry += 1
                if units == longest or character & _ENDS_TERMS:
                    break
        lines[line + 1] = lines[0] + entry
    return len(lines) - 1


@benchbox.compiled()
def _spell(term: Integers, spellings: Integers, size: int) -> int:
    for at in range(len(term)):
        spellings[size + at] = term[at] & _CODE
    spellings[size + len(term)] = _ENDS_TERMS
    return size + len(term) + 1
