"""What a plugin hands to Benchbox, and the mistakes that it can hold."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

from benchbox._utils.errors import PluginError

FeatureKind = Literal["sparse", "dense", "sequence", "text", "table"]
"""A `table` is a DataFrame of the text and the side columns. A model gets it in place of a featuriser's text."""
Paths = Sequence[str | Path]
_FEATURES = get_args(FeatureKind)
_PRODUCED = tuple(kind for kind in _FEATURES if kind != "table")


@dataclass(frozen=True)
class Declaration:
    """Something with a name that a plugin offers."""

    kind: ClassVar[str]
    name: str
    _: KW_ONLY
    requires: tuple[str, ...] | None = None
    """The distributions that it uses. Left out, every installed one joins its cache key."""
    extra: str | None = None
    """For a built-in, the extra that installs what it `requires`. Without that, a study skips its rows."""
    files: Paths | Callable[..., Paths] | None = None
    """The files or folders that it reads, or a function from the factory's parameters to them, which raises
    `Unavailable` when they are absent. A dataset without them is loaded again on every run. Other plugins need them
    only for what native code reads, since Python's reads are observed."""

    @property
    def description(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Saving:
    """Says that what a factory builds can be exported as data. Classes are named as `module:Class`, to import none."""

    built: str
    """The class of what is built. Unless there is a `stand_in`, it is a `Saveable`."""
    _: KW_ONLY
    stand_in: str | None = None
    """For another library's class: a `Saveable` whose class method `replacing(fitted)` makes one that predicts the
    same, or returns None if it cannot."""
    requires: tuple[str, ...] | None = None
    """The distributions that predicting needs, if they are fewer than the declaration's."""


@dataclass(frozen=True)
class Buildable(Declaration):
    """A declaration whose factory's signature gives its parameters, and whose docstring describes it."""

    factory: Callable[..., Any]
    _: KW_ONLY
    selectors: Mapping[str, type["Buildable"]] = field(default_factory=dict)
    """The parameters that name other plugins, by kind. The factory gets each as a list of `Component`."""
    cost: float = 1
    """Its rough running time, as a multiple of a linear model's, so that slow work starts first."""
    saving: Saving | None = None
    """Left out, what it builds is pickled in an export."""
    threads: int | Literal["all"] = 1
    """The cores that it keeps busy. No other work gets them meanwhile."""
    gpus: int = 0
    """The GPUs that it gets to itself, on a machine that has them."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.factory) or ""


@dataclass(frozen=True)
class Dataset(Buildable):
    """A source of texts.

    The factory returns a DataFrame with `text`, and optionally `label`, `split`, `title` and `date`.

    Lines in the frame's `attrs["notes"]` are shown to the user. `attrs["expires"]`, a Unix time, is when
    everything cached from these texts must go.
    """

    kind = "dataset"
    _: KW_ONLY
    fetch: Callable[[], object] | None = None
    """Downloads the files, or raises `Unavailable`."""
    card: Path | None = None
    """A Markdown page on its source, licence and known problems."""


@dataclass(frozen=True)
class Preprocessor(Buildable):
    """A cleaner of texts.

    The factory returns a function from a list of strings to as many strings. It learns nothing.
    """

    kind = "preprocessor"


@dataclass(frozen=True)
class Featuriser(Buildable):
    """A way to turn texts into features. The factory returns a scikit-learn-style transformer of strings."""

    kind = "featuriser"
    produces: FeatureKind | Literal["matrix"] = "sparse"
    """`matrix` is sparse or dense, whichever it turns out to be."""
    _: KW_ONLY
    learns: bool = True
    """False says that a text's dense vector depends on that text alone, so each is made once for all cells."""


@dataclass(frozen=True)
class Model(Buildable):
    """A learner.

    The factory returns a scikit-learn-style estimator: `fit` with `predict` or `kneighbors`, or `fit_predict`.
    """

    kind = "model"
    accepts: tuple[FeatureKind, ...] = ("sparse", "dense")
    task: str = ""
    """Left out, it is the default task."""
    _: KW_ONLY
    also_for: tuple[str, ...] = ()
    """Other tasks whose labels it can learn."""
    uses_metric: bool = False
    """It tunes itself for the run's metric, so another `--metric` fits it again."""
    inherits_task: bool = False
    """It is for the task of the models that it wraps."""
    joins_side_columns: bool = False
    """It featurises texts for a model that it wraps, and adds the side features of `benchbox.features.SideTexts`."""
    stacks: bool = False
    """It is a `benchbox.tasks.Stack` of the pipelines that its `featuriser` and `model` parameters name in pairs."""
    trained_elsewhere: bool = False
    """It is never fitted, suits any supervised task, and gets the dataset's rows in place of features.

    What it builds has `evaluate(task, evaluator, table, rows)`, which returns a `Result` with `true` and `predicted`.
    """
    remote: bool = False
    """It sends texts to a service, which may charge for them. It is run only on the rows that the user asked for."""
    baseline: bool = False
    """It ignores the text, so a winner that only ties with it has shown nothing."""


@dataclass(frozen=True)
class Task(Buildable):
    """A kind of problem. The factory returns a `benchbox.tasks.Evaluator`, which drives and scores its models."""

    kind = "task"
    _: KW_ONLY
    metrics: Mapping[str, str]
    """The scores that it computes, each with its description. The first ranks the rows by default."""
    method: str = "predict"
    """The method that its models have besides `fit`."""
    estimator_type: str | None = None
    """scikit-learn's tag for such a model, by which a plain estimator is known to be for this task."""
    uses_models_of: Sequence[str] = ()
    """Other tasks whose models it can drive, through its evaluator's `adapt`."""
    uses_metric: bool = False
    """It tunes its models for the run's metric, so another `--metric` fits them again."""
    models: Sequence[str] = ()
    """What runs when a grid names no model."""
    grid: Sequence[tuple[str, Sequence[str]]] = ()
    """What runs when a grid names nothing at all: featurisers, each with its models."""
    protocol: str | None = None
    """The only protocol for a task that learns from no labels."""
    shown: Sequence[str] = ()
    """The scores that a run's summary shows beside the one that ranks."""
    replaceable: Sequence[str] = ()
    """Those of its metrics that give way to a metric plugin of the same name. Any other name is refused."""


@dataclass(frozen=True)
class Protocol(Buildable):
    """A way to evaluate.

    The factory returns a `benchbox.protocols.Procedure`, which says which rows train and which score.
    """

    kind = "protocol"


@dataclass(frozen=True)
class Command(Declaration):
    """A subcommand of `benchbox`. A name such as `data collect` puts it in that group."""

    kind = "command"
    factory: Callable[[], Callable[..., object]]
    """Returns the command's function, whose signature gives its options as in Typer. Called only to run it."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.factory) or ""


@dataclass(frozen=True)
class Defaults(Declaration):
    """The plugins that are used where the user names none."""

    kind = "defaults"
    _: KW_ONLY
    task: str
    protocol: str
    preprocessor: str
    featurisers: Mapping[FeatureKind, str]
    """A model gets the first of these that it accepts."""
    unspaced_featurisers: Mapping[str, str]
    """What takes the place of a default featuriser, by its name, for text with no spaces between words."""
    conformance_featurisers: Mapping[FeatureKind, str]
    """Quick ones, on which `benchbox plugin check` tries a model."""
    sample: str
    """The dataset of `--quick`."""


@dataclass(frozen=True)
class Metric(Declaration):
    """A function that scores true labels against predicted ones."""

    kind = "metric"
    function: Callable[[Any, Any], float]
    lower_is_better: bool = False
    _: KW_ONLY
    needs: Literal["labels", "scores"] = "labels"
    """With `scores`, the function gets an array with a column for each class in place of the predicted labels."""
    task: str = ""
    """Left out, it is the default task."""
    also_for: tuple[str, ...] = ()
    """Other tasks whose labels it can score."""

    def is_for(self, task: str) -> bool:
        return task in (self.task, *self.also_for)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""


@dataclass(frozen=True)
class Study(Declaration):
    """A study file."""

    kind = "study"
    path: str | Path

    @property
    def description(self) -> str:
        import tomllib

        return str(tomllib.loads(Path(self.path).read_text(encoding="utf-8-sig")).get("description", ""))


def problem_with(declaration: Declaration) -> str | None:
    """Say what is wrong with a declaration, as the end of a sentence."""
    name = declaration.name
    requires = declaration.requires
    if not isinstance(name, str) or not re.fullmatch(r"[^\s\[\]]([^\[\]]*[^\s\[\]])?", name):
        return "needs a name without square brackets or surrounding spaces"
    if not isinstance(requires, tuple | list | None) or not all(isinstance(each, str) for each in requires or ()):
        return f"has requires={requires!r}, which should be a tuple of names, such as ('numpy',)"
    if isinstance(declaration.files, str | Path):
        return f"has files={str(declaration.files)!r}, which should be a list of paths"
    match declaration:
        case Buildable(factory=given) | Command(factory=given) | Metric(function=given) if not callable(given):
            return f"needs a function, not a {type(given).__name__}"
        case Buildable(saving=saving) if saving is not None and not _names_classes(saving):
            return f"has saving={saving!r}, which should be like benchbox.Saving('my_module:MyClass')"
        case Buildable(threads=threads, gpus=gpus) if not (_are_threads(threads) and _is_at_least(0, gpus)):
            return f"has threads={threads!r} and gpus={gpus!r}, which should be whole numbers from 1 and from 0"
        case Command() if " " in name.removeprefix("data "):
            return "needs a name of one word, or `data` and one word"
        case Task(models=str()) | Task(uses_models_of=str()) | Task(shown=str()):
            return "needs a list, not one string, for `models`, `uses_models_of` and `shown`"
        case Metric(needs=needs) if needs not in ("labels", "scores"):
            return f"has needs={needs!r}, which should be 'labels' or 'scores'"
        case Task(metrics=metrics) if not (isinstance(metrics, Mapping) and metrics):
            return "needs `metrics`: a dict from the name of each score to its description"
        case Featuriser(produces=kind) if kind not in (*_PRODUCED, "matrix"):
            return f"has produces={kind!r}, which should be one of {_PRODUCED}"
        case Model(accepts=kinds) if not kinds or not set(kinds) <= set(_FEATURES):
            return f"has accepts={kinds!r}, which should be a tuple of some of {_FEATURES}"
    return None


def _names_classes(saving: object) -> bool:
    names = [saving.built, saving.stand_in or saving.built] if isinstance(saving, Saving) else [None]
    return all(isinstance(name, str) and re.fullmatch(r"[\w.]+:\w+", name) for name in names)


def _are_threads(threads: object) -> bool:
    return threads == "all" or _is_at_least(1, threads)


def _is_at_least(least: int, number: object) -> bool:
    return isinstance(number, int) and number >= least


def problem_given_tasks(declaration: Declaration, tasks: Sequence[Task]) -> str | None:
    """Say what is wrong with a declaration, given all the tasks that there are."""
    names = tuple(task.name for task in tasks)
    if isinstance(declaration, Model | Metric) and declaration.task not in names:
        return f"has task={declaration.task!r}, which should be one of {names}"
    if isinstance(declaration, Metric):
        task = tasks[names.index(declaration.task)]
        if declaration.name in task.metrics and declaration.name not in task.replaceable:
            return "has the name of a built-in metric"
    return None


def check_built(declaration: Buildable, built: object, methods: Mapping[str, str]) -> None:
    """Check what a factory returned. `methods` has the method that each task's models need."""
    title = f"The factory of the {declaration.kind} {declaration.name}"
    if built is None or (isinstance(built, type) and not isinstance(declaration, Preprocessor)):
        raise PluginError(f"{title} returned {'None' if built is None else 'a class, not an instance of it'}.")
    tasks = [task for task, method in methods.items() if hasattr(type(built), method) or hasattr(built, method)]
    if isinstance(declaration, Model) and tasks and declaration.task not in tasks:
        needed = methods[declaration.task]
        raise PluginError(f"{title} returned something without `{needed}`. Should it declare task={tasks[0]!r}?")
