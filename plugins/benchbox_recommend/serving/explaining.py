"""The terms that a query shares with a hit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from benchbox.features import english_stop_words, is_sparse, word_pattern


class Explainer(Protocol):
    def of_row(self, row: int) -> Any:
        """The terms of an article, in whatever form `shared` takes them."""

    def of_query(self, text: str, query: Any) -> Any:
        """The terms of any text, given also as features."""

    def shared(self, query: Any, rows: Sequence[int]) -> list[tuple[str, ...]]:
        """For each row, the terms that it has in common with the query."""


def explainer(transformer: Any, features: Any, texts: Any) -> Explainer:
    if not (is_sparse(features) and hasattr(transformer, "get_feature_names_out")):
        return ByWords.of(texts)
    from benchbox_recommend.serving.shared_features import ByFeatures  # Numba is slow to import.

    return ByFeatures(features, [str(name) for name in transformer.get_feature_names_out()])


@dataclass(frozen=True)
class ByWords:
    """For features without names: the words in both texts, other than English stop words, the most repeated first."""

    texts: Any
    stop_words: frozenset[str]

    @classmethod
    def of(cls, texts: Any) -> "ByWords":
        return cls(texts, english_stop_words())

    def of_row(self, row: int) -> Counter[str]:
        return self.of_query(self.texts[row].as_py())

    def of_query(self, text: str, query: Any = None) -> Counter[str]:
        return Counter(word for word in re.findall(word_pattern(), text.lower()) if word not in self.stop_words)

    def shared(self, query: Counter[str], rows: Sequence[int]) -> list[tuple[str, ...]]:
        return [_in_both(query, self.of_row(row)) for row in rows]


def _in_both(query: Counter[str], hit: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(query.keys() & hit.keys(), key=lambda word: (-query[word] * hit[word], word)))
