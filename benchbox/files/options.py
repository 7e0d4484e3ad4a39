"""What the user said about a file, and what they are told in return."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

TEXT_NAMES = frozenset(
    {"text", "texts", "body", "content", "document", "message", "review", "sentence", "tweet", "comment"}
    | {"description", "abstract", "article", "utterance", "question", "headline", "title"}
)
LABEL_NAMES = frozenset({"label", "labels", "class", "category", "target", "topic", "sentiment", "intent", "tag"})


@dataclass(frozen=True)
class Options:
    text: str | tuple[str, ...] | None = None
    label: str | None = None
    split: str | Literal[False] | None = None
    date: str | None = None
    title: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    notes: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """How many rows were left out, by reason."""

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (self.text,) if isinstance(self.text, str) else self.text or ()

    @property
    def given(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if isinstance(value, str | tuple | bool)}

    def count_known(self, cells: Iterable[str]) -> int:
        """How many of the cells are names that a text or label column is expected to have."""
        asked = {fold(name) for name in (*self.text_columns, self.label) if name}
        return len({fold(cell) for cell in cells} & (TEXT_NAMES | LABEL_NAMES | asked))


def fold(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", " ", name).strip().casefold()
