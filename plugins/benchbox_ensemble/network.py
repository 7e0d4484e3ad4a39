"""A network with one hidden layer, in NumPy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.special import softmax

import benchbox
from benchbox_ensemble.scoring import Floats, Integers, Probabilistic

_BATCH = 256
_FEWEST_STEPS = 300
_ROWS_AT_ONCE = 8192


@dataclass(eq=False)
class Network(Probabilistic):
    """Classifies with ReLU units on standardised inputs. Adam trains it, with dropout, at a rate that falls to zero."""

    units: int
    epochs: int
    dropout: float
    learning_rate: float
    seed: int

    def fit(self, features: Any, labels: NDArray[Any]) -> Self:
        if issparse(features):  # A union is only known to be sparse once it is made.
            raise benchbox.BenchboxError(
                "mlp takes dense features. Put a sparse featuriser inside lsa, or use fast-svm."
            )
        inputs, targets = np.asarray(features, np.float32), self._number(labels)
        generator = np.random.default_rng(self.seed)
        spread = inputs.std(axis=0)
        self.centre_, self.scale_ = inputs.mean(axis=0), np.where(spread > 1e-6, spread, 1)
        self.layers_ = self._initial(inputs.shape[1], generator)
        steps = max(self.epochs * math.ceil(len(targets) / _BATCH), _FEWEST_STEPS)
        adam = _Adam(self.layers_)
        for step, rows in zip(range(steps), _batches(len(targets), generator), strict=False):
            if step % 100 == 0:
                benchbox.progress("training", step / steps)
            adam.step(self._gradients(inputs[rows], targets[rows], generator), self.learning_rate * (1 - step / steps))
        return self

    def scores(self, features: Any) -> Floats:
        first, first_bias, second, second_bias = self.layers_
        parts = np.array_split(np.asarray(features, np.float32), len(features) // _ROWS_AT_ONCE + 1)
        hidden = (np.maximum(self._standard(part) @ first + first_bias, 0) for part in parts)
        return np.concatenate([each @ second + second_bias for each in hidden])

    def _standard(self, inputs: Floats) -> Floats:
        return np.asarray((inputs - self.centre_) / self.scale_)

    def _initial(self, width: int, generator: np.random.Generator) -> list[Floats]:
        first = generator.standard_normal((width, self.units), np.float32) / math.sqrt(width)
        rest = [self.units], [self.units, len(self.classes_)], [len(self.classes_)]
        return [first, *(np.zeros(shape, np.float32) for shape in rest)]

    def _gradients(self, inputs: Floats, targets: Integers, generator: np.random.Generator) -> list[Floats]:
        first, first_bias, second, second_bias = self.layers_
        inputs = self._standard(inputs) * _kept(inputs.shape, self.dropout / 3, generator)
        hidden = inputs @ first + first_bias
        gate = (hidden > 0) * _kept(hidden.shape, self.dropout, generator)
        hidden *= gate
        error = softmax(hidden @ second + second_bias, axis=1)
        error[np.arange(len(targets)), targets] -= 1
        error[np.abs(error) < 1e-9] = 0  # Arithmetic on numbers near underflow is many times slower.
        back = error @ second.T * gate
        return [inputs.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)]


class _Adam:
    def __init__(self, layers: list[Floats]) -> None:
        self.layers, self.steps = layers, 0
        self.means, self.squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))

    def step(self, gradients: list[Floats], rate: float) -> None:
        self.steps += 1
        rate *= math.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        for layer, gradient, mean, square in zip(self.layers, gradients, self.means, self.squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-6)


def _kept(shape: tuple[int, ...], dropout: float, generator: np.random.Generator) -> Floats:
    return (generator.random(shape, np.float32) >= dropout) * np.float32(1 / (1 - dropout))


def _batches(rows: int, generator: np.random.Generator) -> Iterator[Integers]:
    while True:
        yield from np.array_split(generator.permutation(rows), math.ceil(rows / _BATCH))
