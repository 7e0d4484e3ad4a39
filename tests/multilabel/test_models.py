from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import benchbox
from benchbox.features import fit, predict
from benchbox.pipeline.state import StateReader, StateWriter
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox.tasks import PluginError
from benchbox_ensemble import fast_svm
from benchbox_multilabel import multilabel


@pytest.fixture(scope="module")
def registry():
    return Registry.discover()


@pytest.fixture(scope="module")
def data(tagged_rows):
    rows = [row for row in tagged_rows if row["tags"]]
    features = TfidfVectorizer(min_df=2).fit_transform(row["text"] for row in rows)
    context = benchbox.Context.of(features, [row["tags"] for row in rows], task="multilabel")
    return features, context.target.encoded, context


def declared(factory):
    return benchbox.Component(benchbox.Model("mine", factory, task="classify"), "mine")


def fitted(component, features, labels, context):
    model = multilabel().adapt(component, 0)
    fit(model, features, labels, context)
    return model


@pytest.mark.parametrize(
    "selector",
    [
        "fast-svm[log_ratios=True]",
        "naive-bayes",
        "random-forest[n_estimators=10]",
        "search[model=svm[C=[0.1,1]],folds=2]",
        "blend[model=(fast-svm,naive-bayes)]",
    ],
)
def test_a_classifier_learns_several_labels_and_is_saved_as_data(registry, data, tmp_path, selector):
    features, labels, context = data
    train = np.arange(130)
    model = fitted(
        resolve_one(registry, benchbox.Model, selector), features[train], labels[train], context.subset(train)
    )
    assert f1_score(labels[130:], model.predict(features[130:]), average="micro") > 0.8
    stored = StateWriter(registry, selector).write(tmp_path / "model", model)
    loaded = StateReader(registry, allow_pickle=False).read(tmp_path, stored)
    assert (loaded.predict(features) == model.predict(features)).all()


def test_fast_svm_finds_what_linear_svc_does_for_each_label(data):
    features, labels, _ = data
    expected = OneVsRestClassifier(LinearSVC(C=0.5, class_weight="balanced")).fit(features, labels)
    found = fast_svm(class_weight="balanced", tol=1e-5).fit(features, labels)
    assert found.decision_function(features) == pytest.approx(expected.decision_function(features), abs=2e-3)


def test_fast_svm_with_log_ratios_also_takes_one_label_for_each_row(data):
    features, labels, _ = data
    classes = np.where(labels[:, 0], "food", "other")
    model = fast_svm(log_ratios=True).fit(features[:130], classes[:130])
    assert (model.predict(features[130:]) == classes[130:]).mean() > 0.85


@pytest.mark.parametrize(
    "estimator", [OneVsRestClassifier(LinearSVC(random_state=0)), RandomForestClassifier(5, random_state=0)]
)
def test_an_estimator_that_takes_an_indicator_matrix_works_as_it_is(data, estimator):
    features, labels, context = data
    answer = predict(fitted(declared(lambda: clone(estimator)), *data), features)
    assert (answer.labels == clone(estimator).fit(features, labels).predict(features)).all()
    assert multilabel().encode(answer, len(labels), context.target.details).arrays["class_scores"].shape == labels.shape


def test_thresholds_follow_the_metric(registry, data):
    features, labels, context = data
    svm = resolve_one(registry, benchbox.Model, "svm")
    generous = benchbox.Metric("given", lambda true, predicted: predicted.sum(), task="multilabel")
    shared, own, low = (
        fitted(svm, features, labels, replace(context, metric=metric)).thresholds_
        for metric in ("micro_f1", "macro_f1", generous)
    )
    assert (len(set(shared)), len(set(own))) == (1, 3)
    assert (low < shared).all()


def test_thresholds_come_from_rows_that_the_classifier_did_not_learn(data):
    class Memoriser:
        def fit(self, features, labels):
            self.classes_, self.seen = np.unique(labels), dict(zip(features, labels, strict=True))

        def predict(self, features):
            return np.full(len(features), self.classes_[0])

        def decision_function(self, features):
            return np.array([100 + int(self.seen[each]) if each in self.seen else 0 for each in features])

    _, labels, context = data
    assert not fitted(declared(Memoriser), list(range(len(labels))), labels, context).thresholds_.any()


def test_a_label_that_training_never_or_always_has_is_never_or_always_given(registry, data):
    features, labels, context = data
    labels = labels.copy()
    labels[:, 0], labels[:, 1] = False, True
    context = replace(context, target=replace(context.target, encoded=labels))
    predicted = fitted(resolve_one(registry, benchbox.Model, "svm"), features, labels, context).predict(features)
    assert (predicted[:, :2] == [False, True]).all()
    assert 0 < predicted[:, 2].mean() < 1


@pytest.mark.parametrize(
    ("labels", "message"), [([0, 1], "a column for each label"), ([[0.2, 0.8], [1, 0]], "other than 1 or 0")]
)
def test_an_answer_that_is_no_indicator_matrix_is_refused(labels, message):
    with pytest.raises(PluginError, match=f"The model mine .*{message}"):
        multilabel().answers("mine", benchbox.Prediction(labels), 2, {"class_counts": {"a": 1, "b": 1}})


def test_a_slow_classifier_is_fitted_once_without_the_rows_that_choose_its_thresholds(data):
    features, labels, context = data
    built = []
    slow = benchbox.Model("slow", lambda: built.append(fast_svm()) or built[-1], task="classify", cost=1000)
    model = fitted(benchbox.Component(slow, "slow"), features, labels, context)
    assert [each for each in built if hasattr(each, "classes_")] == model.models_
    train, _ = context.hold_out(0.2)
    alone = fast_svm().fit(features[train], labels[train])
    np.testing.assert_allclose(predict(model, features).scores, predict(alone, features).scores, atol=1e-5)
    assert model.thresholds_ is not None
