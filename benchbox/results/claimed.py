"""The one figure that a claim takes from some rows."""

from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from benchbox.errors import nearest
from benchbox.pipeline.evaluator import evaluator_of
from benchbox.plugins.selectors import Selector
from benchbox.recipe import AXES, INCOMPATIBLE
from benchbox.results.leaderboard import measures
from benchbox.results.records import Record
from benchbox.results.seeds import by_pipeline, pooled
from benchbox.results.study_runs import StudyRun
from benchbox.statistics import Score
from benchbox.studies.spec import Rows


class NotRun(Exception):
    """The rows that a claim needs are not there."""


@dataclass(frozen=True)
class Figure:
    value: Any
    records: list[Record]
    score: Score | None = None
    """Where the figure is a quality score, and so can be tested."""
    interval: tuple[float, float] | None = None
    candidates: list["Figure"] = field(default_factory=list)
    """If it was picked as the best or the worst, all that it was picked from."""

    @property
    def merit(self) -> float:
        return self.score.merit if self.score else float(self.value)

    @property
    def settings(self) -> set[tuple[int, str]]:
        """Each seed, with the rows that it scored."""
        return {(record.identity.seed, record.scored_rows) for record in self.records}

    @property
    def seeds(self) -> set[int]:
        return {record.identity.seed for record in self.records}

    def pairs_with(self, other: "Figure") -> bool:
        """Both scored the same rows with each seed, or one has a single seed and all scored the same rows."""
        same_rows = len({rows for _, rows in self.settings | other.settings}) == 1
        return self.settings == other.settings or (same_rows and 1 in (len(self.seeds), len(other.seeds)))


def figure_of(rows: Rows, study: StudyRun, records: list[Record]) -> Figure:
    corpora = [study.corpora[name] for name in rows.dataset or study.corpora if name in study.corpora]
    if any(name in study.datasets and study.datasets[name].source == "sample" for name in corpora):
        raise NotRun("The study ran on the sample.")
    possible = (record for record in records if not (record.error or "").startswith(INCOMPATIBLE))
    matching = [record for record in possible if _matches(rows, record, study)]
    if not matching or any(record.status != "ok" for record in matching):
        raise NotRun("A row that it needs did not finish." if matching else "No row matches it.")
    metric = rows.metric or study.metric
    figures = {
        record.id: _measure(metric or next(iter(record.scores), record.metric), record, study) for record in matching
    }
    if isinstance(figures[matching[0].id].value, str):
        return figures[matching[0].id]
    if rows.take == "mean":
        return _mean(list(figures.values()))
    groups = [[figures[record.id] for record in group] for group in by_pipeline(matching)]
    candidates = [_mean(group) if group[1:] else group[0] for group in groups]
    pick = max if rows.take == "best" else min
    return replace(pick(candidates, key=lambda figure: figure.merit), candidates=candidates)


def _mean(figures: list[Figure]) -> Figure:
    """The mean of some rows' figures. Where they cannot be paired, the mean of their intervals errs wide."""
    records = [figure.records[0] for figure in figures]
    mean = Figure(sum(figure.value for figure in figures) / len(figures), records)
    scored = [(figure.records[0], figure.score) for figure in figures if figure.score]
    if scored and len(mean.settings) == len(mean.seeds):
        score = pooled(scored)
        return Figure(score.value, records, score, score.interval)
    if intervals := [figure.interval for figure in figures if figure.interval]:
        lows, highs = zip(*intervals, strict=True)
        return replace(mean, interval=(fmean(lows), fmean(highs)))
    return mean


def _measure(metric: str, record: Record, study: StudyRun) -> Figure:
    """A score, one of the task's further scores, a leaderboard column, or a figure from the dataset's audit."""
    score = record.scores.get(metric)
    figures = study.datasets[record.identity.dataset].audit | measures(record)
    evaluator = None if metric in figures else evaluator_of(record.identity.task)
    further = evaluator.further_scores(record.result) if evaluator else {}
    if metric in further:
        score = further[metric]()
    if score:
        return Figure(score.value, [record], score, score.interval)
    if not isinstance(figures.get(metric), int | float | str):
        hint = nearest(metric, (figures.keys() | further.keys()) - {metric})
        raise NotRun(f"Its rows have no {metric}.{hint}")
    interval = (figures[f"{metric}_low"], figures[f"{metric}_high"]) if f"{metric}_low" in figures else None
    return Figure(figures[metric], [record], interval=interval)


def _matches(rows: Rows, record: Record, study: StudyRun) -> bool:
    for axis in "dataset", *AXES, "split":
        wanted, selector = getattr(rows, axis), getattr(record.identity, axis)
        if axis == "dataset":
            wanted = [study.corpora.get(name, name) for name in wanted]
        # A corpus is one setting of a dataset, so its name alone must not match the others.
        exact = axis == "dataset" and bool(study.corpora)
        if wanted and not set(wanted) & ({selector} if exact else Selector.parse(selector).spellings()):
            return False
    return True
