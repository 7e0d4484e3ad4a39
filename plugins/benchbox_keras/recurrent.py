"""The six recurrent models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchbox
from benchbox_keras.backend import keras, tf
from benchbox_keras.classifier import Batch
from benchbox_keras.early_stopping import EarlyStoppingClassifier
from benchbox_keras.readers import READERS

EMBEDDING_SPREAD = 0.3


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
        self.readers = [READERS[cell](units) for _ in range(directions)]
        for reader in self.readers:
            reader.build((None, table_shape[1]))
        self.head = keras.Sequential(
            [keras.Input([directions * units]), keras.layers.Dropout(dropout), keras.layers.Dense(n_classes)]
        )

    def call(self, batch: Any, training: bool = False) -> Any:
        ids, lengths = batch
        orders = ids, tf.reverse_sequence(ids, lengths, seq_axis=0, batch_axis=1)
        finals = []
        for reader, ordered in zip(self.readers, orders, strict=False):
            vectors = self.word_dropout(tf.gather(self.embeddings.value, ordered), training=training)
            finals.append(_after_last_word(reader.states(vectors), lengths))
        return self.head(tf.concat(finals, axis=1), training=training)


def _after_last_word(states: Any, lengths: Any) -> Any:
    """Padding follows the last word in both directions, so the state there has seen none. Empty texts get zeros."""
    last = tf.stack([tf.maximum(lengths - 1, 0), tf.range(tf.size(lengths))], axis=1)
    return tf.where(lengths[:, None] > 0, tf.gather_nd(states, last), 0.0)


@dataclass(eq=False)
class RecurrentClassifier(EarlyStoppingClassifier):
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
    """Vectors from a small corpus all point much the same way. Centring and scaling bring out their differences."""
    centred = vectors - vectors.mean(axis=0)
    return np.asarray(centred * (EMBEDDING_SPREAD / (centred.std() or 1)), np.float32)
