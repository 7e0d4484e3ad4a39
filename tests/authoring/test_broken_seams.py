"""A task, protocol or command that is broken says why, and costs only its own rows."""

import pickletools
from pathlib import Path

import pytest

import benchbox
from benchbox._utils.errors import PluginError
from benchbox.cli import app, plugin_commands
from benchbox.registry.discovery import Registry
from benchbox.results.rankings import rankings

PLUGIN = """
import numpy as np
import benchbox
from benchbox.protocols import Procedure, Proposal, Sides
from benchbox.tasks import Evaluator, Result, Score, SupervisedEvaluator, Target

def boom(*_):
    raise KeyError("boom")

class Exact(SupervisedEvaluator):
    def target(self, labels):
        return Target(labels.codes, labels.codes, {"names": list(labels.counts)})

    def decode(self, encoded, details):
        return np.array(details["names"])[encoded]

    def encode(self, prediction, rows, details):
        return Result(arrays={"predicted": np.searchsorted(details["names"], prediction.labels)})

    def scores(self, result):
        return {"right": result.mean(result.arrays["predicted"] == result.arrays["true"])}

    def columns(self, answers):
        return {"guess": self.labels(answers)}

class First:
    def fit(self, texts, labels):
        self.label_ = min(labels)

    def predict(self, texts):
        return [self.label_] * len(texts)

def variant(base, **members):
    return lambda: type("Variant", (base,), members)()

TASKS = {
    "exact": variant(Exact),
    "raises": lambda: boom(),
    "other": lambda: 3,
    "bare": variant(SupervisedEvaluator),
    "short": variant(Exact, target=lambda self, labels: Target(labels.codes[:5], labels.codes[:5])),
    "objects": variant(Exact, encode=lambda self, _, rows, __: Result(arrays={"predicted": np.full(rows, None)})),
    "floats": variant(Exact, scores=lambda self, result: {"right": 0.5}),
    "nan": variant(Exact, scores=lambda self, result: {"right": Score(np.nan, np.zeros(3))}),
    "empty": variant(Evaluator, evaluate=lambda self, model, trial: Result()),
    "extras": variant(Exact, review=boom, balance=boom, details=boom, charts=boom),
}

class Thirds(Procedure):
    first_split = "dev"

    def folds(self, splitter, seed):
        rows = splitter.given("train")
        return {"dev": Sides(rows[:60], rows[60:90]), "final": Sides(rows[30:90], rows[:30])}

PROTOCOLS = {
    "raises": lambda: boom(),
    "other": lambda: 3,
    "masks": variant(Thirds, folds=lambda self, *_: {"dev": Sides(np.arange(120) < 60, np.arange(120) >= 60)}),
    "misnamed": variant(Thirds, first_split="test"),
    "twice": variant(Thirds, fold_names=lambda self, split: ["dev", "dev"]),
    "stuck": variant(Thirds, propose=boom),
    "lost": variant(Thirds, propose=lambda self, so_far: [Proposal(so_far[0].pipeline, "absent")]),
    "leaks": variant(Thirds, propose=lambda self, so_far: [Proposal(so_far[0].pipeline, "final", refit=False)]),
    "both": variant(Thirds, propose=lambda self, so_far: [Proposal(each.pipeline, "final") for each in so_far]),
    "one": variant(Thirds, propose=lambda self, so_far: [Proposal(so_far[0].pipeline, "final")]),
}

@benchbox.hookimpl
def benchbox_tasks():
    return [benchbox.Task(name, each, metrics={"right": "The share."}, requires=()) for name, each in TASKS.items()]

@benchbox.hookimpl
def benchbox_models():
    return [benchbox.Model(f"for-{name}", First, accepts=("text",), task=name, requires=()) for name in TASKS]

@benchbox.hookimpl
def benchbox_protocols():
    return [benchbox.Protocol(name, each, requires=()) for name, each in PROTOCOLS.items()]

@benchbox.hookimpl
def benchbox_commands():
    def typed(value: int | str = 0): ...

    return [
        benchbox.Command("unbuilt", lambda: boom()),
        benchbox.Command("untyped", lambda: typed),
        benchbox.Command("crashes", lambda: lambda: boom()),
    ]
"""
TASK_ERRORS = {
    "raises": "The task raises failed. KeyError",
    "other": "should return an Evaluator",
    "bare": "needs the method `target`",
    "short": "a line for each row",
    "objects": "a NumPy array of numbers",
    "floats": "a dict with a Score",
    "nan": "is not finite",
    "empty": "the columns `n_train`",
}
PROTOCOL_ERRORS = {
    "raises": "The protocol raises failed. KeyError",
    "other": "should return a Procedure",
    "masks": "array of row numbers",
    "misnamed": "has no fold",
    "twice": "scores some rows twice",
    "lost": "gave none of that name",
    "leaks": "must train on the same rows",
}


