import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from typer.testing import CliRunner

import benchbox
from benchbox.cli import app
from packages import put_on_path

KINDS = ["dataset", "preprocessor", "featuriser", "model", "metric", "study"]
EXAMPLES = Path(__file__).parents[2] / "examples"


def new(*arguments):
    return CliRunner().invoke(app, ["plugin", "new", *arguments], catch_exceptions=False).stdout


def install_from_wheel(package, site):
    (wheel,) = WheelBuilder(str(package)).build(directory=str(site.with_name("wheels")), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)


def test_a_package_of_each_kind_installs_passes_its_tests_and_is_ranked(project, monkeypatch):
    for kind in KINDS:
        assert shlex.split(new(f"my-{kind}", "--kind", kind).splitlines()[-1])[:2] == ["benchbox", "run"]
        install_from_wheel(project.folder / f"my-{kind}", project.folder / "site")
    put_on_path(monkeypatch, project.folder / "site")
    folders = [f"my-{kind}/tests" for kind in KINDS]
    tested = subprocess.run([sys.executable, "-m", "pytest", *folders], capture_output=True, text=True)
    assert "6 passed" in tested.stdout, tested.stdout

    flags = [part for kind in KINDS[:5] for part in (f"--{kind}", f"my-{kind}")]
    project("run", "my-study", *flags, "-m", "majority", "--jobs", 1)
    first, second = project.leaderboard()
    assert [first[kind] for kind in KINDS] == [f"my-{kind}" for kind in KINDS]
    assert (float(first["my-metric"]), float(second["my-metric"])) == (1, 0)


def test_it_never_overwrites(project):
    project.write("mine/README.md", "Precious.")
    assert "already exists" in project("plugin", "new", "mine", status=2).stderr
    assert [path.read_text() for path in (project.folder / "mine").iterdir()] == ["Precious."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["svm"], "already a model"),
        (["text"], "package named benchbox_text"),
        (["accuracy", "--kind", "metric"], "already a metric"),
        (["2fast"], "Start with a letter"),
        (['a"b'], "cannot name"),
        (["mine", "--kind", "modle"], "Did you mean 'models'"),
    ],
)
def test_a_name_that_could_not_work_is_refused(project, arguments, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        new(*arguments)
    assert not list(project.folder.iterdir())


def test_the_examples_plan(project, monkeypatch):
    install_from_wheel(EXAMPLES / "benchbox-nbsvm", project.folder / "site")
    put_on_path(monkeypatch, project.folder / "site")
    shown = project("run", "nbsvm-baselines", EXAMPLES / "stemming.toml", "--dry-run").stdout
    assert "nbsvm" in shown
    assert "stemming" in shown
