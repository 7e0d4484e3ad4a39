"""The `counts` and `tfidf` featurisers, which give the matrices that scikit-learn's would."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

import benchbox
from benchbox.features import count_new_terms, count_terms, weigh_terms, word_pattern
from benchbox_text.counting import Analyser, ChunkCounter, ChunkCounts, Integers, Terms

_SCIKIT_LEARN_WORDS = r"(?u)\b\w\w+\b"


@dataclass(eq=False)
class Counts(benchbox.Estimator):
    """Counts terms. Usual words and their pairs are counted in bulk, as `terms_`, and others as `vocabulary_`."""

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
        self._analyser()  # Now, so that importing the stop words does not count as training time.

    def fit(self, texts: Iterable[str], labels: object = None) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: Iterable[str], labels: object = None) -> csr_matrix:
        self._check()
        self.analyser_ = analyser = self._analyser()
        self.terms_: Terms | None = None
        self.vocabulary_: dict[str, int] | None = None
        usual_words = analyser.unit == "word" and analyser.pattern in (word_pattern(), _SCIKIT_LEARN_WORDS)
        in_bulk = usual_words and self.vocabulary is None and max(self.ngram_range) <= 2
        return self._values(self._learn_in_bulk(list(texts)) if in_bulk else self._learn_term_by_term(list(texts)))

    def transform(self, texts: Iterable[str]) -> csr_matrix:
        texts = list(texts)
        if self.terms_ is None:
            counts = count_terms(map(self.analyser_.terms, texts), self.vocabulary_ or {}, np.int32)
        elif len(texts) == 1:
            counts = self.terms_.count_one(self.analyser_.words(texts[0]))
        else:
            counts = _stacked(self.terms_, ChunkCounter(self.analyser_).count_chunks(texts))
        return self._values(counts)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return self.terms_.names() if self.terms_ else np.array(list(self.vocabulary_ or ()), object)

    def get_state(self) -> dict[str, Any]:
        if not hasattr(self, "analyser_"):
            return super().get_state()
        return super().get_state() | {"analyser_": asdict(self.analyser_), "terms_": self.terms_ and vars(self.terms_)}

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        if "analyser_" in state:
            terms = state["terms_"] and Terms(**state["terms_"])
            state = state | {"analyser_": Analyser(**state["analyser_"]), "terms_": terms}
        return super().from_state(state, version)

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
        stop_words = self.stop_words or ()
        if stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = ENGLISH_STOP_WORDS
        return Analyser(
            unit=self.analyzer,
            pattern=word_pattern() if self.token_pattern is None else self.token_pattern,
            stop_words=tuple(sorted(stop_words)),
            ngram_range=self.ngram_range,
            lowercase=self.lowercase,
            strip_accents=self.strip_accents,
        )

    def _learn_in_bulk(self, texts: list[str]) -> csr_matrix:
        chunks, counted = [], 0
        for chunk in ChunkCounter(self.analyser_).count_chunks(texts):
            chunks.append(chunk)
            counted += chunk.counts.shape[0]
            benchbox.progress("counting terms", counted / len(texts))
        terms = Terms.of(chunks)
        in_texts, occurrences = terms.frequencies(chunks)
        kept = self._select(in_texts, occurrences, len(texts))
        self.terms_ = terms.only(kept)
        self._learn_weights(in_texts[kept], len(texts))
        return _stacked(self.terms_, _drain(chunks))

    def _learn_term_by_term(self, texts: list[str]) -> csr_matrix:
        documents = map(self.analyser_.terms, texts)
        if self.vocabulary is None:
            terms, counts = count_new_terms(documents, np.int32)
            kept = self._select(np.bincount(counts.indices), np.bincount(counts.indices, counts.data), len(texts))
            self.vocabulary_ = {terms[old]: new for new, old in enumerate(kept.tolist())}
            counts = counts[:, kept]
        else:
            self.vocabulary_ = {term: column for column, term in enumerate(self.vocabulary)}
            counts = count_terms(documents, self.vocabulary_, np.int32)
        self._learn_weights(np.bincount(counts.indices, minlength=counts.shape[1]), len(texts))
        return counts

    def _select(self, in_texts: Integers, occurrences: NDArray[Any], text_count: int) -> Integers:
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
        if self.max_features is None:
            return kept
        totals = (in_texts if self.binary else occurrences)[kept]
        return kept[np.sort(np.argsort(-totals, kind="stable")[: self.max_features])]

    def _learn_weights(self, in_texts: Integers, text_count: int) -> None:
        """Learn each term's weight, if terms are weighted."""

    def _values(self, counts: csr_matrix) -> csr_matrix:
        counts.data = (np.ones_like if self.binary else np.asarray)(counts.data, dtype=self.dtype)
        return counts


@dataclass(eq=False)
class Tfidf(Counts):
    """Weights the counts by each term's rarity."""

    norm: str | None
    use_idf: bool
    smooth_idf: bool
    sublinear_tf: bool

    def _learn_weights(self, in_texts: Integers, text_count: int) -> None:
        smoothing = int(self.smooth_idf)
        self.idf_ = np.log((text_count + smoothing) / (in_texts.astype(self.dtype) + smoothing)) + 1

    def _values(self, counts: csr_matrix) -> csr_matrix:
        return weigh_terms(super()._values(counts), self.idf_ if self.use_idf else None, self.sublinear_tf, self.norm)


def _stacked(terms: Terms, chunks: Iterable[ChunkCounts]) -> csr_matrix:
    no_rows = csr_matrix((0, len(terms.keys)), dtype=np.uint8)
    return vstack([no_rows, *map(terms.count, chunks)], format="csr")


def _drain(chunks: list[ChunkCounts]) -> Iterator[ChunkCounts]:
    """Let go of each chunk once it is used, so that the chunks and the matrix are never both whole."""
    while chunks:
        yield chunks.pop(0)
