"""Writes a pipeline's folder, from the cache or from the winner that a folder of results keeps."""

import shutil
import tempfile
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchbox._utils.errors import BenchboxError
from benchbox._utils.storage import locked, write_json
from benchbox.engine.executor import Executor
from benchbox.engine.graph import parts_of
from benchbox.engine.model_stages import save_pipeline
from benchbox.engine.stage import Entry, Stage
from benchbox.pipeline import format_1, saved, trained_on
from benchbox.pipeline.saved import requirements_file
from benchbox.registry import libraries
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.spec.redaction import shareable_selector, without_secrets

_DESCRIPTIONS = {saved.DESCRIPTION, saved.REQUIREMENTS}
_OWN_FILES = {*_DESCRIPTIONS, saved.HELPERS, saved.MODULE_CHANGES, trained_on.FILE, *format_1.FILES.values()}
_OWN_FOLDERS = {*saved.ROLES, saved.PROBES, saved.SIDE, saved.TASK}
_OWN_SUFFIXES = {".json", ".npy", ".npz", ".pickle"}
_OWN_FIELDS = {"format", "row", "preprocessor", "featuriser", "model", "classes", "data_fingerprint", "versions"}
_ABOUT_TRAINING = {"history", "uses_seed", "score_kind"}
_FILE_BROWSERS_NOTES = {".DS_Store", "Thumbs.db", "desktop.ini"}


class UnreadableCache(BenchboxError):
    """The cache's pickles of a pipeline do not load with the code that is installed now."""


@dataclass(frozen=True)
class Fitted:
    """A fitted pipeline in its saved form."""

    folder: Path
    files: list[str]
    form: dict[str, Any]
    """The fields of `pipeline.json` that say how to read the files."""
    n_train: int

    @classmethod
    def in_cache(cls, entries: Mapping[str, Entry], record: Record, executor: Executor) -> "Fitted":
        """Save the cached parts, in a worker: reading them imports their libraries."""
        pickles = [entries[part].pickled(part) for part in ("preprocessor", "transformer", "model")]
        arguments = {
            "pickles": dict(zip(saved.ROLES, pickles, strict=True)),
            "selectors": {role: shareable_selector(getattr(record.identity, role)) for role in saved.ROLES},
            "averages": record.origin["averages"],
        }
        # Its files are copied at once, so the cache need not keep them.
        stage = Stage("save the pipeline", uuid.uuid4().hex, save_pipeline, arguments=arguments, expires=0, local=True)
        entry = executor.entry(stage)
        if "unreadable" in entry.facts:
            raise UnreadableCache(f"Its fitted parts cannot be read from the cache. {entry.facts['unreadable']}")
        n_train = entries["model"].facts["columns"]["n_train"]
        return cls(entry.folder, _files_in(entry.folder), entry.facts["form"], n_train)

    @classmethod
    def by(cls, fit: Stage, record: Record, executor: Executor) -> "Fitted":
        return cls.in_cache({part: executor.entry(stage) for part, stage in parts_of(fit).items()}, record, executor)


def keep_winner(record: Record, fit: Stage, executor: Executor, folder: ResultsFolder) -> None:
    """Save the winner with the results, where no pruning of the cache reaches."""
    if record.result.columns.get("trained_elsewhere"):
        return
    if record.status != "ok" or (not executor.outcomes[fit.key].fresh and kept(record, folder)):
        return
    destination = folder.model_path(record.id)
    try:
        fitted = Fitted.by(fit, record, executor)
        with locked(folder.record_path(record.id).with_name(".lock")):
            _own_files(destination)  # Its name shows that it is ours, however damaged it is.
            save(destination, record, fitted, refit=False)
    except BenchboxError as error:
        executor.observer.note(f"The winner, {without_secrets(record.identity.pipeline)}, cannot be exported. {error}")


