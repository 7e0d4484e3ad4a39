"""Neural classifiers, in Keras on TensorFlow."""

from collections.abc import Callable
from typing import Any

import benchbox
from benchbox_keras.limits import check_positive, check_within

REQUIRES = ("tensorflow", "keras")


def keras_linear(
    epochs: int = 10, batch_size: int = 64, learning_rate: float = 0.001, train_share: float = 1.0, seed: int = 0
) -> Any:
    """One softmax layer trained with Adam, on a random `train_share` of the training rows."""
    check_positive(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    check_within("train_share", train_share, 0 < train_share <= 1, "above 0 and at most 1")

    from benchbox_keras.linear import LinearClassifier

    return LinearClassifier(epochs, batch_size, learning_rate, seed, train_share)


def dense_net(
    units: tuple[int, ...] | int = (256, 64),
    dropout: float = 0.5,
    epochs: int = 10,
    batch_size: int | None = None,
    learning_rate: float = 0.001,
    patience: int = 1,
    seed: int = 0,
) -> Any:
    """A feed-forward network with a ReLU layer for each of `units`, stopped early. Sparse features stay sparse."""
    widths = (units,) if isinstance(units, int) else units
    check_positive(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, patience=patience)
    check_within("units", units, min(widths, default=0) > 0, "one or more widths above 0")
    check_within("dropout", dropout, 0 <= dropout < 1, "at least 0 and below 1")

    from benchbox_keras.dense import DenseClassifier

    return DenseClassifier(epochs, batch_size, learning_rate, seed, patience, widths, dropout)


def _recurrent(cell: str, bidirectional: bool, default_rate: float) -> Callable[..., Any]:
    def factory(
        units: int = 64,
        dropout: float = 0.4,
        max_length: int = 200,
        epochs: int = 5,
        batch_size: int | None = None,
        learning_rate: float = default_rate,
        patience: int = 2,
        seed: int = 0,
    ) -> Any:
        check_positive(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, patience=patience)
        check_positive(units=units, max_length=max_length)
        check_within("dropout", dropout, 0 <= dropout < 1, "at least 0 and below 1")

        from benchbox_keras.recurrent import RecurrentClassifier

        return RecurrentClassifier(
            epochs, batch_size, learning_rate, seed, patience, cell, bidirectional, units, dropout, max_length
        )

    factory.__doc__ = (
        f"A {'bidirectional' if bidirectional else 'one-way'} {cell} over word vectors that it fine-tunes, "
        "stopped early.\n\nIt reads the first `max_length` known words of each text."
    )
    return factory


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    recurrent = [
        ("rnn", _recurrent("SimpleRNN", False, 0.001), 25),
        ("gru", _recurrent("GRU", False, 0.005), 40),
        ("lstm", _recurrent("LSTM", False, 0.005), 45),
        ("birnn", _recurrent("SimpleRNN", True, 0.001), 35),
        ("bigru", _recurrent("GRU", True, 0.005), 70),
        ("bilstm", _recurrent("LSTM", True, 0.005), 75),
    ]
    return [
        benchbox.Model("keras-linear", keras_linear, accepts=("sparse",), requires=REQUIRES, cost=10),
        benchbox.Model("dense-net", dense_net, requires=REQUIRES, cost=15),
        *(
            benchbox.Model(name, factory, accepts=("sequence",), requires=REQUIRES, cost=cost)
            for name, factory, cost in recurrent
        ),
    ]
