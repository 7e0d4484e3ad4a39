"""Sets an export's operating point: which model it is for, which rows choose it, and how it did on the test rows."""

from dataclasses import dataclass, field, replace
from typing import Any

from benchbox._utils import wording
from benchbox._utils.errors import BenchboxError
from benchbox._utils.statistics import Score
from benchbox.engine.executor import Observer
from benchbox.pipeline.evaluator import Result, SupervisedEvaluator
from benchbox.pipeline.operating import Decider, OperatingPoint, Outcome, OutOfReach, Promise, Wanted
from benchbox.results.records import Record
from benchbox.views.fitted_rows import FittedRows, is_same_model

_TEST = "test"
_OUT_OF_FOLD = "out-of-fold"


@dataclass(frozen=True)
class Tuned:
    """An operating point, and the row whose model it is for."""

    record: Record
    description: dict[str, Any] = field(default_factory=dict)
    """What `pipeline.json` says of it."""
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Source:
    """The row whose model is exported, and the unseen rows that choose its operating point."""

    model: Record
    unseen: Result
    name: str


def tuned(rows: FittedRows, record: Record, refit: bool, wanted: Wanted) -> Tuned:
    """Choose the operating point, and only then look at the test rows."""
    evaluator, decider = _deciding(rows, record, wanted)
    test = record if record.identity.split == _TEST else _other_row(rows, record, _TEST)
    source = _source(rows, record, test, refit, wanted)
    try:
        point = OperatingPoint.choose(decider, source.unseen, wanted, out_of_fold=source.name == _OUT_OF_FOLD)
    except OutOfReach as error:
        more = " --refit chooses on all the training rows, with a smaller margin." * (source.name != _OUT_OF_FOLD)
        raise OutOfReach(f"{error} Ask for less, or label more rows.{more}") from None
    tested = _tested(rows, source.model, test)
    scored = {source.name: source.unseen} | ({_TEST: tested} if tested else {})
    outcomes = {name: point.outcomes(decider, result) for name, result in scored.items()}
    titles = {name: wording.counted(len(result.arrays["rows"]), f"{name} row") for name, result in scored.items()}

    lines = []
    if source.model is not record:
        lines.append("This is the winner before its refit: a threshold holds for the model that it was measured on.")
    for at, promise in enumerate(point.promises):
        lines.append(_rule(promise))
        lines += [f"  On {titles[name]}: {_figures(promise, each[at])}" for name, each in outcomes.items()]
        lines += [f"  {_verdict(promise, outcomes[_TEST][at].measured, rows.observer)}"] if tested else []
    if wanted.calibrate:
        lines.append(f"Its probabilities were calibrated on {titles[source.name]}.")
        lines += [f"  On {titles[_TEST]}: {_calibrated(evaluator, decider, point, tested)}"] if tested else []
    if tested and refit:
        lines.append("The test rows were scored before the refit, which learns from them.")

    measured = {name: list(map(_stored, point.promises, each)) for name, each in outcomes.items()}
    description = {"operating_point": point.stored() | {"chosen_on": source.name, "measured": measured}}
    return Tuned(source.model, description | ({"score_kind": "probability"} if wanted.calibrate else {}), lines)


def _deciding(rows: FittedRows, record: Record, wanted: Wanted) -> tuple[SupervisedEvaluator, Decider]:
    """Refuse, before any work, what this row's task or model cannot give."""
    task, details = record.identity.task, record.result.details
    evaluator = rows.first.evaluator
    if not (decider := evaluator.decider()):
        raise BenchboxError(f"The task {task} has no thresholds or probabilities. Export it without those options.")
    if not details.get("score_kind"):
        raise BenchboxError(
            f"Thresholds and probabilities need class scores, and row {record.id} gives none. Choose another --row."
        )
    wanted.check(list(details["class_counts"]))
    decider.check(wanted.promises)
    return evaluator, decider


def _other_row(rows: FittedRows, record: Record, split: str | None) -> Record | None:
    """Find the same pipeline's finished row on another split, from the same run."""
    wanted = replace(record.identity, split=split) if split else None
    same = (each for each in rows.first.folder.records() if each.identity == wanted and each.run == record.run)
    return next((each for each in same if each.status == "ok"), None)


def _source(rows: FittedRows, record: Record, test: Record | None, refit: bool, wanted: Wanted) -> _Source:
    """Choose the model and the rows.

    A refit changes a model's scores, so a promise goes to the very model that scored the validation rows. Where there
    is none, or the user asks for a refit, out-of-fold scores stand in for those of the model that is exported.
    """
    if "fold" in record.result.arrays:
        return _Source(record, rows.recorded(record) or rows.out_of_fold(record), _OUT_OF_FOLD)
    held = _other_row(rows, record, record.picked_on) if record is test else record
    if held is None or refit:
        return _Source(record, rows.out_of_fold(test or record), _OUT_OF_FOLD)
    model = held if wanted.promises and not is_same_model(held, record) else record
    return _Source(model, rows.scores(held, on=held), held.identity.split)


def _tested(rows: FittedRows, model: Record, test: Record | None) -> Result | None:
    try:
        return rows.scores(model, on=test) if test else None
    except BenchboxError as error:
        rows.observer.note(f"It could not be tried on the test rows. {str(error).splitlines()[0]}")
        return None


def _rule(promise: Promise) -> str:
    action = "answers" if promise.label is None else f"gives {promise.label!r}"
    aim = f"{promise.measure} {promise.target:g}"
    return f"For {aim}, it {action} where its confidence is at least {promise.threshold:.4g}."


def _figures(promise: Promise, outcome: Outcome) -> str:
    measured = f"{promise.measure} {outcome.measured.value:.3f} ({wording.interval(*outcome.measured.interval)})"
    return f"{measured}, {outcome.cost_name} {outcome.cost.value:.3f}"


def _verdict(promise: Promise, measured: Score, observer: Observer) -> str:
    """Say whether a promise held on the test rows, and warn if it clearly did not."""
    if measured.value >= promise.target:
        return "The promise held on the test rows."
    if measured.interval[1] >= promise.target:
        return "The test rows fall short of the target, by no more than chance explains."
    observer.note(
        f"Warning: {promise} was asked for, and the test rows give {measured.value:.3f}. "
        "They may differ from the rows that chose the threshold, and so may new texts."
    )
    return "The promise did not hold on the test rows."


def _calibrated(evaluator: SupervisedEvaluator, decider: Decider, point: OperatingPoint, tested: Result) -> str:
    """List the losses that calibration gives or changes."""
    before = {name: score.value for name, score in evaluator.scores(tested).items()}
    after = evaluator.scores(replace(point, promises=()).apply(decider, tested))
    return ", ".join(
        f"{name} {score.value:.3f}" + (f" (was {before[name]:.3f})" if name in before else "")
        for name, score in after.items()
        if score.lower_is_better and score.value != before.get(name)
    )


def _stored(promise: Promise, outcome: Outcome) -> dict[str, Any]:
    measured = {promise.measure: outcome.measured.value, "interval": outcome.measured.interval}
    return measured | {outcome.cost_name.replace(" ", "_"): outcome.cost.value}
