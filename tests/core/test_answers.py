"""Who won, on one dataset and across several, and the names that say so."""

import random

import numpy as np
import pytest
from scipy.stats import rankdata

from benchbox.results.comparisons import comparisons
from benchbox.results.leaderboard import leaderboard
from benchbox.results.names import Names, distinct
from benchbox.results.standings import standings
from invented_records import TRUE, record


def compare(*records):
    rows = leaderboard(records, {"study": "now"})
    return comparisons([row for row in rows if row["latest"]], rows), Names.of(rows)


def said(*records):
    (comparison,), names = compare(*records)
    return " ".join([*comparison.answer(names), *comparison.cautions])


def test_the_best_is_that_of_all_comparable_rows():
    earlier = record("strong", 40, run="before"), record("strong", 60, run="before", split="test")
    not_comparable = record("other-data", 0, run="before", dataset="other"), record("other-seed", 0, run="0", seed=1)
    words = said(*earlier, *not_comparable, record("weak", 200), record("weak", 220, split="test"))
    assert words.startswith("The best pipeline is raw · text · strong, from an earlier run. It scores 0.8500 accuracy")
    assert "This run's best, raw · text · weak, is significantly worse: 0.5000." in words
    assert "This run tested raw · text · weak, which scores 0.4500" in words
    assert "The test rows have been used twice" in words
    assert "other" not in words


def test_a_rival_with_more_seeds_is_judged_on_the_seeds_that_both_have():
    earlier = record("lucky", 10, run="before"), record("lucky", 300, run="before", seed=1)
    (comparison,), _ = compare(*earlier, record("steady", 100))
    assert (comparison.best.score, comparison.ranking.mark(comparison.best)) == (0.975, "best")


def test_no_test_score_stands_under_another_pipelines_name():
    validated = record("a", 10), record("b", 20), record("a", 22, seed=1), record("b", 20, seed=1)
    words = said(*validated, record("a", 40, split="test"), record("b", 120, split="test", seed=1))
    assert words.startswith("The best pipeline is raw · text · a. It scores 0.9600 accuracy")
    assert "2 different winners, and each tested its own. Together they score 0.8000" in words


@pytest.mark.parametrize(("mistakes", "warning"), [(101, "The winner ties with guess"), (99, "Nothing beats guess")])
def test_a_winner_that_is_no_better_than_a_baseline_says_so(mistakes, warning):
    assert warning in said(record("model", 100), record("guess", mistakes, baseline=True))
    assert "ignores the text" not in said(record("model", 100), record("guess", 300, baseline=True))


def test_equal_scores_are_level():
    assert "It is level with raw · text · b, and ties with 1 pipeline." in said(record("a", 9), record("b", 9))


def test_a_line_that_is_not_ranked_never_wins():
    (comparison,), _ = compare(record("cheat", 0, ranked=False), record("a", 50), record("b", 150))
    assert [line.first["model"] for line in comparison.ranking.lines] == ["a", "b", "cheat"]
    assert comparison.ranking.mark(comparison.ranking.lines[-1]) == "not ranked"


def test_the_cheapest_that_ties_is_named():
    costs = {"slow": (100, 9.0), "quick": (101, 2.0), "quickest": (300, 0.1)}
    words = said(*(record(name, mistakes, latency_median_ms=ms) for name, (mistakes, ms) in costs.items()))
    assert "The cheapest that ties is raw · text · quick: 2 ms a text." in words


@pytest.mark.parametrize("seed", range(5))
def test_standings_equal_the_plain_sums(seed):
    mistakes = np.random.default_rng(seed).choice([20, 21, 100, 200], (4, 5))
    records = [record(f"m{model}", count, dataset=f"d{at}") for (at, model), count in np.ndenumerate(mistakes)]
    (table,) = standings(compare(*records)[0])
    rows = sorted(table.as_rows(), key=lambda row: row["model"])
    behind = mistakes - mistakes.min(axis=1, keepdims=True)
    wins = (behind == 0) & ((behind == 0).sum(axis=1, keepdims=True) == 1)
    assert [row["mean_rank"] for row in rows] == pytest.approx(rankdata(mistakes, axis=1).mean(axis=0))
    assert [row["mean_gap"] for row in rows] == pytest.approx(behind.mean(axis=0) / len(TRUE))
    assert [row["wins"] for row in rows] == wins.sum(axis=0).tolist()
    assert [row["losses"] for row in rows] == (behind > 1).sum(axis=0).tolist()
    assert {row["wins"] + row["ties"] + row["losses"] for row in rows} == {4}


def test_a_pipeline_that_missed_a_dataset_does_not_lead_and_one_with_other_options_there_goes_on():
    featurisers = {"one": "tfidf", "two": "tfidf", "unspaced": "tfidf[analyzer=char]"}
    records = [record("svm", 100, dataset=name, featuriser=each) for name, each in featurisers.items()]
    records += [record("guess", 300, dataset=name) for name in featurisers]
    records += [record("fragile", 0, dataset=name) for name in ("one", "two")]
    compared, names = compare(*records)
    assert [(entry.name(names), len(entry.lines)) for entry in standings(compared)[0].entries] == [
        ("raw · tfidf / tfidf[analyzer=char] · svm", 3),
        ("raw · text · guess", 3),
        ("raw · text · fragile", 2),
    ]
    assert not standings(compared[:1])


@pytest.mark.parametrize("seed", range(30))
def test_short_names_differ_and_hide_no_option(seed):
    draw = random.Random(seed)
    values = {"C": ["0.3", "1"], "class_weight": ["balanced"], "model": ["a[x=1]", "a[x=2]", f"b[y={'z' * 50}]"]}
    chosen = [[f"{key}={draw.choice(each)}" for key, each in values.items() if draw.random() < 0.8] for _ in range(4)]
    selectors = {f"svm[{','.join(options)}]" if options else "svm": options for options in chosen[: 1 + seed % 4]}
    names = Names(selectors)
    assert len({names[selector] for selector in selectors}) == len(selectors)
    for selector, options in selectors.items():
        shown = " ".join([names[selector], *names.legend([selector])])
        assert all(option in shown for option in options)
        assert ("…" in names[selector]) == (names[selector] != selector)


def test_shared_options_are_stated_once():
    names = Names(selectors := [f"svm[C={value},class_weight=balanced]" for value in (0.3, 1)])
    assert [names[each] for each in selectors] == ["svm[C=0.3,…]", "svm[C=1,…]"]
    assert names.legend() == ["Every svm[…] has class_weight=balanced."]


@pytest.mark.parametrize(
    "labels",
    [
        {"/srv/april/in/tickets.csv": "april/in/tickets.csv", "/srv/may/in/tickets.csv": "may/in/tickets.csv"},
        {"/srv/april/tickets.csv": "april/tickets.csv", "tickets.csv": "tickets.csv", "/srv/other.csv": "other.csv"},
        {"exported[path=/srv/a/m]": "exported[path=a/m]", "exported[path=/srv/b/m]": "exported[path=b/m]"},
        {"llm[api_key=one]": "llm[api_key=***] #1", "llm[api_key=two]": "llm[api_key=***] #2"},
    ],
)
def test_different_things_never_look_alike(labels):
    assert distinct(labels) == labels
