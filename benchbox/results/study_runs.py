"""What the views need to know about a study's latest run, beyond its records."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchbox._utils.errors import check_format
from benchbox._utils.storage import write_json

FORMAT = 2


@dataclass
class DatasetInfo:
    """What a run learnt about one of its datasets."""

    source: str | None = None
    """`own`, `stand-in` or `sample`, where the study reproduces a publication."""
    notes: list[str] = field(default_factory=list)
    card: str | None = None
    audit: dict[str, Any] = field(default_factory=dict)


@dataclass
class StudyRun:
    """One run of a study: its description, its datasets and its claims."""

    name: str
    run: str
    """Records that bear another run's mark are leftovers."""
    description: str = ""
    publication: str | None = None
    metric: str | None = None
    """The study file's own, which its claims are about whatever ranked the rows."""
    as_published: bool = True
    corpora: dict[str, list[str]] = field(default_factory=dict)
    """The datasets that stood for each corpus: several, if it had several stand-ins."""
    datasets: dict[str, DatasetInfo] = field(default_factory=dict)
    claims: list[dict[str, Any]] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)
    """The files given with --plugin."""
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    """Empty for a run of Benchbox 0.1.0."""

    @property
    def on_sample(self) -> bool:
        return any(info.source == "sample" for info in self.datasets.values())

    @property
    def on_stand_in(self) -> bool:
        return any(info.source == "stand-in" for info in self.datasets.values())

    @property
    def tests_claims(self) -> bool:
        return bool(self.claims) and self.as_published and not (self.corpora and self.on_sample)

    def write(self, path: Path) -> None:
        write_json(path, {"format": FORMAT} | asdict(self))

    @classmethod
    def read(cls, path: Path) -> "StudyRun":
        content = json.loads(path.read_bytes())
        check_format(path, version := content.pop("format"), FORMAT)
        content.setdefault("started", "")
        if version == 1:
            content["corpora"] = {alias: [dataset] for alias, dataset in content.get("corpora", {}).items()}
        return cls(**content | {"datasets": {name: DatasetInfo(**each) for name, each in content["datasets"].items()}})
