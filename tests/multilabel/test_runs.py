import csv
import io
import json

import pandas as pd

import benchbox


def test_tagged_rows_go_from_a_file_to_the_gate_and_to_predictions(project, tagged_rows):
    done = project("run", "-d", project.write_csv(rows=tagged_rows), "--jobs", "1")
    assert "The task is multilabel" in done.stderr
    (tested,) = (row for row in project.leaderboard() if row["split"] == "test")
    assert int(tested["n_train"]) + int(tested["n_eval"]) == len(tagged_rows)
    assert 0.8 < float(tested["micro_f1_low"]) < float(tested["micro_f1"])
    assert "Each label" in (project.folder / "results/report.html").read_text()

    project("check", "--baseline", "baseline.csv", "--update")
    project("check", "--baseline", "baseline.csv")

    project("export", "model")
    assert json.loads((project.folder / "model/pipeline.json").read_text())["pickled"] == []
    texts = ["soup oven salt goal match coach", "big city week"]
    assert benchbox.load("model").predict(texts) == [["food", "sport"], []]
    printed = project("predict", "model", project.write_csv("new.csv", [{"text": text} for text in texts])).stdout
    assert [row["label"] for row in csv.DictReader(io.StringIO(printed))] == ["food|sport", ""]


def test_a_test_split_with_no_labels_at_all_is_not_scored(project, tagged_rows):
    frame = pd.DataFrame(tagged_rows).rename(columns={"tags": "label"}).assign(split="train")
    frame.loc[140:, ["label", "split"]] = "", "test"
    rows = benchbox.run(datasets=frame, models="word-overlap", protocol="holdout", jobs=1)
    assert (rows["task"][0], rows["n_train"][0] + rows["n_eval"][0]) == ("multilabel", 140)


def test_the_audit_counts_each_label_as_a_share_of_the_rows(project, tagged_rows):
    food = sum("food" in row["tags"] for row in tagged_rows)
    printed = project("data", "audit", project.write_csv(rows=tagged_rows)).stdout
    assert "3 labels in 7 sets" in printed
    assert f"{food} {food / len(tagged_rows):6.1%}  food" in printed
