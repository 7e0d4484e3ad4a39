"""The preprocessors. Each cleans a distinct word once, however many texts and calls it turns up in."""

import html
import re
import string
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any, Self

import benchbox

_MEMO_LIMIT = 1_000_000
_NEGATIONS = frozenset({"no", "not", "nor"})
_URL = re.compile(r"(?:https?://|\bwww\.).*")
_ASCII_LETTERS = re.compile("[A-Za-z]+")
_WORD = r"\w+"
_NAME_OR_BRACKETED = r"@\w+|\[[^\[\]]*\]|\([^()]*\)"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)

_ELEMENTS = (
    "a|abbr|article|aside|audio|b|big|blockquote|body|br|button|caption|center|cite|code|dd|del|div|dl|dt|em|"
    "embed|figcaption|figure|font|footer|form|h[1-6]|head|header|hr|html|i|iframe|img|input|ins|label|li|link|"
    "main|mark|meta|nav|nobr|noscript|object|ol|option|p|picture|pre|s|script|section|select|small|source|span|"
    "strike|strong|style|sub|sup|table|tbody|td|textarea|tfoot|th|thead|time|title|tr|tt|u|ul|video|wbr"
)
# A tag has a known name, and attributes only if the first has a value: "a<b and c>d" is prose.
_TAG = re.compile(rf"</?(?:{_ELEMENTS})(?:\s+[\w:-]+\s*=[^<>]*|\s*/?)>|<!doctype[^<>]*>", re.IGNORECASE)
# Each stops at the next opening, so that many unclosed ones take linear time.
_HIDDEN = re.compile(r"<!--(?:(?!<!--).)*?-->|<(script|style)\b(?:(?!<\1).)*?</\1\s*>", re.IGNORECASE | re.DOTALL)
# AG News has a space where each entity's ampersand was: "it #39;s". Only punctuation's codes count,
# so that "room #12; then" is left alone.
_BROKEN_ENTITY = re.compile(r" (#0?(?:3[4689]|133|14[5-9]|15[013]|160|82[0-3][0-9])|quot|amp|nbsp|hellip);")
# The semicolon is required: without it, "?a=1&copy=2" would gain a copyright sign.
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
# A backslash marks a lost line break. An n after it may start a word, as in "social\network", unless it stands alone.
_LINE_BREAK = re.compile(r"\\(?:[nrt]\b)?")
_WRAPPER = re.compile(r"\A\s*<html>\s*<body>\s*News Headlines:")

_library = cache(import_module)  # Each loads on first use, and an import statement for each word would be slow.


class Memo(dict[str, str]):
    """Remembers a function's results. Looking one up costs no Python call, unlike a cached method."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self.function = function

    def __missing__(self, key: str) -> str:
        if len(self) >= _MEMO_LIMIT:
            self.clear()
        self[key] = value = self.function(key)
        return value


class Raw(benchbox.Saveable):
    def __call__(self, texts: Iterable[str]) -> list[str]:
        return list(texts)


class Unchanged(benchbox.Estimator):
    """The featuriser that passes the texts on, for models that tokenise for themselves."""

    requires_fit = False

    def fit(self, texts: Iterable[str], labels: object = None) -> Self:
        return self

    def transform(self, texts: Iterable[str]) -> list[str]:
        return list(texts)

    def fit_transform(self, texts: Iterable[str], labels: object = None) -> list[str]:
        return self.transform(texts)


class Minimal(benchbox.Saveable):
    def __call__(self, texts: Iterable[str]) -> list[str]:
        return [" ".join(strip_markup(text).split()) for text in texts]


class WordCleaner(benchbox.Saveable):
    """Cuts a text at whitespace, each piece into tokens, and reduces each token to its final form or to nothing."""

    def __init__(self) -> None:
        self._tokens = Memo(self.reduce)
        self._pieces = Memo(self._clean_piece)

    def __call__(self, texts: Iterable[str]) -> list[str]:
        clean = self._pieces.__getitem__
        return [" ".join(filter(None, map(clean, self.prepare(text).split()))) for text in texts]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the memos, which hold the corpus's words."""
        return type(self), ()

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        return cls()

    def prepare(self, text: str) -> str:
        """Do the steps that need more than one piece of the text."""
        return text

    def tokens(self, piece: str) -> list[str]:
        raise NotImplementedError

    def reduce(self, token: str) -> str:
        raise NotImplementedError

    def _clean_piece(self, piece: str) -> str:
        return " ".join(filter(None, map(self._tokens.__getitem__, self.tokens(piece))))


