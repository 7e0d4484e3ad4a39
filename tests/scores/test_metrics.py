"""The metrics on scores equal scikit-learn's, and their errors are those of leaving out each row."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve

from benchbox import Unavailable
from benchbox._utils import ranking
from benchbox.results.records import Identity, Record
from benchbox.results.scoring import scored
from benchbox.tasks import Result
from benchbox_classify import classify
from benchbox_multilabel import multilabel

pytestmark = pytest.mark.filterwarnings("ignore:The y_prob values do not sum")


def result_of(true, predicted, scores, kind="probability"):
    sizes = true.sum(axis=0) if true.ndim == 2 else np.bincount(true, minlength=scores.shape[1])
    rows = np.arange(len(true))
    details = {"class_counts": {f"c{at}": int(size) for at, size in enumerate(sizes)}, "score_kind": kind}
    arrays = {"true": true, "predicted": predicted, "class_scores": scores.astype(np.float32)}
    return Result({}, details, arrays | {"rows": rows, "units": rows, "copies": rows})


def drawn(seed, rows=None, classes=None, kind="probability"):
    """Uneven classes, of which each occurs. For odd seeds many scores are equal."""
    draw = np.random.default_rng(seed)
    classes = classes or int(draw.choice([2, 2, 3, 7, 20]))
    true = draw.choice(classes, rows or draw.integers(40, 300), p=draw.dirichlet(np.ones(classes)))
    true[:classes] = np.arange(classes)
    margins = draw.normal(size=(len(true), classes)) + draw.uniform(0, 4) * np.eye(classes)[true]
    margins = margins.round() if seed % 2 else margins * draw.choice([1, 12])
    return result_of(true, margins.argmax(axis=1), softmax(margins, axis=1) if kind == "probability" else margins, kind)


def binned_error(right, confidence):
    accuracy, claimed = calibration_curve(right, confidence, n_bins=15, pos_label=True)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 16)[1:-1], confidence))
    return np.average(abs(accuracy - claimed), weights=sizes[sizes > 0])


@pytest.mark.parametrize("kind", ["probability", "margin"])
@pytest.mark.parametrize("seed", range(20))
def test_a_classifiers_metrics_are_scikit_learns(seed, kind):
    result = drawn(seed, kind=kind)
    true, predicted, scores = (result.arrays[name] for name in ("true", "predicted", "class_scores"))
    marks = np.eye(scores.shape[1])[true]
    columns = int(marks[:, 1].sum() <= marks[:, 0].sum()) if scores.shape[1] == 2 else slice(None)
    expected = {
        "roc_auc": metrics.roc_auc_score(marks[:, columns], scores[:, columns]),
        "pr_auc": metrics.average_precision_score(marks[:, columns], scores[:, columns]),
    }
    if kind == "probability":
        expected["log_loss"] = metrics.log_loss(true, scores)
        expected["ece"] = binned_error(true == predicted, scores.max(axis=1).astype(float))
    found = classify().scores(result)
    assert found.keys() == {"macro_f1", "accuracy", "small_class_f1", *expected}
    assert {name: found[name].value for name in expected} == pytest.approx(expected, rel=1e-5, abs=1e-6)
    by_class = metrics.precision_recall_fscore_support(true, predicted, zero_division=0)
    for name, values in zip(("precision", "recall", "f1"), by_class, strict=False):
        assert classify().score(result, f"{name}:c1").value == pytest.approx(values[1])


@pytest.mark.parametrize("seed", range(8))
def test_the_metrics_for_several_labels_are_scikit_learns(seed):
    draw = np.random.default_rng(seed)
    true = draw.random((150, 6)) < draw.uniform(0.1, 0.7, 6)
    scores = expit((draw.normal(size=true.shape) + 2 * true - 1).round(seed % 3)).astype(np.float32)
    result = result_of(true, scores > 0.5, scores)
    expected = {
        "roc_auc": metrics.roc_auc_score(true, scores),
        "pr_auc": metrics.average_precision_score(true, scores),
        "log_loss": metrics.log_loss(true.ravel(), scores.ravel()),
        "precision:c2": metrics.precision_score(true[:, 2], scores[:, 2] > 0.5),
        "recall:c2": metrics.recall_score(true[:, 2], scores[:, 2] > 0.5),
    }
    assert {name: multilabel().score(result, name).value for name in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("metric", ["roc_auc", "pr_auc", "log_loss", "ece"])
@pytest.mark.parametrize("seed", range(4))
def test_each_rows_influence_is_that_of_leaving_it_out(seed, metric, monkeypatch):
    monkeypatch.setattr(ranking, "_CELLS_AT_ONCE", 100)  # Two classes at a time.
    result = drawn(seed, rows=50, classes=5)
    result.arrays["true"][5:][result.arrays["true"][5:] == 4] = 0  # A class with one row.
    result.arrays["true"][-4:] = range(4)
    parts = (result.subset(np.arange(50) != row) for row in range(50))
    left_out = np.array([classify().score(part, metric).value for part in parts])
    expected = (left_out.mean() - left_out) * 49 / 50
    # The lone row also leaves the other classes' areas, which is counted as if its class stayed in the mean.
    others = np.arange(50) != 4
    influence = classify().score(result, metric).influence
    assert np.diff(influence[others]) == pytest.approx(np.diff(expected[others]), abs=1e-9)
    assert influence[4] == pytest.approx(expected[4], rel=0.3, abs=2e-3)


def test_a_class_that_was_never_learnt_scores_as_chance():
    result = drawn(0, rows=100, classes=3)
    result.arrays["class_scores"][:, 2] = np.nan
    marks, scores = np.eye(3)[result.arrays["true"]], np.nan_to_num(result.arrays["class_scores"])
    found = classify().scores(result)
    assert found["roc_auc"].value == pytest.approx(metrics.roc_auc_score(marks, scores))
    assert found["log_loss"].value == pytest.approx(metrics.log_loss(marks, scores), rel=1e-5)


@pytest.mark.parametrize("metric", ["log_loss", "ece"])
def test_a_margin_is_never_taken_for_a_probability(metric):
    result = drawn(0)
    result.details["score_kind"] = "margin"  # Although they lie between 0 and 1, and add up to 1.
    with pytest.raises(Unavailable, match="only margins"):
        classify().score(result, metric)


def as_record(result, metric="macro_f1"):
    identity = Identity("study", "classify", "data", "raw", "text", "model", 0, "test")
    return scored(Record(identity, "run", "holdout", metric, result=result), classify(), [], print, repr)


def test_a_record_of_many_classes_is_small_and_its_scores_are_exact(tmp_path):
    result = drawn(2, rows=1500, classes=1000)
    whole = result.arrays["class_scores"]
    as_record(result).write(tmp_path / "record.npz")
    assert (tmp_path / "record.npz").stat().st_size < whole.nbytes / 10
    record = Record.read(tmp_path / "record.npz", whole=True)
    exact = classify().scores(result)
    assert {name: score.value for name, score in record.scores.items()} == {name: exact[name].value for name in exact}
    kept = record.result.arrays["class_scores"]
    assert np.array_equal(kept[~np.isnan(kept)], whole[~np.isnan(kept)])
    assert np.array_equal(np.sort(-kept)[:, :20], np.sort(-whole)[:, :20])
    again = classify().scores(record.result)
    assert again["log_loss"].value == exact["log_loss"].value
    assert "roc_auc" not in again
    assert [chart.name for chart in classify().line_charts(record.result)] == ["reliability", "share-answered"]
    record.write(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").stat().st_size < whole.nbytes / 10


def test_a_row_notes_the_classes_that_it_never_predicts():
    result = result_of(np.array([0, 1, 1, 2]), np.array([0, 0, 0, 2]), np.eye(4)[[0, 0, 0, 2]])
    assert as_record(result).result.columns["note"] == "It never predicts 'c1', and so misses 2 true labels."
    right = replace(result, arrays=result.arrays | {"predicted": result.arrays["true"]})
    assert as_record(right).result.columns["note"] is None


def test_the_charts_show_what_the_metrics_measure():
    result = drawn(4, rows=2000, classes=3)
    true, scores = result.arrays["true"], result.arrays["class_scores"]
    curves, reliability, answered = classify().line_charts(result)
    for at, curve in enumerate(curves.curves):
        assert np.mean(curve.y) == pytest.approx(metrics.average_precision_score(true == at, scores[:, at]), abs=0.02)
    right = (true == scores.argmax(axis=1))[np.argsort(-scores.max(axis=1))]
    share, accuracy = answered.curves[0].x[-500], answered.curves[0].y[-500]
    assert accuracy == pytest.approx(right[: round(share * 2000)].mean())
    expected = calibration_curve(true == scores.argmax(axis=1), scores.max(axis=1), n_bins=15)[0]
    assert reliability.curves[0].y[-3:] == pytest.approx(expected[-3:])
