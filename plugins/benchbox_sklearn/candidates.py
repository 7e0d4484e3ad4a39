"""The settings that compete in a search, and the rounds in which they do."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import benchbox

Candidate = benchbox.Component[benchbox.Model]

# Candidates are cut faster than their budget grows, so the rounds get cheaper as they get more exact.
_CUT = 4
_GROWTH = 3


@dataclass(frozen=True)
class Round:
    entrants: int
    share: float
    """How much of the halved parameter's full value each entrant gets."""


def plan_rounds(entrants: int, halving: bool) -> list[Round]:
    """The last round always runs at full size. A lone candidate needs none."""
    sizes = []
    while entrants > 1:
        sizes.append(entrants)
        entrants = math.ceil(entrants / _CUT) if halving else 1
    return [Round(size, _GROWTH ** (number - len(sizes))) for number, size in enumerate(sizes, start=1)]


def settings(candidate: Candidate) -> dict[str, Any]:
    """Every parameter's value, given or default."""
    parameters = inspect.signature(candidate.declaration.factory).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty} | candidate.params


def distinguishing(winner: Candidate, candidates: list[Candidate]) -> dict[str, Any]:
    """The winner's parameters that varied, and its name if several models competed."""
    namesakes = [_described(each) for each in candidates if each.name == winner.name]
    varied = {key: value for key, value in _described(winner).items() if any(n.get(key) != value for n in namesakes)}
    return varied if len(namesakes) == len(candidates) else {"model": winner.name} | varied


def _described(candidate: Candidate) -> dict[str, Any]:
    nested = [name for name in candidate.declaration.selectors if name in candidate.params]
    return settings(candidate) | {name: [inner.selector for inner in candidate.params[name]] for name in nested}
