"""What must make a cell run again, and what must not."""

import os
import shutil
import sys

import pytest

import benchbox
from harness import labelled_rows

PLUGIN = """
    import os, pathlib
    import benchbox

    class Counted:
        def __init__(self, name):
            self.name = name
        def fit(self, texts, labels):
            import late_helper
            with open(os.environ["FITS"], "a") as log:
                print(self.name, file=log)
            if self.name == "declares 5" and pathlib.Path(os.environ["FITS"] + ".fail").exists():
                raise RuntimeError("not today")
            self.label = sorted(set(labels))[late_helper.CHOICE]
        def predict(self, texts):
            return [self.label] * len(texts)

    @benchbox.hookimpl
    def benchbox_models():
        return [
            benchbox.Model("declares", lambda a=0, b=0: Counted(f"declares {a}"), ("text",), requires=["fakelib"]),
            benchbox.Model("silent", lambda: Counted("silent"), accepts=("text",)),
        ]
"""
BOTH = ["declares 0", "silent"]


class Bench:
    def __init__(self, project):
        self.project, self.log = project, project.folder / "fits"

    def install(self, name, version):
        for old in self.project.folder.glob(f"site/{name}-*.dist-info"):
            shutil.rmtree(old)
        metadata = f"Name: {name}\nVersion: {version}\n"
        return self.project.write(f"site/{name}-{version}.dist-info/METADATA", metadata).parent

    def fits(self, *more, data="data.csv", plugin="code/plugin.py", models=("declares", "silent"), status=0):
        """The models that a run fitted."""
        self.log.write_text("")
        flags = [flag for model in models for flag in ("-m", model)] + (["--plugin", plugin] if plugin else [])
        self.project("run", "-d", data, "--protocol", "holdout", "--jobs", 1, *flags, *more, status=status)
        return sorted(self.log.read_text().splitlines())


@pytest.fixture
def bench(project, monkeypatch):
    """A project whose two models have been fitted once."""
    bench = Bench(project)
    monkeypatch.setenv("FITS", str(bench.log))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"), prepend=os.pathsep)
    bench.install("fakelib", "1.0")
    project.write("code/plugin.py", PLUGIN)
    project.write("code/late_helper.py", "from deep.inside import CHOICE")
    project.write("code/deep/inside.py", "CHOICE = 0")
    project.write_csv()
    assert bench.fits() == BOTH
    return bench


def test_the_same_command_fits_nothing_and_writes_the_same_leaderboard(bench, project):
    before = (project.folder / "results/leaderboard.csv").read_bytes()
    assert bench.fits() == []
    assert (project.folder / "results/leaderboard.csv").read_bytes() == before


def test_how_and_where_it_runs_change_no_key(bench, project, monkeypatch):
    assert bench.fits("--jobs", 2, "--timeout", 500, "--memory", "2GB", "--out", "elsewhere") == []
    assert bench.fits(models=("silent", "declares")) == []
    shutil.copytree(project.folder / "code", project.folder / "moved")
    shutil.copy(project.folder / "data.csv", project.folder / "moved/renamed.csv")
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    assert bench.fits(data="moved/renamed.csv", plugin="moved/plugin.py") == []


def test_nor_does_saving_the_same_data_another_way_or_an_unrelated_script(bench, project):
    data = project.folder / "data.csv"
    data.write_bytes(data.read_bytes().replace(b",", b";").replace(b"\n", b"\r\n"))
    project.write("code/scratch.py", "print('nothing imports this')")
    assert bench.fits() == []


def test_a_new_model_or_parameter_fits_only_its_own_cells(bench):
    assert bench.fits(models=("declares", "silent", "declares[a=1,b=2]")) == ["declares 1"]
    assert bench.fits(models=("declares[b=2, a=1]",)) == []


def test_a_new_seed_fits_again(bench):
    assert bench.fits("--seed", 1) == BOTH


@pytest.mark.parametrize("column", ["text", "label"])
def test_edited_data_fits_again_though_its_size_and_time_are_the_same(bench, project, column):
    data, rows = project.folder / "data.csv", labelled_rows()
    before = data.stat()
    rows[0][column] = {"text": rows[0]["text"][::-1], "label": "tech"}[column]
    project.write_csv(rows=rows)
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert data.stat().st_size == before.st_size
    assert bench.fits() == BOTH


@pytest.mark.parametrize("module", ["plugin.py", "late_helper.py", "deep/inside.py"])
def test_edited_code_fits_again(bench, project, module):
    with (project.folder / "code" / module).open("a") as source:
        source.write("\nCHOICE = 1\n")
    assert bench.fits() == BOTH


