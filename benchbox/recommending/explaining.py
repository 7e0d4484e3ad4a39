"""The terms that a query shares with a hit."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from benchbox.recommending import vectors

Weights = dict[Any, float]
"""A weight for each term, under whatever key its explainer uses."""

_WORD = re.compile(r"\w\w+")


@dataclass(frozen=True)
class ByFeatures:
    """Where features are named terms: those in both, ordered by what each adds to the dot product."""

    features: Any
    names: list[str]

    def of_row(self, row: int) -> Weights:
        return _weights(self.features, row)

    def of_query(self, text: str, query: Any) -> Weights:
        return _weights(query, 0)

    def shared(self, query: Weights, row: int) -> tuple[str, ...]:
        hit = _weights(self.features, row)
        parts = sorted([(-query[column] * hit[column], self.names[column]) for column in query.keys() & hit.keys()])
        return tuple([name for part, name in parts if part < 0])


@dataclass(frozen=True)
class ByWords:
    """For other features: the words in both texts, other than English stop words, the most repeated first."""

    texts: Any
    stop_words: frozenset[str]

    @classmethod
    def of(cls, texts: Any) -> "ByWords":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return cls(texts, ENGLISH_STOP_WORDS)

    def of_row(self, row: int) -> Weights:
        return self.of_query(self.texts[row].as_py())

    def of_query(self, text: str, query: Any = None) -> Weights:
        return dict(Counter(word for word in _WORD.findall(text.lower()) if word not in self.stop_words))

    def shared(self, query: Weights, row: int) -> tuple[str, ...]:
        hit = self.of_row(row)
        return tuple(sorted(query.keys() & hit.keys(), key=lambda word: (-query[word] * hit[word], word)))


Explainer = ByFeatures | ByWords


def explainer(transformer: Any, features: Any, texts: Any) -> Explainer:
    if vectors.is_sparse(features) and hasattr(transformer, "get_feature_names_out"):
        return ByFeatures(features, [str(name) for name in transformer.get_feature_names_out()])
    return ByWords.of(texts)


def _weights(matrix: Any, row: int) -> Weights:
    entries = slice(matrix.indptr.item(row), matrix.indptr.item(row + 1))
    return dict(zip(matrix.indices[entries].tolist(), matrix.data[entries].tolist(), strict=True))
