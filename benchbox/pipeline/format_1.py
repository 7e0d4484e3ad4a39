"""Opens exports of format 1, whose pickles name the classes and attributes of Benchbox 0.1.0.

Only this module knows those names. Most objects become version 1 of their plugin's state, which every later release
reads. Where a built-in's behaviour has changed, or is expected to, what 0.1.0 did is kept here.
"""

import pickle
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import benchbox
from benchbox.pipeline.state import restore
from benchbox.registry.discovery import Registry

FILES = {"preprocessor": "preprocessor.pickle", "featuriser": "transformer.pickle", "model": "model.pickle"}
State = dict[str, Any]
Clean = Callable[[list[str]], list[str]]


def read_steps(folder: Path, registry: Registry) -> dict[str, Any]:
    steps = {}
    for role, name in FILES.items():
        with (folder / name).open("rb") as stream:
            steps[role] = _Unpickler(stream, registry).load()
    return steps


def with_target(about: dict[str, Any]) -> dict[str, Any]:
    """Add `target` to a description. Format 1 recorded only the names of the classes."""
    return about | {"target": about.get("target") or {"class_counts": dict.fromkeys(about["classes"])}}


class _Attributes:
    """Holds the attributes of an old object."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: Any, registry: Registry) -> None:
        super().__init__(stream)
        self._restore = partial(restore, registry, version=1)

    def find_class(self, module: str, name: str) -> Any:
        old_name = f"{module}.{name}"
        if old_name in _KEPT:
            return _KEPT[old_name]
        if old_name in _FITTED:
            return self._converting(*_FITTED[old_name])
        if old_name in _STATELESS:
            return self._building(*_STATELESS[old_name])
        if module.startswith("benchbox.") and name in benchbox.__all__:
            return getattr(benchbox, name)
        return super().find_class(module, name)

    def _converting(self, kind: str, plugin: str, convert: Callable[[State], State]) -> type:
        """Make a class whose instance turns into today's object, in place, since a wrapper may hold it already."""

        def set_state(old: Any, attributes: State) -> None:
            try:
                state = convert(attributes)
            except KeyError:  # It was never fitted: a wrapper kept it only as a template.
                return
            new = self._restore(kind, plugin, state)
            old.__class__, old.__dict__ = type(new), vars(new)

        return type(plugin, (), {"__setstate__": set_state})

    def _building(self, kind: str, plugin: str) -> type:
        """Make a class that gives today's object, for one that was pickled without attributes."""
        built = self._restore(kind, plugin, {})
        if plugin == "extreme":
            built = partial(_old_extreme, self._restore(kind, "minimal", {}), built)
        if plugin == "verb-lemmas":
            built = partial(_old_verb_lemmas, built)
        return type(plugin, (), {"__new__": lambda _: built})


# From old attributes to version 1 of a state.


def _fast_svm(old: State) -> State:
    same = {name: old[name] for name in ("C", "seed", "classes_", "weights_", "intercept_")}
    return same | {"class_weight": "balanced" if old["balanced"] else None, "tol": old["tolerance"]}


def _blend(old: State) -> State:
    return old | {"pool_": vars(old["pool_"])}


def _word_overlap(old: State) -> State:
    return old | {"bloom_bytes": None, "table_": None}


def _bloom_overlap(old: State) -> State:
    same = {name: old[name] for name in ("bigrams", "classes_", "first_seen_")}
    return same | {"bloom_bytes": old["size"], "table_": vars(old["table_"])}


def _keras(old: State) -> State:
    _, settings, weights = old["_network"]
    public = {name: value for name, value in old.items() if not name.startswith("_")}
    return public | {"network": settings, "weights": weights}


def _vectoriser(old: State) -> State:
    settings = old["settings"]
    analyser = {
        "unit": "word",
        "pattern": settings.token_pattern,
        "stop_words": tuple(settings.get_stop_words() or ()),
        "ngram_range": settings.ngram_range,
        "lowercase": settings.lowercase,
        "strip_accents": settings.strip_accents,
    }
    # A term was one integer: its first word's number in the high bits, and its second's, if any, in the low 31.
    words = {number: word for word, number in old["terms_"].numbers.items()}
    pairs = (divmod(key, 2**31) for key in old["terms_"].keys.tolist())
    terms = [f"{words[first]} {words[second]}" if second else words[first] for first, second in pairs]
    learnt = {"analyser_": analyser, "terms_": terms, "idf_": old.get("idf_")}
    return dict(settings.get_params()) | {"dtype": np.dtype(settings.dtype).name} | learnt


# Two cleaners used to end a word at a combining mark. Cutting the text there first makes today's do the same.


def _old_extreme(minimal: Clean, extreme: Clean, texts: list[str]) -> list[str]:
    from nltk.tokenize import wordpunct_tokenize

    return extreme([" ".join(filter(_is_word, wordpunct_tokenize(text.lower()))) for text in minimal(texts)])


def _is_word(token: str) -> bool:
    return token.isalpha() or all(unicodedata.category(character)[0] in "LM" for character in token)


def _old_verb_lemmas(verb_lemmas: Clean, texts: list[str]) -> list[str]:
    without_spans = (re.sub(r"@\w+|\[[^\[\]]*\]|\([^()]*\)", " ", text) for text in texts)
    return verb_lemmas([re.sub(r"[@\[\]()]", " ", text) for text in without_spans])


