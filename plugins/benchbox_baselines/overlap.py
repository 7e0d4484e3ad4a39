"""Classifies by the words that a text shares with each class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from benchbox_baselines.bloom import BloomTable

_BATCH = 4096
_UNSEEN = 0  # The id of every unknown word. It has no weight in any class.


class WordOverlap:
    """A word weighs its count in a class plus one, or nothing if it never occurs there."""

    def __init__(self, bigrams: bool) -> None:
        self.bigrams = bigrams

    def fit(self, texts: Sequence[str], labels: NDArray[Any]) -> Self:
        by_class = defaultdict(list)
        for text, label in zip(texts, np.asarray(labels).tolist(), strict=True):
            by_class[label].append(text)
        counts = [Counter(chain.from_iterable(map(self._terms, each))) for each in by_class.values()]
        spread = Counter(chain.from_iterable(counts))
        telling = (word for word, classes in spread.items() if classes < len(counts))
        self.ids_ = {word: number for number, word in enumerate(telling, start=_UNSEEN + 1)}
        self.weights_ = self._weigh(counts)
        self.first_seen_ = np.array(list(by_class))
        self.classes_ = np.sort(self.first_seen_)
        return self

    def predict(self, texts: Sequence[str]) -> NDArray[Any]:
        """The class with the highest sum. A tie goes to the one seen first in training."""
        winners = np.empty(len(texts), np.intp)
        for start in range(0, len(texts), _BATCH):
            winners[start : start + _BATCH] = self._sums(texts[start : start + _BATCH]).argmax(axis=1)
        return self.first_seen_[winners]

    def _weigh(self, counts: list[Counter[str]]) -> csr_array:
        words = self._ids(chain.from_iterable(counts))
        classes = np.repeat(np.arange(len(counts)), [len(each) for each in counts])
        weights = np.fromiter(chain.from_iterable(each.values() for each in counts), np.int64) + 1
        kept = words != _UNSEEN
        return csr_array((weights[kept], (words[kept], classes[kept])), shape=(len(self.ids_) + 1, len(counts)))

    def _sums(self, texts: Sequence[str]) -> NDArray[np.int64]:
        terms = list(map(self._terms, texts))
        ids, weights = self._look_up(list(chain.from_iterable(terms)))
        offsets = np.cumsum([0, *map(len, terms)])
        occurrences = csr_array((np.ones_like(ids), ids, offsets), shape=(len(texts), weights.shape[0]))
        return np.asarray((occurrences @ weights).toarray())

    def _look_up(self, terms: list[str]) -> tuple[NDArray[np.int64], csr_array]:
        """Each term's row in a table of weights, and the table."""
        return self._ids(terms), self.weights_

    def _terms(self, text: str) -> list[str]:
        words = text.split(" ")
        return [*words, *map(" ".join, pairwise(words))] if self.bigrams else words

    def _ids(self, words: Iterable[str]) -> NDArray[np.int64]:
        return np.fromiter(map(self.ids_.get, words, repeat(_UNSEEN)), np.int64)


class BloomOverlap(WordOverlap):
    """Keeps a Bloom filter of `size` bytes in place of the words and their weights."""

    def __init__(self, bigrams: bool, size: int) -> None:
        super().__init__(bigrams)
        self.size = size

    def fit(self, texts: Sequence[str], labels: NDArray[Any]) -> Self:
        super().fit(texts, labels)
        self.table_ = BloomTable(list(self.ids_), self.weights_[_UNSEEN + 1 :], self.size)
        del self.ids_, self.weights_
        return self

    def _look_up(self, terms: list[str]) -> tuple[NDArray[np.int64], csr_array]:
        rows: dict[str, int] = {}
        ids = np.array([rows.setdefault(term, len(rows)) for term in terms])
        return ids, self.table_.weights(list(rows))
