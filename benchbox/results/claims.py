"""Sets what a study published beside what was measured."""

from dataclasses import replace
from typing import Any

from benchbox import wording
from benchbox.errors import BenchboxError
from benchbox.results.claimed import Figure, NotRun, figure_of
from benchbox.results.leaderboard import Row
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.statistics import SIGNIFICANCE, Rivals, Score
from benchbox.studies.spec import Claim, chosen_settings

COLUMNS = ("study", "claim", "published", "measured", "verdict", "note")
_VERDICTS = {
    ("published", True): "reproduced",
    ("published", False): "differs",
    ("target", True): "met",
    ("target", False): "missed",
    ("stand-in", True): "consistent",
    ("stand-in", False): "inconsistent",
}


def verdicts(study: StudyRun, records: list[Record]) -> list[Row]:
    """`records` are those of the study's latest run."""
    return [_verdict(Claim.model_validate(claim), study, records) for claim in study.claims]


def _verdict(claim: Claim, study: StudyRun, records: list[Record]) -> Row:
    row = {"study": study.name, "claim": claim.claim, "published": claim.published or _published(claim)}
    try:
        if not study.as_published:
            raise NotRun("Flags changed the study's method or data.")
        figure = figure_of(claim.of, study, records)
        agrees, measured = _judge(claim, figure, study, records)
    except NotRun as reason:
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
    kind = "stand-in" if stand_ins else "published" if study.publication else "target"
    verdict = "unclear" if agrees is None else _VERDICTS[kind, agrees]
    return row | {"measured": measured, "verdict": verdict, "note": " ".join(filter(None, notes))}


def _published(claim: Claim) -> Any:
    if claim.equals is not None:
        return claim.equals
    return "yes" if claim.exceeds else f"below {claim.below:g}" if claim.below is not None else f"above {claim.above:g}"


def _judge(claim: Claim, figure: Figure, study: StudyRun, records: list[Record]) -> tuple[bool | None, Any]:
    """Whether it agrees, None if noise could explain it either way; and what was measured."""
    if isinstance(claim.equals, str):
        return _has_settings(str(figure.value), claim.equals), figure.value
    if isinstance(figure.value, str):
        raise NotRun(f"{claim.of.metric} is not a number.")
    if claim.equals is not None:
        return abs(figure.value - claim.equals) <= claim.tolerance + 1e-12, figure.value
    if claim.exceeds is None:
        return _is_beyond(claim, figure), figure.value
    rival = figure_of(
        claim.exceeds.model_copy(update={"metric": claim.exceeds.metric or claim.of.metric}), study, records
    )
    if isinstance(rival.value, str):
        raise NotRun(f"{claim.exceeds.metric} is not a number.")
    measured = f"{figure.value:.4g} against {rival.value:.4g}"
    if not (figure.score and rival.score) or claim.times != 1:
        return figure.value > claim.times * rival.value, measured
    if not figure.pairs_with(rival):
        raise NotRun("The two sides were scored on different rows.")
    if figure.score.influence.shape != rival.score.influence.shape:
        raise NotRun("A metric plugin cannot be tested against a built-in score.")
    exceeds = figure.value > rival.value
    p = _p_value(figure, rival) if exceeds else _p_value(rival, figure)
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
        contests = [Rivals(highs)]
        chances += max(len(higher.candidates) - len(highs), 0)
    else:
        contests = [Rivals([score]) for score in highs]
    if lower.value < max(score.value for score in lows):
        chances *= len({(each.value, each.interval) for each in lower.candidates})
        lows = [min(lows, key=lambda score: score.value)]
    return min(chances * max(rivals.p_value(score) for rivals in contests for score in lows), 1)


def _paired_candidates(figure: Figure, seeds: int) -> list[Score]:
    """The scores that it was picked from on the same rows, or its own. One with a single seed stands for them all."""
    paired = (each.score for each in figure.candidates or [figure] if each.score and each.settings == figure.settings)
    by_value = [replace(score, lower_is_better=False) for score in paired]
    return [score if score.seeds or seeds == 1 else replace(score, seeds=(score,) * seeds) for score in by_value]


def _has_settings(chosen: str, claimed: str) -> bool:
    try:
        return chosen_settings(claimed).items() <= chosen_settings(chosen).items()
    except BenchboxError:
        raise NotRun(f"{chosen} is not one choice of settings.") from None
