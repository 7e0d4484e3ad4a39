"""The scores for numbers, against scikit-learn's and SciPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn import metrics

import benchbox
from benchbox.pipeline.evaluator import Result
from benchbox.pipeline.metrics import PluginMetric
from benchbox.tasks import Labels
from tools.regression_coverage import EVALUATORS, scores, simulate, stars

quickly = settings(derandomize=True, deadline=None, max_examples=60)
NUMBERS = st.integers(-3, 3).map(float) | st.floats(-1e6, 1e6).map(lambda value: round(value, 3))


def pairs(values):
    return st.lists(st.tuples(values, values), min_size=1, max_size=30).map(lambda rows: np.array(rows).T)


@quickly
@given(pairs(NUMBERS))
def test_regression_scores_equal_the_libraries(pair):
    found = scores("regress", *pair)
    assert found["mae"].value == pytest.approx(metrics.mean_absolute_error(*pair))
    assert found["rmse"].value == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert found["spearman"].value == pytest.approx(spearmanr(*pair).statistic if np.ptp(pair, axis=1).all() else 0)
    assert all(each.interval[0] - 1e-9 <= each.value <= each.interval[1] + 1e-9 for each in found.values())


@quickly
@given(pairs(st.integers(0, 4)))
def test_scores_of_numeric_classes_equal_scikit_learns(pair):
    found = scores("classify", *pair)
    assert found["mae"].value == pytest.approx(metrics.mean_absolute_error(*pair))
    kappa = metrics.cohen_kappa_score(*pair, labels=range(5), weights="quadratic") if np.ptp(pair) else 0
    assert found["weighted_kappa"].value == pytest.approx(kappa, abs=1e-9)


def test_spearmans_influence_is_what_leaving_a_row_out_shows():
    true, (predicted, _) = stars(np.random.default_rng(0), 300)
    left_out = np.array([spearmanr(np.delete(true, row), np.delete(predicted, row)).statistic for row in range(300)])
    influence = scores("regress", true, predicted)["spearman"].influence
    assert influence == pytest.approx(left_out.mean() - left_out, rel=0.05, abs=3e-5)


@pytest.mark.parametrize("task", EVALUATORS)
def test_intervals_cover_though_rows_are_copied(task):
    for covered, differ in simulate(task, stars, rows=300, samples=400, copies=2, population=100_000).values():
        assert 0.92 < covered < 0.98
        assert differ < 0.08


def test_numeric_classes_sort_as_numbers_and_split_as_before():
    labels, evaluator = Labels.of(["10", "2", "-1", "2", "10", "9"]), EVALUATORS["classify"]
    target = evaluator.target(labels)
    assert list(target.details["class_counts"]) == ["-1", "2", "9", "10"]
    assert evaluator.decode(target.encoded, target.details).tolist() == ["10", "2", "-1", "2", "10", "9"]
    assert target.strata.tolist() == labels.codes.tolist()


def classified(names, true, predicted, **arrays):
    rows = np.arange(len(true))
    arrays |= {"true": np.array(true), "predicted": np.array(predicted), "units": rows, "copies": rows}
    return Result({}, {"class_counts": dict.fromkeys(names, 5), "score_kind": "probability"}, arrays)


def test_the_order_of_numeric_classes_changes_no_other_score():
    result = classified(["2", "9", "10"], [0, 1, 2], [0, 0, 2], class_scores=np.eye(3))
    found = EVALUATORS["classify"].scores(result)
    assert found["small_class_f1"].value == pytest.approx((1 + 2 / 3) / 2)  # Of equals, '10' and '2' come first.
    assert found["mae"].value == pytest.approx(7 / 3)
    auc = benchbox.Metric("auc", lambda *pair: metrics.roc_auc_score(*pair, multi_class="ovr"), needs="scores")
    assert PluginMetric(auc, EVALUATORS["classify"]).value(result) == 1


@pytest.mark.parametrize("names", [["a", "b"], ["1", "b"], ["1.1", "1.10"], ["007", "7"]])
def test_other_classes_have_no_mae(names):
    assert "mae" not in EVALUATORS["classify"].scores(classified(names, [0, 1], [1, 1]))
