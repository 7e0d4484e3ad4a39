"""What the tasks with classes have in common: when a metric can be had, log loss, a note and a chart."""

from collections.abc import Sequence

import numpy as np

from benchbox._utils.errors import Unavailable
from benchbox._utils.ranking import Floats, Integers, Marks, precision_recall_curves
from benchbox._utils.wording import counted, listed
from benchbox.pipeline.evaluator import Curve, LineChart, Result
from benchbox.pipeline.metrics import CLASS_SCORES

_LEAST_PROBABILITY = float(np.finfo(np.float32).eps)
_FLOORS = 1e-3, 1e-37
_MOST_CURVES = 6
_RECALLS = np.linspace(0.01, 1, 100)


def require_scores(result: Result, metric: str, probabilities: bool = False) -> None:
    """Raise `Unavailable` unless the model gave what the metric needs."""
    if CLASS_SCORES not in result.arrays:
        needed = "probabilities" if probabilities else "class scores"
        raise Unavailable(f"The metric {metric} needs {needed}, and the model gives none.")
    if probabilities and result.details["score_kind"] != "probability":
        raise Unavailable(f"The metric {metric} needs probabilities, and the model gives only margins.")


def log_losses(probabilities: Floats) -> Floats:
    """Give the loss for each probability of what was true. It is bounded as in scikit-learn, and NaN counts as 0."""
    bounded = np.nan_to_num(probabilities).astype(np.float64).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.asarray(-np.log(bounded))


def floored_logs(probabilities: Floats) -> Floats:
    """Give probabilities as a calibration takes them: their logs, once with a high floor and once with a low one.

    It can then heed the tiny probabilities of naive Bayes, or overlook the zeros of a forest.
    """
    return np.log([np.maximum(probabilities, 0) + floor for floor in _FLOORS], dtype=np.float32)


def never_predicted(names: Sequence[str], support: Integers, calls: Integers) -> str | None:
    """Say which classes occur and are never predicted, the largest first."""
    missed = np.flatnonzero((support > 0) & (calls == 0))
    if not len(missed):
        return None
    largest = (names[at] for at in missed[np.argsort(-support[missed], kind="stable")])
    misses = counted(int(support[missed].sum()), "true label")
    return f"It never predicts {listed(largest, most=3)}, and so misses {misses}."


def precision_recall_chart(scores: Floats, marks: Marks, names: Sequence[str]) -> LineChart | None:
    """Draw each class's curve, or of many classes their mean and the weakest."""
    found = precision_recall_curves(scores, marks)
    if not found:
        return None
    stepped = {names[at]: precision[recall.searchsorted(_RECALLS - 1e-9)] for at, (recall, precision) in found.items()}
    if len(found) > _MOST_CURVES:
        weakest = min(stepped, key=lambda name: stepped[name].sum())
        mean = np.mean(list(stepped.values()), axis=0)
        stepped = {f"mean of {len(found):,} classes": mean, f"weakest: {weakest}": stepped[weakest]}
    chance = float(marks.sum(axis=0)[list(found)].mean()) / len(marks)
    return LineChart(
        "precision-recall",
        "Precision against recall",
        "recall",
        "precision",
        [Curve(name, _RECALLS, precision) for name, precision in stepped.items()],
        reference=Curve("chance" if len(found) == 1 else "chance, on average", [0, 1], [chance] * 2),
        remark="A lower threshold for a class finds more of its rows, and is right less often.",
    )
