"""Judges results against a baseline."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, stdev

from benchbox._utils.errors import BenchboxError
from benchbox._utils.statistics import critical_value
from benchbox.results.unfinished import Notice
from benchbox.spec.redaction import shareable_message
from benchbox.views.gate.baseline import Baseline
from benchbox.views.gate.findings import Judgement, RowVerdict
from benchbox.views.gate.pairs import Matches, Pair, match
from benchbox.views.gate.rows import Results, StoredRow
from benchbox.views.gate.rules import ROUNDING, Tolerances, breaches


@dataclass(frozen=True)
class Gate:
    """Judges one set of results against a baseline."""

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
        findings = [each if each.row.is_ranked else _not_ranked(each.row) for each in findings]
        return Judgement(findings, len(self.results.leftovers))

    def _absent(self, before: StoredRow) -> RowVerdict:
        if before in self._left_over:
            return RowVerdict(before, "left over", "The study's latest run did not make this row.")
        return RowVerdict(before, "missing", "The results do not have this row.")

    def _judge(self, pair: Pair) -> RowVerdict:
        before, now = pair.before, pair.now
        if not now.ok:
            return RowVerdict(now, now["status"], now["error"])
        if pair.other_task:
            return RowVerdict(now, "task changed", pair.moved("task"))
        # Another winner's times say nothing about this one's, and its validation row is timed anyway.
        times = before.times if self.times and not pair.new_winner else []
        if faulty := [name for name in (*self._owed(pair), *times) if now.number(name) is None]:
            return RowVerdict(now, "not a number", "; ".join(f"{name} is {now[name] or 'empty'}" for name in faulty))
        if not pair.comparable:
            return self._on_other_rows(pair)
        if not times or now["id"] in self._freshly_timed:
            return self._compare(pair, times)
        scored = self._compare(pair, times=[])
        untimed = RowVerdict(now, "cached times", "Not freshly measured. Run with --fresh.", scored.compared)
        return scored if scored.fails else untimed

    def _compare(self, pair: Pair, times: list[str]) -> RowVerdict:
        before, tolerances = pair.before, self.baseline.tolerances
        seeds = self._seeds[*before.table, before.pipeline_key]
        changes = [
            Change.of([each for each in seeds if score in self._owed(each)], score, tolerances)
            for score in self._owed(pair)
        ]
        changes += [Change.of([pair], time, tolerances) for time in times]
        verdicts = {change.verdict for change in changes} | {"new winner" if pair.new_winner else "ok"}
        verdict = next(each for each in ("regressed", "improved", "new winner", "ok") if each in verdicts)
        shown = [
            each for each in changes if each.verdict != "ok" or (pair.changes and each.measure == before["metric"])
        ]
        detail = "; ".join([*map(str, shown), *pair.changes])
        return RowVerdict(pair.now, verdict, detail, len(self._owed(pair)), verdict == "regressed", pair.upgrade)

    def _owed(self, pair: Pair) -> list[str]:
        """List the baseline's scores that the result must have.

        A new winner may be a model that cannot give them all, such as one without probabilities. That passes, unless
        the score ranks the rows or a rule names it.
        """
        if not pair.new_winner:
            return pair.before.scores
        rules = *self.baseline.floors, *self.baseline.tolerances.rules
        owed = {*pair.now.scores, pair.before["metric"], *(rule.metric for rule in rules)}
        return [name for name in pair.before.scores if name in owed]

    def _on_other_rows(self, pair: Pair) -> RowVerdict:
        """Judge a pair that was scored on different rows.

        Validation rows are drawn from the training rows and move with them, so the winner's test decides.
        """
        metric = pair.before["metric"]
        detail = "; ".join([pair.moved(metric), *pair.changes] if metric else pair.changes)
        if pair.before["split"] == "validation" and _selection(pair.before) in self._tested_selections:
            if pair.loss - self._loss_of_the_best[_selection(pair.before)] > pair.chance:
                detail += "; it fell further than the best pipeline did, and than chance explains"
                return RowVerdict(pair.now, "regressed", detail, dropped=True, upgrade=pair.upgrade)
            return RowVerdict(pair.now, "not compared", detail, upgrade=pair.upgrade)
        # Keeping near-copies together is meant to lower a flattered score, and another split may be harder.
        dropped = pair.loss > pair.chance and pair.mismatch != "split changed" and not pair.differs("split")
        return RowVerdict(pair.now, pair.mismatch, detail, dropped=dropped, upgrade=pair.upgrade)

    @cached_property
    def _matches(self) -> Matches:
        return match(self.baseline.rows, self.results.latest)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [Pair(before, now) for before, now in self._matches.pairs]

    @cached_property
    def _scored_pairs(self) -> list[Pair]:
        """The pairs whose result has every score that the baseline has."""
        finished = (pair for pair in self._pairs if pair.now.ok and not pair.other_task)
        return [pair for pair in finished if None not in map(pair.now.number, self._owed(pair))]

    @cached_property
    def _seeds(self) -> dict[tuple[str, ...], list[Pair]]:
        """Each pipeline's comparable pairs, one for each seed."""
        seeds = defaultdict(list)
        for pair in self._scored_pairs:
            if pair.comparable:
                seeds[*pair.before.table, pair.before.pipeline_key].append(pair)
        return seeds

    @cached_property
    def _tested_selections(self) -> set[tuple[str, ...]]:
        return {_selection(pair.before) for pair in self._pairs if pair.before.is_winners_test and pair.comparable}

    @cached_property
    def _loss_of_the_best(self) -> dict[tuple[str, ...], float]:
        """How much the best validation score of each selection fell, as it does when the rows are harder."""
        selections = defaultdict(list)
        for pair in self._scored_pairs:
            if pair.before["split"] == "validation":
                selections[_selection(pair.before)].append(pair)
        return {
            selection: max(
                0, max(each.before.merit for each in pairs) - max(each.before.merit - each.loss for each in pairs)
            )
            for selection, pairs in selections.items()
        }

    @cached_property
    def _left_over(self) -> set[StoredRow]:
        return {before for before, _ in match(self._matches.missing, self.results.leftovers).pairs}

    @cached_property
    def _freshly_timed(self) -> set[str]:
        return self.results.freshly_timed()


