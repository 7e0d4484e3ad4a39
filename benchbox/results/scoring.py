"""Gives a record its scores: its task's, and those of metric plugins."""

from collections.abc import Callable
from dataclasses import replace

from benchbox._utils.errors import Unavailable
from benchbox.pipeline.evaluator import Evaluator, SupervisedEvaluator
from benchbox.pipeline.metrics import PluginMetric, on_subsets, task_scores
from benchbox.results.records import Record
from benchbox.spec.declarations import Metric

Explain = Callable[[BaseException], str]


def scored(
    record: Record, evaluator: Evaluator, metrics: list[Metric], note: Callable[[str], None], explain: Explain
) -> Record:
    """Return the record as it is stored, with all its scores. If its task cannot compute its own, the row failed."""
    if record.status != "ok":
        return record
    try:
        record = _with_task_scores(record, evaluator, {each.name for each in missing_metrics(record, metrics)})
        record = with_plugin_scores(record, evaluator, metrics, note, explain)
        return replace(record, result=evaluator.for_record(record.result))
    except Exception as error:
        problem = f"The task {record.identity.task} failed. {explain(error)}"
        return replace(record, status="failed", error=problem, scores={})


def _with_task_scores(record: Record, evaluator: Evaluator, left_to_plugins: set[str]) -> Record:
    ranking = "" if record.metric in left_to_plugins else record.metric
    try:
        scores, columns = task_scores(evaluator, record.result, ranking)
    except Unavailable as error:
        return replace(record, status="skipped", error=str(error))
    scores = {name: score for name, score in scores.items() if name not in left_to_plugins}
    return replace(record, scores=scores, result=replace(record.result, columns=record.result.columns | columns))


def missing_metrics(record: Record, metrics: list[Metric]) -> list[Metric]:
    """List the metric plugins that apply to a record, and have not scored it."""
    applying = (metric for metric in metrics if record.status == "ok" and metric.is_for(record.identity.task))
    return [metric for metric in applying if metric.name not in record.scores]


def with_plugin_scores(
    record: Record, evaluator: Evaluator | None, metrics: list[Metric], note: Callable[[str], None], explain: Explain
) -> Record:
    """Add the scores that the record lacks. A metric that breaks costs its column, or the row if it ranks it."""
    if not isinstance(evaluator, SupervisedEvaluator):
        return record
    for metric in missing_metrics(record, metrics):
        try:
            record = _with_score(record, PluginMetric(metric, evaluator))
        except Unavailable as error:
            if metric.name == record.metric:
                return replace(record, status="skipped", error=str(error), scores={})
        except (Exception, SystemExit) as error:
            problem = f"The metric {metric.name} failed. {explain(error)}"
            note(problem)
            if metric.name == record.metric:
                return replace(record, status="failed", error=problem, scores={})
    return record


def _with_score(record: Record, plugin: PluginMetric) -> Record:
    result, score = record.result, plugin.score(record.result)
    if plugin.metric.name == record.metric:
        plugin.check_direction(result, score)
        result = replace(result, columns=result.columns | on_subsets(result, score.value, plugin.value))
    return replace(record, result=result, scores=record.scores | {plugin.metric.name: score})
