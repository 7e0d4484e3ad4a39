"""`ngrams` and `calibrated-svm`, which make the default grid. The texts here are generated."""

import pickle
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import issparse
from scipy.special import log_softmax
from sklearn.metrics import f1_score, log_loss, recall_score

import benchbox
from benchbox.features import Calibration
from benchbox_ensemble import calibrated_svm, fast_svm
from benchbox_text import ngrams

SCRIPTS = {
    "Latin": ("abcdefghijklmnop", " "),
    "Thai": ("กขคงจชดตนบปผพมยรลวสหอ", ""),
    "Chinese": ("".join(map(chr, range(0x4E00, 0x4F00))), ""),
    "Korean": ("".join(map(chr, range(0xAC00, 0xAD00))), ""),
    "Hindi": (["का", "कि", "की", "मा", "मि", "नु", "रे", "सो", "ता", "ती"], " "),
}


def generated(sizes, script="Latin", signal=0.3, words=12, seed=0):
    """Texts in which each word is one of the class's own ten with the chance `signal`, and else a common one."""
    letters, gap = SCRIPTS[script]
    spellings = np.random.default_rng(0).choice(list(letters), (300 + 10 * len(sizes), 5 if gap else 3))
    vocabulary, generator = np.array(list(map("".join, spellings))), np.random.default_rng(seed + 1)
    classes = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    shape = len(classes), words
    own = 300 + 10 * classes[:, None] + generator.integers(10, size=shape)
    drawn = np.where(
        generator.random(shape) < signal, own, generator.integers(300 + 10 * min(len(sizes), 3), size=shape)
    )
    return list(map(gap.join, vocabulary[drawn])), np.char.add("c", classes.astype(str))


def fitted(texts, labels, metric=None, **options):
    featuriser, context = ngrams(), replace(benchbox.Context.of(texts, labels), metric=metric)
    model = calibrated_svm(**options).fit(featuriser.fit_transform(texts), labels, context)
    return lambda unseen: model.predict_with_scores(featuriser.transform(unseen))


def plain_ngrams(texts):
    """The default views, term by term, for texts of ASCII and Chinese."""
    counted = []
    for text in texts:
        tokens = ["\x02", *regex.findall(r"[A-Za-z0-9]+|\S", text), "\x02"]
        words = [term for first, second in pairwise(tokens) for term in (first, f"{first} {second}")] + ["\x02"]
        padded = [f" {word} " for word in text.lower().split()]
        pieces = [
            word[at : at + n] for word in padded for at in range(len(word)) for n in (3, 4) if at + n <= len(word)
        ]
        counted.append([Counter((view, term) for term in terms) for view, terms in enumerate((words, pieces))])
    in_texts = Counter(term for views in counted for view in views for term in view)
    matrix, columns = np.zeros((len(texts), len(in_texts))), {term: at for at, term in enumerate(in_texts)}
    for row, views in enumerate(counted):
        for view, length, opening in zip(views, (0.8, 1), (32, 160), strict=True):
            idf = np.log((len(texts) + 1) / (np.array([in_texts[term] for term in view]) + 1)) + 1
            weights = (np.log(list(view.values())) + 1) * idf * (1 + 2 / (1 + (np.arange(len(view)) / opening) ** 2))
            matrix[row, [columns[term] for term in view]] = weights / np.linalg.norm(weights) * length
    return matrix / np.hypot(0.8, 1)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text("abAB1 \n,.中文", max_size=40), min_size=1, max_size=6))
def test_ngrams_equals_counting_term_by_term(texts):
    featuriser = ngrams()
    np.testing.assert_allclose(featuriser.fit_transform(texts).toarray(), plain_ngrams(texts), atol=1e-6)
    alone = [pickle.loads(pickle.dumps(featuriser)).transform([text]).toarray()[0] for text in texts]
    np.testing.assert_allclose(alone, plain_ngrams(texts), atol=1e-6)


def test_ngrams_reads_another_encoding_of_the_same_letters_alike():
    featuriser = ngrams().fit(["café 한국 AB12", "other words"])
    composed, other = featuriser.transform(
        ["café 한국 AB12", "cafe\u0301 \u1112\u1161\u11ab국\u3000ＡＢ１２"]
    ).toarray()
    np.testing.assert_array_equal(composed, other)


def test_ngrams_serves_several_threads_at_once():
    texts, _ = generated([200, 200])
    featuriser = ngrams().fit(texts)
    with ThreadPoolExecutor(4) as threads:
        rows = list(threads.map(lambda text: featuriser.transform([text]).toarray()[0], texts))
    np.testing.assert_array_equal(rows, featuriser.transform(texts).toarray())


@pytest.mark.parametrize("script", SCRIPTS)
def test_200_rows_of_any_script_are_enough(script):
    unseen, true = generated([100] * 4, script, seed=1)
    assert (fitted(*generated([50] * 4, script))(unseen).labels == true).mean() > 0.8


def test_the_end_of_a_long_text_counts():
    def padded(seed):
        (fillers, _), (texts, labels) = (
            generated([200], signal=0, words=500, seed=seed),
            generated([100, 100], signal=1, seed=seed),
        )
        return [f"{filler} {text} {text}" for filler, text in zip(fillers, texts, strict=True)], labels

    unseen, true = padded(1)
    assert (fitted(*padded(0))(unseen).labels == true).mean() > 0.8


