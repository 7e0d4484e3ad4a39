"""Side columns from a run, through an export, to predictions."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import benchbox
from benchbox import BenchboxError
from harness import Project, labelled_rows

NEW = [
    {"Body": "new plan", "Cost": 0.5, "Shop": "north"},
    {"Body": "new plan", "Cost": "9,5", "Shop": "South"},
    {"Body": "new plan", "Cost": None, "Shop": "Moon"},
]


def orders():
    """The cost gives the label, and the text says nothing of it."""
    costs = np.random.default_rng(0).uniform(0, 10, 200)
    return pd.DataFrame(
        {
            "Body": [row["text"] for row in labelled_rows(200)],
            "Queue": np.where(costs > 5, "dear", "cheap"),
            "Cost": ["" if at % 25 == 0 else f"{cost:.1f}".replace(".", ",") for at, cost in enumerate(costs)],
            "Shop": ["North", "South"] * 100,
        }
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A folder with a run on side columns, its winner exported as `router`, and what the run printed."""
    project = Project(tmp_path_factory.mktemp("shop"))
    orders().to_csv(project.folder / "orders.csv", sep=";", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        dataset = "orders.csv[label=Queue,columns=(cost,shop)]"
        done = project("run", "-d", dataset, "-m", "naive-bayes", "-m", "word-overlap", "--jobs", 1)
        project("export", "router")
    return project, done.stdout + done.stderr


def test_a_run_uses_the_columns_and_says_which_pipelines_cannot(shop):
    project, said = shop
    rows = {(row["model"], row["split"]): row for row in project.leaderboard()}
    with_them, without = rows["naive-bayes", "test"], rows["word-overlap", "validation"]

    assert (with_them["side_columns"], without["side_columns"]) == ("Cost, Shop", "")
    assert float(with_them["accuracy"]) > 0.8 > float(without["accuracy"])
    assert "gets no side columns: raw · text · word-overlap" in " ".join(said.split())


def test_the_run_the_audit_and_the_report_warn_of_a_giveaway(shop):
    project, said = shop
    audit = project("data", "audit", "orders.csv[label=Queue,columns=(cost,shop)]").stdout
    for text in said, audit, (project.folder / "results/report.html").read_text().replace("&#39;", "'"):
        assert "'Cost' nearly gives the label away" in " ".join(text.split())
        assert "'Shop' nearly" not in text


def test_records_frames_and_files_get_the_same_predictions(shop):
    project, _ = shop
    router = benchbox.load(project.folder / "router")
    labels, scores = router.predict_with_scores(NEW)
    pd.DataFrame(NEW).rename(columns=str.upper).to_csv(project.folder / "new.csv", index=False)
    from_file = pd.read_csv(io.StringIO(project("predict", "router", "new.csv", "--keep", "shop").stdout))

    assert labels[:2] == ["cheap", "dear"]
    np.testing.assert_array_equal(router.predict_with_scores(pd.DataFrame(NEW).convert_dtypes())[1], scores)
    np.testing.assert_allclose(from_file[["probability:cheap", "probability:dear"]], scores, atol=1e-6)
    assert list(from_file["shop"]) == ["north", "South", "Moon"]


def test_an_absent_column_is_refused(shop):
    project, _ = shop
    router = benchbox.load(project.folder / "router")
    for given in [{"Body": "new plan", "Shop": "North"}], pd.DataFrame(NEW).drop(columns="Cost"), ["new plan"]:
        with pytest.raises(BenchboxError, match=r"(lacks|trained on) 'Cost'"):
            router.predict(given)
    project.write("short.csv", "Body,Shop\nnew plan,North\n")
    assert "short.csv lacks 'Cost'" in project("predict", "router", "short.csv", status=2).stderr


def test_the_export_is_data_that_loads_without_scikit_learn_or_pandas(shop):
    router = shop[0].folder / "router"
    code = f"import sys, benchbox; benchbox.load(sys.argv[1]).predict({NEW}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, router], capture_output=True, text=True, check=True).stdout
    assert json.loads((router / "pipeline.json").read_text())["pickled"] == []
    assert not {"sklearn", "pandas"} & set(modules.split())


def test_the_probes_notice_a_change_in_how_columns_are_read(shop, monkeypatch):
    monkeypatch.setattr("benchbox.data.side_columns.Column.codes", lambda _, cells: np.full(len(cells), -1))
    with pytest.raises(BenchboxError, match="has changed since"):
        benchbox.load(shop[0].folder / "router")


def test_models_that_featurise_for_themselves_get_the_columns(project):
    members = "pipeline[featuriser=tfidf,model=naive-bayes],pipeline[featuriser=habits,model=logreg]"
    dataset = benchbox.read_dataset(orders(), label="Queue", columns=["Cost", "Shop"])
    board = benchbox.run(datasets=dataset, models=f"best[model=blend[model=({members})]]", jobs=1)

    assert set(board["side_columns"]) == {"Cost, Shop"}
    assert board["accuracy"].min() > 0.8
    (kept,) = (project.folder / "results/models").iterdir()
    router = benchbox.load(kept)
    assert router.predict(NEW)[:2] == ["cheap", "dear"]
    assert all(step["probed"] for step in router.about["steps"])
    assert not router.about["pickled"]


def test_a_column_transformer_gets_a_dataframe_in_runs_and_exports(project):
    def model(text, number):
        parts = (
            (TfidfVectorizer(), text),
            (SimpleImputer(), [number]),
            (OneHotEncoder(handle_unknown="ignore"), ["Shop"]),
        )
        return make_pipeline(make_column_transformer(*parts), LogisticRegression())

    models = {"own-name": model("Body", "Cost"), "usual-name": model("text", "Cost"), "wrong": model("text", "Age")}
    dataset = benchbox.read_dataset(orders(), label="Queue", columns=["Cost", "Shop"])
    board = benchbox.run(datasets=dataset, models=models, jobs=1).query("split == 'validation'").set_index("model")

    assert board["accuracy"]["own-name"] == board["accuracy"]["usual-name"] > 0.9
    assert "asks for 'Age', but its table has 'text', 'Cost', 'Shop'" in board["error"]["wrong"]
    (kept,) = (project.folder / "results/models").iterdir()
    router = benchbox.load(kept)
    assert router.predict(NEW)[:2] == ["cheap", "dear"]
    assert all(step["probed"] for step in router.about["steps"])
