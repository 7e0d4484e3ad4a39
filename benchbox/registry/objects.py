"""Declares plain Python objects as plugins: a DataFrame, a function, a scikit-learn estimator."""

import copy
import inspect
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from benchbox._utils.digests import digest
from benchbox._utils.errors import BenchboxError, describe
from benchbox.data import readers
from benchbox.spec.declarations import Dataset, Declaration, FeatureKind, Featuriser, Metric, Model, Preprocessor, Task
from benchbox.spec.features import column_choices, selected_columns


def declare(kind: type[Declaration], thing: Any, name: str | None = None, tasks: Sequence[Task] = ()) -> Declaration:
    """Make a declaration of this kind from an object.

    An object with the kind's methods is used as it is. Any other callable is taken for a factory. The first of
    `tasks` is for a model or metric that does not tell its own.
    """
    if isinstance(thing, kind):
        return replace(thing, name=name) if name else thing
    name = name or _default_name(thing)
    if kind is Metric and type(thing).__name__.endswith("Scorer"):
        raise BenchboxError(
            "A metric is a function of true and predicted labels. Pass that, not a scorer made from it."
        )
    if kind is Metric and callable(thing):
        return _metric(name, thing, tasks)
    if kind is Dataset and hasattr(thing, "columns"):
        return Dataset(name, partial(_with_roles, thing))
    if kind is Preprocessor and callable(thing) and _takes_an_argument(thing):
        return Preprocessor(name, partial(_for_lists, thing))
    if kind is Featuriser and is_instance_with(thing, "transform"):
        if selected_columns(thing):
            raise BenchboxError(
                f"{name} chooses columns. Put it in a pipeline with its model, and pass that as models=."
            )
        return Featuriser(name, partial(_copy, thing), produces="matrix")
    if kind is Featuriser and callable(thing) and _takes_an_argument(thing):
        return Featuriser(name, partial(_as_transformer, thing), produces="matrix")
    if kind is Model and is_instance_with(thing, "fit"):
        if hasattr(thing, "transform") and not any(hasattr(thing, each) for each in ("predict", "fit_predict")):
            raise BenchboxError(f"{name} transforms but does not predict. Pass it as featurisers=, not models=.")
        return Model(name, partial(_copy, thing), accepts=accepted_by(thing), task=task_of(thing, tasks))
    if kind is Model and callable(thing):
        return _factory_of_models(name, thing, tasks)
    if callable(thing) and kind in (Dataset, Preprocessor):
        return kind(name, thing)
    if callable(thing) and kind is Featuriser:
        return Featuriser(name, thing, produces="matrix")
    raise BenchboxError(f"{thing!r} cannot be used as a {kind.kind}. Pass a name, or a benchbox.{kind.__name__}.")


def _default_name(thing: Any) -> str:
    """Name an object. An estimator's settings are part of its name, so that two of one class get two rows."""
    if hasattr(thing, "columns"):
        return "dataframe"
    if isinstance(thing, partial):
        return f"{_default_name(thing.func)}-{digest(repr(thing.args), repr(thing.keywords))[:6]}"
    if hasattr(thing, "__name__"):
        return str(thing.__name__).strip("<>")
    plain = type(thing).__name__
    shown = repr(thing)
    if shown == f"{plain}()" or " at 0x" in shown:
        return plain
    return shown if re.fullmatch(r"[^\[\]/\n]{,80}", shown) else f"{plain}-{digest(shown)[:6]}"


def _takes_an_argument(function: Any) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return (
        first is not None and first.default is first.empty and first.name != "seed" and not isinstance(function, type)
    )


def _copy(thing: Any) -> Any:
    """Copy an estimator unfitted: what it learnt elsewhere may include the rows that will score it."""
    if hasattr(thing, "get_params"):
        from sklearn.base import clone

        return clone(thing)
    return copy.deepcopy(thing)


def _with_roles(frame: Any) -> Any:
    """A copy of a DataFrame, with its text, label and other columns chosen as a file's are."""
    import pandas as pd

    return readers.read_dataset(frame) if isinstance(frame, pd.DataFrame) else frame