def test_three_positives_in_a_hundred_are_found_with_honest_probabilities():
    train, (unseen, true) = generated([1940, 60], signal=0.2), generated([9700, 300], signal=0.2, seed=1)
    for_f1, for_accuracy, for_one = (fitted(*train, metric)(unseen) for metric in ("macro_f1", "accuracy", "f1:c1"))
    assert recall_score(true, for_f1.labels, pos_label="c1") > recall_score(true, for_accuracy.labels, pos_label="c1")
    assert f1_score(true, for_f1.labels, pos_label="c1") > 0.5
    assert f1_score(true, for_one.labels, pos_label="c1") > 0.5
    assert (for_accuracy.labels == for_accuracy.classes[for_accuracy.scores.argmax(axis=1)]).all()
    np.testing.assert_array_equal(for_f1.scores, for_accuracy.scores)
    assert for_f1.scores[:, 1].mean() == pytest.approx(0.03, abs=0.008)


@pytest.mark.parametrize("log_ratios", [False, True])
def test_confidence_matches_accuracy(log_ratios):
    unseen, true = generated([1000] * 5, signal=0.12, seed=1)
    found = fitted(*generated([300] * 5, signal=0.12), "accuracy", log_ratios=log_ratios)(unseen)
    confidence, right = found.scores.max(axis=1), found.labels == true
    for third in np.array_split(confidence.argsort(), 3):
        assert confidence[third].mean() == pytest.approx(right[third].mean(), abs=0.06)


def test_confidence_matches_accuracy_when_few_rows_have_many_terms_of_their_own():
    def with_names(sizes, seed):
        texts, labels = generated(sizes, "Chinese", signal=0.15, seed=seed)
        names = np.random.default_rng(seed + 9).choice(list(SCRIPTS["Chinese"][0]), (len(texts), 84))
        return [text + "".join(own) for text, own in zip(texts, names, strict=True)], labels

    unseen, true = with_names([300] * 4, 1)
    found = fitted(*with_names([100] * 4, 0), "accuracy")(unseen)
    assert found.scores.max(axis=1).mean() == pytest.approx((found.labels == true).mean(), abs=0.05)


@pytest.mark.parametrize(
    "metric", ["roc_auc", "pr_auc", "f1:c1", benchbox.Metric("loss", log_loss, lower_is_better=True, needs="scores")]
)
def test_a_class_too_small_to_be_held_out_stops_no_metric(metric):
    texts, labels = generated([40, 1])
    assert fitted(texts, labels, metric)(texts).scores.shape == (41, 2)


@pytest.mark.parametrize("model", [fast_svm, calibrated_svm])
def test_the_svms_take_any_table_and_refuse_what_does_not_fit(model):
    labels = np.arange(40) % 2
    rows = labels[:, None] + np.random.default_rng(0).normal(0, 0.1, (40, 3))
    for table in rows.tolist(), pd.DataFrame(rows):
        np.testing.assert_array_equal(model().fit(table, labels).predict(table), labels)
    for features, targets in (rows[:20], labels), (rows, labels[:20]):
        with pytest.raises(benchbox.BenchboxError, match="need a label each"):
            model().fit(features, targets)
    with pytest.raises(benchbox.BenchboxError, match="too large"):
        model().fit(rows * 1e20, labels)
    with pytest.raises(benchbox.BenchboxError, match="NaN"):
        model().fit(rows, labels).predict(rows * np.nan)


@pytest.mark.parametrize("log_ratios", [False, True])
def test_training_holds_about_two_copies_of_the_weights(log_ratios):
    texts, labels = generated([3] * 64, "Chinese", words=40)
    features, model = ngrams().fit_transform(texts), calibrated_svm(log_ratios=log_ratios)
    context = benchbox.Context.of(texts, labels)
    model.fit(features, labels, context)  # Imports are not counted.
    tracemalloc.start()
    model.fit(features, labels, context)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.2 * model.weights_.nbytes


def test_hundreds_of_classes_keep_only_the_weights_that_matter():
    (texts, labels), (unseen, true) = generated([5] * 300, signal=0.7), generated([2] * 300, signal=0.7, seed=1)
    featuriser = ngrams()
    model = calibrated_svm().fit(featuriser.fit_transform(texts), labels)
    assert issparse(model.weights_)
    assert model.weights_.nnz < 0.2 * np.prod(model.weights_.shape)
    assert (model.predict(featuriser.transform(unseen)) == true).mean() > 0.97


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text(max_size=8), min_size=2, max_size=9), st.booleans())
def test_any_few_texts_give_probabilities(texts, log_ratios):
    found = fitted(texts, np.array(["rare", *"abababab"][: len(texts)]), log_ratios=log_ratios)(["", *texts])
    np.testing.assert_allclose(found.scores.sum(axis=1), 1, rtol=1e-5)


def test_fast_svm_says_when_it_stops_unconverged():
    generator = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="did not converge"):
        fast_svm(C=100, tol=1e-6).fit(1000 + generator.random((50, 3)), generator.integers(2, size=50))


@pytest.mark.parametrize(("models", "classes"), [(1, 2), (3, 3), (2, 40)])
def test_calibration_finds_what_a_general_minimiser_does(models, classes):
    generator = np.random.default_rng(classes)
    targets = generator.choice(classes, 600, p=generator.dirichlet(np.ones(classes)))
    strengths = np.array([2, -0.5, 1])[:models, None, None]
    scores = generator.standard_normal((models, 600, classes)) + strengths * np.eye(classes)[targets]
    start = np.concatenate([np.full(models, 1 / models), np.zeros(classes)])

    def loss(point):
        logs = log_softmax(np.tensordot(point[:models], scores, 1) + point[models:], axis=1)
        return ((point - start) ** 2).sum() / 2 - logs[np.arange(600), targets].sum()

    found = Calibration.even(models, classes).fitted(scores, targets)
    best = minimize(loss, start, bounds=[(0, None)] * models + [(None, None)] * classes)
    assert loss(np.concatenate([found.weights, found.offsets])) == pytest.approx(best.fun, abs=0.2)
