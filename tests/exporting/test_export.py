import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchbox
from benchbox._utils.spreadsheet import read_rows
from harness import Project, labelled_rows
from packages import install, put_on_path

AWKWARD = {"food": "=1+1", "sport": "-1", "tech": "NA"}
LIGHT = "-f", "text", "-m", "word-overlap", "--jobs", 1
PICKER = """
    class Picker:
        def fit(self, texts, labels): self.label = sorted(labels)[{}]
        def predict(self, texts): return [self.label] * len(texts)

    @benchbox.hookimpl
    def benchbox_models(): return [benchbox.Model("picker", Picker, accepts=("text",), requires=())]
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("original"))
    rows = [row | {"label": AWKWARD[row["label"]]} for row in labelled_rows()]
    (project.folder / "data.json").write_text(json.dumps(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        project("run", "-d", "data.json", "-m", "majority", "-m", "naive-bayes", "--jobs", 1)
        shutil.rmtree(project.folder / "cache")
        (project.folder / "data.json").unlink()
        project("export", "model")
    return project.folder / "model"


@pytest.fixture
def model(original, project):
    return Path(shutil.copytree(original, project.folder / "model"))


def about(folder):
    return json.loads(Path(folder, "pipeline.json").read_text())


def amend(folder, **changes):
    (folder / "pipeline.json").write_text(json.dumps(about(folder) | changes))


def test_the_tested_winner_is_exported_without_cache_or_data(model):
    assert (about(model)["model"], about(model)["split"]) == ("naive-bayes", "test")
    assert about(model)["scores"]["accuracy"]["value"] > 0.5
    assert {"python", "scikit-learn", "benchbox-text"} <= about(model)["versions"].keys()


def test_predict_keeps_labels_as_text_and_rows_in_line(model, project):
    project.write("new.csv", "id,Body\n1,bread soup oven\n2,\n3,goal match league\n4,chip cloud laptop\n")
    amend(model, versions=about(model)["versions"] | {"scikit-learn": "0.1"})
    done = project("predict", model, "new.csv[text=Body]")
    assert "scikit-learn 0.1 (now" in done.stderr
    cells = [line.split(",") for line in done.stdout.splitlines()]
    assert cells[0] == ["row", "label", "probability", "probability:-1", "probability:=1+1", "probability:NA"]
    assert [cells[row][:2] for row in (1, 3, 4)] == [["1", "'=1+1"], ["3", "-1"], ["4", "NA"]]
    for row in read_rows(project.write("out.csv", done.stdout)):
        assert row["probability"] == row[f"probability:{row['label']}"]
        assert sum(float(row[f"probability:{name}"]) for name in AWKWARD.values()) == pytest.approx(1, abs=1e-5)


def test_python_gets_labels_unchanged_and_is_told_of_bad_input(model):
    pipeline = benchbox.load(model)
    assert pipeline.predict(iter(["bread soup oven", "goal match league"])) == ["=1+1", "-1"]
    assert pipeline.predict([]) == []
    for texts, message in ("one text", "list of texts"), (["fine", None], "Text 1 is None"):
        with pytest.raises(benchbox.BenchboxError, match=message):
            pipeline.predict(texts)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text() | st.sampled_from(["bread soup", "goal", "chip cloud"]), max_size=5))
def test_any_text_gets_the_same_label_alone_as_in_a_batch(original, texts):
    pipeline = benchbox.load(original)
    assert pipeline.predict(texts) == [pipeline.predict([text])[0] for text in texts]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: amend(model, format=3), "later Benchbox"),
        (lambda model: amend(model, format="one"), "not a pipeline"),
        (lambda model: (model / "model/weights.npy").write_bytes(b"cut"), "Export it again"),
        (shutil.rmtree, "not a pipeline"),
    ],
)
def test_what_cannot_be_opened_says_why(model, damage, message):
    damage(model)
    with pytest.raises(benchbox.BenchboxError, match=message):
        benchbox.load(model)


def test_several_datasets_a_lost_cache_and_a_refit(project):
    first, second = project.write_csv("first.csv"), project.write_csv("second.csv", labelled_rows(90, seed=1))
    project("run", "-d", first, "-d", f"{second}[text=text]", "--protocol", "holdout", *LIGHT)
    asked = project("export", "model", status=2).stderr
    assert all(row["id"] in asked for row in project.leaderboard())
    shutil.rmtree(os.environ["BENCHBOX_CACHE"])

    project("export", "model", "-d", second)
    assert (about("model")["n_train"], about("model")["refitted_on_all_rows"]) == (72, False)
    project("export", "model", "-d", second, "--refit")
    assert (about("model")["n_train"], about("model")["refitted_on_all_rows"]) == (90, True)

    project.write("model/notes.txt", "Precious.")
    assert "Choose another place" in project("export", "model", "-d", first, status=2).stderr
    project.write_csv(first, labelled_rows(seed=2))
    assert "has changed" in project("export", "other", "-d", first, status=2).stderr


def test_a_plugins_version_is_recorded_and_changed_code_gets_no_old_scores(project, monkeypatch):
    put_on_path(monkeypatch, install(project.folder / "old", "acme", PICKER.format(0)))
    project("run", "-d", project.write_csv(), "-m", "picker", "--protocol", "cv[folds=2]", "--jobs", 1)
    project("export", "model")
    assert (about("model")["versions"]["acme"], about("model")["n_train"]) == ("1.0", 120)
    put_on_path(monkeypatch, install(project.folder / "new", "acme", PICKER.format(-1), version="2.0"))
    assert "acme 1.0 (now 2.0)" in project("predict", "model", "data.csv").stderr
    assert "no longer gives" in project("export", "other", "--refit", status=2).stderr


def test_predict_reads_the_columns_that_training_read(project):
    rows = [
        {"Text": "the same notice on every row", "Body": row["text"], "label": row["label"]} for row in labelled_rows()
    ]
    project("run", "-d", project.write_csv(rows=rows) + "[text=Body]", "-m", "naive-bayes")
    project("export", "model")
    project.write("new.csv", "text,body\ngoal match league,soup oven salt\n")
    assert project("predict", "model", "new.csv").stdout.splitlines()[1].startswith("1,food,")
    assert project("predict", "model", "new.csv[text=text]").stdout.splitlines()[1].startswith("1,sport,")


def test_an_earlier_runs_dataset_is_exported_and_predicts(project):
    for seed, name in enumerate(["first.csv", "second.csv"]):
        project("run", "-d", project.write_csv(name, labelled_rows(seed=seed)), "--protocol", "holdout", *LIGHT)
    assert "several datasets" in project("export", "model", status=2).stderr
    project.write("model/.DS_Store", "")
    project("export", "model", "-d", "./first.csv")
    assert about(project.folder / "model")["dataset"] == "first.csv"
    assert "Took text from 'text'" in project("predict", "model", "first.csv[label=label,split=false]").stderr
    with pytest.raises(benchbox.BenchboxError, match="one column"):
        benchbox.load(project.folder / "model").predict({"text": ["soup"]})


def test_a_worse_run_on_the_same_data_by_another_path_names_the_better_row(project):
    data = project.write_csv(rows=labelled_rows(300))
    project("run", "-d", data, "--protocol", "holdout", "-m", "svm")
    [better] = project.leaderboard()
    shown = project(
        "run", "-d", project.folder / data, "--protocol", "holdout", "-m", "majority", "-m", "random"
    ).stdout
    assert "The best pipeline is raw · tfidf · svm, from an earlier run." in shown
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("  best")] == [better["id"]]
    assert f"Row {better['id']} is significantly better" in project("export", "model").stderr


def test_predict_keeps_the_columns_asked_for(project, original):
    project.write("new.csv", "Ticket,label,text\n007,old,goal match league\n=8,,\n\n9,old,laptop cloud chip\n")
    project.write("out.csv", project("predict", original, "new.csv", "--keep", "ticket", "--keep", "label").stdout)
    rows = read_rows("out.csv")
    assert [(row["ticket"], row["label.original"]) for row in rows] == [("007", "old"), ("=8", ""), ("9", "old")]
    assert [row["label"] for row in rows[::2]] == ["-1", "NA"]
    assert not project("predict", original, "new.csv", "--keep", "tiket", status=2).stdout


def test_a_terminal_that_knows_only_ascii_stops_no_command(project, monkeypatch):
    data = project.write_csv(rows=[row | {"label": f"{row['label']}é"} for row in labelled_rows()])
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"food\xe9" in project("data", "audit", data).stdout
    project("run", "-d", data, *LIGHT)
    assert "word-overlap" in project("export", "model").stdout
    assert "é" in project("predict", "model", data).stdout


def test_a_folder_that_only_looks_like_an_export_is_not_replaced(project):
    project("run", "-d", project.write_csv(), *LIGHT)
    files = [project.write(f"theirs/{name}", '{"format": 1}') for name in ("pipeline.json", "model.pickle")]
    assert "did not export" in project("export", "theirs", status=2).stderr
    assert [file.read_text() for file in files] == ['{"format": 1}'] * 2


@pytest.mark.parametrize("name", ["model/state.json", "pipeline.json"])
def test_a_damaged_winner_is_never_exported_and_a_rerun_mends_it(project, name):
    run = "run", "-d", project.write_csv(), *LIGHT
    project(*run)
    [file] = project.folder.glob(f"results/models/*/{name}")
    whole = file.read_bytes()
    file.write_bytes(whole[:300] + bytes(100) + whole[400:])
    with pytest.raises(benchbox.BenchboxError):
        benchbox.load(*project.folder.glob("results/models/*"))
    project("export", "model")
    assert benchbox.load("model").predict(["soup"]) == ["food"]
    project(*run)
    assert file.read_bytes() == whole


def test_a_damaged_winner_from_the_first_release_is_fitted_again(project):
    shutil.copytree(Path(__file__).parents[1] / "formats/format-1", project.folder, dirs_exist_ok=True)
    project("export", "whole")
    [file] = project.folder.glob("results/models/*/model.pickle")
    assert Path("whole/model.pickle").read_bytes() == file.read_bytes()
    file.write_bytes(file.read_bytes()[:-20])
    project("export", "mended")
    texts = ["item0 item1 item3", "item2 item5 item8"]
    assert benchbox.load("mended").predict(texts) == ["leisure", "work"]


def test_an_export_holds_no_path_of_this_machine(project):
    plugin = project.write("code/picker.py", "\n    import benchbox" + PICKER.format(0))
    project("run", "-d", project.folder / project.write_csv(), "-m", "picker", "--plugin", plugin)
    project("export", "model")
    assert about("model")["dataset"] == "data.csv"
    assert not [file for file in Path("model").rglob("*.*") if str(project.folder).encode() in file.read_bytes()]


def test_the_list_of_datasets_to_choose_from_hides_credentials(project):
    plugin = """
        import benchbox
        from sklearn.naive_bayes import MultinomialNB

        @benchbox.hookimpl
        def benchbox_models():
            return [benchbox.Model("hosted", lambda api_key="": MultinomialNB())]
    """
    project.write("hosted.py", plugin)
    for seed, name in enumerate(["first.csv", "second.csv"]):
        data = project.write_csv(name, labelled_rows(seed=seed))
        project("run", "-d", data, "--plugin", "hosted.py", "-m", "hosted[api_key=hunter22]", "--protocol", "holdout")
    message = project("export", "model", status=2).stderr
    assert "hosted[api_key=***]" in message
    assert "hunter22" not in message
