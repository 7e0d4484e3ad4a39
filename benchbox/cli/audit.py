"""`benchbox data audit`: look at a dataset before trusting scores on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchbox.cli.console import out, showing_progress

if TYPE_CHECKING:
    from benchbox.audit import Audit

_MOST_CLASSES = 50


def audit(
    dataset: Annotated[str, typer.Argument(help="A dataset's name or a path, with any options.")],
    plugin: Annotated[list[Path] | None, typer.Option(help="A Python file of plugins; repeats.")] = None,
) -> None:
    """Report class balance, lengths, stop words, empty texts, duplicates, conflicting labels and overlap."""
    from benchbox.audit import audit as measure
    from benchbox.loading import load_table

    with showing_progress(), load_table(dataset, plugin or ()) as table:
        found, facts = measure(table.arrow.to_pandas()), table.entry.facts
    for note in filter(None, [*facts["notes"], facts["no_label"]]):
        out.print(note, soft_wrap=True)
    for name, value in _findings(found):
        out.print(f"{name:20}{value}", soft_wrap=True)
    for line in _balance(found.class_counts):
        out.print(line, soft_wrap=True)


def _findings(found: "Audit") -> Iterator[tuple[str, str]]:
    splits = ", ".join(f"{rows:,} {split}" for split, rows in found.split_counts.items())
    yield "Rows", f"{found.rows:,} ({splits})" if splits else f"{found.rows:,}"
    spread = f"median {found.median_words:,.1f}, mean {found.mean_words:,.1f}"
    yield "Length in words", f"{found.min_words:,} to {found.max_words:,}, {spread}"
    yield "Characters", f"mean {found.mean_characters:,.1f}"
    yield "Stop words", f"{found.stop_word_share:.1%} of words (English list)"
    yield "Empty texts kept", _share(found.empty_texts, found.rows)
    yield "Duplicates", _share(found.duplicates, found.rows)
    yield "Conflicting labels", f"{_share(found.conflicting_rows, found.rows)}; texts: {found.conflicting_texts:,}"
    for split, rows in found.overlap.items():
        yield "Overlap", f"{_share(rows, found.split_counts[split])} of {split} rows are also in train"
    if not found.overlap:
        yield "Overlap", "the data has no validation or test rows of its own"
    yield "Unlabelled", _share(found.unlabelled, found.rows)
    yield "Classes", f"{len(found.class_counts):,}"


def _balance(class_counts: dict[str, int]) -> Iterator[str]:
    """A line for each class, or for the largest and smallest if there are many."""
    total, half = sum(class_counts.values()), _MOST_CLASSES // 2
    lines = [f"{rows:>11,} {rows / total:6.1%}  {name}" for name, rows in class_counts.items()]
    if len(lines) > _MOST_CLASSES:
        lines[half:-half] = [f"{'':20}… {len(lines) - _MOST_CLASSES:,} more"]
    yield from lines


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.1%})"
