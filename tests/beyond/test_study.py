from benchbox.spreadsheet import read_rows


def test_quick_runs_every_idea_without_a_download(project, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(project.folder / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project("run", "beyond", "--quick", "--jobs", 1)
    rows = project.leaderboard()
    assert {row["status"] for row in rows} == {"ok"}
    assert {row["shots"] for row in rows} == {"", "2", "16"}
    assert all(float(row["nmi"]) > 0 for row in rows if row["task"] == "cluster")
    assert {row["task"] for row in rows} == {"classify", "cluster"}
    assert {claim["verdict"] for claim in project.claims()} == {"not run"}

    grouped = next(row for row in rows if row["dataset"] == "sample[text=headline,labels=groups]")
    project("groups", "--against", grouped["id"])
    assert read_rows(project.folder / "results/groups/curve.csv")[-1]["grouping"] == "given"


def test_best_is_skipped_without_its_embeddings(project, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(project.folder / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project("run", "-d", project.write_csv(), "-m", "best", "-m", "majority", "--jobs", 1)
    (best,) = (row for row in project.leaderboard() if row["model"] == "best")
    assert best["status"] == "skipped"
    assert "minilm" in best["error"]
