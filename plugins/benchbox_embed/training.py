"""Trains an encoder together with a linear head."""

import math
import os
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
X = lambda n, d: float(os.environ.get(n, d))
_POOL = 20
"""The rows of this many batches are sorted by length together. More would save little padding, and mix rows less."""
_WARM_UP = 0.1
_HEAD_ROWS = 2000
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


def first_head(network: Network, windows: list[Window], targets: Tensor, outputs: int, loss: Loss, seed: int) -> torch.nn.Linear:
    """Fit a head to the unchanged encoder, on a sample. A random one would first undo what the encoder knows."""
    size = max(_HEAD_ROWS, _HEAD_ROWS_PER_OUTPUT * outputs)
    rows = np.random.default_rng(seed).permutation(len(windows))[:size]
    inputs = head_inputs(network.encode([replace(windows[row], row=at) for at, row in enumerate(rows)]))
    centre = inputs.mean(dim=0)
    centred, wanted = inputs - centre, targets[rows]
    weight = torch.zeros(outputs, inputs.shape[1], requires_grad=True)
    bias = torch.zeros(outputs, requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=50, history_size=10, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        penalty = X("PEN", 100) * (weight.square().sum() + 1e-4 * bias.square().sum()) / len(rows)
        value = loss(functional.linear(centred, weight, bias), wanted) + penalty
        value.backward()
        return value

    optimiser.step(objective)
    head = torch.nn.utils.skip_init(torch.nn.Linear, inputs.shape[1], outputs)
    head.load_state_dict({"weight": weight, "bias": bias - weight @ centre})
    return head


def trainable(network: Network, layers: int | None) -> dict[str, torch.nn.Parameter]:
    """Freeze the token embeddings and all but the top `layers`, and return the weights that are left to train."""
    model = network.model
    tables = [each for each in model.modules() if isinstance(each, torch.nn.Embedding | torch.nn.EmbeddingBag)]
    model.requires_grad_(False)
    stacks = [each for each in model.modules() if isinstance(each, torch.nn.ModuleList)]
    stack = max(stacks, key=lambda each: sum(weights.numel() for weights in each.parameters()), default=None)
    for part in tables if stack is None else stack[-(layers or 0) :]:
        part.requires_grad_(True)
    return {name: weights for name, weights in model.named_parameters() if weights.requires_grad}


def train(
    network: Network, head: torch.nn.Linear, windows: list[Window], targets: Tensor, loss: Loss, schedule: Schedule, seed: int
) -> list[float]:
    """Train the head and the encoder's unfrozen weights, and return each epoch's mean loss.

    The encoder stays in evaluation mode, so there is no dropout and the seed decides only the order of the rows.
    """
    encoder_weights = [weights for weights in network.model.parameters() if weights.requires_grad]
    groups = [
        {"params": encoder_weights, "lr": schedule.learning_rate},
        {"params": list(head.to(network.device).parameters()), "lr": X("HLR", 1e-3)},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, X("B2", 0.999)), fused=True)
    per_epoch = math.ceil(len(windows) / schedule.batch_size)
    steps = math.ceil(schedule.epochs * per_epoch)
    warm_up = math.ceil(_WARM_UP * steps)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))
    )
    losses = []
    for step, rows in enumerate(islice(_batches(windows, schedule.batch_size, seed), steps)):
        outputs = head(head_inputs(network.run([windows[row].text for row in rows])))
        value = loss(outputs, targets[rows].to(network.device))
        losses.append(value.item())
        if not math.isfinite(losses[-1]):
            raise benchbox.BenchboxError("Fine-tuning diverged. Lower learning_rate.")
        value.backward()
        torch.nn.utils.clip_grad_norm_([*encoder_weights, *head.parameters()], 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
        benchbox.progress(f"epoch {step // per_epoch + 1}/{math.ceil(schedule.epochs)}", (step + 1) / steps)
    return [float(np.mean(losses[start : start + per_epoch])) for start in range(0, steps, per_epoch)]


def _batches(windows: list[Window], size: int, seed: int) -> Iterator[list[int]]:
    """Yield shuffled batches of rows of similar length, one epoch after another."""
    random = np.random.default_rng(seed)
    lengths = np.array([window.tokens for window in windows])
    while True:
        order = random.permutation(len(windows))
        pools = np.split(order, range(_POOL * size, len(order), _POOL * size))
        order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
        batches = np.array_split(order, math.ceil(len(order) / size))
        yield from (batches[number].tolist() for number in random.permutation(len(batches)))
