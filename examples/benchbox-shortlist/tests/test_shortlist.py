import csv
import subprocess
import sys
from pathlib import Path

import benchbox
from benchbox.testing import assert_conforms


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "benchbox", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_keeps_the_contract():
    assert_conforms("benchbox-shortlist")


def test_its_rows_are_ranked_reported_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = benchbox.run(datasets="sample", models="likeliest[alpha=[0.1,1000]]", protocol="longest")
    assert list(board["split"]) == ["validation", "validation", "test"]
    assert list(board["model"]) == ["likeliest[alpha=0.1]", "likeliest[alpha=1000]", "likeliest[alpha=0.1]"]
    assert (board["hit_rate"] > board["reciprocal_rank"]).all()
    assert board["p_vs_best"][1] < 0.05
    assert "Where the true label was" in Path("results/report.html").read_text()
    assert f"{board['hit_rate'][2]:.4f}" in command("leaders")

    command("export", "helper")
    Path("new.txt").write_text("The striker scored twice in the final\n")
    (row,) = csv.DictReader(command("predict", "helper", "new.txt").splitlines())
    assert len({row["label_1"], row["label_2"], row["label_3"]}) == 3


def test_help_lists_the_command():
    assert "Show the best row of each dataset" in command("--help")
