"""Classifies by the words that a text shares with each class, from a table of words or from a Bloom filter."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import benchbox

_BATCH = 4096
_UNSEEN = 0  # The id of every unknown word. It has no weight in any class.

_BITS_PER_KEY, _HASHES = 10, 7  # A full filter then wrongly says yes about once in 120 times.
Hashes = NDArray[np.uint64]


@dataclass(eq=False)
class WordOverlap(benchbox.Estimator):
    """Sums word weights. A word weighs its count in a class plus one, or nothing if it never occurs there."""

    bigrams: bool
    bloom_bytes: int | None
    """The size of a Bloom filter to keep in place of the words and their weights."""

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
        self.table_: BloomTable | None = None
        if self.bloom_bytes:
            self.table_ = BloomTable.of(list(self.ids_), self.weights_[_UNSEEN + 1 :], self.bloom_bytes)
            del self.ids_, self.weights_
        return self

    def predict(self, texts: Sequence[str]) -> NDArray[Any]:
        """Pick the class with the highest sum. A tie goes to the one seen first in training."""
        winners = np.empty(len(texts), np.intp)
        for start in range(0, len(texts), _BATCH):
            winners[start : start + _BATCH] = self._sums(texts[start : start + _BATCH]).argmax(axis=1)
        return self.first_seen_[winners]

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        return state | {"table_": vars(self.table_)} if state.get("table_") else state

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        table = {"table_": BloomTable(**state["table_"])} if state.get("table_") else {}
        return super().from_state(state | table, version)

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
        """Return each term's row in a table of weights, and the table."""
        if self.table_ is None:
            return self._ids(terms), self.weights_
        rows: dict[str, int] = {}
        ids = np.array([rows.setdefault(term, len(rows)) for term in terms])
        return ids, self.table_.weights(list(rows))

    def _terms(self, text: str) -> list[str]:
        words = text.split(" ")
        return [*words, *map(" ".join, pairwise(words))] if self.bigrams else words

    def _ids(self, words: Iterable[str]) -> NDArray[np.int64]:
        return np.fromiter(map(self.ids_.get, words, repeat(_UNSEEN)), np.int64)


@dataclass(frozen=True)
class BloomTable:
    """Holds a table of word weights in one Bloom filter.

    A filter only says yes or no, so a weight takes a key for each doubling: (word, class, 0), (word, class, 1)...
    An overfull filter would say yes to everything. So it takes the heaviest weights, for as long as they fit.
    """

    classes: int
    levels: int
    bits: NDArray[np.uint8]

    @classmethod
    def of(cls, words: Sequence[str], weights: csr_array, size: int) -> Self:
        entries = weights.tocoo()
        order = np.argsort(-entries.data, kind="stable")
        doublings = np.log2(entries.data[order]).astype(np.intp)
        fits = np.cumsum(doublings) <= size * 8 // _BITS_PER_KEY
        keys, doublings = _keys(_hashes(words)[entries.row[order[fits]]], entries.col[order[fits]]), doublings[fits]
        table = cls(weights.shape[1], levels=int(doublings.max(initial=0)), bits=np.zeros(size, np.uint8))
        for level in range(table.levels):
            for byte, mask in table._places(keys[doublings > level], level):
                np.bitwise_or.at(table.bits, byte, mask)
        return table

    def weights(self, words: Sequence[str]) -> csr_array:
        """Look up a matrix of words by classes, each weight rounded down to a power of two."""
        keys = _keys(_hashes(words)[:, None], np.arange(self.classes)).ravel()
        weights, present = np.zeros(len(keys), np.int64), np.arange(len(keys))
        for level in range(self.levels):
            answers = [self.bits[byte] & mask for byte, mask in self._places(keys[present], level)]
            present = present[np.all(answers, axis=0)]
            weights[present] = 2 << level
        return csr_array(weights.reshape(len(words), self.classes))

    def _places(self, keys: Hashes, level: int) -> Iterator[tuple[Hashes, NDArray[np.uint8]]]:
        for number in range(level * _HASHES, (level + 1) * _HASHES):
            byte, bit = np.divmod(_scrambled(keys + np.uint64(number)) % np.uint64(8 * len(self.bits)), 8)
            yield byte, (1 << bit).astype(np.uint8)


def _hashes(words: Sequence[str]) -> Hashes:
    digests = (blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<u8")


def _keys(words: Hashes, classes: NDArray[Any]) -> Hashes:
    return _scrambled(words + classes.astype(np.uint64))


def _scrambled(numbers: Hashes) -> Hashes:
    """Mix the bits, with the finaliser of SplitMix64."""
    numbers = (numbers ^ numbers >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(numbers ^ numbers >> 31, np.uint64)
