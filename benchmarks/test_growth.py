"""Every command at two sizes, ten times apart, on invented text in four scripts that nothing was tuned on."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import benchbox

ALPHABETS = ["abcdefghiklmnoprstu", "aáeéêiíoõuüçñlmnrst", "абвгдеиклмнопрсту", "αβγδεικλμνοπρστυ"]
CLASSES = 10
HOLDOUT = ["--protocol", "holdout"]
FOREST = "search[model=random-forest[n_estimators=90,max_depth=[5,10],min_samples_leaf=[1,3]],halve=n_estimators]"
# The smaller size, the words in a text, and what is run.
COLD = {
    "data audit": (20_000, 30, ["data", "audit", "{}"]),
    "run, naive Bayes": (20_000, 30, ["run", "-d", "{}", "-m", "naive-bayes", *HOLDOUT]),
    "run, the default grid": (2_000, 30, ["run", "-d", "{}"]),
    "run, long articles": (1_000, 800, ["run", "-d", "{}", "-p", "extreme", "-m", "svm", *HOLDOUT]),
    "run, Word2Vec": (2_000, 30, ["run", "-d", "{}", "-f", "word2vec", "-m", "majority", *HOLDOUT]),
    "run, MiniLM": (200, 30, ["run", "-d", "{}", "-f", "minilm", "-m", "majority", *HOLDOUT]),
    "run, a forest search": (500, 30, ["run", "-d", "{}", "-m", FOREST, *HOLDOUT]),
    "recommend, building its index": (20_000, 30, ["recommend", "-d", "{}", "--text", "abc"]),
}
AFTER_A_RUN = {
    "run, cached": COLD["run, naive Bayes"][2],
    "check": ["check", "--baseline", "baseline.csv"],
    "report": ["report"],
    "export": ["export", "model"],
    "predict": ["predict", "model", "{}"],
    "predict, one text": ["predict", "model", "one.txt"],
    "recommend, cached": COLD["recommend, building its index"][2],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    generator, folder = np.random.default_rng(0), tmp_path_factory.mktemp("data")
    spelt = (generator.choice(list(ALPHABETS[n % 4]), generator.integers(2, 10)) for n in range(100_000))
    words = np.array(["".join(letters) for letters in spelt], dtype=object)

    @cache
    def file(rows, length):
        labels, ranks = generator.integers(0, CLASSES, rows), generator.zipf(1.2, (rows, length))
        topical = ranks + (generator.random(ranks.shape) < 0.2) * 1000 * labels[:, None]
        texts = [" ".join(each) for each in words[topical % len(words)]]
        pd.DataFrame({"text": texts, "label": labels}).to_csv(path := folder / f"{rows}-{length}.csv", index=False)
        return str(path)

    return file


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHBOX_CACHE", str(tmp_path / "cache"))


def command(arguments, file):
    line = [Path(sys.executable).with_name("benchbox"), *(each.replace("{}", file) for each in arguments)]
    return subprocess.run(line, check=True, capture_output=True)


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("work", COLD)
def test_from_an_empty_cache(race, data, work, times):
    rows, length, arguments = COLD[work]
    file = data(rows * times, length)
    assert race(work, f"{rows * times:,} rows", lambda: command(arguments, file), rounds=1).stdout


@pytest.fixture(scope="module")
def finished(tmp_path_factory, data):
    @cache
    def folder(rows):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(made := tmp_path_factory.mktemp("finished"))
            patch.setenv("BENCHBOX_CACHE", str(made / "cache"))
            for step in "run, cached", "recommend, cached", "export":
                command(AFTER_A_RUN[step], data(rows, 30))
            command([*AFTER_A_RUN["check"], "--update"], "")
            Path("one.txt").write_text("abc déf\n", encoding="utf-8")
        return made

    return lambda rows: shutil.copytree(folder(rows), ".", dirs_exist_ok=True)


@pytest.mark.parametrize("rows", [20_000, 200_000])
@pytest.mark.parametrize("work", AFTER_A_RUN)
def test_after_a_run(race, data, finished, work, rows):
    finished(rows)
    assert race(work, f"{rows:,} rows", lambda: command(AFTER_A_RUN[work], data(rows, 30)), rounds=1).stdout


@pytest.mark.parametrize("rows", [20_000, 200_000])
@pytest.mark.parametrize("call", ["run", "load and predict", "recommender"])
def test_in_python(race, data, finished, call, rows):
    frame = pd.read_csv(data(rows, 30))
    if call == "load and predict":
        finished(rows)
    calls = {
        "run": lambda: benchbox.run(datasets=frame, models="naive-bayes", protocol="holdout"),
        "load and predict": lambda: benchbox.load("model").predict(frame.text),
        "recommender": lambda: benchbox.recommender(frame).recommend_rows([0]),
    }
    assert len(race(f"Python: {call}", f"{rows:,} rows", calls[call], rounds=1))
