"""What a plugin needs to write a task."""

from benchbox._utils.errors import PluginError
from benchbox._utils.folds import Rows
from benchbox._utils.numbers import is_placeholder, read_numbers
from benchbox._utils.statistics import Score, critical_value
from benchbox._utils.wording import difference_cells, listed
from benchbox.data.table import UNLABELLED, Labels, Table, chunks, folded
from benchbox.pipeline.evaluator import (
    Balance,
    Confusion,
    Curve,
    Details,
    Evaluator,
    LineChart,
    Mistake,
    Result,
    RowChart,
    SupervisedEvaluator,
    Target,
    TextTable,
    Trial,
)
from benchbox.pipeline.pipeline import Cleaner, Pipeline, Recipe, Transformer, averages, mismatch
from benchbox.spec.clock import counted_as, timed

__all__ = [
    "UNLABELLED",
    "Balance",
    "Cleaner",
    "Confusion",
    "Curve",
    "Details",
    "Evaluator",
    "Labels",
    "LineChart",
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
    "counted_as",
    "critical_value",
    "difference_cells",
    "folded",
    "is_placeholder",
    "listed",
    "mismatch",
    "read_numbers",
    "timed",
]
