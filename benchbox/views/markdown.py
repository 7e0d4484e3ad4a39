"""Writes Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

# Markup, and what GitHub would make a link, a mention, a formula or an emoji of. Inner underscores are safe.
_SPECIAL = re.compile(r"[\\`*\[\]|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LONGEST_CODE = 400


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Lay out a table. Users' text must have been through `escaped` or `code_span`."""
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def escaped(text: str) -> str:
    """Put the text on one line, and escape all that could be read as markup."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)


def code_span(text: str) -> str:
    """Show the text as code in a table's cell, where GitHub links no address or mention. Long text is cut."""
    if len(text) > _LONGEST_CODE:
        text = text[:_LONGEST_CODE] + "…"
    shown = re.sub(r"\\*\|", r"\\|", text)
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence} {shown} {fence}" if shown.strip() else ""
