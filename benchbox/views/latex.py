"""Writes LaTeX in which users' text stays text. It needs no package."""

import re
from collections.abc import Iterable, Sequence

from benchbox._utils.wording import printable

_ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # At the start of a line they would belong to the `\\` before it.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}
_TRANSLATION = str.maketrans(_ESCAPES)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], alignment: str) -> str:
    """Lay out a `tabular`. Users' text must have been through `escaped`."""
    head, *body = (" & ".join(cells) + r" \\" for cells in (header, *rows))
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    )


def escaped(text: str) -> str:
    """Put the text on one line, and escape all that TeX would read as a command or a dash."""
    return re.sub("-(?=-)", "-{}", " ".join(printable(text).split()).translate(_TRANSLATION))
