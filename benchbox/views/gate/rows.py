"""Reads the rows of leaderboards and baselines, and refuses any that could be misjudged."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchbox._utils import spreadsheet
from benchbox._utils.errors import BenchboxError, check_format
from benchbox._utils.wording import pipeline_name
from benchbox.pipeline.pipeline import AXES
from benchbox.results import format_1, leaderboard
from benchbox.results.folder import ResultsFolder
from benchbox.results.unfinished import Notice, notices
from benchbox.spec.redaction import shareable_message, shareable_selector, without_long_quotations
from benchbox.spec.selectors import Selector

IDENTITY = ("id", "study", "dataset", *AXES, "seed", "split")
CONDITIONS = ("data_fingerprint", "protocol", "n_eval", "n_train", "scored_fingerprint", "train_fingerprint")
"""What a score was measured on."""
_TIMED_WITH_INTERVAL = ("latency_exponent",)
"""These come from timings, which no two runs repeat, so they are no quality scores."""
TIMES = {"fit_s": 0.1, "predict_s": 0.1, "latency_mean_ms": 0.5}
"""Each with the change that is too small to tell from jitter."""
BASELINE_FORMAT = 2
RULES = ("tolerance", "floor")
"""The ids of a baseline's lines that hold a rule instead of a result. The amount is in the column of that name."""
_FORMATS = {"format": leaderboard.FORMAT, "baseline_format": BASELINE_FORMAT}
_REQUIRED = (*IDENTITY, "status", "metric", "data_fingerprint")
_WORDS = {"status": ("ok", "failed", "timeout", "skipped"), "latest": ("true", "false", "")}


@dataclass(frozen=True, eq=False)
class StoredRow:
    """A line of a leaderboard or a baseline, as text. An absent cell is empty."""

    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        return spreadsheet.number(self[column])

    @property
    def ok(self) -> bool:
        return self["status"] == "ok"

    @property
    def latest(self) -> bool:
        return self["latest"] != "false"

    @property
    def is_ranked(self) -> bool:
        """False for a model from elsewhere that had trained on the rows that score it."""
        return self["ranked"].casefold() != "false"

    @cached_property
    def scores(self) -> list[str]:
        """The quality scores that it should have. `ci` only repeats the interval of its metric."""
        bounded = (name for name in self.cells if {f"{name}_low", f"{name}_high"} <= self.cells.keys())
        filled = {name for name in bounded if self[name] or self[f"{name}_low"]}
        return sorted((filled | {self["metric"]}) - {"", *_TIMED_WITH_INTERVAL})

    @property
    def times(self) -> list[str]:
        return [name for name in TIMES if self[name]]

    def lower_is_better(self, measure: str) -> bool:
        return measure in TIMES or measure in self["lower_is_better"].split()

    def scale(self, score: str) -> float:
        """What is as large for a score as 1 is for a fraction."""
        scales = dict(each.rpartition("=")[::2] for each in self["scales"].split())
        return spreadsheet.number(scales.get(score, "")) or 1

    @property
    def merit(self) -> float:
        """The score that ranks it, signed so that more is better."""
        score = self.number(self["metric"])
        if score is None:
            return -math.inf
        return -score if self.lower_is_better(self["metric"]) else score

    def margin(self, score: str) -> float | None:
        """Half the width of a score's 95% interval."""
        low, high = self.number(f"{score}_low"), self.number(f"{score}_high")
        return None if low is None or high is None else (high - low) / 2

    @property
    def is_winners_test(self) -> bool:
        return bool(self["picked_on"] or format_1.picked_on(self["split"], self["protocol"]))

    @property
    def table(self) -> tuple[str, ...]:
        """What it shares with the rows that it is ranked against, of any seed."""
        return self["study"], self["dataset"], self["task"], self["protocol"], self["split"]

    @property
    def pipeline_key(self) -> str:
        """What its seeds share: its pipeline, or `the winner` if a protocol tests whichever pipeline wins."""
        return "the winner" if self.is_winners_test else self.pipeline

    @property
    def place(self) -> tuple[str, ...]:
        """What no other row of a file may share."""
        return (*self.table, self["seed"], self["data_fingerprint"]) if self.is_winners_test else (self["id"],)

    @cached_property
    def settings(self) -> set[str]:
        """Its plugins' names and `option=value`s, at any depth."""
        return {f"{axis} {part}" for axis in AXES for part in re.split(r"[\[\],]", self[axis])}

    @property
    def pipeline(self) -> str:
        return pipeline_name(self[column] for column in AXES)

    @property
    def title(self) -> str:
        return f"{self['dataset']}, {self['split']}, seed {self['seed']}: {self.pipeline}" if self["id"] else "the run"

    def uses(self, plugin: str) -> bool:
        """Whether it has the plugin, given as a whole selector, a name, or the name of a wrapped model."""
        return any(plugin in Selector.parse(self[axis]).spellings() for axis in AXES)


