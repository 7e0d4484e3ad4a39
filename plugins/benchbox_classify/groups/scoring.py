"""What a grouping is worth on a record's rows."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from benchbox.tasks import Result, Score
from benchbox_classify.groups.merging import Grouping


@dataclass(frozen=True)
class Worth:
    groups: int
    accuracy: Score
    bits: Score
    """The entropy of the grouped labels, which is all that they say about the original ones."""
    majority: float
    """The accuracy of always naming the largest group."""

    def leads(self, other: "Worth") -> tuple[Score, Score]:
        """In accuracy and in bits, paired row by row."""
        return self.accuracy.minus(other.accuracy), self.bits.minus(other.bits)

    def lesser_lead(self, other: "Worth") -> float:
        """In standard errors."""
        return min(lead.value / math.sqrt(lead.variance or 1) for lead in self.leads(other))


def worth(grouping: Grouping, result: Result) -> Worth:
    true = grouping[result.arrays["true"]]
    shares = np.bincount(true) / len(true)
    surprise = np.log2(1 / shares[true])
    bits = Score(float(surprise.mean()), (surprise - surprise.mean()) / len(true), fraction=False, limits=(0, None))
    accuracy = Score.of_mean(true == _predicted(grouping, result))
    return Worth(len(np.unique(grouping)), accuracy, bits, float(shares.max()))


def _predicted(grouping: Grouping, result: Result) -> Grouping:
    """The group with the most probability in all. Margins do not add up, so there it is the predicted class's."""
    if result.details.get("score_kind") != "probability":
        return np.asarray(grouping[result.arrays["predicted"]])
    membership = csr_array((np.ones(len(grouping), np.float32), (np.arange(len(grouping)), grouping)))
    return np.asarray((np.nan_to_num(result.arrays["class_scores"]) @ membership).argmax(axis=1))
