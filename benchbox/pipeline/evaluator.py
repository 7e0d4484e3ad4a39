"""What a task is made of: an evaluator, which reads labels, drives a model, and scores what it says."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.charts import Chart
from benchbox._utils.errors import BenchboxError, PluginError, blaming, noting
from benchbox._utils.folds import Rows
from benchbox._utils.statistics import Score
from benchbox.data.table import Labels, Table
from benchbox.pipeline.pipeline import Pipeline, Recipe
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.spec import features
from benchbox.spec.clock import timed
from benchbox.spec.declarations import Model, Task
from benchbox.spec.features import Prediction

if TYPE_CHECKING:
    from benchbox.pipeline.operating import Decider

Details = dict[str, Any]
"""What a task keeps as JSON, such as the names of its classes."""
UNANSWERED = "unanswered"
"""The array that marks the rows for which a model gave no valid label, and the column that counts them."""


@dataclass
class Result:
    """What goes into a record. None of it may be corpus text."""

    columns: dict[str, Any] = field(default_factory=dict)
    """Plain values that the leaderboard shows as they are."""
    details: Details = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    """For a supervised task, each has a line for every scored row."""

    def mean(self, values: NDArray[Any]) -> Score:
        """Average a value over the scored rows. Rows that are not independent, such as copies, err together."""
        return replace(self.by_unit(Score.of_mean(values)), fraction=bool(((values >= 0) & (values <= 1)).all()))

    def by_unit(self, score: Score) -> Score:
        """Pool a score's influence over the scored rows that err together."""
        units = np.unique(self.arrays["units"], return_inverse=True)[1]
        return score.by_unit(units, texts=len(np.unique(self.arrays["copies"])))

    def where_answered(self, labels: list[Any]) -> list[Any]:
        """Put None in place of the label of each row for which the model gave no valid one."""
        if UNANSWERED not in self.arrays:
            return labels
        return [None if lacking else label for label, lacking in zip(labels, self.arrays[UNANSWERED], strict=True)]

    def subset(self, rows: NDArray[Any]) -> Self:
        """Keep only some of a supervised task's scored rows."""
        return replace(self, arrays={name: array[rows] for name, array in self.arrays.items()})


@dataclass(frozen=True)
class Target:
    """What a supervised task learns to predict, for each row."""

    encoded: NDArray[Any]
    """As numbers, which a record keeps as `true`."""
    strata: NDArray[np.int32]
    """Numbers from 0 of the kinds of row that a split should balance, and -1 for a row that cannot be used."""
    details: Details = field(default_factory=dict)

    def subset(self, rows: Rows) -> Self:
        return replace(self, encoded=self.encoded[rows], strata=self.strata[rows])


@dataclass(frozen=True)
class Trial:
    """One recipe on one fold, with its features ready. Each large part is read when its function is called."""

    recipe: Recipe
    seed: int
    table: Table
    texts: Table
    """The preprocessed texts."""
    train: Rows
    scored: Rows
    train_features: Callable[[], Any]
    scored_features: Callable[[], Any]
    featuriser: Callable[[], Any]
    """The fitted featuriser."""
    context: Any
    """The `benchbox.Context` of the training rows, for a supervised task."""


@dataclass(frozen=True)
class TextTable:
    """A table for the report or the terminal. Its cells are shown as text."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    remark: str = ""


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix for the report, from each row's true and predicted index into `classes`."""

    classes: Sequence[str]
    true: NDArray[Any]
    predicted: NDArray[Any]
    ordered: bool = False
    """The classes are shown in this order, and not by size."""


@dataclass(frozen=True)
class Curve:
    """One line of a `LineChart`, joined in the order given. Of many points, only those that would show are drawn."""

    label: str
    x: Sequence[float] | NDArray[Any]
    y: Sequence[float] | NDArray[Any]


@dataclass(frozen=True)
class LineChart:
    """Up to eight curves about one row, such as precision against recall. `name` goes into its file's name."""

    name: str
    title: str
    x_title: str
    y_title: str
    curves: Sequence[Curve]
    reference: Curve | None = None
    """A grey line to judge the curves by, such as chance."""
    remark: str = ""


