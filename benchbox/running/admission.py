"""Loads and splits every dataset first, so that bad input stops a run before anything is fitted."""

from benchbox.errors import BenchboxError
from benchbox.execution.executor import Executor
from benchbox.plugins.selectors import name_of
from benchbox.running.entrants import Entrant
from benchbox.stages.graph import Data, load_stage
from benchbox.stages.stage import Stage
from benchbox.studies.plan import Cell


def admit(cells: list[Cell], executor: Executor) -> list[Entrant]:
    sources = {_source(cell): cell for cell in cells}
    loads = {source: load_stage(cell.dataset, cell.seed, cell.base) for source, cell in sources.items()}
    names = {loads[source]: cell.dataset.selector for source, cell in sources.items()}
    _require(names, executor)
    loaded = {source: _data(stage, names[stage], executor) for source, stage in loads.items()}
    entrants = [Entrant.enter(cell, loaded[_source(cell)]) for cell in cells]
    _require({each.fits[0].inputs["split"]: each.cell.dataset.selector for each in entrants if each.fits}, executor)
    return entrants


def _source(cell: Cell) -> tuple[object, ...]:
    return cell.dataset.key, cell.base, cell.seed if cell.dataset.takes_seed else 0


def _data(load: Stage, name: str, executor: Executor) -> Data:
    """With no facts if its plugin failed, which costs only its own rows."""
    entry = executor.outcomes[load.key].entry
    for note in entry.facts["notes"] if entry else ():
        executor.observer.note(f"{name_of(name)}: {note}")
    return Data(load, entry.facts if entry else {})


def _require(dataset_of: dict[Stage, str], executor: Executor) -> None:
    for stage in executor.run(dataset_of):
        outcome, dataset = executor.outcomes[stage.key], dataset_of[stage]
        if outcome.bad_input:
            already_named = name_of(dataset).rpartition("/")[2] in outcome.error
            raise BenchboxError(outcome.error if already_named else f"{dataset}: {outcome.error}")