def test_a_helper_edited_between_two_calls_in_one_process_is_read_again(project, monkeypatch):
    monkeypatch.setenv("FITS", "fits")
    monkeypatch.setattr(sys, "path", list(sys.path))
    project.write(
        "plugin.py",
        PLUGIN.replace("late_helper.CHOICE", "CHOICE").replace(
            "import benchbox", "import benchbox\n    from late_helper import CHOICE"
        ),
    )
    rows = [row for n, row in enumerate(labelled_rows(300)) if row["label"] == "food" or n % 6 == 1]
    for choice, accuracy in [(0, 2 / 3), (1, 1 / 3)]:
        project.write("late_helper.py", f"CHOICE = {choice}")
        board = benchbox.run(
            datasets=project.write_csv(rows=rows), models="silent", plugins="plugin.py", protocol="holdout"
        )
        assert board.accuracy[0] == pytest.approx(accuracy)
    del sys.modules["late_helper"]


def test_any_module_of_an_installed_package_counts(bench, project):
    shutil.copytree(project.folder / "code", project.folder / "site/theirs")
    project.write("site/theirs/__init__.py", PLUGIN.replace("import late_helper", "from theirs import late_helper"))
    project.write("site/theirs/late_helper.py", "CHOICE = 0")
    (bench.install("theirs", "1.0") / "entry_points.txt").write_text("[benchbox]\ntheirs = theirs\n")
    assert bench.fits(plugin=None) == BOTH
    assert bench.fits(plugin=None) == []
    project.write("site/theirs/late_helper.py", "CHOICE = 1")
    assert bench.fits(plugin=None) == BOTH


def test_a_library_upgrade_fits_again_what_may_use_it(bench):
    bench.install("fakelib", "1.1")
    assert bench.fits() == BOTH
    bench.install("otherlib", "1.0")
    assert bench.fits() == ["silent"]


def test_a_failure_is_not_cached(bench, project):
    trap = project.write("fits.fail", "")
    assert bench.fits(models=["declares[a=5]"], status=1) == ["declares 5"]
    trap.unlink()
    assert bench.fits(models=["declares[a=5]"]) == ["declares 5"]


def test_an_edited_file_of_groups_changes_the_labels(project):
    selector = project.write_csv() + "[groups=groups.csv]"
    for sport, accuracy in [("Leisure", 2 / 3), ("sport", 1 / 3)]:
        project.write("groups.csv", f"Label;Group\nFOOD;leisure\nsport;{sport}\ntech;work\n")
        project("run", "-d", selector, "-m", "majority", "--protocol", "holdout")
        assert float(project.leaderboard()[0]["accuracy"]) == pytest.approx(accuracy, abs=1e-6)
    project.write("groups.csv", "label,group\nfood,leisure\n")
    assert "no group for 2 labels" in project("run", "-d", selector, status=2).stderr


@pytest.mark.parametrize(("version", "message"), [("2", "later Benchbox"), ("0", "no Benchbox"), ("v2", "no Benchbox")])
def test_a_file_of_groups_in_another_format_is_refused(project, version, message):
    project.write("groups.csv", f"label,group,format\nfood,a,{version}\nsport,a,1\ntech,b,\n")
    assert message in project("run", "-d", project.write_csv() + "[groups=groups.csv]", status=2).stderr


def test_a_dataset_that_names_no_files_is_read_on_every_run(project):
    project.write(
        "source.py",
        """
        import benchbox

        def tickets():
            import pandas
            return pandas.read_csv("data.csv")

        @benchbox.hookimpl
        def benchbox_datasets():
            return [benchbox.Dataset("tickets", tickets)]
        """,
    )
    for count in 60, 120:
        project.write_csv(rows=labelled_rows(count))
        project("run", "--plugin", "source.py", "-d", "tickets", "-m", "majority", "--protocol", "cv")
        assert project.leaderboard()[0]["n_eval"] == str(count)


def test_vectors_that_need_no_learning_are_made_once_and_score_the_same(project):
    project.write(
        "lengths.py",
        """
        import pathlib
        import numpy as np
        import benchbox

        class Lengths:
            def fit(self, texts, labels=None):
                return self
            def transform(self, texts):
                with pathlib.Path(__file__).with_name("made").open("a") as log:
                    print(len(texts), file=log)
                return np.array([[text.count(letter) for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts])

        @benchbox.hookimpl
        def benchbox_featurisers():
            return [benchbox.Featuriser(n, Lengths, "dense", learns=n == "plain") for n in ("plain", "shared")]
        """,
    )
    arguments = ["run", "--plugin", "lengths.py", "-d", project.write_csv(), "-m", "svm", "--protocol", "cv[folds=3]"]
    project(*arguments, "-f", "shared")
    assert sum(map(int, (project.folder / "made").read_text().split())) == 120
    project(*arguments, "-f", "plain")
    assert len({row["macro_f1"] for row in project.leaderboard()}) == 1
