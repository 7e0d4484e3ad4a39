"""Classifies by the words that a text shares with each class."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_BATCH = 4096
_UNSEEN = 0  # The id of every unknown word. It has no weight in any class.


class WordOverlap:
    """A word weighs its count in a class plus one, or nothing if it never occurs there."""

    def fit(self, texts: Sequence[str], labels: NDArray[Any]) -> Self:
        by_class = defaultdict(list)
        for text, label in zip(texts, np.asarray(labels).tolist(), strict=True):
            by_class[label].append(text)
        counts = [Counter(_words(each)) for each in by_class.values()]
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
        words = self._ids(_words(texts))
        offsets = np.cumsum([0] + [text.count(" ") + 1 for text in texts])
        occurrences = csr_array((np.ones_like(words), words, offsets), shape=(len(texts), len(self.ids_) + 1))
        return np.asarray((occurrences @ self.weights_).toarray())

    def _ids(self, words: Iterator[str]) -> NDArray[np.int64]:
        return np.fromiter(map(self.ids_.get, words, repeat(_UNSEEN)), np.int64)


def _words(texts: Sequence[str]) -> Iterator[str]:
    return chain.from_iterable(text.split(" ") for text in texts)
