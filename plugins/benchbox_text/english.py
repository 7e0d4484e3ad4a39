"""Stop words, stems and lemmas. Each library loads on first use, and none needs a download."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

_library = cache(import_module)  # An import statement for each word would be slow.


@cache
def stop_words() -> frozenset[str]:
    return frozenset(_library("sklearn.feature_extraction.text").ENGLISH_STOP_WORDS)


def tokenise(text: str) -> list[str]:
    """Runs of letters and digits, and runs of punctuation."""
    return list(_library("nltk.tokenize").wordpunct_tokenize(text))


def stem(word: str) -> str:
    return _stemmer()(word)


def lemma(word: str, part_of_speech: str) -> str:
    """The dictionary form of a word. As with WordNet, one that is not in the dictionary stays as it is."""
    lemmas = _library("lemminflect").getLemma(word, part_of_speech, lemmatize_oov=False)
    return str(lemmas[0]) if lemmas else word


@cache
def _stemmer() -> Callable[[str], str]:
    stemmer: Callable[[str], str] = _library("nltk.stem").PorterStemmer().stem
    return stemmer
