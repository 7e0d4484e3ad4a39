"""Carries out a plan: load, split, fit, run what the protocols propose, and record each row as it ends."""

import contextlib
import time
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from benchbox._utils.errors import describe, location
from benchbox.data.splitting import Proposal, ScoredPipeline
from benchbox.data.table import texts_in
from benchbox.engine.executor import Executor, Outcome
from benchbox.engine.stage import Stage
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.results.claims import verdicts
from benchbox.results.folder import ResultsFolder, records_of, row_without_secrets
from benchbox.results.leaderboard import Row, standing_order
from benchbox.results.records import Record
from benchbox.results.scoring import scored
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.spec.declarations import Featuriser, Metric, Model, Preprocessor
from benchbox.spec.redaction import Redactor, without_secrets
from benchbox.study.corpora import is_own
from benchbox.study.plan import Cell, StudyPlan
from benchbox.study.rows import Entrant, admit
from benchbox.study.winners import keep_winner

WriteReport = Callable[[ResultsFolder, tuple[list[Row], list[Row]], Registry], Path]


@dataclass(frozen=True)
class Finished:
    """One run's part of the output folder."""

    rows: list[Row]
    claims: list[Row]
    studies: list[StudyRun]
    records: list[Record]
    report: Path | None

    @property
    def all_well(self) -> bool:
        statuses = {record.status for record in self.records}
        return "ok" in statuses and not statuses & {"failed", "timeout"}


@dataclass
class Runner:
    registry: Registry
    executor: Executor
    folder: ResultsFolder
    write_report: WriteReport
    flagged: bool = False
    """Flags chose the data, the seeds or the metric."""
    _mark: str = field(default_factory=lambda: uuid.uuid4().hex)
    _records: dict[str, Record] = field(default_factory=dict)
    """By the id of the entrant, which the folder may have changed for another."""
    _spared: dict[str, StudyRun] = field(default_factory=dict)
    """For each study of which this run is a variation, the earlier run whose verdicts and rows stay."""
    _next_publishing: float = 0

    def run(self, plans: list[StudyPlan]) -> Finished:
        entrants = admit([cell for plan in plans for cell in plan.cells], self.executor)
        self._find_variations(plans, self._describe(plans, entrants))
        self._add_studies(plans, entrants)
        self._publish()
        try:
            self._record(entrants, also={each.data.audit for each in entrants if each.data.facts})
            studies = self._add_studies(plans, entrants)  # Now with the audits.
            self._run_proposals(entrants)
        except BaseException:
            with contextlib.suppress(OSError):
                self.folder.publish()
            raise
        return self._finish(studies)

    def _finish(self, studies: list[StudyRun]) -> Finished:
        rows, claims = self.folder.publish()
        records = list(self._records.values())
        ids, stored = {record.id for record in records}, self.folder.records()
        own_claims = (row for study in studies for row in verdicts(study, records_of(study, stored)))
        return Finished(
            rows=[row_without_secrets(row) for row in rows if row["id"] in ids],
            claims=list(map(row_without_secrets, own_claims)),
            studies=list(map(_study_without_secrets, studies)),
            records=records,
            report=self._report(rows, claims),
        )

    def _report(self, rows: list[Row], claims: list[Row]) -> Path | None:
        """The results are saved by now, and no fault here may hide them."""
        try:
            return self.write_report(self.folder, (rows, claims), self.registry)
        except Exception as error:
            self.executor.observer.note(f"The report was not written; `benchbox report` tries again. {describe(error)}")
            return None

    def _describe(self, plans: list[StudyPlan], entrants: list[Entrant]) -> list[StudyRun]:
        known = self.registry, entrants, self.executor.outcomes
        return [describe_study(plan, self._mark, *known) for plan in plans]

    def _find_variations(self, plans: list[StudyPlan], studies: list[StudyRun]) -> None:
        sources, records = self.folder.verdict_runs(), self.folder.records()
        for plan, study in zip(plans, studies, strict=True):
            earlier = sources.get(study.name)
            if earlier and is_variation(plan, study, earlier, records_of(earlier, records), self.flagged):
                self._spared[study.name] = earlier
                self.executor.observer.note(
                    f"This run is a variation of {study.name}, so claims.csv and the report keep the earlier verdicts."
                )

    def _add_studies(self, plans: list[StudyPlan], entrants: list[Entrant]) -> list[StudyRun]:
        """From here on, rows that earlier runs of these studies left are leftovers."""
        studies = self._describe(plans, entrants)
        for study in studies:
            self.folder.add_study(study, verdicts_from=self._spared.get(study.name))
        return studies

    def _record(self, entrants: list[Entrant], also: Iterable[Stage] = ()) -> None:
        """Write each row the moment that its last stage ends."""
        waiting: dict[str, list[Entrant]] = defaultdict(list)
        for entrant in entrants:
            for stage in entrant.stages:
                waiting[stage.key].append(entrant)
            if not entrant.stages:
                self._write(entrant)
        for done in self.executor.run([*(stage for entrant in entrants for stage in entrant.stages), *also]):
            for entrant in waiting.pop(done.key, ()):
                if not any(stage.key in waiting for stage in entrant.stages):
                    self._write(entrant)
            if time.monotonic() > self._next_publishing:
                self._publish()

    def _write(self, entrant: Entrant) -> None:
        outcomes = [self.executor.outcomes[stage.key] for stage in entrant.stages]
        logs = _logs(outcomes)

        def explain(error: BaseException) -> str:
            logs.extend(traceback.format_exception(error))
            return self._redactor(entrant).error(error) + location(error)

        metrics = self.registry.usable(Metric)
        record, evaluator = entrant.record(self._mark, outcomes), entrant.cell.evaluation.evaluator
        record = scored(record, evaluator, metrics, self.executor.observer.note, explain)
        spared = self._spared.get(record.identity.study)
        self._records[record.id] = self.folder.add_row(record, "".join(logs), spared.run if spared else None)

    def _redactor(self, entrant: Entrant) -> Redactor:
        return Redactor(texts=partial(texts_in, [self.executor.entry(entrant.data.table)]))

    def _publish(self) -> None:
        """Often enough to watch, but never for more than a twentieth of the time."""
        started = time.monotonic()
        self.folder.publish()
        self._next_publishing = time.monotonic() + max(1, 20 * (time.monotonic() - started))

    def _run_proposals(self, entrants: list[Entrant]) -> None:
        """Run what the protocols propose, round after round. Each sees the rows of one dataset and seed."""
        contests: dict[object, list[Entrant]] = defaultdict(list)
        for entrant in entrants:
            of = entrant.identity
            contests[of.study, of.task, of.dataset, entrant.cell.evaluation.protocol.selector, of.seed].append(entrant)
        while proposed := [entrant for contest in contests.values() for entrant in self._extend(contest)]:
            self._record(proposed)
            for entrant in proposed:
                if entrant.picked_on and entrant.fits:
                    keep_winner(self._records[entrant.identity.id], entrant.fits[0], self.executor, self.folder)

    def _extend(self, contest: list[Entrant]) -> list[Entrant]:
        """Add to a contest the new rows that its protocol proposes, and return them."""
        first, new = contest[0], []
        records = sorted((self._records[each.identity.id] for each in contest), key=standing_order)
        for proposal in first.cell.evaluation.procedure.propose(list(map(_scored_pipeline, records))):
            entrant = Entrant.enter(self._cell(contest, proposal), first.data, proposal.split, proposal.refit)
            if all(entrant.identity != each.identity for each in contest):
                contest.append(entrant)
                new.append(entrant)
        return new

    def _cell(self, contest: list[Entrant], proposal: Proposal) -> Cell:
        for entrant in contest:
            if entrant.identity.selectors == tuple(proposal.pipeline):
                return entrant.cell
        preprocessor, featuriser, model = proposal.pipeline
        recipe = Recipe(
            resolve_one(self.registry, Preprocessor, preprocessor),
            resolve_one(self.registry, Featuriser, featuriser),
            resolve_one(self.registry, Model, model),
        )
        return replace(contest[0].cell, recipe=recipe)


