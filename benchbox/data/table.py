"""A loaded dataset, memory-mapped from its cache entry."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.digests import digest
from benchbox._utils.folds import Rows
from benchbox._utils.numbers import read_numbers

UNLABELLED = -1
_CHUNK_BYTES = 16 << 20
Cell = str | float | None
Cells = dict[str, list[Cell]]
"""Some rows of the side columns, by each column's name."""


class TableEntry(Protocol):
    """Where a table's files are, and what was noted when they were written."""

    @property
    def folder(self) -> Path: ...

    @property
    def facts(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Labels:
    """A dataset's labels as text, before a task has parsed them."""

    counts: dict[str, int]
    """Each distinct label, in sorted order, with its number of rows."""
    codes: NDArray[np.int32]
    """Each row's position in `counts`, or `UNLABELLED`."""
    absence: str | None = None
    """Why there are none, if a reader could tell."""
    not_classes: str | None = None
    """Why they cannot be classes, if they cannot."""
    class_notes: Sequence[str] = ()
    """What a user should know if they are taken for classes."""
    withheld: NDArray[np.bool_] | None = None
    """Which rows lie in a given split that has no labels at all. There a blank means unknown, rather than none."""

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The value of each of `counts`, or NaN for one that is no number."""
        return np.array(read_numbers(self.counts), np.float64)

    @classmethod
    def of(cls, labels: Any) -> "Labels":
        names, codes, counts = np.unique(np.asarray(labels).astype(str), return_inverse=True, return_counts=True)
        return cls(dict(zip(names.tolist(), counts.tolist(), strict=True)), codes.astype(np.int32))


@dataclass(frozen=True)
class Table:
    """The rows that a load or preprocess stage wrote."""

    entry: TableEntry

    @cached_property
    def arrow(self) -> Any:
        import pyarrow as pa

        return pa.ipc.open_file(pa.memory_map(str(self.entry.folder / "table.arrow"))).read_all()

    def __len__(self) -> int:
        return int(self.arrow.num_rows)

    @property
    def columns(self) -> list[str]:
        return list(self.arrow.column_names)

    def strings(self, column: str = "text", rows: Rows | None = None) -> list[str]:
        values: list[str] = self.arrow[column].to_pylist()
        return values if rows is None else [values[row] for row in rows.tolist()]

    def cells(self, rows: Rows) -> Cells:
        """Take these rows of the side columns."""
        located = self.entry.facts["side_columns"]
        return {name: self.arrow[column].take(rows).to_pylist() for name, column in located.items()}

    @cached_property
    def row_numbers(self) -> NDArray[np.int32]:
        """Each row's number in the user's file, from 1. Blank texts count there, and a header or title does not."""
        return np.asarray(self._places[1])

    def sources(self, rows: Rows) -> list[str] | None:
        """Name the file of each of these rows, if the dataset has several files."""
        names = self.entry.facts["files"]
        return [names[at] for at in self._places[0][rows].tolist()] if len(names) > 1 else None

    @property
    def other_columns(self) -> dict[str, str]:
        """The columns besides the text and the label: each one's name in the user's data, and in the table."""
        renamed = self.entry.facts["column_names"]
        return {renamed.get(name, name): name for name in self.columns if name not in ("text", "label")}

    @cached_property
    def _places(self) -> NDArray[np.int32]:
        return self.ids("places")

    @property
    def classes(self) -> list[str]:
        """The labels, or none if they cannot be classes."""
        return [] if self.labelling.not_classes else list(self.labelling.counts)

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """Each row's index into `classes`, or `UNLABELLED`."""
        return self.labelling.codes if self.classes else np.full(len(self), UNLABELLED, np.int32)

    @cached_property
    def labelling(self) -> Labels:
        facts = self.entry.facts
        notes = facts["no_label"], facts["not_classes"], facts["class_notes"]
        withheld = np.load(self.entry.folder / "withheld.npy")
        return Labels(facts["class_counts"], self.ids("labels"), *notes, withheld=withheld)

    def fingerprint(self, rows: Rows) -> str:
        """A digest of the texts, side columns and labels of some rows, whatever their order."""
        texts = np.load(self.entry.folder / "text_hashes.npy")[rows]
        if cells := self.cells(rows):
            lines = (repr(line).encode() for line in zip(texts.tolist(), *cells.values(), strict=True))
            texts = np.frombuffer(b"".join(hashlib.sha256(line).digest()[:8] for line in lines), "<u8")
        labels = np.array([*(int(digest(name)[:16], 16) for name in self.labelling.counts), 0], "<u8")  # 0 is a blank.
        labels = labels[self.labelling.codes[rows]]
        return "f" + hashlib.sha256(np.sort(texts ^ labels).data).hexdigest()[:15]  # Never a number to a spreadsheet.

    def ids(self, name: str) -> NDArray[np.int32]:
        """The `labels`; or for each row the first with its text (`texts`), of its `copies` or of its `near_copies`."""
        ids: NDArray[np.int32] = np.load(self.entry.folder / f"{name}.npy")
        return ids


def folded(text: str) -> str:
    """Return a text without differences of case and spacing."""
    return " ".join(text.casefold().split())


def write_table(folder: Path, parts: Iterable[Any], schema: Any) -> None:
    import pyarrow as pa

    with pa.ipc.new_file(str(folder / "table.arrow"), schema) as writer:
        for part in parts:
            writer.write(part)


def first_rows(values: NDArray[Any]) -> NDArray[np.int32]:
    """For each row, the first row that has its value."""
    import pandas as pd

    numbers, _ = pd.factorize(values)  # In order of appearance, so each new value raises the highest so far.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    return np.asarray(first[numbers], np.int32)


def slices(texts: Any, size: int = _CHUNK_BYTES) -> Iterator[Any]:
    """An Arrow column in parts of a modest size, so that work on a large corpus needs little memory beside it."""
    step = max(1, len(texts) * size // max(texts.nbytes, 1))
    return (texts.slice(start, step) for start in range(0, len(texts), step))


def chunks(texts: Any, size: int = _CHUNK_BYTES) -> Iterator[list[str]]:
    return (part.to_pylist() for part in slices(texts, size))


def texts_in(tables: Iterable[TableEntry]) -> Iterator[str]:
    return (text for entry in tables for chunk in chunks(Table(entry).arrow["text"]) for text in chunk)
