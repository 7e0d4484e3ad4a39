"""Decisions from a classifier's scores: thresholds, calibrated probabilities, and doubts about labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchbox import BenchboxError
from benchbox.features import Calibration
from benchbox.tasks import Decider, Details, Promise, Result, floored_logs
from benchbox_classify.confidence import ClassScores, Floats, Integers

_MOST_CELLS = 5_000_000
"""A calibration has a parameter for each class, so it gains little from more scores than this."""


class ClassDecider(Decider):
    def check(self, promises: Sequence[Promise]) -> None:
        if len(promises) > 1:
            raise BenchboxError(f"A text gets one label, so {promises[0]} and {promises[1]} would clash. Ask for one.")

    def confidence(self, answers: Result, promise: Promise) -> Floats:
        return ClassScores(answers).confidence(_subject(answers, promise))

    def is_right(self, scored: Result, promise: Promise) -> NDArray[np.bool_]:
        return np.asarray(scored.arrays["true"] == _subject(scored, promise))

    def with_label(self, answers: Result, label: str, rows: NDArray[np.bool_]) -> Result:
        """A row that loses the label gets its next best."""
        at, predicted = _index(answers, label), answers.arrays["predicted"]
        others = np.where(predicted == at, ClassScores(answers).best_besides(at)[0], predicted)
        return replace(answers, arrays=answers.arrays | {"predicted": np.where(rows, at, others).astype(np.int32)})

    def fit_calibration(self, unseen: Result) -> Details:
        scores = ClassScores(unseen)
        rows = np.flatnonzero(~np.isnan(scores.of(unseen.arrays["true"])))
        rows = np.random.default_rng(0).permutation(rows)[: _MOST_CELLS // scores.values.shape[1]]
        logits = _logits(unseen.subset(rows))
        found = Calibration.even(len(logits), logits.shape[2]).fitted(logits, unseen.arrays["true"][rows])
        return {"weights": found.weights.tolist(), "offsets": found.offsets.tolist()}

    def probabilities(self, answers: Result, calibration: Details) -> Floats:
        found = Calibration(np.array(calibration["weights"]), np.array(calibration["offsets"]))
        shares = found.probabilities(_logits(answers))
        shares[np.isnan(answers.arrays["class_scores"])] = np.nan
        return np.asarray(shares / np.nansum(shares, axis=1, keepdims=True), np.float32)

    def second_opinion(self, unseen: Result) -> tuple[Integers, Floats]:
        """The less likely a row's label is, the more it is doubted."""
        scores, given = ClassScores(unseen), unseen.arrays["true"]
        other, its_probability = scores.best_besides(given)
        own = scores.of(given)
        return np.where(its_probability > own, other, given), 1 - own.astype(np.float64)


def _index(result: Result, label: str) -> int:
    return list(result.details["class_counts"]).index(label)


def _subject(result: Result, promise: Promise) -> Integers | int:
    return result.arrays["predicted"] if promise.label is None else _index(result, promise.label)


def _logits(result: Result) -> Floats:
    """Give what a calibration weighs. A class that was never learnt counts as the row's least likely."""
    scores = ClassScores(result)
    filled = np.where(np.isnan(scores.values), np.nanmin(scores.values, axis=1, keepdims=True), scores.values)
    return floored_logs(filled) if scores.are_probabilities else filled[None]
