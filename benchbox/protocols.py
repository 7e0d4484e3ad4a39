"""Which rows train, and which score. Each function here can be named as a selector."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from benchbox.plugins.component import Component
from benchbox.plugins.declarations import Buildable
from benchbox.plugins.selectors import name_of

Method = Literal["stratified", "date", "group", "row-draw", "shuffle"]
Share = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


@dataclass(frozen=True)
class Protocol:
    name: str
    split: Method = "stratified"
    group: str = "group"
    seed: int = 0
    test_size: float = 0.2
    validation_size: float = 0.2
    folds: int = 5
    refit: bool = True
    shots: int | None = None

    @property
    def first_split(self) -> str:
        """The split on which every cell is scored."""
        return {"select": "validation", "cv": "cv", "all": "all"}.get(self.name, "test")

    def fold_names(self, split: str) -> list[str]:
        return [f"fold-{number + 1}" for number in range(self.folds)] if split == "cv" else [split]


def holdout(split: Method = "stratified", group: str = "group", test_size: Share = 0.2, seed: Seed = 0) -> Protocol:
    """Train once, and score on held-out test rows."""
    return Protocol("holdout", split, group, seed, test_size)


def cv(
    split: Literal["stratified", "group"] = "stratified",
    group: str = "group",
    folds: Annotated[int, Field(ge=2, le=100)] = 5,
    seed: Seed = 0,
) -> Protocol:
    """Cross-validate: score every row with a model that was trained on the other folds."""
    return Protocol("cv", split, group, seed, folds=folds)


def select(
    split: Method = "stratified",
    group: str = "group",
    test_size: Share = 0.2,
    validation_size: Share = 0.2,
    refit: bool = True,
    seed: Seed = 0,
) -> Protocol:
    """Rank on validation rows, refit the winner with them, and test it once."""
    return Protocol("select", split, group, seed, test_size, validation_size, refit=refit)


def few_shot(
    shots: Annotated[int, Field(ge=1)] = 16,
    split: Method = "stratified",
    group: str = "group",
    test_size: Share = 0.2,
    seed: Seed = 0,
) -> Protocol:
    """Like holdout, but train on only `shots` rows of each class, drawn anew for each seed."""
    return Protocol("few-shot", split, group, seed, test_size, shots=shots)


def all_rows() -> Protocol:
    """Fit on every text and no label, as recommenders and clusterers do."""
    return Protocol("all")


def is_winners_test(split: str, protocol: str) -> bool:
    """Such a row goes to whichever pipeline wins on validation."""
    return split == "test" and name_of(protocol) == "select"


class ProtocolDeclaration(Buildable):
    kind = "protocol"


PROTOCOLS: dict[str, Callable[..., Protocol]] = {"holdout": holdout, "cv": cv, "select": select, "few-shot": few_shot}
ALL_ROWS = Component(ProtocolDeclaration("all", all_rows), "all")