# `ngrams` and `habits` were scikit-learn's counters, which call the functions below.


class _TermWeights:
    counter_: Any
    weights_: Any
    max_words: int

    def transform(self, texts: list[str]) -> Any:
        openings = [" ".join(text.split(maxsplit=self.max_words)[: self.max_words]) for text in texts]
        return self.weights_.transform(self.counter_.transform(openings), copy=False)


class _CharacterCounter:
    pieces: Any

    def transform(self, texts: list[str]) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer

        words = CountVectorizer(analyzer=lambda text: text.lower().split() or ["\n"], dtype=np.float32)
        return words.fit_transform(texts) @ self.pieces.transform(list(words.get_feature_names_out()))


class _Habits:
    counter_: Any

    def transform(self, texts: list[str]) -> Any:
        return self.counter_.transform(texts).toarray()


def _tokens_and_pairs(view: str, text: str) -> list[str]:
    import regex

    if view == "style":
        tokens = ["\n", *regex.findall(r"\w+|[^\w\s]", text), "\n"]
    else:
        tokens = ["\n", *regex.findall(r"\w+", text.lower())]
    return tokens + list(map(" ".join, pairwise(tokens)))


def _pieces(word: str) -> list[str]:
    import regex

    sizes = (1, 2, 3) if regex.search(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]", word) else (3, 4, 5)
    padded = f" {word} "
    return [padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1)]


def _habits(text: str) -> list[str]:
    import regex

    outline = text = text[:1000]
    for pattern, shape in (r"[\p{Ll}\p{Lo}\p{M}]+", "a"), (r"\d+", "0"), (r"\p{Lu}{2,}", "AA"), (r"\p{Lu}", "A"):
        outline = regex.sub(pattern, shape, outline)
    shapes = ["^", *outline.split(), "$"]
    runs = (" ".join(shapes[at : at + size]) for size in (1, 2, 3) for at in range(len(shapes) - size + 1))
    return [*regex.findall(r"\w+|[^\w\s]", text), f"length {len(text) // 6}", f"words {len(shapes)}", *runs]


_KEPT: dict[str, Any] = {
    "benchbox.plugins.provenance.Code": _Attributes,
    "benchbox_baselines.bloom.BloomTable": _Attributes,
    "benchbox_ensemble.pooling.Pool": _Attributes,
    "benchbox_ensemble.views.TermWeights": _TermWeights,
    "benchbox_ensemble.views._CharacterCounter": _CharacterCounter,
    "benchbox_ensemble.views._pieces": _pieces,
    "benchbox_ensemble.views._tokens_and_pairs": _tokens_and_pairs,
    "benchbox_ensemble.writing.Habits": _Habits,
    "benchbox_ensemble.writing._habits": _habits,
    "benchbox_keras.dense.DenseNetwork": _Attributes,
    "benchbox_keras.linear.LinearNetwork": _Attributes,
    "benchbox_keras.recurrent.RecurrentNetwork": _Attributes,
    "benchbox_text.terms.Terms": _Attributes,
}
_STATELESS = {
    "benchbox_text.cleaning.Extreme": ("preprocessor", "extreme"),
    "benchbox_text.cleaning.Minimal": ("preprocessor", "minimal"),
    "benchbox_text.cleaning.Optimum": ("preprocessor", "optimum"),
    "benchbox_text.cleaning.Porter": ("preprocessor", "porter"),
    "benchbox_text.cleaning.VerbLemmas": ("preprocessor", "verb-lemmas"),
    "benchbox_text.unchanged.Unchanged": ("featuriser", "text"),
}
_FITTED: dict[str, tuple[str, str, Callable[[State], State]]] = {
    "benchbox_baselines.guessing.Majority": ("model", "majority", dict),
    "benchbox_baselines.guessing.RandomGuess": ("model", "random", dict),
    "benchbox_baselines.overlap.BloomOverlap": ("model", "word-overlap", _bloom_overlap),
    "benchbox_baselines.overlap.WordOverlap": ("model", "word-overlap", _word_overlap),
    "benchbox_embed.minilm_featuriser.MiniLM": ("featuriser", "minilm", dict),
    "benchbox_ensemble.blending.Blend": ("model", "blend", _blend),
    "benchbox_ensemble.joining.Pipeline": ("model", "pipeline", dict),
    "benchbox_ensemble.joining.Union": ("featuriser", "union", dict),
    "benchbox_ensemble.network.Network": ("model", "mlp", dict),
    "benchbox_ensemble.svm.FastSVM": ("model", "fast-svm", _fast_svm),
    "benchbox_gensim.skip_gram.SkipGram": ("featuriser", "word2vec", dict),
    "benchbox_keras.dense.DenseClassifier": ("model", "dense-net", _keras),
    "benchbox_keras.linear.LinearClassifier": ("model", "keras-linear", _keras),
    "benchbox_keras.recurrent.RecurrentClassifier": ("model", "rnn", _keras),
    "benchbox_sklearn.latent.LatentSemantics": ("featuriser", "lsa", dict),
    "benchbox_sklearn.searching.Search": ("model", "search", dict),
    "benchbox_text.vectoriser.FastCounts": ("featuriser", "counts", _vectoriser),
    "benchbox_text.vectoriser.FastTfidf": ("featuriser", "tfidf", _vectoriser),
}
