"""The default grid beside the script that a user would write, and beside fastText. Every side gets the same rows."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import benchbox
import benchbox_ensemble
import benchbox_text
from peers.script import script

SETS = ["banking77", "clinc150", "trec6", "sst5", "ohsumed", "chnsenticorp"]
BIN, SCRIPT = Path(sys.executable).parent, Path(__file__).parent / "peers/script.py"
RESAMPLES = 2000


@pytest.fixture(scope="module")
def files(tmp_path_factory, corpus):
    """Each set as a user's file would be, with the columns `text`, `label` and `split`."""
    folder = tmp_path_factory.mktemp("default")
    for name in SETS:
        source = f"{benchbox.data_folder()}/tables/ohsumed.csv.gz" if name == "ohsumed" else name
        columns = corpus(source, "text", "label", "split")
        pd.DataFrame(dict(zip(("text", "label", "split"), columns, strict=True))).to_csv(
            folder / f"{name}.csv", index=False
        )
    return folder


def sides(file):
    rows = pd.read_csv(file, dtype=str, keep_default_na=False)
    return rows[rows["split"] != "test"], rows[rows["split"] == "test"]


def macro_f1(true, predicted):
    return f1_score(true, predicted, average="macro")


def command(file, side):
    """Run one side from start to exit, with nothing cached, and return what it printed."""
    out = file.with_suffix("")
    shutil.rmtree(out, ignore_errors=True)
    ours = [BIN / "benchbox", "run", "-d", file, "--out", out / "results"]
    theirs = [sys.executable, SCRIPT, file, *(["unspaced"] if file.stem == "chnsenticorp" else [])]
    environment = os.environ | {"BENCHBOX_CACHE": str(out / "cache")}
    done = subprocess.run(
        ours if side == "benchbox" else theirs, env=environment, check=True, capture_output=True, text=True
    )
    return done.stdout


def paired_interval(true, ours, theirs):
    """Give the 95% interval of the gap in macro-F1, by resampling the rows."""
    true, ours, theirs = np.unique([true, ours, theirs], return_inverse=True)[1].reshape(3, -1)
    draws = np.random.default_rng(0).integers(len(true), size=(RESAMPLES, len(true)))

    def score(true, predicted):
        mentions = np.bincount(np.concatenate([true, predicted]))
        hits = np.bincount(true[true == predicted], minlength=len(mentions))
        return (2 * hits[mentions > 0] / mentions[mentions > 0]).mean()

    return np.quantile([score(true[at], ours[at]) - score(true[at], theirs[at]) for at in draws], [0.025, 0.975])


def test_the_winner_beats_the_script(files, capsys):
    gaps, highs = [], []
    for name in SETS:
        file = files / f"{name}.csv"
        true = sides(file)[1]["label"].tolist()
        theirs = command(file, "the script").splitlines()
        command(file, "benchbox")
        results = benchbox.Results(files / name / "results")
        winner = results.leaderboard.query("split == 'test'").iloc[0]
        predictions = results.predictions(winner["id"]).sort_values("row")
        assert predictions["label"].tolist() == true
        low, high = paired_interval(true, predictions["prediction"].tolist(), theirs)
        gaps.append(winner["macro_f1"] - macro_f1(true, theirs))
        highs.append(high)
        with capsys.disabled():
            print(
                f"\n{name}: {winner['macro_f1']:.3f} against {macro_f1(true, theirs):.3f} ({low:+.3f} to {high:+.3f})",
                end="",
            )
    assert min(highs) > 0
    assert np.mean(gaps) >= 0.01


@pytest.mark.parametrize("side", ["benchbox", "the script"])
def test_the_whole_command_on_all_six(race, files, side):
    race("default command, six sets", side, lambda: [command(files / f"{name}.csv", side) for name in SETS], rounds=3)


@pytest.mark.parametrize("side", ["benchbox", "the script"])
def test_the_whole_command_on_1000_rows(race, files, side):
    rows = pd.read_csv(files / "sst5.csv").sample(1000, random_state=0)
    rows.assign(split=["train"] * 800 + ["test"] * 200).to_csv(files / "small.csv", index=False)
    race("default command, 1,000 rows", side, lambda: command(files / "small.csv", side), rounds=5)


def with_ngrams(train, test):
    featuriser, model = benchbox_text.ngrams(), benchbox_ensemble.fast_svm()
    model.fit(featuriser.fit_transform(train["text"].tolist()), train["label"].to_numpy(str))
    return model.predict(featuriser.transform(test["text"].tolist()))


def with_fasttext(train, test, file, unspaced):
    """It gets lower-cased words with the punctuation apart, or spaced characters, and every core."""
    import fasttext

    def cut(texts):
        spaced = texts.str.lower().str.replace(r"(.)" if unspaced else r"([^\w\s])", r" \1 ", regex=True)
        return [" ".join(text.split()) for text in spaced]

    lines = (f"__label__{label} {text}\n" for label, text in zip(train["label"], cut(train["text"]), strict=True))
    file.write_text("".join(np.random.default_rng(0).permutation(np.array(list(lines), object))), encoding="utf-8")
    model = fasttext.train_supervised(str(file), epoch=25, lr=0.5, wordNgrams=2, thread=os.cpu_count(), verbose=0)
    return [labels[0].removeprefix("__label__") for labels in model.predict(cut(test["text"]))[0]]


@pytest.mark.parametrize("side", ["benchbox", "the script", "fastText"])
@pytest.mark.parametrize("name", SETS)
def test_fit_and_predict(race, files, name, side):
    (train, test), unspaced = sides(files / f"{name}.csv"), name == "chnsenticorp"
    predict = {
        "benchbox": lambda: with_ngrams(train, test),
        "the script": lambda: script(unspaced).fit(train["text"], train["label"]).predict(test["text"]),
        "fastText": lambda: with_fasttext(train, test, files / "lines.txt", unspaced),
    }[side]
    with_ngrams(train[:50], test[:5])  # Loads the compiled code, as importing loads the peers'.
    rounds = 3 if side == "benchbox" else 1
    race(f"ngrams and fast-svm on {name}", side, predict, score=partial(macro_f1, test["label"]), rounds=rounds)
