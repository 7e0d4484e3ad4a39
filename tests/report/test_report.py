"""What the report's files hold, and `benchbox report`."""

import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

import benchbox
from benchbox._utils.spreadsheet import read_rows
from benchbox.results.folder import ResultsFolder
from benchbox.views.report import figures_of, write_report
from harness import Project, labelled_rows

METRIC = """
    import benchbox

    @benchbox.hookimpl
    def benchbox_metrics():
        return [benchbox.Metric("error_rate", lambda true, predicted: (true != predicted).mean(), lower_is_better=True)]
"""


def written(project):
    paths = [project.folder / "results/report.html", *project.folder.glob("results/figures/*")]
    return unescape("".join(path.read_text(encoding="utf-8") for path in paths))


def paste(project, command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shutil.rmtree(project.folder / "rerun", ignore_errors=True)
    subprocess.run(f"{command} --jobs 1", shell=True, check=True, cwd=project.folder, env=os.environ | {"PATH": path})
    return {row["split"]: row for row in project.leaderboard("rerun")}


def test_a_run_ends_with_a_report_that_is_safe_to_share(finished, details):
    assert "Report: results/report.html\n" in finished.printed
    text = written(finished)
    assert any(re.search(r"item\d", log.read_text()) for log in finished.folder.glob("results/logs/*.log"))
    assert not re.search(r"item\d|\b(soup|league|laptop)\b", text)
    assert "ValueError: <u>bad</u> row '…' in extra.py" in text
    assert finished.folder.name not in text
    assert details(finished).keys() == {row["id"] for row in finished.leaderboard()}


@pytest.mark.parametrize(
    "wanted",
    [{"split": "test", "shots": ""}, {"split": "test", "shots": "2"}, {"model": "two-groups"}],
    ids=["the winner's test", "few-shot", "clusters"],
)
def test_a_pasted_command_gives_the_rows_score(finished, details, wanted):
    """The study's seed is 3 but its split's is 0, and its paths start from its own folder."""
    row = next(row for row in finished.leaderboard() if wanted.items() <= row.items())
    again = paste(finished, details(finished)[row["id"]]["command"])[row["split"]]
    same = row["metric"], "ci_low", "ci_high", "n_train", "n_eval", "data_fingerprint"
    assert [again[name] for name in same] == [row[name] for name in same]


def test_an_absolute_path_is_not_shown_and_its_command_still_works(project, details):
    data = project.folder / project.write_csv()
    [row] = benchbox.run(datasets=data, models="naive-bayes", protocol="cv[folds=2]", seed=7, jobs=1).to_dict("records")
    assert project.folder.name not in written(project)
    again = paste(project, details(project)[row["id"]]["command"])["cv"]
    assert float(again["macro_f1"]) == pytest.approx(row["macro_f1"], abs=1e-6)

    project.write_csv(rows=labelled_rows(seed=1))
    assert "has changed" in project("report", "--examples").stderr
    assert not re.search(r"item\d", written(project))


def test_python_objects_get_no_command_and_the_sample_is_marked(project, details):
    from sklearn.dummy import DummyClassifier

    rows = benchbox.run(datasets="sample", models=["majority", DummyClassifier()], protocol="holdout", jobs=1)
    found = {row.model: details(project)[row.id] for row in rows.itertuples()}
    assert found["DummyClassifier"]["command"] is None
    assert found["majority"]["command"].startswith("benchbox run -d sample ")
    assert {each["source"] for each in found.values()} == {"sample"}
    assert "<strong>model-written" in written(project)
    assert "Invented data" in (project.folder / "results/figures/custom-sample-scores.svg").read_text()

    script = "import sys; from benchbox.cli import app; app(['report'], standalone_mode=False); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "benchbox.views.report" in imported
    assert not {"pandas", "pyarrow", "sklearn", "scipy", "matplotlib"} & set(imported)


def test_a_fault_in_the_report_costs_no_results(project):
    project.write("results/figures/custom-data-csv-scores.svg", "A drawing of my own")
    done = project("run", "-d", project.write_csv(), "-m", "majority", "-m", "random", "-f", "text", "--jobs", 1)
    assert "The report was not written" in done.stderr
    assert "Report:" not in done.stdout
    assert [row["status"] for row in project.leaderboard()] == ["ok"] * 3


def test_figures_are_files_and_only_stale_ones_of_ours_are_removed(copied):
    figures = copied.folder / "results/figures"
    kinds = {path.stem.partition("csv-")[2] for path in figures.iterdir()}
    assert kinds >= {"scores", "frontier", "frontier-latency", "heat-map", "training-loss", "learning", "latency"}
    assert kinds >= {"precision-recall", "reliability", "share-answered"}
    for path in figures.iterdir():
        assert ElementTree.parse(path).getroot().tag == "{http://www.w3.org/2000/svg}svg"
        assert path.read_text().partition("</style>")[2] in (copied.folder / "results/report.html").read_text()
    latency = next(figures.glob("*csv-latency.svg"))
    mine = shutil.copy(latency, figures / "mine.svg")
    folder = ResultsFolder("results")
    folder.record_path(folder.find("cosine-brute").id).unlink()
    assert "no record here are left out: 1." in write_report(folder).read_text()
    assert (latency.exists(), mine.exists()) == (False, True)


def test_a_notebook_gets_the_same_figures(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    drawn = {name: figure._repr_svg_() for name, figure in figures_of(ResultsFolder("results")).items()}
    assert drawn == {path.stem: path.read_text() for path in finished.folder.glob("results/figures/*")}


def test_a_page_of_limited_rows_reads_no_others_and_gives_the_same_answer(wide, project, details, monkeypatch):
    shutil.copytree(wide.folder / "results", project.folder / "results")
    published = ResultsFolder("results").publish()
    whole = write_report(ResultsFolder("results"), published).read_text()
    opened, load = set(), np.load
    monkeypatch.setattr(np, "load", lambda path: opened.add(path.stem) or load(path))
    limited = write_report(ResultsFolder("results"), published, most_rows=10).read_text()
    assert opened == details(project).keys()
    assert f"This page has {len(opened)} of the folder's 42 rows" in limited
    assert len(opened) < 15
    for part in r'<p class="score">.*?</p>', r'<p class="verdict">.*?</p>', r'standings">.*?</table>':
        assert re.findall(part, limited) == re.findall(part, whole) != []


def test_the_label_group_curve_is_drawn_while_it_matches_its_row(copied):
    copied("groups", "--groups", 2)
    folder, curve = ResultsFolder("results"), copied.folder / "results/groups/curve.csv"
    points = read_rows(curve)
    chosen = next(point for point in points if point["grouping"] == "chosen")
    assert f"chosen: 2 groups, accuracy {float(chosen['accuracy']):.4f}" in write_report(folder).read_text()
    assert len(list(copied.folder.glob("results/figures/*label-groups.svg"))) == 1
    for stale in [point | {"accuracy": 0.01} for point in points], [{"something": "else"}]:
        copied.write_csv(curve, stale)
        assert "Label groups" not in write_report(folder).read_text()


def test_a_new_metric_needs_no_training(copied):
    copied("report", "--plugin", copied.write("metric.py", METRIC))
    copied("report")
    rows = [row for row in copied.leaderboard() if row["accuracy"]]
    assert [float(row["error_rate"]) for row in rows] == pytest.approx(
        [1 - float(r["accuracy"]) for r in rows], abs=2e-6
    )
    assert "<button>error_rate</button>" in written(copied)
    folder = ResultsFolder("results")
    record = folder.records()[0]
    assert "class_scores" in record.read(folder.record_path(record.id), whole=True).result.arrays


def test_markdown_has_every_finished_row_and_keeps_text_as_text(copied):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(copied("report", "--markdown").stdout)
    assert set(re.findall(r"<(\w+)", page)) == {"h2", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert "<td>Guessing is <s>perfect</s> | [honestly](x)</td>" in unescape(page)
    for row in copied.leaderboard():
        assert row["id"] in page
        assert row["status"] != "ok" or f"{float(row[row['metric']]):.4f}" in page


def test_there_must_be_results(tmp_path):
    assert "There are no results" in Project(tmp_path)("report", status=2).stderr
    assert not (tmp_path / "results").exists()
