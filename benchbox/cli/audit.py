"""`benchbox data audit`: look at a dataset before trusting scores on it."""

from collections.abc import Iterator
from typing import Annotated

import typer

from benchbox.cli.options import Plugins
from benchbox.wording import findings, printable

_MOST_CLASSES = 50


def audit(
    dataset: Annotated[str, typer.Argument(help="A dataset's name or a path, with any options.")],
    plugins: Plugins = None,
) -> None:
    """Report class balance, lengths, stop words, empty texts, copies, near-copies, conflicts and overlap."""
    from benchbox.cli.console import out, showing_progress
    from benchbox.loading import load_table
    from benchbox.stages.audit import measure

    with showing_progress(), load_table(dataset, plugins or ()) as table:
        found, facts = measure(table), table.entry.facts
    for note in filter(None, [*facts["notes"], facts["no_label"]]):
        out.print(printable(note), soft_wrap=True)
    for name, value in findings(found):
        out.print(f"{name:20}{value}", soft_wrap=True)
    for line in _balance(found["class_counts"]):
        out.print(printable(line), soft_wrap=True)


def _balance(class_counts: dict[str, int]) -> Iterator[str]:
    """A line for each class, or for the largest and smallest if there are many."""
    total, half = sum(class_counts.values()), _MOST_CLASSES // 2
    lines = [f"{rows:>11,} {rows / total:6.1%}  {name}" for name, rows in class_counts.items()]
    if len(lines) > _MOST_CLASSES:
        lines[half:-half] = [f"{'':20}… {len(lines) - _MOST_CLASSES:,} more"]
    yield from lines
