import tomllib
from importlib.resources import files
from itertools import combinations

from benchbox._utils.spreadsheet import read_rows
from benchbox.spec.study_file import Corpus
from benchbox.study.corpora import is_own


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


def test_the_full_ag_news_is_the_studys_own_corpus_and_another_size_is_not():
    corpus = Corpus(**tomllib.loads((files("benchbox_studies") / "beyond.toml").read_text())["corpora"]["topics"])
    for size, own in (31_900, True), (31_000, False):
        facts = {"rows": 4 * size, "class_counts": dict.fromkeys("abcd", size), "fingerprint": "unknown"}
        assert is_own(corpus, facts) == own


def test_best_is_skipped_without_its_embeddings(project, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(project.folder / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project("run", "-d", project.write_csv(), "-m", "best", "-m", "majority", "--jobs", 1)
    (best,) = (row for row in project.leaderboard() if row["model"] == "best")
    assert best["status"] == "skipped"
    assert "minilm" in best["error"]


def test_the_default_grid_learns_text_without_spaces(project):
    topics = {"sport": "足球比赛冠军教练", "tech": "电脑芯片网络软件"}
    rows = [
        {"text": f"今天{''.join(drawn)}了", "label": label}
        for label, characters in topics.items()
        for drawn in combinations(characters, 4)
    ]
    project("run", "-d", project.write_csv(rows=rows), "--jobs", 1)
    leader = next(row for row in project.leaderboard() if row["split"] == "test")
    assert float(leader["accuracy"]) > 0.9
