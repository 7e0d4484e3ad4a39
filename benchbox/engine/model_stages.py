"""The stages that clean texts, make features, drive a model through its task, and save the result."""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import median
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import BenchboxError, PluginError, describe
from benchbox._utils.progress import progress
from benchbox._utils.wording import counted
from benchbox.data.splitting import without_refit
from benchbox.data.table import Cells, Table, chunks, write_table
from benchbox.engine.data_stages import Fold, load_fold
from benchbox.engine.known_vectors import KnownVectors
from benchbox.engine.resources import Resources
from benchbox.engine.seeding import uses_seed
from benchbox.engine.serving import Parts, StepCost, serving_columns, throughput, typical_texts
from benchbox.engine.stage import Entry, Facts, keep_fitted, save
from benchbox.pipeline import trained_on
from benchbox.pipeline.context import Context
from benchbox.pipeline.evaluator import (
    Details,
    Evaluator,
    Result,
    SupervisedEvaluator,
    Trial,
    build_evaluator,
    evaluator_of,
)
from benchbox.pipeline.pipeline import Cleaner, Recipe, Transformer, adapted
from benchbox.pipeline.side_features import WEIGHT, Side, SideFeatures, SideFrame
from benchbox.registry.component import Component
from benchbox.registry.fingerprints import pack_helpers
from benchbox.spec import shared_vectors
from benchbox.spec.clock import timed
from benchbox.spec.declarations import Featuriser, Metric, Preprocessor, Task
from benchbox.spec.features import asks_for_context
from benchbox.spec.features import fit as fit_model
from benchbox.spec.selectors import write_value

SHARD_ROWS = 16_384
_TEXTS_ALONE = 5


class CleaningFacts(TypedDict):
    """What `preprocess` returns."""

    cost: StepCost


class FeatureFacts(TypedDict):
    """What `featurise` returns."""

    fit_s: float
    transform_s: float
    uses_seed: bool
    cost: StepCost


class ShardFacts(TypedDict):
    """What `precompute` returns."""

    featuriser: str
    """The key of its component."""
    start: int
    seconds: float
    latency_s: float | None
    """For one text alone. Only a dataset's first shard measures it."""


class ResultFacts(TypedDict):
    """What `fit`, `retest` and `measure_latency` return: a `Result` without its arrays."""

    columns: dict[str, Any]
    details: Details


def preprocess(folder: Path, table: Entry, preprocessor: Component[Preprocessor], seed: int) -> CleaningFacts:
    """Clean every text of the table."""
    import pyarrow as pa

    function = preprocessor.build(seed)
    source = Table(table)
    clean, inner = Cleaner(preprocessor.name, function), Parts()
    size = keep_fitted(folder, "preprocessor", function, inner.see)
    seconds: list[float] = []
    schema = pa.schema({"text": pa.large_string()})

    def parts() -> Iterator[pa.Table]:
        done = 0
        for chunk in chunks(source.arrow["text"]):
            cleaned, taken = timed(clean, chunk)
            seconds.append(taken)
            yield pa.table({"text": cleaned}, schema)
            done += len(chunk)
            progress(f"{done:,} texts", done / len(source))

    write_table(folder, parts(), schema)
    # Cleaning gains little from batches, so its mean time stands for its latency.
    return {
        "cost": StepCost(latency_s=sum(seconds) / len(source), pickled_bytes=size, external_bytes=inner.external_bytes)
    }


def featurise(
    folder: Path,
    table: Entry,
    texts: Entry,
    split: Entry,
    featuriser: Component[Featuriser],
    fold: str,
    seed: int,
    task: Component[Task] | None,
    **shards: Entry,
) -> FeatureFacts:
    """Fit the featuriser on a fold's training rows, and save the features of both its sides."""
    rows = load_fold(split, fold)
    labels = None
    if task:
        evaluator = task.build()
        target = evaluator.target(Table(table).labelling)
        labels = evaluator.decode(target.encoded[rows.train], target.details)
    with providing(texts, shards) as one_at_a_time:
        return _featurise(folder, texts, featuriser, rows, labels, seed, one_at_a_time)


