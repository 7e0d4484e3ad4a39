"""The report's charts of a classifier's scores."""

import numpy as np

from benchbox.tasks import Curve, LineChart, precision_recall_chart
from benchbox_classify.confidence import ClassScores

_LEAST_IN_A_BIN = 5
_LEAST_ANSWERED = 20


def line_charts(scores: ClassScores) -> list[LineChart]:
    names = list(scores.result.details["class_counts"])
    judged = [names[at] for at in scores.judged]
    charts = [
        precision_recall_chart(*scores.one_against_rest(), judged) if scores.are_whole else None,
        _reliability(scores) if scores.are_probabilities else None,
        _share_answered(scores),
    ]
    return [chart for chart in charts if chart]


def _reliability(scores: ClassScores) -> LineChart | None:
    bins, claimed = scores.binned()
    sizes = np.bincount(bins)
    if not (shown := sizes >= _LEAST_IN_A_BIN).any():
        return None
    x, y = (np.bincount(bins, values)[shown] / sizes[shown] for values in (claimed, scores.is_right))
    return LineChart(
        "reliability",
        "Reliability",
        "probability given to the answer",
        "share that were right",
        [Curve("answers", x, y)],
        reference=Curve("calibrated", [0, 1], [0, 1]),
        remark=f"Below the diagonal the model is too sure. A point is a bin of {_LEAST_IN_A_BIN} rows or more.",
    )


def _share_answered(scores: ClassScores) -> LineChart | None:
    confidence = scores.confidence(scores.result.arrays["predicted"])
    order = np.argsort(-confidence, kind="stable")
    ranked, rows = confidence[order], len(order)
    answered = 1 + np.flatnonzero(np.append(ranked[:-1] > ranked[1:], True))  # No threshold can part equal scores.
    answered = answered[answered >= _LEAST_ANSWERED]
    if len(answered) < 2:
        return None
    accuracy = np.cumsum(scores.is_right[order])[answered - 1] / answered
    return LineChart(
        "share-answered",
        "Accuracy against the share answered",
        "share of rows answered, the surest first",
        "accuracy of those answers",
        [Curve("surest first", answered / rows, accuracy)],
        reference=Curve("all rows", [0, 1], [accuracy[-1]] * 2),
        remark="An export with --accuracy picks such a point on other rows, with a margin.",
    )
