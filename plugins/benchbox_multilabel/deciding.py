"""Decisions from the labels' scores, each label on its own: thresholds, calibrated probabilities, and doubts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchbox import BenchboxError
from benchbox.features import Calibration
from benchbox.tasks import Decider, Details, Promise, Result, floored_logs
from benchbox_multilabel.thresholds import Floats, Marks

_MOST_POOLED = 200_000


class LabelDecider(Decider):
    def check(self, promises: Sequence[Promise]) -> None:
        labels = [promise.label for promise in promises]
        if None in labels:
            raise BenchboxError(
                "An accuracy cannot be promised for several labels to a text, where no label is an answer too. "
                "Ask for a label's precision or recall."
            )
        if len(set(labels)) < len(labels):
            raise BenchboxError("A label has one threshold, so ask for its precision or its recall, not both.")

    def confidence(self, answers: Result, promise: Promise) -> Floats:
        return np.asarray(np.fmax(answers.arrays["class_scores"][:, _index(answers, promise.label)], -np.inf))

    def is_right(self, scored: Result, promise: Promise) -> Marks:
        return scored.arrays["true"][:, _index(scored, promise.label)]

    def with_label(self, answers: Result, label: str, rows: Marks) -> Result:
        predicted = answers.arrays["predicted"].copy()
        predicted[:, _index(answers, label)] = rows
        return replace(answers, arrays=answers.arrays | {"predicted": predicted})

    def fit_calibration(self, unseen: Result) -> Details:
        """Fit one calibration for all the labels, and then each label's own near it, since some have few rows."""
        scores, true = unseen.arrays["class_scores"], unseen.arrays["true"].astype(int)
        known = ~np.isnan(scores)
        sample = np.random.default_rng(0).permutation(np.count_nonzero(known))[:_MOST_POOLED]
        pooled = _logits(unseen, scores[known][sample])
        shared = Calibration.even(len(pooled), 2).fitted(pooled, true[known][sample])
        own = [
            shared.fitted(_logits(unseen, scores[rows, label]), true[rows, label]) if rows.any() else shared
            for label, rows in enumerate(known.T)
        ]
        return {"weights": [each.weights.tolist() for each in own], "offsets": [each.offsets.tolist() for each in own]}

    def probabilities(self, answers: Result, calibration: Details) -> Floats:
        labels = zip(calibration["weights"], calibration["offsets"], answers.arrays["class_scores"].T, strict=True)
        columns = [
            Calibration(np.array(weights), np.array(offsets)).probabilities(_logits(answers, scores))[:, 1]
            for weights, offsets, scores in labels
        ]
        return np.column_stack(columns).astype(np.float32)

    def second_opinion(self, unseen: Result) -> tuple[Marks, Floats]:
        """Doubt a row by the least likely of its yeses and noes, and suggest changing only that one."""
        given, of_yes = unseen.arrays["true"], unseen.arrays["class_scores"]
        against = np.nan_to_num(np.where(given, 1 - of_yes, of_yes))
        doubt = against.max(axis=1)
        suggested = given.copy()
        suggested[np.arange(len(given)), against.argmax(axis=1)] ^= doubt > 0.5
        return suggested, doubt


def _index(result: Result, label: str | None) -> int:
    return list(result.details["class_counts"]).index(label)


def _logits(result: Result, scores: Floats) -> Floats:
    """Give what a calibration weighs, for the classes no and yes."""
    if result.details["score_kind"] == "probability":
        return floored_logs(np.column_stack([1 - scores, scores]))
    return np.column_stack([np.zeros_like(scores), scores])[None]
