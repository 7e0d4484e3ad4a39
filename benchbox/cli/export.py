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

from benchbox._utils.errors import BenchboxError
from benchbox.cli.options import RESULTS, Out

if TYPE_CHECKING:
    from benchbox.pipeline.loading import Export

_ONLY_FOR_TRAINING = {
    *("label", "test", "split", "date", "date_order", "title", "groups", "merge_labels", "columns", "column_weight"),
}
_TARGET = "CLASS=SHARE"
Destination = Annotated[Path, typer.Argument(metavar="DEST", help="The pipeline's folder.")]


def export(
    destination: Destination,
    out: Out = RESULTS,
    row: Annotated[str | None, typer.Option("--row", metavar="ROW", help="A row's id. The best by default.")] = None,
    dataset: Annotated[str | None, typer.Option("-d", "--dataset", help="Take the best row of this dataset.")] = None,
    refit: Annotated[bool, typer.Option("--refit", help="Train it on all the labelled rows first.")] = False,
    accuracy: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Answer only where this share of the answers is right.")
    ] = None,
    precision: Annotated[
        list[str] | None, typer.Option(metavar=_TARGET, help="Give a class only where this share is right.")
    ] = None,
    recall: Annotated[
        list[str] | None, typer.Option(metavar=_TARGET, help="Find this share of a class's rows.")
    ] = None,
    calibrate: Annotated[bool, typer.Option("--calibrate", help="Give calibrated probabilities.")] = False,
) -> None:
    """Save a row's whole pipeline, ready to predict."""
    from benchbox.cli.progress import watching
    from benchbox.results.folder import ResultsFolder
    from benchbox.views.export import Wanted, best_record, export

    wanted = Wanted(accuracy, _targets("--precision", precision), _targets("--recall", recall), calibrate)
    with watching() as observer:
        folder = ResultsFolder(out, observer.note)
        record = folder.find(row) if row else best_record(folder, dataset)
        exported = export(destination, folder, record, refit, observer, wanted)
    print(*exported.lines, sep="\n")


def _targets(option: str, given: list[str] | None) -> dict[str, float]:
    from benchbox._utils.spreadsheet import number

    targets: dict[str, float] = {}
    for text in given or ():
        label, _, share = text.rpartition("=")
        target = number(share)
        if not label or target is None or label in targets:
            raise BenchboxError(f"{option} takes each class once, with its share, as in refund=0.9. It got {text!r}.")
        targets[label] = target
    return targets


def predict(
    destination: Destination,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The texts. 'FILE[text=Body]' names their column.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column, such as an id, to the output. Repeats.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="List the N best classes, in place of every class's score.")
    ] = None,
) -> None:
    """Label the texts in a file, and write CSV to standard output."""
    from benchbox._utils.spreadsheet import write_rows

    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    output = sys.stdout
    with redirect_stdout(sys.stderr):  # What a plugin prints must stay out of the CSV.
        pipeline = _load(destination)
        keep = keep or []
        tables = (_table(pipeline, keep, top, *batch) for batch in _batches(file, pipeline, keep))
        first = next(tables, None)  # Read at once, so that a file that cannot be read leaves no header behind.
        columns = list(first or _table(pipeline, keep, top, [""], *([""] for _ in (*pipeline.side_columns, *keep))))
        lines = (line for table in chain([first or {}], tables) for line in zip(*table.values(), strict=True))
        rows = (dict(zip(columns, line, strict=True), row=number) for number, line in enumerate(lines, start=1))
        write_rows(output, ["row", *columns], rows)


def _table(
    pipeline: "Export", keep: list[str], top: int | None, texts: list[str], *others: list[Any]
) -> dict[str, Sequence[Any]]:
    """Predict a batch, and return its columns: the kept ones, then the task's."""
    side = pipeline.side_columns
    answers, kept = pipeline.columns(texts, dict(zip(side, others, strict=False)), top), others[len(side) :]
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
