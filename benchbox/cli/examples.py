"""`benchbox predictions`, and the option `--by` of `run` and `report`."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchbox._utils import wording
from benchbox._utils.errors import BenchboxError
from benchbox.cli.options import RESULTS, Out
from benchbox.spec.declarations import Task
from benchbox.spec.redaction import without_secrets

if TYPE_CHECKING:
    from benchbox._utils.statistics import Score
    from benchbox.results.records import Record
    from benchbox.views.examples import OpenRow

_ROW = "A row's id, or a model that only one row has. The winner by default."


def predictions(
    row: Annotated[str | None, typer.Argument(metavar="[ROW]", help=_ROW)] = None,
    out: Out = RESULTS,
    mistakes: Annotated[bool, typer.Option("--mistakes", help="Keep only the wrong answers, worst first.")] = False,
    differs_from: Annotated[
        str | None, typer.Option(metavar="ROW", help="Keep only the examples that this row answers differently.")
    ] = None,
) -> None:
    """Write each example that a row scored as CSV, with its number in your file."""
    from benchbox.results.folder import ResultsFolder
    from benchbox.views import examples
    from benchbox.views.choosing import chosen_rows

    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    with redirect_stdout(sys.stderr):  # What a plugin prints must stay out of the CSV.
        folder = ResultsFolder(out)
        first, *other = (examples.OpenRow.of(folder, each) for each in chosen_rows(folder, row, differs_from))
        columns = examples.predictions(first, mistakes, *other)
    examples.write_csv(sys.stdout, columns)


def show_slices(out: Path, records: Iterable["Record"], columns: Sequence[str]) -> None:
    """Print the scores of each dataset's winner on each slice. A dataset that lacks a column costs only its table."""
    if not columns:
        return
    from benchbox.cli.console import err
    from benchbox.results.folder import ResultsFolder
    from benchbox.views.choosing import winners
    from benchbox.views.examples import OpenRow

    rows = [OpenRow.of(ResultsFolder(out), record) for record in winners(records)]
    for column in columns:
        problems = []
        for row in rows:
            try:
                _show_table(row, column)
            except BenchboxError as error:
                problems.append(f"{without_secrets(row.record.identity.dataset)}: {error}")
        if len(problems) == len(rows):
            raise BenchboxError("\n".join(problems) or "--by needs a finished model that predicts labels.")
        for problem in problems:
            err.print(problem)


def _show_table(row: "OpenRow", column: str) -> None:
    from benchbox.cli.console import heading, table
    from benchbox.views.slices import metric_for_parts, score_on, slices_of

    of = row.record.identity
    # A second score helps where a small slice makes the first unsteady, as it does macro-F1.
    metrics = [metric_for_parts(row)]
    metrics += [name for name in row.registry.find(Task, of.task).shown if name not in metrics][:1]
    lines = []
    for part in slices_of(row, column):
        figures = (cell for name in metrics for cell in _cells(score_on(row, part.mask, name)))
        lines.append([part.name, f"{part.size:,}", *figures])
    heading(f"By {column}", without_secrets(f"{of.pipeline} on {of.dataset}, {of.split} rows"))
    table([column, "rows", *(title for name in metrics for title in (name, "95% interval"))], lines)


def _cells(score: "Score | None") -> list[str]:
    return [wording.score(score.value), wording.interval(*score.interval)] if score else ["", ""]