def _for_lists(function: Any) -> Any:
    """Make a cleaner take a list of texts, if trying it shows that it takes one text."""
    one = _attempt(function, "A sample text.")
    many = _attempt(function, ["A sample text."])
    takes_only_one = isinstance(many, Exception) and not isinstance(one, Exception)
    return partial(map, function) if isinstance(one, str) or takes_only_one else function


def _attempt(function: Any, argument: Any) -> Any:
    try:
        return function(argument)
    except Exception as error:
        return error


def _metric(name: str, function: Any, tasks: Sequence[Task]) -> Metric:
    """Declare a function for the tasks whose labels it can score, since the data may yet decide among them."""
    first = next(iter(tasks), None)
    losses: dict[str, bool] = {}
    refusals = []
    for task in first, *(each for each in tasks[1:] if getattr(each.factory(), "example_labels", None)):
        try:
            losses[task.name if task else ""] = _is_a_loss(name, function, task)
        except BenchboxError as refusal:
            refusals.append(refusal)
    if not losses:
        raise refusals[0]
    (own, is_loss), *rest = losses.items()
    return Metric(name, function, is_loss, task=own, also_for=tuple(each for each, loss in rest if loss == is_loss))


def _is_a_loss(name: str, function: Any, task: Task | None) -> bool:
    """Whether it gives right labels a lower score than wrong ones."""
    import numpy as np

    truth = np.array(["0", "1", "0", "1"])
    evaluator: Any = task and task.factory()
    if getattr(evaluator, "example_labels", None):
        target = evaluator.example_target(truth)
        truth = evaluator.decode(target.encoded, target.details)
    remedy = f"pass benchbox.Metric({name!r}, function, lower_is_better=True or False)"
    try:
        right, wrong = (float(function(truth, predicted)) for predicted in (truth, truth[::-1]))
    except Exception as error:
        raise BenchboxError(
            f"The metric {name} failed on trial labels ({describe(error)}). Labels are strings for classes, so a "
            f"function such as f1_score needs average= or pos_label=. "
            f"If it works only on your own labels, {remedy}."
        ) from error
    if not (right < wrong or right > wrong):
        raise BenchboxError(f"Cannot tell whether a higher or a lower {name} is better. To say which, {remedy}.")
    return right < wrong


def _factory_of_models(name: str, factory: Any, tasks: Sequence[Task]) -> Model:
    """Declare a factory by what it builds."""
    with suppress(Exception):  # A factory that fails does so again in its own row, which reports it.
        built = factory(**{"seed": 0} if "seed" in inspect.signature(factory).parameters else {})
        model = Model(name, factory, task=task_of(built, tasks))
        accepted = accepted_by(built)
        return replace(model, accepts=accepted) if accepted in (("text",), ("table",)) else model
    return Model(name, factory, task=tasks[0].name if tasks else "")


def _as_transformer(function: Any) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    return FunctionTransformer(function)


def is_instance_with(thing: Any, method: str) -> bool:
    return hasattr(thing, method) and not isinstance(thing, type)


def task_of(estimator: Any, tasks: Sequence[Task]) -> str:
    """The first task that its scikit-learn tag names, else the first whose method it has."""
    tag = tags.estimator_type if (tags := _tags(estimator)) else None
    tagged = (task.name for task in tasks if tag and task.estimator_type == tag)
    able = (task.name for task in tasks if hasattr(estimator, task.method))
    return next(tagged, None) or next(able, "")


def accepted_by(estimator: Any) -> tuple[FeatureKind, ...]:
    """Say which kinds of features an estimator takes.

    A table if it chooses columns by name or type, or else text if it holds a vectoriser anywhere.
    Other tags are trusted only in scikit-learn, as few others set them.
    """
    if selected_columns(estimator) or any(map(callable, column_choices(estimator))):
        return ("table",)
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    if any(tags.input_tags.string and not tags.input_tags.two_d_array for tags in map(_tags, parts) if tags):
        return ("text",)
    if type(estimator).__module__.startswith("sklearn.") and not any(map(_tags, parts)):
        takes = _tags(estimator).input_tags
        return ("dense",) if not takes.sparse else ("sparse",) if takes.positive_only else ("sparse", "dense")
    return "sparse", "dense"


def _tags(thing: Any) -> Any:
    is_estimator = is_instance_with(thing, "__sklearn_tags__") and hasattr(thing, "get_params")
    return thing.__sklearn_tags__() if is_estimator else None