def read(path: Path) -> tuple[list[StoredRow], list[StoredRow]]:
    """Read and check a file. Return its results, and its lines of rules."""
    rows = [
        StoredRow(_shareable(_tidied(cells)))
        for cells in spreadsheet.read_rows(path)
        if any(map(str.strip, cells.values()))
    ]
    for row in rows:
        _check_format(row, path)
    _check_columns(path)
    results = [row for row in rows if row["id"] not in RULES]
    for row in results:
        _check_result(row, path)
    _check_distinct(results, path)
    return results, [row for row in rows if row["id"] in RULES]


def damaged(path: Path, problem: str) -> BenchboxError:
    return BenchboxError(f"{path}: {problem}. Correct the file, or restore it.")


def _tidied(cells: dict[str, str]) -> dict[str, str]:
    """Undo what other programs do to cells.

    Spreadsheets write `FALSE`, and pandas writes `199.0` in a column that has gaps.
    """
    tidy = {name: cell.strip() for name, cell in cells.items()}
    tidy |= {name: tidy[name].casefold() for name in _WORDS if name in tidy}
    counts = ("seed", "n_eval", "n_train", "epochs")
    return tidy | {name: tidy[name].removesuffix(".0") for name in counts if name in tidy}


def _shareable(cells: dict[str, str]) -> dict[str, str]:
    """Remove what is private, since all that the gate writes is committed or published."""
    selectors = {name: shareable_selector(cells.get(name, "")) for name in ("dataset", *AXES)}
    return cells | selectors | {"error": shareable_message(without_long_quotations(cells.get("error", "")))}


def _check_format(row: StoredRow, path: Path) -> None:
    for column, known in _FORMATS.items():
        check_format(path, row.number(column) or 1, known)


def _check_columns(path: Path) -> None:
    header = spreadsheet.read_header(path)
    if path.stat().st_size and (absent := [column for column in _REQUIRED if column not in header]):
        raise BenchboxError(
            f"{path} is not a baseline or a leaderboard: its first line lacks {', '.join(absent)}. Check the path."
        )


def _check_result(row: StoredRow, path: Path) -> None:
    if not row["id"]:
        raise damaged(path, "a row has no id")
    for column, words in _WORDS.items():
        if row[column] not in words:
            raise damaged(
                path, f"row {row['id']!r} has {column} {row[column]!r}, not {' or '.join(filter(None, words))}"
            )


def _check_distinct(rows: list[StoredRow], path: Path) -> None:
    counts = Counter(row.place for row in rows if row.latest)
    if twice := [row["id"] for row in rows if row.latest and counts[row.place] > 1]:
        raise damaged(path, f"the rows {', '.join(twice[:6])} repeat one another")


@dataclass(frozen=True)
class Results:
    """The leaderboard that the gate judges."""

    path: Path
    latest: list[StoredRow]
    leftovers: list[StoredRow]
    """Rows that their study's latest run did not make."""
    unfinished: list[Notice]

    @classmethod
    def read(cls, out: Path) -> "Results":
        """Read an output folder, or a leaderboard saved under any name."""
        path = out if out.is_file() else ResultsFolder(out).leaderboard
        unfinished = notices(path.parent) if path == ResultsFolder(path.parent).leaderboard else []
        if not path.exists() and not unfinished:
            raise BenchboxError(f"There are no results in {out}. Make some with `benchbox run`, or pass --out.")
        rows = read(path)[0] if path.exists() else []
        return cls(path, [row for row in rows if row.latest], [row for row in rows if not row.latest], unfinished)

    def freshly_timed(self) -> set[str]:
        """The ids of rows whose times a record beside the leaderboard vouches for."""
        fresh = {each.id: each.result.columns for each in ResultsFolder(self.path.parent).records() if each.fresh}
        return {row["id"] for row in self.latest if row["id"] in fresh and _same_times(row, fresh[row["id"]])}


def _same_times(row: StoredRow, recorded: dict[str, float]) -> bool:
    return all(math.isclose(row.number(name) or 0, recorded.get(name, -1), abs_tol=1e-6) for name in row.times)
