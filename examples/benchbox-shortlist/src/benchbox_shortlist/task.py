"""The task: a model offers three labels for each text, and is right if the true one is among them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox.tasks import Details, Labels, PluginError, Result, Score, SupervisedEvaluator, Target, TextTable

LENGTH = 3


class Shortlisting(SupervisedEvaluator):
    def target(self, labels: Labels) -> Target:
        if len(labels.counts) < LENGTH:
            raise benchbox.BenchboxError(f"A shortlist needs {LENGTH} labels or more.")
        return Target(labels.codes, strata=labels.codes, details={"labels": list(labels.counts)})

    def decode(self, encoded: NDArray[Any], details: Details) -> NDArray[Any]:
        return np.array(details["labels"])[encoded]

    def encode(self, prediction: benchbox.Prediction, rows: int, details: Details) -> Result:
        if np.shape(prediction.labels) != (rows, LENGTH) or not np.isin(prediction.labels, details["labels"]).all():
            raise PluginError(f"should give {LENGTH} known labels for each of the {rows:,} texts.")
        return Result(arrays={"predicted": np.searchsorted(details["labels"], prediction.labels)})

    def scores(self, result: Result) -> dict[str, Score]:
        found = _found(result)
        values = {"hit_rate": found.any(axis=1), "reciprocal_rank": (found / np.arange(1, LENGTH + 1)).max(axis=1)}
        return {name: result.mean(each) for name, each in values.items()}

    def columns(self, answers: Result) -> dict[str, Sequence[Any]]:
        labels = self.decode(answers.arrays["predicted"], answers.details)
        return {f"label_{place + 1}": labels[:, place].tolist() for place in range(LENGTH)}

    def details(self, result: Result, with_text: bool) -> list[TextTable]:
        rows = list(enumerate(_found(result).sum(axis=0).tolist(), start=1))
        return [TextTable("places", "Where the true label was", ["place", "texts"], rows)]


def _found(result: Result) -> NDArray[np.bool_]:
    """For each text and place, whether the true label is there."""
    return result.arrays["predicted"] == result.arrays["true"][:, None]


class Likeliest:
    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        from sklearn.naive_bayes import MultinomialNB

        self.bayes_ = MultinomialNB(alpha=self.alpha).fit(features, labels)
        return self

    def predict(self, features: Any) -> NDArray[Any]:
        order = np.argsort(-self.bayes_.predict_proba(features), axis=1, kind="stable")
        return self.bayes_.classes_[order[:, :LENGTH]]
