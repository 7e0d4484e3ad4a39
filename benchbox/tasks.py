"""What a plugin needs to write a task."""

from benchbox._utils.epochs import usual_epochs
from benchbox._utils.errors import PluginError
from benchbox._utils.folds import Rows
from benchbox._utils.numbers import is_placeholder, read_numbers
from benchbox._utils.ranking import areas
from benchbox._utils.statistics import Score, critical_value
from benchbox._utils.wording import difference_cells, listed
from benchbox.data.table import UNLABELLED, Labels, Table, chunks, folded
from benchbox.pipeline.class_scores import (
    floored_logs,
    log_losses,
    never_predicted,
    precision_recall_chart,
    require_scores,
)
from benchbox.pipeline.evaluator import (
    Balance,
    Blender,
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
from benchbox.pipeline.metrics import KEPT_CLASSES
from benchbox.pipeline.operating import Decider, Promise
from benchbox.pipeline.pipeline import Cleaner, Pipeline, Recipe, Transformer, averages, mismatch
from benchbox.pipeline.stacking import Stack
from benchbox.registry.inputs import unobserved
from benchbox.spec.clock import counted_as, timed
from benchbox.spec.runs import Run, current_run

__all__ = [
    "KEPT_CLASSES",
    "UNLABELLED",
    "Balance",
    "Blender",
    "Cleaner",
    "Confusion",
    "Curve",
    "Decider",
    "Details",
    "Evaluator",
    "Labels",
    "LineChart",
    "Mistake",
    "Pipeline",
    "PluginError",
    "Promise",
    "Recipe",
    "Result",
    "RowChart",
    "Rows",
    "Run",
    "Score",
    "Stack",
    "SupervisedEvaluator",
    "Table",
    "Target",
    "TextTable",
    "Transformer",
    "Trial",
    "areas",
    "averages",
    "chunks",
    "counted_as",
    "critical_value",
    "current_run",
    "difference_cells",
    "floored_logs",
    "folded",
    "is_placeholder",
    "listed",
    "log_losses",
    "mismatch",
    "never_predicted",
    "precision_recall_chart",
    "read_numbers",
    "require_scores",
    "timed",
    "unobserved",
    "usual_epochs",
]
