"""Plugins from a loose file, and plain objects in `benchbox.run`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import benchbox
from harness import labelled_rows

HELPER = """
    def shout(text):
        return text.upper()

    class FirstWord:
        def fit(self, texts, labels):
            self.labels_ = {text.split()[0]: label for text, label in zip(texts, labels)}
            self.fallback_ = labels[0]

        def predict(self, texts):
            print("Predicting!")
            return [self.labels_.get(text.split()[0], self.fallback_) for text in texts]
"""
PLUGIN = """
    from pathlib import Path
    import benchbox, my_helper

    class Unchanged:
        def fit(self, texts, labels): return self
        def transform(self, texts): return texts

    def pets():
        import pandas as pd
        texts = [f"{word} {number}" for number in range(30) for word in ("bark", "purr")]
        return pd.DataFrame({"text": texts, "label": ["dog", "cat"] * 30})

    @benchbox.hookimpl
    def benchbox_datasets(): return [benchbox.Dataset("pets", pets)]
    @benchbox.hookimpl
    def benchbox_preprocessors(): return [benchbox.Preprocessor("shout", lambda: lambda ts: map(my_helper.shout, ts))]
    @benchbox.hookimpl
    def benchbox_featurisers(): return [benchbox.Featuriser("same", Unchanged, produces="text")]
    @benchbox.hookimpl
    def benchbox_models(): return [benchbox.Model("first-word", my_helper.FirstWord, accepts=("text",))]
    @benchbox.hookimpl
    def benchbox_metrics(): return [benchbox.Metric("errors", lambda t, p: (t != p).sum(), lower_is_better=True)]
    @benchbox.hookimpl
    def benchbox_studies(): return [benchbox.Study("mine", Path(__file__).with_name("mine.toml"))]
"""
STUDY = """
    metric = "errors"
    protocol = "holdout"
    grids = [{datasets = "pets", preprocessors = "shout", featurisers = "same", models = ["majority", "first-word"]}]
"""
SCRIPT = """
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    import benchbox

    print("started")

    def lower(text):
        return text.lower()

    def hits(true, predicted):
        return (true == predicted).mean()

    def letters(texts):
        return [[text.count(letter) for letter in "aeiou"] for text in texts]

    class Always:
        def fit(self, features, labels): self.label = labels[0]
        def predict(self, features): return [self.label] * features.shape[0]

    frame = pd.read_csv("data.csv")
    common = dict(datasets=frame, preprocessors=lower, metrics=["accuracy", hits], protocol="holdout", jobs=1)
    models = [LogisticRegression(), LogisticRegression(C=0.1), Always(), GaussianNB()]
    first = benchbox.run(featurisers=[CountVectorizer(), letters], models=models, out="first", **common)
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    models = {"svm": pipeline, "searched": GridSearchCV(pipeline, {"logisticregression__C": [1]}, cv=2)}
    second = benchbox.run(benchbox.Study("mine", "mine.toml"), models=models, **common)
    pd.concat([first, second]).to_json("boards.json", orient="records")
