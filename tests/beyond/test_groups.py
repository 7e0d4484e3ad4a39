import random
import shutil
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchbox._utils.spreadsheet import read_rows
from benchbox.results.records import Record
from benchbox_classify.groups.grouping import groupings
from harness import Project, labelled_rows

TWINS = {"food": ("food & drink", "$\\meals$"), "sport": ("sport", "<games>"), "tech": ("tech", "技術")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run on six classes, which are three topics each split at random."""
    project, draw = Project(tmp_path_factory.mktemp("groups")), random.Random(0)
    project.write_csv(rows=[row | {"label": draw.choice(TWINS[row["label"]])} for row in labelled_rows(1500)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        project("run", "-d", "data.csv", "-m", "naive-bayes", "--jobs", 1)
    return project.folder


@pytest.fixture
def run(project, finished):
    shutil.copytree(finished, project.folder, dirs_exist_ok=True)
    return project


def found(project):
    members = {}
    for row in read_rows(project.folder / "results/groups/groups.csv"):
        members.setdefault(row["group"], set()).add(row["label"])
    return set(map(frozenset, members.values()))


def row_on(project, split, dataset="data.csv"):
    return next(row for row in project.leaderboard() if (row["split"], row["dataset"]) == (split, dataset))


def test_it_finds_the_twins_and_a_dataset_takes_them(run):
    run("groups")
    assert found(run) == set(map(frozenset, TWINS.values()))
    curve = {int(row["groups"]): row for row in read_rows(run.folder / "results/groups/curve.csv")}
    assert list(curve) == [6, 5, 4, 3, 2]
    assert curve[6]["accuracy"] == row_on(run, "test")["accuracy"]
    assert float(curve[3]["accuracy_low"]) > float(curve[6]["accuracy_high"])
    assert float(curve[3]["bits"]) == pytest.approx(np.log2(3), abs=0.01)
    drawn = {each.text for each in ElementTree.parse(run.folder / "results/groups/classes.svg").iter()}
    assert {label for twins in TWINS.values() for label in twins} <= drawn

    run("run", "-d", grouped := "data.csv[groups=results/groups/groups.csv]", "-m", "naive-bayes", "--jobs", 1)
    assert float(row_on(run, "test", grouped)["accuracy"]) > float(curve[6]["accuracy_high"])


def test_test_rows_do_not_shape_the_groups(run):
    path = run.folder / "results/records" / f"{row_on(run, 'test')['id']}.npz"
    record = Record.read(path, whole=True)
    np.random.default_rng(0).shuffle(record.result.arrays["true"])
    record.write(path)
    run("groups")
    assert found(run) == set(map(frozenset, TWINS.values()))


def test_it_compares_with_given_groups(run):
    lines = [f"{label},{side}" for twins in TWINS.values() for side, label in zip("xy", twins, strict=True)]
    run.write("mine.csv", "\n".join(["label,group", *lines]))
    assert "chosen - given" in run("groups", "--against", "mine.csv").stdout
    points = {row["grouping"]: row for row in read_rows(run.folder / "results/groups/curve.csv")}
    assert points["chosen"]["groups"] == points["given"]["groups"] == "2"
    assert float(points["chosen"]["accuracy_low"]) > float(points["given"]["accuracy_high"])


def test_it_compares_with_a_row_whose_near_copies_are_joined_differently(run):
    tested = row_on(run, "test")["id"]
    run("run", "-d", "data.csv", "-m", "logreg", "--jobs", 1)
    (rival,) = {row["id"] for row in run.leaderboard() if row["split"] == "test"} - {tested}
    record = Record.read(path := run.folder / "results/records" / f"{rival}.npz", whole=True)
    record.result.arrays["units"] += 1
    record.write(path)
    assert "chosen - given" in run("groups", tested, "--against", rival).stdout


def test_bad_requests_name_the_remedy(run):
    assert "from 2 to 6" in run("groups", "--groups", 7, status=2).stderr
    assert "same rows" in run("groups", "--against", row_on(run, "validation")["id"], status=2).stderr
    (run.folder / "results/records" / f"{row_on(run, 'validation')['id']}.npz").unlink()
    assert "--protocol select" in run("groups", status=2).stderr


def test_a_price_on_information_keeps_large_classes_apart():
    confusion = np.array([[700, 300, 0, 0], [300, 700, 0, 0], [0, 0, 10, 0], [0, 0, 0, 10]])
    free, priced = (list(groupings(confusion, price))[1].tolist() for price in (None, 1))
    assert (free, priced) == ([0, 0, 1, 2], [0, 1, 2, 2])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(2, 7).flatmap(lambda size: arrays(np.int64, (size, size), elements=st.integers(0, 30))))
def test_each_grouping_merges_two_groups_of_the_last(confusion):
    ladder = list(groupings(confusion))
    assert [sorted(set(each)) for each in ladder] == [list(range(count)) for count in range(len(confusion), 0, -1)]
    for finer, coarser in pairwise(ladder):
        assert len(set(zip(finer, coarser, strict=True))) == len(set(finer))
