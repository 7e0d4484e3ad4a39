import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from benchbox._utils.statistics import SIGNIFICANCE, Score, critical_value, over_seeds
from benchbox.tasks import Result
from benchbox_classify.predictions import Predictions
from benchbox_cluster import cluster

seeded = settings(derandomize=True, deadline=None, max_examples=60)
label_pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=50).map(np.array)


def predictions(true, predicted, classes=6):
    return Predictions({f"class {n}": n + 1 for n in range(classes)}, true, predicted, *[np.arange(len(true))] * 2)


def guesses(generator, true, skill, shares):
    """Right with probability `skill`, else drawn from the class shares."""
    return np.where(generator.random(len(true)) < skill, true, generator.choice(len(shares), len(true), p=shares))


@seeded
@given(label_pairs)
def test_classification_scores_are_scikit_learns(pairs):
    true, predicted = pairs.T
    ours = predictions(true, predicted)
    assert ours.accuracy().value == pytest.approx(metrics.accuracy_score(true, predicted))
    assert ours.macro_f1().value == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    smallest = np.unique(true)[:2]
    assert ours.small_class_f1().value == pytest.approx(
        metrics.f1_score(true, predicted, labels=smallest, average="macro")
    )
    assert (ours.confusion() == metrics.confusion_matrix(true, predicted, labels=range(6))).all()


@seeded
@given(label_pairs)
def test_cluster_scores_are_scikit_learns(pairs):
    true, clusters = pairs.T
    ours = cluster().scores(Result(arrays={"rows": np.arange(len(true)), "true": true, "clusters": clusters}))
    assert ours["nmi"].value == pytest.approx(metrics.normalized_mutual_info_score(true, clusters), abs=1e-9)
    assert ours["ari"].value == pytest.approx(metrics.adjusted_rand_score(true, clusters), abs=1e-9)


def test_closed_form_jackknives_equal_leaving_each_row_out():
    generator = np.random.default_rng(0)
    true = generator.integers(0, 4, 80)
    predicted = guesses(generator, true, 0.6, [0.25] * 4)
    clustered = cluster().scores(Result(arrays={"rows": np.arange(80), "true": true, "clusters": predicted}))
    for ours, function in [
        (predictions(true, predicted, 4).macro_f1(), lambda *pair: metrics.f1_score(*pair, average="macro")),
        (clustered["nmi"], metrics.normalized_mutual_info_score),
        (clustered["ari"], metrics.adjusted_rand_score),
    ]:
        assert ours.influence == pytest.approx(
            Score.of_function(function, true, predicted, units=np.arange(80)).influence, abs=1e-12
        )


@pytest.mark.parametrize(("right", "rows"), [(0, 20), (7, 20), (20, 20), (8128, 21051)])
def test_accuracy_gets_wilsons_interval(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(method="wilson")
    assert Score.of_mean(np.arange(rows) < right).interval == pytest.approx(expected, abs=1e-9)


def test_a_class_that_one_row_brings_into_macro_f1_is_as_uncertain_as_that_row():
    true = np.repeat([0, 1, 2], [100, 100, 1])
    predicted = np.where(np.arange(201) % 10, true, 0)
    ours = predictions(true, predicted, 3).macro_f1()
    plain = [metrics.f1_score(np.delete(true, n), np.delete(predicted, n), average="macro") for n in range(201)]
    assert ours.influence == pytest.approx(Score.of_jackknife(ours.value, np.array(plain)).influence, abs=1e-12)
    assert ours.interval[1] - ours.interval[0] > 0.5


def test_a_class_that_is_never_found_is_as_uncertain_as_its_few_rows():
    true = np.repeat([0, 1], [10, 990])
    expected = stats.binomtest(0, 10).proportion_ci(method="wilson")
    assert predictions(true, np.ones_like(true), 2).f1([0]).interval == pytest.approx(expected, abs=1e-9)


def test_the_paired_test_of_accuracy_is_mcnemars():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [100, 25, 10, 30], axis=1)
    expected = stats.chi2.sf((25 - 10 - 1) ** 2 / 35, df=1)
    assert Score.of_mean(first).minus(Score.of_mean(second)).p_value == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
