"""Sets another model's answers beside a dataset's labels, for any supervised task.

The model may spell a class differently, lack some of the dataset's, and have others of its own.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.commands import spelt_as
from benchbox.tasks import UNLABELLED, Labels, Result, Rows, SupervisedEvaluator, Table, Target, listed


@dataclass(frozen=True)
class Answers:
    """What a model said about some rows."""

    source: str
    """The file or folder that it came from, for messages."""
    labels: Sequence[str]
    """As in a file's cells."""
    name_row: Callable[[int], str]
    """Says which row is at a position, for messages."""
    scores: dict[str, NDArray[Any]] = field(default_factory=dict)
    """By class."""
    score_kind: Any = None
    unanswered: NDArray[np.bool_] | None = None
    """The rows for which it gave no valid label. They count as wrong."""


def as_result(answers: Answers, evaluator: SupervisedEvaluator, table: Table, rows: Rows) -> Result:
    """Encode the answers as the task does a model's own. A class that only the model has is added, with no rows."""
    own = evaluator.target(table.labelling)
    if "class_counts" in own.details:
        spelling = spelt_as(own.details["class_counts"], {*answers.labels, *answers.scores})
        target, true = _with_true_labels([spelling[cell] for cell in answers.labels], spelling, own, evaluator, table)
        scores = {spelling[name]: column for name, column in answers.scores.items()}
    else:
        target, true, scores = _parsed(answers, evaluator), own.encoded, {}
    answered = np.ones(len(rows), bool) if answers.unanswered is None else ~answers.unanswered
    if len(blank := np.flatnonzero((target.strata == UNLABELLED) & answered)):
        raise benchbox.BenchboxError(
            f"{answers.source} has no prediction for {answers.name_row(blank[0])}. Every scored row needs one."
        )
    classes = list(target.details.get("class_counts", ()))
    encoded = target.encoded.copy()
    encoded[~answered] = 0  # Any valid label will do where there is no answer.
    never_learnt = np.full(len(rows), np.nan, np.float32)
    prediction = benchbox.Prediction(
        evaluator.decode(encoded, target.details),
        scores=np.column_stack([scores.get(name, never_learnt) for name in classes]) if scores else None,
        score_kind=answers.score_kind,
        classes=classes,
        unanswered=answers.unanswered,
    )
    result = evaluator.answers(answers.source, prediction, len(rows), target.details)
    result.arrays["true"] = true[rows]
    result.details["cautions"] = _on_other_classes(answers.source, result, evaluator)
    return result


def _parsed(answers: Answers, evaluator: SupervisedEvaluator) -> Target:
    try:
        return evaluator.target(_labels(Counter(filter(str.strip, answers.labels)), answers.labels))
    except benchbox.BenchboxError as error:
        first_sentence = str(error).partition(". ")[0]
        raise benchbox.BenchboxError(f"The predictions in {answers.source} do not suit. {first_sentence}.") from None


def _with_true_labels(
    predicted: list[str], spelling: dict[str, str], own: Target, evaluator: SupervisedEvaluator, table: Table
) -> tuple[Target, NDArray[Any]]:
    """Have the task read the predicted and the true labels together, so that it numbers their classes alike."""
    usable = np.flatnonzero(own.strata != UNLABELLED)
    true = np.full(len(table), "", object)
    true[usable] = evaluator.spell(own.encoded[usable], own.details)
    counts = dict.fromkeys(spelling.values(), 0) | Counter(true.tolist())
    both = evaluator.target(_labels(counts, [*predicted, *true]))
    return both.subset(np.arange(len(predicted))), both.encoded[len(predicted) :]


def _labels(counts: dict[str, int], cells: Sequence[str]) -> Labels:
    codes = {name: code for code, name in enumerate(sorted(filter(None, counts)))}
    return Labels(
        {name: counts[name] for name in codes}, np.array([codes.get(cell, UNLABELLED) for cell in cells], np.int32)
    )


def _classes_in(encoded: NDArray[Any], result: Result, evaluator: SupervisedEvaluator) -> set[str]:
    """Give the classes that occur among true or predicted labels."""
    details = result.details
    labels = evaluator.labels(Result(details=details, arrays={"predicted": np.unique(encoded, axis=0)}))
    names = {name for label in labels for name in (label if isinstance(label, list) else [label])}
    return names & set(details.get("class_counts", ()))


def _on_other_classes(source: str, result: Result, evaluator: SupervisedEvaluator) -> list[str]:
    """Name the predicted classes that the dataset lacks, and refuse a model that predicts no others."""
    counts = result.details.get("class_counts", {})
    predicted = _classes_in(result.arrays["predicted"], result, evaluator)
    foreign = sorted(name for name in predicted if not counts[name])
    if foreign and len(foreign) == len(predicted):
        own = [name for name, rows in counts.items() if rows]
        raise benchbox.BenchboxError(
            f"{source} predicts {listed(foreign, most=5)}, but the labels are {listed(own, most=5)}. "
            "Spell them alike, or map the labels with the dataset's option groups=."
        )
    return [f"It predicts labels that no row has, which count as wrong: {listed(foreign, most=5)}."] if foreign else []
