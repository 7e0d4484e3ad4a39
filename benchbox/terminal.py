"""Keeps the escape codes in data, file names and errors from driving the terminal."""

import re
from collections.abc import Iterable
from typing import IO, Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def without_escapes(text: str) -> str:
    """The text with a space for each control character, other than tabs and line breaks."""
    return _CONTROL.sub(" ", text)


class EscapeFilter:
    """A text stream that passes on what is written to it, without control characters."""

    def __init__(self, unfiltered: IO[str]) -> None:
        self.unfiltered = unfiltered

    def write(self, text: str) -> int:
        return self.unfiltered.write(without_escapes(text))

    def writelines(self, lines: Iterable[str]) -> None:
        self.unfiltered.writelines(map(without_escapes, lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unfiltered, name)