def _featurise(
    folder: Path,
    texts: Entry,
    featuriser: Component[Featuriser],
    rows: Fold,
    labels: Any,
    seed: int,
    one_at_a_time: Callable[[], None],
) -> FeatureFacts:
    transformer = Transformer.of(featuriser, featuriser.build(seed))
    train = Table(texts).strings(rows=rows.train)
    features, fit_s = timed(transformer.fit_transform, train, labels)
    save(folder, "train", features)
    del train, features
    inner = Parts()
    size = keep_fitted(folder, "transformer", transformer.built, inner.see)
    scored = Table(texts).strings(rows=rows.scored)
    features, transform_s = timed(transformer.transform, scored) if scored else (None, 0.0)
    save(folder, "scored", features)

    alone = {}

    def transform_alone(at: int) -> None:
        alone[int(rows.scored[at])] = transformer.transform([scored[at]])

    one_at_a_time()
    cost = inner.cost(size, transform_alone, typical_texts(scored) if labels is not None else [])
    save(folder, "alone", alone)  # Each model is timed on these.
    seeded = uses_seed(featuriser, transformer.built)
    return {"fit_s": fit_s, "transform_s": transform_s, "uses_seed": seeded, "cost": cost}


def precompute(
    folder: Path, table: Entry, texts: Entry, featuriser: Component[Featuriser], start: int, fresh: bool
) -> ShardFacts:
    """Save the vectors of one shard of the texts, for a featuriser that learns nothing."""
    shard = Table(texts).arrow["text"].slice(start, SHARD_ROWS).to_pylist()
    transformer = featuriser.build()
    known = KnownVectors(featuriser.key)
    # What another's plugin reads is observed only while it works, so it has to do all the work.
    if not fresh and not featuriser.scope.plugins:
        known.look_up(shard)
    new = [text for text in dict.fromkeys(shard) if text not in known.vectors]

    def transform(some: list[str]) -> tuple[NDArray[Any], float]:
        given, seconds = timed(transformer.transform, some)
        vectors = np.asarray(given)
        if vectors.ndim != 2 or len(vectors) != len(some):
            asked = counted(len(some), "text")
            raise PluginError(f"The featuriser {featuriser.name} returned shape {vectors.shape} for {asked}.")
        return vectors, seconds / len(some)

    # A few texts go alone, to time them. They go first, so that loading any weights is no part of the batch's time.
    is_timed = start == 0 and known.latency_s is None
    alone = [new[at] for at in typical_texts(new)[: min(_TEXTS_ALONE, len(new) - 1)]] if is_timed else []
    singles = [transform([text]) for text in alone]
    if together := [text for text in new if text not in alone]:
        batch, seconds_each = transform(together)
        known.add(alone + together, np.concatenate([*(vector for vector, _ in singles), batch]), seconds_each)
    known.save(folder, shard)
    return {
        "featuriser": featuriser.key,
        "start": start,
        "seconds": sum(known.seconds[text] for text in shard),
        "latency_s": median(seconds for _, seconds in singles) if singles else known.latency_s,
    }


@contextmanager
def providing(texts: Entry, shards: Mapping[str, Entry]) -> Iterator[Callable[[], None]]:
    """Let featurisers look up the shards' vectors until the block ends.

    A vector counts at what it cost in its batch. Once the block calls what this yields, it counts at its cost alone.
    """
    strings = Table(texts).strings() if shards else []
    lookups = {}
    for key in {shard.facts["featuriser"] for shard in shards.values()}:
        own = [shard for shard in shards.values() if shard.facts["featuriser"] == key]
        rows: dict[str, Any] = {}
        for shard in own:
            vectors = np.asarray(np.load(shard.folder / "vectors.npy", mmap_mode="r"))
            start = shard.facts["start"]
            rows.update(zip(strings[start : start + len(vectors)], vectors, strict=True))
        lookups[key] = shared_vectors.Lookup(rows, sum(shard.facts["seconds"] for shard in own) / len(strings))

    def one_at_a_time() -> None:
        for shard in shards.values():
            if shard.facts["latency_s"]:
                lookups[shard.facts["featuriser"]].seconds_per_text = shard.facts["latency_s"]

    with shared_vectors.providing(lookups):
        yield one_at_a_time


