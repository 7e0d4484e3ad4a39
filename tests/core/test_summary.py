"""What a run prints, however much it ran."""

from dataclasses import replace
from pathlib import Path

import pytest

import benchbox_classify
from benchbox.cli.summary import show_results
from benchbox.results.leaderboard import leaderboard
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.study.runner import Finished
from invented_records import record


@pytest.fixture
def summary(capsys):
    def summary(records, claims=(), **fields):
        rows = leaderboard(records, {})
        datasets = {row["dataset"]: DatasetInfo() for row in rows}
        studies = [StudyRun(name, "now", datasets=datasets) for name in {row["study"] for row in rows}]
        finished = Finished(rows, list(claims), studies, records, Path("report.html"), all_rows=rows, **fields)
        show_results(finished, Path("results"), benchbox_classify.benchbox_tasks())
        return capsys.readouterr().out

    return summary


@pytest.mark.parametrize(("studies", "datasets", "models"), [(1, 1, 60), (1, 5, 5), (4, 2, 8)])
def test_it_fits_a_screen_and_starts_with_the_answer(summary, studies, datasets, models):
    grid = [record(f"m{n}", 3 * n, dataset=f"d{at}", fit_s=1) for n in range(models) for at in range(datasets)]
    names = [f"study{n}" for n in range(studies)]
    records = [replace(each, identity=replace(each.identity, study=name)) for name in names for each in grid]
    claim = {"claim": "It holds", "published": 0.5, "measured": 0.4, "note": ""}
    claims = [claim | {"study": name, "verdict": word} for name in names for word in ["differs", "reproduced"] * 10]
    lines = summary(records, claims).splitlines()
    assert len(lines) <= 45
    assert "raw · text · m0" in "".join(lines[:4])
    assert "  study0: 10 differs, 10 reproduced" in lines
    assert "benchbox " in lines[-1]


def test_one_short_name_means_one_thing_throughout(summary):
    featurisers = {
        "one": "counts[max_features=10000,binary=True]",
        "two": "counts[max_features=5000,stop_words=english]",
    }
    printed = summary([record("svm", 9, dataset=name, featuriser=each, fit_s=1) for name, each in featurisers.items()])
    assert all(f"raw · {each} · svm scores" in printed for each in featurisers.values())


def test_rows_that_fail_alike_share_a_line(summary):
    failed = [replace(record(f"m{n}", 0), status="failed", error="It broke.", scores={}) for n in range(40)]
    [line] = [line for line in summary(failed).splitlines() if "It broke." in line]
    assert "raw · text · m0 and 39 more" in line


def test_candidates_that_a_budget_stopped_are_no_trouble(summary):
    stopped = replace(record("slow", 0), status="skipped", error="Stopped after 9 s.", scores={})
    printed = summary([record("quick", 9, fit_s=1), stopped])
    assert "Stopped to keep within the budget: 1 candidate." in printed
    assert "Needs attention" not in printed


def test_only_a_default_run_points_to_the_budget(project):
    flags = "run", "-d", project.write_csv(), "--jobs", 1
    assert "--budget 15m" in project(*flags).stdout
    assert "--budget" not in project(*flags, "-m", "majority").stdout
