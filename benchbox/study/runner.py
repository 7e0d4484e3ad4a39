"""Carries out a plan: load, split, fit, run what the protocols propose, and record each row as it ends."""

import contextlib
import shlex
import time
import traceback
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from benchbox._utils.errors import describe, located, location, noting
from benchbox._utils.wording import title
from benchbox.data.table import Table, texts_in
from benchbox.engine.executor import Executor, Outcome
from benchbox.engine.stage import Stage
from benchbox.engine.timing import Clock, TimeLimit
from benchbox.registry.discovery import Registry
from benchbox.results.claims import verdicts
from benchbox.results.folder import Published, ResultsFolder, row_without_secrets
from benchbox.results.leaderboard import Row, rank_order
from benchbox.results.records import Record
from benchbox.results.scoring import scored
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.spec.declarations import Metric
from benchbox.spec.redaction import Redactor, without_secrets
from benchbox.study.corpora import is_own
from benchbox.study.datasets import Datasets
from benchbox.study.plan import StudyPlan
from benchbox.study.rows import PlannedRow, plan_rows, proposed_row, scored_pipeline, side_column_remarks
from benchbox.study.search import TimedSearch
from benchbox.study.winners import keep_winner

WriteReport = Callable[[ResultsFolder, Published, Registry], Path]


@dataclass(frozen=True)
class Finished:
    """One run's part of the output folder."""

    rows: list[Row]
    claims: list[Row]
    studies: list[StudyRun]
    records: list[Record]
    report: Path | None
    all_rows: list[Row]
    """Every row of the folder, those of earlier runs too."""
    cut_short: bool = False
    """A protocol failed to propose its next rows."""

    @property
    def all_well(self) -> bool:
        statuses = {record.status for record in self.records}
        return "ok" in statuses and not statuses & {"failed", "timeout"} and not self.cut_short


