"""Exports and files of predictions, ranked with the rest."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error

import benchbox
from benchbox.commands import Registry, load_table, resolve_one
from harness import labelled_rows

FORMATS = Path(__file__).parents[1] / "formats"


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def score(model, dataset, task="classify"):
    """Ask a model about every row of a dataset, as a run's worker does."""
    registry = Registry.discover()
    evaluator = resolve_one(registry, benchbox.Task, task).build()
    with load_table(dataset) as table:
        rows = np.arange(len(table))
        result = resolve_one(registry, benchbox.Model, model).build().evaluate(task, evaluator, table, rows)
    result.arrays |= {"units": rows, "copies": rows}
    return result, {name: each.value for name, each in evaluator.scores(result).items()}


@pytest.fixture
def split(desk):
    if not Path("split").exists():
        desk.project("data", "split", desk.dataset, "split")
    return {name: read(f"split/{name}.csv") for name in ("train", "validation", "test")}


def test_the_split_is_the_runs_own(desk, split):
    board = desk.results.leaderboard.query("model == 'naive-bayes'").set_index("split")
    for name in "validation", "test":
        assert list(split[name]["row"]) == list(desk.results.predictions(board.loc[name, "id"])["row"])
    assert len(split["train"]) == board.loc["validation", "n_train"]
    every = pd.concat(split.values())
    assert sorted(every["Ticket"]) == sorted(row["Ticket"] for row in desk.rows if row["Body"])


def test_a_split_replaces_no_file_that_differs(desk, tmp_path):
    (tmp_path / "test.csv").write_text("mine")
    assert "holds other rows" in desk.project("data", "split", desk.dataset, tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("protocol", ["select", "select[refit=False]"])
def test_outsiders_are_ranked_fairly_in_any_grid(desk, split, tmp_path, protocol):
    held_out = pd.concat([split["test"], split["validation"]])
    answers = held_out["label"].str.upper().mask(held_out["row"].isin(split["test"]["row"][:3]), "spam")
    held_out[["Ticket"]].assign(answer=answers).sample(frac=1).to_csv(tmp_path / "theirs.csv", index=False)
    models = ["naive-bayes", "exported[path=router]", f"imported[path={tmp_path}/theirs.csv,key=Ticket]"]
    grid = {"featurisers": ["counts", "counts[binary=True]"], "models": models, "protocol": protocol}
    board = desk.run(**grid, out=tmp_path / "out")
    board["name"] = board["model"].str.partition("[")[0]
    assert list(board["name"]) == ["imported", "naive-bayes", "naive-bayes", "exported", "imported"]
    assert set(board["status"]) == {"ok"}
    tested, router = board.iloc[-1], board.iloc[-2]
    assert tested["accuracy"] == pytest.approx(1 - 3 / len(split["test"]))
    assert "no row has, which count as wrong: 'spam'" in tested["warning"]
    # The router was refitted with the validation rows.
    assert router["overlap"] == router["n_eval"]
    assert f"Not ranked. It trained on {router['n_eval']:.0f} of the" in router["warning"]
    assert pd.isna(router["p_vs_best"])
    assert not benchbox.Results(tmp_path / "out").compare(router["id"], board["id"][1]).attrs["is_fair"]


def test_an_export_cannot_win_on_rows_that_it_trained_on(desk, tmp_path):
    board = desk.run(models=["exported[path=router]", "majority"], out=tmp_path)
    assert board.set_index("split").loc["validation", "macro_f1"].is_monotonic_increasing
    assert board.query("split == 'test'")["model"].item() == "majority"
    results = benchbox.Results(tmp_path)
    assert (tmp_path / "report.html").exists()
    assert "not ranked" in list(results.check("results/leaderboard.csv").findings["verdict"])
    with pytest.raises(benchbox.BenchboxError, match="trained on rows that score it"):
        results.check(tmp_path / "baseline.csv", update=True)


def test_a_missing_key_stops_the_run(desk, split, tmp_path):
    split["validation"][["Ticket", "label"]][1:].to_csv(tmp_path / "theirs.csv", index=False)
    with pytest.raises(benchbox.BenchboxError, match=f"lacks Ticket '{split['validation']['Ticket'][0]}'"):
        desk.run(models=f"imported[path={tmp_path}/theirs.csv,key=Ticket]", out=tmp_path)


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ("id,prediction\na,x\nb,y\nb,y\nc,x\n", "key=id", "repeats id 'b'"),
        ("row,prediction\n1,x\n2,y\n3,x\n", "key=row", "lacks row '4'"),
        ("row,prediction\n1,x\n2,\n4,x\n", "key=row", "no prediction for row '2'"),
        ("shop,prediction\nLeeds,x\n", "key=shop", "Several of its rows have shop 'Leeds'"),
        ("row,prediction\n1,x\n", "key=id", "has no column 'id'"),
        ("ref,prediction\n1,x\n", "key=ref", "no column 'ref' to join"),
        ("row,label,bert\n1,x,y\n2,y,y\n4,x,y\n", "key=row", "Cannot tell which column"),
        ("row,prediction\n1,0\n2,1\n4,0\n", "key=row", "predicts '0', '1', but the labels are 'x', 'y'"),
        ("row,prediction,probability:x\n1,x,1\n2,y,0\n4,x,1\n", "key=row", "gives no score for"),
        ("row,prediction,probability:x\n1,x,1\n2,x,7\n4,x,1\n", "key=row", "'7', not a probability"),
    ],
)
def test_predictions_that_cannot_be_joined(project, predictions, options, message):
    project.write("data.csv", "id,text,label,shop\na,one,x,Leeds\nb,two,y,Leeds\nz,,x,Hull\nc,four,x,York\n")
    project.write("theirs.csv", predictions)
    with pytest.raises(benchbox.BenchboxError, match=message):
        score(f"imported[path=theirs.csv,{options}]", "data.csv")