"""


def test_all_six_kinds_work_from_a_file_whose_export_outlives_it(project):
    for name, content in {"my_helper.py": HELPER, "plugin.py": PLUGIN, "mine.toml": STUDY}.items():
        project.write(f"lab/{name}", content)
    project("run", "mine", "--plugin", "lab/plugin.py", "--jobs", 1)
    best, worst = project.leaderboard()
    assert (best["model"], best["metric"], float(best["errors"])) == ("first-word", "errors", 0)
    assert float(worst["errors"]) > 0
    project("plugin", "check", "shout", "--plugin", "lab/plugin.py")

    shutil.rmtree(os.environ["BENCHBOX_CACHE"])
    project("export", "model")
    shutil.rmtree(project.folder / "lab")
    project.write("new.csv", "text\npurr softly\nbark twice\n")
    assert project("predict", "model", "new.csv").stdout == "row,label\n1,cat\n2,dog\n"


def test_plain_objects_work_from_a_script_without_a_main_guard(project):
    project.write_csv()
    project.write("mine.toml", "[[grids]]")
    done = subprocess.run([sys.executable, project.write("script.py", SCRIPT)], capture_output=True, text=True)
    assert done.stdout == "started\n", done.stderr
    rows = json.loads(Path("boards.json").read_text())
    assert len(rows) == 10
    unwell = [(row["featuriser"], row["model"]) for row in rows if row["status"] != "ok"]
    assert unwell == [("CountVectorizer", "GaussianNB")]
    assert all(row["hits"] == pytest.approx(row["accuracy"]) for row in rows if row["status"] == "ok")
    scores = {(row["featuriser"], row["model"]): row["accuracy"] for row in rows}
    assert scores["CountVectorizer", "LogisticRegression"] == scores["text", "svm"] == scores["text", "searched"] > 0.5

    project("export", "model", "--row", "svm")
    assert benchbox.load("model").predict(["BREAD SOUP OVEN"]) == ["food"]
    assert "benchbox.run" in project("export", "other", "--row", "svm", "--refit", status=2).stderr


def test_wrong_output_is_the_plugins_error(project):
    grids = """
        protocol = "holdout"
        [[grids]]
        preprocessors = ["drops", "tokens"]
        featurisers = "text"
        models = "majority"
        [[grids]]
        featurisers = "not-sparse"
        models = "majority"
        [[grids]]
        models = ["Short", "Numbers", "word-overlap"]
    """
    study, faulty = project.write("study.toml", grids), Path(__file__).with_name("faulty.py")
    project("run", study, "-d", project.write_csv(), "--plugin", faulty, "--jobs", 1, status=1)
    errors = sorted(row["error"].rpartition("did not finish. ")[2] for row in project.leaderboard())
    assert errors == [
        "",
        "The featuriser not-sparse declares produces='sparse' but returned dense.",
        "The model Numbers predicted '0', which is not one of the labels.",
        "The model Short returned 23 predictions for 24 rows.",
        "The preprocessor drops returned 119 texts for 120.",
        "The preprocessor tokens returned list where a string is needed.",
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [({"models": 3}, "cannot be used as a model"), ({"models": {"a[b]": dict}}, "square brackets")],
)
def test_what_cannot_be_a_plugin_is_refused(project, given, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        benchbox.run(datasets="sample", **given)


@pytest.mark.parametrize(
    ("declared", "flags", "message"),
    [
        ("models(): return [Model('x', lambda: None)]", "-m x", "returned None"),
        ("models(): return [Model('x', lambda: Thing)]", "-m x", "a class, not an instance"),
        ("models(): return [Model('x', Groups)]", "-m x", "declare task='cluster'"),
        ("models(): return [Model('x', Thing)]", "-m x", "`measures_` must all be numbers"),
        ("models(): return [Model('x', Thing, task='recommend')]", "-m x", "distances, then whole row numbers"),
        ("preprocessors(): return [Preprocessor('x', lambda: lambda t: t.lower())]", "-p x -m majority", "as one text"),
        ("metrics(): return [Metric('x', lambda t, p: (t != p).mean())]", "--metric x -m majority", "lower_is_better"),
        ("metrics(): return [Metric('x', lambda t, p: 1 / 0)]", "--metric x -m majority", "(mistake.py, line 13)"),
    ],
)
def test_a_common_mistake_is_named_in_its_row(project, declared, flags, message):
    plugin = f"""
        from benchbox import *
        class Thing:
            measures_ = {{"size": "large"}}
            def fit(self, features, labels=None): pass
            def predict(self, features): return ["food"] * features.shape[0]
            def kneighbors(self, features, n_neighbors): return ([[0.5] * n_neighbors] * features.shape[0],) * 2
        class Groups:
            def fit_predict(self, features): pass


        @hookimpl
        def benchbox_{declared}
    """
    data, plugin = project.write_csv(), project.write("mistake.py", plugin)
    project("run", "-d", data, "--plugin", plugin, "--protocol", "holdout", *flags.split(), status=1)
    assert message in project.leaderboard()[0]["error"]


def test_unusual_but_valid_plugins_are_not_taken_for_mistakes(project):
    for name in "first", "second":
        project.write(f"{name}/train.py", f"print('A script of the {name}, which nothing imports.')")
        plugin = f"""
            import benchbox
            def stacked():
                "Its `predict` appears once it has had a chance to train."
                from sklearn.ensemble import StackingClassifier
                from sklearn.naive_bayes import MultinomialNB
                return StackingClassifier([("bayes", MultinomialNB())])
            def odds(true, predicted): return int((true == predicted).sum()) / int((true != predicted).sum())
            @benchbox.hookimpl
            def benchbox_models(): return [benchbox.Model("{name}", stacked)]
            @benchbox.hookimpl
            def benchbox_metrics(): return [benchbox.Metric("{name}_odds", odds)]
            @benchbox.hookimpl(optionalhook=True)
            def benchbox_of_a_later_release(): pass
        """
        project.write(f"{name}/plugin.py", plugin)
    data = project.write_csv(rows=[row | {"group": n // 60} for n, row in enumerate(labelled_rows(180))])
    plugins = "--plugin", "first/plugin.py", "--plugin", "second/plugin.py"
    project("run", "-d", data, *plugins, "-m", "first", "--metric", "second_odds", "--protocol", "holdout[split=group]")
    [row] = project.leaderboard()
    assert float(row["ci_low"]) < 0 < float(row["second_odds"])  # One scored group is no evidence of precision.


def test_a_misspelt_hook_gets_the_right_one(project):
    project.write("typo.py", "import benchbox\n@benchbox.hookimpl\ndef benchbox_featurizers(): pass")
    assert "Did you mean 'benchbox_featurisers'" in project("list", "--plugin", "typo.py", status=2).stderr


def test_two_plugins_never_share_a_helper_of_one_name(project, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, length in ("whole", 500), ("cut", 0):
        project.write(f"{name}/lengths.py", f"MOST = {length}")
        plugin = f"""
            import benchbox, lengths
            @benchbox.hookimpl
            def benchbox_preprocessors():
                return [benchbox.Preprocessor("{name}", lambda: lambda texts: [t[: lengths.MOST] for t in texts])]
        """
        project.write(f"{name}/plugin.py", plugin)
    common = {"datasets": project.write_csv(), "models": "word-overlap", "protocol": "cv", "jobs": 1}
    with pytest.raises(benchbox.BenchboxError, match=r"different lengths\.py"):
        benchbox.run(plugins=["whole/plugin.py", "cut/plugin.py"], **common)
    whole, cut = (benchbox.run(plugins=f"{name}/plugin.py", preprocessors=name, **common) for name in ("whole", "cut"))
    del sys.modules["lengths"]
    assert whole.accuracy[0] > 0.45
    assert cut.accuracy[0] == pytest.approx(1 / 3, abs=0.02)
