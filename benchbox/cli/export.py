"""`benchbox export` and `benchbox predict`."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchbox.cli.options import RESULTS, Out
from benchbox.spec.redaction import without_secrets

if TYPE_CHECKING:
    from benchbox.pipeline.loading import Export

_ONLY_FOR_TRAINING = {
    *("label", "test", "split", "date", "date_order", "title", "groups", "merge_labels", "columns", "column_weight"),
}
Destination = Annotated[Path, typer.Argument(metavar="DEST", help="The pipeline's folder.")]


def export(
    destination: Destination,
    out: Out = RESULTS,
    row: Annotated[str | None, typer.Option("--row", metavar="ROW", help="A row's id. The best by default.")] = None,
    dataset: Annotated[str | None, typer.Option("-d", "--dataset", help="Take the best row of this dataset.")] = None,
    refit: Annotated[bool, typer.Option("--refit", help="Train it on all the labelled rows first.")] = False,
) -> None:
    """Save a row's whole pipeline, ready to predict."""
    from benchbox.cli.progress import watching
    from benchbox.results.folder import ResultsFolder
    from benchbox.views.export import best_record, export

    with watching() as observer:
        folder = ResultsFolder(out, observer.note)
        record = folder.find(row) if row else best_record(folder, dataset)
        export(destination, folder, record, refit, observer)
    score = f"{record.ranked_by} {record.score.value:.4f} on {record.identity.split}" if record.score else ""
    pipeline = without_secrets(record.identity.pipeline)
    print(f"Saved {pipeline} to {destination} (row {record.id}, {score}{', before the refit' * refit}).")


def predict(
    destination: Destination,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The texts. 'FILE[text=Body]' names their column.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column, such as an id, to the output. Repeats.")
    ] = None,
) -> None:
    """Label the texts in a file, and write CSV to standard output."""
    from benchbox._utils.spreadsheet import write_rows

    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    output = sys.stdout
    with redirect_stdout(sys.stderr):  # What a plugin prints must stay out of the CSV.
        pipeline = _load(destination)
        keep = keep or []
        tables = (_table(pipeline, keep, *batch) for batch in _batches(file, pipeline, keep))
        first = next(tables, None)  # Read at once, so that a file that cannot be read leaves no header behind.
        columns = list(first or _table(pipeline, keep, [""], *([""] for _ in (*pipeline.side_columns, *keep))))
        lines = (line for table in chain([first or {}], tables) for line in zip(*table.values(), strict=True))
        rows = (dict(zip(columns, line, strict=True), row=number) for number, line in enumerate(lines, start=1))
        write_rows(output, ["row", *columns], rows)


def _table(pipeline: "Export", keep: list[str], texts: list[str], *others: list[Any]) -> dict[str, Sequence[Any]]:
    """Predict a batch, and return its columns: the kept ones, then the task's."""
    side = pipeline.side_columns
    answers, kept = pipeline.columns(texts, dict(zip(side, others, strict=False))), others[len(side) :]
    names = (f"{name}.original" if name in ("row", *answers) else name for name in keep)
    return {**dict(zip(names, kept, strict=True)), **answers}


def _load(folder: Path) -> "Export":
    from benchbox.pipeline.loading import load

    with warnings.catch_warnings(record=True) as caught:
        pipeline = load(folder)
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    return pipeline


def _batches(file: str, pipeline: "Export", keep: list[str]) -> Iterator[list[list[str]]]:
    from benchbox.data.readers import read_dataset, stream_texts
    from benchbox.registry.resolving import Parameters
    from benchbox.spec.declarations import Dataset
    from benchbox.spec.selectors import Selector

    selector = Selector.parse(file)
    parameters = Parameters(Dataset(selector.name, partial(read_dataset, selector.name)))
    names = parameters.in_order(selector.options.keys() - _ONLY_FOR_TRAINING)
    options = {name: parameters.read(name, selector.options[name]) for name in names}
    usual, note = pipeline.about["text_columns"], partial(print, file=sys.stderr)
    return stream_texts(selector.name, **options, usual=usual, side=pipeline.side_columns, keep=keep, note=note)
