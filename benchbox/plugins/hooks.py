"""The hooks that a plugin may implement. Each returns a list of declarations."""

from collections.abc import Sequence

import pluggy

from benchbox.plugins.declarations import Dataset, Declaration, Featuriser, Metric, Model, Preprocessor, Study

hookimpl = pluggy.HookimplMarker("benchbox")
hookspec = pluggy.HookspecMarker("benchbox")

KINDS: dict[str, type[Declaration]] = {
    "studies": Study,
    "datasets": Dataset,
    "preprocessors": Preprocessor,
    "featurisers": Featuriser,
    "models": Model,
    "metrics": Metric,
}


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
