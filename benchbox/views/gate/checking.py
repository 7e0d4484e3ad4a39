"""Runs the gate on a folder of results, for the command and for Python."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchbox._utils.errors import BenchboxError
from benchbox.views.gate.baseline import Baseline
from benchbox.views.gate.findings import Judgement, RowVerdict
from benchbox.views.gate.judging import Gate
from benchbox.views.gate.rows import Results
from benchbox.views.gate.rules import Rule, Tolerances, overridden


@dataclass(frozen=True)
class Check:
    """Some results, a baseline's file, and the rules that the user has added to its own."""

    results: Results
    baseline: Path
    tolerances: Sequence[str] = ()
    floors: Sequence[str] = ()
    times: bool = False

    def __post_init__(self) -> None:
        check_separate(self.results.path, self.baseline)

    def judge(self) -> Judgement:
        return Gate(self._with_rules(Baseline.read(self.baseline)), self.results, self.times).judge()

    def update(self) -> tuple[list[RowVerdict], str]:
        """Make the results the baseline. Return the failures that this accepts, and what changed in words."""
        stored = Baseline.read(self.baseline) if self.baseline.exists() else Baseline()
        standard = self._with_rules(stored)
        updated = standard.updated(self.results, self.times)
        updated.write(self.baseline)
        accepted = [each for each in Gate(standard, self.results).judge().notable if each.fails]
        changes = f"Rows: {updated.changes_from(stored)}. Leftover rows ignored: {len(self.results.leftovers)}."
        return accepted, f"Wrote {self.baseline}. {changes}"

    def _with_rules(self, baseline: Baseline) -> Baseline:
        rows = [*baseline.rows, *self.results.latest]
        tolerances = [Rule.parse(text, "--tolerance", rows) for text in self.tolerances]
        floors = [Rule.parse(text, "--floor", rows) for text in self.floors]
        for rules in tolerances, floors:
            for rule in rules:
                rule.check_applies(rows, is_floor=rules is floors)
        return replace(
            baseline,
            tolerances=Tolerances(overridden(baseline.tolerances.rules, tolerances)),
            floors=overridden(baseline.floors, floors),
        )


def check_separate(*paths: Path | None) -> None:
    """Refuse a file that is named twice: a leaderboard would pass against itself, or a report overwrite it."""
    files = [path.resolve() for path in paths if path]
    if twice := [path for path in files if files.count(path) > 1]:
        raise BenchboxError(f"{twice[0]} is named twice. The results, baseline and reports each need their own file.")
