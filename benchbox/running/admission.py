"""Loads and splits every dataset first, so that bad input stops a run before anything is fitted."""

from dataclasses import replace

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
    cells = _suited_to_script(cells, loaded, executor)
    entrants = [Entrant.enter(cell, loaded[_source(cell)]) for cell in cells]
    _require({each.fits[0].inputs["split"]: each.cell.dataset.selector for each in entrants if each.fits}, executor)
    return entrants


def _suited_to_script(cells: list[Cell], loaded: dict[tuple[object, ...], Data], executor: Executor) -> list[Cell]:
    """The cells, with default featurisers that read characters where the text has no spaces between words."""
    suited, changed = [], set()
    for cell in cells:
        if cell.unspaced_featuriser and loaded[_source(cell)].facts.get("unspaced"):
            suited.append(replace(cell, recipe=replace(cell.recipe, featuriser=cell.unspaced_featuriser)))
            changed.add(cell.dataset.selector)
        else:
            suited.append(cell)
    for name in sorted(changed):
        executor.observer.note(f"{name_of(name)}: Spaces do not mark its words, so the featurisers read characters.")
    return suited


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