@dataclass
class Runner:
    """Runs the cells of some plans, and writes their rows to an output folder."""

    registry: Registry
    executor: Executor
    datasets: Datasets
    folder: ResultsFolder
    write_report: WriteReport
    flagged: bool = False
    """Flags chose the data, the seeds or the metric."""
    budget: Clock | None = None
    _run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    _records: dict[str, Record] = field(default_factory=dict)
    """By the id that was planned, which the folder may have changed for another."""
    _spared: dict[str, StudyRun] = field(default_factory=dict)
    """For each study of which this run is a variation, the earlier run whose verdicts and rows stay."""
    _next_publishing: float = 0
    _has_published: bool = False
    _cut_short: bool = False

    def run(self, plans: list[StudyPlan]) -> Finished:
        planned_rows = plan_rows([cell for plan in plans for cell in plan.cells], self.datasets)
        self._find_variations(plans, self._describe(plans, planned_rows))
        self._add_studies(plans, planned_rows)
        self._next_publishing = time.monotonic() + 1
        try:
            if self.budget:
                self._spend_budget(planned_rows, self.budget)
            else:
                self._record(planned_rows, also={each.data.audit for each in planned_rows if each.data.facts})
            studies = self._add_studies(plans, planned_rows)  # Now with the audits.
            if not self.budget:
                self._run_proposals(planned_rows)
        except BaseException:
            with contextlib.suppress(OSError):
                self.folder.publish()
            raise
        return self._finish(studies)

    def _finish(self, studies: list[StudyRun]) -> Finished:
        published = self.folder.publish()
        records = list(self._records.values())
        ids = {record.id for record in records}
        own_claims = (
            row for study in studies if study.claims for row in verdicts(study, self.folder.records_of(study))
        )
        return Finished(
            rows=[row_without_secrets(row) for row in published.rows if row["id"] in ids],
            claims=list(map(row_without_secrets, own_claims)),
            studies=list(map(_study_without_secrets, studies)),
            records=records,
            report=self._report(published),
            all_rows=published.rows,
            cut_short=self._cut_short,
        )

    def _report(self, published: Published) -> Path | None:
        """Write the report. The results are saved by now, so a fault here is only noted."""
        try:
            return self.write_report(self.folder, published, self.registry)
        except Exception as error:
            self.executor.observer.note(f"The report was not written; `benchbox report` tries again. {describe(error)}")
            return None

    def _describe(self, plans: list[StudyPlan], planned_rows: list[PlannedRow]) -> list[StudyRun]:
        return [_describe_study(plan, self._run_id, self.registry, planned_rows, self.datasets) for plan in plans]

    def _find_variations(self, plans: list[StudyPlan], studies: list[StudyRun]) -> None:
        sources = self.folder.verdict_runs()
        for plan, study in zip(plans, studies, strict=True):
            earlier = sources.get(study.name)
            if not earlier or not earlier.tests_claims:
                continue
            if _is_variation(plan, study, earlier, self.folder.records_of(earlier), self.flagged):
                self._spared[study.name] = earlier
                self.executor.observer.note(
                    f"This run is a variation of {study.name}, so claims.csv and the report keep the earlier verdicts."
                )

    def _add_studies(self, plans: list[StudyPlan], planned_rows: list[PlannedRow]) -> list[StudyRun]:
        """Record this run as each study's latest. From here on, the rows of earlier runs are leftovers."""
        studies = self._describe(plans, planned_rows)
        for study in studies:
            self.folder.add_study(study, verdicts_from=self._spared.get(study.name))
        return studies

    def _record(self, planned_rows: list[PlannedRow], also: Iterable[Stage] = ()) -> None:
        """Write each row the moment that its last stage ends."""
        waiting: dict[str, list[PlannedRow]] = defaultdict(list)
        for planned in planned_rows:
            for stage in planned.stages:
                waiting[stage.key].append(planned)
            if not planned.stages:
                self._write(planned)
        stages = [*(stage for planned in planned_rows for stage in planned.stages), *also]
        if not self._has_published and not self.executor.is_done(stages):
            self._publish()  # Before any wait, the leaderboard must show the earlier rows as leftovers.
        for done in self.executor.run(stages):
            for planned in waiting.pop(done.key, ()):
                if not any(stage.key in waiting for stage in planned.stages):
                    self._write(planned)
            if time.monotonic() > self._next_publishing:
                self._publish()

    def _write(self, planned: PlannedRow) -> None:
        outcomes = [self.executor.outcomes[stage.key] for stage in planned.stages]
        logs = _logs(outcomes)

        def explain(error: BaseException) -> str:
            logs.extend(traceback.format_exception(error))
            return self._redactor(planned).error(error) + location(error)

        metrics = self.registry.usable(Metric)
        record = planned.record(self._run_id, outcomes)
        evaluator, task = planned.cell.evaluation.evaluator, planned.cell.evaluation.task.declaration
        record = scored(record, evaluator, metrics, self.executor.observer.note, explain)
        if record.score and record.metric not in (record.ranked_by, next(iter(task.metrics))):
            self.executor.observer.note(f"These labels allow no {record.metric}, so {record.ranked_by} ranks the rows.")
        spared = self._spared.get(record.identity.study)
        self._records[record.id] = self.folder.add_row(record, "".join(logs), spared.run if spared else None)

    def _redactor(self, planned: PlannedRow) -> Redactor:
        return Redactor(texts=partial(texts_in, [self.executor.entry(planned.data.table)]))

    def _publish(self) -> None:
        """Rewrite the leaderboard, and set when to do so next: it may take a twentieth of the time at most."""
        started = time.monotonic()
        self.folder.publish()
        self._has_published = True
        self._next_publishing = time.monotonic() + max(1, 20 * (time.monotonic() - started))

    def _run_proposals(self, planned_rows: list[PlannedRow]) -> None:
        """Run what the protocols propose, round after round."""
        groups = _groups(planned_rows)
        while proposed := [planned for group in groups for planned in self._extend(group)]:
            self._record(proposed)
            self._keep_winners(proposed)

    def _keep_winners(self, planned_rows: list[PlannedRow]) -> None:
        for planned in planned_rows:
            if planned.picked_on and planned.fits:
                keep_winner(self._records[planned.identity.id], planned.fits[0], self.executor, self.folder)

    def _extend(self, group: list[PlannedRow]) -> list[PlannedRow]:
        """Add to a group of rows the new ones that its protocol proposes, and return them."""
        evaluation = group[0].cell.evaluation
        records = sorted((self._records[each.identity.id] for each in group), key=rank_order)
        try:
            proposals = evaluation.procedure.propose(list(map(scored_pipeline, records)))
            proposed = [proposed_row(group, each, self.registry) for each in proposals]
        except Exception as error:
            self.executor.observer.note(
                f"The protocol {evaluation.protocol.name} failed to propose rows. {located(error)}"
            )
            self._cut_short = True
            return []
        known = {each.identity for each in group}
        new = list({each.identity: each for each in proposed if each.identity not in known}.values())
        on_split = Counter(each.split for each in (*group, *new))
        new = [replace(each, has_rivals=on_split[each.split] > 1) for each in new]
        group.extend(new)
        return new

    def _spend_budget(self, planned_rows: list[PlannedRow], clock: Clock) -> None:
        """Let each dataset and seed in turn have an even share of the time that is left."""
        groups = _groups(planned_rows)
        for number, group in enumerate(groups):
            if not group[0].data.facts:
                self._record(group)
                continue
            later = len(groups) - number - 1
            kept_back = clock.left() * later / (later + 1)
            search = TimedSearch(group, self.registry, self.executor, clock, kept_back, self._record_round)
            try:
                group[0].cell.evaluation.procedure.spend(search)
            except KeyboardInterrupt:
                self._note_best_so_far(group[0])
                raise

    def _record_round(self, planned_rows: list[PlannedRow], limit: TimeLimit) -> list[Record]:
        with self.executor.limited(limit):
            self._record(planned_rows, also={each.data.audit for each in planned_rows})
        self._keep_winners(planned_rows)  # Outside the limit: a winner that has been tested is always saved.
        return [self._records[each.identity.id] for each in planned_rows]

    def _note_best_so_far(self, of: PlannedRow) -> None:
        alike = of.identity.dataset, of.identity.seed, of.split
        records = (each for each in self._records.values() if each.score)
        own = [each for each in records if (each.identity.dataset, each.identity.seed, each.identity.split) == alike]
        if (best := min(own, key=rank_order, default=None)) and best.score:
            command = shlex.join(["benchbox", "export", "model", "--row", best.id, "--out", str(self.folder.path)])
            score = f"{title(best.ranked_by or '')} {best.score.value:.4f}"
            self.executor.observer.note(
                f"Stopped. The best so far has {score} on {of.split} rows, and is not tested: "
                f"{best.identity.pipeline}\nTo save it: {command}\nTo go on from here, run the same command again."
            )


