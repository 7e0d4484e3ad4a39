"""Sets what a study published beside what was measured."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import fmean
from typing import Any

from benchbox._utils import wording
from benchbox._utils.errors import BenchboxError, located, nearest
from benchbox._utils.statistics import SIGNIFICANCE, Rivals, Score, unpaired_p_value
from benchbox.pipeline.evaluator import evaluator_of
from benchbox.pipeline.pipeline import AXES, INCOMPATIBLE
from benchbox.results.leaderboard import Row, by_pipeline, measures, pooled
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.spec.selectors import Selector
from benchbox.spec.study_file import Claim, Rows, chosen_settings

COLUMNS = ("study", "claim", "published", "measured", "verdict", "note")
_VERDICTS = {
    ("published", True): "reproduced",
    ("published", False): "differs",
    ("target", True): "met",
    ("target", False): "missed",
    ("stand-in", True): "consistent",
    ("stand-in", False): "inconsistent",
}


class _NotRun(Exception):
    """The rows that a claim needs are not there."""


@dataclass(frozen=True)
class Figure:
    """A measured value that a claim is about, with the records behind it."""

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
        """Whether both scored the same rows with each seed, or one has one seed and all scored the same rows."""
        same_rows = len({rows for _, rows in self.settings | other.settings}) == 1
        return self.settings == other.settings or (same_rows and 1 in (len(self.seeds), len(other.seeds)))


def _figure_of(rows: Rows, study: StudyRun, records: list[Record]) -> Figure:
    """Measure the rows that one side of a claim names, and take their mean, the best or the worst."""
    corpora = [each for name in rows.dataset or study.corpora for each in study.corpora.get(name, ())]
    if any(name in study.datasets and study.datasets[name].source == "sample" for name in corpora):
        raise _NotRun("The study ran on the sample.")
    possible = (record for record in records if not (record.error or "").startswith(INCOMPATIBLE))
    matching = [record for record in possible if _matches(rows, record, study)]
    if not matching or any(record.status != "ok" for record in matching):
        raise _NotRun("A row that it needs did not finish." if matching else "No row matches it.")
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
    """Average some rows' figures. Where they cannot be paired, the mean of their intervals errs wide."""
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
    """Find a metric among the scores, the task's further scores, the columns and the dataset's audit."""
    score = record.scores.get(metric)
    figures = study.datasets[record.identity.dataset].audit | measures(record)
    evaluator = None if metric in figures else evaluator_of(record.identity.task)
    try:
        further = evaluator.further_scores(record.result) if evaluator else {}
        score = further[metric]() if metric in further else score
    except Exception as error:
        raise _NotRun(f"The task {record.identity.task} failed. {located(error)}") from error
    if score:
        return Figure(score.value, [record], score, score.interval)
    if not isinstance(figures.get(metric), int | float | str):
        hint = nearest(metric, (figures.keys() | further.keys()) - {metric})
        raise _NotRun(f"Its rows have no {metric}.{hint}")
    interval = (figures[f"{metric}_low"], figures[f"{metric}_high"]) if f"{metric}_low" in figures else None
    return Figure(figures[metric], [record], interval=interval)


def _matches(rows: Rows, record: Record, study: StudyRun) -> bool:
    for axis in "dataset", *AXES, "split":
        wanted, selector = getattr(rows, axis), getattr(record.identity, axis)
        if axis == "dataset":
            wanted = [each for name in wanted for each in study.corpora.get(name, [name])]
        # A corpus is one setting of a dataset, so its name alone must not match the others.
        exact = axis == "dataset" and bool(study.corpora)
        if wanted and not set(wanted) & ({selector} if exact else Selector.parse(selector).spellings()):
            return False
    return True


def verdicts(study: StudyRun, records: list[Record]) -> list[Row]:
    """Judge each of a study's claims on the records of one run."""
    claims = map(Claim.model_validate, study.claims)
    return [row for claim in claims for row in _verdict_for_each_stand_in(claim, study, records)]


def _verdict_for_each_stand_in(claim: Claim, study: StudyRun, records: list[Record]) -> Iterator[Row]:
    """Judge a claim on one stand-in at a time. Where there are several, the claim's name says which."""
    named = {name for rows in filter(None, (claim.of, claim.exceeds)) for name in rows.dataset or study.corpora}
    several = {alias: datasets for alias, datasets in study.corpora.items() if alias in named and datasets[1:]}
    for chosen in product(*several.values()):
        others = {dataset for datasets in several.values() for dataset in datasets} - set(chosen)
        corpora = study.corpora | {alias: [dataset] for alias, dataset in zip(several, chosen, strict=True)}
        own = [record for record in records if record.identity.dataset not in others]
        row = _verdict(claim, replace(study, corpora=corpora), own)
        yield row | {"claim": f"{claim.claim} (on {' and '.join(chosen)})"} if chosen else row


