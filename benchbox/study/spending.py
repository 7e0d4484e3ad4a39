"""Counts the requests that a plan would send to services, for `--dry-run`. It sends none."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchbox._utils.errors import BenchboxError
from benchbox._utils.wording import amount, counted
from benchbox.engine import model_stages
from benchbox.engine.stage import Stage
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of
from benchbox.study.datasets import Datasets
from benchbox.study.plan import Cell, StudyPlan
from benchbox.study.rows import PlannedRow

Requests = dict[str, float | None]
"""The most that each request could cost, if that is known, under a name that equal requests share."""
_WINNERS_SPLIT = "test"


def forecast(plans: list[StudyPlan], datasets: Datasets) -> list[str]:
    """Say how many requests each pipeline that calls a service would send, and how many that makes in all."""
    cells = [cell for plan in plans for cell in plan.cells if cell.recipe.is_remote and not cell.recipe.mismatch]
    lines, every, are_all_counted = [], Requests(), True
    for cell in cells:
        title = f"{without_secrets(cell.recipe.model.selector)} on {name_of(cell.dataset.selector)}, seed {cell.seed}"
        try:
            by_split = dict(_requests_by_split(cell, datasets))
        except BenchboxError as error:
            lines.append(f"{title}: its requests cannot be counted. {error}")
            are_all_counted = False
            continue
        first, *later = (f"{counted(len(requests), 'request')} for {split}" for split, requests in by_split.items())
        lines.append(f"{title}: {first}{''.join(f', and {each} if it wins' for each in later)}.")
        every |= {name: cost for requests in by_split.values() for name, cost in requests.items()}
    if cells and are_all_counted:
        costs = [cost for cost in every.values() if cost is not None]
        price = f", costing at most {amount(sum(costs))}" if every and len(costs) == len(every) else ""
        lines.append(f"In all, up to {counted(len(every), 'request')}{price}. Cached answers are not asked for again.")
    return lines


def _requests_by_split(cell: Cell, datasets: Datasets) -> Iterator[tuple[str, Requests]]:
    if not datasets.contents(cell):
        raise BenchboxError("The data is not at hand.")
    data, executor = datasets.data(cell), datasets.executor
    first = PlannedRow.of(cell, data)
    rows = [first]
    folds = executor.entry(first.fits[0].inputs["split"])
    if first.split != _WINNERS_SPLIT and folds.pickled(_WINNERS_SPLIT).exists():
        rows.append(PlannedRow.of(cell, data, _WINNERS_SPLIT))
    for row in rows:
        uncached = (fit for fit in row.fits if data.run.fresh or not executor.cache.find(fit.key, fit.plugins))
        counts = (executor.entry(_counting(fit, row)).facts["requests"] for fit in uncached)
        yield row.split, {name: cost for requests in counts for name, cost in requests.items()}


def _counting(fit: Stage, row: PlannedRow) -> Stage:
    """Make the stage that counts a fit's requests. Its result depends on the answers kept, so it is never reused."""
    function = partial(replace(row.data.run, may_spend=False).call, model_stages.count_requests)
    return replace(fit, label="count requests", key=uuid.uuid4().hex, function=function, expires=0)
