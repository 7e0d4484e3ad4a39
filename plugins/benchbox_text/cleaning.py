"""The preprocessors. Each cleans a distinct word once, however many texts and calls it turns up in."""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from benchbox_text.english import lemma, stem, stop_words, tokenise
from benchbox_text.markup import strip_markup

_MEMO_LIMIT = 1_000_000
_NEGATIONS = frozenset({"no", "not", "nor"})
_URL = re.compile(r"(?:https?://|\bwww\.).*")
_ASCII_LETTERS = re.compile("[A-Za-z]+")
_WORD = re.compile(r"\w+")
_NAME_OR_BRACKETED = re.compile(r"@\w+|\[[^\[\]]*\]|\([^()]*\)")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Memo(dict[str, str]):
    """A function's results. Looking one up costs no Python call, unlike a cached method."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self.function = function

    def __missing__(self, key: str) -> str:
        if len(self) >= _MEMO_LIMIT:
            self.clear()
        self[key] = value = self.function(key)
        return value


class Minimal:
    def __call__(self, texts: Iterable[str]) -> list[str]:
        return [" ".join(strip_markup(text).split()) for text in texts]


class WordCleaner:
    """Cuts a text at whitespace, each piece into tokens, and reduces each token to its final form or to nothing."""

    def __init__(self, keeps_marks: bool = False) -> None:
        self.keeps_marks = keeps_marks  # False in format 1 exports, where a combining mark could end a word.
        self._tokens = Memo(self.reduce)
        self._pieces = Memo(self._clean_piece)

    def __call__(self, texts: Iterable[str]) -> list[str]:
        clean = self._pieces.__getitem__
        return [" ".join(filter(None, map(clean, self.prepare(text).split()))) for text in texts]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the memos, which hold the corpus's words."""
        return type(self), (self.keeps_marks,)

    def prepare(self, text: str) -> str:
        """The steps that need more than one piece of the text."""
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
        return list(_with_marks(_WORD).findall(piece.lower())) if self.keeps_marks else tokenise(piece.lower())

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
        pattern = _with_marks(_NAME_OR_BRACKETED) if self.keeps_marks else _NAME_OR_BRACKETED
        return str(pattern.sub(" ", text))

    def tokens(self, piece: str) -> list[str]:
        return _letter_runs(piece.lower())

    def reduce(self, token: str) -> str:
        return "" if token in stop_words() else lemma(token, "VERB")


@cache
def _with_marks(pattern: re.Pattern[str]) -> Any:
    r"""The same pattern in an engine whose `\w` includes combining marks."""
    import regex

    return regex.compile(pattern.pattern)


def _letter_runs(piece: str) -> list[str]:
    if piece.isascii():
        return _ASCII_LETTERS.findall(piece)
    return "".join(each if _is_letter(each) else " " for each in piece).split()


def _is_word(token: str) -> bool:
    return token.isalpha() or all(map(_is_letter, token))


def _is_letter(character: str) -> bool:
    """Combining marks count, since they are the vowels of scripts such as Devanagari."""
    return unicodedata.category(character)[0] in "LM"
