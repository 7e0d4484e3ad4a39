"""Learns skip-gram word vectors from texts in any script."""

import sys
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import regex

import benchbox

LONGEST_SENTENCE = 10_000  # gensim silently ignores the words after this many.
WORDS_TO_READ = 10_000_000
FEWEST_EPOCHS, MOST_EPOCHS = 5, 40

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A run of letters, marks and digits; or, in a script that puts no space between words, one character.
_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|[{_UNSPACED}]\p{{M}}*", regex.VERSION1)


@dataclass(eq=False)
class SkipGram(benchbox.Estimator):
    """Turns texts into the ids of their known words. It keeps only the vectors, so transforming needs no gensim."""

    vector_size: int
    window: int
    min_count: int
    epochs: int | None
    lowercase: bool
    seed: int

    def fit(self, texts: Iterable[str], y: object = None) -> Self:
        self._learn(list(self._split(texts)))
        return self

    def transform(self, texts: Iterable[str]) -> benchbox.Sequences:
        return self._encode(self._split(texts))

    def fit_transform(self, texts: Iterable[str], y: object = None) -> benchbox.Sequences:
        documents = list(self._split(texts))
        self._learn(documents)
        return self._encode(documents)

    def _split(self, texts: Iterable[str]) -> Iterator[list[str]]:
        return (split_words(text, self.lowercase) for text in texts)

    def _learn(self, documents: list[list[str]]) -> None:
        from gensim.models import Word2Vec

        counts = Counter(chain.from_iterable(documents))
        if not counts:
            raise benchbox.BenchboxError(
                "word2vec found no words in the training texts. Check the text column and the preprocessor."
            )
        model = Word2Vec(
            sg=1,
            vector_size=self.vector_size,
            window=self.window,
            min_count=min(self.min_count, max(counts.values())),
            seed=self.seed,
            workers=1,  # Threads race to update the vectors, so no two runs would agree.
        )
        model.build_vocab_from_freq(counts)
        epochs = self.epochs or min(max(WORDS_TO_READ // counts.total(), FEWEST_EPOCHS), MOST_EPOCHS)
        model.train(_Passes(documents, epochs), total_words=counts.total(), epochs=epochs)
        self.vocabulary_ = {word: index + 1 for word, index in model.wv.key_to_index.items()}
        self.embeddings_ = np.pad(model.wv.vectors, ((1, 0), (0, 0)))

    def _encode(self, documents: Iterable[list[str]]) -> benchbox.Sequences:
        ids, offsets = array("i"), [0]
        for words in documents:
            ids.extend(filter(None, map(self.vocabulary_.get, words)))
            offsets.append(len(ids))
        return benchbox.Sequences(np.array(ids, np.int32), np.array(offsets, np.int64), self.embeddings_)


@dataclass
class _Passes:
    """Feeds the corpus to gensim, once an epoch."""

    documents: list[list[str]]
    epochs: int
    finished: int = 0

    def __iter__(self) -> Iterator[list[str]]:
        benchbox.progress(f"epoch {self.finished + 1}/{self.epochs}", self.finished / self.epochs)
        for words in self.documents:
            for start in range(0, len(words), LONGEST_SENTENCE):
                yield words[start : start + LONGEST_SENTENCE]
        self.finished += 1


def split_words(text: str, lowercase: bool) -> list[str]:
    text = unicodedata.normalize("NFC", text.lower() if lowercase else text)
    # Interned, a corpus costs a pointer for each word rather than a string.
    return list(map(sys.intern, _WORD.findall(text)))
