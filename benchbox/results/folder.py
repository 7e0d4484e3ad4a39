"""An output folder. Records are the truth; the CSV files are rewritten from them, whole, under a lock."""

import itertools
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote

from benchbox._utils import ownership, spreadsheet
from benchbox._utils.digests import digest
from benchbox._utils.errors import BenchboxError, check_format, unknown
from benchbox._utils.storage import locked, replacing
from benchbox.pipeline.pipeline import AXES
from benchbox.results import claims, leaderboard
from benchbox.results.index import Index
from benchbox.results.leaderboard import Listing, Row
from benchbox.results.records import Identity, Record
from benchbox.results.study_runs import StudyRun
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of

_DAMAGED = (OSError, RuntimeError, ValueError, KeyError, EOFError, TypeError, AttributeError, zipfile.BadZipFile)
_MAY_HOLD_SECRETS = ("dataset", *AXES, "chosen", "error", "warning", "measured", "note")
_RECORD_NAME = re.compile(r"r[0-9a-f]{11}\.npz")
_LOG_HEADING = "Benchbox log of row"
_KEPT_VERDICT = "From an earlier run: the latest was a variation of the study."

_is_claims = ownership.has_columns(*claims.COLUMNS)
_is_report = ownership.has_marks(b"<title>Benchbox report</title>", b'<script type="application/json" id="details">')
_is_study = ownership.starts_with(rb'\{"format": \d+, "name": ".*", "run": "')
_is_log = ownership.starts_with(_LOG_HEADING.encode())


@dataclass(frozen=True)
class Published:
    """What was last written to the leaderboard and the claims."""

    rows: list[Row]
    """The rows that have a record in the folder."""
    claims: list[Row]
    carried_over: int
    """How many other rows were copied from the earlier leaderboard."""


@dataclass(frozen=True)
class _Holder:
    """What sets apart the row that has an id."""

    task: str
    protocol: str
    run: str


