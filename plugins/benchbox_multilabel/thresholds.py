"""Turns a score for each label into a set of labels, by a rule that is chosen on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Marks = NDArray[np.bool_]

_RATIOS = sorted(2 ** (np.arange(-8, 13) / 8), key=lambda ratio: abs(np.log(ratio)))
"""How many labels to try giving for each true one. The nearest to 1 come first, and so win ties."""
_HALF_TRUSTED = 30
"""With this many held-out rows, a label's threshold goes halfway from the shared one to its own best."""


@dataclass(frozen=True)
class Rule:
    """Gives each label whose score is above its threshold."""

    thresholds: Floats
    at_least_one: bool = False
    """A row that would get no label gets the one that came nearest."""

    def apply(self, scores: Floats) -> Marks:
        """Mark the labels of each row. A label that was never learnt has the score NaN, and is never given."""
        leads = np.nan_to_num(scores - self.thresholds, nan=-np.inf, neginf=-np.inf)
        marks = leads > 0
        if self.at_least_one:
            marks[np.arange(len(marks)), leads.argmax(axis=1)] |= np.isfinite(leads).any(axis=1)
        return np.asarray(marks)


def shared_rule(scores: Floats, true: Marks, merit: Callable[[Marks], float], at_least_one: bool) -> Rule:
    """Find the best threshold for all labels alike. `at_least_one` says whether that option may be tried."""
    ranked = -np.sort(-scores[np.isfinite(scores)])
    counts = (np.array(_RATIOS) * true.sum()).round().astype(int).clip(1, len(ranked) - 1)
    thresholds = dict.fromkeys(((ranked[counts - 1] + ranked[counts]) / 2).tolist())
    options = (True, False) if at_least_one else (False,)
    rules = (Rule(np.full(true.shape[1], threshold), option) for threshold in thresholds for option in options)
    return max(rules, key=lambda rule: merit(rule.apply(scores)))


def own_thresholds(shared: Rule, scores: Floats, true: Marks) -> Rule:
    """Move each label's threshold towards the best for its own F1, the further the more rows have the label."""
    thresholds = shared.thresholds.copy()
    for label in range(len(thresholds)):
        known = np.isfinite(scores[:, label])
        if (rows := true[known, label].sum()) and not true[known, label].all():
            best = _best_for_f1(scores[known, label], true[known, label])
            thresholds[label] += (best - thresholds[label]) * rows / (rows + _HALF_TRUSTED)
    return replace(shared, thresholds=thresholds)


def _best_for_f1(scores: Floats, true: Marks) -> float:
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    f1 = np.cumsum(true[order])[:-1] / (true.sum() + np.arange(1, len(true)))
    last = np.where(ranked[:-1] > ranked[1:], f1, -1).argmax()  # No threshold can part equal scores.
    return float(ranked[last] + ranked[last + 1]) / 2
