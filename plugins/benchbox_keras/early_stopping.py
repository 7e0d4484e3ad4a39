"""Trains a network with Adam until a slice of the training rows stops improving."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_keras.backend import keras, tf
from benchbox_keras.classifier import KerasClassifier, Rows, in_batches, traced

MOST_HELD_BACK = 2000
SMALLEST_BATCH, LARGEST_BATCH = 16, 128
FEWEST_STEPS = 50  # A small file gets small batches, or five epochs would be too few updates to learn from.
SHORTEST_HALF_LIFE = 400  # The learning rate halves every epoch, or every so many steps if epochs are shorter.


@dataclass(eq=False)
class EarlyStoppingClassifier(KerasClassifier):
    """Ends with the weights of the epoch that had the lowest loss on the rows it held back."""

    patience: int

    def _train(self, features: Any, targets: NDArray[np.int32], context: benchbox.Context) -> None:
        random = np.random.default_rng(self.seed)
        training, held_back = _hold_back(targets, context, self.seed)
        size = self.batch_size or min(max(len(training) // FEWEST_STEPS, SMALLEST_BATCH), LARGEST_BATCH)
        half_life = max(len(training) / size, SHORTEST_HALF_LIFE)
        rate = keras.optimizers.schedules.ExponentialDecay(float(self.learning_rate), half_life, decay_rate=0.5)
        step, lengths = _training_step(self._network, LazyAdam(rate)), self._lengths(features)
        best_weights = None
        for epoch in range(self.epochs):
            self._run_epoch(epoch, step, features, targets, _shuffled_batches(training, lengths, size, random))
            if not len(held_back):
                continue
            self._validate(features[held_back], targets[held_back])
            epochs_since_best = epoch - np.argmin(self.history_["val_loss"])
            if epochs_since_best == 0:
                best_weights = self._network.get_weights()
            elif epochs_since_best >= self.patience:
                break
        if best_weights:
            self._network.set_weights(best_weights)

    def _run_epoch(
        self, epoch: int, step: Callable[..., Any], features: Any, targets: NDArray[np.int32], batches: list[Rows]
    ) -> None:
        losses = []
        for number, rows in enumerate(batches):
            if number % FEWEST_STEPS == 0:
                self._announce(epoch, number / len(batches))
            losses.append(float(step(self._batch(features[rows]), targets[rows])))
        self._record(loss=np.average(losses, weights=[len(rows) for rows in batches]))

    def _validate(self, features: Any, targets: NDArray[np.int32]) -> None:
        scores = self._log_probabilities(features)
        self._record(
            val_loss=-scores[np.arange(len(targets)), targets].mean(),
            val_accuracy=(scores.argmax(axis=1) == targets).mean(),
        )


def _hold_back(targets: NDArray[np.int32], context: benchbox.Context, seed: int) -> tuple[Rows, Rows]:
    """The rows to train on, and up to a tenth to stop by. If no class has ten rows, they all train."""
    if np.bincount(targets).max() < 10:
        return np.arange(len(targets)), np.arange(0)
    return context.hold_out(min(0.1, MOST_HELD_BACK / len(targets)), seed)


def _shuffled_batches(rows: Rows, lengths: NDArray[Any], size: int, random: np.random.Generator) -> list[Rows]:
    """Batches in random order, each of rows with similar lengths so that little of it is padding."""
    rows = random.permutation(rows)
    batches = in_batches(rows[np.argsort(lengths[rows], kind="stable")], size)
    return [batches[index] for index in random.permutation(len(batches))]


def _training_step(network: Any, optimiser: Any) -> Callable[..., Any]:
    weights = network.trainable_weights
    optimiser.build(weights)

    def step(batch: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = network.call(batch, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits))
        optimiser.apply(tape.gradient(loss, weights), weights)
        return loss

    return traced(step, network.signature, tf.TensorSpec([None], tf.int32))


class LazyAdam(keras.optimizers.Adam):
    """Moves only the rows that a batch looked up, so a step costs the same whatever the vocabulary."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super().update_step(gradient, variable, learning_rate)
            return
        rows, positions = tf.unique(gradient.indices)
        summed = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))
        slot = self._get_variable_index(variable)
        momentum = _average_rows(self._momentums[slot], rows, summed, self.beta_1)
        velocity = _average_rows(self._velocities[slot], rows, tf.square(summed), self.beta_2)
        step = tf.cast(self.iterations + 1, tf.float32)
        rate = learning_rate * tf.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
        self.assign_sub(variable, tf.IndexedSlices(rate * momentum / (tf.sqrt(velocity) + self.epsilon), rows))


def _average_rows(averages: Any, rows: Any, latest: Any, decay: float) -> Any:
    """Update some rows of a moving average, and return them."""
    updated = decay * tf.gather(averages.value, rows) + (1 - decay) * latest
    averages.value.scatter_update(tf.IndexedSlices(updated, rows))
    return updated