@pytest.mark.parametrize(
    ("task", "labels", "predictions", "expected"),
    [
        ("classify", ["1", "2", "2"], ["1.0", "2.0", "1.0"], {"accuracy": 2 / 3}),
        ("classify", ["-up", "Down", "Down"], ["'-up", " down", "sideways"], {"accuracy": 2 / 3}),
        ("multilabel", ["a|b", "", "b"], ["['B', 'a']", "", "b|c"], {"exact_match": 2 / 3, "micro_f1": 6 / 7}),
        ("multilabel", ["a, b", "a", "c"], ["b|a", "a; c", "c"], {"exact_match": 2 / 3}),
        ("regress", ["1.5", "2", "4"], ["2,5", "2", "3,5"], {"mae": 0.5}),
    ],
)
def test_predictions_are_read_as_labels_are(project, task, labels, predictions, expected):
    pd.DataFrame({"text": ["one", "two", "three"], "label": labels}).to_csv("data.csv", index=False)
    pd.DataFrame({"Row": [1.0, 2.0, 3.0], "Prediction": predictions})[::-1].to_csv("theirs.csv", sep=";")
    scores = score("imported[path=theirs.csv]", "data.csv", task)[1]
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_what_predict_writes_can_be_imported(desk, tmp_path):
    (tmp_path / "theirs.csv").write_text(desk.project("predict", "router", "tickets.csv").stdout)
    imported = score(f"imported[path={tmp_path}/theirs.csv]", desk.dataset)[1]
    assert "log_loss" in imported
    assert imported == pytest.approx(score("exported[path=router]", desk.dataset)[1], abs=1e-3)


def test_the_best_few_classes_are_not_taken_for_predictions(project):
    project.write("data.csv", "text,label\none,x\ntwo,y\n")
    project.write("theirs.csv", "row,label,probability,label_1,probability_1\n1,x,0.4,y,0.6\n2,x,0.9,x,0.9\n")
    assert score("imported[path=theirs.csv]", "data.csv")[1]["accuracy"] == 0.5


def test_a_column_called_row_is_not_mixed_up_with_the_rows_numbers(project):
    project.write("data.csv", "row,text,label\n2,one,x\n1,two,y\n")
    project.write("plain.csv", "row,label\n1,x\n2,y\n")
    project.write("kept.csv", "row,row.original,label\n1,2,x\n2,1,y\n")
    with pytest.raises(benchbox.BenchboxError, match="--keep row"):
        score("imported[path=plain.csv]", "data.csv")
    assert score("imported[path=kept.csv]", "data.csv")[1]["accuracy"] == 1


def test_a_split_reads_back_as_the_data_was(project):
    rows = pd.DataFrame(labelled_rows(60)).assign(**{"+note": "=1+1"})
    rows["text"] = [f"{start}{text}" for start, text in zip(["@", "- ", "'@", "'"] * 15, rows["text"], strict=True)]
    rows["label"] = rows["label"].replace({"food": "-ve", "tech": "@home"})
    rows.to_csv("data.csv", index=False)
    project("data", "split", "data.csv", "parts")
    again = benchbox.read_dataset("parts").astype({"row": int}).sort_values("row")
    assert again[rows.columns].to_numpy().tolist() == rows.to_numpy().tolist()
    assert list(benchbox.read_dataset("data.csv")["text"]) == list(rows["text"])


