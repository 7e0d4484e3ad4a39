"""The `counts` and `tfidf` featurisers, which give the matrices that scikit-learn's would."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

import benchbox
from benchbox.features import english_stop_words
from benchbox_text import counting
from benchbox_text.analysis import Analyser
from benchbox_text.counting import Counter, Integers, Spellings
from benchbox_text.weighting import as_matrix, frequencies, inverse_frequency, load_compiled_code, only, weighed


@dataclass(eq=False)
class Counts(benchbox.Estimator):
    """Counts terms. The columns are in alphabetical order, unless a vocabulary gives another."""

    ngram_range: tuple[int, int]
    max_features: int | None
    min_df: int | float
    max_df: int | float
    stop_words: str | tuple[str, ...] | None
    lowercase: bool
    strip_accents: str | None
    analyzer: str
    token_pattern: str | None
    vocabulary: tuple[str, ...] | None
    binary: bool
    dtype: str

    def __post_init__(self) -> None:
        self._check()
        load_compiled_code()

    def fit(self, texts: Iterable[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: Iterable[str], labels: object = None) -> csr_matrix:
        self._check()
        self.analyser_ = self._analyser()
        vars(self).pop("_counter", None)
        prepared = self.analyser_.prepared(texts)
        if self.vocabulary is not None:
            self.terms_ = Spellings.of(self.vocabulary)
            counts = self._counter.count(prepared)
            self._learn_weights(frequencies(counts, len(self.vocabulary))[0], len(prepared))
            return self._matrix(counts)
        counter = self.analyser_.counter()
        counts, terms = counter.count(prepared, learn=True, spell=True), counter.spellings()
        in_texts, occurrences = frequencies(counts, len(terms.ends))
        kept = self._select(terms, in_texts, occurrences, len(prepared))
        self.terms_ = terms.take(kept)
        self._learn_weights(in_texts[kept], len(prepared))
        return self._matrix(only(counts, kept, len(terms.ends)))

    def transform(self, texts: Iterable[str]) -> csr_matrix:
        return self._matrix(self._counter.count(self.analyser_.prepared(texts)))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.array(self.terms_.strings(), object)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_counter"}

    def get_state(self) -> dict[str, Any]:
        if not hasattr(self, "analyser_"):
            return super().get_state()
        return super().get_state() | {"analyser_": asdict(self.analyser_), "terms_": self.terms_.strings()}

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        if "analyser_" in state:
            state = state | {"analyser_": Analyser(**state["analyser_"]), "terms_": Spellings.of(state["terms_"])}
        return super().from_state(state, version)

    @cached_property
    def _counter(self) -> Counter:
        return self.analyser_.counter(self.terms_.hashes())

    def _check(self) -> None:
        shortest, longest = self.ngram_range
        if not 1 <= shortest <= longest:
            raise benchbox.BenchboxError(f"ngram_range={self.ngram_range} should be from 1 up, the shortest first.")
        if self.max_features is not None and self.max_features < 1:
            raise benchbox.BenchboxError(f"max_features={self.max_features} should be 1 or more, or None.")
        for name, limit in ("min_df", self.min_df), ("max_df", self.max_df):
            if not (limit >= 1 if isinstance(limit, int) else 0 <= limit <= 1):
                raise benchbox.BenchboxError(f"{name}={limit} should be a count from 1, or a share from 0.0 to 1.0.")
        if self.vocabulary is not None and not 0 < len(self.vocabulary) == len(set(self.vocabulary)):
            raise benchbox.BenchboxError("vocabulary should have at least one term, and each term once.")
        try:
            groups = re.compile(self.token_pattern or "").groups
        except re.error as error:
            raise benchbox.BenchboxError(f"token_pattern={self.token_pattern!r} is not valid: {error}.") from error
        if groups > 1:
            raise benchbox.BenchboxError("token_pattern should have one capturing group at most.")

    def _analyser(self) -> Analyser:
        stop_words = english_stop_words() if self.stop_words == "english" else self.stop_words or ()
        return Analyser(
            unit=self.analyzer,
            pattern=self.token_pattern,
            stop_words=tuple(sorted(stop_words)),
            ngram_range=self.ngram_range,
            lowercase=self.lowercase,
            strip_accents=self.strip_accents,
        )

    def _select(self, terms: Spellings, in_texts: Integers, occurrences: Integers, text_count: int) -> Integers:
        """Choose the columns to keep. A tie at `max_features` goes to the term that is first in the alphabet."""
        if not len(in_texts):
            raise benchbox.BenchboxError(
                "The training texts have no terms: a word needs two letters or digits and must not be a stop word. "
                "Try a lighter preprocessor, or analyzer=char_wb."
            )
        low, high = (df if isinstance(df, int) else df * text_count for df in (self.min_df, self.max_df))
        kept = np.flatnonzero((in_texts >= low) & (in_texts <= high))
        if not len(kept):
            raise benchbox.BenchboxError(
                f"No term is within min_df={self.min_df} and max_df={self.max_df} "
                f"in the {text_count:,} training texts. Lower min_df or raise max_df."
            )
        kept = kept[terms.take(kept).alphabetical_order()]
        if self.max_features is None:
            return kept
        totals = (in_texts if self.binary else occurrences)[kept]
        return kept[np.sort(np.argsort(-totals, kind="stable")[: self.max_features])]

    def _learn_weights(self, in_texts: Integers, text_count: int) -> None:
        """Learn each term's weight, if terms are weighted."""

    def _matrix(self, counts: counting.Counts) -> csr_matrix:
        if self.binary:
            counts.values.fill(1)
        # scikit-learn adds up a row in the order of its columns, and another order would move the last bit.
        matrix = as_matrix(counts, len(self.terms_.ends))
        matrix.sort_indices()
        matrix.data = self._values(counting.Counts(counts.starts, matrix.indices, matrix.data))
        return matrix

    def _values(self, counts: counting.Counts) -> NDArray[Any]:
        return counts.values.astype(self.dtype, copy=False)


@dataclass(eq=False)
class Tfidf(Counts):
    """Weights the counts by each term's rarity."""

    norm: str | None
    use_idf: bool
    smooth_idf: bool
    sublinear_tf: bool

    def _learn_weights(self, in_texts: Integers, text_count: int) -> None:
        self.idf_ = inverse_frequency(in_texts, text_count, self.dtype, self.smooth_idf)

    def _values(self, counts: counting.Counts) -> NDArray[Any]:
        idf = self.idf_ if self.use_idf else np.ones(len(self.terms_.ends), self.dtype)
        return weighed(counts, idf, self.sublinear_tf, self.norm).values
