"""Ties with the best, over one seed and several, and what is said about a winner."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import benchbox
from benchbox._utils.statistics import Rivals, Score
from benchbox.results.claims import verdicts
from benchbox.results.leaderboard import leaderboard
from benchbox.results.rankings import rankings
from benchbox.results.records import Identity, Record
from benchbox.results.scoring import scored
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.tasks import Result
from benchbox_classify import classify
from tools import ties

TRUE = np.arange(400) % 4


def record(model, wrong, seed=0, rows=None, split="test", protocol="holdout", metrics=()):
    """A classifier's row that errs on the data's rows `wrong`."""
    rows = np.arange(len(TRUE)) if rows is None else np.array(rows)
    true, units = TRUE[rows], np.arange(len(rows))
    predicted = np.where(np.isin(rows, wrong), (true + 1) % 4, true)
    arrays = {"rows": rows, "true": true, "predicted": predicted, "copies": units, "units": units, "overlap": units < 0}
    result = Result({"data_fingerprint": "f"}, {"class_counts": dict.fromkeys("abcd", 100)}, arrays)
    identity = Identity("study", "classify", "data", "raw", "text", model, seed, split)
    result.columns["picked_on"] = "validation" if (split, protocol) == ("test", "select") else None
    return scored(Record(identity, "run", protocol, "accuracy", result=result), classify(), metrics, pytest.fail, str)


def p_values(records):
    return {row["model"]: row["p_vs_best"] for row in leaderboard(records, {})}


def marks(records):
    (ranking,) = rankings(leaderboard(records, {}))
    return {line.first["model"]: ranking.mark(line) for line in ranking.lines}


def verdict(records, **claim):
    study = StudyRun(
        "study", "run", metric="accuracy", datasets={"data": DatasetInfo()}, claims=[{"claim": ""} | claim]
    )
    return verdicts(study, records)[0]["verdict"]


def field(count, errors, seed=0, name="rival"):
    generator = np.random.default_rng(seed)
    return [record(f"{name}{n}", generator.choice(400, errors + n, replace=False)) for n in range(count)]


@pytest.mark.parametrize("metric", ties.METRICS)
@pytest.mark.parametrize("shared", ties.ERRORS.values())
@pytest.mark.parametrize(("pipelines", "trials"), [(2, 600), (10, 300), (24, 200)])
def test_a_pipeline_as_good_as_the_best_is_rarely_ruled_out(pipelines, trials, shared, metric):
    assert 0.005 < ties.error_rate(pipelines, metric, shared, trials) <= 0.05


def test_a_worse_pipeline_is_found_more_often_than_by_counting_all_pairs():
    ours, all_pairs = ties.power(24, "accuracy", shared=0, trials=80)
    assert ours > 0.65 > 0.5 > all_pairs


@pytest.mark.parametrize("new_splits", [False, True])
def test_equal_pipelines_whose_seeds_differ_are_rarely_ruled_out(new_splits):
    assert 0 < ties.error_rate_over_seeds(10, seeds=3, spread=0.05, trials=150, new_splits=new_splits) <= 0.05


def test_the_p_value_lies_a_little_above_dunnetts():
    """Six scores with independent errors, one of which trails the rest by 2.5 standard errors."""
    errors = np.kron(np.eye(6), np.full(5000, 1e-4))
    gap = 2.5 * np.linalg.norm(errors[0] - errors[1])
    trailing, *others = (Score(gap * bool(n), each, fraction=False) for n, each in enumerate(errors))
    exact = 1 - stats.multivariate_normal.cdf([2.5] * 5, cov=(np.eye(5) + 1) / 2)
    assert exact < Rivals([trailing, *others]).p_value(trailing) < 1.5 * exact


def test_hopeless_rows_and_repeats_change_no_other_p_value():
    contenders = (
        field(20, errors=40) + field(9, errors=64, seed=2, name="weak") + field(2, errors=40, seed=1, name="another")
    )
    alone = p_values(contenders)
    assert min(filter(None, alone.values())) < 0.05 < alone["weak0"]
    repeats = [
        record(f"z{n}", np.flatnonzero(each.result.arrays["predicted"] != TRUE)) for n, each in enumerate(contenders)
    ]
    among = p_values([*field(150, errors=240, name="hopeless"), *contenders, *repeats])
    assert {name: among[name] for name in alone} == pytest.approx(alone)


def test_the_runner_up_has_the_p_value_of_compare():
    best, second, *_ = records = [record("best", range(20)), record("second", range(10, 42)), *field(5, errors=60)]
    assert p_values(records)["second"] == pytest.approx(best.score.minus(second.score).p_value)


def test_a_row_far_behind_is_no_tie_however_many_rows_ran():
    records = [record("best", range(20)), record("behind", range(10, 52)), *field(22, errors=200)]
    assert marks(records)["behind"] == ""


def test_rivals_beyond_the_leaders_still_count():
    behind = record("behind", range(215))
    fewer, more = (p_values([behind, *field(count, errors=60)])["behind"] for count in (100, 150))
    assert 1.4 * fewer < more < 3 * fewer


def test_a_lead_that_varies_with_the_seed_is_a_tie_and_a_steady_one_is_not():
    def runs(model, errors):
        return [record(model, range(count), seed) for seed, count in enumerate(errors)]

    steady = runs("steady", [80, 80, 80])
    assert marks(steady + runs("erratic", [10, 30, 140])) == {"erratic": "best", "steady": "tie"}
    assert marks(steady + runs("better", [58, 60, 62])) == {"better": "best", "steady": ""}
    claim = {"of": {"model": "erratic", "take": "best"}, "exceeds": {"model": "steady"}}
    assert verdict(steady + runs("erratic", [10, 30, 140]), **claim) == "unclear"
    assert verdict(runs("erratic", [10, 30, 140]), of={"model": "erratic"}, above=0.75) == "unclear"
    assert verdict([steady[0], *runs("erratic", [58, 60, 62])], **claim) == "met"


def test_splits_add_evidence_only_for_rows_that_are_new():
    def p_value(splits):
        runs = {"better": [], "worse": range(0, 400, 25)}
        return p_values(record(name, runs[name], seed, rows) for name in runs for seed, rows in enumerate(splits))[
            "worse"
        ]

    one = p_value([range(100)])
    assert one > 0.1
    assert p_value([range(100 + seed % 2 * 10) for seed in range(2)]) > 0.05
    assert p_value([range(start, start + 100) for start in range(0, 400, 100)]) < 0.01


def test_a_pipeline_that_lost_a_seed_is_tested_on_the_rest():
    records = [record("whole", range(10), seed) for seed in range(3)] + [record("part", range(90), 1)]
    assert marks(records) == {"whole": "best", "part": ""}


def test_a_claim_about_a_best_counts_its_chances_but_not_its_hopeless_candidates():
    rival, lucky = record("rival", range(10, 46)), record("mine[n=0]", range(20))
    claim = {"of": {"model": "mine", "take": "best"}, "exceeds": {"model": "rival"}}
    hopeless = [record(f"mine[n={n}]", range(n, 300)) for n in range(1, 30)]
    others = [record(f"mine[n={n}]", range(n * 22 + 30, n * 22 + 52)) for n in range(1, 15)]
    assert verdict([rival, lucky, *hopeless], **claim) == "met"
    assert verdict([rival, lucky, *others], **claim) == "unclear"
    assert verdict([rival, lucky, *hopeless], of=claim["exceeds"], exceeds=claim["of"]) == "missed"


def test_to_beat_the_best_of_some_rows_is_to_beat_each():
    mine, nested, apart = (
        record("mine", range(20)),
        record("rival[n=0]", range(30)),
        record("rival[n=1]", range(50, 81)),
    )
    claim = {"of": {"model": "mine"}, "exceeds": {"model": "rival", "take": "best"}}
    assert verdict([mine, nested], **claim) == "met"
    assert verdict([mine, nested, apart], **claim) == "unclear"


def test_a_claim_is_judged_on_the_same_rows_in_other_groups_of_near_copies():
    claim = {"of": {"model": "mine"}, "exceeds": {"model": "rival"}}
    for wrong, expected in (range(0, 400, 3), "met"), (range(12), "unclear"):
        rival = record("rival", list(wrong))
        arrays = rival.result.arrays | {"units": rival.result.arrays["units"] // 2}
        regrouped = scored(
            replace(rival, result=replace(rival.result, arrays=arrays)), classify(), [], pytest.fail, str
        )
        assert verdict([record("mine", list(range(10))), regrouped], **claim) == expected


def test_a_metric_plugins_interval_stays_within_its_limits_once_stored(tmp_path):
    metrics = [
        benchbox.Metric("hits", lambda true, predicted: (true == predicted).mean()),
        benchbox.Metric("lift", lambda true, predicted: ((true == predicted).mean() - 0.25) / 0.75),
        benchbox.Metric("errors", lambda true, predicted: (true != predicted).sum(), lower_is_better=True),
    ]
    record("near", [0], metrics=[replace(each, task="classify") for each in metrics]).write(tmp_path / "record.npz")
    scores = Record.read(tmp_path / "record.npz").scores
    assert scores["hits"].interval[1] < 1
    assert scores["lift"].interval[1] == 1
    assert scores["errors"].interval[0] == 0


@pytest.mark.parametrize(
    ("split", "protocol", "models", "said"),
    [
        ("test", "holdout", 2, "picked on test rows"),
        ("cv", "cv", 2, "picked on the rows that score it"),
        ("test", "holdout", 1, None),
        ("validation", "select", 2, None),
        ("test", "select", 2, None),
    ],
)
def test_a_winner_that_was_picked_on_the_rows_that_score_it_says_so(split, protocol, models, said):
    records = [record(f"model{n}", range(n), split=split, protocol=protocol) for n in range(models)]
    (ranking,) = rankings(leaderboard(records, {}))
    assert [said in note for note in ranking.notes] == ([True] if said else [])


@pytest.mark.parametrize(("near", "notes"), [(0, 0), (30, 1)])
def test_near_copies_in_training_are_counted_under_the_table(near, notes):
    only = record("only", [])
    only.result.columns |= {"near_overlap": near, "n_eval": 400}
    (ranking,) = rankings(leaderboard([only], {}))
    assert [note.startswith("30 of 400 test rows have a copy") for note in ranking.notes] == [True] * notes


def test_the_summary_and_the_report_say_what_makes_a_winner_lucky(project):
    flags = "-d", project.write_csv(), "--protocol", "holdout", "-m", "random-forest[n_estimators=9]", "-m", "majority"
    summary = project("run", *flags, "--jobs", 1).stdout
    for text in summary, (project.folder / "results/report.html").read_text(), project("report", "--markdown").stdout:
        assert "picked on test" in text
        assert "depends on its seed" in text
    assert "depends on its seed" not in project("run", *flags, "--seed", 0, "--seed", 1, "--jobs", 1).stdout


def test_only_pipelines_that_draw_on_the_seed_say_that_they_use_it(project):
    expected = {
        "majority": False,
        "logreg": False,
        "svm": False,
        "pipeline[featuriser=tfidf,model=svm]": False,
        "random-forest[n_estimators=3,random_state=0]": False,
        "random[seed=0]": False,
        "random": True,
        "random-forest[n_estimators=3]": True,
        "pipeline[featuriser=tfidf,model=random-forest[n_estimators=3]]": True,
        "search[model=svm[C=[1,2]],folds=2]": True,
    }
    data = project.write_csv()
    board = benchbox.run(datasets=data, models=list(expected), protocol="holdout", jobs=1)
    assert dict(zip(board.model, board.uses_seed, strict=True)) == expected
    board = benchbox.run(datasets=data, featurisers="lsa[dimensions=5]", models="svm", protocol="holdout", jobs=1)
    assert list(board.uses_seed) == [True]


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ({}, "missed"),
        ({"growth_low": 1.0, "growth_high": 1.4}, "unclear"),
        ({"growth_low": 1.15, "growth_high": 1.25}, "missed"),
    ],
)
def test_a_measured_column_is_judged_by_its_interval_if_it_has_one(interval, expected):
    timed = record("timed", [])
    timed.result.columns |= {"growth": 1.2} | interval
    assert verdict([timed], of={"metric": "growth"}, below=1.1) == expected
