"""The base classes that let a plugin's objects be saved as data and be used with scikit-learn."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from benchbox._utils.errors import BenchboxError, unknown


@dataclass(frozen=True)
class SavedFolder:
    """A value in a state that writes files of its own, such as a network's weights. It is read back as their `Path`."""

    write: Callable[[Path], object]
    """Fills an empty folder."""


class Saveable:
    """Turns itself into plain data and back. A declaration's `saving` says which plugin it belongs to."""

    state_version: ClassVar[int] = 1
    """Raise it when the state changes its meaning, and read the earlier versions in `from_state`."""

    def get_state(self) -> dict[str, Any]:
        """Return all that predicting needs. By default that is the public attributes, with None for a credential."""
        from benchbox.spec.redaction import secrets_in

        return {
            name: None if isinstance(value, str) and secrets_in(f"{name}={value!r}") else value
            for name, value in vars(self).items()
            if not name.startswith("_")
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        """Rebuild an object from its state. By default the state becomes its attributes, and `__init__` is not run."""
        if version != cls.state_version:
            raise BenchboxError(f"{cls.__name__} no longer reads version {version} of its state")
        restored = cls.__new__(cls)
        vars(restored).update(state)
        return restored


class Estimator(Saveable):
    """Works wherever a scikit-learn estimator does, but imports scikit-learn only when scikit-learn calls it.

    As there, `__init__` only stores its arguments, and the attributes that `fit` learns end in an underscore.
    One with a `transform` method is a featuriser of texts.
    """

    estimator_type: ClassVar[str] = "classifier"
    """What kind of model it is, in scikit-learn's words. A featuriser ignores it."""
    multi_label: ClassVar[bool] = False
    """A classifier's `fit` also takes an indicator matrix, with a column for each label."""
    requires_fit: ClassVar[bool] = True
    """False if fitting leaves no attribute that ends in an underscore."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments and, if `deep`, those of the estimators among them."""
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{inner}": each for inner, each in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments. `model__C` is the `C` of the argument `model`."""
        own = self.get_params(deep=False)
        for key, value in sorted(params.items()):  # An estimator is replaced before its own settings change.
            name, _, inner = key.partition("__")
            if name not in own:
                raise unknown(f"parameter of {type(self).__name__}:", name, own)
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                setattr(self, name, value)
        return self

    def score(self, features: Any, targets: Any, sample_weight: Any = None) -> float:
        """Return scikit-learn's default score: accuracy, or R² for a regressor."""
        from sklearn.base import ClassifierMixin, RegressorMixin

        mixin = RegressorMixin if self.estimator_type == "regressor" else ClassifierMixin
        return float(mixin.score(self, features, targets, sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags, TransformerTags

        is_featuriser = hasattr(self, "transform")
        kind = None if is_featuriser else self.estimator_type
        return Tags(
            estimator_type=kind,
            target_tags=TargetTags(required=not is_featuriser),
            transformer_tags=TransformerTags(preserves_dtype=[]) if is_featuriser else None,
            classifier_tags=ClassifierTags(multi_label=self.multi_label) if kind == "classifier" else None,
            regressor_tags=RegressorTags() if kind == "regressor" else None,
            requires_fit=self.requires_fit,
            input_tags=InputTags(two_d_array=not is_featuriser, sparse=not is_featuriser, string=is_featuriser),
        )
