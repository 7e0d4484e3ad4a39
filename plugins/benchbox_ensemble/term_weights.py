"""The `ngrams` featuriser: three ways to cut a text into terms, each weighted by TF-IDF."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import regex

import benchbox
from benchbox.features import count_new_terms, count_terms, weigh_terms

_WORDS = regex.compile(r"\w+").findall
WORDS_AND_MARKS = regex.compile(r"\w+|[^\w\s]").findall
_COMPACT_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]").search  # A character is a syllable.
_EDGE = "\n"  # With it no vocabulary is empty, and pairs with it tell how a text starts and ends.
_MANY_TEXTS = 10_000  # With this many, a term seen in only one costs more memory than it is worth.


@dataclass(eq=False)
class TermWeights(benchbox.Estimator):
    """Gives the sublinear TF-IDF of one view of each text's opening, in rows of unit length."""

    view: str
    max_words: int

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> Any:
        if self.view == "characters":
            words, occurrences = self._count_words(texts)
            terms, pieces = count_new_terms(map(_pieces, words), np.float32)
            counts = occurrences @ pieces
        else:
            terms, counts = count_new_terms(self._tokens(texts), np.float32)
            if len(texts) >= _MANY_TEXTS:
                kept = np.flatnonzero(np.bincount(counts.indices) > 1)
                terms, counts = [terms[column] for column in kept.tolist()], counts[:, kept]
        self.vocabulary_ = {term: column for column, term in enumerate(terms)}
        in_texts = np.bincount(counts.indices, minlength=len(terms)).astype(np.float32)
        self.idf_ = np.log((len(texts) + 1) / (in_texts + 1)) + 1
        return weigh_terms(counts, self.idf_, sublinear=True, norm="l2")

    def transform(self, texts: list[str]) -> Any:
        if self.view == "characters":
            words, occurrences = self._count_words(texts)
            counts = occurrences @ count_terms(map(_pieces, words), self.vocabulary_, np.float32)
        else:
            counts = count_terms(self._tokens(texts), self.vocabulary_, np.float32)
        return weigh_terms(counts, self.idf_, sublinear=True, norm="l2")

    def _count_words(self, texts: list[str]) -> tuple[list[str], Any]:
        """Count words, so that each is cut up only once: texts by words, times words by pieces, is texts by pieces."""
        return count_new_terms(map(_spaced_words, self._openings(texts)), np.float32)

    def _tokens(self, texts: list[str]) -> Iterator[list[str]]:
        return (_tokens_and_pairs(self.view, text) for text in self._openings(texts))

    def _openings(self, texts: list[str]) -> Iterator[str]:
        return (" ".join(text.split(maxsplit=self.max_words)[: self.max_words]) for text in texts)


def _tokens_and_pairs(view: str, text: str) -> list[str]:
    tokens = [_EDGE, *WORDS_AND_MARKS(text), _EDGE] if view == "style" else [_EDGE, *_WORDS(text.lower())]
    return tokens + list(map(" ".join, pairwise(tokens)))


def _spaced_words(text: str) -> list[str]:
    return text.lower().split() or [_EDGE]


def _pieces(word: str) -> list[str]:
    sizes = (1, 2, 3) if _COMPACT_SCRIPT(word) else (3, 4, 5)
    padded = f" {word} "
    return [padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1)]
