"""Makes a classifier give several labels: it learns each label against the rest, and then gets thresholds."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

import benchbox
from benchbox.features import asks_for_context, by_row, fit, predict, row_count, take
from benchbox.tasks import Rows
from benchbox_multilabel.thresholds import Floats, Marks, Rule, own_thresholds, shared_rule

_FOLDS = 5
_ENOUGH_ROWS = 1500
"""Held-out rows that settle a threshold. Further folds would cost a fit each."""
_SLOW = 1000
"""A classifier that declares this cost is fitted only once, without the rows that choose its thresholds."""
_NO, _YES = "0", "1"


def adapted(classifier: benchbox.Component[benchbox.Model], seed: int) -> Any:
    """Build a classifier so that it takes an indicator matrix. An estimator that already does is left as it is."""
    built = classifier.build(seed)
    # One that a plugin saves as data is wrapped all the same: its saved form has a single output.
    if not classifier.declaration.saving and not _learns_all_at_once(built) and _takes_indicators(built):
        return built
    return OneAgainstRest(classifier, built, seed)


@dataclass(eq=False)
class OneAgainstRest(benchbox.Estimator):
    """Fits a classifier for each label, or one for all if it can, and chooses thresholds inside the training rows."""

    classifier: benchbox.Component[benchbox.Model]
    unfitted: Any
    """One built from it, to be looked at: its parameters may name the side columns that it wants."""
    seed: int

    thresholds_: Floats | None = field(default=None, init=False)
    """None leaves the classifier's own decisions, as for one that gives no scores."""

    def fit(self, features: Any, labels: Marks, context: benchbox.Context) -> Self:
        features, labels = by_row(features), np.asarray(labels, bool)
        self.thresholds_ = None
        if self.classifier.declaration.cost >= _SLOW:
            rule = self._learn_and_choose_rule(features, labels, context)
        else:  # The held-out fits come first, so that only one set of weights is in memory at a time.
            rule = self._choose_rule(features, labels, context)
            self._learn(features, labels, context)
        if rule:
            self.thresholds_, self.at_least_one_ = rule.thresholds, rule.at_least_one
            self.chosen_ = {"threshold": float(f"{np.median(rule.thresholds):.3g}"), "at_least_one": rule.at_least_one}
        return self

    def predict(self, features: Any) -> Any:
        return self.predict_with_scores(features).labels

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        shape = row_count(features), len(self.always_)
        marks, scores = np.zeros(shape, bool), np.full(shape, np.nan, np.float32)
        answers = [predict(model, features) for model in self.models_]
        marks[:, self.learnt_] = np.column_stack([np.asarray(each.labels).astype(int) for each in answers])
        if any(each.scores is None for each in answers):
            return benchbox.Prediction(marks | self.always_)
        scores[:, self.learnt_] = np.column_stack([_scores_for_yes(each) for each in answers])
        if self.thresholds_ is not None:
            marks = Rule(self.thresholds_, self.at_least_one_).apply(scores)
        return benchbox.Prediction(marks | self.always_, scores, answers[0].score_kind, np.arange(shape[1]))

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the plugin that built the models, once those are fitted."""
        return vars(self) | ({"classifier": None, "unfitted": None} if hasattr(self, "models_") else {})

    def get_state(self) -> dict[str, Any]:
        return self.__getstate__()

    def _learn(self, features: Any, labels: Marks, context: benchbox.Context) -> None:
        """Fit the labels that some rows have and others lack. There is nothing to learn about the rest."""
        self.always_: Marks = np.asarray(labels.all(axis=0))
        self.learnt_ = _varying(labels)
        if _learns_all_at_once(self.unfitted):
            self.models_ = [self.classifier.build(self.seed)]
            fit(self.models_[0], features, labels[:, self.learnt_], context)
            return
        self.models_ = [self.classifier.build(self.seed) for _ in self.learnt_]
        for done, (model, label) in enumerate(zip(self.models_, self.learnt_, strict=True)):
            benchbox.progress(f"label {done + 1}/{len(self.learnt_)}", done / len(self.learnt_))
            classes = np.where(labels[:, label], _YES, _NO)
            fit(model, features, classes, context.for_classes(classes) if asks_for_context(model) else None)

    def _learn_and_choose_rule(self, features: Any, labels: Marks, context: benchbox.Context) -> Rule | None:
        train, scored = context.hold_out(min(1 / _FOLDS, 2 * _ENOUGH_ROWS / len(labels)), self.seed)
        if len(scored) < 2 or not len(_varying(labels[train])):
            self._learn(features, labels, context)
            return None
        self._learn(take(features, train), labels[train], context.subset(train))
        unseen = self.predict_with_scores(take(features, scored))
        return None if unseen.scores is None else best_rule(unseen, scored, labels, context)

    def _choose_rule(self, features: Any, labels: Marks, context: benchbox.Context) -> Rule | None:
        """Choose thresholds for the run's metric, if there are scores and rows enough to choose by."""
        held: list[Rows] = []
        answers = []
        for train, scored in context.folds(_FOLDS, self.seed):
            if sum(map(len, held)) < _ENOUGH_ROWS and len(_varying(labels[train])):
                answers.append(self._unseen(features, labels, context, train, scored))
                held.append(scored)
                if answers[-1].scores is None:
                    return None
        if sum(map(len, held)) < 2:
            return None
        rows, scores = np.concatenate(held), np.concatenate([np.asarray(each.scores) for each in answers])
        return best_rule(replace(answers[0], scores=scores), rows, labels, context)

    def _unseen(
        self, features: Any, labels: Marks, context: benchbox.Context, train: Rows, scored: Rows
    ) -> benchbox.Prediction:
        inner = replace(self)
        inner._learn(take(features, train), labels[train], context.subset(train))
        return inner.predict_with_scores(take(features, scored))


def best_rule(unseen: benchbox.Prediction, rows: Rows, labels: Marks, context: benchbox.Context) -> Rule:
    """Choose thresholds by the scores of held-out rows."""
    scores, true, always = np.asarray(unseen.scores), labels[rows], labels.all(axis=0)

    def merit(marks: Marks) -> float:
        return context.score(replace(unseen, labels=marks | always), rows)

    # If any training row has no label, then no label must remain a possible answer.
    rule = shared_rule(scores, true & ~always, merit, at_least_one=bool(labels[:, ~always].any(axis=1).all()))
    return own_thresholds(rule, scores, true) if context.metric == "macro_f1" else rule


def _varying(labels: Marks) -> Rows:
    return np.flatnonzero(labels.any(axis=0) & ~labels.all(axis=0))


def _scores_for_yes(answer: benchbox.Prediction) -> Floats:
    """Give a binary classifier's scores for its label, or all the scores of one that learnt every label."""
    scores = np.asarray(answer.scores)
    return scores if np.ndim(answer.labels) == 2 else scores[:, list(map(str, answer.classes)).index(_YES)]


def _learns_all_at_once(model: Any) -> bool:
    return getattr(model, "multi_label", False) is True


def _takes_indicators(model: Any) -> bool:
    """Ask an estimator's scikit-learn tags. OneVsRestClassifier takes a matrix without saying so there."""
    if not hasattr(model, "__sklearn_tags__") or isinstance(model, benchbox.Estimator):
        return False
    from sklearn.multiclass import OneVsRestClassifier

    tags = model.__sklearn_tags__()
    parts = [model, *(model.get_params().values() if hasattr(model, "get_params") else ())]
    is_tagged = tags.target_tags.multi_output or (tags.classifier_tags and tags.classifier_tags.multi_label)
    return bool(is_tagged) or any(isinstance(part, OneVsRestClassifier) for part in parts)
