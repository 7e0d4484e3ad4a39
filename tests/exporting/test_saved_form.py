"""An export is data: it outlives renamed code, notices changed code, and needs few libraries."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import benchbox
import benchbox_ensemble
import benchbox_text
from benchbox.cli import app
from harness import Project, labelled_rows
from packages import install, put_on_path

STUDY = """
    protocol = "holdout"
    [[grids]]
    preprocessors = "minimal"
    featurisers = "ngrams"
    models = ["fast-svm", "vote[model=(fast-svm,svm,blend[model=(fast-svm,logreg)])]"]
    [[grids]]
    featurisers = "tfidf[stop_words=english]"
    models = ["svm", "logreg"]
    [[grids]]
    featurisers = "counts[analyzer=char_wb,ngram_range=(2,3)]"
    models = ["naive-bayes", "majority"]
"""
VOTE = """
    import benchbox

    def vote(model, seed: int = 0):
        from sklearn.ensemble import VotingClassifier

        return VotingClassifier([(str(number), each.build(seed)) for number, each in enumerate(model)])

    @benchbox.hookimpl
    def benchbox_models():
        return [benchbox.Model("vote", vote, selectors={"model": benchbox.Model}, requires=("scikit-learn",))]
"""
KEYWORDS = """
    class Keywords(benchbox.Estimator):
        def __init__(self, words, api_key): self.words, self.api_key = words, api_key
        def fit(self, texts, labels): self.classes_ = sorted(set(labels))
        def predict(self, texts): return [self.classes_[bool(self.words & set(text.split()))] for text in texts]

    def keywords(path: str, api_key: str):
        return Keywords(set(open(path).read().split()), api_key)

    class Remote(Keywords):
        probe_tolerance = None
        def predict(self, texts):
            open("calls.txt", "a").write("x")
            return super().predict(texts)

    @benchbox.hookimpl
    def benchbox_models():
        saving = benchbox.Saving(f"{__name__}:Keywords")
        return [
            benchbox.Model("keywords", keywords, ("text",), requires=(), saving=saving),
            benchbox.Model("remote", lambda: Remote({"goal"}, None), ("text",), requires=()),
        ]
"""
TEXTS = ["bread soup oven", "goal match league", "chip cloud laptop"]
LABELS = ["food", "sport", "tech"]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """A folder with an export for each model. The text is two columns joined."""
    project = Project(tmp_path_factory.mktemp("saved"))
    rows = [{"Subject": row["text"][:4], "Body": row["text"], "label": row["label"]} for row in labelled_rows()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(project.folder / "cache"))
        patch.chdir(project.folder)
        data, plugin = project.write_csv(rows=rows) + "[text=(Subject,Body)]", project.write("voting.py", VOTE)
        project("run", project.write("study.toml", STUDY), "-d", data, "--plugin", plugin, "--jobs", 1)
        for row in project.leaderboard():
            arguments = ["export", f"exports/{row['model'].partition('[')[0]}", "--row", row["id"]]
            CliRunner().invoke(app, arguments, catch_exceptions=False)
    plugin.unlink()
    return project.folder / "exports"


def python(code, folder):
    """Modules in the folder take the place of installed ones."""
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def edited_copy(package, folder, edit):
    copy = Path(shutil.copytree(Path(package.__file__).parent, folder / package.__name__))
    for file in copy.glob("*.py"):
        file.write_text(edit(file.read_text()))
    return copy


@pytest.mark.parametrize("name", ["fast-svm", "vote"])
def test_an_export_loads_after_a_module_and_its_class_are_renamed(exports, tmp_path, name):
    def rename(source):
        return re.sub(r"\bsvm(?=:| import)", "margins", source).replace("FastSVM", "Margins")

    copy = edited_copy(benchbox_ensemble, tmp_path, rename)
    (copy / "svm.py").rename(copy / "margins.py")
    code = f"import benchbox, sys; print(*benchbox.load({str(exports / name)!r}).predict({TEXTS}), *sys.modules)"
    done = python(code, tmp_path)
    assert done.stdout.split()[:3] == LABELS, done.stderr
    assert "benchbox_ensemble.margins" in done.stdout.split()


@pytest.mark.parametrize(
    ("package", "old", "new", "culprit"),
    [
        (benchbox_text, "strip_markup(text).split()", "text.split()", "preprocessor minimal"),
        (benchbox_text, "CHARACTER_IN_WORD, 3, 4", "CHARACTER_IN_WORD, 3, 3", "featuriser ngrams"),
        (benchbox_ensemble, " + self.intercept_", "", "model fast-svm"),
    ],
)
def test_the_probe_texts_catch_changed_code(exports, tmp_path, package, old, new, culprit):
    edited_copy(package, tmp_path, lambda source: source.replace(old, new))
    path = repr(str(exports / "fast-svm"))
    done = python(
        f"import benchbox; benchbox.load({path}, check=False); print('open'); benchbox.load({path})", tmp_path
    )
    assert done.stdout == "open\n"
    assert f"BenchboxError: The {culprit} has changed" in done.stderr


def test_predicting_imports_no_library_of_training(exports):
    names = ["fast-svm", "svm", "logreg", "naive-bayes", "majority"]
    code = f"""
