"""What the classifiers here have in common."""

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

    def _number(self, labels: NDArray[Any]) -> Integers:
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        return numbers


class Probabilistic(Scorer):
    """Gives probabilities too. Its scores are log-probabilities, up to a constant for each row."""

    def predict_proba(self, features: Any) -> Floats:
        return np.asarray(softmax(self.scores(features), axis=1))