def _scored_pipeline(record: Record) -> ScoredPipeline:
    of = record.identity
    return ScoredPipeline(of.selectors, of.split, record.score, record.result.columns.get("fit_s", 0))


def _logs(outcomes: list[Outcome]) -> list[str]:
    """What a failed stage printed, or else the whole of each warning that the row has only in part."""
    if failed := [outcome.log for outcome in outcomes if outcome.status in ("failed", "timeout")]:
        return failed[:1]
    facts = [outcome.entry.facts for outcome in outcomes if outcome.entry]
    cut = (whole for each in facts for whole in each.get("whole_warnings", ()) if whole not in each["warnings"])
    return [f"Warning: {whole}\n" for whole in dict.fromkeys(cut)]


def _study_without_secrets(study: StudyRun) -> StudyRun:
    return replace(study, datasets={without_secrets(name): info for name, info in study.datasets.items()})


def describe_study(
    plan: StudyPlan, run: str, registry: Registry, entrants: list[Entrant], outcomes: Mapping[str, Outcome]
) -> StudyRun:
    file = plan.study.file
    by_dataset = {each.cell.dataset.selector: each for each in entrants if each.cell.study is plan.study}
    return StudyRun(
        name=plan.study.name,
        run=run,
        description=file.description,
        publication=file.publication,
        metric=file.metric,
        as_published=plan.as_published,
        corpora=plan.corpora,
        datasets={
            name: _describe_dataset(plan, entrant, outcomes, registry.defaults.sample)
            for name, entrant in by_dataset.items()
        },
        claims=[claim.model_dump(exclude_defaults=True) for claim in file.claims],
        plugins=[str(path) for path in registry.files],
    )


def _describe_dataset(plan: StudyPlan, entrant: Entrant, outcomes: Mapping[str, Outcome], sample: str) -> DatasetInfo:
    dataset, facts = entrant.cell.dataset, entrant.data.facts
    info = DatasetInfo(notes=facts.get("notes", []))
    corpora = [plan.study.file.corpora[alias] for alias, name in plan.corpora.items() if name == dataset.selector]
    if dataset.name == sample:
        info.source = "sample"
    elif corpora and facts:
        info.source = "own" if all(is_own(corpus, facts) for corpus in corpora) else "stand-in"
    if card := dataset.declaration.card:
        info.card = Path(card).read_text(encoding="utf-8")
    if facts and (audited := outcomes.get(entrant.data.audit.key)) and audited.entry:
        info.audit = audited.entry.facts["audit"]
    return info


def is_variation(
    plan: StudyPlan, study: StudyRun, earlier: StudyRun, earlier_records: list[Record], flagged: bool
) -> bool:
    """`study` is the run that is starting, and `earlier` the one that the folder's verdicts come from.

    `flagged` says that flags chose its data, seeds or metric.
    """
    if not earlier.tests_claims or not any(record.status == "ok" for record in earlier_records):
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
