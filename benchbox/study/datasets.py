"""Loads the datasets of a plan, and lets their contents settle what the plan left open."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchbox._utils.errors import BenchboxError, Unavailable, located
from benchbox.data.table import Labels, Table
from benchbox.engine.executor import Executor
from benchbox.engine.graph import Data, load_stage
from benchbox.engine.stage import Stage
from benchbox.pipeline.evaluator import SupervisedEvaluator
from benchbox.pipeline.metrics import check_class
from benchbox.registry.resolving import files_of
from benchbox.spec.runs import Run
from benchbox.spec.selectors import name_of
from benchbox.study.plan import Cell, Contents, StudyPlan, suited_to_data


@dataclass(frozen=True)
class Datasets:
    """The loaded datasets of some cells. Each is loaded once, since a DataFrame has no key to find it by again."""

    executor: Executor
    _loads: dict[tuple[object, ...], Stage]
    _run: Run

    @classmethod
    def load(cls, cells: Iterable[Cell], executor: Executor) -> "Datasets":
        """Load the cells' datasets and say their notes. Bad input stops the run here."""
        sources = {_source(cell): cell for cell in cells}
        loads = {source: load_stage(cell.dataset, cell.seed, cell.base) for source, cell in sources.items()}
        require({loads[source]: cell.dataset.selector for source, cell in sources.items()}, executor)
        datasets = cls(executor, loads, Run(may_spend=True, fresh=executor.fresh))
        for cell in sources.values():
            for note in datasets.data(cell).facts.get("notes", ()):
                executor.observer.note(f"{name_of(cell.dataset.selector)}: {note}")
        return datasets

    def data(self, cell: Cell) -> Data:
        """Give a cell's dataset. It has no facts if its plugin failed, which costs only its own rows."""
        load = self._loads[_source(cell)]
        entry = self.executor.outcomes[load.key].entry
        return Data(load, entry.facts if entry else {}, run=self._run)

    def contents(self, cell: Cell) -> Contents | None:
        load = self._loads.get(_source(cell))
        entry = self.executor.outcomes[load.key].entry if load else None
        return Contents(Table(entry).labelling, entry.facts["unspaced"]) if entry else None

    def reviews(self, cells: Iterable[Cell]) -> dict[str, list[str]]:
        """Give what the cells' tasks say of each dataset's labels, or raise `BenchboxError` if one refuses them."""
        found: dict[str, list[str]] = {}
        for cell in {(cell.dataset.selector, cell.evaluation.task.name): cell for cell in cells}.values():
            if contents := self.contents(cell):
                notes = found.setdefault(cell.dataset.selector, [])
                notes += [note for note in _review(cell, contents.labels) if note not in notes]
        return found


def settle(plans: list[StudyPlan], executor: Executor, only_at_hand: bool = False) -> tuple[list[StudyPlan], Datasets]:
    """Load the plans' datasets, and return the plans as they suit them, with the datasets."""
    cells = {_source(cell): cell for plan in plans for cell in plan.cells}.values()
    datasets = Datasets.load(filter(_is_at_hand, cells) if only_at_hand else cells, executor)
    note = executor.observer.note
    plans = suited_to_data(plans, datasets.contents, note)
    for name, remarks in datasets.reviews(cell for plan in plans for cell in plan.cells).items():
        for remark in remarks:
            note(f"{name_of(name)}: {remark}")
    return plans, datasets


def _review(cell: Cell, labels: Labels) -> list[str]:
    try:
        evaluator, metric = cell.evaluation.evaluator, cell.evaluation.metric
        remarks = list(evaluator.review(labels))
        if isinstance(metric, str) and ":" in metric and isinstance(evaluator, SupervisedEvaluator):
            check_class(metric.partition(":")[2], evaluator.target(labels).details["class_counts"])
        return remarks
    except BenchboxError as error:
        raise BenchboxError(f"{cell.dataset.selector}: {error}") from None
    except Exception as error:
        return [f"The task {cell.evaluation.task.name} failed to look at the labels. {located(error)}"]


def _is_at_hand(cell: Cell) -> bool:
    """Whether its dataset lies in files that are here, so that loading it downloads nothing."""
    try:
        return files_of(cell.dataset, cell.base) is not None
    except Unavailable:
        return False


def _source(cell: Cell) -> tuple[object, ...]:
    return cell.dataset.key, cell.base, cell.seed if cell.dataset.takes_seed else 0


def require(dataset_of: dict[Stage, str], executor: Executor) -> None:
    """Run the stages, and raise `BenchboxError` if one of them was given bad input."""
    for stage in executor.run(dataset_of):
        outcome, dataset = executor.outcomes[stage.key], dataset_of[stage]
        if outcome.bad_input:
            already_named = name_of(dataset).rpartition("/")[2] in outcome.error
            raise BenchboxError(outcome.error if already_named else f"{dataset}: {outcome.error}")
