"""What a plugin hands to Benchbox."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

FeatureKind = Literal["sparse", "dense", "sequence", "text"]
Paths = Sequence[str | Path]


@dataclass(frozen=True)
class Declaration:
    """Something with a name that a plugin offers."""

    kind: ClassVar[str]
    name: str
    _: KW_ONLY
    requires: tuple[str, ...] | None = None
    """The distributions that it uses. Left out, every installed one joins its cache key."""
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
    threads: int = 1
    """The cores that it keeps busy. No other work gets them meanwhile."""
    gpus: int = 0
    """The GPUs that it gets to itself, on a machine that has them."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.factory) or ""


@dataclass(frozen=True)
class Dataset(Buildable):
    """The factory returns a DataFrame with `text`, and optionally `label`, `split`, `title` and `date`.

    Lines in the frame's `attrs["notes"]` are shown to the user. `attrs["expires"]`, a Unix time, is when
    everything cached from these texts must go.
    """

    kind = "dataset"
    _: KW_ONLY
    fetch: Callable[[], object] | None = None
    """Downloads the files, or raises `Unavailable`."""
    card: Path | None = None
    """A Markdown page on its source, licence and flaws."""


@dataclass(frozen=True)
class Preprocessor(Buildable):
    """The factory returns a function from a list of strings to as many strings. It learns nothing."""

    kind = "preprocessor"


@dataclass(frozen=True)
class Featuriser(Buildable):
    """The factory returns a scikit-learn-style transformer of strings."""

    kind = "featuriser"
    produces: FeatureKind | Literal["matrix"] = "sparse"
    """`matrix` is sparse or dense, whichever it turns out to be."""
    _: KW_ONLY
    learns: bool = True
    """False says that a text's dense vector depends on that text alone, so each is made once for all cells."""


@dataclass(frozen=True)
class Model(Buildable):
    """The factory returns a scikit-learn-style estimator: `fit` with `predict` or `kneighbors`, or `fit_predict`."""

    kind = "model"
    accepts: tuple[FeatureKind, ...] = ("sparse", "dense")
    task: str = ""
    """Left out, it is the default task."""
    _: KW_ONLY
    uses_metric: bool = False
    """It tunes itself for the run's metric, so another `--metric` fits it again."""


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
    models: Sequence[str] = ()
    """What runs when a grid names no model."""
    grid: Sequence[tuple[str, Sequence[str]]] = ()
    """What runs when a grid names nothing at all: featurisers, each with its models."""
    protocol: str | None = None
    """The only protocol for a task that learns from no labels."""
    shown: Sequence[str] = ()
    """The scores that a run's summary shows beside the one that ranks."""


@dataclass(frozen=True)
class Protocol(Buildable):
    """The factory returns a `benchbox.protocols.Procedure`, which says which rows train and which score."""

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