@pytest.mark.parametrize(
    ("rows", "shares", "skill"),
    [
        (150, np.full(3, 1 / 3), 0.7),
        (445, np.full(5, 0.2), 0.95),
        (1000, np.array([0.7, 0.2, 0.07, 0.03]), 0.8),
        (5000, 1 / np.arange(3, 45) / (1 / np.arange(3, 45)).sum(), 0.55),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(metric, rows, shares, skill):
    generator = np.random.default_rng(1)
    recall = skill + (1 - skill) * shares  # Precision is the same, since the guesses keep the shares.
    truth = recall @ shares if metric == "accuracy" else recall.mean()
    covered = []
    for _ in range(2000):
        true = generator.choice(len(shares), rows, p=shares)
        found = predictions(true, guesses(generator, true, skill, shares), len(shares))
        low, high = getattr(found, metric)().interval
        covered.append(low <= truth <= high)
    print(f"coverage {metric} {rows}: {np.mean(covered)}")
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize(("groups", "least"), [(10, 0.89), (50, 0.93)])
def test_groups_that_err_together_widen_the_interval_and_raise_few_alarms(groups, least):
    generator, units, covered, alarms = np.random.default_rng(0), np.repeat(np.arange(groups), 20), [], []
    for _ in range(2000):
        right = (generator.random(len(units)) < generator.beta(4, 1, groups)[units] for _ in range(2))
        first, second = (Score.of_mean(each).by_unit(units, len(units)) for each in right)
        covered.append(first.interval[0] <= 0.8 <= first.interval[1])
        alarms.append(first.minus(second).p_value < SIGNIFICANCE)
    print(f"groups {groups}: coverage {np.mean(covered)}, false alarms {np.mean(alarms)}")
    assert least <= np.mean(covered) <= 0.97
    assert 0.01 < np.mean(alarms) <= 0.055


def all_scores(true, predicted):
    clustered = cluster().scores(Result(arrays={"rows": np.arange(len(true)), "true": true, "clusters": predicted}))
    ours = predictions(true, predicted)
    plugin = Score.of_function(lambda *pair: np.equal(*pair).sum(), true, predicted, units=np.arange(len(true)))
    return [ours.accuracy(), ours.macro_f1(), ours.f1([0]), *clustered.values(), plugin]


def test_a_differences_interval_leaves_out_zero_exactly_when_its_test_does():
    generator, outcomes = np.random.default_rng(4), []
    for rows in generator.integers(3, 60, 150):
        true = generator.integers(0, 3, rows)
        sides = [
            [all_scores(true, guesses(generator, true, skill, [1 / 3] * 3)) for _ in range(2)] for skill in (0.9, 0.5)
        ]
        single = [side[0] for side in sides]
        pooled = [[over_seeds(pair, [np.arange(rows)] * 2) for pair in zip(*side, strict=True)] for side in sides]
        for first, second in [*zip(*single, strict=True), *zip(*pooled, strict=True)]:
            difference = first.minus(second)
            low, high = difference.interval
            assert low <= difference.value <= high
            assert (low > 0 or high < 0) == (difference.p_value < SIGNIFICANCE)
            assert second.minus(first).interval == pytest.approx((-high, -low))
            outcomes.append(difference.p_value < SIGNIFICANCE)
    assert 0.2 < np.mean(outcomes) < 0.8


def test_four_rows_one_way_and_none_the_other_are_within_noise_by_the_interval_too():
    difference = Score.of_mean(np.arange(200) >= 10).minus(Score.of_mean(np.arange(200) >= 14))
    assert difference.p_value == pytest.approx(0.134, abs=5e-4)
    assert difference.interval[0] < 0


@seeded
@given(label_pairs)
def test_no_interval_passes_what_its_score_or_difference_can_be(pairs):
    true, predicted = pairs.T
    nearly_right = np.append(true[:-1], predicted[-1])
    leasts = [0, 0, 0, 0, -0.5]
    for least, first, second in zip(leasts, all_scores(true, nearly_right), all_scores(true, predicted), strict=False):
        for score in first, second:
            assert least <= score.interval[0] <= score.value + 1e-9
            assert score.value - 1e-9 <= score.interval[1] <= 1
        low, high = first.minus(second).interval
        assert least - 1 <= low <= high <= 1 - least


@pytest.mark.parametrize(("freedom", "within"), [(1, 0.4), (2, 0.05), (4, 0.01), (30, 0.001)])
def test_the_critical_value_errs_wide_of_students(freedom, within):
    assert 0.999 < critical_value(freedom) / stats.t.ppf(0.975, freedom) < 1 + within
