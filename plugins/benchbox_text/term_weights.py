"""The `ngrams` featuriser: several ways to cut a text of any language into terms, each weighted by TF-IDF."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

import benchbox
from benchbox.features import is_in_unspaced_script
from benchbox_text.counting import Counter, Counts, Kind, Unit, View
from benchbox_text.weighting import as_matrix, frequencies, inverse_frequency, load_compiled_code, only, weighed

_EDGE = "\x02"
"""It stands at both ends of a text, so that pairs with it tell how the text starts and ends."""
_ZERO_WIDTH_SPACE = "\u200b"
_MANY_TEXTS = 1000
"""With this many, a term that only one of them has is dropped."""


def _as_written(character: str) -> tuple[str, Kind]:
    """Read a character in its plain form. Where no spaces end the words, each letter stands for a word."""
    plain = unicodedata.normalize("NFKC", character)
    character = plain if len(plain) == 1 else character
    category = unicodedata.category(character)
    if character.isspace() or character == _ZERO_WIDTH_SPACE:
        return character, Kind.GAP
    if category[0] == "M" or category == "Cf":
        return character, Kind.MARK
    return character, Kind.LETTER if character.isalnum() and not is_in_unspaced_script(character) else Kind.SINGLE


def _caseless(character: str) -> tuple[str, Kind]:
    plain, kind = _as_written(character)
    return plain.casefold()[0], kind


def _between_spaces(character: str) -> tuple[str, Kind]:
    plain, kind = _caseless(character)
    return plain, Kind.GAP if kind is Kind.GAP or plain == _EDGE else Kind.LETTER


class _Weighted(NamedTuple):
    view: View
    length: float
    """Beside the other views'."""
    opening: int
    """How many terms some twenty words have. A text tends to name its subject first, so those count for more."""


# benchmarks/classification-defaults.toml compares the views, without test rows.
_VIEWS = {
    "words": _Weighted(View(_caseless, Unit.WORD, 1, 2), length=0.8, opening=32),
    "style": _Weighted(View(_as_written, Unit.WORD, 1, 2), length=0.8, opening=32),
    "characters": _Weighted(View(_between_spaces, Unit.CHARACTER_IN_WORD, 3, 4), length=1, opening=160),
}


@dataclass(eq=False)
class TermWeights(benchbox.Estimator):
    """Gives the sublinear TF-IDF of some views of each text, side by side in rows of unit length."""

    views: tuple[str, ...]
    max_words: int | None

    def __post_init__(self) -> None:
        load_compiled_code()

    def fit(self, texts: list[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: list[str], labels: object = None) -> csr_matrix:
        prepared = self._prepared(texts)
        counter = Counter([_VIEWS[name].view for name in self.views])
        counts, hashes = counter.count(prepared, learn=True), counter.hashes
        in_texts, _ = frequencies(counts, len(hashes))
        kept = np.flatnonzero(in_texts >= min(2 if len(prepared) >= _MANY_TEXTS else 1, in_texts.max(initial=0)))
        if not len(kept):
            raise benchbox.BenchboxError("The training texts are all blank.")
        self.hashes_, self.idf_ = hashes[kept], inverse_frequency(in_texts[kept], len(prepared), np.float32)
        vars(self).pop("_parts", None)
        return self._matrix(only(counts, kept, len(hashes)))

    def transform(self, texts: list[str]) -> csr_matrix:
        return self._matrix(self._parts[0].count(self._prepared(texts)))

    def __getstate__(self) -> dict[str, Any]:
        return self.get_state()

    @cached_property
    def _parts(self) -> tuple[Counter, Any, Any]:
        """The counter of the learnt terms, and each view's length and opening."""
        views, lengths, openings = zip(*(_VIEWS[name] for name in self.views), strict=True)
        return Counter(views, self.hashes_), np.array(lengths) / np.linalg.norm(lengths), np.array(openings, float)

    def _prepared(self, texts: list[str]) -> list[str]:
        if self.max_words:
            texts = [" ".join(text.split(maxsplit=self.max_words)[: self.max_words]) for text in texts]
        return [f"{_EDGE}{unicodedata.normalize('NFC', text)}{_EDGE}" for text in texts]

    def _matrix(self, counts: Counts) -> csr_matrix:
        _, lengths, openings = self._parts
        return as_matrix(weighed(counts, self.idf_, True, "l2", lengths, openings), len(self.idf_), len(self.views))
