"""What passes between the scheduler and a worker."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from benchbox._utils.progress import Listener
from benchbox.engine.resources import Resources
from benchbox.engine.stage import Entry, Facts
from benchbox.registry.inputs import Inputs, Scope

if TYPE_CHECKING:
    from benchbox.registry.pickling import State

Status = Literal["ok", "failed", "timeout", "skipped"]
_LOG_TAIL = 1 << 20


@dataclass(frozen=True)
class Limits:
    """What one stage may take."""

    timeout: float | None = None
    memory: int | None = None


@dataclass(frozen=True)
class Job:
    """A stage, ready to run. Its code travels pickled, so that only the contained process ever loads a plugin."""

    label: str
    call: bytes
    inputs: Mapping[str, Entry]
    folder: Path
    limits: Limits
    expires: float | None = None
    """When copies of its inputs and files must go."""
    scope: Scope = field(default_factory=Scope)
    module_state: "State" = field(default_factory=dict)
    resources: Resources = field(default_factory=Resources)
    stops_run: bool = False
    """Bad input here stops the whole run, before there is any row."""

    @property
    def log(self) -> Path:
        return self.folder.parent / "log"

    def read_log(self) -> str:
        """Read the end of what it printed."""
        with suppress(OSError), self.log.open("rb") as stream:
            stream.seek(max(self.log.stat().st_size - _LOG_TAIL, 0))
            return stream.read().decode(errors="replace")
        return ""


@dataclass(frozen=True)
class Report:
    """How a job ended."""

    status: Status
    facts: Facts = field(default_factory=dict)
    error: str = ""
    bad_input: bool = False
    observed: Inputs = field(default_factory=dict)
    peak_bytes: int = 0
    """The worker's peak memory, if this job raised it."""
    modules_imported: int = 0
    remembers_reads: bool = False
    """The worker may still hold something that a plugin read from the machine."""


class Pool(Protocol):
    """Somewhere that jobs run."""

    def slots(self) -> int:
        """Count the jobs that it takes at once."""

    def run(self, job: Job, listener: Listener) -> Report:
        """Block until the job ends. Called from many threads."""

    def close(self) -> None:
        """Stop everything, finished or not."""