def fit(
    folder: Path,
    task: Component[Task],
    recipe: Recipe,
    fold: str,
    seed: int,
    metric: str | Metric | None,
    **entries: Entry,
) -> ResultFacts:
    """Fit and score. Times count the featuriser too, so that models which tokenise for themselves compare fairly."""
    arguments = _Arguments(task, recipe, fold, seed, metric, entries)
    featurised = entries["features"].facts
    shards = {name: entry for name, entry in entries.items() if name.startswith("shard")}
    with providing(entries["texts"], shards) as one_at_a_time:
        model = arguments.evaluator.adapt(recipe.model, seed)
        side = arguments.side_columns_for(model)
        result = _evaluate(model, side, arguments)
        one_at_a_time()
        cost = _keep_and_time(folder, model, side, arguments)
    keep_for_export(folder, task, recipe, arguments.trial.table, arguments.fold)
    result.columns["fit_s"] += featurised["fit_s"]
    if "predict_s" in result.columns:
        result.columns["predict_s"] += featurised["transform_s"]
    result.columns |= {"featurise_s": featurised["fit_s"], "chosen": _chosen(model)}
    result.columns |= serving_columns([entries["texts"].facts["cost"], featurised["cost"], cost])
    result.columns |= arguments.throughput(result)
    result.columns = _measures(model) | result.columns
    result.columns["baseline"] = recipe.model.declaration.baseline or None
    result.details["history"] = {name: list(map(float, values)) for name, values in _history(model).items()}
    seeded_features = uses_seed(recipe.preprocessor) or featurised["uses_seed"]
    draws_folds = asks_for_context(model) and not any(recipe.model.nested())  # A wrapper may only pass it on.
    says = getattr(model, "uses_seed", None)
    seeded_model = says if isinstance(says, bool) else draws_folds or uses_seed(recipe.model, model)
    result.details["uses_seed"] = seeded_features or seeded_model
    return store(folder, with_fold(result, arguments.fold))


def keep_for_export(folder: Path, task: Component[Task], recipe: Recipe, table: Table, fold: Fold) -> None:
    """Store what an export needs besides the fitted steps."""
    from benchbox.registry.pickling import with_changes

    save(folder, "task", task)
    trained_on.write(folder, table, fold.train)
    if helpers := pack_helpers(part.code for part in (task, *recipe.parts())):
        (folder / "helpers.zip").write_bytes(helpers)
    if changes := with_changes(None):
        save(folder, "module-changes", changes)
    save(folder, "import-path", sys.path)  # A later export must find the modules that the pickles name.


def _keep_and_time(folder: Path, model: Any, side: Side | None, arguments: "_Arguments") -> StepCost:
    """Store the fitted model and side columns, and then time them, which may change a model that draws at random."""
    inner = Parts()
    size = keep_fitted(folder, "model", model, inner.see)
    side_size = save(folder, "columns", side) if side else 0
    method = "predict_with_scores" if hasattr(model, "predict_with_scores") else "predict"

    def predict_alone(made_and_cells: tuple[Any, Cells]) -> None:
        made, cells = made_and_cells
        getattr(model, method)(adapted(made, arguments.recipe.averages, side, cells))

    alone = arguments.entries["features"].load("alone")
    inputs = ((made, arguments.trial.table.cells(np.array([row]))) for row, made in alone.items())
    return inner.cost(size and size + side_size, predict_alone, inputs)


def _evaluate(model: Any, side: Side | None, arguments: "_Arguments") -> Result:
    """Have the task drive the model. Side columns are learnt and added to the features, and their time counts."""
    evaluator: Evaluator = arguments.evaluator
    trial = arguments.trial
    if side is None:
        return _checked(evaluator.evaluate(model, trial), trial, arguments.task.name)
    cells = trial.table.cells if isinstance(evaluator, SupervisedEvaluator) else lambda _: {}
    train, fit_s = timed(side.fit_joined, trial.train_features(), cells(trial.train))
    scored, predict_s = (
        timed(side.joined, trial.scored_features(), cells(trial.scored)) if len(trial.scored) else (None, 0)
    )
    result = evaluator.evaluate(model, replace(trial, train_features=lambda: train, scored_features=lambda: scored))
    result = _checked(result, trial, arguments.task.name)
    result.columns |= {"fit_s": result.columns["fit_s"] + fit_s, "side_columns": ", ".join(side.columns) or None}
    if "predict_s" in result.columns:
        result.columns["predict_s"] += predict_s
    return result


