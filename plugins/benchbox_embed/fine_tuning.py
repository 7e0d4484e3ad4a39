"""Fine-tunes any pretrained encoder for classes, sets of labels or numbers."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

import benchbox
from benchbox.tasks import usual_epochs
from benchbox_embed import training
from benchbox_embed.network import Network
from benchbox_embed.pretrained import Precision, Pretrained
from benchbox_embed.sources import Source


def _label_set_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(outputs, targets, reduction="sum") / len(targets)


_LOSSES: dict[str, training.Loss] = {
    "classes": functional.cross_entropy,
    "label sets": _label_set_loss,
    "numbers": functional.mse_loss,
}


@dataclass(eq=False)
class FineTune(Pretrained):
    """An encoder and a linear head, trained together. Floats are numbers to predict, and a matrix is sets of labels."""

    source: Source
    epochs: float | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    max_tokens: int = 256
    layers: int | None = None
    prompt: str | None = None
    precision: Precision = "auto"
    seed: int = 0
    multi_label = True

    def fit(self, texts: list[str], labels: Any) -> Self:
        targets, outputs = self._targets(np.asarray(labels))
        network = Network(self.source, self.prompt, self.precision, for_training=True)
        trainer = training.Trainer(network, self.layers, outputs, _LOSSES[self.target_], self.seed)
        self.tokens_ = min(self.max_tokens, network.window)
        schedule = self._schedule(len(texts), network.width)
        self.history_ = {"loss": trainer.train(network.windows(list(texts), self.tokens_), targets, schedule)}
        self.chosen_ = {name: value for name, value in asdict(schedule).items() if getattr(self, name) is None}
        self.weight_, self.bias_ = _array(trainer.head.weight).astype(float), _array(trainer.head.bias).astype(float)
        self._trained = {name: _array(weights) for name, weights in trainer.weights.items()}
        vars(self).pop("_network", None)  # That of an earlier fit.
        return self

    def predict(self, texts: list[str]) -> NDArray[Any]:
        return np.asarray(self.predict_with_scores(texts).labels)

    @property
    def predict_proba(self) -> Any:
        """The function from texts to their probabilities. A regression has none."""
        if vars(self).get("target_") == "numbers":
            raise AttributeError("A regression gives no probabilities.")
        return lambda texts: self.predict_with_scores(texts).scores

    def predict_with_scores(self, texts: list[str]) -> benchbox.Prediction:
        inputs = training.head_inputs(torch.from_numpy(self.encode(texts, self.tokens_)))
        outputs = functional.linear(inputs.double(), torch.tensor(self.weight_), torch.tensor(self.bias_))
        if self.target_ == "numbers":
            return benchbox.Prediction((outputs[:, 0].numpy() * self.spread_ + self.mean_).clip(*self.range_))
        if self.target_ == "label sets":
            scores = outputs.sigmoid().numpy()
            return benchbox.Prediction(scores > 0.5, scores, "probability", self.classes_)
        scores = outputs.softmax(dim=1).numpy()
        return benchbox.Prediction(self.classes_[scores.argmax(axis=1)], scores, "probability", self.classes_)

    def load(self) -> Network:
        """Load the encoder with its trained weights. An export's files have them already."""
        network = super().load()
        trained = {name: torch.from_numpy(weights) for name, weights in vars(self).get("_trained", {}).items()}
        network.model.load_state_dict(trained, strict=False)
        return network

    def external_bytes(self) -> dict[str, int]:
        """Give the size of the encoder, less the trained weights, which its pickle holds."""
        trained = sum(weights.nbytes for weights in vars(self).get("_trained", {}).values())
        return {f"fine-tuned {name}": max(size - trained, 0) for name, size in super().external_bytes().items()}

    def _targets(self, labels: NDArray[Any]) -> tuple[Tensor, int]:
        """Learn what kind the labels are, and give them as the loss takes them, with the number of outputs."""
        if labels.ndim == 2:
            self.target_, self.classes_ = "label sets", np.arange(labels.shape[1])
            return torch.tensor(labels, dtype=torch.float32), labels.shape[1]
        if labels.dtype.kind == "f":
            self.target_ = "numbers"
            self.mean_, self.spread_, self.range_ = labels.mean(), labels.std() or 1, (labels.min(), labels.max())
            return torch.tensor((labels[:, None] - self.mean_) / self.spread_, dtype=torch.float32), 1
        self.target_ = "classes"
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        return torch.tensor(numbers), len(self.classes_)

    def _schedule(self, rows: int, width: int) -> training.Schedule:
        """Fill in what was left open. Fewer rows get more passes, and a wider encoder gets smaller steps."""
        learning_rate = float(f"{1.5e-4 * min(384 / width, 1.5) ** 2:.1e}")
        batch_size = 16 if rows < 2000 else 32 if rows < 30_000 else 64
        return training.Schedule(
            self.epochs or usual_epochs(rows), self.batch_size or batch_size, self.learning_rate or learning_rate
        )


def _array(weights: Tensor) -> NDArray[np.float32]:
    return np.asarray(weights.detach().cpu().numpy())
