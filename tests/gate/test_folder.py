"""An output folder loses nothing: no file of the user's, no row, and no verdict."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import benchbox
from benchbox import BenchboxError
from harness import labelled_rows

RUN = ("run", "-d", "data.csv", "-m", "word-overlap", "-m", "majority", "--jobs", 1)
STUDY = """
    publication = "A paper"
    metric = "accuracy"
    corpora.main = { own = "data.csv", rows = 120 }
    grids = [{ models = ["word-overlap", "majority"] }]
    claims = [{ claim = "A third", of = { model = "majority" }, equals = 0.33, tolerance = 0.1 }]
"""


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("claims.csv", "text,label\nIt broke,fault\n"),
        ("claims.csv", "study,claim\n"),
        ("leaderboard.csv", "id,study,status\n1,trial,open\n"),
        ("leaderboard.csv", "player,points\n"),
        ("report.html", "<title>My report</title>"),
        ("studies/custom.json", '{"format": 1, "patients": 3}'),
        ("figures", "a list"),
        ("logs", "a diary"),
    ],
)
def test_a_run_refuses_to_replace_a_users_file_before_any_work(project, command, name, content):
    project.write(name, content)
    before = files_in(project.folder)
    with pytest.raises(BenchboxError, match=name):
        command(*RUN, "--out", ".")
    assert files_in(project.folder) == before


def test_a_users_files_beside_the_results_stay(project, command):
    command(*RUN)
    project.write("results/studies/notes.json", '"mine"')
    for name in "records/.writable", "records/mine.npz", "figures/mine.svg", "logs/mine.log":
        project.write(f"results/{name}", "mine")
    next(project.folder.glob("results/figures/*-scores.svg")).write_text("mine")
    theirs = {path: content for path, content in files_in(project.folder).items() if content.strip(b'"') == b"mine"}
    assert "-scores.svg" in command(*RUN)
    assert len(theirs) == 6
    assert theirs.items() <= files_in(project.folder).items()


def test_a_log_replaces_only_a_log(project, command):
    failing = ("run", "-d", "data.csv", "-f", "tfidf[min_df=999]", "-m", "naive-bayes", "--jobs", 1)
    command(*failing, status=1)
    theirs = project.write(f"results/{project.leaderboard()[0]['log']}", "mine")
    for _ in range(2):
        command(*failing, status=1)
    assert theirs.read_text() == "mine"
    assert "min_df" in Path("results", project.leaderboard()[0]["log"]).read_text()
    assert len(list(theirs.parent.iterdir())) == 2


def test_report_and_groups_replace_only_their_own_files(project, command):
    command(*RUN)
    command("groups")
    command("groups")
    for words, name in [("report", "report.html"), *(("groups", f"groups/{each.name}") for each in groups_files())]:
        path = Path("results", name)
        ours = path.read_bytes()
        path.write_text("label,group\nfood,mine\n")
        with pytest.raises(BenchboxError, match=name):
            command(words)
        assert path.read_text() == "label,group\nfood,mine\n"
        path.write_bytes(ours)


def groups_files():
    files = list(Path("results/groups").iterdir())
    assert len(files) == 3
    return files


def test_tables_that_a_spreadsheet_saved_again_are_still_ours(project, command):
    command(*RUN)
    for path in Path("results/leaderboard.csv"), Path("results/claims.csv"):
        header, _, rows = path.read_text().replace(",", ";").partition("\n")
        path.write_text('"' + header.replace(";", '";"') + '"\n' + rows, encoding="utf-8-sig", newline="\r\n")
    command(*RUN)
    assert len(project.leaderboard()) == 3


def test_another_protocol_replaces_no_row_and_keeps_its_ids(project, command):
    def ids(protocol, out="results"):
        command(*RUN, "--protocol", protocol, "--out", out)
        return {row["id"] for row in project.leaderboard(out) if row["latest"] == "True"}

    protocols = "select", "holdout", "holdout[test_size=0.5]", "select[test_size=0.5]"
    first = [ids(protocol) for protocol in protocols]
    assert first[0] == {"r0e08224dd7c", "rf2f28cc84b6", "r3388f767254"}  # As the first release gave them.
    assert len(project.leaderboard()) == len(set().union(*first)) == 3 + 2 + 2 + 3
    command("groups")
    assert [ids(protocol) for protocol in reversed(protocols)] == first[::-1]
    assert ids("holdout", "fresh") & first[0]


@pytest.mark.parametrize(
    "flags",
    [
        ("-m", "majority"),
        ("--protocol", "select[test_size=0.5]"),
        ("--quick",),
        ("-d", "other.csv"),
        ("--seed", 1),
        ("--metric", "macro_f1"),
    ],
)
def test_a_variation_keeps_a_studys_verdicts_and_the_rows_behind_them(project, command, flags):
    project.write("mine.toml", STUDY)
    project.write_csv("other.csv", labelled_rows(90))
    command("run", "mine.toml", "--jobs", 1)
    [verdict], records = project.claims(), files_in(Path("results/records"))
    ids = {row["id"] for row in project.leaderboard()}
    assert verdict["verdict"] == "reproduced"

    sizes = set()
    for _ in range(2):
        assert "is a variation of mine" in command("run", "mine.toml", *flags, "--jobs", 1)
        [kept] = project.claims()
        assert kept | {"note": verdict["note"]} == verdict
        assert kept["note"].startswith("From an earlier run")
        assert records.items() <= files_in(Path("results/records")).items()
        assert all((row["latest"] == "False") == (row["id"] in ids) for row in project.leaderboard())
        sizes.add(len(project.leaderboard()))
    assert len(sizes) == 1
    assert "From an earlier run" in Path("results/report.html").read_text("utf-8")
    assert "From an earlier run" in command("report", "--markdown")

    command("run", "mine.toml")
    assert project.claims() == [verdict]
    assert {row["id"] for row in project.leaderboard() if row["latest"] == "True"} == ids


def test_after_a_variation_the_gate_and_exports_follow_the_latest_run(project, command):
    project.write("mine.toml", STUDY)
    command("run", "mine.toml", "--jobs", 1)
    command("check", "--baseline", "baseline.csv", "--update")
    board = benchbox.run("mine.toml", models="majority", jobs=1)
    assert [claim["verdict"] for claim in board.attrs["claims"]] == ["not run"]
    assert "1 left over" in command("check", "--baseline", "baseline.csv", status=1)
    command("export", "exported")
    assert json.loads(Path("exported/pipeline.json").read_text())["row"] in set(board.id)


def test_the_studys_own_corpus_replaces_a_stand_ins_verdicts(project, command):
    project.write("mine.toml", STUDY)
    command("run", "mine.toml", "-d", project.write_csv("other.csv", labelled_rows(90)), "--jobs", 1)
    assert "variation" not in command("run", "mine.toml", "-d", "other.csv")
    assert "variation" not in command("run", "mine.toml", "-d", project.write_csv("copy.csv"), "--jobs", 1)
    assert [claim["verdict"] for claim in project.claims()] == ["reproduced"]


READING_PLUGIN = """
    import benchbox
    open("data.csv").close()
    benchbox_metrics = benchbox.hookimpl(lambda: [benchbox.Metric("none", lambda true, predicted: 0)])
"""
WINDOWS = """
    import os, sys
    sys.modules["fcntl"] = sys.modules["resource"] = None
    import benchbox, benchbox.api, benchbox.cli, benchbox.recommending
    sys.platform = "win32"
    del os.O_ACCMODE
    for call in lambda: benchbox.run(datasets="data.csv"), lambda: benchbox.recommender("data.csv"):
        try:
            call()
        except benchbox.BenchboxError as error:
            print(error)
    benchbox.cli.main()
"""


def test_windows_is_told_to_use_wsl(project):
    project.write("mine.py", READING_PLUGIN)
    words = "run", "-d", project.write_csv(), "--plugin", "mine.py"
    done = subprocess.run([sys.executable, project.write("script.py", WINDOWS), *words], capture_output=True, text=True)
    assert done.stdout.count("On Windows, use WSL.") == 2, done.stderr
    assert done.returncode == 2
    assert done.stderr.endswith("Error: Benchbox needs Linux or macOS to run. On Windows, use WSL.\n")
