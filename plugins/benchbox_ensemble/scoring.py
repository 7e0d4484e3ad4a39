"""What the classifiers here have in common."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

import benchbox
from benchbox.features import row_count, softmax

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.intp]


def enough_folds(context: benchbox.Context, seed: int, rows: int) -> Iterator[tuple[Integers, Integers]]:
    """Yield the rows to train on and to score of up to five folds, until they have scored this many rows."""
    held = 0
    for train, scored in context.folds(5, seed):
        if held < rows:
            yield train, scored
        held += len(scored)


def check_labels(features: Any, labels: Any, as_indicators: bool = False) -> None:
    """Refuse labels that do not match the rows, which compiled code would not notice."""
    rows, shape = row_count(features), np.shape(labels)
    if shape[:1] != (rows,) or len(shape) != 1 + as_indicators:
        raise benchbox.BenchboxError(f"The {rows:,} rows need a label each, but the labels have the shape {shape}.")


def check_finite(total: float) -> None:
    """Refuse features, given a sum over all of them."""
    if not np.isfinite(total):
        raise benchbox.BenchboxError("The features hold NaN or infinity, or values too large for this model to take.")


def linear_scores(features: Any, weights: Any) -> Floats:
    """Multiply features by weights, either of which may be sparse."""
    rows = features.astype(np.float32, copy=False) if issparse(features) else np.asarray(features, np.float32)
    scores = rows @ weights
    check_finite(scores.sum())
    return np.asarray(scores.toarray() if issparse(scores) else scores)


class Scorer(benchbox.Estimator):
    """Predicts the class with the highest score."""

    classes_: NDArray[Any]

    def scores(self, features: Any) -> Floats:
        raise NotImplementedError

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.scores(features).argmax(axis=1)])

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        scores = self.scores(features)
        return benchbox.Prediction(self.classes_[scores.argmax(axis=1)], scores, "margin", self.classes_)

    def _number(self, labels: NDArray[Any]) -> Integers:
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        return numbers


class Probabilistic(Scorer):
    """Gives probabilities too. Its scores are log-probabilities, up to a constant for each row."""

    def predict_proba(self, features: Any) -> Floats:
        return softmax(self.scores(features))

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        prediction = super().predict_with_scores(features)
        return replace(prediction, scores=softmax(np.asarray(prediction.scores)), score_kind="probability")
