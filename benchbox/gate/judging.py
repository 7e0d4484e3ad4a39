"""The rules of the gate."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from benchbox.errors import BenchboxError
from benchbox.gate.baseline import Baseline
from benchbox.gate.changes import Change
from benchbox.gate.findings import Finding, Judgement
from benchbox.gate.floors import breaches
from benchbox.gate.matching import Matches, match
from benchbox.gate.pairs import Pair
from benchbox.gate.results import Results
from benchbox.gate.rows import Row
from benchbox.results.unfinished import Notice
from benchbox.shareable import shareable_message


@dataclass(frozen=True)
class Gate:
    baseline: Baseline
    results: Results
    times: bool = False

    def judge(self) -> Judgement:
        if self.times and not any(row.times for row in self.baseline.rows):
            raise BenchboxError("The baseline holds no times. Add them with --update --times.")
        if self.results.unfinished:
            return Judgement(list(map(_unfinished, self.results.unfinished)), len(self.results.leftovers))
        findings = [
            *map(self._judge, self._pairs),
            *map(self._absent, self._matches.missing),
            *(_new(row) for row in self._matches.new if row["status"] != "skipped"),
        ]
        below = breaches(self.baseline.floors, self.results.latest)
        findings = [_below_floor(each, below[each.row]) if each.row in below else each for each in findings]
        return Judgement(findings, len(self.results.leftovers))

    def _absent(self, before: Row) -> Finding:
        if before in self._left_over:
            return Finding(before, "left over", "The study's latest run did not make this row.")
        return Finding(before, "missing", "The results do not have this row.")

    def _judge(self, pair: Pair) -> Finding:
        before, now = pair.before, pair.now
        if not now.ok:
            return Finding(now, now["status"], now["error"])
        # Another winner's times say nothing about this one's, and its validation row is timed anyway.
        times = before.times if self.times and not pair.new_winner else []
        if faulty := [name for name in (*before.scores, *times) if now.number(name) is None]:
            return Finding(now, "not a number", "; ".join(f"{name} is {now[name] or 'empty'}" for name in faulty))
        if not pair.comparable:
            return self._on_other_rows(pair)
        if not times or now["id"] in self._freshly_timed:
            return self._compare(pair, times)
        scored = self._compare(pair, times=[])
        untimed = Finding(now, "cached times", "Not freshly measured. Run with --fresh.", scored.compared)
        return scored if scored.fails else untimed

    def _compare(self, pair: Pair, times: list[str]) -> Finding:
        before, tolerances = pair.before, self.baseline.tolerances
        seeds = self._seeds[*before.table, before.contestant]
        changes = [
            Change.of([each for each in seeds if score in each.before.scores], score, tolerances)
            for score in before.scores
        ]
        changes += [Change.of([pair], time, tolerances) for time in times]
        verdicts = {change.verdict for change in changes} | {"new winner" if pair.new_winner else "ok"}
        verdict = next(each for each in ("regressed", "improved", "new winner", "ok") if each in verdicts)
        shown = [
            each for each in changes if each.verdict != "ok" or (pair.changes and each.measure == before["metric"])
        ]
        detail = "; ".join([*map(str, shown), *pair.changes])
        return Finding(pair.now, verdict, detail, len(before.scores), verdict == "regressed", pair.upgrade)

    def _on_other_rows(self, pair: Pair) -> Finding:
        """Validation rows are carved from the training rows and move with them, so the winner's test decides."""
        metric = pair.before["metric"]
        detail = "; ".join([pair.moved(metric), *pair.changes] if metric else pair.changes)
        if pair.before["split"] == "validation" and _contest(pair.before) in self._tested_contests:
            if pair.loss - self._loss_of_the_best[_contest(pair.before)] > pair.chance:
                detail += "; it fell further than the best pipeline did, and than chance explains"
                return Finding(pair.now, "regressed", detail, dropped=True, upgrade=pair.upgrade)
            return Finding(pair.now, "not compared", detail, upgrade=pair.upgrade)
        # Keeping near-copies together is meant to lower a flattered score, and another split may be harder.
        dropped = pair.loss > pair.chance and pair.mismatch != "split changed" and not pair.differs("split")
        return Finding(pair.now, pair.mismatch, detail, dropped=dropped, upgrade=pair.upgrade)

    @cached_property
    def _matches(self) -> Matches:
        return match(self.baseline.rows, self.results.latest)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [Pair(before, now) for before, now in self._matches.pairs]

    @cached_property
    def _scored_pairs(self) -> list[Pair]:
        """Those whose result has every score that the baseline has."""
        finished = (pair for pair in self._pairs if pair.now.ok)
        return [pair for pair in finished if None not in map(pair.now.number, pair.before.scores)]

    @cached_property
    def _seeds(self) -> dict[tuple[str, ...], list[Pair]]:
        """Each pipeline's comparable pairs, one for each seed."""
        seeds = defaultdict(list)
        for pair in self._scored_pairs:
            if pair.comparable:
                seeds[*pair.before.table, pair.before.contestant].append(pair)
        return seeds

    @cached_property
    def _tested_contests(self) -> set[tuple[str, ...]]:
        return {_contest(pair.before) for pair in self._pairs if pair.before.is_winners_test and pair.comparable}

    @cached_property
    def _loss_of_the_best(self) -> dict[tuple[str, ...], float]:
        """How much the best validation score of each contest fell, as it does when the rows are harder."""
        contests = defaultdict(list)
        for pair in self._scored_pairs:
            if pair.before["split"] == "validation":
                contests[_contest(pair.before)].append(pair)
        return {
            contest: max(
                0, max(each.before.merit for each in pairs) - max(each.before.merit - each.loss for each in pairs)
            )
            for contest, pairs in contests.items()
        }

    @cached_property
    def _left_over(self) -> set[Row]:
        return {before for before, _ in match(self._matches.missing, self.results.leftovers).pairs}

    @cached_property
    def _freshly_timed(self) -> set[str]:
        return self.results.freshly_timed()


def _contest(row: Row) -> tuple[str, ...]:
    """What a winner's test shares with the validation rows that chose it."""
    return row["study"], row["dataset"], row["protocol"], row["seed"]


def _new(row: Row) -> Finding:
    detail = f"{row['metric']} {row[row['metric']]}" if row.ok else f"{row['status']}: {row['error']}"
    return Finding(row, "new", detail)


def _below_floor(finding: Finding, breach: str) -> Finding:
    detail = "; ".join(filter(None, [breach, finding.detail]))
    return replace(finding, verdict="below floor", detail=detail, dropped=True)


def _unfinished(notice: Notice) -> Finding:
    row = Row({"study": shareable_message(", ".join(notice.studies))})
    return Finding(row, "unfinished", f"A run stopped, or is still going. It left {notice.path.name}.")