def test_evaluate_a_champion_and_a_challenger(desk, split, tmp_path):
    desk.results.export(tmp_path / "guess", "majority")
    april = pd.DataFrame(desk.tickets(150, seed=1)).query("Body != '' and Queue != 'tech'")
    april["Queue"] = april["Queue"].str.title().mask(april.index % 25 == 0, "Legal")
    seen = split["train"].rename(columns={"text": "Body", "label": "Queue"}).query("Queue != 'tech'")[:20]
    april = pd.concat([april, seen.assign(Queue=seen["Queue"].str.title())])[april.columns]
    april.to_csv(tmp_path / "april.csv", index=False)
    assert seen["Body"].str.startswith("'@").any()

    out = ["--out", tmp_path / "out"]
    shown = desk.project("evaluate", "router", tmp_path / "guess", tmp_path / "april.csv", *out).stdout
    board = benchbox.Results(tmp_path / "out").leaderboard.set_index("model")
    router, predicted = board.loc["exported[path=router]"], benchbox.load("router").predict(april["Body"])
    right = april["Queue"].str.lower().to_numpy() == predicted
    assert (router["split"], router["n_eval"], router["overlap"]) == ("test", len(april), 20)
    assert router["accuracy"] == pytest.approx(right.mean())
    unseen = f1_score(april["Queue"].str.lower()[:-20], predicted[:-20], average="macro")
    assert router["score_without_overlap"] == pytest.approx(unseen)
    assert f"{benchbox.load('router').about['scores']['macro_f1']['value']:.4f}" in shown
    assert f"guess is worse than router on the {len(april) - 20} rows that neither trained on" in shown
    assert "never seen these labels, so it misses them: 'Legal'" in shown


def test_evaluate_groups_labels_unless_they_are_grouped_already(project):
    rows = pd.DataFrame(labelled_rows(90))
    groups = {label: "kitchen" if label == "food" else "other" for label in set(rows["label"])}
    pd.DataFrame(groups.items(), columns=["label", "group"]).to_csv("groups.csv", index=False)
    rows.to_csv("plain.csv", index=False)
    rows.assign(label=rows["label"].map(groups)).to_csv("grouped.csv", index=False)
    benchbox.run(datasets="plain.csv[groups=groups.csv]", models="word-overlap", protocol="holdout", jobs=1)
    results = benchbox.Results()
    results.export("router")
    plain, grouped = (results.evaluate("router", file)["score"].item() for file in ("plain.csv", "grouped.csv"))
    assert plain == grouped > 0.8


def test_evaluate_feeds_the_gate(desk, tmp_path):
    april, results, baseline = pd.DataFrame(desk.tickets(150, seed=1)), benchbox.Results(tmp_path), tmp_path / "b.csv"
    shutil.copytree("router", tmp_path / "live")
    assert results.evaluate(tmp_path / "live", april)["since_recorded"].item() == "within noise"
    assert results.check(baseline, update=True)
    assert not results.check(baseline, floor="accuracy=0.999")
    desk.results.export(tmp_path / "live", "majority")
    results.evaluate(tmp_path / "live", april)
    assert "Gate failed" in repr(results.check(baseline))


def test_an_export_holds_no_training_text(desk):
    stored = b"".join(path.read_bytes() for path in Path("router").rglob("*") if path.is_file())
    texts = [row["Body"] for row in desk.rows if row["Body"]]
    assert not any(text.encode(encoding) in stored for text in texts for encoding in ("utf-8", "utf-32-le"))


@pytest.mark.filterwarnings("ignore:.*other versions")
def test_an_export_of_the_first_release(project):
    export, data = FORMATS / "format-1/exports/characters", FORMATS / "format-1/data.csv"
    new = pd.DataFrame(labelled_rows(60, seed=5))
    result, scores = score(f"exported[path={export}]", new)
    assert scores["accuracy"] == accuracy_score(new["label"], benchbox.load(export).predict(new["text"]))
    assert "cannot be counted" in result.details["cautions"][-1]
    assert score(f"exported[path={export}]", data)[0].details["trained_on_this_data"]


def test_exports_of_other_tasks():
    texts = [row["text"] for row in labelled_rows(30, seed=5)]
    regress, multilabel = (FORMATS / "format-2/tasks" / name for name in ("regress", "multilabel"))
    numbers = pd.DataFrame({"text": texts, "label": np.linspace(3, 6, 30)})
    expected = mean_absolute_error(numbers["label"], benchbox.load(regress).predict(texts))
    assert score(f"exported[path={regress}]", numbers, "regress")[1]["mae"] == pytest.approx(expected)
    with pytest.raises(benchbox.BenchboxError, match="Add --task regress"):
        score(f"exported[path={regress}]", numbers)

    predicted = benchbox.load(multilabel).predict(texts)
    tags = ["|".join(each) if at % 3 else "new" for at, each in enumerate(predicted)]
    result, scores = score(f"exported[path={multilabel}]", pd.DataFrame({"text": texts, "label": tags}), "multilabel")
    assert (scores["exact_match"], result.columns["unknown_labels"]) == (pytest.approx(2 / 3), "new")
