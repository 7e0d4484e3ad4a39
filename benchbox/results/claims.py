"""Sets what a study published beside what was measured."""

from dataclasses import dataclass
from typing import Any

from benchbox import statistics, tasks, wording
from benchbox.errors import BenchboxError, nearest
from benchbox.plugins.selectors import Selector
from benchbox.recipe import AXES, INCOMPATIBLE
from benchbox.results.leaderboard import Row, measures
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.statistics import Score
from benchbox.studies.spec import Claim, Rows, chosen_settings
from benchbox.tasks.classify import Predictions

COLUMNS = ("study", "claim", "published", "measured", "verdict", "note")
_VERDICTS = {
    ("own", True): "reproduced",
    ("own", False): "differs",
    ("stand-in", True): "consistent",
    ("stand-in", False): "inconsistent",
}


class _NotRun(Exception):
    """The rows that a claim needs are not there."""


@dataclass(frozen=True)
class _Figure:
    value: Any
    score: Score | None
    """Where the figure is a quality score, and so can be tested."""
    records: list[Record]
    candidates: int = 1


def verdicts(study: StudyRun, records: list[Record]) -> list[Row]:
    """`records` are those of the study's latest run."""
    return [_verdict(Claim.model_validate(claim), study, records) for claim in study.claims]


def _verdict(claim: Claim, study: StudyRun, records: list[Record]) -> Row:
    row = {"study": study.name, "claim": claim.claim, "published": claim.published or _published(claim)}
    try:
        if not study.as_published:
            raise _NotRun("Flags changed the study's method or data.")
        figure = _figure(claim.of, study, records)
        agrees, measured = _judge(claim, figure, study, records)
    except _NotRun as reason:
        return row | {"measured": None, "verdict": "not run", "note": str(reason)}
    datasets = {record.identity.dataset for record in figure.records}
    stand_ins = sorted(name for name in datasets if study.datasets[name].source == "stand-in")
    picked = len(figure.records) == 1 and (figure.candidates > 1 or not claim.of.model) and figure.score
    notes = [
        claim.note,
        f"Measured on {figure.records[0].identity.pipeline}." if picked else "",
        f"The mean of {len(figure.records)} rows." if len(figure.records) > 1 else "",
        f"It agrees if within {claim.tolerance:g}." if isinstance(claim.equals, float) and claim.tolerance else "",
        f"Stand-in: {', '.join(stand_ins)}." if stand_ins else "",
    ]
    verdict = "unclear" if agrees is None else _VERDICTS["stand-in" if stand_ins else "own", agrees]
    return row | {"measured": measured, "verdict": verdict, "note": " ".join(filter(None, notes))}


def _published(claim: Claim) -> Any:
    if claim.equals is not None:
        return claim.equals
    return "yes" if claim.exceeds else f"below {claim.below:g}" if claim.below is not None else f"above {claim.above:g}"


def _judge(claim: Claim, figure: _Figure, study: StudyRun, records: list[Record]) -> tuple[bool | None, Any]:
    """Whether it agrees, None if noise could explain it either way; and what was measured."""
    if isinstance(claim.equals, str):
        return _has_settings(str(figure.value), claim.equals), figure.value
    if isinstance(figure.value, str):
        raise _NotRun(f"{claim.of.metric} is not a number.")
    if claim.equals is not None:
        return abs(figure.value - claim.equals) <= claim.tolerance + 1e-12, figure.value
    if claim.exceeds is None:
        return (figure.value < claim.below if claim.below is not None else figure.value > claim.above), figure.value
    rival = _figure(
        claim.exceeds.model_copy(update={"metric": claim.exceeds.metric or claim.of.metric}), study, records
    )
    if isinstance(rival.value, str):
        raise _NotRun(f"{claim.exceeds.metric} is not a number.")
    measured = f"{figure.value:.4g} against {rival.value:.4g}"
    if not (figure.score and rival.score) or claim.times != 1:
        return figure.value > claim.times * rival.value, measured
    if len({record.scored_rows for record in figure.records + rival.records}) > 1:
        raise _NotRun("The two sides were scored on different rows.")
    if figure.score.influence.shape != rival.score.influence.shape:
        raise _NotRun("A metric plugin cannot be tested against a built-in score.")
    p = statistics.p_value(figure.score, rival.score, figure.candidates + rival.candidates)
    shown = f"{figure.value:.4f} against {rival.value:.4f} (p {'= ' * (p >= 0.001)}{wording.p_value(p)})"
    return (figure.value > rival.value if p < statistics.SIGNIFICANCE else None), shown


def _has_settings(chosen: str, claimed: str) -> bool:
    try:
        return chosen_settings(claimed).items() <= chosen_settings(chosen).items()
    except BenchboxError:
        raise _NotRun(f"{chosen} is not one choice of settings.") from None


def _figure(rows: Rows, study: StudyRun, records: list[Record]) -> _Figure:
    corpora = [study.corpora[name] for name in rows.dataset or study.corpora if name in study.corpora]
    if any(name in study.datasets and study.datasets[name].source == "sample" for name in corpora):
        raise _NotRun("The study ran on the sample.")
    possible = (record for record in records if not (record.error or "").startswith(INCOMPATIBLE))
    matching = [record for record in possible if _matches(rows, record, study)]
    if not matching or any(record.status != "ok" for record in matching):
        raise _NotRun("A row that it needs did not finish." if matching else "No row matches it.")
    values = [
        _measure(rows.metric or study.metric or tasks.named(each.identity.task).METRICS[0], each, study)
        for each in matching
    ]
    if isinstance(values[0], str):
        return _Figure(values[0], None, matching[:1])
    if rows.take != "mean":
        merits = [each.merit if isinstance(each, Score) else each for each in values]
        at = merits.index(max(merits) if rows.take == "best" else min(merits))
        value = values[at]
        score = value if isinstance(value, Score) else None
        return _Figure(score.value if score else value, score, [matching[at]], len(matching))
    scores = [value for value in values if isinstance(value, Score)]
    paired = scores and len({record.scored_rows for record in matching}) == 1
    numbers = [score.value for score in scores] or values
    return _Figure(sum(numbers) / len(numbers), statistics.mean(scores) if paired else None, matching)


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
        raise _NotRun(f"Its rows have no {metric}.{hint}")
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
