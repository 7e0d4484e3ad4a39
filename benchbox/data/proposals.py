"""How a protocol asks for further rows, and what it is told of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from benchbox._utils.statistics import Score


@dataclass(frozen=True)
class ScoredPipeline:
    """A pipeline that has run on one split. Only a `Search` fills in the last three fields."""

    pipeline: tuple[str, str, str]
    """The selectors of its preprocessor, featuriser and model."""
    split: str
    score: Score | None
    """None if it did not finish."""
    fit_seconds: float
    predict_seconds: float = 0
    seconds: float = 0
    """The wall time of the work that a refit repeats, with imports and saving."""
    shared_seconds: float = 0
    """The time of the vectors that were made once, for all the rows of the dataset."""
    can_be_stacked: bool = False
    """It may join a blend: it reads the text, calls no service and can be exported as data."""


@dataclass(frozen=True)
class Proposal:
    """A row that a protocol wants run. Its pipeline need not be among those that the user named."""

    pipeline: tuple[str, str, str]
    split: str
    refit: bool = True
    """False scores the model that was fitted for the first split, without training it again."""


@dataclass(frozen=True)
class Round:
    """How some proposals ended."""

    rows: list[ScoredPipeline]
    stopped: bool
    """Their time ran out, or was about to."""
    needed_seconds: float | None
    """What they would have taken, if their pace showed it."""


class Search(Protocol):
    """What a protocol is given to spend a time budget on one dataset and seed."""

    @property
    def task(self) -> str:
        """The task's name."""

    @property
    def pipelines(self) -> list[tuple[str, str, str]]:
        """Those that the user named, and the default ones. None has run yet."""

    @property
    def preprocessor(self) -> str:
        """The default one."""

    @property
    def texts(self) -> list[str]:
        """Up to a thousand, from all over the dataset."""

    def seconds_left(self) -> float:
        """Give the rest of the budget. Downloads use none of it."""

    def sizes(self, fold: str) -> tuple[int, int]:
        """Count the rows that a fold trains on, and those that it scores."""

    def note(self, message: str) -> None:
        """Tell the user something, once."""

    def obstacle(self, proposal: Proposal) -> str | None:
        """Say why the row cannot run here, such as a plugin that is not installed."""

    def is_cached(self, proposal: Proposal) -> bool:
        """Tell whether the row would take no time."""

    def run(self, proposals: Sequence[Proposal], seconds: float, expected_within: float | None = None) -> Round:
        """Run and record the rows, and stop those that have not ended after so many seconds.

        With `expected_within`, they stop as soon as their progress shows that they need longer than that.
        """

    def so_far(self) -> list[ScoredPipeline]:
        """Give every row that has run, best first within each split."""
