"""What a task works with, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from benchbox.recipe import Recipe
from benchbox.stages.split import Fold
from benchbox.stages.stage import Entry, Facts
from benchbox.stages.table import Table


@dataclass(frozen=True)
class Trial:
    """One recipe on one fold, with its features ready. Each part is read when it is first used."""

    recipe: Recipe
    seed: int
    table: Table
    texts: Table
    """The preprocessed texts."""
    fold: Fold
    features: Entry

    @cached_property
    def transformer(self) -> Any:
        return self.features.load("transformer")

    def train_features(self) -> Any:
        return self.recipe.adapt(self.features.load("train"))

    def scored_features(self) -> Any:
        return self.recipe.adapt(self.features.load("scored"))


@dataclass
class Result:
    """What goes into a record. None of it may be corpus text."""

    columns: Facts = field(default_factory=dict)
    """Plain values that the leaderboard shows as they are."""
    details: Facts = field(default_factory=dict)
    """Anything else that JSON can hold."""
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