def _selection(row: StoredRow) -> tuple[str, ...]:
    """What a winner's test shares with the validation rows that chose it."""
    return row["study"], row["dataset"], row["task"], row["protocol"], row["seed"]


def _new(row: StoredRow) -> RowVerdict:
    detail = f"{row['metric']} {row[row['metric']]}" if row.ok else f"{row['status']}: {row['error']}"
    return RowVerdict(row, "new", detail)


def _below_floor(finding: RowVerdict, breach: str) -> RowVerdict:
    detail = "; ".join(filter(None, [breach, finding.detail]))
    return replace(finding, verdict="below floor", detail=detail, dropped=True)


def _not_ranked(row: StoredRow) -> RowVerdict:
    return RowVerdict(row, "not ranked", "It trained on rows that score it.")


def _unfinished(notice: Notice) -> RowVerdict:
    row = StoredRow({"study": shareable_message(", ".join(notice.studies))})
    return RowVerdict(row, "unfinished", f"A run stopped, or is still going. It left {notice.path.name}.")


@dataclass(frozen=True)
class Change:
    """How one measure of a pipeline moved, and how far it was allowed to."""

    measure: str
    before: float
    now: float
    allowed: float
    lower_is_better: bool
    seeds: int

    @classmethod
    def of(cls, seeds: list[Pair], measure: str, tolerances: Tolerances) -> "Change":
        """The change of one pipeline's mean over its seeds."""
        before = [float(pair.before[measure]) for pair in seeds]
        now = [float(pair.now[measure]) for pair in seeds]
        noise = _noise_of_seeds(before, now)
        allowed = (
            tolerances.allowed(pair.before, measure, max(noise, _noise_of_data(pair, measure))) for pair in seeds
        )
        return cls(
            measure, fmean(before), fmean(now), fmean(allowed), seeds[0].before.lower_is_better(measure), len(seeds)
        )

    @property
    def verdict(self) -> str:
        if abs(self.now - self.before) <= self.allowed + ROUNDING:
            return "ok"
        return "improved" if (self.now < self.before) == self.lower_is_better else "regressed"

    def __str__(self) -> str:
        moved = f"{self.now - self.before:+.4f}, tolerance {self.allowed:.4f}"
        mean = f", mean of {self.seeds} seeds" if self.seeds > 1 else ""
        return f"{self.measure} {self.before:.4f} to {self.now:.4f} ({moved}{mean})"


def _noise_of_seeds(before: list[float], now: list[float]) -> float:
    """How far a mean may move, at 95%, when each seed's luck is drawn again.

    A loss that all seeds share is no luck, so the spread is that of the differences. It counts only as far as the
    baseline's own spread explains it, or one seed that collapsed would excuse itself.
    """
    if len(before) < 2:
        return 0
    differences = [later - earlier for earlier, later in zip(before, now, strict=True)]
    spread = min(stdev(differences), math.sqrt(2) * stdev(before))
    freedom = max(len(before) - 1, 2)  # One degree would allow 13 standard errors, and pass almost anything.
    return critical_value(freedom) * spread / math.sqrt(len(before))


def _noise_of_data(pair: Pair, measure: str) -> float:
    """How far a score may move because the data changed, though the same rows were scored.

    The order of the rows decides the folds, the validation rows and so the winner, which is luck.

    After other training rows the score that ranks stays strict, but a gain may cost a small class one example.
    """
    is_luck = pair.reordered or (pair.retrained and measure != pair.before["metric"])
    return (pair.before.margin(measure) or 0) if is_luck else 0
