"""Blends several classifiers' answers into calibrated probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import Calibration
from benchbox.tasks import Result

_LEAST_PROBABILITY = 1e-6
_POWERS = (0.25, 0.5, 0.75, 1)
_LEAST_GAIN = 0.003
"""What a correction for the priors must add to the score. Less is likely to be chance."""


class ClassBlender:
    """Adds up weighted log-probabilities or margins, and favours small classes as far as the metric rewards it."""

    def fit(self, answers: list[Result], context: benchbox.Context) -> dict[str, Any]:
        scores, true = _scores(answers), context.target.encoded
        members, rows, classes = scores.shape

        def merit(calibration: Calibration) -> float:
            return context.score(_prediction(calibration, scores, answers[0]), np.arange(rows))

        plain = Calibration.even(members, classes).fitted(scores, true)
        sizes = np.bincount(true, minlength=classes) + 1
        corrected = max((plain.corrected(sizes, power) for power in _POWERS), key=merit)
        chosen = corrected if merit(corrected) > merit(plain) + _LEAST_GAIN else plain
        return {"members": chosen.weights, "offsets": chosen.offsets}

    def apply(self, weights: dict[str, Any], answers: list[Result]) -> benchbox.Prediction:
        return _prediction(Calibration(weights["members"], weights["offsets"]), _scores(answers), answers[0])


def _prediction(calibration: Calibration, scores: NDArray[Any], answers: Result) -> benchbox.Prediction:
    classes, probabilities = np.array(list(answers.details["class_counts"])), calibration.probabilities(scores)
    return benchbox.Prediction(classes[probabilities.argmax(axis=1)], probabilities, "probability", classes)


def _scores(answers: list[Result]) -> NDArray[np.float32]:
    return np.array([_scores_of(each) for each in answers], np.float32)


def _scores_of(answers: Result) -> NDArray[Any]:
    """Give log-probabilities, else margins, else a vote. A class that it never saw gets its row's lowest score."""
    kind = answers.details["score_kind"]
    if not kind:
        return np.asarray(answers.arrays["predicted"][:, None] == np.arange(len(answers.details["class_counts"])))
    scores = answers.arrays["class_scores"].astype(np.float32)
    if kind == "probability":
        scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
    is_known = np.isfinite(scores)
    return np.where(is_known, scores, scores.min(axis=1, keepdims=True, where=is_known, initial=0))
