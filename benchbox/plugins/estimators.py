"""What a scikit-learn-style object says about itself."""

from typing import Any

from benchbox.plugins.declarations import FeatureKind, TaskName


def is_instance_with(thing: Any, method: str) -> bool:
    return hasattr(thing, method) and not isinstance(thing, type)


def task_of(estimator: Any) -> TaskName:
    if (tags := _tags(estimator)) and tags.estimator_type == "clusterer":
        return "cluster"
    if hasattr(estimator, "predict"):
        return "classify"
    return "recommend" if hasattr(estimator, "kneighbors") else "cluster"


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
