"""A finished cell on disk: one NumPy archive, with no pickle and no corpus text."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchbox._utils.digests import digest
from benchbox._utils.errors import check_format
from benchbox._utils.statistics import Score
from benchbox._utils.storage import replacing, to_json
from benchbox._utils.wording import pipeline_name
from benchbox.pipeline.evaluator import Result
from benchbox.pipeline.metrics import CLASS_SCORES, KEPT_CLASSES
from benchbox.results import format_1
from benchbox.spec.redaction import without_secrets

FORMAT = 2
_SCORE_FIELDS = ("value", "fraction", "lower_is_better", "evidence", "step", "limits", "scale", "skewed", "bias")
_OWN_ARRAYS = ("header", "influences")
_LARGE_ARRAYS = (CLASS_SCORES, KEPT_CLASSES)


@dataclass(frozen=True)
class Identity:
    """What a row measures: a pipeline, on a split of a dataset. Its id comes from this, never from code or data."""

    study: str
    task: str
    dataset: str
    preprocessor: str
    featuriser: str
    model: str
    seed: int
    split: str
    shots: int | None = None
    variant: str | None = None
    """What sets it apart from a row that already had its id, such as its protocol."""

    @cached_property
    def id(self) -> str:
        """The row's id. It starts with a letter, so that no spreadsheet takes it for a number."""
        parts = self.study, self.dataset, self.preprocessor, self.featuriser, self.model, self.seed, self.split
        return "r" + digest(*parts, self.shots, *filter(None, [self.variant]))[:11]

    def __str__(self) -> str:
        return without_secrets(f"{self.id}  {self.dataset}, {self.split}, seed {self.seed}: {self.pipeline}")

    @property
    def selectors(self) -> tuple[str, str, str]:
        return self.preprocessor, self.featuriser, self.model

    @property
    def pipeline(self) -> str:
        return pipeline_name(self.selectors)


@dataclass(frozen=True)
class Record:
    """How one row ended: its status, its result and its scores."""

    identity: Identity
    run: str
    protocol: str
    metric: str
    status: str = "ok"
    error: str | None = None
    fresh: bool = False
    """Its times were measured by the run that wrote it, not taken from the cache."""
    origin: dict[str, Any] = field(default_factory=dict)
    """The library versions and cache keys behind it."""
    result: Result = field(default_factory=Result)
    scores: dict[str, Score] = field(default_factory=dict)
    """The task's, then those of metric plugins. They are stored, since any plugin may be gone when this is read."""

    @property
    def id(self) -> str:
        return self.identity.id

    @property
    def picked_on(self) -> str | None:
        """The split that chose its pipeline, if the row goes to whichever pipeline wins there."""
        return self.result.columns.get("picked_on")

    @property
    def ranked_by(self) -> str | None:
        """Its metric, or the task's next best where the data does not allow that one."""
        return self.metric if self.metric in self.scores else next(iter(self.scores), None)

    @property
    def score(self) -> Score | None:
        return self.scores[self.ranked_by] if self.ranked_by else None

    @cached_property
    def scored_rows(self) -> str:
        """A digest of the scored rows and their units. Records that share it can be paired."""
        return digest([self.result.arrays[name].tobytes() for name in ("rows", "units") if name in self.result.arrays])

    def write(self, path: Path) -> None:
        header = {
            name: getattr(self, name) for name in ("run", "protocol", "metric", "status", "error", "fresh", "origin")
        }
        header |= {
            "format": FORMAT,
            "identity": asdict(self.identity),
            "columns": self.result.columns,
            "details": self.result.details,
            "scores": {
                name: {each: getattr(score, each) for each in _SCORE_FIELDS} | {"units": len(score.influence)}
                for name, score in self.scores.items()
            },
        }
        arrays = dict(self.result.arrays)
        if KEPT_CLASSES in arrays:
            header["score_columns"] = arrays[CLASS_SCORES].shape[1]
            arrays[CLASS_SCORES] = np.take_along_axis(arrays[CLASS_SCORES], arrays[KEPT_CLASSES], axis=1)
        with replacing(path, "wb") as stream:
            np.savez(
                stream,
                allow_pickle=False,
                header=np.frombuffer(to_json(header).encode(), np.uint8),
                influences=np.concatenate([[], *(score.influence for score in self.scores.values())]),
                **arrays,
            )

    @classmethod
    def read(cls, path: Path, whole: bool = False) -> "Record":
        """Read a record. Unless `whole`, the class scores stay on disk: they are large, and few views need them."""
        with np.load(path) as archive:
            header = json.loads(archive["header"].tobytes())
            check_format(path, header.pop("format"), FORMAT)
            wanted = (name for name in archive if name not in _OWN_ARRAYS and (whole or name not in _LARGE_ARRAYS))
            result = Result(header.pop("columns"), header.pop("details"), {name: archive[name] for name in wanted})
            if (width := header.pop("score_columns", None)) and whole:
                result.arrays[CLASS_SCORES] = _spread(result.arrays[CLASS_SCORES], result.arrays[KEPT_CLASSES], width)
            identity = Identity(**header.pop("identity"))
            if "scores" in header:
                header["scores"] = _unpacked(header["scores"], archive["influences"])
            else:
                format_1.upgrade_record(header, identity.task, identity.split, result)
        return cls(identity, **header, result=result)

    def light(self) -> "Record":
        """Return the record without its class scores, as `read` would give it."""
        arrays = {name: array for name, array in self.result.arrays.items() if name not in _LARGE_ARRAYS}
        return replace(self, result=replace(self.result, arrays=arrays))


def _spread(kept: NDArray[Any], columns: NDArray[Any], width: int) -> NDArray[Any]:
    """Put the scores that were kept back in their columns, among NaN."""
    scores = np.full((len(kept), width), np.nan, kept.dtype)
    np.put_along_axis(scores, columns, kept, axis=1)
    return scores


def _unpacked(stored: dict[str, dict[str, Any]], influences: NDArray[np.float64]) -> dict[str, Score]:
    """Rebuild the scores of a header, whose influence vectors lie end to end."""
    scores, start = {}, 0
    for name, fields in stored.items():
        end = start + fields.pop("units")
        scores[name] = Score(limits=tuple(fields.pop("limits")), **fields, influence=influences[start:end])
        start = end
    return scores
