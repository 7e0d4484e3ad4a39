"""The study `suite`, and studies that take rivals as it does."""

import pytest

from benchbox_classify import GRID
from harness import labelled_rows

PLUGIN = """
    import benchbox

    def reader():
        from benchbox_baselines.overlap import WordOverlap

        return WordOverlap(False, None)

    @benchbox.hookimpl
    def benchbox_models():
        return [benchbox.Model("reader", reader, ("text",))]
"""


@pytest.fixture
def study(project):
    """A study on classes, ratings and sets of labels."""
    rows = labelled_rows(240)
    project.write_csv("topics.csv", rows)
    project.write_csv("stars.csv", [row | {"label": at % 3} for at, row in enumerate(rows)])
    tags = ["{label}", "{label}|urgent", "urgent", "{label}|late", "late"]
    project.write_csv("tags.csv", [row | {"label": tags[at % 5].format(**row)} for at, row in enumerate(rows)])
    grid = 'grids = [{datasets = ["topics.csv", "stars.csv", "tags.csv"]%s}]'
    return lambda models="": project.write("mine.toml", "format = 2\nopen_to_rivals = true\n" + grid % models)


def test_a_text_model_from_a_file_meets_the_studys_own_on_every_dataset(project, study):
    flags = "-m", "reader", "--plugin", project.write("reader.py", PLUGIN), "--jobs", 1
    summary = project("run", study(', models = "majority"'), *flags).stdout
    ran = {(row["dataset"], row["task"], row["model"]) for row in project.leaderboard() if row["status"] == "ok"}
    tasks = {"topics.csv": "classify", "stars.csv": "classify", "tags.csv": "multilabel"}
    assert ran == {(*each, model) for each in tasks.items() for model in ("reader", "majority")}
    assert "raw · text · reader has the best mean rank, 1.00. Of 2 datasets it wins 2, ties 0" in summary
    assert {row["model"] for row in project.leaderboard() if row["baseline"]} == {"majority"}


def test_a_model_of_another_task_meets_its_defaults_where_the_labels_allow(project, study):
    done = project("run", study(), "-m", "ridge-regression[alpha=7]", "--dry-run")
    assert "Left out, since they do not fit ridge-regression: topics.csv, tags.csv." in done.stderr
    cells = [line.split() for line in done.stdout.splitlines() if "  raw  " in line]
    assert {(cell[0], cell[4]) for cell in cells} == {("stars.csv", "regress")}
    assert {"ridge-regression[alpha=7]", "mean"} < {cell[3] for cell in cells}
    assert "one task at a time" in project("run", study(), "-m", "mean", "-m", "svm", "--dry-run", status=2).stderr


def test_suite_runs_the_default_grid_but_is_no_part_of_all(project):
    plan = project("run", "suite", "--quick", "-m", "word-overlap", "--dry-run").stdout
    assert all(model.partition("[")[0] in plan for _, models in GRID for model in [*models, "word-overlap"])
    assert "suite" not in project("run", "--all", "--quick", "--dry-run").stdout
