"""Says how `counts` and `tfidf` cut a text into terms, which is as scikit-learn's vectorisers do."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from benchbox.features import is_word_mark
from benchbox_text.counting import Counter, Hashes, Kind, Unit, View

_SCIKIT_LEARN_WORDS = r"(?u)\b\w\w+\b"
_BETWEEN_TOKENS = "\U0010ffff"  # Unicode promises that it is no character.
_UNITS = {"word": Unit.WORD, "char": Unit.CHARACTER, "char_wb": Unit.CHARACTER_IN_WORD}


@dataclass(frozen=True)
class Analyser:
    """Prepares texts, and makes the counter for them."""

    unit: str
    """`word`, `char`, or `char_wb` for characters within words."""
    pattern: str | None
    """None for words of two characters or more, with their combining marks."""
    stop_words: tuple[str, ...]
    ngram_range: tuple[int, int]
    lowercase: bool
    strip_accents: str | None

    def counter(self, hashes: Hashes | None = None) -> Counter:
        if self.unit != "word":
            return Counter([View(_between_spaces, _UNITS[self.unit], *self.ngram_range)], hashes)
        if self.pattern in (None, _SCIKIT_LEARN_WORDS):
            view = View(_without_marks if self.pattern else _with_marks, Unit.WORD, *self.ngram_range, shortest_word=2)
        else:
            view = View(_already_cut, Unit.WORD, *self.ngram_range)
        return Counter([view], hashes, self.stop_words)

    def prepared(self, texts: Iterable[str]) -> list[str]:
        if self.lowercase:
            texts = map(str.lower, texts)
        if self.strip_accents:
            texts = map(self._without_accents, texts)
        if self.unit == "char":
            return [re.sub(r"\s\s+", " ", text) for text in texts]
        if self.unit == "char_wb" or self.pattern == _SCIKIT_LEARN_WORDS:
            return list(texts)
        if self.pattern is None:  # The dot that lower-casing takes off a Turkish İ is no mark of the word's.
            return [text if text.isascii() else text.replace("i\u0307", "i ") for text in texts]
        return list(map(_BETWEEN_TOKENS.join, map(re.compile(self.pattern).findall, texts)))

    def _without_accents(self, text: str) -> str:
        if text.isascii():
            return text
        text = unicodedata.normalize("NFKD", text)
        if self.strip_accents == "ascii":
            return text.encode("ascii", "ignore").decode()
        return "".join(character for character in text if not unicodedata.combining(character))


def _without_marks(character: str) -> tuple[str, Kind]:
    return character, Kind.LETTER if character.isalnum() or character == "_" else Kind.GAP


def _with_marks(character: str) -> tuple[str, Kind]:
    return (character, Kind.MARK) if is_word_mark(character) else _without_marks(character)


def _between_spaces(character: str) -> tuple[str, Kind]:
    return character, Kind.GAP if character.isspace() else Kind.LETTER


def _already_cut(character: str) -> tuple[str, Kind]:
    return character, Kind.GAP if character == _BETWEEN_TOKENS else Kind.LETTER