def _checked(result: object, trial: Trial, task: str) -> Result:
    """Check that what a task's `evaluate` returned can be ranked and stored."""
    title = f"The task {task} should"
    if not isinstance(result, Result):
        raise PluginError(f"{title} return a Result from `evaluate`, not {type(result).__name__}.")
    is_scored = len(trial.scored) or not trial.context  # A refit on all the rows scores none.
    needed = {"n_train", "fit_s", "n_eval"} if is_scored else {"n_train", "fit_s"}
    if not needed <= result.columns.keys() or (is_scored and "rows" not in result.arrays):
        raise PluginError(f"{title} give the columns `n_train`, `n_eval` and `fit_s`, and the array `rows`.")
    for name, array in result.arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype.hasobject:
            raise PluginError(f"{title} give `{name}` as a NumPy array of numbers, since a record holds no pickle.")
    return result


def retest(
    folder: Path,
    task: Component[Task],
    recipe: Recipe,
    fold: str,
    seed: int,
    metric: str | Metric | None,
    fitted_on: str,
    **entries: Entry,
) -> ResultFacts:
    """Score a model that is already fitted, on rows that neither it nor its featuriser has seen."""
    arguments = _Arguments(task, recipe, fold_without_refit(entries["split"], fold), seed, metric, entries)
    fitted = entries["fitted"]
    if not np.array_equal(np.sort(load_fold(entries["split"], fitted_on).train), np.sort(arguments.fold.train)):
        raise PluginError(f"With refit=False, the protocol's fold {fold} must train on the same rows as {fitted_on}.")
    transformer = Transformer.of(recipe.featuriser, arguments.trial.featuriser())
    features, transform_s = timed(transformer.transform, arguments.trial.texts.strings(rows=arguments.fold.scored))
    side = fitted.load("columns") if fitted.pickled("columns").exists() else None
    cells = arguments.trial.table.cells(arguments.fold.scored)
    features, adapt_s = timed(adapted, features, recipe.averages, side, cells)
    transform_s += adapt_s if side else 0
    result = with_fold(arguments.evaluator.test(fitted.load("model"), features, arguments.trial), arguments.fold)
    result.columns = fitted.facts["columns"] | result.columns | {"predict_s": transform_s + result.columns["predict_s"]}
    result.columns |= arguments.throughput(result)
    result.details = fitted.facts["details"] | result.details
    return store(folder, result)


def fold_without_refit(split: Entry, fold: str) -> str:
    """Name the fold on which a model is scored as it stands: the protocol's own for that, if it has one."""
    return without_refit(fold) if split.pickled(without_refit(fold)).exists() else fold


def count_requests(
    folder: Path,
    task: Component[Task],
    recipe: Recipe,
    fold: str,
    seed: int,
    metric: str | Metric | None,
    **entries: Entry,
) -> Facts:
    """Have a model that calls a service name the `requests` that scoring it would send."""
    arguments = _Arguments(task, recipe, fold, seed, metric, entries)
    model, trial = arguments.evaluator.adapt(recipe.model, seed), arguments.trial
    if not hasattr(model, "planned_requests"):
        raise BenchboxError(f"The model {recipe.model.name} does not say what it would ask.")
    target = trial.context.target
    labels = arguments.evaluator.decode(target.encoded, target.details)
    fit_model(model, trial.train_features(), labels, trial.context)
    return {"requests": model.planned_requests(trial.scored_features())}


def measure_latency(
    folder: Path,
    task: Component[Task],
    recipe: Recipe,
    fold: str,
    seed: int,
    metric: str | Metric | None,
    **entries: Entry,
) -> ResultFacts:
    """Time a model that is already fitted."""
    arguments = _Arguments(task, recipe, fold, seed, metric, entries)
    return store(folder, arguments.evaluator.measure_latency(entries["fitted"].load("model"), arguments.trial))


