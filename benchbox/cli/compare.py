"""`benchbox compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from benchbox._utils import wording
from benchbox.cli.options import RESULTS, By, Out
from benchbox.spec.redaction import without_secrets

if TYPE_CHECKING:
    from benchbox.results.records import Record
    from benchbox.views.comparison import PairedRows

RowName = Annotated[str, typer.Argument(metavar="ROW", help="A row's id, or a model that only one row has.")]
_HEADER = ("A", "B", "A - B", "95% interval", "p")


def compare(first: RowName, second: RowName, out: Out = RESULTS, by: By = None) -> None:
    """Test two rows against each other, paired on the same examples."""
    from benchbox.cli.console import heading, table
    from benchbox.results.folder import ResultsFolder
    from benchbox.views.choosing import chosen_rows
    from benchbox.views.comparison import PairedRows
    from benchbox.views.examples import OpenRow

    folder = ResultsFolder(out)
    a, b = chosen_rows(folder, first, second)
    pair = PairedRows(OpenRow.of(folder, a), OpenRow.of(folder, b))
    left_out = f", without {pair.left_out:,} that A or B trained on" if pair.left_out else ""
    heading(without_secrets(a.identity.dataset), f"{a.identity.split}, {pair.size:,} rows{left_out}")
    sides = ("A", a), ("B", b)
    table([""] * 5, [[side, row.id, without_secrets(row.identity.pipeline), *_facts(row)] for side, row in sides])
    print()
    table(["score", *_HEADER], ([name, *wording.difference_cells(*scores)] for name, scores in pair.scores.items()))
    print(f"\n{pair.verdict}")
    for column in by or ():
        _show_slices(pair, column)
    if not by and (parts := pair.breakdown()):
        heading(parts.title, parts.remark)
        table(parts.header, parts.rows)


def _facts(record: "Record") -> list[str]:
    latency = record.result.columns.get("latency_mean_ms")
    return [f"seed {record.identity.seed}", f"{wording.amount(latency)} ms a query" if latency else ""]


def _show_slices(pair: "PairedRows", column: str) -> None:
    from benchbox.cli.console import heading, table

    lines = [
        [part.name, f"{part.size:,}", *(wording.difference_cells(*scores) if scores else [""] * len(_HEADER))]
        for part, scores in pair.by(column)
    ]
    heading(f"{pair.metric_for_slices} by {column}", "p is for that slice alone: one in 20 is under 0.05 by chance")
    table([column, "rows", *_HEADER], lines)