class ResultsFolder:
    """Reads and writes the records, studies, leaderboard and claims in one output folder."""

    def __init__(self, path: str | Path, note: Callable[[str], None] = lambda message: None) -> None:
        self.path = Path(path).expanduser()
        self.note = note
        self.leaderboard = self.path / "leaderboard.csv"
        self.claims = self.path / "claims.csv"
        self.report = self.path / "report.html"
        self._read: dict[str, tuple[object, Record]] = {}
        self._stored: dict[str, dict[str, str]] = {}

    @cached_property
    def _index(self) -> Index:
        return Index(self.path / ".benchbox-index")

    def check_own_files(self) -> None:
        """Refuse a folder in which writing results would replace a file of the user's."""
        ownership.check_replaceable(self.leaderboard, ownership.is_leaderboard, "a leaderboard")
        ownership.check_replaceable(self.claims, _is_claims, "a table of claims")
        ownership.check_replaceable(self.report, _is_report, "a report")
        ownership.check_folders(self.path / name for name in ("records", "studies", "logs", "figures"))

    def prepare(self, studies: Iterable[str]) -> None:
        """Find out now, not after the first fit, that the folder cannot take the results of these studies."""
        for name in studies:
            for path in self._study_path(name), self._verdicts_path(name):
                ownership.check_replaceable(path, _is_study, "a study's description")
        try:
            for name in "records", "studies":
                (self.path / name).mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=self.path / name) as probe:
                    probe.write(b"yes")
            with self._lock():
                self._stored = {row["id"]: row for row in self._rows_without_records(self._listings())}
        except OSError as error:
            raise BenchboxError(
                f"Cannot write results to {self.path}: {error.strerror}. Choose another --out."
            ) from error

    def add_row(self, record: Record, log: str = "", spared_run: str | None = None) -> Record:
        """Add a new result, under an id that no row of another task or protocol has, nor any row of `spared_run`."""
        with self._lock():
            record = replace(record, identity=self._free_identity(record, spared_run))
            if log:
                record.result.columns["log"] = self._add_log(record.id, log)
            return self.add(record)

    def _free_identity(self, record: Record, spared_run: str | None) -> Identity:
        """Choose the plain identity, or a variant if that is taken. A row keeps the one that it had before."""
        plain, task = record.identity, record.identity.task
        setting = f"{record.protocol} variation" if spared_run else record.protocol
        variant = replace(plain, variant=setting)
        if any(holder.task != task for each in (plain, variant) for holder in self._holders(each)):
            plain, variant = replace(plain, variant=f"task {task}"), replace(plain, variant=f"task {task} {setting}")
        holders = self._holders(plain)
        if any(holder.protocol != record.protocol or holder.run == spared_run for holder in holders):
            return variant
        return variant if not holders and self._holders(variant) else plain

    def _holders(self, identity: Identity) -> list[_Holder]:
        """List the rows that have this identity's id. Validation and test rows go together."""
        splits = ("validation", "test") if identity.split in ("validation", "test") else (identity.split,)
        holders = []
        for row_id in (replace(identity, split=split).id for split in splits):
            if record := self._record_at(self.record_path(row_id)):
                holders.append(_Holder(record.identity.task, record.protocol, record.run))
            elif (row := self._stored.get(row_id, {})).get("protocol"):
                holders.append(_Holder(row.get("task", identity.task), row["protocol"], run=""))
        return holders

    def add(self, record: Record) -> Record:
        """Write a record, and return the lighter form that is kept in memory."""
        path = self.record_path(record.id)
        record.write(path)
        self._read[path.name] = _stamp(path), record.light()
        return self._read[path.name][1]

    def _add_log(self, row_id: str, text: str) -> str:
        (self.path / "logs").mkdir(exist_ok=True)
        names = (f"logs/{row_id}{f'-{number}' if number else ''}.log" for number in itertools.count())
        name = next(name for name in names if ownership.is_replaceable(self.path / name, _is_log))
        with replacing(self.path / name) as stream:
            stream.write(f"{_LOG_HEADING} {row_id}. It may quote your data.\n\n{text}")
        return name

    def add_study(self, study: StudyRun, verdicts_from: StudyRun | None = None) -> None:
        """Make this the study's latest run. A variation names the earlier run whose verdicts stay."""
        kept = self._verdicts_path(study.name)
        if verdicts_from:
            kept.parent.mkdir(exist_ok=True)
            verdicts_from.write(kept)
        elif kept.exists():
            kept.unlink(missing_ok=True)
        study.write(self._study_path(study.name))

    def _study_path(self, name: str) -> Path:
        return self.path / "studies" / f"{quote(name, safe='')}.json"

    def _verdicts_path(self, name: str) -> Path:
        return self.path / "studies" / "verdicts" / self._study_path(name).name

    def record_path(self, row_id: str) -> Path:
        return self.path / "records" / f"{row_id}.npz"

    def model_path(self, row_id: str) -> Path:
        return self.path / "models" / row_id

    def studies(self) -> dict[str, StudyRun]:
        """Read each study's latest run, by the study's name."""
        return self._study_runs("studies/*.json")

    def verdict_runs(self) -> dict[str, StudyRun]:
        """Read the run that each study's verdicts come from: its latest, unless that was a variation."""
        return self.studies() | self._study_runs("studies/verdicts/*.json")

    def _study_runs(self, pattern: str) -> dict[str, StudyRun]:
        found = {}
        for path in sorted(self.path.glob(pattern)):
            try:
                if not _is_study(path):
                    self.note(f"{path} is left out: it is damaged, or Benchbox did not write it.")
                    continue
                study = StudyRun.read(path)
                found[study.name] = study
            except _DAMAGED:
                self.note(f"{path} is damaged. Run that study again to restore it.")
        return found

    def records(self) -> list[Record]:
        """Read every record that is whole, in the leaderboard's order."""
        return self._records(self._listings().values())

    def records_of(self, study: StudyRun) -> list[Record]:
        """Read the records that one run of a study made."""
        return self._records(each for each in self._listings().values() if _is_of(study, each))

    def record(self, row_id: str) -> Record:
        """Read one row's record, without its class scores."""
        if record := self._record_at(self.record_path(row_id)):
            return record
        raise BenchboxError(f"{self.record_path(row_id)} is missing or damaged. Run that cell again to restore it.")

    def _records(self, listings: Iterable[Listing]) -> list[Record]:
        ordered = sorted(listings, key=lambda each: each.order)
        return [record for each in ordered if (record := self._record_at(self.record_path(each.row["id"])))]

    def _listings(self) -> dict[str, Listing]:
        """List every record that is whole, by its key in the index. Only those that have changed are opened."""
        found = {}
        for file in _record_files(self.path / "records"):
            with suppress(FileNotFoundError):
                key = f"{file.name} {_stamp(file)}"
                if listing := self._index.find(key) or self._add_listing(key, Path(file)):
                    found[key] = Listing._make(listing)
        return found

    def _add_listing(self, key: str, path: Path) -> Listing | None:
        record = self._record_at(path)
        if not record or record.id != path.stem:
            self.note(f"{path} is damaged. Run that cell again to restore it.")
            return None
        listing = Listing.of(record)
        return self._index.keep(key, listing, private=row_without_secrets(listing.row) != listing.row)

    def _record_at(self, path: Path) -> Record | None:
        """Read a record, unless it is unchanged since last time. Return None if it is absent or damaged."""
        with suppress(*_DAMAGED):
            stamp = _stamp(path)
            if stamp != self._read.get(path.name, (None,))[0]:
                self._read[path.name] = stamp, Record.read(path)
            return self._read[path.name][1]
        return None

    def latest_records(self) -> list[Record]:
        """Read the records of each study's latest run, or raise `BenchboxError` if there are none."""
        runs = {name: study.run for name, study in self.studies().items()}
        records = self._records(each for each in self._listings().values() if each.is_latest(runs))
        if not records:
            raise BenchboxError(f"There are no results in {self.path}. Make some with `benchbox run`, or pass --out.")
        return records

    def find(self, row: str, split: str = "test") -> Record:
        """Find a row by its id, the start of its id, or its model. Of a winner's two rows, `split` picks one."""
        matches = self._records(
            each for each in self._listings().values() if len(row) >= 4 and each.row["id"].startswith(row)
        )
        latest = [] if matches else self.latest_records()
        matches += [record for record in latest if row in (record.identity.model, name_of(record.identity.model))]
        if len({replace(record.identity, split=split) for record in matches}) == 1:
            matches = [record for record in matches if record.identity.split == split] or matches
        if not matches:
            models = unknown("row", row, {name_of(each.identity.model) for each in latest})
            raise BenchboxError(f"{models} Those are the latest runs' models: name any other row by its id.")
        if len(matches) > 1:
            listed = (str(each.identity) for each in matches[:20])
            raise BenchboxError("\n  ".join([f"{row!r} matches several rows. Use an id:", *listed]))
        return matches[0]

    def stored_rows(self) -> list[dict[str, str]]:
        """Read the leaderboard on disk, with every cell as text."""
        rows = spreadsheet.read_rows(self.leaderboard) if self.leaderboard.exists() else []
        for version in {row.get("format", "") for row in rows}:
            check_format(self.leaderboard, spreadsheet.number(version) or 1, leaderboard.FORMAT)
        return rows

    def publish(self) -> Published:
        """Rewrite the leaderboard and the claims, and return them. Rows that have no record here are carried over."""
        self.check_own_files()
        with self._lock():
            studies, listings = self.studies(), self._listings()
            runs = {name: study.run for name, study in studies.items()}
            rows = leaderboard.from_listings(listings.values(), runs, self.record, self._index.remembered)
            kept: list[Row] = self._rows_without_records(listings)
            kept = [row | {"latest": False} if row["study"] in studies else row for row in kept]
            self._write_leaderboard(rows, kept, listings)
            verdicts = self._verdicts(studies, listings)
            with replacing(self.claims) as stream:
                spreadsheet.write_rows(stream, claims.COLUMNS, map(row_without_secrets, verdicts))
            self._index.save()
            return Published(rows, verdicts, carried_over=len(kept))

    def _write_leaderboard(self, rows: list[Row], carried_over: list[Row], listings: dict[str, Listing]) -> None:
        """Write the leaderboard, spelling only the lines that have changed."""
        columns = leaderboard.columns(rows + carried_over)
        layout, keys = digest(columns)[:12], {listing.row["id"]: key for key, listing in listings.items()}

        def spelt(row: Row) -> str:
            return spreadsheet.line(map(row_without_secrets(row).get, columns))

        with replacing(self.leaderboard) as stream:
            stream.write(spreadsheet.line(columns))
            for row in rows:
                key = f"{keys[row['id']]} {layout} {row['latest']} {row['p_vs_best']} {row.get('best_id')}"
                stream.write(self._index.remembered(key, partial(spelt, row)))
            stream.writelines(map(spelt, carried_over))
        self._index.keep(self._leaderboard_key(), [row["id"] for row in rows + carried_over])

    def _rows_without_records(self, listings: dict[str, Listing]) -> list[dict[str, str]]:
        """Read the rows that only the leaderboard has. It is not opened if it is unchanged, and had none."""
        recorded = {each.row["id"] for each in listings.values()}
        written = self._index.find(self._leaderboard_key()) if self.leaderboard.exists() else []
        if written is not None and recorded.issuperset(written):
            return []
        return [row for row in self.stored_rows() if row["id"] not in recorded]

    def _leaderboard_key(self) -> str:
        return f"{self.leaderboard.name} {_stamp(self.leaderboard)}"

    def _verdicts(self, studies: dict[str, StudyRun], listings: dict[str, Listing]) -> list[Row]:
        stored = spreadsheet.read_rows(self.claims) if self.claims.exists() else []
        rows: list[Row] = [row for row in stored if row.get("study") not in studies]
        for name, source in self.verdict_runs().items():
            if not source.claims:
                continue
            own = {key: each for key, each in listings.items() if _is_of(source, each)}
            key = f"verdicts {digest(asdict(source), sorted(own))}"
            verdicts = self._index.remembered(key, partial(self._judge, source, own.values()))
            if source.run != studies.get(name, source).run:
                verdicts = [row | {"note": f"{_KEPT_VERDICT} {row['note']}".strip()} for row in verdicts]
            rows += verdicts
        return rows

    def _judge(self, study: StudyRun, listings: Iterable[Listing]) -> list[Row]:
        return [row_without_secrets(row) for row in claims.verdicts(study, self._records(listings))]

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self.path / "records" / ".lock")


def row_without_secrets(row: Row) -> Row:
    """Hide the credentials in a row. Only its record keeps them, so that it can be fitted again."""
    return row | {name: without_secrets(row[name]) for name in _MAY_HOLD_SECRETS if isinstance(row.get(name), str)}


def _is_of(study: StudyRun, listing: Listing) -> bool:
    return listing.run == study.run and listing.row["study"] == study.name


def _record_files(folder: Path) -> list[os.DirEntry[str]]:
    """List the files with the names of records. Making a `Path` for each would take longer than all else."""
    if not folder.is_dir():
        return []
    with os.scandir(folder) as files:
        return [file for file in files if _RECORD_NAME.fullmatch(file.name)]


def _stamp(file: Path | os.DirEntry[str]) -> str:
    """What changes whenever a file does. No program can set the time of the last change to its inode."""
    status = file.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
