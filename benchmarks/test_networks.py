"""Training, beside the same networks written with stock Keras. Both sides have one thread, and tracing counts."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

import benchbox_gensim
import benchbox_keras
import benchbox_text
from benchbox_keras.backend import keras

SCORED = 5000
LAYERS = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}


def ours(name, **settings):
    return next(model for model in benchbox_keras.benchbox_models() if model.name == name).factory(**settings)


def sides(featuriser, texts, labels, training_rows):
    rows = np.random.default_rng(0).permutation(len(texts))[: training_rows + SCORED]
    texts, labels = [texts[row] for row in rows], np.unique(np.array(labels)[rows], return_inverse=True)[1]
    return (
        featuriser.fit_transform(texts[SCORED:]),
        labels[SCORED:],
        featuriser.transform(texts[:SCORED]),
        labels[:SCORED],
    )


@pytest.fixture(scope="module")
def words(corpus):
    texts, labels = corpus("huffpost[text=headline]", "text", "label")
    presence = benchbox_text.counts(binary=True, max_features=10_000, dtype="float32")
    return sides(presence, benchbox_text.verb_lemmas()(texts), labels, 50_000)


@pytest.fixture(scope="module")
def sequences(corpus):
    texts, labels = corpus("ag-news", "text", "label")
    return sides(benchbox_gensim.word2vec(), benchbox_text.optimum()(texts), labels, 40_000)


class DenseBatches(keras.utils.PyDataset):
    def __init__(self, matrix, labels):
        super().__init__()
        self.matrix, self.labels = matrix, labels

    def __len__(self):
        return -(-len(self.labels) // 64)

    def __getitem__(self, number):
        rows = slice(64 * number, 64 * (number + 1))
        return self.matrix[rows].toarray(), self.labels[rows]


@pytest.mark.parametrize("side", ["benchbox", "Keras on dense batches"])
def test_linear(race, words, side):
    train, labels, scored, truth = words

    def stock():
        keras.utils.set_random_seed(0)
        network = keras.Sequential([keras.Input([train.shape[1]]), keras.layers.Dense(labels.max() + 1, "softmax")])
        network.compile("adam", "sparse_categorical_crossentropy")
        network.fit(DenseBatches(train, labels), epochs=10, verbose=0)
        return network.predict(DenseBatches(scored, truth), verbose=0).argmax(axis=1)

    def accuracy():
        return accuracy_score(
            truth, ours("keras-linear").fit(train, labels).predict(scored) if side == "benchbox" else stock()
        )

    race("keras-linear, 10 epochs of 50,000 headlines", side, accuracy, agree=lambda a, b: abs(a - b) < 0.01, rounds=1)


@pytest.mark.parametrize("side", ["benchbox", "padded Keras"])
@pytest.mark.parametrize("name", ["rnn", "gru", "lstm", "birnn", "bigru", "bilstm"])
def test_recurrent_epoch(race, sequences, name, side):
    train, labels, scored, truth = sequences
    model = ours(name, epochs=1)
    width = int(np.percentile(train.lengths, 99))  # Padding to the very longest text would flatter us.

    def padded(texts):
        return keras.utils.pad_sequences(
            np.split(texts.ids, texts.offsets[1:-1]), width, padding="post", truncating="post"
        )

    def stock():
        keras.utils.set_random_seed(0)
        layer = LAYERS[name.removeprefix("bi")](model.units)
        network = keras.Sequential(
            [
                keras.layers.Embedding(*train.embeddings.shape, weights=[train.embeddings], mask_zero=True),
                keras.layers.SpatialDropout1D(model.dropout),
                keras.layers.Bidirectional(layer) if name.startswith("bi") else layer,
                keras.layers.Dropout(model.dropout),
                keras.layers.Dense(labels.max() + 1, "softmax"),
            ]
        )
        network.compile(keras.optimizers.Adam(model.learning_rate), "sparse_categorical_crossentropy")
        network.fit(padded(train), labels, batch_size=128, validation_split=0.05, verbose=0)
        return network.predict(padded(scored), batch_size=256, verbose=0).argmax(axis=1)

    def macro_f1():
        return f1_score(
            truth, model.fit(train, labels).predict(scored) if side == "benchbox" else stock(), average="macro"
        )

    race(f"{name}, an epoch of 40,000 articles", side, macro_f1, agree=lambda a, b: abs(a - b) < 0.02, rounds=1)
