"""The default classifier: a linear SVM and naive Bayes, joined into one linear model with calibrated probabilities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse

import benchbox
from benchbox.features import Calibration, Rule, rules_for, take
from benchbox_ensemble.scoring import Floats, Integers, Probabilistic, check_labels, enough_folds, linear_scores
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
        features, labels = features.tocsr() if issparse(features) else np.asarray(features), np.asarray(labels)
        check_labels(features, labels)
        context = context or benchbox.Context.of(features, labels)
        targets = self._number(labels)
        calibration, rule = self._learn_to_decide(features, targets, context)
        svm, shares = self._svm(features, targets), calibration.weights.tolist()
        # In place, since with many classes the weights are what takes the memory.
        self.weights_ = svm.weights_
        self.weights_ *= shares[0]
        self.intercept_ = calibration.offsets.astype(np.float32) + shares[0] * svm.intercept_
        if issparse(features):
            bayes = _bayes_weights(features, targets)
            bayes *= shares[1]
            self.weights_ += bayes
        self.gains_, self.thresholds_ = rule.gains, rule.thresholds
        self.chosen_ = {"rule": rule.name}
        return self

    def scores(self, features: Any) -> Floats:
        return np.asarray(linear_scores(features, self.weights_) + self.intercept_)

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.predict_with_scores(features).labels)

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        return self._prediction(self.predict_proba(features), Rule("", self.gains_, self.thresholds_))

    def _prediction(self, probabilities: Floats, rule: Rule) -> benchbox.Prediction:
        return benchbox.Prediction(
            self.classes_[rule.decide(probabilities)], probabilities, "probability", self.classes_
        )

    def _svm(self, features: Any, targets: Integers) -> FastSVM:
        return FastSVM(self.C, "balanced", _TOLERANCE, self.seed, self.log_ratios).fit(features, targets)

    def _unseen_scores(self, features: Any, targets: Integers, unseen: Any) -> list[Floats]:
        """Fit each member, and give its scores for other rows."""
        scores = [self._svm(features, targets).scores(unseen)]
        if issparse(features):
            scores.append(linear_scores(unseen, _bayes_weights(features, targets)))
        return scores

    def _learn_to_decide(self, features: Any, targets: Integers, context: benchbox.Context) -> tuple[Calibration, Rule]:
        """Calibrate the members on rows that they did not learn from, and choose the rule that scores best there."""
        sizes = np.bincount(targets)
        calibration = Calibration(np.array(_USUAL_WEIGHTS[: 1 + issparse(features)]), np.zeros(len(sizes)))
        unseen, held = [], []
        for train, scored in enough_folds(context, self.seed, _ENOUGH_ROWS):
            generator = np.random.default_rng(self.seed)
            held.append(np.sort(generator.permutation(scored)[: _MOST_SCORES // len(sizes)]))
            unseen.append(self._unseen_scores(take(features, train), targets[train], _as_new(features, held[-1])))
        if not held:
            return calibration, Rule.likeliest(len(sizes))
        scores, rows = np.concatenate(unseen, axis=1), np.concatenate(held)
        calibration = calibration.fitted(scores, targets[rows])
        probabilities = calibration.probabilities(scores)
        rules = rules_for(context.metric, probabilities, sizes, self.classes_)
        if len(rules) == 1:
            return calibration, rules[0]
        return calibration, max(rules, key=lambda rule: context.score(self._prediction(probabilities, rule), rows))


def _as_new(features: Any, rows: Integers) -> Any:
    """Take these rows as a featuriser would give them if it had not been fitted on them.

    It would not know the terms that only one row has, and would scale the others up to the row's length. Without
    this, held-out rows score closer to zero than new ones do, and the probabilities come out too sure.
    """
    from benchbox_ensemble.relevance import rows_and_squares

    taken = take(features, rows)
    if not issparse(features):
        return taken
    taken = csr_array(taken, dtype=np.float32)
    is_shared = rows_and_squares(csr_array(features, dtype=np.float32))[0] > 1
    squares = csr_array((taken.data**2, taken.indices, taken.indptr), shape=taken.shape)
    whole, shared = squares @ np.ones(len(is_shared)), squares @ is_shared.astype(float)
    stretch = np.sqrt(np.divide(whole, shared, out=np.ones(len(rows)), where=shared > 0))
    taken.data *= np.repeat(stretch.astype(np.float32), np.diff(taken.indptr))
    return taken


def _bayes_weights(features: Any, targets: Integers) -> Any:
    """Give naive Bayes's weights: sparse for many classes, as the SVM's are."""
    from benchbox_ensemble.relevance import log_likelihoods

    matrix, classes = csr_array(features, dtype=np.float32), np.arange(targets.max() + 1)
    usual_total = float(np.maximum(matrix.data, 0).sum()) / len(classes)
    blocks = (log_likelihoods(matrix, marks, usual_total) for marks in label_blocks(targets, classes))
    return (
        next(blocks) if len(classes) <= LABELS_AT_ONCE else hstack([pruned(each, 0) for each in blocks], format="csr")
    )
