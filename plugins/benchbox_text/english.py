"""Stop words, stems and lemmas. Each library loads on first use, and none needs a download."""

from collections.abc import Callable
from functools import cache


@cache
def stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS)


def tokenise(text: str) -> list[str]:
    """Runs of letters and digits, and runs of punctuation."""
    from nltk.tokenize import wordpunct_tokenize

    return list(wordpunct_tokenize(text))


def stem(word: str) -> str:
    return _stemmer()(word)


def lemma(word: str, part_of_speech: str) -> str:
    """The dictionary form of a word. As with WordNet, one that is not in the dictionary stays as it is."""
    from lemminflect import getLemma

    lemmas = getLemma(word, part_of_speech, lemmatize_oov=False)
    return str(lemmas[0]) if lemmas else word


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem import PorterStemmer

    stemmer: Callable[[str], str] = PorterStemmer().stem
    return stemmer
