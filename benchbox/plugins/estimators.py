"""What a scikit-learn-style object says about itself."""

from collections.abc import Sequence
from typing import Any

from benchbox.plugins.declarations import FeatureKind, Task


def is_instance_with(thing: Any, method: str) -> bool:
    return hasattr(thing, method) and not isinstance(thing, type)


def task_of(estimator: Any, tasks: Sequence[Task]) -> str:
    """The first task that its scikit-learn tag names, else the first whose method it has."""
    tag = tags.estimator_type if (tags := _tags(estimator)) else None
    tagged = (task.name for task in tasks if tag and task.estimator_type == tag)
    able = (task.name for task in tasks if hasattr(estimator, task.method))
    return next(tagged, None) or next(able, "")


def accepted_by(estimator: Any) -> tuple[FeatureKind, ...]:
    """Text if it holds a vectoriser anywhere. Other tags are trusted only in scikit-learn, as few others set them."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    if any(tags.input_tags.string and not tags.input_tags.two_d_array for tags in map(_tags, parts) if tags):
        return ("text",)
    if type(estimator).__module__.startswith("sklearn.") and not any(map(_tags, parts)):
        takes = _tags(estimator).input_tags
        return ("dense",) if not takes.sparse else ("sparse",) if takes.positive_only else ("sparse", "dense")
    return "sparse", "dense"


def _tags(thing: Any) -> Any:
    is_estimator = is_instance_with(thing, "__sklearn_tags__") and hasattr(thing, "get_params")
    return thing.__sklearn_tags__() if is_estimator else None
