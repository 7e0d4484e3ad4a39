from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import accuracy_score, f1_score

from benchbox.tasks import Result
from benchbox_multilabel import multilabel
from tools.multilabel_coverage import SETTINGS, coverage


def scores_of(true, predicted):
    each, names = np.arange(len(true)), dict.fromkeys("abcde"[: true.shape[1]])
    marks = {"true": true, "predicted": predicted, "units": each, "copies": each}
    result = Result(details={"class_counts": names}, arrays=marks)
    further = multilabel().further_scores(result)
    return multilabel().scores(result) | {name: further[name]() for name in further if name.startswith("f1:")}


pairs = arrays(bool, st.tuples(st.just(2), st.integers(2, 12), st.integers(2, 5)))


@given(pairs)
@settings(max_examples=60, deadline=None)
def test_scores_equal_scikit_learns(pair):
    own = f1_score(*pair, average=None, zero_division=0)
    expected = {
        "micro_f1": f1_score(*pair, average="micro", zero_division=0),
        "macro_f1": f1_score(*pair, average="macro", zero_division=np.nan) if pair.any() else 0,
        "exact_match": accuracy_score(*pair),
    } | {f"f1:{name}": value for name, value in zip("abcde", own, strict=False)}
    assert {name: score.value for name, score in scores_of(*pair).items()} == pytest.approx(expected)


@given(pairs)
@settings(max_examples=30, deadline=None)
def test_a_rows_part_in_the_error_is_what_leaving_it_out_changes(pair):
    rows = pair.shape[1]
    without = [scores_of(*np.delete(pair, row, axis=1)) for row in range(rows)]
    for name, score in scores_of(*pair).items():
        values = np.array([each[name].value for each in without])
        assert score.influence == pytest.approx((values.mean() - values) * (1 - 1 / rows), abs=1e-9), name


def test_intervals_hold_the_truth_about_95_times_in_100():
    shares = coverage(*SETTINGS["200 rows, 5 labels"], trials=1000, population=200_000)
    assert all(0.93 <= share <= 0.97 for share in shares.values()), shares


def test_macro_f1s_interval_allows_for_the_bias_of_rare_labels():
    true, predicted = np.zeros((2, 200, 10), bool)
    for label in range(10):  # Each has two rows, of which one is found.
        true[2 * label : 2 * label + 2, label] = predicted[2 * label, label] = True
    score = scores_of(true, predicted)["macro_f1"]
    assert score.bias == pytest.approx(199 * 10 / 200 * (1 / 3 - 2 / 3) / 10)
    assert score.interval[1] > replace(score, bias=0).interval[1]
