"""Splits text in any script into words."""

import sys
import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A run of letters, marks and digits; or, in a script that puts no space between words, one character.
_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|[{_UNSPACED}]\p{{M}}*", regex.VERSION1)


def split_words(text: str, lowercase: bool) -> list[str]:
    text = unicodedata.normalize("NFC", text.lower() if lowercase else text)
    # Interned, a corpus costs a pointer for each word rather than a string.
    return list(map(sys.intern, _WORD.findall(text)))
