"""Measures what a fitted pipeline costs to serve: its latency for one text, its throughput and its size.

Each stage measures its own step, which it has in memory anyway, and the stage that fits the model adds them up.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, TypedDict, TypeVar

import numpy as np

from benchbox.data.table import Cells
from benchbox.engine.stage import keep_fitted
from benchbox.pipeline.pipeline import Pipeline
from benchbox.spec.clock import timed

T = TypeVar("T")
_FEWEST_CALLS = 3  # The median of three leaves out a first call that loads or compiles.
_MOST_CALLS = 15
_PATIENCE_S = 0.002
_TEXTS_LOOKED_AT = 1000


class StepCost(TypedDict):
    """What one step adds to the cost of its pipeline. None stands for unknown."""

    latency_s: float | None
    pickled_bytes: int | None
    external_bytes: dict[str, int | None]


@dataclass
class Parts:
    """What the objects within a fitted step declare. They are seen as the step is pickled, however deep they lie."""

    external_bytes: dict[str, int | None] = field(default_factory=dict)
    """The size of each thing that they need and do not hold, such as pretrained weights, by its name."""
    may_be_called_again: bool = True

    def see(self, part: Any) -> None:
        kind = type(part)
        if hasattr(kind, "external_bytes"):
            self.external_bytes |= part.external_bytes()
        is_remote = hasattr(kind, "probe_tolerance") and part.probe_tolerance is None
        if is_remote and not getattr(kind, "keeps_answers", False):
            self.may_be_called_again = False

    def cost(self, pickled_bytes: int | None, call: Callable[[T], object], inputs: Iterable[T]) -> StepCost:
        """Time the step, if that is harmless, and give its cost."""
        latency_s = _latency(call, inputs) if self.may_be_called_again else None
        return {"latency_s": latency_s, "pickled_bytes": pickled_bytes, "external_bytes": self.external_bytes}


def typical_texts(texts: Sequence[str]) -> list[int]:
    """Give the positions of a few texts whose length is nearest the median, so that a few calls are a fair sample."""
    positions = np.arange(0, len(texts), max(len(texts) // _TEXTS_LOOKED_AT, 1))
    lengths = np.array([len(texts[at]) for at in positions.tolist()])
    distances = abs(lengths - median(lengths.tolist() or [0]))
    return list(positions[np.argsort(distances, kind="stable")[:_MOST_CALLS]].tolist())


def _latency(call: Callable[[T], object], inputs: Iterable[T]) -> float | None:
    """Give the median seconds of a few calls, or None if the step cannot take one text alone."""
    times: list[float] = []
    deadline = time.perf_counter() + _PATIENCE_S
    with suppress(Exception):  # The step has done all that its row needs, so this must not fail the row.
        for each in inputs:
            times.append(timed(call, each)[1])
            if len(times) >= _FEWEST_CALLS and time.perf_counter() > deadline:
                break
        return median(times) if times else None
    return None


def serving_columns(steps: Sequence[StepCost]) -> dict[str, float | None]:
    """Add up the steps' latencies and sizes. Weights that two steps share count once."""
    external = {name: size for step in steps for name, size in step["external_bytes"].items()}
    seconds = _total([step["latency_s"] for step in steps])
    return {
        "latency_median_ms": None if seconds is None else 1000 * seconds,
        "model_bytes": _total([*(step["pickled_bytes"] for step in steps), *external.values()]),
    }


def cost_of_serving(pipeline: Pipeline, texts: Sequence[str], cells: Cells) -> dict[str, float | None]:
    """Measure a whole pipeline that was fitted elsewhere, on texts that it has just answered."""
    inner = Parts()
    with TemporaryDirectory() as scratch:
        size = keep_fitted(Path(scratch), "pipeline", pipeline, inner.see)

    def answer(at: int) -> None:
        pipeline.predict_with_scores([texts[at]], {name: [column[at]] for name, column in cells.items()})

    return serving_columns([inner.cost(size, answer, typical_texts(texts))])


def throughput(columns: Mapping[str, Any], cleaning_s_per_text: float, is_remote: bool) -> dict[str, float]:
    """Give the texts a second of the whole pipeline, from the times of a row that scored some."""
    if not columns.get("predict_s"):
        return {}
    seconds = columns["predict_s"] / columns["n_eval"] + cleaning_s_per_text
    if columns.get("latency_median_ms") and not is_remote:  # A service's limits hold back only a batch.
        # A batch that is slower than single texts has paid for loading or compiling, which happens once.
        seconds = min(seconds, columns["latency_median_ms"] / 1000)
    return {"texts_per_s": 1 / seconds}


def _total(amounts: list[Any]) -> float | None:
    return None if None in amounts else sum(amounts)
