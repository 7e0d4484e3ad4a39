"""A vocabulary of words and word pairs, held as integers."""

from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from benchbox_text.tallies import Integers, Tally, run_edges

_BASE = 2**31
_UNSEEN = _BASE - 1


@dataclass(frozen=True)
class Terms:
    """Words are numbered alphabetically, so sorted keys are in the order of scikit-learn's columns."""

    numbers: dict[str, int]
    keys: Integers
    """For each term, its first word's number times `_BASE`, plus its second word's if it has one."""

    @classmethod
    def of(cls, tallies: list[Tally]) -> "Terms":
        words = sorted(dict.fromkeys(chain.from_iterable(tally.words for tally in tallies)))
        numbers = {word: number for number, word in enumerate(words, start=1)}
        keys = np.concatenate([np.empty(0, np.int64), *(_keys(tally, numbers) for tally in tallies)])
        keys.sort()
        return cls(numbers, keys[run_edges(keys)[:-1]])

    def frequencies(self, tallies: list[Tally]) -> tuple[Integers, Integers]:
        """How many texts have each term, and how often it occurs in all."""
        texts, occurrences = np.zeros((2, len(self.keys)), np.int64)
        for tally in tallies:
            columns = self.keys.searchsorted(_keys(tally, self.numbers))
            texts[columns] += np.diff(tally.counts.indptr)
            occurrences[columns] += np.add.reduceat(tally.counts.data, tally.counts.indptr[:-1], dtype=np.int64)
        return texts, occurrences

    def only(self, columns: Integers) -> "Terms":
        keys = self.keys[columns]
        used = np.zeros(len(self.numbers) + 1, bool)
        used[keys // _BASE] = used[keys % _BASE] = True
        return Terms({word: number for word, number in self.numbers.items() if used[number]}, keys)

    def count(self, tally: Tally) -> csr_matrix:
        """A chunk's counts, with a column for each of these terms."""
        keys = _keys(tally, self.numbers)
        columns = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1).astype(np.int32)
        known = self.keys[columns] == keys
        counts = (tally.counts if known.all() else tally.counts[:, np.flatnonzero(known)]).tocsr()
        shape = (counts.shape[0], len(self.keys))
        return csr_matrix((counts.data, columns[known][counts.indices], counts.indptr), shape=shape)

    def names(self) -> NDArray[Any]:
        words = {number: word for word, number in self.numbers.items()}
        pairs = zip((self.keys // _BASE).tolist(), (self.keys % _BASE).tolist(), strict=True)
        return np.array([f"{words[one]} {words[two]}" if two else words[one] for one, two in pairs], dtype=object)


def _keys(tally: Tally, numbers: dict[str, int]) -> Integers:
    renumbered = np.fromiter(chain([0], map(numbers.get, tally.words, repeat(_UNSEEN))), np.int64)
    return renumbered[tally.first] * _BASE + renumbered[tally.second]
