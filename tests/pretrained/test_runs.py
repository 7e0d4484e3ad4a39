"""`embed` and `fine-tune` in a run and an export. Each process that imports PyTorch takes seconds, so they are few."""

import json
import re
import shutil

import numpy as np
import pytest

import benchbox
from benchbox.registry import libraries
from benchbox.testing import check
from harness import labelled_rows


def test_both_serve_every_task_and_an_export_stands_alone(project, make_bert):
    folder = make_bert(project.folder / "encoder")
    rows = labelled_rows()
    project.write_csv("classes.csv", rows)
    words = "big", "city", "week"
    project.write_csv(
        "numbers.csv", [row | {"label": 3 * ("big" in row["text"]) + len(row["text"]) / 97} for row in rows]
    )
    sets = ["|".join([row["label"], *(word for word in words if word in row["text"])]) for row in rows]
    project.write_csv("sets.csv", [row | {"label": labels} for row, labels in zip(rows, sets, strict=True)])
    tuned = "fine-tune[model=encoder,epochs=2]"
    study = f"""
        protocol = "holdout"
        [[grids]]
        datasets = ["numbers.csv", "sets.csv"]
        models = ["{tuned}"]
        [[grids]]
        datasets = ["classes.csv"]
        models = ["blend[model=({tuned},pipeline[featuriser=embed[model=encoder],model=logreg])]"]
    """
    board = benchbox.run(project.write("study.toml", study), jobs=1).set_index("task")
    assert board.status.to_dict() == {"classify": "ok", "multilabel": "ok", "regress": "ok"}, board.error.tolist()
    assert (board.model_bytes > (project.folder / "encoder/model.safetensors").stat().st_size).all()

    project("export", "shipped", "--row", board.id["classify"])
    revision = next(project.folder.glob("shipped/**/encoder")).with_name("state.json")
    assert json.loads(revision.read_text())["revision"].startswith("sha256:")
    shutil.rmtree(folder)
    exported = benchbox.load("shipped")
    assert exported.about["pickled"] == []
    assert re.search(r"^torch==[\d.]+$", (project.folder / "shipped/requirements.txt").read_text(), re.MULTILINE)
    assert len(list(project.folder.glob("shipped/**/encoder/model.safetensors"))) == 2
    with np.load(f"results/records/{board.id['classify']}.npz") as record:
        _, scores = exported.predict_with_scores([rows[row]["text"] for row in record["rows"]])
        np.testing.assert_allclose(scores, record["class_scores"], atol=0.01)


def test_both_keep_the_contract(bert, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Its second process must round as this one does.
    findings = check(f"embed[model={bert}]", f"fine-tune[model={bert},epochs=1]")
    assert findings
    assert [finding for finding in findings if finding.status != "ok"] == []


def test_without_the_extra_naming_one_is_an_error_before_any_work(project, monkeypatch):
    missing = libraries.missing
    monkeypatch.setattr(libraries, "missing", lambda names: [*missing(names), *{"torch"} & set(names)])
    with pytest.raises(benchbox.BenchboxError, match=r"pip install 'benchbox-text\[transformers\]'"):
        benchbox.run(datasets="sample", models="pipeline[featuriser=embed[model=some/encoder],model=svm]")
    assert not (project.folder / "results").exists()


def test_without_pytorch_they_are_listed_as_unavailable_and_a_study_skips_them(project, monkeypatch):
    hiding = """
        from benchbox.registry import libraries

        missing = libraries.missing
        libraries.missing = lambda names: [*missing(names), *{"torch"} & set(names)]
    """
    monkeypatch.setenv("PYTHONPATH", str(project.write("site/sitecustomize.py", hiding).parent))
    command = "pip install 'benchbox-text[transformers]'"
    assert " ".join(project("list").stdout.split()).count(command) == 2
    study = '[[grids]]\ndatasets = "sample"\nprotocol = "holdout"\nmodels = ["fine-tune[model=a/b]", "majority"]'
    project("run", project.write("study.toml", study), "--jobs", 1)
    skipped, ok = sorted(project.leaderboard(), key=lambda row: row["model"])
    assert (skipped["status"], ok["status"]) == ("skipped", "ok")
    assert command in skipped["error"]
