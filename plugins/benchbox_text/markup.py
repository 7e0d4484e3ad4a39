"""Removes HTML, including the damaged kind in news feeds, and leaves prose such as "a < b" alone."""

import html
import re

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


def strip_markup(text: str) -> str:
    """The text without tags, entities and backslashes. Cheap tests spare most texts the patterns."""
    if ";" in text:
        mended = _BROKEN_ENTITY.sub(r"&\1;", f" {text}").removeprefix(" ")  # The first may have lost its space too.
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), mended)
    if "\\" in text:
        text = _LINE_BREAK.sub(" ", text)
    if "<" in text:
        text = _TAG.sub(" ", _HIDDEN.sub(" ", _WRAPPER.sub("", text)))
    return text