def kept(record: Record, folder: ResultsFolder) -> Fitted | None:
    """Find the row's pipeline in the folder of results, if it is there and whole."""
    path = folder.model_path(record.id)
    with suppress(BenchboxError, KeyError, OSError):
        about = saved.read_description(path)
        if about["key"] == record.origin["keys"]["model"] and not saved.damaged_files(path, about):
            if "checksums" not in about:
                with warnings.catch_warnings(action="ignore"):
                    saved.load_pipeline(path)
            files = list(about.get("checksums") or _OWN_FILES.intersection(_files_in(path)) - _DESCRIPTIONS)
            form = {name: about[name] for name in saved.FORM_FIELDS if name in about}
            return Fitted(path, files, form, record.result.columns["n_train"])
    return None


def save(destination: Path, record: Record, fitted: Fitted, refit: bool, more: Mapping[str, Any] | None = None) -> None:
    """Copy a fitted pipeline to its destination, with a description of the row that it came from and any `more`."""
    details = {name: value for name, value in record.result.details.items() if name not in _ABOUT_TRAINING}
    about = {
        "format": fitted.form["format"],
        "row": record.id,
        **asdict(record.identity),
        **{axis: shareable_selector(getattr(record.identity, axis)) for axis in ("dataset", *saved.ROLES)},
        "protocol": record.protocol,
        "refitted_on_all_rows": refit,
        "n_train": fitted.n_train,
        "data_fingerprint": record.result.columns["data_fingerprint"],
        "scores": {name: {"value": score.value, "interval": score.interval} for name, score in record.scores.items()},
        "classes": list(details.get("class_counts", ())),
        "score_kind": record.result.details.get("score_kind"),
        "target": details,
        "text_columns": record.origin["text_columns"],
        "versions": {"python": libraries.python()} | record.origin["versions"],
        "key": None if refit else record.origin["keys"]["model"],
        **fitted.form,
        **(more or {}),
    }
    with _replacing_folder(destination) as draft:
        for name in fitted.files:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(fitted.folder / name, draft / name)
        about["checksums"] = {name: saved.checksum(draft / name) for name in sorted(fitted.files)}
        write_json(draft / saved.DESCRIPTION, about, indent=2)
        if "requirements" in about:
            (draft / saved.REQUIREMENTS).write_text(requirements_file(about["requirements"]), encoding="utf-8")


def check_destination(destination: Path) -> None:
    """Refuse any place but a new one, an empty one, or an earlier export with nothing else in its folder."""
    files = _own_files(destination)
    if not files:
        return
    with suppress(BenchboxError):
        about = saved.read_description(destination)
        written = {saved.DESCRIPTION, *about.get("checksums", [saved.HELPERS, *format_1.FILES.values()])}
        if "requirements" in about:
            written.add(saved.REQUIREMENTS)
        if about.keys() >= _OWN_FIELDS and written.issuperset(files):
            return
    raise BenchboxError(f"{destination} holds files that this Benchbox did not export. Choose another place.")


def _own_files(destination: Path) -> list[str]:
    """List the files in a place, and refuse it if any has a name that no export's file has."""
    if not destination.exists():
        return []
    expected = _OWN_FILES | _OWN_FOLDERS | _FILE_BROWSERS_NOTES
    if destination.is_dir() and all(path.name in expected for path in destination.iterdir()):
        files = _files_in(destination)
        if all(name in _OWN_FILES or Path(name).suffix in _OWN_SUFFIXES for name in files):
            return files
    raise BenchboxError(f"{destination} exists and holds more than an exported pipeline. Choose another place.")


def _files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.name not in _FILE_BROWSERS_NOTES)
    return sorted(path.relative_to(folder).as_posix() for path in files if path.is_symlink() or not path.is_dir())


@contextmanager
def _replacing_folder(destination: Path) -> Iterator[Path]:
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        if destination.exists():
            destination.rename(Path(scratch, "old"))
        draft.rename(destination)
