"""A vocabulary of words and word pairs, held as integers."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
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
        columns, known = self._find(_keys(tally, self.numbers))
        counts = (tally.counts if known.all() else tally.counts[:, np.flatnonzero(known)]).tocsr()
        shape = (counts.shape[0], len(self.keys))
        return csr_matrix((counts.data, columns[counts.indices], counts.indptr), shape=shape)

    def count_one(self, words: list[str]) -> csr_matrix:
        """One text's counts, without the fixed costs of a tally."""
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
        """The columns of the keys that are among these terms, and which keys those are."""
        columns = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        known = self.keys[columns] == keys
        return columns[known].astype(np.int32), known


def _keys(tally: Tally, numbers: dict[str, int]) -> Integers:
    renumbered = np.fromiter(chain([0], map(numbers.get, tally.words, repeat(_UNSEEN))), np.int64)
    return renumbered[tally.first] * _BASE + renumbered[tally.second]
