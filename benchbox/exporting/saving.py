"""Writes a pipeline's folder from the cache entries that hold its fitted parts."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from benchbox.errors import BenchboxError
from benchbox.execution.executor import Executor
from benchbox.exporting.pipeline import DESCRIPTION, FORMAT, HELPERS, PARTS, read_description
from benchbox.plugins import libraries
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.stages.graph import parts_of
from benchbox.stages.stage import Entry, Stage
from benchbox.storage import locked, write_json


def keep_winner(record: Record, fit: Stage, executor: Executor, folder: ResultsFolder) -> None:
    """Keep it with the results, where no pruning of the cache reaches."""
    if record.status == "ok" and not is_kept(record, folder):
        try:
            entries = fitted_parts(fit, executor)
            with locked(folder.record_path(record.id).with_name(".lock")):
                save(folder.model_path(record.id), record, entries, refit=False)
        except BenchboxError as error:
            executor.observer.note(f"The winner, {record.identity.pipeline}, cannot be exported. {error}")


def is_kept(record: Record, folder: ResultsFolder) -> bool:
    with suppress(BenchboxError):
        return bool(read_description(folder.model_path(record.id))["key"] == record.origin["keys"]["model"])
    return False


def fitted_parts(fit: Stage, executor: Executor) -> dict[str, Entry]:
    return {part: executor.entry(stage) for part, stage in parts_of(fit).items()}


def save(destination: Path, record: Record, entries: Mapping[str, Entry], refit: bool) -> None:
    about = {
        "format": FORMAT,
        "row": record.id,
        **asdict(record.identity),
        "protocol": record.protocol,
        "refitted_on_all_rows": refit,
        "n_train": entries["model"].facts["columns"]["n_train"],
        "data_fingerprint": record.result.columns["data_fingerprint"],
        "scores": {name: {"value": score.value, "interval": score.interval} for name, score in record.scores.items()},
        "classes": list(record.result.details["class_counts"]),
        "score_kind": record.result.details["score_kind"],
        "text_columns": record.origin["text_columns"],
        "averages": record.origin["averages"],
        "versions": {"python": libraries.python()} | record.origin["versions"],
        "key": None if refit else record.origin["keys"]["model"],
    }
    with replacing_pipeline(destination) as draft:
        for part, entry in entries.items():
            shutil.copyfile(entry.pickled(part), draft / f"{part}.pickle")
        if (helpers := entries["model"].folder / HELPERS).exists():
            shutil.copyfile(helpers, draft / HELPERS)
        write_json(draft / DESCRIPTION, about, indent=2)


def check_destination(destination: Path) -> None:
    """Only an earlier export, with nothing else in its folder, may be replaced."""
    if destination.exists():
        names = {path.name for path in destination.iterdir()} if destination.is_dir() else {destination.name}
        names -= {".DS_Store", "Thumbs.db", "desktop.ini"}  # A file browser leaves these.
        ours = {DESCRIPTION, HELPERS, *(f"{part}.pickle" for part in PARTS)}
        if names and not (destination.is_dir() and DESCRIPTION in names and names <= ours):
            raise BenchboxError(f"{destination} exists and holds more than an exported pipeline. Choose another place.")


@contextmanager
def replacing_pipeline(destination: Path) -> Iterator[Path]:
    check_destination(destination)
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        yield draft
        if destination.exists():
            destination.rename(Path(scratch, "old"))
        draft.rename(destination)