@dataclass(frozen=True)
class Balance:
    """What the audit shows of the labels, in place of classes by size."""

    summary: str
    counts: dict[str, int]
    """The rows of each kind, in the order to show."""


@dataclass(frozen=True)
class Mistake:
    """A row of the dataset that a model got wrong, and how."""

    row: int
    verdict: str


@dataclass(frozen=True)
class RowChart:
    """A chart about one row of the leaderboard, for the report."""

    row_id: str
    heading: str
    remark: str
    chart: Chart


class Blender(Protocol):
    """Combines several models' answers for the same rows, each as `encode` gave it."""

    def fit(self, answers: list[Result], context: Any) -> dict[str, Any]:
        """Learn from a `benchbox.Context`'s rows. Give arrays and numbers, with the models' weights as `members`."""

    def apply(self, weights: dict[str, Any], answers: list[Result]) -> Prediction:
        """Blend answers for any rows."""


class Evaluator:
    """The base of what a task's factory returns. Its module is imported for every run, so import lazily there."""

    measures_latency: ClassVar[bool] = False
    """`measure_latency` runs after each fit, with the machine to itself."""
    answers_new_texts: ClassVar[bool] = True

    def recognises(self, labels: Labels) -> str | None:
        """Say in a sentence why these labels are for this task, if they are. Most runs ask, so answer quickly."""
        return None

    def review(self, labels: Labels) -> Sequence[str]:
        """Say what a user should know about the labels, or raise `BenchboxError`. By default they are classes."""
        return [f"Its labels are ignored. {labels.not_classes}"] if labels.not_classes else labels.class_notes

    def balance(self, labels: Labels) -> Balance | None:
        """Describe the labels for the audit, if a list of classes by size will not do."""
        return None

    def audited(self, audit: dict[str, Any], labels: Labels) -> dict[str, Any]:
        """Give a dataset's audit with this task's `balance`."""
        balance = self.balance(labels)
        return audit | {"labels": balance.summary, "class_counts": balance.counts} if balance else audit

    def adapt(self, model: Component[Model], seed: int) -> Any:
        """Build the model to fit. A task that `uses_models_of` another wraps those here."""
        return model.build(seed)

    def evaluate(self, model: Any, trial: Trial) -> Result:
        """Fit the model and run it, in a worker. The columns include `n_train`, `n_eval` and `fit_s`.

        The array `rows` says which rows were scored: only results with the same ones are compared.
        """
        raise self._lacking("evaluate")

    def scores(self, result: Result) -> dict[str, Score]:
        """Compute those of the task's metrics that the data allows."""
        raise self._lacking("scores")

    def score(self, result: Result, metric: str) -> Score | None:
        """Find one of `scores` or `further_scores`. Raise `Unavailable` if the model's answers cannot give it."""
        scores = self.scores(result)
        if metric in scores:
            return scores[metric]
        further = self.further_scores(result).get(metric)
        return further() if further else None

    def for_record(self, result: Result) -> Result:
        """Give what is stored of a result, once it is scored. The column `note` is shown if the row wins."""
        return result

    def further_scores(self, result: Result) -> Mapping[str, Callable[[], Score]]:
        """Offer scores that have no column, such as each class's, for claims and for models that tune themselves."""
        return {}

    def measure_latency(self, model: Any, trial: Trial) -> Result:
        """Time the fitted model."""
        raise self._lacking("measure_latency")

    def details(self, result: Result, with_text: bool) -> Sequence[TextTable | Confusion]:
        """Give what the report shows for one row. Only `with_text` may it hold words of the corpus."""
        return ()

    def line_charts(self, result: Result) -> Sequence[LineChart]:
        """Give the charts of one row, from all of its arrays. The report asks only for each winner's."""
        return ()

    def mistakes(self, result: Result, most: int) -> tuple[str, Sequence[Mistake]] | None:
        """Give a title and the worst mistakes, for `report --examples`."""
        return None

    def compare(self, first: Result, second: Result) -> TextTable | None:
        """Show where the difference between two rows comes from."""
        return None

    def charts(self, out: Path, rows: Mapping[str, Mapping[str, Any]], note: Callable[[str], None]) -> list[RowChart]:
        """Draw further charts for the report of a folder, given this task's leaderboard rows by id."""
        return []

    def check_fit(self, pipeline: Pipeline, texts: list[str], classes: NDArray[np.str_]) -> Any:
        """For `benchbox plugin check`: fit on invented texts in three classes, and return what `check_answer` needs."""
        raise self._lacking("check_fit")

    def check_answer(self, fitted: Any, texts: list[str]) -> list[NDArray[Any]]:
        """For `benchbox plugin check`: its output for these texts, or `PluginError` if that breaks the contract."""
        raise self._lacking("check_answer")

    def _lacking(self, method: str) -> PluginError:
        return PluginError(f"The task's class {type(self).__name__} needs the method `{method}`.")


