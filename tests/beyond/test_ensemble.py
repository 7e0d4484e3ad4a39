import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import issparse
from sklearn.datasets import make_circles
from sklearn.metrics import f1_score, log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import benchbox
import benchbox_ensemble as ensemble
import benchbox_sklearn
import benchbox_text
from harness import labelled_rows


def model(factory, **params):
    return benchbox.Component(benchbox.Model("model", factory, task="classify"), "model", params)


def featuriser(factory, produces="sparse", **params):
    return benchbox.Component(benchbox.Featuriser("featuriser", factory, produces), "featuriser", params)


def texts_and_labels(count=120, seed=0):
    rows = labelled_rows(count, seed)
    return [row["text"] for row in rows], np.array([row["label"] for row in rows])


def clouds(sizes, seed):
    """Overlapping clouds of points, one for each class."""
    numbers = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).standard_normal((len(numbers), len(sizes)))
    return 1.5 * np.eye(len(sizes))[numbers] + noise, np.array(list("abcdef"))[numbers]


class Memoriser:
    """Perfect on the rows that trained it, and useless on others. It has no scores."""

    def fit(self, features, labels):
        self.seen = {row.tobytes(): label for row, label in zip(features, labels, strict=True)}

    def predict(self, features):
        return [self.seen.get(row.tobytes(), "a") for row in features]


def test_fast_svm_solves_the_problem_of_linear_svc():
    texts, labels = texts_and_labels()
    features = benchbox_text.tfidf().fit_transform(texts)
    ours = ensemble.fast_svm(C=0.7, tol=1e-5).fit(features, labels)
    theirs = LinearSVC(C=0.7, tol=1e-7).fit(features, labels)
    np.testing.assert_allclose(ours.decision_function(features), theirs.decision_function(features), atol=2e-3)


def test_class_weights_find_more_of_a_small_class():
    unseen, labels = clouds([500, 500], 1)
    fitted = [ensemble.fast_svm(0.01, weight).fit(*clouds([600, 20], 0)) for weight in (None, "balanced")]
    plain, balanced = ((each.predict(unseen)[labels == "b"] == "b").mean() for each in fitted)
    assert balanced > plain + 0.2


def test_mlp_learns_a_curved_boundary_and_repeats_itself():
    features, labels = make_circles(400, noise=0.05, factor=0.4, random_state=0)
    first, second = (ensemble.mlp(units=32, dropout=0.1).fit(features[:300], labels[:300]) for _ in range(2))
    assert (first.predict(features[300:]) == labels[300:]).mean() > 0.95
    np.testing.assert_array_equal(first.predict_proba(features), second.predict_proba(features))


def test_a_blend_is_not_fooled_by_a_member_that_memorises_copies():
    features, labels = clouds([100, 100, 100], 0)
    blend = ensemble.blend([model(Memoriser), model(GaussianNB)]).fit(np.tile(features, (3, 1)), np.tile(labels, 3))
    memoriser, honest = blend.chosen_["weights"]
    assert honest > 0.7
    assert memoriser < 0.5


def test_a_blend_turns_margins_into_probabilities_as_good_as_the_true_model():
    train, (unseen, labels) = clouds([400, 400, 400], 0), clouds([400, 400, 400], 1)
    ours = ensemble.blend([model(LinearSVC)]).fit(*train).predict_proba(unseen)
    assert log_loss(labels, ours) < log_loss(labels, GaussianNB().fit(*train).predict_proba(unseen)) + 0.02


def test_prior_correction_raises_macro_f1():
    train, (unseen, labels) = clouds([3000, 60, 60], 0), clouds([9000, 180, 180], 1)
    plain, corrected = (make([model(GaussianNB)]).fit(*train) for make in (ensemble.blend, ensemble.prior_corrected))
    assert corrected.chosen_["prior_correction"] > 0
    before, after = (f1_score(labels, each.predict(unseen), average="macro") for each in (plain, corrected))
    assert after > before + 0.02


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.text(max_size=12), min_size=2, max_size=8), st.lists(st.text(max_size=12), min_size=1, max_size=3))
def test_a_blend_takes_any_few_texts_and_pickles(texts, unseen):
    member = model(ensemble.pipeline, featuriser=[featuriser(benchbox_text.ngrams)], model=[model(ensemble.fast_svm)])
    labels = np.array(["rare", *"abababa"][: len(texts)])
    blend = ensemble.blend([member]).fit(texts, labels)
    probabilities = pickle.loads(pickle.dumps(blend)).predict_proba(unseen)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(probabilities, blend.predict_proba(unseen))
    assert list(blend.classes_) == sorted(set(labels))


def test_ngrams_reads_text_without_spaces():
    texts, labels = ["今天的足球比赛很精彩", "新款电脑芯片发布了"], np.array(["sport", "tech"])
    pipeline = ensemble.pipeline([featuriser(benchbox_text.ngrams)], [model(ensemble.fast_svm)]).fit(texts, labels)
    assert list(pipeline.predict(["芯片涨价", "我爱足球"])) == ["tech", "sport"]


@pytest.mark.parametrize(("view", "differs"), [("words", False), ("style", True)])
def test_only_the_style_view_sees_case(view, differs):
    matrix = benchbox_text.ngrams((view,)).fit_transform(["Big news!", "big news!"])
    assert bool((matrix[0] != matrix[1]).nnz) == differs


def test_habits_carry_over_to_unseen_words():
    texts, labels = ["Big Day (PHOTOS)", "a quiet week", "New Look (VIDEO)", "some old soup"], np.array([*"abab"])
    pipeline = ensemble.pipeline([featuriser(ensemble.habits, "dense")], [model(LinearSVC)]).fit(texts, labels)
    assert list(pipeline.predict(["Белая Ночь (ФОТО)", "une autre idée"])) == ["a", "b"]


def test_a_union_has_unit_rows_and_is_sparse_only_if_a_part_is():
    texts, _ = texts_and_labels()
    words = featuriser(benchbox_text.tfidf)
    latent = featuriser(benchbox_sklearn.lsa, "dense", featuriser=[words], dimensions=4)
    mixed, dense = (ensemble.union([part, latent]).fit(texts).transform(texts) for part in (words, latent))
    assert issparse(mixed)
    assert dense.shape == (len(texts), 8)
    np.testing.assert_allclose(np.linalg.norm(mixed.toarray(), axis=1), 1, rtol=1e-5)


def test_a_pipeline_offers_only_the_scores_of_its_model():
    pipeline = ensemble.pipeline([featuriser(benchbox_text.tfidf)], [model(LinearSVC)]).fit(*texts_and_labels())
    assert pipeline.decision_function(["goal"]).shape == (1, 3)
    assert not hasattr(pipeline, "predict_proba")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ensemble.union([featuriser(benchbox_text.text, "text")]), "should give vectors"),
        (lambda: ensemble.pipeline([featuriser(benchbox_text.text, "text")], [model(LinearSVC)]), "cannot take"),
        (lambda: ensemble.best([model(LinearSVC)] * 2), "name one"),
    ],
)
def test_bad_settings_are_named(build, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        build()