@dataclass(frozen=True)
class _Arguments:
    """A stage's arguments, as a task takes them."""

    task: Component[Task]
    recipe: Recipe
    fold_name: str
    seed: int
    metric: str | Metric | None
    entries: Mapping[str, Entry]

    @cached_property
    def evaluator(self) -> Any:
        return build_evaluator(self.task)

    @cached_property
    def fold(self) -> Fold:
        return load_fold(self.entries["split"], self.fold_name)

    @cached_property
    def trial(self) -> Trial:
        table = Table(self.entries["table"])
        features = self.entries["features"]
        return Trial(
            self.recipe,
            self.seed,
            table,
            texts=Table(self.entries["texts"]),
            train=self.fold.train,
            scored=self.fold.scored,
            train_features=lambda: adapted(features.load("train"), self.recipe.averages),
            scored_features=lambda: adapted(features.load("scored"), self.recipe.averages),
            featuriser=cache(lambda: features.load("transformer")),
            context=self._context(table) if isinstance(self.evaluator, SupervisedEvaluator) else None,
        )

    def side_columns_for(self, model: Any) -> Side | None:
        """Choose what gives the model its side columns, unless there are none or they have no place in its features."""
        facts = self.entries["table"].facts
        names = list(facts["side_columns"]) if isinstance(self.evaluator, SupervisedEvaluator) else []
        if self.recipe.takes_table:
            return SideFrame.for_model(model, facts["text_columns"], names)
        return SideFeatures(facts["column_weight"] or WEIGHT) if names and self.recipe.takes_side_columns else None

    def _context(self, table: Table) -> Context:
        resources = Resources.declared_by(part.declaration for part in self.recipe.model.family())
        has_gpu = resources.gpus and os.environ.get("CUDA_VISIBLE_DEVICES")
        return Context(
            self.evaluator,
            self.evaluator.target(table.labelling).subset(self.fold.train),
            units=self.fold.train_units,
            dates=self.fold.train_dates,
            by_group=self.fold.by_group,
            seed=self.seed,
            threads=resources.threads,
            device="cuda" if has_gpu else "cpu",
            metric=self.metric,
        )

    def throughput(self, result: Result) -> dict[str, float]:
        if not (isinstance(self.evaluator, SupervisedEvaluator) and len(self.fold.scored)):
            return {}
        return throughput(result.columns, self.entries["texts"].facts["cost"]["latency_s"], self.recipe.is_remote)


def with_fold(result: Result, fold: Fold) -> Result:
    """Add what is known about the scored rows, if any were set aside."""
    if len(fold.scored):
        result.columns |= fold.columns
        result.arrays |= {"overlap": fold.overlap, "copies": fold.copies, "units": fold.units}
    return result


def store(folder: Path, result: Result) -> ResultFacts:
    save(folder, "arrays", result.arrays)
    return {"columns": result.columns, "details": result.details}


def _chosen(model: Any) -> str | None:
    chosen = getattr(model, "chosen_", None) or getattr(model, "best_params_", {})
    plain = {name: value.item() if hasattr(value, "item") else value for name, value in chosen.items()}
    return ",".join(f"{name}={write_value(value)}" for name, value in plain.items()) or None


def _history(model: Any) -> Mapping[str, Any]:
    history = getattr(model, "history_", None)
    return history if isinstance(history, Mapping) else {}


def _measures(model: Any) -> dict[str, float]:
    try:
        return {str(name): float(value) for name, value in getattr(model, "measures_", {}).items()}
    except (TypeError, ValueError) as error:
        raise PluginError(f"A model's `measures_` must all be numbers: {error}.") from error


def save_pipeline(folder: Path, pickles: Mapping[str, Path], selectors: Mapping[str, str], averages: bool) -> Facts:
    """Write the saved form, and return its fields as `form`, or else why the pickles are `unreadable`."""
    from benchbox.pipeline import saved

    for name in saved.HELPERS, saved.MODULE_CHANGES, trained_on.FILE:
        for file in pickles["model"].parent.glob(name):
            shutil.copyfile(file, folder / name)
    saved.add_helpers(folder)
    try:
        import_path = pickle.loads(pickles["model"].with_name("import-path.pickle").read_bytes())
        sys.path.extend(place for place in import_path if place not in sys.path)
        steps = {role: pickle.loads(file.read_bytes()) for role, file in pickles.items()}
        for file in pickles["model"].parent.glob("columns.pickle"):
            steps[saved.SIDE] = pickle.loads(file.read_bytes())
        task = pickle.loads(pickles["model"].with_name("task.pickle").read_bytes())
        if evaluator_of(task.name) is None:  # It is from a plugin file, so the export must carry it.
            steps[saved.TASK] = build_evaluator(task)
    except Exception as error:
        return {"unreadable": describe(error)}
    return {"form": saved.write_steps(folder, steps, selectors, averages)}
