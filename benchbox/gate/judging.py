"""The rules of the gate."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from benchbox.errors import BenchboxError
from benchbox.gate.baseline import Baseline
from benchbox.gate.findings import Finding, Judgement
from benchbox.gate.results import Results
from benchbox.gate.rows import CONDITIONS, Row

_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Change:
    measure: str
    before: float
    now: float
    allowed: float
    lower_is_better: bool

    @property
    def verdict(self) -> str:
        if abs(self.now - self.before) <= self.allowed + _ROUNDING:
            return "ok"
        return "improved" if (self.now < self.before) == self.lower_is_better else "regressed"

    def __str__(self) -> str:
        moved = f"{self.now - self.before:+.4f}, tolerance {self.allowed:.4f}"
        return f"{self.measure} {self.before:.4f} to {self.now:.4f} ({moved})"


@dataclass(frozen=True)
class Gate:
    baseline: Baseline
    results: Results
    times: bool = False

    def judge(self) -> Judgement:
        if self.times and not any(row.times for row in self.baseline.rows):
            raise BenchboxError("The baseline holds no times. Add them with --update --times.")
        unclaimed = {row.place: row for row in self.results.latest}
        in_place = [unclaimed.pop(before.place, None) for before in self.baseline.rows]
        findings = []
        for before, found in zip(self.baseline.rows, in_place, strict=True):
            now = found or self._moved(before, unclaimed)
            findings.append(self._judge(before, now) if now else self._absent(before))
        findings += [_new(row) for row in unclaimed.values() if row["status"] != "skipped"]
        return Judgement(findings, len(self.results.leftovers))

    def _moved(self, before: Row, unclaimed: dict[tuple[str, ...], Row]) -> Row | None:
        """The same id under another protocol, or the same data under another name."""
        renamed = (row for row in self._by_content[before.place_by_content] if row["dataset"] != before["dataset"])
        places = [self._places.get(before["id"], ()), *(row.place for row in renamed)]
        return next((unclaimed.pop(place) for place in places if place in unclaimed), None)

    def _absent(self, before: Row) -> Finding:
        if before["id"] in self._leftover_ids:
            return Finding(before, "left over", "The study's latest run did not make this row.")
        return Finding(before, "missing", "The results do not have this row.")

    def _judge(self, before: Row, now: Row) -> Finding:
        if not now.ok:
            return Finding(now, now["status"], now["error"])
        if changed := [name for name in CONDITIONS if before[name] != now[name]]:
            shown = filter(None, [*changed, before["metric"]])
            return Finding(now, "data changed", "; ".join(f"{name} {before[name]} to {now[name]}" for name in shown))
        # Another winner's times say nothing about this one's, and its validation row is timed anyway.
        times = before.times if self.times and now.pipeline == before.pipeline else []
        if faulty := [name for name in (*before.scores, *times) if now.number(name) is None]:
            return Finding(now, "not a number", "; ".join(f"{name} is {now[name] or 'empty'}" for name in faulty))
        if not times or now["id"] in self._freshly_timed:
            return self._compare(before, now, [*before.scores, *times])
        scored = self._compare(before, now, before.scores)
        untimed = Finding(now, "cached times", "Not freshly measured. Run with --fresh.", scored.compared)
        return scored if scored.fails else untimed

    def _compare(self, before: Row, now: Row, measures: list[str]) -> Finding:
        changes = [self._change(before, now, measure) for measure in measures]
        verdicts = {change.verdict for change in changes}
        details = [str(change) for change in changes if change.verdict != "ok"]
        if now.pipeline != before.pipeline:
            verdicts.add("new winner")
            details.append(f"replaces {before.pipeline} as the winner")
            details += [str(each) for each in changes if each.measure == before["metric"] and each.verdict == "ok"]
        verdict = next((each for each in ("regressed", "improved", "new winner") if each in verdicts), "ok")
        return Finding(now, verdict, "; ".join(details), len(before.scores))

    def _change(self, before: Row, now: Row, measure: str) -> _Change:
        allowed = self.baseline.tolerances.allowed(before, measure)
        return _Change(measure, float(before[measure]), float(now[measure]), allowed, before.lower_is_better(measure))

    @cached_property
    def _places(self) -> dict[str, tuple[str, ...]]:
        return {row["id"]: row.place for row in self.results.latest}

    @cached_property
    def _by_content(self) -> dict[tuple[str, ...], list[Row]]:
        rows = defaultdict(list)
        for row in self.results.latest:
            rows[row.place_by_content].append(row)
        return rows

    @cached_property
    def _leftover_ids(self) -> set[str]:
        return {row["id"] for row in self.results.leftovers}

    @cached_property
    def _freshly_timed(self) -> set[str]:
        return self.results.freshly_timed()


def _new(row: Row) -> Finding:
    return Finding(
        row, "new", f"{row['metric']} {row[row['metric']]}" if row.ok else f"{row['status']}: {row['error']}"
    )
