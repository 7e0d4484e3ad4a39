"""The estimator: one classifier for each class against the rest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC


@dataclass
class NBSVM:
    C: float
    alpha: float
    beta: float
    seed: int

    def fit(self, features: Any, labels: NDArray[np.str_]) -> Self:
        present = _presence(features)
        self.classes_ = np.unique(labels)
        weights, intercepts = zip(*(self._one_class(present, labels == name) for name in self.classes_), strict=True)
        self.coef_, self.intercept_ = np.array(weights), np.array(intercepts)
        return self

    def decision_function(self, features: Any) -> NDArray[np.float64]:
        return np.asarray(_presence(features) @ self.coef_.T + self.intercept_)

    def predict(self, features: Any) -> NDArray[np.str_]:
        return np.asarray(self.classes_[self.decision_function(features).argmax(axis=1)])

    def _one_class(self, present: Any, members: NDArray[np.bool_]) -> tuple[NDArray[np.float64], float]:
        ratios = self._log_shares(present[members]) - self._log_shares(present[~members])
        svm = LinearSVC(C=self.C, random_state=self.seed).fit(present.multiply(ratios).tocsr(), members)
        # Drawing the weights towards their mean size trusts naive Bayes, except where the SVM is sure.
        weights = (1 - self.beta) * np.abs(svm.coef_).mean() + self.beta * svm.coef_[0]
        return weights * ratios, self.beta * svm.intercept_[0]

    def _log_shares(self, present: Any) -> NDArray[np.float64]:
        counts = self.alpha + present.sum(axis=0)
        return np.asarray(np.log(counts / counts.sum()))


def _presence(features: Any) -> Any:
    return csr_array(features != 0, dtype=np.float64)