class Extreme(WordCleaner):
    def prepare(self, text: str) -> str:
        return strip_markup(text)

    def tokens(self, piece: str) -> list[str]:
        return list(_with_marks(_WORD).findall(piece.lower()))

    def reduce(self, token: str) -> str:
        return lemma(stem(token), "NOUN") if _is_word(token) and token not in stop_words() else ""


class Optimum(WordCleaner):
    def prepare(self, text: str) -> str:
        return strip_markup(text)

    def tokens(self, piece: str) -> list[str]:
        return _letter_runs(_URL.sub("", piece.lower()))

    def reduce(self, token: str) -> str:
        if token in stop_words() and token not in _NEGATIONS:
            return ""
        word = lemma(token, "NOUN")
        return word if len(word) > 1 else ""


class Porter(WordCleaner):
    def tokens(self, piece: str) -> list[str]:
        return piece.encode("ascii", "ignore").decode().translate(_NO_PUNCTUATION).lower().split()

    def reduce(self, token: str) -> str:
        return stem(token)


class VerbLemmas(WordCleaner):
    def prepare(self, text: str) -> str:
        return str(_with_marks(_NAME_OR_BRACKETED).sub(" ", text))

    def tokens(self, piece: str) -> list[str]:
        return _letter_runs(piece.lower())

    def reduce(self, token: str) -> str:
        return "" if token in stop_words() else lemma(token, "VERB")


@cache
def _with_marks(pattern: str) -> Any:
    r"""Compile a pattern in an engine whose `\w` includes combining marks."""
    import regex

    return regex.compile(pattern)


def _letter_runs(piece: str) -> list[str]:
    if piece.isascii():
        return _ASCII_LETTERS.findall(piece)
    return "".join(each if _is_letter(each) else " " for each in piece).split()


def _is_word(token: str) -> bool:
    return token.isalpha() or all(map(_is_letter, token))


def _is_letter(character: str) -> bool:
    """Tell whether it is a letter. Combining marks count, since they are the vowels of scripts such as Devanagari."""
    return unicodedata.category(character)[0] in "LM"


def strip_markup(text: str) -> str:
    """Remove tags, entities and backslashes, even in damaged HTML, but leave prose such as "a < b" alone."""
    if ";" in text:
        mended = _BROKEN_ENTITY.sub(r"&\1;", f" {text}").removeprefix(" ")  # The first may have lost its space too.
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), mended)
    if "\\" in text:
        text = _LINE_BREAK.sub(" ", text)
    if "<" in text:
        text = _TAG.sub(" ", _HIDDEN.sub(" ", _WRAPPER.sub("", text)))
    return text


@cache
def stop_words() -> frozenset[str]:
    from benchbox.features import english_stop_words

    return english_stop_words()


def stem(word: str) -> str:
    return _stemmer()(word)


def lemma(word: str, part_of_speech: str) -> str:
    """Give a word's dictionary form. As with WordNet, one that is not in the dictionary stays as it is."""
    lemmas = _library("lemminflect").getLemma(word, part_of_speech, lemmatize_oov=False)
    return str(lemmas[0]) if lemmas else word


@cache
def _stemmer() -> Callable[[str], str]:
    stemmer: Callable[[str], str] = _library("nltk.stem").PorterStemmer().stem
    return stemmer