@pytest.fixture
def run(project):
    project.write("mine.py", PLUGIN)
    project.write_csv()
    return lambda *arguments, status=0: project("run", *arguments, "--plugin", "mine.py", "--jobs", 1, status=status)


def test_a_broken_task_fails_only_its_own_rows(project, run):
    models = [word for name in [*TASK_ERRORS, "exact", "extras"] for word in ("-m", f"for-{name}")]
    notes = run("-d", "data.csv", *models, "--protocol", "holdout", status=1).stderr
    rows = {row["task"]: row for row in project.leaderboard()}
    assert (rows["exact"]["status"], rows["extras"]["status"]) == ("ok", "ok")
    for task, error in TASK_ERRORS.items():
        assert error in rows[task]["error"]
    assert "no details from the task extras" in notes
    assert Path("results/report.html").exists()


def test_a_broken_protocol_fails_only_its_own_rows(project, run):
    for name in [*PROTOCOL_ERRORS, "stuck"]:
        project.write(f"{name}.toml", f'protocol = "{name}"\n[[grids]]\ndatasets = "data.csv"\nmodels = "for-exact"')
    run(*(f"{name}.toml" for name in PROTOCOL_ERRORS), status=1)
    errors = {row["study"]: row["error"] for row in project.leaderboard() if row["error"]}
    for protocol, error in PROTOCOL_ERRORS.items():
        assert error in errors[protocol]
    assert "The protocol stuck failed to propose rows" in run("stuck.toml", "--out", "stuck", status=1).stderr
    assert [row["status"] for row in project.leaderboard("stuck")] == ["ok"]


def test_checking_and_auditing_name_a_broken_task(project, run):
    assert "The task raises failed" in project("plugin", "check", "for-raises", "--plugin", "mine.py", status=2).stderr
    audit = project("data", "audit", "data.csv", "--task", "extras", "--plugin", "mine.py")
    assert "The task extras failed. KeyError" in audit.stdout


def test_several_pipelines_that_are_proposed_for_one_split_are_ranked_apart(project):
    project.write("mine.py", PLUGIN)
    options = {"featurisers": "text", "protocol": "both", "plugins": ["mine.py"], "jobs": 1}
    board = benchbox.run(datasets=project.write_csv(), models=["majority", "word-overlap"], **options)
    final = board[board.split == "final"]
    assert final.p_vs_best.notna().sum() == 1
    rows = final.astype(object).where(final.notna(), None).assign(lower_is_better="").to_dict("records")
    assert [len(each.lines) for each in rankings(rows)] == [2]


def test_the_tested_winner_of_a_plugin_files_task_is_exported_with_that_task(project, run):
    run("-d", "data.csv", "-m", "for-exact", "--protocol", "one")
    Path("mine.py").unlink()
    for _ in range(2):  # The second replaces the first.
        assert "on final" in project("export", "served").stdout
    project.write("new.txt", "soup and bread\n")
    assert project("predict", "served", "new.txt").stdout == "row,guess\n1,food\n"
    words = {str(argument) for _, argument, _ in pickletools.genops(Path("served/task/state.pickle").read_bytes())}
    assert {word for word in words if word.startswith("benchbox.")} == {"benchbox.tasks"}


@pytest.mark.parametrize("name", ["unbuilt", "untyped", "crashes"])
def test_a_broken_command_is_named(project, monkeypatch, name):
    registry = Registry.discover([project.write("mine.py", PLUGIN)])
    monkeypatch.setattr(plugin_commands, "_registry", lambda: registry)
    with pytest.raises(PluginError, match=f"The command {name} failed"):
        app([name], standalone_mode=False)


def test_a_metric_may_have_the_name_of_another_tasks(project):
    def micro_f1(true, predicted):
        return (true == predicted).mean()

    options = {"featurisers": "text", "models": "majority", "protocol": "holdout", "jobs": 1}
    board = benchbox.run(datasets=project.write_csv(), metric=micro_f1, **options)
    assert (board.metric[0], board.micro_f1[0]) == ("micro_f1", pytest.approx(1 / 3, abs=1e-5))
    with pytest.raises(benchbox.BenchboxError, match="for another task"):  # And not the built-in of its name.
        benchbox.run(datasets="data.csv", metric={"nmi": micro_f1}, models="kmeans")
