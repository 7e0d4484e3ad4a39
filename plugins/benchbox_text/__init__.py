"""Cleaning text and counting its words."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from annotated_types import Gt, MinLen

import benchbox
from benchbox_text import cleaning

Clean = Callable[[list[str]], list[str]]
Analyser = Literal["word", "char", "char_wb"]
View = Literal["words", "style", "characters"]
Accents = Literal["ascii", "unicode"] | None
StopWords = Literal["english"] | tuple[str, ...] | None


def raw() -> Clean:
    """Leaves the text as it is."""
    return cleaning.Raw()


def minimal() -> Clean:
    """Strips HTML and normalises whitespace."""
    return cleaning.Minimal()


def extreme() -> Clean:
    """Strips HTML, lower-cases, keeps alphabetic tokens that are not stop words, then stems and lemmatises them."""
    return cleaning.Extreme()


def optimum() -> Clean:
    """Strips HTML, URLs, non-letters and stop words other than no, not and nor; lower-cases and lemmatises."""
    return cleaning.Optimum()


def porter() -> Clean:
    """Drops punctuation and non-ASCII characters, lower-cases and Porter-stems."""
    return cleaning.Porter()


def verb_lemmas() -> Clean:
    """Drops @names, bracketed spans, digits, punctuation and stop words; lower-cases and lemmatises as verbs."""
    return cleaning.VerbLemmas()


def counts(
    ngram_range: tuple[int, int] = (1, 1),
    max_features: int | None = None,
    min_df: int | float = 1,
    max_df: int | float = 1.0,
    stop_words: StopWords = None,
    lowercase: bool = True,
    strip_accents: Accents = None,
    analyzer: Analyser = "word",
    token_pattern: str | None = None,
    vocabulary: tuple[str, ...] | None = None,
    binary: bool = False,
    dtype: Literal["int64", "int32", "float64", "float32"] = "int64",
) -> Any:
    """How often each term occurs in each text, as scikit-learn's CountVectorizer gives it. Words keep their marks."""
    return _vectoriser(locals(), weighted=False)


def tfidf(
    ngram_range: tuple[int, int] = (1, 1),
    max_features: int | None = None,
    min_df: int | float = 1,
    max_df: int | float = 1.0,
    stop_words: StopWords = None,
    lowercase: bool = True,
    strip_accents: Accents = None,
    analyzer: Analyser = "word",
    token_pattern: str | None = None,
    vocabulary: tuple[str, ...] | None = None,
    binary: bool = False,
    dtype: Literal["float64", "float32"] = "float64",
    norm: Literal["l1", "l2"] | None = "l2",
    use_idf: bool = True,
    smooth_idf: bool = True,
    sublinear_tf: bool = False,
) -> Any:
    """Term counts weighted by rarity, as scikit-learn's TfidfVectorizer gives them. Words keep their marks."""
    return _vectoriser(locals(), weighted=True)


def ngrams(
    views: Annotated[tuple[View, ...], MinLen(1)] = ("style", "characters"),
    max_words: Annotated[int, Gt(0)] | None = None,
) -> Any:
    """TF-IDF of words and their pairs, and of characters, with a text's opening stressed. For any language.

    The view `words` is `style` without letter case. With `max_words` it reads only that many words of a text.
    """
    from benchbox_text.term_weights import TermWeights

    return TermWeights(views, max_words)


def text() -> Any:
    """The texts themselves, for models that tokenise on their own."""
    return cleaning.Unchanged()


def _vectoriser(params: dict[str, Any], weighted: bool) -> Any:
    from benchbox_text.vectoriser import Counts, Tfidf

    return Tfidf(**params) if weighted else Counts(**params)


def _cleaner(name: str, factory: Callable[[], Clean], built: type, *requires: str) -> benchbox.Preprocessor:
    saving = benchbox.Saving(f"{built.__module__}:{built.__name__}")
    return benchbox.Preprocessor(name, factory, requires=requires, saving=saving)


@benchbox.hookimpl
def benchbox_preprocessors() -> list[benchbox.Preprocessor]:
    lemmas_and_stop_words = ("lemminflect", "scikit-learn")
    return [
        _cleaner("raw", raw, cleaning.Raw),
        _cleaner("minimal", minimal, cleaning.Minimal),
        _cleaner("extreme", extreme, cleaning.Extreme, "nltk", "regex", *lemmas_and_stop_words),
        _cleaner("optimum", optimum, cleaning.Optimum, *lemmas_and_stop_words),
        _cleaner("porter", porter, cleaning.Porter, "nltk"),
        _cleaner("verb-lemmas", verb_lemmas, cleaning.VerbLemmas, "regex", *lemmas_and_stop_words),
    ]


@benchbox.hookimpl
def benchbox_featurisers() -> list[benchbox.Featuriser]:
    to_predict = ("numba", "numpy", "scipy")
    to_fit = (*to_predict, "pyarrow", "scikit-learn")  # To sort the terms, and for stop words.
    return [
        benchbox.Featuriser(
            "ngrams", ngrams, requires=to_predict, saving=benchbox.Saving("benchbox_text.term_weights:TermWeights")
        ),
        benchbox.Featuriser(
            "tfidf",
            tfidf,
            requires=to_fit,
            saving=benchbox.Saving("benchbox_text.vectoriser:Tfidf", requires=to_predict),
        ),
        benchbox.Featuriser(
            "counts",
            counts,
            requires=to_fit,
            saving=benchbox.Saving("benchbox_text.vectoriser:Counts", requires=to_predict),
        ),
        benchbox.Featuriser(
            "text", text, produces="text", requires=(), saving=benchbox.Saving("benchbox_text.cleaning:Unchanged")
        ),
    ]
