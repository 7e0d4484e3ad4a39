"""Adam for large tables of which a batch reads only a few rows."""

from typing import Any

from benchbox_keras.backend import keras, tf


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
