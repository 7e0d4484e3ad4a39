"""Three ways to cut a text into terms, each weighted by TF-IDF."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import regex
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

_WORDS = regex.compile(r"\w+").findall
WORDS_AND_MARKS = regex.compile(r"\w+|[^\w\s]").findall
_COMPACT_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]").search  # A character is a syllable.
_EDGE = "\n"  # With it no vocabulary is empty, and pairs with it tell how a text starts and ends.
_MANY_TEXTS = 10_000  # With this many, a term seen in only one costs more memory than it is worth.


@dataclass
class TermWeights:
    view: str
    max_words: int

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        if self.view == "characters":
            self.counter_: Any = _CharacterCounter()
        else:
            self.counter_ = _counter(partial(_tokens_and_pairs, self.view), 2 if len(texts) >= _MANY_TEXTS else 1)
        counts = self.counter_.fit_transform(self._openings(texts))
        self.weights_ = TfidfTransformer(sublinear_tf=True).fit(counts)
        return self.weights_.transform(counts, copy=False)

    def transform(self, texts: list[str]) -> Any:
        return self.weights_.transform(self.counter_.transform(self._openings(texts)), copy=False)

    def _openings(self, texts: list[str]) -> list[str]:
        return [" ".join(text.split(maxsplit=self.max_words)[: self.max_words]) for text in texts]


class _CharacterCounter:
    """Cuts up each distinct word once: texts by words, times words by pieces, is texts by pieces."""

    def __init__(self) -> None:
        self.pieces = _counter(_pieces)

    def fit_transform(self, texts: list[str]) -> Any:
        return self._count(texts, self.pieces.fit_transform)

    def transform(self, texts: list[str]) -> Any:
        return self._count(texts, self.pieces.transform)

    def _count(self, texts: list[str], cut: Any) -> Any:
        words = _counter(_spaced_words)
        counts = words.fit_transform(texts)
        return counts @ cut(list(words.get_feature_names_out()))


def _counter(analyser: Any, min_df: int = 1) -> CountVectorizer:
    return CountVectorizer(analyzer=analyser, min_df=min_df, dtype=np.float32)


def _tokens_and_pairs(view: str, text: str) -> list[str]:
    tokens = [_EDGE, *WORDS_AND_MARKS(text), _EDGE] if view == "style" else [_EDGE, *_WORDS(text.lower())]
    return tokens + list(map(" ".join, pairwise(tokens)))


def _spaced_words(text: str) -> list[str]:
    return text.lower().split() or [_EDGE]


def _pieces(word: str) -> list[str]:
    sizes = (1, 2, 3) if _COMPACT_SCRIPT(word) else (3, 4, 5)
    padded = f" {word} "
    return [padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1)]