import benchbox, sys
for name in {names}:
    pipeline = benchbox.load(name)
    pipeline.predict(["soup"]), pipeline.predict_with_scores({TEXTS} * 500)
    pipeline.predict([{{"subject": "soup", "body": "oven"}}])
print(sorted({{"sklearn", "pandas", "tensorflow"}} & set(sys.modules)))
"""
    done = python(code, exports)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    for name in names:
        assert not re.search("scikit|pandas|tensorflow", (exports / name / "requirements.txt").read_text())


def test_only_a_strangers_wrapper_is_pickled_and_the_export_says_so(exports):
    about = json.loads((exports / "vote/pipeline.json").read_text())
    assert "model/state.pickle" in about["pickled"]
    assert "scikit-learn==" in (exports / "vote/requirements.txt").read_text()
    assert [path for path in exports.rglob("*.pickle") if re.search(rb"benchbox[._]", path.read_bytes())] == []
    assert json.loads((exports / "fast-svm/pipeline.json").read_text())["pickled"] == []


def test_predict_takes_records_with_the_columns_that_training_read(exports):
    pipeline = benchbox.load(exports / "fast-svm")
    records = [{"id": 1, "body": TEXTS[0], "Subject": None}, {"id": 2, "body": "match", "Subject": "goal"}]
    expected = pipeline.predict_with_scores([TEXTS[0], "goal match"])[1].tolist()
    for inputs in records, pd.DataFrame(records):
        assert pipeline.predict_with_scores(inputs)[1].tolist() == expected
    for inputs in [{"Body": "soup"}], pd.DataFrame({"Body": ["soup"]}):
        with pytest.raises(benchbox.BenchboxError, match="lacks 'Subject'"):
            pipeline.predict(inputs)


def test_a_file_inside_a_steps_folder_is_not_replaced(exports, project):
    shutil.copytree(exports / "svm", "model")
    notes = project.write("model/model/notes.json", "{}")
    done = project("export", "model", "--out", exports.parent / "results", status=2)
    assert "Choose another place" in done.stderr
    assert notes.exists()


def test_a_plugin_saves_itself_without_its_path_or_credential_and_another_is_not_probed(project, monkeypatch):
    put_on_path(monkeypatch, install(project.folder / "site", "acme", KEYWORDS))
    words = project.write("words.txt", "goal")
    models = "-m", f"keywords[path={words},api_key=hunter2]", "-m", "remote"
    project("run", "-d", project.write_csv(), *models, "--protocol", "holdout", "--jobs", 1)
    calls = Path("calls.txt").read_text()
    assert "pickled" not in project("export", "model", "--row", "keywords").stderr
    assert "could not be probed" in project("export", "remote", "--row", "remote").stderr
    words.unlink()
    stored = b"".join(path.read_bytes() for path in Path("model").rglob("*.*"))
    assert b"hunter2" not in stored
    assert str(project.folder).encode() not in stored
    assert "acme==1.0" in Path("model/requirements.txt").read_text()
    code = "import benchbox; benchbox.load('remote'); print(*benchbox.load('model').predict(['soup', 'goal']))"
    assert python(code, project.folder).stdout == "food sport\n"
    assert Path("calls.txt").read_text() == calls
