"""The scripts that put no spaces between words."""

import unicodedata

# By the first word of a character's Unicode name. The lengths are rough.
_CHARACTERS_PER_WORD = {"CJK": 1.5, "HIRAGANA": 2.5, "KATAKANA": 2.5} | dict.fromkeys(
    ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"), 4
)


def characters_per_word(character: str) -> float | None:
    """How long a word usually is in this character's script, or None if the script has spaces."""
    return _CHARACTERS_PER_WORD.get(unicodedata.name(character, "").partition(" ")[0])
