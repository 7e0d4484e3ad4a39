"""Protocols: which rows train a pipeline, and which score it. The budgeted search and its blend are here too."""

from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval

import benchbox

Method = Literal["stratified", "date", "group", "row-draw", "shuffle"]
Share = Annotated[float, Interval(gt=0, lt=1)]
Seed = Annotated[int, Interval(ge=0, lt=2**32)]


def holdout(split: Method = "stratified", group: str = "group", test_size: Share = 0.2, seed: Seed = 0) -> Any:
    """Train once, and score on held-out test rows."""
    from benchbox_protocols.procedures import Holdout

    return Holdout(split=split, group=group, seed=seed, test_size=test_size)


def cv(
    split: Literal["stratified", "group"] = "stratified",
    group: str = "group",
    folds: Annotated[int, Interval(ge=2, le=100)] = 5,
    seed: Seed = 0,
) -> Any:
    """Cross-validate: score every row with a model that was trained on the other folds."""
    from benchbox_protocols.procedures import CrossValidation

    return CrossValidation(split=split, group=group, seed=seed, count=folds)


def select(
    split: Method = "stratified",
    group: str = "group",
    test_size: Share = 0.2,
    validation_size: Share = 0.2,
    refit: bool = True,
    seed: Seed = 0,
) -> Any:
    """Rank on validation rows, refit the winner with them, and test it once."""
    from benchbox_protocols.procedures import Select

    return Select(
        split=split, group=group, seed=seed, test_size=test_size, validation_size=validation_size, refit=refit
    )


def few_shot(
    shots: Annotated[int, Ge(1)] = 16,
    split: Method = "stratified",
    group: str = "group",
    test_size: Share = 0.2,
    seed: Seed = 0,
) -> Any:
    """Like holdout, but train on only `shots` rows of each class, drawn anew for each seed."""
    from benchbox_protocols.procedures import FewShot

    return FewShot(split=split, group=group, seed=seed, test_size=test_size, shots=shots)


def all_rows() -> Any:
    """Fit on every text and no label, as recommenders and clusterers always do."""
    from benchbox_protocols.procedures import AllRows

    return AllRows()


def stacked_blend(
    featuriser: list[benchbox.Component[benchbox.Featuriser]],
    model: list[benchbox.Component[benchbox.Model]],
    refit: tuple[bool, ...] | None = None,
) -> Any:
    """Blends whole pipelines, reusing their own rows' fits: the first featuriser goes with the first model, and so on.

    Validation rows set the weights, so it needs the protocol select. `refit` says which members learn from those rows
    before the test; by default all do.
    """
    from benchbox.tasks import Stack

    return Stack()


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [
        benchbox.Model(
            "stacked-blend",
            stacked_blend,
            ("text",),
            selectors={"featuriser": benchbox.Featuriser, "model": benchbox.Model},
            stacks=True,
            inherits_task=True,
            also_for=("regress",),
            requires=("numpy", "scipy"),
            saving=benchbox.Saving("benchbox.tasks:Stack"),
        )
    ]


@benchbox.hookimpl
def benchbox_protocols() -> list[benchbox.Protocol]:
    factories: dict[str, Any] = {"holdout": holdout, "cv": cv, "select": select, "few-shot": few_shot, "all": all_rows}
    return [benchbox.Protocol(name, factory, requires=()) for name, factory in factories.items()]
