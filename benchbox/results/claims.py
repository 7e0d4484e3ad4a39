"""Sets what a study published beside what was measured."""

from typing import Any

from benchbox import statistics, wording
from benchbox.errors import BenchboxError
from benchbox.results.claimed import Figure, NotRun, figure_of
from benchbox.results.leaderboard import Row
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.studies.spec import Claim, chosen_settings

COLUMNS = ("study", "claim", "published", "measured", "verdict", "note")
_VERDICTS = {
    ("own", True): "reproduced",
    ("own", False): "differs",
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


def _judge(claim: Claim, figure: Figure, study: StudyRun, records: list[Record]) -> tuple[bool | None, Any]:
    """Whether it agrees, None if noise could explain it either way; and what was measured."""
    if isinstance(claim.equals, str):
        return _has_settings(str(figure.value), claim.equals), figure.value
    if isinstance(figure.value, str):
        raise NotRun(f"{claim.of.metric} is not a number.")
    if claim.equals is not None:
        return abs(figure.value - claim.equals) <= claim.tolerance + 1e-12, figure.value
    if claim.exceeds is None:
        return (figure.value < claim.below if claim.below is not None else figure.value > claim.above), figure.value
    rival = figure_of(
        claim.exceeds.model_copy(update={"metric": claim.exceeds.metric or claim.of.metric}), study, records
    )
    if isinstance(rival.value, str):
        raise NotRun(f"{claim.exceeds.metric} is not a number.")
    measured = f"{figure.value:.4g} against {rival.value:.4g}"
    if not (figure.score and rival.score) or claim.times != 1:
        return figure.value > claim.times * rival.value, measured
    if len({record.scored_rows for record in figure.records + rival.records}) > 1:
        raise NotRun("The two sides were scored on different rows.")
    if figure.score.influence.shape != rival.score.influence.shape:
        raise NotRun("A metric plugin cannot be tested against a built-in score.")
    p = statistics.p_value(figure.score, rival.score, figure.candidates + rival.candidates)
    shown = f"{figure.value:.4f} against {rival.value:.4f} (p = {wording.p_value(p)})".replace("= <", "<")
    return (figure.value > rival.value if p < statistics.SIGNIFICANCE else None), shown


def _has_settings(chosen: str, claimed: str) -> bool:
    try:
        return chosen_settings(claimed).items() <= chosen_settings(chosen).items()
    except BenchboxError:
        raise NotRun(f"{chosen} is not one choice of settings.") from None
