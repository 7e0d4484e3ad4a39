"""What the classifiers here have in common."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

import benchbox

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.intp]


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
        return np.asarray(softmax(self.scores(features), axis=1))

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        prediction = super().predict_with_scores(features)
        return replace(prediction, scores=softmax(prediction.scores, axis=1), score_kind="probability")
