"""What the user said about a file, and what they are told in return."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from benchbox._utils.wording import counted

TEXT_NAMES = frozenset(
    {"text", "texts", "body", "content", "document", "message", "review", "sentence", "tweet", "comment"}
    | {"description", "abstract", "article", "utterance", "question", "headline", "title"}
)
LABEL_NAMES = frozenset({"label", "labels", "class", "category", "target", "topic", "sentiment", "intent", "tag"})
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_OPTIONS = "text label test split date title encoding sheet separator header date_order quotes merge_labels columns"


@dataclass(frozen=True)
class Options:
    text: str | tuple[str, ...] | None = None
    label: str | tuple[str, ...] | None = None
    test: str | None = None
    split: str | Literal[False] | None = None
    date: str | None = None
    title: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    date_order: str | None = None
    quotes: bool | None = None
    merge_labels: bool | None = None
    columns: str | tuple[str, ...] | None = None

    predicting: bool = False
    """Whether the file is streamed for its texts alone. Every record must then give one row."""
    expected: tuple[str, ...] = ()
    """The columns that a model was trained on, and those to copy to its predictions."""
    declared_labels: list[str] = field(default_factory=list)
    """The columns that the file's own format marks as labels."""
    notes: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """How many rows were left out, by reason."""
    kept_records: list[int] = field(default_factory=list)
    """The position in its file of each row's record, from a reader that merges records or leaves some out."""

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (self.text,) if isinstance(self.text, str) else self.text or ()

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label or ()

    @property
    def side_columns(self) -> tuple[str, ...]:
        return (self.columns,) if isinstance(self.columns, str) else self.columns or ()

    @property
    def given(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _OPTIONS.split() if getattr(self, name) is not None}

    @property
    def dropped_notes(self) -> list[str]:
        return [f"Dropped {counted(rows, 'row')} {reason}." for reason, rows in self.dropped.items() if rows]

    def count_known(self, cells: Iterable[str]) -> int:
        """How many of the cells are names that a text or label column is expected to have."""
        asked = map(fold, (*self.text_columns, *self.label_columns, *self.side_columns, *self.expected))
        return len({fold(cell) for cell in cells} & {*TEXT_NAMES, *LABEL_NAMES, *asked})

    def is_text(self, column: str) -> bool:
        return fold(column) in TEXT_NAMES or fold(column) in map(fold, self.text_columns)


def fold(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    for mark in "_-\ufeff\u200b":
        name = name.replace(mark, " ")
    return " ".join(name.split()).casefold()
