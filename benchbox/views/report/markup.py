"""Writes HTML and SVG elements. Any string that is not `Markup` is escaped, so users' text stays text."""

import json
import re
from collections.abc import Iterable
from functools import cache
from html import escape
from pathlib import Path
from typing import TypeAlias

_VOID = ("input", "link", "meta")


class Markup(str):
    """Text that is safe to put in a page as it is."""

    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """Write an element. `class_` gives `class`, and `data_row` gives `data-row`. None and False give no attribute."""
    opening = name
    for key, value in attributes.items():
        if value is not None and value is not False:
            opening += f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else escape(str(value))}"'
    return Markup(f"<{opening}>" if name in _VOID else f"<{opening}>{joined(content)}</{name}>")


def joined(content: Content) -> Markup:
    """Put texts and elements end to end."""
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(escape(content, quote=False))
    return Markup("".join([joined(each) for each in content or () if each]))


def script_data(value: object) -> Markup:
    """Write JSON that cannot end the `script` element which holds it."""
    return Markup(json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


@cache
def asset(name: str) -> Markup:
    """Read one of the report's style sheets or scripts."""
    return Markup((Path(__file__).with_name("assets") / name).read_text(encoding="utf-8"))


def breakable(selector: str) -> Markup:
    """Let a line end between a selector's options, since it has no spaces."""
    return Markup(re.sub(r"(?=\[)|(?<=,)", "<wbr>", joined(selector)))


def opener(row_id: str, text: str) -> Markup:
    """Write a link that opens a row's details."""
    return tag("a", breakable(text), href=f"#row={row_id}", data_row=row_id)


def badge(word: str | None, text: str = "") -> Content:
    return word and [" ", tag("span", text or word, class_=f"badge {word.replace(' ', '-')}")]


def muted(*content: Content) -> Markup:
    return tag("p", content, class_="muted")
