"""Thresholds keep their promises, and calibration gives probabilities that can be believed."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from benchbox import BenchboxError
from benchbox.pipeline.operating import OperatingPoint, OutOfReach, Wanted
from benchbox.tasks import Result
from benchbox_classify import classify
from benchbox_multilabel import multilabel

DECIDER = classify().decider()


def result_of(true, predicted, scores, kind):
    rows = np.arange(len(true))
    details = {"class_counts": dict.fromkeys("abcd"[: scores.shape[1]], 1), "score_kind": kind}
    arrays = {"true": true, "predicted": predicted, "class_scores": scores.astype(np.float32)}
    return Result({}, details, arrays | {"rows": rows, "units": rows, "copies": rows})


def drawn(rows, seed, kind="margin"):
    """Rows of four classes. The margins are too timid to be log-probabilities, and the probabilities too sure."""
    draw = np.random.default_rng(seed)
    logits = 3 * draw.normal(size=(rows, 4))
    true = (logits + draw.gumbel(size=logits.shape)).argmax(axis=1)
    scores = logits / 4 if kind == "margin" else softmax(logits * 5, axis=1)
    return result_of(true, logits.argmax(axis=1), scores, kind)


def with_labels(rows, seed, kind="margin"):
    draw = np.random.default_rng(seed)
    logits = 3 * draw.normal(size=(rows, 3)) - [0, 2, 4]
    scores = logits / 4 + 1 if kind == "margin" else expit(logits * 3)
    return result_of(draw.random(logits.shape) < expit(logits), logits > 0, scores, kind)


def share_answered_right(answers):
    return (answers.arrays["true"] == answers.arrays["predicted"])[answers.arrays["answered"]].mean()


def precision(answers):
    return (answers.arrays["true"] == 1)[answers.arrays["predicted"] == 1].mean()


def recall(answers):
    return (answers.arrays["predicted"] == 1)[answers.arrays["true"] == 1].mean()


@pytest.mark.parametrize(
    ("wanted", "measure"),
    [
        (Wanted(accuracy=0.9), share_answered_right),
        (Wanted(precision={"b": 0.9}), precision),
        (Wanted(recall={"b": 0.9}), recall),
    ],
)
def test_a_promise_holds_on_new_rows_without_much_to_spare(wanted, measure):
    new = drawn(20_000, seed=1000)
    points = (OperatingPoint.choose(DECIDER, drawn(2000, seed), wanted) for seed in range(30))
    measured = np.array([measure(point.apply(DECIDER, new)) for point in points])
    assert (measured >= 0.9).mean() >= 0.9
    assert measured.mean() < 0.95


def test_a_target_that_no_threshold_truly_meets_is_seldom_promised():
    """Trying many thresholds gives luck many chances. It has the most where confidence says nothing."""
    promised = 0
    for seed in range(40):
        rows = drawn(1000, seed)
        is_wrong = np.random.default_rng(seed).random(1000) < 0.065
        rows.arrays["true"] = (rows.arrays["predicted"] + is_wrong) % 4
        try:
            promised += bool(OperatingPoint.choose(DECIDER, rows, Wanted(accuracy=0.95)))
        except OutOfReach:
            continue
    assert promised <= 2


def test_the_best_that_a_refusal_names_can_be_had():
    rows = drawn(300, seed=0)
    with pytest.raises(OutOfReach, match=r"The most is (0\.\d+)") as refusal:
        OperatingPoint.choose(DECIDER, rows, Wanted(accuracy=0.999))
    most = float(str(refusal.value).partition("The most is ")[2].split()[0])
    OperatingPoint.choose(DECIDER, rows, Wanted(accuracy=most))
    with pytest.raises(OutOfReach):
        OperatingPoint.choose(DECIDER, rows, Wanted(accuracy=most + 0.002))


def test_copies_are_no_further_evidence():
    rows = drawn(300, seed=0)
    once, repeated = (
        OperatingPoint.choose(DECIDER, each, Wanted(accuracy=0.85)).promises[0].threshold
        for each in (rows, rows.subset(np.tile(np.arange(300), 20)))
    )
    assert repeated == pytest.approx(once, rel=0.1)


@pytest.mark.parametrize("kind", ["margin", "probability"])
def test_calibration_finds_the_true_probabilities_and_changes_no_label(kind):
    point = OperatingPoint.choose(DECIDER, drawn(2000, 0, kind), Wanted(calibrate=True))
    new = drawn(2000, 1, kind)
    answers = OperatingPoint.read(point.stored()).apply(DECIDER, new)
    truth = softmax(drawn(2000, 1).arrays["class_scores"] * 4, axis=1)
    assert answers.details["score_kind"] == "probability"
    assert abs(answers.arrays["class_scores"] - truth).mean() < 0.02
    assert np.array_equal(answers.arrays["predicted"], new.arrays["predicted"])


def test_a_class_that_was_never_learnt_gets_no_probability_and_no_promise():
    rows = drawn(500, seed=0)
    rows.arrays["class_scores"][:, 3] = np.nan
    rows.arrays["predicted"] = rows.arrays["class_scores"][:, :3].argmax(axis=1)
    scores = OperatingPoint.choose(DECIDER, rows, Wanted(calibrate=True)).apply(DECIDER, rows).arrays["class_scores"]
    assert np.isnan(scores[:, 3]).all()
    assert scores[:, :3].sum(axis=1) == pytest.approx(1, abs=1e-5)
    with pytest.raises(OutOfReach):
        OperatingPoint.choose(DECIDER, rows, Wanted(recall={"d": 0.5}))


@pytest.mark.parametrize("kind", ["margin", "probability"])
def test_each_of_several_labels_has_its_own_promise_and_calibration(kind):
    decider, new = multilabel().decider(), with_labels(20_000, 1, kind)
    wanted = Wanted(precision={"a": 0.95}, recall={"b": 0.95}, calibrate=True)
    answers = OperatingPoint.choose(decider, with_labels(3000, 0, kind), wanted).apply(decider, new).arrays
    true, given = answers["true"], answers["predicted"]
    assert 0.95 <= true[given[:, 0], 0].mean() < 0.985
    assert 0.95 <= given[true[:, 1], 1].mean() < 0.985
    assert np.array_equal(given[:, 2], new.arrays["predicted"][:, 2])
    truth = expit((with_labels(20_000, 1).arrays["class_scores"] - 1) * 4)
    assert abs(answers["class_scores"] - truth).mean() < 0.02


def test_promises_that_make_no_sense_are_refused():
    both = Wanted(precision={"a": 0.9}, recall={"a": 0.9})
    for decider, wanted, cause in [
        (DECIDER, replace(both, recall={"b": 0.9}), "would clash"),
        (multilabel().decider(), both, "not both"),
        (multilabel().decider(), Wanted(accuracy=0.9), "precision or recall"),
    ]:
        with pytest.raises(BenchboxError, match=cause):
            decider.check(wanted.promises)


def test_a_later_format_of_operating_point_is_refused():
    with pytest.raises(BenchboxError, match="later Benchbox"):
        OperatingPoint.read(OperatingPoint().stored() | {"format": 2})
