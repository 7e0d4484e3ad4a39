"""Neural classifiers, in Keras on TensorFlow."""

from collections.abc import Callable
from typing import Annotated, Any

from annotated_types import Gt, Interval, MinLen

import benchbox

Count = Annotated[int, Gt(0)]
Positive = Annotated[float, Gt(0)]
Dropout = Annotated[float, Interval(ge=0, lt=1)]
REQUIRES = ("tensorflow", "keras")


def keras_linear(
    epochs: Count = 10,
    batch_size: Count = 64,
    learning_rate: Positive = 0.001,
    train_share: Annotated[float, Interval(gt=0, le=1)] = 1.0,
    seed: int = 0,
) -> Any:
    """One softmax layer trained with Adam, on a random `train_share` of the training rows."""

    from benchbox_keras.feed_forward import LinearClassifier

    return LinearClassifier(epochs, batch_size, learning_rate, seed, train_share)


def dense_net(
    units: Annotated[tuple[Count, ...], MinLen(1)] | Count = (256, 64),
    dropout: Dropout = 0.5,
    epochs: Count = 10,
    batch_size: Count | None = None,
    learning_rate: Positive = 0.001,
    patience: Count = 1,
    seed: int = 0,
) -> Any:
    """A feed-forward network with a ReLU layer for each of `units`, stopped early. Sparse features stay sparse."""

    from benchbox_keras.feed_forward import DenseClassifier

    widths = (units,) if isinstance(units, int) else units
    return DenseClassifier(epochs, batch_size, learning_rate, seed, patience, widths, dropout)


def _recurrent(cell: str, bidirectional: bool, default_rate: float) -> Callable[..., Any]:
    def factory(
        units: Count = 64,
        dropout: Dropout = 0.4,
        max_length: Count = 200,
        epochs: Count = 5,
        batch_size: Count | None = None,
        learning_rate: Positive = default_rate,
        patience: Count = 2,
        seed: int = 0,
    ) -> Any:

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
        _model("keras-linear", keras_linear, ("sparse",), 10, "feed_forward:LinearClassifier"),
        _model("dense-net", dense_net, ("sparse", "dense"), 15, "feed_forward:DenseClassifier"),
        *(_model(name, build, ("sequence",), cost, "recurrent:RecurrentClassifier") for name, build, cost in recurrent),
    ]


def _model(name: str, factory: Callable[..., Any], accepts: Any, cost: float, built: str) -> benchbox.Model:
    saving = benchbox.Saving(f"{__name__}.{built}", requires=(*REQUIRES, "scipy"))
    return benchbox.Model(name, factory, accepts, requires=REQUIRES, cost=cost, saving=saving)
