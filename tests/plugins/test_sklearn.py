import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

import benchbox
from benchbox_sklearn import logreg, naive_bayes, random_forest, search, svm

CLASSES = np.arange(90) % 3
LABELS = np.array(list("abc"))[CLASSES]
COUNTS = csr_matrix(np.random.default_rng(0).poisson(1 + 4 * (np.arange(9) % 3 == CLASSES[:, None])).astype(float))


def sweep(factory, *settings):
    declaration = benchbox.Model(factory.__name__, factory, task="classify")
    return [benchbox.Component(declaration, f"{declaration.name}{params}", params) for params in settings]


class Spy:
    """Logs what it is given. Its features are row numbers, and it is right on those below `skill`."""

    def __init__(self, log, skill, budget):
        self.log, self.skill, self.budget, self.history_ = log, skill, budget, {"loss": [float(skill)]}

    def fit(self, features, labels):
        self.train = row_numbers(features)
        return self

    def predict(self, features):
        self.scored = row_numbers(features)
        self.log.append(self)
        return np.where(self.scored < self.skill, LABELS[self.scored], np.where(LABELS[self.scored] == "a", "b", "a"))


def row_numbers(features):
    if isinstance(features, benchbox.Sequences):
        return features.ids - 1
    return np.array(features.toarray() if hasattr(features, "toarray") else features).astype(int).ravel()


def spies(skills):
    log = []

    def spy(skill: int, budget: int = 90):
        return Spy(log, skill, budget)

    return sweep(spy, *({"skill": skill} for skill in skills)), log


@pytest.mark.parametrize(
    ("factory", "plain", "params"),
    [
        (naive_bayes, MultinomialNB, {"alpha": 0.1}),
        (logreg, LogisticRegression, {"C": 10, "class_weight": "balanced"}),
        (svm, LinearSVC, {"C": 0.2, "dual": True}),
        (random_forest, RandomForestClassifier, {"n_estimators": 5, "max_features": 100}),
    ],
)
def test_models_have_scikit_learns_defaults_and_results(factory, plain, params):
    assert factory().get_params() == plain().get_params()
    ours = sweep(factory, params)[0].build(seed=3).fit(COUNTS, LABELS)
    theirs = plain(**params | ({} if plain is MultinomialNB else {"random_state": 3})).fit(COUNTS, LABELS)
    scores = "decision_function" if plain is LinearSVC else "predict_proba"
    np.testing.assert_array_equal(getattr(ours, scores)(COUNTS), getattr(theirs, scores)(COUNTS))


def test_a_value_out_of_range_is_explained_before_fitting():
    with pytest.raises(benchbox.BenchboxError, match="'C' parameter"):
        svm(C=-1)


def test_search_refits_the_best_setting_on_every_row():
    candidates = sweep(svm, {"class_weight": {"a": 1e6}, "C": 1e-9}, {"C": 1, "tol": 1e-4})
    model = pickle.loads(pickle.dumps(search(candidates, rows=40).fit(COUNTS, LABELS)))
    assert model.chosen_ == {"C": 1, "class_weight": None}
    assert model.classes_.tolist() == list("abc")
    expected = candidates[1].build().fit(COUNTS, LABELS).decision_function(COUNTS)
    np.testing.assert_array_equal(model.decision_function(COUNTS), expected)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "history_")


def test_search_names_the_winner_among_several_models():
    model = search(sweep(svm, {"class_weight": {"a": 1e6}, "C": 1e-9}) + sweep(naive_bayes, {}, {"alpha": 1e9})).fit(
        COUNTS, LABELS
    )
    assert model.chosen_ == {"model": "naive_bayes", "alpha": 1.0}
    assert model.predict_proba(COUNTS).shape == (90, 3)
    assert not hasattr(model, "decision_function")


@pytest.mark.parametrize(
    "as_features",
    [
        lambda rows: rows[:, None],
        lambda rows: csr_matrix(rows[:, None]),
        lambda rows: [str(row) for row in rows],
        lambda rows: benchbox.Sequences(rows + 1, np.arange(len(rows) + 1), np.zeros((91, 1))),
    ],
)
def test_folds_are_stratified_and_keep_copies_together(as_features):
    candidates, log = spies([0, 90, 40])
    rows = np.tile(np.arange(90), 2)
    model = search(candidates).fit(as_features(rows), LABELS[rows])
    assert (model.chosen_, model.history_, len(log)) == ({"skill": 90}, {"loss": [90.0]}, 15)
    for spy in log:
        assert not set(spy.train) & set(spy.scored)
        assert len(spy.train) == 144
        assert Counter(LABELS[spy.scored]) == dict.fromkeys("abc", 12)


def test_the_sample_follows_the_seed():
    def sample(seed):
        candidates, log = spies([1, 2])
        search(candidates, rows=30, seed=seed).fit(np.arange(90)[:, None], LABELS)
        return {row for spy in log for row in spy.scored}

    assert len(sample(1)) == 30
    assert sample(1) == sample(1) != sample(2)


def test_halving_gives_the_better_settings_more():
    candidates, log = spies(range(4, 84, 4))
    model = search(candidates, halve="budget", metric="accuracy").fit(np.arange(90)[:, None], LABELS)
    assert Counter(spy.budget for spy in log) == {10: 20 * 5, 30: 5 * 5, 90: 2 * 5}
    assert {spy.skill for spy in log if spy.budget == 90} == {76, 80}
    assert model.chosen_ == {"skill": 80}
    model.predict(np.zeros((1, 1)))
    assert (log[-1].budget, len(log[-1].train)) == (90, 90)


def test_a_tie_goes_to_the_first_setting():
    candidates, _ = spies([99, 98, 97, 96, 95])
    assert search(candidates, halve="budget").fit(np.arange(90)[:, None], LABELS).chosen_ == {"skill": 99}


def test_a_class_of_one_row_is_still_learnt():
    labels = np.array(["common"] * 3 + ["rare"])
    model = search(sweep(logreg, {"C": 1}, {"C": 2})).fit(np.eye(4), labels)
    assert model.classes_.tolist() == ["common", "rare"]


@pytest.mark.parametrize(
    ("params", "message"),
    [({"rows": 2}, "rows=5"), ({"halve": "trees"}, "max_iter"), ({}, "more distinct rows")],
)
def test_an_impossible_search_is_explained(params, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        search(sweep(svm, {"C": 1}, {"C": 2}), **params).fit(np.ones((90, 2)), LABELS)


def test_search_takes_only_models_that_predict():
    candidate = sweep(svm, {})[0]
    with pytest.raises(benchbox.BenchboxError, match="models that predict"):
        search(
            [
                replace(
                    candidate,
                    declaration=replace(candidate.declaration, task="recommend"),
                    task_methods={"recommend": "kneighbors"},
                )
            ]
        )
