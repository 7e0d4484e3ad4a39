"""The baseline file: tolerances and floors first, then a line for each row in an order that no score affects."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from benchbox._utils import spreadsheet
from benchbox._utils.errors import BenchboxError
from benchbox._utils.storage import replacing
from benchbox.views.gate.pairs import match
from benchbox.views.gate.rows import (
    BASELINE_FORMAT,
    CONDITIONS,
    IDENTITY,
    RULES,
    TIMES,
    Results,
    StoredRow,
    damaged,
    read,
)
from benchbox.views.gate.rules import Rule, Tolerances, breaches

_FACTS = (*IDENTITY, "task", "status", "metric", *CONDITIONS, "picked_on", "epochs", "lower_is_better", "scales")


@dataclass(frozen=True)
class Baseline:
    """The rows that results are judged against, and the rules for judging them."""

    rows: list[StoredRow] = field(default_factory=list)
    tolerances: Tolerances = field(default_factory=Tolerances)
    floors: list[Rule] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        """Read a baseline. Of a copied leaderboard, only the finished rows of the latest runs count."""
        if not path.exists():
            raise BenchboxError(f"There is no baseline at {path}. Check the path, or make one with --update.")
        results, lines = read(path)
        rows = [row for row in results if row.ok and row.latest]
        if problems := [problem for row in rows for problem in _not_numbers(row)]:
            raise damaged(path, problems[0])
        return cls(rows, Tolerances(_rules(lines, "tolerance", path)), _rules(lines, "floor", path))

    def updated(self, results: Results, times: bool) -> "Baseline":
        """Return a baseline with these results and the same rules. Only a run in which all went well will do."""
        rows = [row for row in results.latest if row["status"] != "skipped"]
        problems = [f"a run did not finish: it left {notice.path}" for notice in results.unfinished]
        problems += [f"row {row['id']} ({row.title}) has status {row['status']}" for row in rows if not row.ok]
        problems += [f"row {row['id']} ({row.title}): {breach}" for row, breach in breaches(self.floors, rows).items()]
        problems += [
            f"row {row['id']} ({row.title}) trained on rows that score it" for row in rows if not row.is_ranked
        ]
        problems += [problem for row in rows if row.ok for problem in _not_numbers(row)]
        if times and (cached := {row["id"] for row in rows if row.ok} - results.freshly_timed()):
            problems.append(f"the times of {len(cached)} rows were not freshly measured: run with --fresh")
        if not any(row.scores for row in rows):
            problems.append("no row has a score")
        if problems:
            raise BenchboxError("\n  ".join(["The baseline was not written. Put this right and run again:", *problems]))
        return replace(self, rows=[_trimmed(row, times) for row in rows])

    def write(self, path: Path) -> None:
        scores = sorted({name for row in self.rows for name in row.scores})
        times = [name for name in TIMES if any(row[name] for row in self.rows)]
        bounds = [f"{name}_{end}" for name in scores for end in ("low", "high")]
        columns = [*IDENTITY, *scores, *times, *_FACTS[len(IDENTITY) :], *bounds, *RULES, "baseline_format"]
        ordered = sorted(self.rows, key=lambda row: [row[column] for column in (*IDENTITY[1:], "id")])
        lines = [_line(rule, "tolerance") for rule in self.tolerances.rules]
        lines += [_line(rule, "floor") for rule in self.floors]
        lines += [row.cells for row in ordered]
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.resolve()) as stream:
            version = {"baseline_format": str(BASELINE_FORMAT)}
            spreadsheet.write_rows(stream, columns, (line | version for line in lines))

    def changes_from(self, earlier: "Baseline") -> str:
        matches = match(earlier.rows, self.rows)
        changed = sum(_measured(before) != _measured(now) for before, now in matches.pairs)
        return f"{len(matches.new)} added, {changed} changed, {len(matches.missing)} removed"


def _not_numbers(row: StoredRow) -> list[str]:
    faulty = (name for name in (*row.scores, *row.times) if row.number(name) is None)
    return [f"the {name} of row {row['id']} is {row[name]!r}, not a number" for name in faulty]


def _trimmed(row: StoredRow, times: bool) -> StoredRow:
    bounds = [f"{name}_{end}" for name in row.scores for end in ("low", "high")]
    return StoredRow({name: row[name] for name in (*_FACTS, *row.scores, *bounds, *(row.times if times else ()))})


def _measured(row: StoredRow) -> dict[str, str]:
    return {name: row[name] for name in (*_FACTS, *row.scores, *row.times)}


def _rules(lines: list[StoredRow], kind: str, path: Path) -> list[Rule]:
    return [Rule.of(line["model"], line["metric"], line[kind], str(path)) for line in lines if line["id"] == kind]


def _line(rule: Rule, kind: str) -> dict[str, str]:
    return {"id": kind, "model": rule.plugin, "metric": rule.metric, kind: str(rule.amount)}
