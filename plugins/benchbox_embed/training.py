"""Trains an encoder together with a linear head."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import benchbox
from benchbox_embed.network import Network, Window

Loss = Callable[[Tensor, Tensor], Tensor]
"""From the head's outputs and the targets to the mean loss of a row."""
_POOL = 20
"""The rows of this many batches are sorted by length together. More would save little padding, and mix rows less."""
_WARM_UP = 0.1
_HEAD_LEARNING_RATE = 1e-3
_HEAD_PENALTY = 100
_HEAD_ROWS = 1000
_HEAD_ROWS_PER_OUTPUT = 30


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epochs: float
    batch_size: int
    learning_rate: float


def head_inputs(vectors: Tensor) -> Tensor:
    """Scale any encoder's vectors alike, so that their entries are about 1 in size."""
    return functional.normalize(vectors) * math.sqrt(vectors.shape[1])


class Trainer:
    """Trains a network's top `layers`, or all of them, but not its token embeddings.

    The network stays in evaluation mode, so there is no dropout and the seed decides only the order of the rows.
    """

    def __init__(self, network: Network, layers: int | None, outputs: int, loss: Loss, seed: int) -> None:
        self._network, self._loss, self._random = network, loss, np.random.default_rng(seed)
        _freeze_below(network.model, layers)
        trained = [(name, each) for name, each in network.model.named_parameters() if each.requires_grad]
        # Updates are too small to add up in bfloat16, so the optimiser works on exact copies.
        self.weights = {name: each.detach().to(network.device) for name, each in trained}
        network.prepare()
        self._working = {name: network.model.get_parameter(name) for name in self.weights}
        self.head = torch.nn.utils.skip_init(torch.nn.Linear, network.width, outputs, device=network.device)

    def train(self, windows: list[Window], targets: Tensor, schedule: Schedule) -> list[float]:
        """Fit the head alone, then everything, and return each epoch's mean loss."""
        sample_size = max(_HEAD_ROWS, _HEAD_ROWS_PER_OUTPUT * self.head.out_features)
        sample = self._random.permutation(len(windows))[:sample_size]
        share = len(sample) / (len(sample) + 4 * schedule.epochs * len(windows))  # Training on a row takes 4x as long.
        vectors = self._network.encode([replace(windows[row], row=at) for at, row in enumerate(sample)], share)
        self._fit_head(head_inputs(vectors), targets[sample])

        groups = [
            {"params": list(self.weights.values())},
            {"params": list(self.head.parameters()), "lr": _HEAD_LEARNING_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)
        per_epoch = math.ceil(len(windows) / schedule.batch_size)
        steps = math.ceil(schedule.epochs * per_epoch)
        warm_up = math.ceil(_WARM_UP * steps)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))
        )
        losses = []
        for step, rows in enumerate(islice(self._batches(windows, schedule.batch_size), steps)):
            losses.append(self._step([windows[row].text for row in rows], targets[rows], optimiser))
            rates.step()
            epoch = f"epoch {step // per_epoch + 1}/{math.ceil(schedule.epochs)}"
            benchbox.progress(epoch, share + (1 - share) * (step + 1) / steps)
        return [float(np.mean(losses[start : start + per_epoch])) for start in range(0, steps, per_epoch)]

    def _fit_head(self, inputs: Tensor, targets: Tensor) -> None:
        """Fit the head to the unchanged encoder. A random one would first undo what the encoder knows."""
        centre = inputs.mean(dim=0)
        centred = inputs - centre
        weight = torch.zeros(self.head.weight.shape, requires_grad=True)
        bias = torch.zeros(self.head.out_features, requires_grad=True)
        optimiser = torch.optim.LBFGS([weight, bias], max_iter=50, history_size=10, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            optimiser.zero_grad()
            penalty = _HEAD_PENALTY * (weight.square().sum() + 1e-4 * bias.square().sum()) / len(inputs)
            value = self._loss(functional.linear(centred, weight, bias), targets) + penalty
            value.backward()
            return value

        optimiser.step(objective)
        self.head.load_state_dict({"weight": weight, "bias": bias - weight @ centre})

    def _step(self, texts: list[str], targets: Tensor, optimiser: torch.optim.Optimizer) -> float:
        """Learn from one batch, and return its loss."""
        loss = self._loss(self.head(head_inputs(self._network.run(texts))), targets.to(self._network.device))
        loss.backward()
        for name, working in self._working.items():
            self.weights[name].grad = None if working.grad is None else working.grad.float()
            working.grad = None
        torch.nn.utils.clip_grad_norm_([*self.weights.values(), *self.head.parameters()], max_norm=1)
        optimiser.step()
        optimiser.zero_grad()
        for name, working in self._working.items():
            working.detach().copy_(self.weights[name])
        return float(loss.detach())

    def _batches(self, windows: list[Window], size: int) -> Iterator[list[int]]:
        """Yield shuffled batches of rows of similar length, one epoch after another."""
        lengths = np.array([window.tokens for window in windows])
        while True:
            order = self._random.permutation(len(windows))
            pools = np.split(order, range(_POOL * size, len(order), _POOL * size))
            order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
            batches = np.split(order, range(size, len(order), size))
            yield from (batches[number].tolist() for number in self._random.permutation(len(batches)))


def _freeze_below(model: torch.nn.Module, layers: int | None) -> None:
    """Leave only the top layers to be trained. An encoder that is just a table of vectors is trained whole."""
    stacks = [each for each in model.modules() if isinstance(each, torch.nn.ModuleList)]
    if stacks:
        stack = max(stacks, key=lambda each: sum(weights.numel() for weights in each.parameters()))
        model.requires_grad_(False)
        for layer in list(stack)[-(layers or len(stack)) :]:
            layer.requires_grad_(True)