def _groups(planned_rows: list[PlannedRow]) -> list[list[PlannedRow]]:
    """Group the rows that a protocol sees together: those of one dataset and seed."""
    groups: dict[object, list[PlannedRow]] = defaultdict(list)
    for planned in planned_rows:
        of = planned.identity
        groups[of.study, of.task, of.dataset, planned.cell.evaluation.protocol.selector, of.seed].append(planned)
    return list(groups.values())


def _logs(outcomes: list[Outcome]) -> list[str]:
    """Collect what a failed stage printed, or else the whole of each warning that the row has only in part."""
    if failed := [outcome.log for outcome in outcomes if outcome.status in ("failed", "timeout")]:
        return failed[:1]
    facts = [outcome.entry.facts for outcome in outcomes if outcome.entry]
    cut = (whole for each in facts for whole in each.get("whole_warnings", ()) if whole not in each["warnings"])
    return [f"Warning: {whole}\n" for whole in dict.fromkeys(cut)]


def _study_without_secrets(study: StudyRun) -> StudyRun:
    return replace(study, datasets={without_secrets(name): info for name, info in study.datasets.items()})


def _describe_study(
    plan: StudyPlan, run: str, registry: Registry, planned_rows: list[PlannedRow], datasets: Datasets
) -> StudyRun:
    file = plan.study.file
    by_dataset = {each.cell.dataset.selector: each for each in planned_rows if each.cell.study is plan.study}
    reviews = datasets.reviews(plan.cells)
    outcomes, described = datasets.executor.outcomes, {}
    for name, planned in by_dataset.items():
        notes, cautions = side_column_remarks(name, planned_rows, outcomes)
        info = _describe_dataset(plan, planned, [*reviews.get(name, []), *notes], datasets, registry.defaults.sample)
        described[name] = replace(info, audit=info.audit | {"cautions": cautions}) if info.audit and cautions else info
    return StudyRun(
        name=plan.study.name,
        run=run,
        description=file.description,
        publication=file.publication,
        metric=file.metric,
        as_published=plan.as_published,
        corpora=plan.corpora,
        datasets=described,
        claims=[claim.model_dump(exclude_defaults=True) for claim in file.claims],
        plugins=[str(path) for path in registry.files],
    )


def _describe_dataset(
    plan: StudyPlan, planned: PlannedRow, review: list[str], datasets: Datasets, sample: str
) -> DatasetInfo:
    dataset, facts = planned.cell.dataset, planned.data.facts
    info = DatasetInfo(notes=[*facts.get("notes", []), *review])
    corpora = [plan.study.file.corpora[alias] for alias, names in plan.corpora.items() if dataset.selector in names]
    if dataset.name == sample:
        info.source = "sample"
    elif corpora and facts:
        info.source = "own" if all(is_own(corpus, facts) for corpus in corpora) else "stand-in"
    if card := dataset.declaration.card:
        info.card = Path(card).read_text(encoding="utf-8")
    if facts and (audited := datasets.executor.outcomes.get(planned.data.audit.key)) and audited.entry:
        labels = Table(datasets.executor.entry(planned.data.table)).labelling
        info.audit, evaluation = audited.entry.facts["audit"], planned.cell.evaluation
        with noting(f"The task {evaluation.task.name} failed to audit the labels.", datasets.executor.observer.note):
            info.audit = evaluation.evaluator.audited(audited.entry.facts["audit"], labels)
    return info


def _is_variation(
    plan: StudyPlan, study: StudyRun, earlier: StudyRun, earlier_records: list[Record], flagged: bool
) -> bool:
    """Whether this run only varies a study, so that the earlier run's verdicts should stay.

    `earlier` is the run that the folder's verdicts come from. `flagged` says that flags chose data, seeds or metric.
    """
    if not any(record.status == "ok" for record in earlier_records):
        return False
    if not study.claims:  # The study file has dropped its claims, unless this is a grid of flags with the same name.
        return plan.study.ad_hoc
    if not study.tests_claims:
        return True
    settings = {(cell.dataset.selector, cell.seed, cell.metric) for cell in plan.cells}
    if settings == {(each.identity.dataset, each.identity.seed, each.metric) for each in earlier_records}:
        return False
    if study.on_stand_in != earlier.on_stand_in:  # The publication's own corpus outranks any other.
        return study.on_stand_in
    return flagged
