"""The six recurrent models, on cells that run over a whole sequence with little work at each step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_keras.backend import keras, tf
from benchbox_keras.classifier import Batch
from benchbox_keras.early_stopping import EarlyStoppingClassifier

EMBEDDING_SPREAD = 0.3


# Each layer takes vectors shaped (time, text, dimension), and gives the same states as the Keras layer of its name.
class SimpleRNNLayer(keras.layers.SimpleRNNCell):
    def states(self, vectors: Any) -> Any:
        def step(state: Any, projected: Any) -> Any:
            return tf.tanh(projected + state @ self.recurrent_kernel)

        return tf.scan(step, _project(vectors, self.kernel, self.bias), _blank_state(vectors, self.units))


class GRULayer(keras.layers.GRUCell):
    def states(self, vectors: Any) -> Any:
        input_bias, recurrent_bias = tf.unstack(self.bias)

        def step(state: Any, projected: Any) -> Any:
            update, reset, candidate = tf.split(projected, 3, axis=1)
            recalled = tf.split(tf.nn.bias_add(state @ self.recurrent_kernel, recurrent_bias), 3, axis=1)
            candidate = tf.tanh(candidate + tf.sigmoid(reset + recalled[1]) * recalled[2])
            return candidate + tf.sigmoid(update + recalled[0]) * (state - candidate)

        return tf.scan(step, _project(vectors, self.kernel, input_bias), _blank_state(vectors, self.units))


class LSTMLayer(keras.layers.LSTMCell):
    def states(self, vectors: Any) -> Any:
        """Run the whole loop in TensorFlow's fused kernel."""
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


RECURRENT_LAYERS: dict[str, Any] = {"SimpleRNN": SimpleRNNLayer, "GRU": GRULayer, "LSTM": LSTMLayer}


def _project(vectors: Any, kernel: Any, bias: Any) -> Any:
    """Work out the inputs' share of every step, as one large product outside the loop."""
    projected = tf.nn.bias_add(tf.reshape(vectors, (-1, kernel.shape[0])) @ kernel, bias)
    return tf.reshape(projected, (tf.shape(vectors)[0], -1, kernel.shape[1]))


def _in_block_order(weights: Any) -> Any:
    admit, forget, candidate, output = tf.split(weights, 4, axis=-1)
    return tf.concat([admit, candidate, forget, output], axis=-1)


def _blank_state(vectors: Any, units: int) -> Any:
    return tf.zeros((tf.shape(vectors)[1], units))


class RecurrentNetwork(keras.Model):
    """Embeddings, a recurrent layer for each direction, then one logit for each class from the final states."""

    signature = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)

    def __init__(
        self, table_shape: tuple[int, int], n_classes: int, cell: str, directions: int, units: int, dropout: float
    ) -> None:
        super().__init__()
        self.settings = table_shape, n_classes, cell, directions, units, dropout
        self.embeddings = self.add_weight(shape=table_shape, initializer="zeros")
        # One mask for all of a text's words, as in SpatialDropout1D: drawing one for each word is slow.
        self.word_dropout = keras.layers.Dropout(dropout, noise_shape=(1, None, None))
        self.directions = [RECURRENT_LAYERS[cell](units) for _ in range(directions)]
        for layer in self.directions:
            layer.build((None, table_shape[1]))
        self.head = keras.Sequential(
            [keras.Input([directions * units]), keras.layers.Dropout(dropout), keras.layers.Dense(n_classes)]
        )

    def call(self, batch: Any, training: bool = False) -> Any:
        ids, lengths = batch
        orders = ids, tf.reverse_sequence(ids, lengths, seq_axis=0, batch_axis=1)
        finals = []
        for layer, ordered in zip(self.directions, orders, strict=False):
            vectors = self.word_dropout(tf.gather(self.embeddings.value, ordered), training=training)
            finals.append(_after_last_word(layer.states(vectors), lengths))
        return self.head(tf.concat(finals, axis=1), training=training)


def _after_last_word(states: Any, lengths: Any) -> Any:
    """Pick the state after each text's last word, which has seen no padding. An empty text gets zeros."""
    last = tf.stack([tf.maximum(lengths - 1, 0), tf.range(tf.size(lengths))], axis=1)
    return tf.where(lengths[:, None] > 0, tf.gather_nd(states, last), 0.0)


@dataclass(eq=False)
class RecurrentClassifier(EarlyStoppingClassifier):
    """Trains `RecurrentNetwork`, starting from the featuriser's word vectors."""

    network_class = RecurrentNetwork
    cell: str
    bidirectional: bool
    units: int
    dropout: float
    max_length: int

    def _prepare(self, features: benchbox.Sequences) -> benchbox.Sequences:
        return features

    def _new_network(self, features: benchbox.Sequences) -> RecurrentNetwork:
        shape, directions = features.embeddings.shape, 2 if self.bidirectional else 1
        network = RecurrentNetwork(shape, len(self.classes_), self.cell, directions, self.units, self.dropout)
        network.embeddings.assign(_standardised(features.embeddings))
        return network

    def _lengths(self, features: benchbox.Sequences) -> NDArray[np.int32]:
        return np.minimum(features.lengths, self.max_length).astype(np.int32)

    def _batch(self, features: benchbox.Sequences) -> Batch:
        """Ids shaped (time, text) and padded with zeros, then each text's length."""
        lengths = self._lengths(features)
        times = np.arange(max(lengths.max(), 1))[:, None]
        is_word = times < lengths
        ids = np.zeros(is_word.shape, np.int32)
        ids[is_word] = features.ids[(features.offsets[:-1] + times)[is_word]]
        return ids, lengths


def _standardised(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Centre and scale the vectors. Those from a small corpus all point much the same way."""
    centred = vectors - vectors.mean(axis=0)
    return np.asarray(centred * (EMBEDDING_SPREAD / (centred.std() or 1)), np.float32)