class SupervisedEvaluator(Evaluator):
    """For a task whose models learn from labelled rows and predict others. They can be exported."""

    example_labels: ClassVar[tuple[str, str, str] | None] = None
    """What `benchbox plugin check` labels its three kinds of text, if their topics will not do."""

    def review(self, labels: Labels) -> Sequence[str]:
        if labels.not_classes:
            raise BenchboxError(labels.not_classes)
        return labels.class_notes

    def target(self, labels: Labels) -> Target:
        """Parse the dataset's labels, or raise `BenchboxError`."""
        raise self._lacking("target")

    def decode(self, encoded: NDArray[Any], details: Details) -> NDArray[Any]:
        """Give true or predicted values as models and metric plugins get them."""
        return encoded

    def check_fold(self, target: Target, name: str, train: Rows, scored: Rows) -> None:
        """Raise `BenchboxError` if nothing could be learnt or scored on these rows."""

    def encode(self, prediction: Prediction, rows: int, details: Details) -> Result:
        """Check what a model said about so many rows, and return it as the array `predicted` and any others.

        Raise `PluginError` with the rest of a sentence that starts with the model's name.
        """
        raise self._lacking("encode")

    def blender(self) -> Blender:
        """Give what combines its models in a stacked blend."""
        raise self._lacking("blender")

    def scores_for_metrics(self, result: Result) -> NDArray[Any]:
        """Give the class scores as metric plugins get them."""
        return result.arrays["class_scores"]

    def decider(self) -> "Decider | None":
        """Give what sets thresholds on its class scores, calibrates them and doubts labels, if it has any."""
        return None

    def labels(self, answers: Result) -> list[Any]:
        """Give what an export's `predict` returns, from what `encode` did."""
        labels = self.decode(answers.arrays["predicted"], answers.details).tolist()
        return answers.where_answered(labels)

    def columns(self, answers: Result) -> dict[str, Sequence[Any]]:
        """Give the columns of `benchbox predict`."""
        return {"label": self.labels(answers)}

    def spell(self, encoded: NDArray[Any], details: Details) -> Sequence[Any]:
        """Give true or predicted values as the cells of a file."""
        return self.columns(Result(details=details | {"score_kind": None}, arrays={"predicted": encoded}))["label"]

    def answers(self, model_name: str, prediction: Prediction, rows: int, details: Details) -> Result:
        """As `encode`, with the target's details, the model's measures, and its name in any error."""
        try:
            result = self.encode(prediction, rows, details)
        except PluginError as error:
            raise PluginError(f"The model {model_name} {error}") from None
        if not isinstance(result, Result) or "predicted" not in result.arrays:
            raise PluginError(f"{type(self).__name__}.encode should return a Result with the array `predicted`.")
        if prediction.unanswered is not None:
            result.arrays[UNANSWERED] = np.asarray(prediction.unanswered, bool)
        if wrong := [name for name, array in result.arrays.items() if np.shape(array)[:1] != (rows,)]:
            raise PluginError(f"{type(self).__name__}.encode should give `{wrong[0]}` a line for each of the rows.")
        for name, values in prediction.measures.items():
            measure = np.asarray(values, np.float64)
            if measure.shape != (rows,):
                raise PluginError(f"The model {model_name} should give one {name} for each of the {rows:,} rows.")
            result.arrays[f"measure_{name}"] = measure
            result.columns[name] = float(measure.mean())
        return replace(result, details=details | result.details)

    def evaluate(self, model: Any, trial: Trial) -> Result:
        target = self.target(trial.table.labelling)
        labels = self.decode(target.encoded[trial.train], target.details)
        _, fit_s = timed(features.fit, model, trial.train_features(), labels, trial.context)
        result = self.test(model, trial.scored_features(), trial) if len(trial.scored) else Result()
        result.columns |= {"n_train": len(trial.train), "fit_s": fit_s}
        return result

    def test(self, model: Any, scored_features: Any, trial: Trial) -> Result:
        """Run a fitted model on the scored rows."""
        target = self.target(trial.table.labelling)
        prediction = features.predict(model, scored_features)
        result = self.answers(trial.recipe.model.name, prediction, len(trial.scored), target.details)
        result.columns |= {"n_eval": len(trial.scored), "predict_s": prediction.seconds}
        result.arrays |= {"rows": trial.scored.astype(np.int32), "true": target.encoded[trial.scored]}
        if UNANSWERED in result.arrays:
            self.count_as_wrong(result, target)
        return result

    def count_as_wrong(self, result: Result, target: Target) -> None:
        """Change `predicted` for the `unanswered` rows, if the task's scores would otherwise give them credit."""

    def check_fit(self, pipeline: Pipeline, texts: list[str], classes: NDArray[np.str_]) -> Any:
        target = self.example_target(classes)
        return pipeline.fit(texts, self.decode(target.encoded, target.details)), target.details

    def example_target(self, classes: NDArray[np.str_]) -> Target:
        """Give a target for invented rows of up to three classes."""
        labels = Labels.of(classes)
        return self.target(Labels.of(np.array(self.example_labels)[labels.codes]) if self.example_labels else labels)

    def check_answer(self, fitted: Any, texts: list[str]) -> list[NDArray[Any]]:
        pipeline, details = fitted
        answers = self.answers(type(pipeline.model).__name__, pipeline.predict_with_scores(texts), len(texts), details)
        return list(answers.arrays.values())


