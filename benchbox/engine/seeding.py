"""Finds whether the run's seed can change what a component learns."""

from collections.abc import Iterator
from typing import Any

from benchbox.registry.component import Component

_MARKED_SEED = 1_987_654_321
_DEPTH = 8
_CONVEX = ("sklearn.linear_model.", "sklearn.svm.")


def uses_seed(component: Component[Any], built: object = None) -> bool:
    """Tell whether the seed reaches something that draws on it. `built` is what the component made for this run.

    A plain plugin that asks for the seed is taken at its word. A wrapper may only pass it on, and an estimator may
    have its own, so those are built again with a marked seed to see where it ends up.
    """
    plain = (part for part in component.family() if not any(part.nested()))
    if any(part.takes_seed and "seed" not in part.params for part in plain):
        return True
    if not component.takes_seed and not hasattr(built, "get_params"):
        return False
    return any(not _has_one_optimum(holder) for holder in _holders(component.build(_MARKED_SEED), _DEPTH))


def _holders(thing: object, depth: int) -> Iterator[object]:
    """Find the objects within a thing that keep the marked seed."""
    parts = thing if isinstance(thing, list | tuple) else getattr(thing, "__dict__", {}).values()
    for part in parts:
        if isinstance(part, int) and part == _MARKED_SEED:
            yield thing
        elif depth:
            yield from _holders(part, depth - 1)


def _has_one_optimum(estimator: object) -> bool:
    """Tell whether it is solved to convergence, as scikit-learn's linear models and SVMs are unless they shuffle."""
    return type(estimator).__module__.startswith(_CONVEX) and not getattr(estimator, "shuffle", False)
