"""The one figure that a claim takes from some rows."""

from dataclasses import dataclass
from typing import Any

from benchbox import statistics, tasks
from benchbox.errors import nearest
from benchbox.plugins.selectors import Selector
from benchbox.recipe import AXES, INCOMPATIBLE
from benchbox.results.leaderboard import measures
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.statistics import Score
from benchbox.studies.spec import Rows
from benchbox.tasks.classify import Predictions


class NotRun(Exception):
    """The rows that a claim needs are not there."""


@dataclass(frozen=True)
class Figure:
    value: Any
    score: Score | None
    """Where the figure is a quality score, and so can be tested."""
    records: list[Record]
    candidates: int = 1


def figure_of(rows: Rows, study: StudyRun, records: list[Record]) -> Figure:
    corpora = [study.corpora[name] for name in rows.dataset or study.corpora if name in study.corpora]
    if any(name in study.datasets and study.datasets[name].source == "sample" for name in corpora):
        raise NotRun("The study ran on the sample.")
    possible = (record for record in records if not (record.error or "").startswith(INCOMPATIBLE))
    matching = [record for record in possible if _matches(rows, record, study)]
    if not matching or any(record.status != "ok" for record in matching):
        raise NotRun("A row that it needs did not finish." if matching else "No row matches it.")
    values = [
        _measure(rows.metric or study.metric or tasks.named(each.identity.task).METRICS[0], each, study)
        for each in matching
    ]
    if isinstance(values[0], str):
        return Figure(values[0], None, matching[:1])
    if rows.take != "mean":
        merits = [each.merit if isinstance(each, Score) else each for each in values]
        at = merits.index(max(merits) if rows.take == "best" else min(merits))
        value = values[at]
        score = value if isinstance(value, Score) else None
        return Figure(score.value if score else value, score, [matching[at]], len(matching))
    scores = [value for value in values if isinstance(value, Score)]
    paired = scores and len({record.scored_rows for record in matching}) == 1
    numbers = [score.value for score in scores] or values
    return Figure(sum(numbers) / len(numbers), statistics.mean(scores) if paired else None, matching)


def _measure(metric: str, record: Record, study: StudyRun) -> Any:
    """A score, a class's F1 as `f1:CLASS`, a leaderboard column, or a figure from the dataset's audit."""
    if metric in record.scores:
        return record.scores[metric]
    if metric.startswith("f1:") and metric[3:] in record.result.details.get("class_counts", ()):
        predictions = Predictions.of(record.result)
        return predictions.f1([predictions.classes.index(metric[3:])])
    figures = study.datasets[record.identity.dataset].audit | measures(record)
    if not isinstance(figures.get(metric), int | float | str):
        by_class = [f"f1:{name}" for name in record.result.details.get("class_counts", ())]
        hint = nearest(metric, by_class if metric.startswith("f1:") else figures.keys() - {metric})
        raise NotRun(f"Its rows have no {metric}.{hint}")
    return figures[metric]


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
