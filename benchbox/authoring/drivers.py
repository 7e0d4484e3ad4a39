"""Drives each kind of plugin on invented texts as a run would, and reads its output as arrays that can be compared."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.errors import PluginError
from benchbox.pipeline.evaluator import SupervisedEvaluator, build_evaluator
from benchbox.pipeline.pipeline import Cleaner, Pipeline, Recipe, Transformer
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.spec.declarations import Dataset, Featuriser, Metric, Preprocessor, Task
from benchbox.spec.features import Sequences, is_sparse
from benchbox.study.plan import make_plan
from benchbox.study.request import Request

_TOPICS = {
    "farming": ["wheat", "harvest", "barn", "cattle", "plough", "orchard", "fields"],
    "music": ["violin", "concert", "chorus", "album", "drums", "melody", "singers"],
    "weather": ["rain", "storm", "frost", "forecast", "thunder", "breeze", "clouds"],
}
TRAINING = [
    (f"The {first} and the {second} came before the {third}.", label)
    for label, words in _TOPICS.items()
    for first, second, third in combinations(words, 3)
]
ORDINARY = [f"{words[at]} after {words[at + 3]}, not {words[at + 1]}" for words in _TOPICS.values() for at in range(4)]
EMPTY = ["", " \t\n", "?!"]
UNSEEN = ["zyxqv wqzzt", "q"]
SCRIPTS = [
    "Déjà vu à İzmir, Straße",
    "Завтра будет дождь",
    "明天会下雨",
    "غدا سوف تمطر",
    "कल बारिश होगी",
    "พรุ่งนี้ฝนจะตก",
    "rain 🌧️ 𝓪nd e\u0301clairs",
]
Answer = list[NDArray[Any]]
SEED = 0
SHAPE, REPEATABILITY, EMPTY_TEXT, ANY_SCRIPT, EXPORT = CHECKS = (
    "shape",
    "repeatability",
    "empty and unseen text",
    "any script",
    "survives export",
)


def training(extra: list[str]) -> tuple[list[str], list[str]]:
    """Return the texts and labels to fit on, with the extra texts shared among the classes."""
    classes = list(_TOPICS)
    rows = TRAINING + [(text, classes[at % len(classes)]) for at, text in enumerate(extra)]
    return [text for text, _ in rows], [label for _, label in rows]


class Driver:
    """Fits one kind of plugin, and asks it for its output."""

    checks: ClassVar[tuple[str, ...]] = CHECKS
    """Those that make sense for its kind."""

    def fitted(self, texts: list[str], labels: list[str]) -> Any:
        """Fit with the global generators seeded, as a worker does, and return what a run would keep."""
        random.seed(SEED)
        np.random.seed(SEED)
        return self.fit(texts, np.array(labels))

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        raise NotImplementedError

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        """Return its output for the texts, or raise an error if that breaks the contract."""
        raise NotImplementedError

    def exported_steps(self, fitted: Any) -> list[tuple[str, object]]:
        """List the objects within `fitted` that an export would save, each with its selector."""
        return []


@dataclass(frozen=True)
class PreprocessorDriver(Driver):
    component: Component[Preprocessor]

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        return Cleaner(self.component.name, self.component.build(SEED))

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        together = fitted(list(texts))
        if together != [fitted([text])[0] for text in texts]:
            raise PluginError("It gives a text another result alone than in a batch. A preprocessor learns nothing.")
        return [np.array(together)]

    def exported_steps(self, fitted: Any) -> list[tuple[str, object]]:
        return [(self.component.selector, fitted.function)]


@dataclass(frozen=True)
class FeaturiserDriver(Driver):
    component: Component[Featuriser]

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        transformer = Transformer.of(self.component, self.component.build(SEED))
        features = transformer.fit_transform(texts, labels)
        _as_arrays(features)
        return transformer, _width(features)

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        transformer, width = fitted
        features = transformer.transform(texts)
        if _width(features) != width:
            raise PluginError(f"It gave {width} columns when fitted, and {_width(features)} for new texts.")
        return _as_arrays(features)

    def exported_steps(self, fitted: Any) -> list[tuple[str, object]]:
        transformer, _ = fitted
        return [(self.component.selector, transformer.built)]


@dataclass(frozen=True)
class ModelDriver(Driver):
    """Drives a model through its task."""

    recipe: Recipe
    task: Component[Task]

    @property
    def checks(self) -> tuple[str, ...]:  # type: ignore[override]
        """The checks that apply. A model that only labels what it is fitted on has nothing to export."""
        is_reusable = build_evaluator(self.task).answers_new_texts
        return CHECKS if is_reusable else (SHAPE, REPEATABILITY, EMPTY_TEXT, ANY_SCRIPT)

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        pipeline = Pipeline.build(self.recipe, SEED)
        return pipeline, build_evaluator(self.task).check_fit(pipeline, texts, labels)

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        _, kept_by_task = fitted
        return [_finite(array, "scores") for array in build_evaluator(self.task).check_answer(kept_by_task, texts)]

    def exported_steps(self, fitted: Any) -> list[tuple[str, object]]:
        pipeline, _ = fitted
        can_be_exported = isinstance(build_evaluator(self.task), SupervisedEvaluator)
        return [(self.recipe.model.selector, pipeline.model)] if can_be_exported else []


@dataclass(frozen=True)
class BuildDriver(Driver):
    """Builds a task, a protocol or a command, and checks its type. A task is driven with its models."""

    checks = (SHAPE,)
    build: Callable[[], object]
    expected: type | Any

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        if not isinstance(built := self.build(), self.expected):
            raise PluginError(f"Its factory returned {type(built).__name__}, not {self.expected.__name__}.")

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        return []


@dataclass(frozen=True)
class DatasetDriver(Driver):
    checks = SHAPE, REPEATABILITY
    component: Component[Dataset]

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        import pandas as pd

        from benchbox.data.tidying import tidy

        if callable(find_files := self.component.declaration.files):
            find_files(**self.component.params)  # An absent corpus says so here, and is not downloaded.
        if not isinstance(frame := self.component.build(SEED), pd.DataFrame):
            raise PluginError(f"It returned {type(frame).__name__}, not a DataFrame.")
        return pd.util.hash_pandas_object(tidy(frame), categorize=False).to_numpy()

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        return [fitted]


@dataclass(frozen=True)
class MetricDriver(Driver):
    """Scores invented labels. Awkward texts serve as labels that are never predicted or never true."""

    checks = SHAPE, REPEATABILITY, EMPTY_TEXT, ANY_SCRIPT
    metric: Metric
    task: Component[Task]

    def fit(self, texts: list[str], labels: NDArray[Any]) -> Any:
        if self._has_own_labels:
            evaluator = build_evaluator(self.task)
            target = evaluator.example_target(labels)
            labels = evaluator.decode(target.encoded, target.details)
        perfect, poor = self._score(labels, labels), self._score(labels, np.roll(labels, len(labels) // 2, axis=0))
        if perfect > poor if self.metric.lower_is_better else perfect < poor:
            raise PluginError(f"Right labels score {perfect:g} and wrong ones {poor:g}. Correct `lower_is_better`.")
        return labels[::10].tolist()

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        names = [text for text in texts if text.strip() and text not in ORDINARY and not self._has_own_labels]
        true, predicted = fitted + names[:1], fitted[1:] + fitted[:1] + names[-1:]
        return [np.array(self._score(np.array(true), np.array(predicted)))]

    @property
    def _has_own_labels(self) -> bool:
        return bool(getattr(build_evaluator(self.task), "example_labels", None))

    def _score(self, true: NDArray[Any], predicted: NDArray[Any]) -> float:
        given: NDArray[Any] = predicted
        if self.metric.needs == "scores":
            classes = np.unique(true)
            given = (predicted[:, None] == classes) + 0.1
            given /= given.sum(axis=1, keepdims=True)
        value: Any = self.metric.function(true, given)
        if not isinstance(value, int | float | np.number) or not math.isfinite(value):
            raise PluginError(f"It returned {value!r}, not a finite number.")
        return float(value)


@dataclass(frozen=True)
class StudyDriver(Driver):
    """Plans a study, which checks its file and every name in it. Nothing is run."""

    checks = (SHAPE,)
    name: str
    registry: Registry

    def fit(self, texts: list[str], labels: NDArray[np.str_]) -> Any:
        (plan,) = make_plan(Request(studies=[self.name]), self.registry, lambda note: None, download=False)
        if all(cell.recipe.mismatch for cell in plan.cells):
            raise PluginError("None of its models accepts the features that it is paired with.")

    def answer(self, fitted: Any, texts: list[str]) -> Answer:
        return []


def _finite(values: Any, what: str) -> NDArray[Any]:
    if not np.isfinite(array := np.asarray(values, dtype=np.float64)).all():
        raise PluginError(f"Its {what} include NaN or infinity.")
    return array


def _width(features: Any) -> int | None:
    return int(features.shape[1]) if len(getattr(features, "shape", ())) == 2 else None


def _as_arrays(features: Any) -> Answer:
    if isinstance(features, Sequences):
        return [features.offsets, _finite(features.embeddings[features.ids], "vectors")]
    if is_sparse(features):
        rows = features.tocsr().sorted_indices()
        return [rows.indptr, rows.indices, _finite(rows.data, "features")]
    return [_finite(features, "features") if _width(features) else np.array(list(features))]
