"""What a plugin needs to write a task."""

from benchbox.errors import PluginError
from benchbox.folds import Rows
from benchbox.pipeline.evaluator import (
    Confusion,
    Details,
    Evaluator,
    Mistake,
    Result,
    RowChart,
    SupervisedEvaluator,
    Target,
    TextTable,
    Trial,
)
from benchbox.pipeline.pipeline import Cleaner, Pipeline, Transformer
from benchbox.precomputed import timed
from benchbox.recipe import Recipe, averages, mismatch
from benchbox.stages.table import UNLABELLED, Labels, Table, chunks, folded
from benchbox.statistics import Score, critical_value
from benchbox.wording import difference_cells, listed

__all__ = [
    "UNLABELLED",
    "Cleaner",
    "Confusion",
    "Details",
    "Evaluator",
    "Labels",
    "Mistake",
    "Pipeline",
    "PluginError",
    "Recipe",
    "Result",
    "RowChart",
    "Rows",
    "Score",
    "SupervisedEvaluator",
    "Table",
    "Target",
    "TextTable",
    "Transformer",
    "Trial",
    "averages",
    "chunks",
    "critical_value",
    "difference_cells",
    "folded",
    "listed",
    "mismatch",
    "timed",
]
