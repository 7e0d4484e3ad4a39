"""Writes a pipeline's folder from the cache entries that hold its fitted parts."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from benchbox.errors import BenchboxError
from benchbox.execution.executor import Executor
from benchbox.exporting.pipeline import (
    DESCRIPTION,
    FORMAT,
    HELPERS,
    PARTS,
    checksums,
    damaged_files,
    load,
    read_description,
)
from benchbox.plugins import libraries
from benchbox.recipe import AXES
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.shareable import shareable_selector
from benchbox.stages.graph import parts_of
from benchbox.stages.stage import Entry, Stage
from benchbox.storage import locked, write_json

_OWN_FILES = {DESCRIPTION, HELPERS, *(f"{part}.pickle" for part in PARTS)}
_OWN_FIELDS = {"format", "row", "preprocessor", "featuriser", "model", "classes", "data_fingerprint", "versions"}
_FILE_BROWSERS_NOTES = {".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Fitted:
    """The files of a fitted pipeline, and the number of rows that it learnt from."""

    files: list[Path]
    n_train: int

    @classmethod
    def in_cache(cls, entries: Mapping[str, Entry]) -> "Fitted":
        pickles = [entry.pickled(part) for part, entry in entries.items()]
        model = entries["model"]
        return cls([*pickles, *model.folder.glob(HELPERS)], model.facts["columns"]["n_train"])

    @classmethod
    def by(cls, fit: Stage, executor: Executor) -> "Fitted":
        return cls.in_cache({part: executor.entry(stage) for part, stage in parts_of(fit).items()})


def keep_winner(record: Record, fit: Stage, executor: Executor, folder: ResultsFolder) -> None:
    """Keep it with the results, where no pruning of the cache reaches."""
    if record.status != "ok" or (not executor.outcomes[fit.key].fresh and kept(record, folder)):
        return
    destination = folder.model_path(record.id)
    try:
        fitted = Fitted.by(fit, executor)
        with locked(folder.record_path(record.id).with_name(".lock")):
            _check_only_own_files(destination)  # Its name shows that it is ours, however damaged it is.
            save(destination, record, fitted, refit=False)
    except BenchboxError as error:
        executor.observer.note(f"The winner, {record.identity.pipeline}, cannot be exported. {error}")


def kept(record: Record, folder: ResultsFolder) -> Fitted | None:
    """The row's pipeline in the folder of results, if it is there and whole."""
    path = folder.model_path(record.id)
    with suppress(BenchboxError, KeyError, OSError):
        about = read_description(path)
        if about["key"] == record.origin["keys"]["model"] and not damaged_files(path, about):
            if "checksums" not in about:
                with warnings.catch_warnings(action="ignore"):
                    load(path)
            files = [file for file in path.iterdir() if file.name in _OWN_FILES - {DESCRIPTION}]
            return Fitted(files, record.result.columns["n_train"])
    return None


def save(destination: Path, record: Record, fitted: Fitted, refit: bool) -> None:
    about = {
        "format": FORMAT,
        "row": record.id,
        **asdict(record.identity),
        **{axis: shareable_selector(getattr(record.identity, axis)) for axis in ("dataset", *AXES)},
        "protocol": record.protocol,
        "refitted_on_all_rows": refit,
        "n_train": fitted.n_train,
        "data_fingerprint": record.result.columns["data_fingerprint"],
        "scores": {name: {"value": score.value, "interval": score.interval} for name, score in record.scores.items()},
        "classes": list(record.result.details["class_counts"]),
        "score_kind": record.result.details["score_kind"],
        "text_columns": record.origin["text_columns"],
        "averages": record.origin["averages"],
        "versions": {"python": libraries.python()} | record.origin["versions"],
        "key": None if refit else record.origin["keys"]["model"],
    }
    with _replacing_folder(destination) as draft:
        for file in fitted.files:
            shutil.copyfile(file, draft / file.name)
        write_json(draft / DESCRIPTION, about | {"checksums": checksums(sorted(draft.iterdir()))}, indent=2)


def check_destination(destination: Path) -> None:
    """Only an earlier export, with nothing else in its folder, may be replaced."""
    if not _check_only_own_files(destination):
        return
    with suppress(BenchboxError):
        if read_description(destination).keys() >= _OWN_FIELDS:
            return
    raise BenchboxError(f"{destination} holds files that this Benchbox did not export. Choose another place.")


def _check_only_own_files(destination: Path) -> bool:
    """Refuse a place that holds anything but files with an export's names. Returns whether it has any of those."""
    if not destination.exists():
        return False
    paths = destination.iterdir() if destination.is_dir() else [destination]
    files = [path for path in paths if path.name not in _FILE_BROWSERS_NOTES]
    if not destination.is_dir() or not all(file.name in _OWN_FILES and file.is_file() for file in files):
        raise BenchboxError(f"{destination} exists and holds more than an exported pipeline. Choose another place.")
    return bool(files)


@contextmanager
def _replacing_folder(destination: Path) -> Iterator[Path]:
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        yield draft
        if destination.exists():
            destination.rename(Path(scratch, "old"))
        draft.rename(destination)
