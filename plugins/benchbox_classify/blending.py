"""Blends several classifiers' answers into calibrated probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.features import Calibration, Rule, rules_for
from benchbox.tasks import Result

_LEAST_PROBABILITY = 1e-6


class ClassBlender:
    """Adds up weighted log-probabilities or margins, and picks the label that serves the run's metric best."""

    def fit(self, answers: list[Result], context: benchbox.Context) -> dict[str, Any]:
        scores, true, classes = _scores(answers), context.target.encoded, _classes(answers)
        calibration = Calibration.even(len(answers), len(classes)).fitted(scores, true)
        probabilities = calibration.probabilities(scores)
        sizes = np.bincount(true, minlength=len(classes)) + 1

        def merit(rule: Rule) -> float:
            return context.score(_prediction(probabilities, rule, classes), np.arange(len(true)))

        rules = rules_for(context.metric, probabilities, sizes, classes)
        rule = max(rules, key=merit) if len(rules) > 1 else rules[0]
        return {"members": calibration.weights, "offsets": calibration.offsets, "rule": vars(rule)}

    def apply(self, weights: dict[str, Any], answers: list[Result]) -> benchbox.Prediction:
        probabilities = Calibration(weights["members"], weights["offsets"]).probabilities(_scores(answers))
        return _prediction(probabilities, Rule(**weights["rule"]), _classes(answers))


def _classes(answers: list[Result]) -> NDArray[np.str_]:
    return np.array(list(answers[0].details["class_counts"]))


def _prediction(probabilities: NDArray[Any], rule: Rule, classes: NDArray[np.str_]) -> benchbox.Prediction:
    return benchbox.Prediction(classes[rule.decide(probabilities)], probabilities, "probability", classes)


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
