"""An output folder. Records are the truth; the CSV files are rewritten from them, whole, under a lock."""

import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from benchbox import spreadsheet
from benchbox.errors import BenchboxError, check_format, unknown
from benchbox.plugins.selectors import name_of
from benchbox.results import claims, leaderboard
from benchbox.results.leaderboard import Row
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.storage import locked, replacing

_DAMAGED = (OSError, RuntimeError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile)


class ResultsFolder:
    def __init__(self, path: str | Path, note: Callable[[str], None] = lambda message: None) -> None:
        self.path, self.note = Path(path).expanduser(), note
        self.leaderboard = self.path / "leaderboard.csv"
        self._read: dict[str, tuple[object, Record]] = {}

    def prepare(self) -> None:
        """Find out now, not after the first fit, that the folder cannot take results."""
        try:
            for name in "records", "studies":
                (self.path / name).mkdir(parents=True, exist_ok=True)
                with replacing(probe := self.path / name / ".writable") as stream:
                    stream.write("yes")
                probe.unlink(missing_ok=True)
            with self._lock():
                self.stored_rows()
        except OSError as error:
            raise BenchboxError(
                f"Cannot write results to {self.path}: {error.strerror}. Choose another --out."
            ) from error

    def add(self, record: Record) -> Record:
        """Write it, and return the lighter form that is kept in memory."""
        path = self.record_path(record.id)
        record.write(path)
        self._read[path.name] = _stamp(path), record.light()
        return self._read[path.name][1]

    def add_log(self, row_id: str, text: str) -> str:
        (self.path / "logs").mkdir(exist_ok=True)
        with replacing(self.path / (name := f"logs/{row_id}.log")) as stream:
            stream.write(text)
        return name

    def add_study(self, study: StudyRun) -> None:
        study.write(self.path / "studies" / f"{quote(study.name, safe='')}.json")

    def record_path(self, row_id: str) -> Path:
        return self.path / "records" / f"{row_id}.npz"

    def model_path(self, row_id: str) -> Path:
        return self.path / "models" / row_id

    def studies(self) -> dict[str, StudyRun]:
        found = {}
        for path in sorted(self.path.glob("studies/*.json")):
            try:
                study = StudyRun.read(path)
                found[study.name] = study
            except _DAMAGED:
                self.note(f"{path} is damaged. Run that study again to restore it.")
        return found

    def records(self) -> list[Record]:
        found = []
        for path in self.path.glob("records/*.npz"):
            try:
                if (stamp := _stamp(path)) != self._read.get(path.name, (None,))[0]:
                    self._read[path.name] = stamp, Record.read(path)
                found.append(self._read[path.name][1])
            except _DAMAGED:
                self.note(f"{path} is damaged. Run that cell again to restore it.")
        return sorted(found, key=leaderboard.standing_order)

    def latest_records(self) -> list[Record]:
        runs = {name: study.run for name, study in self.studies().items()}
        records = [record for record in self.records() if leaderboard.is_latest(record, runs)]
        if not records:
            raise BenchboxError(f"There are no results in {self.path}. Make some with `benchbox run`, or pass --out.")
        return records

    def find(self, row: str, split: str = "test") -> Record:
        """By its id, the start of its id, or its model. Of a winner's two rows, a model means that of `split`."""
        matches = [record for record in self.records() if row and record.id.startswith(row) and len(row) >= 4]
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

    def stored_rows(self) -> list[Row]:
        """The leaderboard as it stands on disk."""
        rows: list[Row] = [*spreadsheet.read_rows(self.leaderboard)] if self.leaderboard.exists() else []
        if rows and not {"id", "study", "status"} <= rows[0].keys():
            raise BenchboxError(f"{self.leaderboard} is not a Benchbox leaderboard. Move it, or choose another --out.")
        for version in {row.get("format", "") for row in rows}:
            check_format(self.leaderboard, spreadsheet.number(version) or 1, leaderboard.FORMAT)
        return rows

    def publish(self) -> tuple[list[Row], list[Row]]:
        """Rewrite the leaderboard and the claims, and return them. Rows that have no record here are carried over."""
        with self._lock():
            studies, records = self.studies(), self.records()
            rows = leaderboard.leaderboard(records, {name: study.run for name, study in studies.items()})
            recorded = {record.id for record in records}
            kept = [row for row in self.stored_rows() if row["id"] not in recorded]
            rows += [row | {"latest": False} if row["study"] in studies else row for row in kept]
            self._write(self.leaderboard, leaderboard.columns(rows), rows)
            verdicts = self._verdicts(studies, records)
            self._write(self.path / "claims.csv", claims.COLUMNS, verdicts)
            return rows, verdicts

    def _verdicts(self, studies: dict[str, StudyRun], records: list[Record]) -> list[Row]:
        stored = spreadsheet.read_rows(path) if (path := self.path / "claims.csv").exists() else []
        rows: list[Row] = [row for row in stored if row.get("study") not in studies]
        for study in studies.values():
            own = [record for record in records if (record.identity.study, record.run) == (study.name, study.run)]
            rows += claims.verdicts(study, own)
        return rows

    def _write(self, path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
        with replacing(path) as stream:
            spreadsheet.write_rows(stream, columns, rows)

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self.path / "records" / ".lock")


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size
