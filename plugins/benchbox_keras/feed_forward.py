"""The `keras-linear` and `dense-net` models, which take a sparse matrix as its non-zero entries."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

import benchbox
from benchbox_keras.backend import keras, tf
from benchbox_keras.classifier import Batch, KerasClassifier
from benchbox_keras.early_stopping import EarlyStoppingClassifier

ENTRIES = (*(tf.TensorSpec([None], kind) for kind in (tf.int32, tf.int32, tf.float32)), tf.TensorSpec([], tf.int32))

NO_TARGET = -1  # Fills out the last batch. Its one-hot vector is all zeros, so it adds nothing to the loss.


def entries(matrix: csr_array) -> tuple[Any, ...]:
    """The row, column and value of each non-zero entry, then the number of rows."""
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    return rows, matrix.indices.astype(np.int32), matrix.data, np.int32(matrix.shape[0])


def sum_of_embeddings(kernel: Any, batch: Any) -> Any:
    """The product of `entries` and a kernel: for each text, the weighted sum of the kernel's rows for its words."""
    rows, columns, values, n_rows = batch
    return tf.math.unsorted_segment_sum(tf.gather(kernel, columns) * values[:, None], rows, n_rows)


class LinearNetwork(keras.Model):
    """One logit for each class, straight from the features."""

    signature = ENTRIES

    def __init__(self, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.settings = n_features, n_classes
        # The table is flat because XLA vectorises Adam poorly over rows as short as a dozen classes.
        self.table = self.add_weight(shape=(n_features * n_classes,), initializer="zeros")
        self.bias = self.add_weight(shape=(n_classes,), initializer="zeros")

    def call(self, batch: Any) -> Any:
        return sum_of_embeddings(tf.reshape(self.table, self.settings), batch) + self.bias


@dataclass(eq=False)
class LinearClassifier(KerasClassifier):
    """Trains `LinearNetwork` for a fixed number of epochs."""

    network_class = LinearNetwork
    batch_size: int
    train_share: float

    def _prepare(self, features: Any) -> csr_array:
        return csr_array(features, dtype=np.float32)

    def _new_network(self, features: csr_array) -> LinearNetwork:
        return LinearNetwork(features.shape[1], len(self.classes_))

    def _batch(self, features: csr_array) -> Batch:
        return entries(features)

    def _train(self, features: csr_array, targets: NDArray[np.int32], context: benchbox.Context) -> None:
        random = np.random.default_rng(self.seed)
        training = random.permutation(len(targets))[: math.ceil(self.train_share * len(targets))]
        run_epoch = _compiled_epoch(self._network, keras.optimizers.Adam(self.learning_rate))
        for epoch in range(self.epochs):
            self._announce(epoch)
            rows = random.permutation(training)
            total = run_epoch(*_pack(features[rows], targets[rows], min(self.batch_size, len(rows))))
            self._record(loss=float(total) / len(rows))


def _pack(matrix: csr_array, targets: NDArray[np.int32], batch_size: int) -> tuple[Any, ...]:
    """An epoch in fixed shapes, which XLA needs: each batch reads a window of entries as wide as any batch's."""
    starts = matrix.indptr[:-1:batch_size].astype(np.int32)
    widest = int(np.diff(starts, append=matrix.nnz).max())
    window = 1 << widest.bit_length()  # Rounded up, so that another shuffle seldom needs compiling again.
    padded = tuple(np.pad(part, (0, window)) for part in entries(matrix)[:3])
    targets = np.pad(targets, (0, -len(targets) % batch_size), constant_values=NO_TARGET)
    return padded, starts, targets.reshape(-1, batch_size), window


def _compiled_epoch(network: LinearNetwork, optimiser: Any) -> Callable[..., Any]:
    """A function that takes every step of an epoch in one call, and returns the summed loss."""
    weights = network.trainable_weights
    optimiser.build(weights)

    def step(batch: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            scores = tf.nn.log_softmax(network.call(batch))
            one_hot = tf.one_hot(targets, scores.shape[1])
            total = -tf.reduce_sum(one_hot * scores)
            mean = total / tf.reduce_sum(one_hot)
        optimiser.apply(tape.gradient(mean, weights), weights)
        return total

    def epoch(padded: Any, starts: Any, targets: Any, window: int) -> Any:
        n_steps, size = targets.shape

        def advance(number: Any, total: Any) -> tuple[Any, Any]:
            # XLA takes a slice's start for a constant, and would compile again for every shuffle.
            rows, columns, values = (tf.gather(part, starts[number] + tf.range(window)) for part in padded)
            own_values = tf.where(rows // size == number, values, 0.0)  # The window runs on into later batches.
            return number + 1, total + step((rows % size, columns, own_values, size), targets[number])

        return tf.while_loop(lambda number, _: number < n_steps, advance, (0, 0.0))[1]

    compiled: Callable[..., Any] = tf.function(epoch, jit_compile=True, autograph=False)
    return compiled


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
    """Trains `DenseNetwork`, on sparse or dense features."""

    network_class = DenseNetwork
    units: tuple[int, ...]
    dropout: float

    def _prepare(self, features: Any) -> Any:
        return csr_array(features, dtype=np.float32) if issparse(features) else np.asarray(features, np.float32)

    def _new_network(self, features: Any) -> DenseNetwork:
        return DenseNetwork(features.shape[1], len(self.classes_), issparse(features), self.units, self.dropout)

    def _batch(self, features: Any) -> Batch:
        return entries(features) if issparse(features) else (features,)
