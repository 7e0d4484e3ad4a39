"""The hooks that a plugin may implement. Each returns a list of declarations."""

from collections.abc import Sequence

import pluggy

from benchbox.spec.declarations import (
    Command,
    Dataset,
    Declaration,
    Defaults,
    Featuriser,
    Metric,
    Model,
    Preprocessor,
    Protocol,
    Study,
    Task,
)

hookimpl = pluggy.HookimplMarker("benchbox")
hookspec = pluggy.HookspecMarker("benchbox")

KINDS: dict[str, type[Declaration]] = {
    "studies": Study,
    "datasets": Dataset,
    "preprocessors": Preprocessor,
    "featurisers": Featuriser,
    "models": Model,
    "metrics": Metric,
    "tasks": Task,
    "protocols": Protocol,
    "commands": Command,
}
HOOKS = {f"benchbox_{plural}": kind for plural, kind in (KINDS | {"defaults": Defaults}).items()}


@hookspec
def benchbox_studies() -> Sequence[Study] | None:
    """Offer study files."""


@hookspec
def benchbox_datasets() -> Sequence[Dataset] | None:
    """Offer datasets."""


@hookspec
def benchbox_preprocessors() -> Sequence[Preprocessor] | None:
    """Offer preprocessors."""


@hookspec
def benchbox_featurisers() -> Sequence[Featuriser] | None:
    """Offer featurisers."""


@hookspec
def benchbox_models() -> Sequence[Model] | None:
    """Offer models."""


@hookspec
def benchbox_metrics() -> Sequence[Metric] | None:
    """Offer metrics."""


@hookspec
def benchbox_tasks() -> Sequence[Task] | None:
    """Offer tasks."""


@hookspec
def benchbox_protocols() -> Sequence[Protocol] | None:
    """Offer protocols."""


@hookspec
def benchbox_commands() -> Sequence[Command] | None:
    """Offer commands."""


@hookspec
def benchbox_defaults() -> Sequence[Defaults] | None:
    """Say which plugins are used where the user names none. Only Benchbox's own answer counts."""
