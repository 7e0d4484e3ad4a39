"""The `dense-net` model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from benchbox_keras.backend import keras, tf
from benchbox_keras.classifier import Batch
from benchbox_keras.early_stopping import EarlyStoppingClassifier
from benchbox_keras.sparse import ENTRIES, entries, sum_of_embeddings


class SparseDense(keras.layers.Dense):
    """A dense layer whose input is the `entries` of a sparse matrix."""

    def call(self, batch: Any) -> Any:
        return self.activation(sum_of_embeddings(self.kernel.value, batch) + self.bias)


class DenseNetwork(keras.Model):
    """ReLU layers, each followed by dropout, then one logit for each class."""

    def __init__(self, n_features: int, n_classes: int, sparse: bool, units: tuple[int, ...], dropout: float) -> None:
        super().__init__()
        self.settings = n_features, n_classes, sparse, units, dropout
        self.signature = ENTRIES if sparse else (tf.TensorSpec([None, n_features]),)
        self.sparse = sparse
        self.first = (SparseDense if sparse else keras.layers.Dense)(units[0], "relu")
        self.first.build((None, n_features))
        self.rest = keras.Sequential([keras.Input(units[:1]), keras.layers.Dropout(dropout)])
        for width in units[1:]:
            self.rest.add(keras.layers.Dense(width, "relu"))
            self.rest.add(keras.layers.Dropout(dropout))
        self.rest.add(keras.layers.Dense(n_classes))

    def call(self, batch: Any, training: bool = False) -> Any:
        return self.rest(self.first.call(batch if self.sparse else batch[0]), training=training)


@dataclass(eq=False)
class DenseClassifier(EarlyStoppingClassifier):
    units: tuple[int, ...]
    dropout: float

    def _prepare(self, features: Any) -> Any:
        return csr_array(features, dtype=np.float32) if issparse(features) else np.asarray(features, np.float32)

    def _new_network(self, features: Any) -> DenseNetwork:
        return DenseNetwork(features.shape[1], len(self.classes_), issparse(features), self.units, self.dropout)

    def _batch(self, features: Any) -> Batch:
        return entries(features) if issparse(features) else (features,)