def build_evaluator(task: Component[Task]) -> Any:
    """Call a task's factory, and check that it gave an `Evaluator`."""
    with blaming(f"The task {task.name}"):
        built = task.build()
    if not isinstance(built, Evaluator):
        raise PluginError(f"The factory of the task {task.name} should return an Evaluator.")
    return built


def evaluator_of(task: str, registry: Registry | None = None) -> Evaluator | None:
    """Build a task's evaluator, or None if its plugin is gone or broken. By default only installed plugins count."""
    for declaration in (registry or _installed()).usable(Task):
        if declaration.name == task:
            with suppress(PluginError):  # A run of the task says why.
                evaluator: Evaluator = build_evaluator(Component(declaration, task))
                return evaluator
    return None


@dataclass(frozen=True)
class Recognition:
    """A task's claim that some labels are for it."""

    task: str
    reason: str


def recognise(labels: Labels, registry: Registry, note: Callable[[str], None]) -> Recognition | None:
    """Find the first task that knows these labels for its own. One that fails is noted, and stops no other."""
    for task in (each for each in registry.usable(Task) if labels.counts and not each.protocol):
        with noting(f"The task {task.name} failed to look at the labels.", note):
            if reason := Component(task, task.name).build().recognises(labels):
                return Recognition(task.name, reason)
    return None


@cache
def _installed() -> Registry:
    return Registry.discover()


def supervised_evaluator(task: str | None) -> SupervisedEvaluator:
    """Build the evaluator of an installed task, or of the default one."""
    declaration = _installed().find(Task, task or _installed().defaults.task)
    evaluator = build_evaluator(Component(declaration, declaration.name))
    if not isinstance(evaluator, SupervisedEvaluator):
        raise BenchboxError(f"The task {declaration.name} learns from no labels, so its models have no context.")
    return evaluator
