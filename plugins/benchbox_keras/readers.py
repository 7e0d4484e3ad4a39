"""Keras's recurrent cells, run over whole sequences with less work at each step.

Each takes vectors shaped (time, text, dimension), and gives the same states as the Keras layer of its name.
"""

from typing import Any

from benchbox_keras.backend import keras, tf


class SimpleRNNReader(keras.layers.SimpleRNNCell):
    def states(self, vectors: Any) -> Any:
        def step(state: Any, projected: Any) -> Any:
            return tf.tanh(projected + state @ self.recurrent_kernel)

        return tf.scan(step, _project(vectors, self.kernel, self.bias), _blank_state(vectors, self.units))


class GRUReader(keras.layers.GRUCell):
    def states(self, vectors: Any) -> Any:
        input_bias, recurrent_bias = tf.unstack(self.bias)

        def step(state: Any, projected: Any) -> Any:
            update, reset, candidate = tf.split(projected, 3, axis=1)
            recalled = tf.split(tf.nn.bias_add(state @ self.recurrent_kernel, recurrent_bias), 3, axis=1)
            candidate = tf.tanh(candidate + tf.sigmoid(reset + recalled[1]) * recalled[2])
            return candidate + tf.sigmoid(update + recalled[0]) * (state - candidate)

        return tf.scan(step, _project(vectors, self.kernel, input_bias), _blank_state(vectors, self.units))


class LSTMReader(keras.layers.LSTMCell):
    def states(self, vectors: Any) -> Any:
        """TensorFlow has one fused kernel for the whole loop."""
        blank, no_peephole = _blank_state(vectors, self.units), tf.zeros(self.units)
        # Not BlockLSTMV2, which takes Keras's order of gates: TensorFlow's gradient for it assumes this order.
        return tf.raw_ops.BlockLSTM(
            seq_len_max=tf.shape(vectors, tf.int64)[0],
            x=vectors,
            cs_prev=blank,
            h_prev=blank,
            w=_in_block_order(tf.concat([self.kernel, self.recurrent_kernel], axis=0)),
            b=_in_block_order(self.bias),
            forget_bias=0,
            cell_clip=-1,
            wci=no_peephole,
            wcf=no_peephole,
            wco=no_peephole,
        ).h


READERS: dict[str, Any] = {"SimpleRNN": SimpleRNNReader, "GRU": GRUReader, "LSTM": LSTMReader}


def _project(vectors: Any, kernel: Any, bias: Any) -> Any:
    """The inputs' share of every step, as one large product outside the loop."""
    projected = tf.nn.bias_add(tf.reshape(vectors, (-1, kernel.shape[0])) @ kernel, bias)
    return tf.reshape(projected, (tf.shape(vectors)[0], -1, kernel.shape[1]))


def _in_block_order(weights: Any) -> Any:
    admit, forget, candidate, output = tf.split(weights, 4, axis=-1)
    return tf.concat([admit, candidate, forget, output], axis=-1)


def _blank_state(vectors: Any, units: int) -> Any:
    return tf.zeros((tf.shape(vectors)[1], units))
