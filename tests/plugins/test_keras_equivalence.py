"""Each fast path gives what stock Keras gives."""

import numpy as np
import pytest
from scipy.sparse import random_array

from benchbox_keras import keras_linear
from benchbox_keras.backend import keras, tf
from benchbox_keras.early_stopping import LazyAdam
from benchbox_keras.recurrent import RecurrentNetwork


def logits_and_gradients(forward, weights):
    with tf.GradientTape() as tape:
        logits = forward()
        loss = tf.reduce_sum(tf.sin(logits))
    return [logits, *map(tf.convert_to_tensor, tape.gradient(loss, weights))]


# Keras warns that no mask leaves a layer which returns only its final state.
@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.parametrize("directions", [1, 2])
@pytest.mark.parametrize("cell", ["SimpleRNN", "GRU", "LSTM"])
def test_recurrent_networks_have_the_logits_and_gradients_of_masked_keras_layers(cell, directions):
    layer = getattr(keras.layers, cell)(5)
    stock = keras.Sequential(
        [
            keras.Input([None], dtype="int32"),
            keras.layers.Embedding(9, 4, mask_zero=True),
            keras.layers.Bidirectional(layer) if directions == 2 else layer,
            keras.layers.Dense(3),
        ]
    )
    ours, random = RecurrentNetwork((9, 4), 3, cell, directions, 5, dropout=0), np.random.default_rng(0)
    stock.set_weights([random.normal(scale=0.5, size=each.shape) for each in stock.weights])
    ours.set_weights(stock.get_weights())
    ids = tf.constant([[1, 2, 3, 4, 8], [5, 1, 0, 0, 0], [0, 0, 0, 0, 0]])
    batch = tf.transpose(ids), tf.constant([5, 2, 0])
    expected = logits_and_gradients(lambda: stock(ids), stock.trainable_weights)
    found = logits_and_gradients(lambda: ours.call(batch), ours.trainable_weights)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_lazy_adam_is_adam_on_the_rows_looked_up_and_leaves_the_others():
    lazy, plain = keras.Variable(np.ones((3, 2), "float32")), keras.Variable(np.ones((3, 2), "float32"))
    lazy_adam, adam = LazyAdam(0.1), keras.optimizers.Adam(0.1)
    values = np.random.default_rng(0).normal(size=(4, 3, 2)).astype("float32")
    for step in values:
        gradient = tf.IndexedSlices(tf.constant(step), tf.constant([0, 2, 0]), tf.constant([3, 2]))
        lazy_adam.apply([gradient], [lazy])
        adam.apply([tf.convert_to_tensor(gradient)], [plain])
    np.testing.assert_allclose(lazy.numpy(), plain.numpy(), atol=1e-5)
    before = lazy.numpy()
    lazy_adam.apply([tf.IndexedSlices(tf.ones((1, 2)), tf.constant([1]), tf.constant([3, 2]))], [lazy])
    assert (lazy.numpy() != before).any(axis=1).tolist() == [False, True, False]


def test_the_linear_model_equals_a_dense_layer_on_the_same_batches():
    inputs, targets = random_array((70, 20), density=0.2, format="csr", rng=0), np.arange(70) % 3
    ours = keras_linear(epochs=1, batch_size=16, learning_rate=0.05).fit(inputs, targets.astype(str))
    random = np.random.default_rng(0)
    order = random.permutation(random.permutation(70))
    stock = keras.Sequential([keras.Input([20]), keras.layers.Dense(3, "softmax", kernel_initializer="zeros")])
    stock.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    history = stock.fit(inputs.toarray()[order], targets[order], batch_size=16, shuffle=False, verbose=0).history
    np.testing.assert_allclose(ours.predict_proba(inputs), stock(inputs.toarray()), atol=1e-4)
    assert ours.history_["loss"] == pytest.approx(history["loss"], abs=1e-4)
