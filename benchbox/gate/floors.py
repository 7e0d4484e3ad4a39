"""Scores below which the gate fails, whatever the baseline's rows say."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from benchbox.gate.rows import Row
from benchbox.gate.tolerances import ANY, ROUNDING, Rule

Seeds = list[Row]
"""One pipeline's rows, one for each seed."""


def breaches(floors: list[Rule], rows: Iterable[Row]) -> dict[Row, str]:
    """The rows that are worse than a floor, each with the figures.

    A floor that names a plugin holds for all its rows. Any other holds for the best pipeline of each dataset, so that
    a grid may keep weak pipelines for comparison.
    """
    pipelines: dict[tuple[str, ...], Seeds] = defaultdict(list)
    for row in rows:
        if row.ok:
            pipelines[*row.table, row.contestant].append(row)
    found: dict[Row, str] = {}
    for floor in floors:
        held = _leaders(pipelines.values()) if floor.plugin == ANY else _users(floor.plugin, pipelines.values())
        for seeds in held:
            if breach := _breach(floor, seeds):
                found |= dict.fromkeys(seeds, breach)
    return found


def _leaders(pipelines: Iterable[Seeds]) -> Iterable[Seeds]:
    leaders: dict[tuple[str, ...], Seeds] = {}
    for seeds in sorted(pipelines, key=lambda seeds: -fmean(row.merit for row in seeds)):
        if seeds[0]["split"] != "validation":
            leaders.setdefault(seeds[0].table, seeds)
    return leaders.values()


def _users(plugin: str, pipelines: Iterable[Seeds]) -> Iterator[Seeds]:
    return filter(None, ([row for row in seeds if row.uses(plugin)] for seeds in pipelines))


def _breach(floor: Rule, seeds: Seeds) -> str:
    metric = seeds[0]["metric"] if floor.metric == ANY else floor.metric
    scores = [score for row in seeds if (score := row.number(metric)) is not None]
    if not scores:
        return ""
    excess = fmean(scores) - floor.amount
    shortfall = excess if seeds[0].lower_is_better(metric) else -excess
    return f"{metric} {fmean(scores):.4f} is worse than the floor of {floor.amount:g}" if shortfall > ROUNDING else ""
