"""A table of word weights, squeezed into one Bloom filter."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_BITS_PER_KEY, _HASHES = 10, 7  # A full filter then wrongly says yes about once in 120 times.
Hashes = NDArray[np.uint64]


class BloomTable:
    """A filter only says yes or no, so a weight takes a key for each doubling: (word, class, 0), (word, class, 1)...

    An overfull filter would say yes to everything. So it takes the heaviest weights, for as long as they fit.
    """

    def __init__(self, words: Sequence[str], weights: csr_array, size: int) -> None:
        entries, self.classes = weights.tocoo(), weights.shape[1]
        order = np.argsort(-entries.data, kind="stable")
        doublings = np.log2(entries.data[order]).astype(np.intp)
        fits = np.cumsum(doublings) <= size * 8 // _BITS_PER_KEY
        keys, doublings = _keys(_hashes(words)[entries.row[order[fits]]], entries.col[order[fits]]), doublings[fits]
        self.levels, self.bits = int(doublings.max(initial=0)), np.zeros(size, np.uint8)
        for level in range(self.levels):
            for byte, mask in self._places(keys[doublings > level], level):
                np.bitwise_or.at(self.bits, byte, mask)

    def weights(self, words: Sequence[str]) -> csr_array:
        """Words by classes, each weight rounded down to a power of two."""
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
    """The finaliser of SplitMix64."""
    numbers = (numbers ^ numbers >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(numbers ^ numbers >> 31, np.uint64)