def _verdict(claim: Claim, study: StudyRun, records: list[Record]) -> Row:
    row = {"study": study.name, "claim": claim.claim, "published": claim.published or _published(claim)}
    try:
        if not study.as_published:
            raise _NotRun("Flags changed the study's method or data.")
        figure = _figure_of(claim.of, study, records)
        agrees, measured = _judge(claim, figure, study, records)
    except _NotRun as reason:
        return row | {"measured": None, "verdict": "not run", "note": str(reason)}
    datasets = {record.identity.dataset for record in figure.records}
    stand_ins = sorted(name for name in datasets if study.datasets[name].source == "stand-in")
    pipelines = {record.identity.pipeline for record in figure.records}
    picked = len(pipelines) == 1 and (figure.candidates[1:] or not claim.of.model) and figure.score
    interval = figure.interval if claim.equals is None and claim.exceeds is None else None
    notes = [
        claim.note,
        f"Measured on {figure.records[0].identity.pipeline}." if picked else "",
        f"The mean of {len(figure.records)} rows." if len(figure.records) > 1 else "",
        f"Its 95% interval is {interval[0]:.4f} to {interval[1]:.4f}." if interval else "",
        f"It agrees if within {claim.tolerance:g}." if isinstance(claim.equals, float) and claim.tolerance else "",
        f"Stand-in: {', '.join(stand_ins)}." if stand_ins else "",
    ]
    kind = "published" if study.publication else "target"
    if stand_ins:
        kind = "stand-in"
    verdict = "unclear" if agrees is None else _VERDICTS[kind, agrees]
    return row | {"measured": measured, "verdict": verdict, "note": " ".join(filter(None, notes))}


def _published(claim: Claim) -> Any:
    if claim.equals is not None:
        return claim.equals
    if claim.exceeds:
        return "yes"
    return f"below {claim.below:g}" if claim.below is not None else f"above {claim.above:g}"


def _judge(claim: Claim, figure: Figure, study: StudyRun, records: list[Record]) -> tuple[bool | None, Any]:
    """Return whether the figure agrees with the claim, and what was measured. None means that noise could decide."""
    if isinstance(claim.equals, str):
        return _has_settings(str(figure.value), claim.equals), figure.value
    if isinstance(figure.value, str):
        raise _NotRun(f"{claim.of.metric} is not a number.")
    if claim.equals is not None:
        return abs(figure.value - claim.equals) <= claim.tolerance + 1e-12, figure.value
    if claim.exceeds is None:
        return _is_beyond(claim, figure), figure.value
    rival = _figure_of(
        claim.exceeds.model_copy(update={"metric": claim.exceeds.metric or claim.of.metric}), study, records
    )
    if isinstance(rival.value, str):
        raise _NotRun(f"{claim.exceeds.metric} is not a number.")
    measured = f"{figure.value:.4g} against {rival.value:.4g}"
    if not (figure.score and rival.score) or claim.times != 1:
        return figure.value > claim.times * rival.value, measured
    exceeds = figure.value > rival.value
    if figure.pairs_with(rival):
        if figure.score.influence.shape != rival.score.influence.shape:
            raise _NotRun("A metric plugin cannot be tested against a built-in score.")
        p = _p_value(figure, rival) if exceeds else _p_value(rival, figure)
    elif len({record.result.arrays["rows"].tobytes() for record in (*figure.records, *rival.records)}) == 1:
        # Other labels can join the same rows into other near-copies. Unpaired, the test errs towards `unclear`.
        chances = max(len(figure.candidates), 1) * max(len(rival.candidates), 1)
        p = min(chances * unpaired_p_value(figure.score, rival.score), 1)
    else:
        raise _NotRun("The two sides were scored on different rows.")
    shown = f"{figure.value:.4f} against {rival.value:.4f} (p = {wording.p_value(p)})".replace("= <", "<")
    return (exceeds if p < SIGNIFICANCE else None), shown


def _is_beyond(claim: Claim, figure: Figure) -> bool | None:
    """Whether the figure is `above` or `below` the threshold. None if that lies inside the figure's interval."""
    threshold = claim.above if claim.below is None else claim.below
    assert threshold is not None
    if figure.interval and figure.interval[0] <= threshold <= figure.interval[1]:
        return None
    return bool(figure.value > threshold if claim.below is None else figure.value < threshold)


def _p_value(higher: Figure, lower: Figure) -> float:
    """Test whether one figure is truly the higher, where either may be the highest or lowest of some candidates.

    A pick that widens the gap had several chances to be lucky. One that narrows it speaks for all its candidates.
    """
    seeds = max(len(higher.seeds), len(lower.seeds))
    highs, lows = _paired_candidates(higher, seeds), _paired_candidates(lower, seeds)
    chances = 1
    if higher.value >= max(score.value for score in highs):
        families = [Rivals(highs)]
        chances += max(len(higher.candidates) - len(highs), 0)
    else:
        families = [Rivals([score]) for score in highs]
    if lower.value < max(score.value for score in lows):
        chances *= len({(each.value, each.interval) for each in lower.candidates})
        lows = [min(lows, key=lambda score: score.value)]
    return min(chances * max(rivals.p_value(score) for rivals in families for score in lows), 1)


def _paired_candidates(figure: Figure, seeds: int) -> list[Score]:
    """List the scores that a figure was picked from on the same rows. A single seed stands for them all."""
    paired = (each.score for each in figure.candidates or [figure] if each.score and each.settings == figure.settings)
    by_value = [replace(score, lower_is_better=False) for score in paired]
    return [score if score.seeds or seeds == 1 else replace(score, seeds=(score,) * seeds) for score in by_value]


def _has_settings(chosen: str, claimed: str) -> bool:
    try:
        return chosen_settings(claimed).items() <= chosen_settings(chosen).items()
    except BenchboxError:
        raise _NotRun(f"{chosen} is not one choice of settings.") from None
