"""Chooses the row to export, and saves its pipeline."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchbox._utils.errors import BenchboxError
from benchbox._utils.statistics import SIGNIFICANCE
from benchbox.engine.executor import Observer
from benchbox.pipeline.operating import Wanted
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of
from benchbox.study import winners
from benchbox.study.winners import Fitted
from benchbox.views.examples import OpenRow
from benchbox.views.fitted_rows import FittedRows
from benchbox.views.promises import Tuned, tuned

__all__ = ["Exported", "Wanted", "best_record", "export"]


@dataclass(frozen=True)
class Exported:
    record: Record
    """The row whose model was saved."""
    lines: list[str]
    """What to tell the user."""


def best_record(folder: ResultsFolder, dataset: str | None) -> Record:
    """Find the tested winner, or else the top row. Of several seeds it takes the first, not the luckiest."""
    latest = {each.id for each in folder.latest_records()}
    records = [each for each in folder.records() if _can_be_exported(each) and each.score]
    records = [each for each in records if _is_of(each, dataset) and not each.identity.shots]
    records = [each for each in records if each.identity.dataset == dataset] or records
    records.sort(key=lambda each: (each.id not in latest, each.identity.split == "validation", each.identity.seed))
    tested = {each.id for each in records if each.picked_on} & latest
    records.sort(key=lambda each: (each.id not in tested, each.id in tested and each.identity.split != "test"))
    bests: dict[tuple[str, str], Record] = {}
    names: dict[tuple[str, str], str] = {}
    for record in records:
        of = record.identity
        name = names.setdefault((of.study, record.result.columns["data_fingerprint"]), of.dataset)  # By any path.
        bests.setdefault((of.study, name), record)
    if not bests:
        for_dataset = f" for {without_secrets(dataset)}" if dataset else ""
        raise BenchboxError(f"{folder.path} has no finished model that predicts{for_dataset}.")
    if len(bests) > 1:
        listed = (
            without_secrets(f"--row {best.id}  {name} in {study}: {best.identity.pipeline}")
            for (study, name), best in bests.items()
        )
        raise BenchboxError("\n  ".join(["There are several datasets. Say which, with --dataset or:", *listed]))
    return next(iter(bests.values()))


def _can_be_exported(record: Record) -> bool:
    """Whether it is a finished row of a supervised task, and was trained here."""
    is_own = not record.result.columns.get("trained_elsewhere")
    return record.status == "ok" and "predicted" in record.result.arrays and is_own


def _is_of(record: Record, dataset: str | None) -> bool:
    spellings = record.identity.dataset, name_of(record.identity.dataset)
    return dataset is None or Path(dataset) in map(Path, spellings)


def export(
    destination: Path,
    folder: ResultsFolder,
    record: Record,
    refit: bool,
    observer: Observer,
    wanted: Wanted | None = None,
    data: Any = None,
) -> Exported:
    """Save a row's pipeline to a folder. With `refit`, it is first fitted on all the labelled rows.

    `data` is its dataset, if that cannot be found by its name.
    """
    if record.result.columns.get("trained_elsewhere"):
        raise BenchboxError(f"Row {record.id} was trained elsewhere, so it has no model here. Choose another --row.")
    if not _can_be_exported(record):
        raise BenchboxError(f"Only a finished model that predicts can be exported, and row {record.id} is not one.")
    if "fold" in record.result.arrays and not refit:
        observer.note("A cross-validated row has a model for each fold, so one is fitted on all the rows.")
        refit = True
    winners.check_destination(destination)
    row = next((row for row in folder.stored_rows() if row["id"] == record.id), {})
    if row.get("best_id") and float(row["p_vs_best"]) < SIGNIFICANCE:
        observer.note(f"Row {row['best_id']} is significantly better on the same rows. --row exports it instead.")
    with ExitStack() as stack:
        rows = FittedRows(OpenRow(folder, record, data), observer, stack)
        found = tuned(rows, record, refit, wanted) if wanted else Tuned(record)
        record, fitted = rows.fitted(found.record, refit)
        winners.check_destination(destination)  # Fitting may have taken long.
        winners.save(destination, record, fitted, refit, found.description)
    _note_limits(fitted, observer)
    score = f"{record.ranked_by} {record.score.value:.4f} on {record.identity.split}" if record.score else ""
    pipeline = without_secrets(record.identity.pipeline)
    saved = f"Saved {pipeline} to {destination} (row {record.id}, {score}{', before the refit' * refit})."
    return Exported(record, [saved, *found.lines])


def _note_limits(fitted: Fitted, observer: Observer) -> None:
    if fitted.form["format"] == 1:
        observer.note(
            "An earlier Benchbox kept this winner, so the export is pickled. Run it again to save it as data."
        )
    elif fitted.form["pickled"]:
        files = ", ".join(fitted.form["pickled"])
        observer.note(f"A plugin cannot save itself as data, so it is pickled, in {files}. Loading a pickle runs code.")
    if unprobed := [step["folder"] for step in fitted.form.get("steps", ()) if not step["probed"]]:
        observer.note(f"Loading will not notice a change in the {' or '.join(unprobed)}, which could not be probed.")
