"""The stage that scores a model which was trained outside the run. It takes the place of every fit."""

from pathlib import Path

from benchbox.data.table import Table
from benchbox.engine.data_stages import load_fold
from benchbox.engine.model_stages import ResultFacts
from benchbox.engine.stage import Entry, save
from benchbox.pipeline.evaluator import UNANSWERED, Result, build_evaluator
from benchbox.pipeline.pipeline import Recipe
from benchbox.registry.component import Component
from benchbox.spec.declarations import Task


def score(
    folder: Path, table: Entry, split: Entry, task: Component[Task], recipe: Recipe, fold: str, seed: int
) -> ResultFacts:
    """Ask the model about a fold's scored rows.

    Its array `overlap`, if it has one, marks those that it trained on. `leaked` is those that no rival trained on.
    """
    rows = load_fold(split, fold)
    evaluator, data = build_evaluator(task), Table(table)
    result: Result = recipe.model.build(seed).evaluate(task.name, evaluator, data, rows.scored)
    if UNANSWERED in result.arrays:
        evaluator.count_as_wrong(result, evaluator.target(data.labelling))
    arrays = result.arrays | {"rows": rows.scored.astype("int32"), "copies": rows.copies, "units": rows.units}
    if "overlap" in arrays:
        arrays["leaked"] = arrays["overlap"] & ~rows.overlap
    save(folder, "arrays", arrays)
    columns = rows.columns | {"near_overlap": None, "n_train": None, "n_eval": len(rows.scored), "fit_s": 0.0}
    return {"columns": columns | result.columns | {"trained_elsewhere": True}, "details": result.details}
