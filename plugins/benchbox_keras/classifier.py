"""What every Keras model shares: labels, prediction and saving."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_keras.backend import keras, tf

Rows = NDArray[np.intp]
Batch = tuple[NDArray[Any], ...]
PREDICTION_BATCH = 256


@dataclass(eq=False)
class KerasClassifier(benchbox.Estimator, ABC):
    """A scikit-learn-style estimator around a Keras network that turns a batch into logits."""

    network_class: ClassVar[Any]
    """Its `settings` are its constructor's arguments."""
    epochs: int
    batch_size: int | None
    learning_rate: float
    seed: int

    def fit(self, features: Any, labels: Any, context: benchbox.Context | None = None) -> Self:
        self.classes_, targets = np.unique(labels, return_inverse=True)
        self.history_: dict[str, list[float]] = {}
        self.__dict__.pop("_logits", None)
        keras.utils.set_random_seed(self.seed)
        features = self._prepare(features)
        self._network = self._new_network(features)
        context = context or benchbox.Context.of(features, labels)
        self._train(features, targets.astype(np.int32), context)
        return self

    def predict(self, features: Any) -> NDArray[Any]:
        return np.asarray(self.predict_with_scores(features).labels)

    def predict_with_scores(self, features: Any) -> benchbox.Prediction:
        probabilities = self.predict_proba(features)
        labels = self.classes_[probabilities.argmax(axis=1)]
        return benchbox.Prediction(labels, probabilities, "probability", self.classes_)

    def predict_proba(self, features: Any) -> NDArray[np.float64]:
        return np.exp(self._log_probabilities(self._prepare(features)))

    @abstractmethod
    def _prepare(self, features: Any) -> Any:
        """The features in a form whose rows can be selected."""

    @abstractmethod
    def _new_network(self, features: Any) -> Any:
        """An untrained network for these features. Its `signature` describes a batch."""

    @abstractmethod
    def _train(self, features: Any, targets: NDArray[np.int32], context: benchbox.Context) -> None: ...

    @abstractmethod
    def _batch(self, features: Any) -> Batch:
        """A few rows of features as the network's inputs."""

    def _lengths(self, features: Any) -> NDArray[Any]:
        """A length for each row. Rows of similar length share a batch."""
        return np.zeros(features.shape[0])

    def _log_probabilities(self, features: Any) -> NDArray[np.float64]:
        order = np.argsort(self._lengths(features), kind="stable")
        logits = np.empty((len(order), len(self.classes_)))
        for rows in in_batches(order, PREDICTION_BATCH):
            logits[rows] = self._logits(self._batch(features[rows]))
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    @cached_property
    def _logits(self) -> Callable[[Batch], Any]:
        network = self._network
        return traced(lambda batch: network.call(batch), network.signature)

    def _announce(self, epoch: int, share: float = 0) -> None:
        benchbox.progress(f"epoch {epoch + 1}/{self.epochs}", (epoch + share) / self.epochs)

    def _record(self, **scores: float) -> None:
        for name, score in scores.items():
            if not math.isfinite(score):
                raise benchbox.BenchboxError(
                    f"Training diverged: {name} is {score}. Lower learning_rate, or check that the features are finite."
                )
            self.history_.setdefault(name, []).append(float(score))

    def get_state(self) -> dict[str, Any]:
        """Give the network as its settings and plain arrays."""
        if not hasattr(self, "_network"):
            return super().get_state()
        return super().get_state() | {"network": self._network.settings, "weights": self._network.get_weights()}

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        attributes = dict(state)
        if "network" in attributes:
            attributes["_network"] = cls.network_class(*attributes.pop("network"))
            attributes["_network"].set_weights(attributes.pop("weights"))
        return super().from_state(attributes, version)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the state, since traced functions cannot be pickled."""
        return self.from_state, (self.get_state(), self.state_version)


def in_batches(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def traced(function: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    """Trace one graph for batches of every size and length."""
    graph: Callable[..., Any] = tf.function(function, autograph=False).get_concrete_function(*signature)
    return lambda *arrays: graph(*tf.nest.map_structure(tf.constant, arrays))
