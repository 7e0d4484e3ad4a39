"""A finished cell on disk: one NumPy archive, with no pickle and no corpus text."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchbox import tasks
from benchbox.digests import digest
from benchbox.errors import check_format
from benchbox.shareable import without_secrets
from benchbox.stages.trial import Result
from benchbox.statistics import Score
from benchbox.storage import replacing, to_json

FORMAT = 2
"""Format 2 adds `variant` to the identity. A record without one is still written in format 1."""
_BULKY = "class_scores"
_SCORE_FIELDS = ("value", "influence", "fraction", "lower_is_better", "evidence", "step")
"""What format 1 keeps of a plugin's score. Its limits are among the details."""


@dataclass(frozen=True)
class Identity:
    """What a row is of. Its id comes from this alone, never from code or data."""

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
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        parts = self.study, self.dataset, self.preprocessor, self.featuriser, self.model, self.seed, self.split
        return "r" + digest(*parts, self.shots, *filter(None, [self.variant]))[:11]

    def __str__(self) -> str:
        return without_secrets(f"{self.id}  {self.dataset}, {self.split}, seed {self.seed}: {self.pipeline}")

    @property
    def pipeline(self) -> str:
        return f"{self.preprocessor} · {self.featuriser} · {self.model}"


@dataclass(frozen=True)
class Record:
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
    plugin_scores: dict[str, Score] = field(default_factory=dict)
    """Kept here, since the plugins that computed them may be gone when the record is read."""

    @property
    def id(self) -> str:
        return self.identity.id

    @cached_property
    def scores(self) -> dict[str, Score]:
        return tasks.named(self.identity.task).scores(self.result) | self.plugin_scores if self.status == "ok" else {}

    @property
    def ranked_by(self) -> str | None:
        """Its metric, or the task's next best where the data does not allow that one."""
        return self.metric if self.metric in self.scores else next(iter(self.scores), None)

    @property
    def score(self) -> Score | None:
        return self.scores[self.ranked_by] if self.ranked_by else None

    @cached_property
    def scored_rows(self) -> str:
        """Equal for records that can be paired: the same rows, in the same independent units."""
        return digest([self.result.arrays[name].tobytes() for name in ("rows", "units") if name in self.result.arrays])

    def write(self, path: Path) -> None:
        header = {
            name: getattr(self, name) for name in ("run", "protocol", "metric", "status", "error", "fresh", "origin")
        }
        header |= {
            "format": FORMAT if self.identity.variant else 1,
            "identity": {name: value for name, value in asdict(self.identity).items() if value is not None},
            "columns": self.result.columns,
            "details": self.result.details,
            "plugin_scores": {
                name: {each: getattr(score, each) for each in _SCORE_FIELDS}
                for name, score in self.plugin_scores.items()
            },
        }
        with replacing(path, "wb") as stream:
            np.savez(
                stream,
                allow_pickle=False,
                header=np.frombuffer(to_json(header).encode(), np.uint8),
                **self.result.arrays,
            )

    @classmethod
    def read(cls, path: Path, whole: bool = False) -> "Record":
        """Unless `whole`, the class scores stay on disk: they are large, and few views need them."""
        with np.load(path) as archive:
            header = json.loads(archive["header"].tobytes())
            check_format(path, header.pop("format"), FORMAT)
            arrays = {name: archive[name] for name in archive if name != "header" and (whole or name != _BULKY)}
        result = Result(header.pop("columns"), header.pop("details"), arrays)
        stored = {
            name: each | {"influence": np.array(each["influence"])}
            for name, each in header.pop("plugin_scores").items()
        }
        limits = result.details.get("limits", {})
        scores = {name: Score(**each, limits=tuple(limits.get(name, (None, None)))) for name, each in stored.items()}
        return cls(Identity(**header.pop("identity")), **header, result=result, plugin_scores=scores)

    def light(self) -> "Record":
        """As `read` would give it."""
        arrays = {name: array for name, array in self.result.arrays.items() if name != _BULKY}
        return replace(self, result=replace(self.result, arrays=arrays))
