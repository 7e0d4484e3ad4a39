"""The gate never passes on the results from before a run that did not finish."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import benchbox
from benchbox import BenchboxError
from execution.rig import wait_for
from harness import COMMAND

CHECK = ("check", "--baseline", "baseline.csv", "--out", "out")
STUDY = 'grids = [{ datasets = "data.csv", models = "majority" }]'


@pytest.fixture
def run(project, command):
    """Runs a study, in a folder that has passed the gate with two."""
    for name in "first", "second":
        project.write(f"{name}.toml", STUDY)
    project.write("bad.csv", "")
    project.write("broken.py", "def")
    project.write("interrupted.py", "raise KeyboardInterrupt")
    command("run", "first.toml", "second.toml", "--out", "out", "--jobs", 1)
    command(*CHECK, "--update")
    return lambda *words, status=0: command("run", *words, "--out", "out", status=status)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("first.toml -m majorty", None),
        ("frist.toml", None),
        ("first.toml -d bad.csv", None),
        ("first.toml --plugin broken.py", None),
        ("first.toml --plugin interrupted.py", 130),
        ("first.toml --modle svm", 2),
        ("first.toml --jobs many", 2),
    ],
)
def test_a_stopped_run_fails_the_gate_until_the_same_study_finishes(command, run, words, status):
    with suppress(BenchboxError):
        run(*words.split(), status=status)
    said = command(*CHECK, "--junit", "gate.xml", status=1)
    assert ("1 unfinished" in said, "--update" in said) == (True, False)
    assert "unfinished" in Path("gate.xml").read_text()
    with pytest.raises(BenchboxError, match="did not finish"):
        command(*CHECK, "--update")
    run("first.toml", "--dry-run")
    run("second.toml")
    command(*CHECK, status=1)
    run("first.toml")
    command(*CHECK)


def test_neither_a_dry_run_nor_help_counts(command, run):
    with pytest.raises(BenchboxError):
        run("first.toml", "-m", "majorty", "--dry-run")
    run("first.toml", "--dry-run", "--modle", status=2)
    run("--help")
    command(*CHECK)


def test_a_run_from_python_counts_and_a_name_like_no_study_waits_for_any_run(command, run):
    with pytest.raises(BenchboxError):
        benchbox.run("unheard-of", out="out")
    command(*CHECK, status=1)
    benchbox.run("second.toml", out="out")
    command(*CHECK)


def test_a_run_killed_while_it_loads_plugins_fails_the_gate(project, command, run):
    project.write("slow.py", "import pathlib, time\npathlib.Path('begun').touch()\ntime.sleep(600)")
    with subprocess.Popen([*COMMAND, "run", "first.toml", "--plugin", "slow.py", "--out", "out"]) as process:
        try:
            wait_for(Path("begun").exists)
        finally:
            process.kill()
    assert "1 unfinished" in command(*CHECK, status=1)


@pytest.mark.parametrize(("words", "gate"), [("run first.toml --out out", 1), ("list", 0)])
def test_ctrl_c_while_the_command_starts_is_no_traceback_and_stops_the_gate(project, command, run, words, gate):
    script = """
        import runpy, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press(event, arguments):
            if event == "import" and arguments[0] == "typer":
                signal.raise_signal(signal.SIGINT)
        sys.addaudithook(press)
        runpy.run_module("benchbox", run_name="__main__")
    """
    done = subprocess.run([sys.executable, project.write("script.py", script), *words.split()], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, b"", b"")
    command(*CHECK, status=gate)
