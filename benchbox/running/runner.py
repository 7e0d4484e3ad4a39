"""The phases of a run."""

import contextlib
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from benchbox.errors import describe
from benchbox.execution.executor import Executor
from benchbox.exporting.saving import keep_winner
from benchbox.plugins.declarations import Metric
from benchbox.plugins.registry import Registry
from benchbox.results.folder import ResultsFolder
from benchbox.results.leaderboard import Row, standing_order
from benchbox.results.metrics import with_metrics
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.running.admission import admit
from benchbox.running.describing import describe_study
from benchbox.running.entrants import Entrant
from benchbox.stages.stage import Stage
from benchbox.studies.plan import StudyPlan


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
    _mark: str = field(default_factory=lambda: uuid.uuid4().hex)
    _records: dict[str, Record] = field(default_factory=dict)
    _next_publishing: float = 0

    def run(self, plans: list[StudyPlan]) -> Finished:
        entrants = admit([cell for plan in plans for cell in plan.cells], self.executor)
        earlier = self.folder.studies()
        for study in self._describe(plans, entrants):
            if study.name in earlier and earlier[study.name].tests_claims and not study.tests_claims:
                remedy = "Run it as before to restore them, and give variations their own --out."
                self.executor.observer.note(f"This run replaces the verdicts of {study.name} with `not run`. {remedy}")
        self._publish()
        try:
            self._record(entrants, also={each.data.audit for each in entrants if each.data.facts})
            studies = self._describe(plans, entrants)  # Now with the audits.
            self._test_winners(entrants)
        except BaseException:
            with contextlib.suppress(OSError):
                self.folder.publish()
            raise
        rows, claims = self.folder.publish()
        names = {study.name for study in studies}
        own_rows = [row for row in rows if row["id"] in self._records]
        own_claims = [row for row in claims if row["study"] in names]
        return Finished(own_rows, own_claims, studies, [*self._records.values()], self._report(rows, claims))

    def _report(self, rows: list[Row], claims: list[Row]) -> Path | None:
        """The results are saved by now, and no fault here may hide them."""
        try:
            from benchbox.report import write_report

            return write_report(self.folder, (rows, claims), self.registry)
        except Exception as error:
            self.executor.observer.note(f"The report was not written; `benchbox report` tries again. {describe(error)}")
            return None

    def _describe(self, plans: list[StudyPlan], entrants: list[Entrant]) -> list[StudyRun]:
        """From here on, rows that earlier runs of these studies left are leftovers."""
        known = self.registry.files, entrants, self.executor.outcomes
        studies = [describe_study(plan, self._mark, *known) for plan in plans]
        for study in studies:
            self.folder.add_study(study)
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
        metrics = self.registry.usable(Metric)
        record = with_metrics(entrant.record(self._mark, outcomes), metrics, self.executor.observer.note)
        if log := next((outcome.log for outcome in outcomes if outcome.status in ("failed", "timeout")), None):
            record.result.columns["log"] = self.folder.add_log(record.id, log)
        self._records[record.id] = self.folder.add(record)

    def _publish(self) -> None:
        """Often enough to watch, but never for more than a twentieth of the time."""
        started = time.monotonic()
        self.folder.publish()
        self._next_publishing = time.monotonic() + max(1, 20 * (time.monotonic() - started))

    def _test_winners(self, entrants: list[Entrant]) -> None:
        contenders = {each.identity.id: each for each in entrants if each.protocol.name == "select"}
        winners: dict[object, Entrant] = {}
        for record in sorted((self._records[row_id] for row_id in contenders), key=standing_order):
            if record.score:
                of = record.identity
                winners.setdefault((of.study, of.dataset, record.protocol, of.seed), contenders[record.id])
        tested = [winner.on_test() for winner in winners.values()]
        self._record(tested)
        for entrant in tested:
            keep_winner(self._records[entrant.identity.id], entrant.fits[0], self.executor, self.folder)
