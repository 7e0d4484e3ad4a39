"""The default classifier: a linear SVM and naive Bayes, joined into one linear model with calibrated probabilities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse

import benchbox
from benchbox.features import Calibration, Rule, by_row, rules_for, take
from benchbox_ensemble.scoring import Floats, Integers, Probabilistic, enough_folds, linear_scores
from benchbox_ensemble.svm import LABELS_AT_ONCE, FastSVM, label_blocks, pruned

_TOLERANCE = 0.15
_ENOUGH_ROWS = 1500
_MOST_SCORES = 20_000_000
"""Held-out rows times classes. More would cost memory, and settle the calibration no better."""
_USUAL_WEIGHTS = (3.0, 0.1)
"""For the SVM's margins and for naive Bayes's log-likelihoods. With few rows to learn from, they stay near these."""


@dataclass(eq=False)
class CalibratedSVM(Probabilistic):
    """Predicts the class that serves the run's metric best, which is not always the likeliest."""

    C: float
    log_ratios: bool
    seed: int

    def fit(self, features: Any, labels: NDArray[Any], context: benchbox.Context | None = None) -> Self:
        features, labels = by_row(features), np.asarray(labels)
        context = context or benchbox.Context.of(features, labels)
        targets = self._number(labels)
        calibration, rule = self._learn_to_decide(features, targets, context)
        self.weights_, self.intercept_ = None, calibration.offsets.astype(np.float32)
        for share, (weights, intercept) in zip(
            calibration.weights.tolist(), self._members(features, targets), strict=True
        ):
            weights *= share
            self.weights_ = weights if self.weights_ is None else self.weights_ + weights
            self.intercept_ += share * intercept
        self.gains_, self.thresholds_ = rule.gains, rule.thresholds
        self.chosen_ = {"rule": rule.name}
        return self

    def scores(self, features: Any) -> Floats:
        return linear_scores(features, self.weights_) + self.intercept_

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.predict_with_scores(features).labels)

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        return self._prediction(self.predict_proba(features), Rule("", self.gains_, self.thresholds_))

    def _prediction(self, probabilities: Floats, rule: Rule) -> benchbox.Prediction:
        return benchbox.Prediction(
            self.classes_[rule.decide(probabilities)], probabilities, "probability", self.classes_
        )

    def _members(self, features: Any, targets: Integers) -> list[tuple[Any, Floats]]:
        """Fit each member, and give its weights and intercepts."""
        svm = FastSVM(self.C, "balanced", _TOLERANCE, self.seed, self.log_ratios).fit(features, targets)
        members = [(svm.weights_, svm.intercept_)]
        return (
            [*members, (_bayes_weights(features, targets), np.zeros_like(svm.intercept_))]
            if issparse(features)
            else members
        )

    def _learn_to_decide(self, features: Any, targets: Integers, context: benchbox.Context) -> tuple[Calibration, Rule]:
        """Calibrate the members on rows that they did not learn from, and choose the rule that scores best there."""
        sizes = np.bincount(targets)
        calibration = Calibration(np.array(_USUAL_WEIGHTS[: 1 + issparse(features)]), np.zeros(len(sizes)))
        unseen, held = [], []
        for train, scored in enough_folds(context, self.seed, _ENOUGH_ROWS):
            generator = np.random.default_rng(self.seed)
            held.append(np.sort(generator.permutation(scored)[: _MOST_SCORES // len(sizes)]))
            rows = take(features, held[-1])
            members = self._members(take(features, train), targets[train])
            unseen.append([linear_scores(rows, weights) + intercept for weights, intercept in members])
        if not held:
            return calibration, Rule.likeliest(len(sizes))
        scores, rows = np.concatenate(unseen, axis=1), np.concatenate(held)
        calibration = calibration.fitted(scores, targets[rows])
        probabilities = calibration.probabilities(scores)
        rules = rules_for(context.metric, probabilities, sizes, self.classes_)
        if len(rules) == 1:
            return calibration, rules[0]
        return calibration, max(rules, key=lambda rule: context.score(self._prediction(probabilities, rule), rows))


def _bayes_weights(features: Any, targets: Integers) -> Any:
    """Give naive Bayes's weights: sparse for many classes, as the SVM's are."""
    from benchbox_ensemble.relevance import log_likelihoods

    matrix, classes = csr_array(features, dtype=np.float32), np.arange(targets.max() + 1)
    usual_total = float(np.maximum(matrix.data, 0).sum()) / len(classes)
    blocks = (log_likelihoods(matrix, marks, usual_total) for marks in label_blocks(targets, classes))
    return (
        next(blocks) if len(classes) <= LABELS_AT_ONCE else hstack([pruned(each, 0) for each in blocks], format="csr")
    )
