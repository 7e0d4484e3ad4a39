"""What a word is, in any script."""

import runpy
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution

# The scripts without spaces, by the first word of a character's Unicode name. The lengths are rough.
_CHARACTERS_PER_WORD = {
    "CJK": 1.5,
    "HIRAGANA": 2.5,
    "KATAKANA": 2.5,
    **dict.fromkeys(("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"), 4),
}
_FIRST_MARK, _END_OF_MARKS = 0x300, 0x20000


@cache
def english_stop_words() -> frozenset[str]:
    """Give scikit-learn's list. Only its own file is run, since importing the library takes most of a second."""
    file = distribution("scikit-learn").locate_file("sklearn/feature_extraction/_stop_words.py")
    return frozenset(runpy.run_path(str(file))["ENGLISH_STOP_WORDS"])


def is_word_mark(character: str) -> bool:
    """Whether it is a combining mark, other than those that only choose how a character is drawn."""
    is_mark = unicodedata.category(character) in ("Mn", "Mc")
    return is_mark and ord(character) < _END_OF_MARKS and not "\ufe00" <= character <= "\ufe0f"


@cache
def word_pattern() -> str:
    r"""A pattern for scikit-learn's words, `\w\w+`, with their combining marks, such as the vowels of Hindi."""
    marks = "".join(filter(is_word_mark, map(chr, range(_FIRST_MARK, _END_OF_MARKS))))
    # The first test is a quick way out. The second is for the dot that lower-casing takes off a Turkish İ.
    mark = rf"(?![\x00-\u02ff])(?!(?<=i)\u0307)[{marks}]"
    return rf"\w(?:\w+|(?={mark}))(?:{mark}\w*)*"


def characters_per_word(character: str) -> float | None:
    """How long a word usually is in this character's script, or None if the script has spaces."""
    return _CHARACTERS_PER_WORD.get(_script(character))


def is_in_unspaced_script(character: str) -> bool:
    """Whether no space ends the words of its script. Korean counts, since it joins particles to its words."""
    return _script(character) in (*_CHARACTERS_PER_WORD, "HANGUL")


def is_unspaced(texts: Iterable[str]) -> bool:
    """Whether a fifth of the letters are in scripts whose words no space ends."""
    letters = Counter(filter(str.isalpha, "".join(texts)))
    unspaced = sum(count for letter, count in letters.items() if is_in_unspaced_script(letter))
    return 5 * unspaced > letters.total()


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]
