"""`llm` on the leaderboard: what is asked, what it costs, and what is stored."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import benchbox
from harness import labelled_rows

KEY = "sk-test-0123456789abcdef"


def given_split(project, labels, train=30):
    """Write rows whose first are for training, and give each side's labels by text."""
    rows = [
        {"text": row["text"], "label": label, "split": "train" if at < train else "test"}
        for at, (row, label) in enumerate(zip(labelled_rows(len(labels)), labels, strict=True))
    ]
    project.write_csv(rows=rows)
    return [{row["text"]: row["label"] for row in side} for side in (rows[:train], rows[train:])]


def test_classifying_from_the_count_of_requests_to_an_export(project, service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    train, test = given_split(project, ["food", "sport", "tech"] * 14)
    truth, spoilt = train | test, list(test)[:3]
    service.respond = lambda request: f"It is {KEY}" if request.text in spoilt else truth.get(request.text, "?")
    project.write("labels.csv", "label,description\nfood,Meals and cooking\nsport,Games\n")
    model = service.selector("descriptions=labels.csv,shots=2,input_price=2,output_price=10")
    command = "run", "-d", "data.csv", "-m", model, "-m", "majority", "--jobs", 1

    plan = " ".join(project(*command, "--dry-run").stdout.split())
    assert service.received == []
    project(*command)
    requests, asked = service.received, service.texts()
    assert len(asked) == len(set(asked))
    assert f"{len(asked) - 12} requests for validation, and 12 requests for test if it wins" in plan
    assert f"up to {len(asked)} requests" in plan
    for request in requests:
        system, *examples, _ = (message["content"] for message in request.body["messages"])
        assert "- food: Meals and cooking" in system
        shown = {text.split('"')[1]: label for text, label in zip(examples[::2], examples[1::2], strict=True)}
        assert sorted(shown.values()) == ["food", "food", "sport", "sport", "tech", "tech"]
        assert shown.items() <= train.items()
        assert not shown.keys() & (asked[-12:] if request.text in test else asked[:-12])

    (row,) = (row for row in project.leaderboard() if row["split"] == "test")
    said = ["" if text in spoilt else label for text, label in test.items()]
    macro_f1 = f1_score(list(test.values()), said, labels=["food", "sport", "tech"], average="macro")
    expected = {"accuracy": 0.75, "macro_f1": macro_f1, "unanswered": 3, "input_tokens": 100, "cost_per_1k": 0.22}
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-4)
    assert (row["status"], row["model_bytes"], bool(row["latency_median_ms"])) == ("ok", "", True)

    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}-new")
    assert "0 requests for validation" in " ".join(project(*command, "--dry-run").stdout.split())
    assert "3 from the cache" in project(*command).stdout
    project("export", "model", "--refit")
    exported = benchbox.load("model")
    assert service.received == []
    assert exported.predict([list(test)[5], "unheard of"]) == [list(test.values())[5], None]
    assert [request.headers["authorization"] for request in service.received] == [f"Bearer {KEY}-new"] * 2
    assert exported.about["pickled"] == []
    files = [*Path(os.environ["BENCHBOX_CACHE"]).rglob("*"), *project.folder.rglob("*")]
    assert not [file for file in files if file.is_file() and KEY.encode() in file.read_bytes()]


def test_only_a_fresh_run_asks_again_and_then_once_for_all_its_rows(project, service):
    _, test = given_split(project, ["food", "sport", "tech"] * 14)
    options = {"datasets": "data.csv", "protocol": "holdout", "jobs": 2}
    rivals = [service.selector(), service.selector("concurrency=2")]
    board = benchbox.run(models=rivals, **options)
    assert sorted(service.texts()) == sorted(test)
    assert not board.uses_seed.any()

    service.respond = lambda request: test[request.text]
    assert list(benchbox.run(models=rivals, fresh=True, **options).accuracy) == [1, 1]
    assert sorted(service.texts()) == sorted(test)

    cache = Path(os.environ["BENCHBOX_CACHE"])
    shutil.rmtree(cache)
    assert "only a run asks" in " ".join(project("export", "model", status=2).stderr.split())
    assert service.received == []


def test_several_labels_take_one_request_a_text(project, service):
    _, test = given_split(project, ["joy|anger", "joy", "", "anger|fear", "fear"] * 8)
    blank = next(text for text, label in test.items() if not label)
    service.respond = lambda request: "Pardon?" if request.text == blank else test[request.text] or "[]"
    options = {"datasets": "data.csv", "task": "multilabel", "protocol": "holdout", "jobs": 1}
    wrapped = f"pipeline[featuriser=text,model={service.selector()}]"
    board = benchbox.run(models=[service.selector("shots=1"), wrapped], **options)
    assert sorted(service.texts()) == sorted(test)
    assert list(board.status) == ["ok", "failed"]
    assert list(board.iloc[0][["micro_f1", "exact_match", "unanswered"]]) == pytest.approx([1, 0.9, 1])


@pytest.mark.parametrize(("task", "labels"), [("regress", np.arange(40) % 9 / 2 + 1), ("classify", [1, 2, 5, 4] * 10)])
def test_no_answer_is_as_far_from_the_number_as_can_be(project, service, task, labels):
    _, test = given_split(project, labels)
    spoilt = next(text for text, label in test.items() if label == 2)
    service.respond = lambda request: "Two or so" if request.text == spoilt else str(test[request.text])
    options = {"datasets": "data.csv", "task": task, "protocol": "holdout", "jobs": 1}
    board = benchbox.run(models=service.selector("shots=1"), **options)
    assert list(board.iloc[0][["mae", "unanswered"]]) == pytest.approx([3 / 10, 1])

    project("export", "model")
    row = benchbox.run(models="exported[path=model]", **options).iloc[0]
    assert list(row[["mae", "unanswered", "input_tokens"]]) == pytest.approx([3 / 10, 1, 100])
    assert row.latency_median_ms > 0
    assert sorted(service.texts()) == sorted(test)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "url"),
        (",url=''", "url should be like"),
        (",url=localhost:8080", "url should be like"),
        (f",url='http://me:{KEY}@localhost/v1'", "no key, password or query"),
        (f",url=http://localhost/v1,key_variable={KEY}", "not hold the key"),
        (",url=http://localhost/v1,max_cost=1", "max_cost needs"),
        (",url=http://localhost/v1,input_price=1", "give both"),
        (",url=http://localhost/v1,descriptions=absent.csv", "absent.csv"),
    ],
)
def test_bad_options_stop_the_run_before_it_starts(project, service, monkeypatch, options, words):
    monkeypatch.setenv("OPENAI_BASE_URL", service.url)
    options = options.replace("localhost", service.url.split("/")[2])
    with pytest.raises(benchbox.BenchboxError, match=words) as raised:
        benchbox.run(datasets=project.write_csv(), models=f"llm[model=tiny{options}]")
    assert KEY not in str(raised.value)
    assert service.received == []


def test_it_conforms(project, service):
    service.respond = lambda request: "sport"
    assert " 0 failed" in project("plugin", "check", service.selector()).stdout
