"""Which labels are numbers, and how they are read."""

import numpy as np
import pandas as pd
import pytest

import benchbox
from benchbox.data.tidying import tidy
from benchbox.pipeline.evaluator import evaluator_of
from benchbox.tasks import Labels, PluginError, read_numbers

REGRESSION = evaluator_of("regress")
NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2", "1e-05"], [1.5, -2, 1e-5]),
        (["3", "5", "3,5", "4,5"], [3, 5, 3.5, 4.5]),
        (["1", "3", "3,1", "3,3"], [1, 3, 3.1, 3.3]),
        (["1.234,5", "0,25", "N/A"], [1234.5, 0.25, NAN]),
        (["950", "1,250"], [950, 1250]),
        (["45,000", "52,500"], [45_000, 52_500]),
        (["3,142", "2,718"], [3.142, 2.718]),
        (["3", "12", "3,12"], [3, 12, NAN]),
        (["1,2", "1,2,7"], [NAN, NAN]),
    ],
)
def test_the_column_decides_what_a_comma_means(cells, expected):
    assert read_numbers(cells) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("labels", "recognised"),
    [
        (np.linspace(0, 1, 12_000), True),
        (["1", "1,5", "2", "2,5", "3", "3,5", "5"] * 5, True),
        ([*np.linspace(0, 1, 30), "N/A", "?"], True),
        ([1, 2, 3, 4, 5, 6, 7] * 5, False),
        (["1.1", "1.2", "2.1"] * 9, False),
        (["1.1", "1.2", "1.9", "1.10", "2.0", "2.1", "2.2"] * 9, False),
        (["1", "2", "3", "4", "1,2", "2,3", "3,4", "1,3"] * 4, False),
        (["a", "b"] * 9, False),
    ],
)
def test_continuous_labels_are_found_and_recognised(labels, recognised):
    frame = tidy(benchbox.read_dataset(pd.DataFrame({"text": "some words", "target": labels})))
    assert bool(REGRESSION.recognises(Labels.of(frame["label"]))) == recognised


def test_a_few_numbers_that_repeat_may_be_codes():
    assert "--task classify" in REGRESSION.recognises(Labels.of(["1.0", "1.1", "2.0", "2.1", "2.2", "3.0"] * 9))


def test_a_word_among_numbers_is_named():
    labels = Labels.of([*np.linspace(0, 1, 30), "good"])
    assert REGRESSION.recognises(labels)
    with pytest.raises(benchbox.BenchboxError, match="unlike 'good'"):
        REGRESSION.target(labels)


def test_inner_folds_are_balanced_over_quantiles():
    values = np.random.default_rng(0).lognormal(size=500)
    context = benchbox.Context.of(np.arange(500.0)[:, None], values, task="regress")
    deciles = values.argsort().argsort() // 50
    assert [np.bincount(deciles[scored]).tolist() for _, scored in context.folds(5)] == [[10] * 10] * 5


@pytest.mark.parametrize("predicted", [["a", "b"], [1.0], [1.0, NAN], [[1, 2], [3, 4]]])
def test_a_model_must_give_a_number_for_each_row(predicted):
    with pytest.raises(PluginError, match="The model mine"):
        REGRESSION.answers("mine", benchbox.Prediction(predicted), 2, {})
