"""`benchbox export` and `benchbox predict`."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchbox.cli.options import RESULTS, Out
from benchbox.shareable import without_secrets

if TYPE_CHECKING:
    from benchbox.exporting.pipeline import Pipeline

_ONLY_FOR_TRAINING = {"label", "test", "split", "date", "date_order", "title", "groups", "merge_labels"}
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
    from benchbox.exporting.export import best_record, export
    from benchbox.results.folder import ResultsFolder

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
    from benchbox.spreadsheet import write_rows

    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    output = sys.stdout
    with redirect_stdout(sys.stderr):  # What a plugin prints must stay out of the CSV.
        pipeline = _load(destination)
        batches = _batches(file, pipeline.about["text_columns"], keep or [])
        rows = enumerate((row for batch in batches for row in _predictions(pipeline, *batch)), 1)
        columns = _columns(pipeline, keep or [])
        write_rows(output, columns, (dict(zip(columns, (number, *row), strict=True)) for number, row in rows))


def _columns(pipeline: "Pipeline", kept: list[str]) -> list[str]:
    kind = pipeline.score_kind
    answers = ["label", *([kind, *(f"{kind}:{name}" for name in pipeline.classes)] if kind else [])]
    return ["row", *(f"{name}.original" if name in ("row", *answers) else name for name in kept), *answers]


def _load(folder: Path) -> "Pipeline":
    from benchbox.exporting.pipeline import load

    with warnings.catch_warnings(record=True) as caught:
        pipeline = load(folder)
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    return pipeline


def _batches(file: str, trained_on: list[str], keep: list[str]) -> Iterator[list[list[str]]]:
    """The first is read at once, so that a file that cannot be read leaves no header behind."""
    from benchbox.files import read_dataset, stream_texts
    from benchbox.plugins.declarations import Dataset
    from benchbox.plugins.parameters import Parameters
    from benchbox.plugins.selectors import Selector

    selector = Selector.parse(file)
    parameters = Parameters(Dataset(selector.name, partial(read_dataset, selector.name)))
    names = parameters.in_order(selector.options.keys() - _ONLY_FOR_TRAINING)
    options = {name: parameters.read(name, selector.options[name]) for name in names}
    batches = stream_texts(selector.name, **options, usual=trained_on, keep=keep, note=partial(print, file=sys.stderr))
    return chain(list(islice(batches, 1)), batches)


def _predictions(pipeline: "Pipeline", texts: list[str], *kept: list[str]) -> Iterator[tuple[Any, ...]]:
    """The kept cells, the label, its own score, and every class's."""
    labels, scores = pipeline.predict_with_scores(texts)
    position = {name: at for at, name in enumerate(pipeline.classes)}
    if scores is None:
        return zip(*kept, labels, strict=True)
    rows = zip(*kept, labels, scores.tolist(), strict=True)
    return ((*cells, label, row[position[label]], *row) for *cells, label, row in rows)
