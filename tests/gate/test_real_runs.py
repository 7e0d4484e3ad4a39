"""The gate after real runs, through the real command."""

import shutil

from harness import labelled_rows

PLUGIN = """
    import time
    import benchbox

    def tidy():
        return lambda texts: [{text} for text in texts]

    def stepper():
        from sklearn.naive_bayes import MultinomialNB

        class Stepper(MultinomialNB):
            def fit(self, features, labels):
                time.sleep({pause})
                self.history_ = {{"loss": [0.9, 0.5, 0.4]}}
                return super().fit(features, labels)

        return Stepper()

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [benchbox.Preprocessor("tidy", tidy)]

    @benchbox.hookimpl
    def benchbox_models():
        return [benchbox.Model("stepper", stepper)]
"""
CHECK = ("check", "--baseline", "ci/baseline.csv")


def run(project, model, *flags, text="text", pause=0):
    project.write("mine.py", PLUGIN.format(text=text, pause=pause))
    pipeline = ["-p", "tidy", "-f", "tfidf", "-m", model]
    project("run", "-d", project.write_csv(), *pipeline, "--plugin", "mine.py", "--jobs", 1, *flags)


def test_a_broken_preprocessor_turns_the_gate_red(project, monkeypatch):
    assert "no results" in project(*CHECK, status=2).stderr
    run(project, "naive-bayes")
    assert "--update" in project(*CHECK, status=2).stderr
    assert "named twice" in project("check", "--baseline", "results/leaderboard.csv", status=2).stderr
    project(*CHECK, "--update")
    assert "no times" in project(*CHECK, "--times", status=2).stderr
    shutil.copy("results/leaderboard.csv", "saved.csv")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        imported = {line.split("|")[-1].strip() for line in project(*CHECK, "--out", "saved.csv").stderr.splitlines()}
    assert imported & {"typer", "sklearn", "tensorflow", "keras", "gensim", "nltk", "onnxruntime"} == {"typer"}

    run(project, "naive-bayes", text="text.split()[-2]")
    for baseline in "ci/baseline.csv", "saved.csv":
        said = project("check", "--baseline", baseline, status=1).stdout
        assert "2 regressed" in said
        assert all(row["id"] in said for row in project.leaderboard())


def test_times_are_gated_on_request_and_only_when_fresh(project):
    run(project, "stepper", "--protocol", "holdout")
    assert project.leaderboard()[0]["epochs"] == "3"
    project(*CHECK, "--update", "--times")
    project(*CHECK, "--times")

    run(project, "stepper", "--protocol", "holdout")
    assert "1 cached times" in project(*CHECK, "--times", status=1).stdout
    assert "--fresh" in project(*CHECK, "--times", "--update", status=2).stderr

    baseline = project.folder / "ci/baseline.csv"
    baseline.write_text(baseline.read_text().replace(project.leaderboard()[0]["fit_s"], "0.001"))
    run(project, "stepper", "--protocol", "holdout", pause=0.2)
    project(*CHECK)
    assert "fit_s 0.0010 to" in project(*CHECK, "--times", status=1).stdout
    project(*CHECK, "--times", "--tolerance", "fit_s=1e6", "--tolerance", "predict_s=1e6")


def test_an_unchanged_test_file_is_judged_whatever_happens_to_the_training_rows(project, command):
    def judged(training, *flags, status=0):
        project.write_csv("train.csv", training)
        command("run", "-d", "train.csv[test=test.csv]", "-m", "naive-bayes", "-m", "majority", "--jobs", 1)
        return command(*CHECK, *flags, status=status)

    rows = labelled_rows(900)
    project.write_csv("test.csv", rows[:300])
    few, many = rows[300:318], rows[300:]
    judged(few, "--update")
    assert "1 improved" in judged(many)
    command(*CHECK, "--update")
    assert "only in its order" in judged(many[::-1])
    relabelled = {"food": "sport", "sport": "tech", "tech": "food"}
    said = judged([row | {"label": relabelled[row["label"]]} for row in many], status=1)
    assert ("1 regressed" in said, "the training rows changed" in said, "--update" in said) == (True, True, False)
