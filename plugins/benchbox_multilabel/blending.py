"""Blends several models' scores for each label, and chooses thresholds for the blend."""

from typing import Any

import numpy as np

import benchbox
from benchbox.features import Calibration
from benchbox.tasks import Result
from benchbox_multilabel.one_against_rest import best_rule
from benchbox_multilabel.thresholds import Floats, Marks, Rule

_LEAST_PROBABILITY = 1e-6


class LabelBlender:
    """Adds up weighted log-odds or margins. All labels share the weights, since a rare one has too few rows."""

    def fit(self, answers: list[Result], context: benchbox.Context) -> dict[str, Any]:
        true, odds = context.target.encoded.astype(bool), _odds(answers)
        is_learnt = np.isfinite(odds).any(axis=0)
        calibration = Calibration.even(len(answers), 2).fitted(_as_pairs(odds[:, is_learnt]), true[is_learnt] * 1)
        scores = _probabilities(calibration, odds)
        rule = best_rule(benchbox.Prediction(true, scores, "probability"), np.arange(len(true)), true, context)
        return {"members": calibration.weights, "offsets": calibration.offsets, **vars(rule)}

    def apply(self, weights: dict[str, Any], answers: list[Result]) -> benchbox.Prediction:
        odds = _odds(answers)
        scores = _probabilities(Calibration(weights["members"], weights["offsets"]), odds)
        marks = Rule(weights["thresholds"], weights["at_least_one"]).apply(scores) | _always(answers, odds)
        return benchbox.Prediction(marks, scores, "probability", np.arange(scores.shape[1]))


def _odds(answers: list[Result]) -> Floats:
    """Give an array of models by rows by labels. It has NaN for a label that a model did not learn."""
    return np.array([_odds_of(each) for each in answers], np.float32)


def _odds_of(answers: Result) -> Floats:
    kind = answers.details["score_kind"]
    if not kind:
        return np.where(answers.arrays["predicted"], 1.0, -1.0)
    scores = answers.arrays["class_scores"].astype(np.float64)
    if kind == "probability":
        scores = scores.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.asarray(np.log(scores / (1 - scores)))
    return scores


def _as_pairs(odds: Floats) -> Floats:
    """Treat each label of each row as a choice between two classes, no and yes."""
    flat = np.nan_to_num(odds.reshape(len(odds), -1))
    return np.stack([np.zeros_like(flat), flat], axis=2)


def _probabilities(calibration: Calibration, odds: Floats) -> Floats:
    probabilities = calibration.probabilities(_as_pairs(odds))[:, 1].reshape(odds.shape[1:])
    return np.where(np.isfinite(odds).any(axis=0), probabilities, np.nan)


def _always(answers: list[Result], odds: Floats) -> Marks:
    """Mark the labels that the models give without having learnt them, because every training row has them."""
    return np.asarray(answers[0].arrays["predicted"] & ~np.isfinite(odds).any(axis=0))
