"""The `keras-linear` model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from benchbox_keras.backend import keras, tf
from benchbox_keras.classifier import Batch, KerasClassifier
from benchbox_keras.sparse import ENTRIES, entries, sum_of_embeddings

NO_TARGET = -1  # Fills out the last batch. Its one-hot vector is all zeros, so it adds nothing to the loss.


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
    batch_size: int
    train_share: float

    def _prepare(self, features: Any) -> csr_array:
        return csr_array(features, dtype=np.float32)

    def _new_network(self, features: csr_array) -> LinearNetwork:
        return LinearNetwork(features.shape[1], len(self.classes_))

    def _batch(self, features: csr_array) -> Batch:
        return entries(features)

    def _train(self, features: csr_array, targets: NDArray[np.int32], random: np.random.Generator) -> None:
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
