"""scikit-learn's text vectorisers, with a faster way to the same matrix."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack
from sklearn.base import BaseEstimator
from sklearn.feature_extraction import text as sklearn_text
from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l1, inplace_csr_row_normalize_l2

import benchbox
from benchbox.features import word_pattern
from benchbox_text.tallies import Integers, Tallier, Tally
from benchbox_text.terms import Terms

_SCIKIT_LEARN_WORDS = r"(?u)\b\w\w+\b"
_SLICE = 1_000_000
_NORMALISE = {"l1": inplace_csr_row_normalize_l1, "l2": inplace_csr_row_normalize_l2}


def build(params: dict[str, Any], weighted: bool) -> Any:
    """The fast vectoriser where it covers these parameters, else scikit-learn's own."""
    plain = (PlainTfidf if weighted else PlainCounts)(**params).set_params(dtype=np.dtype(params["dtype"]).type)
    if plain.token_pattern is None and plain.analyzer == "word":
        plain.set_params(token_pattern=word_pattern())
    if isinstance(plain.stop_words, tuple):
        plain.set_params(stop_words=list(plain.stop_words))
    try:
        plain._validate_params()
        plain._validate_ngram_range()
    except ValueError as error:
        raise benchbox.BenchboxError(str(error)) from error
    usual_words = plain.analyzer == "word" and plain.token_pattern in (word_pattern(), _SCIKIT_LEARN_WORDS)
    if not (usual_words and plain.vocabulary is None and set(plain.ngram_range) <= {1, 2}):
        return plain
    return FastTfidf(plain) if weighted else FastCounts(plain)


class PlainCounts(sklearn_text.CountVectorizer):
    """scikit-learn's own, except that its ties at `max_features` fall the same way on every processor."""

    def _limit_features(self, counts: Any, vocabulary: dict[str, int], high: int, low: int, limit: int | None) -> Any:
        counts = super()._limit_features(counts, vocabulary, high, low, None)
        if limit is None:
            return counts
        terms, kept = sorted(vocabulary), _commonest(np.bincount(counts.indices, counts.data), limit)
        vocabulary.clear()
        vocabulary.update((terms[old], new) for new, old in enumerate(kept.tolist()))
        return counts[:, kept]


class PlainTfidf(sklearn_text.TfidfVectorizer, PlainCounts):
    """The same, weighted."""


class FastCounts(BaseEstimator):
    """Gives the matrix that `settings`, a scikit-learn vectoriser that is never fitted, would give."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def fit(self, texts: Iterable[str], labels: object = None) -> Self:
        self._learn(list(texts))
        return self

    def fit_transform(self, texts: Iterable[str], labels: object = None) -> csr_matrix:
        return self._values(self._count(_drain(self._learn(list(texts)))))

    def transform(self, texts: Iterable[str]) -> csr_matrix:
        texts, tallier = list(texts), self._tallier()
        if len(texts) == 1:
            return self._values(self.terms_.count_one(tallier.words(texts[0])))
        return self._values(self._count(tallier.tallies(texts)))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return self.terms_.names()

    def _tallier(self) -> Tallier:
        settings = self.settings
        stop_words = frozenset(settings.get_stop_words() or ())
        return Tallier(settings.build_preprocessor(), settings.build_tokenizer(), stop_words, settings.ngram_range)

    def _learn(self, texts: list[str]) -> list[Tally]:
        tallies, counted = [], 0
        for tally in self._tallier().tallies(texts):
            tallies.append(tally)
            counted += tally.counts.shape[0]
            benchbox.progress("counting terms", counted / len(texts))
        terms = Terms.of(tallies)
        if not len(terms.keys):
            raise benchbox.BenchboxError(
                "The training texts have no terms: a word needs two letters or digits and must not be a stop word. "
                "Try a lighter preprocessor, or analyzer=char_wb."
            )
        in_texts, occurrences = terms.frequencies(tallies)
        kept = self._select(in_texts, in_texts if self.settings.binary else occurrences, len(texts))
        self.terms_ = terms.only(kept)
        self._learn_weights(in_texts[kept], len(texts))
        return tallies

    def _select(self, in_texts: Integers, occurrences: Integers, text_count: int) -> Integers:
        settings = self.settings
        low, high = (df if isinstance(df, int) else df * text_count for df in (settings.min_df, settings.max_df))
        kept = np.flatnonzero((in_texts >= low) & (in_texts <= high))
        if not len(kept):
            raise benchbox.BenchboxError(
                f"No term is within min_df={settings.min_df} and max_df={settings.max_df} "
                f"in the {text_count:,} training texts. Lower min_df or raise max_df."
            )
        if settings.max_features is None:
            return kept
        return kept[_commonest(occurrences[kept], settings.max_features)]

    def _count(self, tallies: Iterable[Tally]) -> csr_matrix:
        no_rows = csr_matrix((0, len(self.terms_.keys)), dtype=np.uint8)
        return vstack([no_rows, *map(self.terms_.count, tallies)], format="csr")

    def _values(self, counts: csr_matrix) -> csr_matrix:
        counts.data = (np.ones_like if self.settings.binary else np.asarray)(counts.data, dtype=self.settings.dtype)
        return self._weigh(counts)

    def _learn_weights(self, in_texts: Integers, text_count: int) -> None:
        """Plain counts have none."""

    def _weigh(self, counts: csr_matrix) -> csr_matrix:
        return counts


class FastTfidf(FastCounts):
    """Weights in place: TfidfTransformer's checks would cost more than the rest of the work on one text."""

    def _learn_weights(self, in_texts: Integers, text_count: int) -> None:
        smoothing = int(self.settings.smooth_idf)
        self.idf_ = np.log((text_count + smoothing) / (in_texts.astype(self.settings.dtype) + smoothing)) + 1

    def _weigh(self, counts: csr_matrix) -> csr_matrix:
        if self.settings.sublinear_tf:
            np.log(counts.data, out=counts.data)
            counts.data += 1
        if self.settings.use_idf:
            for start in range(0, counts.nnz, _SLICE):
                counts.data[start : start + _SLICE] *= self.idf_[counts.indices[start : start + _SLICE]]
        if self.settings.norm:
            _NORMALISE[self.settings.norm](counts)
        return counts


def _commonest(occurrences: NDArray[Any], count: int) -> Integers:
    """The columns of the commonest terms. A tie goes to the earlier column, which is the first in the alphabet."""
    return np.sort(np.argsort(-occurrences, kind="stable")[:count])


def _drain(tallies: list[Tally]) -> Iterator[Tally]:
    """Lets go of each tally once it is used, so that the tallies and the matrix are never both whole."""
    while tallies:
        yield tallies.pop(0)
