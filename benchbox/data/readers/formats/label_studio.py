"""Label Studio's exports: JSON, with a record for each task, and CSV or JSON-MIN, with a row for each annotation."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

import pyarrow as pa

from benchbox.data.readers.formats.annotations import Record, Votes, only_spans, records_in
from benchbox.data.readers.options import Options
from benchbox.data.readers.strings import from_values, one_label, spell

_BOOKKEEPING = {"annotation_id", "annotator", "lead_time", "created_at", "updated_at", "agreement"}


def recognises(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and bool(record.keys() & {"annotations", "completions"})


def convert(tasks: list[Record], options: Options) -> list[Record]:
    """Each task's data, and a column for each question that annotators answered. Predictions are not labels."""
    answers = [_answers(task) for task in tasks]
    questions = list(dict.fromkeys(question for each in answers for question in each))
    has_spans = any(result.get("type") == "labels" for task in tasks for result in _results(task))
    if has_spans and not questions and not options.predicting:
        raise only_spans("Label Studio")
    options.declared_labels.extend(questions)
    votes = Votes()
    rows = []
    for task, given in zip(tasks, answers, strict=True):
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        fields = {f"data.{name}" if name in questions else name: value for name, value in data.items()}
        rows.append({"id": task.get("id")} | fields | {name: votes.winner(each) for name, each in given.items()})
    votes.report(options)
    return rows


def recognises_table(table: pa.Table) -> bool:
    return {"id", "annotation_id", "annotator"} <= set(table.column_names)


def convert_table(table: pa.Table, options: Options) -> tuple[pa.Table, list[int]]:
    """Give a row for each task, without the columns about who annotated it and when, and where each first came."""
    rows_of_task = defaultdict(list)
    tasks = table.select([name for name in ("id", "text") if name in table.column_names])  # Joined exports share ids.
    for row, task in enumerate(tasks.to_pylist()):
        rows_of_task[task["id"] or row, task.get("text")].append(row)
    columns: dict[str, list[str | None]] = {}
    for name in table.column_names:
        if name not in _BOOKKEEPING:
            question = name.removesuffix(".choices")  # JSON-MIN nests several choices, but not one.
            others = columns.get(question, [None] * len(table))
            cells = map(_in_cell, table[name].to_pylist())
            columns[question] = [cell or other for cell, other in zip(cells, others, strict=True)]
    votes = Votes()
    settled = {
        name: from_values([votes.winner(cells[row] for row in rows) for rows in rows_of_task.values()])
        for name, cells in columns.items()
    }
    votes.report(options)
    options.dropped["merged with another annotation of the same task"] += len(table) - len(rows_of_task)
    return pa.table(settled), [rows[0] for rows in rows_of_task.values()]


def _results(task: Record) -> list[Record]:
    """What annotators answered, unless they cancelled. An annotation marked as ground truth overrules the rest."""
    annotations = records_in(task.get("annotations") or task.get("completions"))
    done = [each for each in annotations if not each.get("was_cancelled") and not each.get("skipped")]
    counted = [each for each in done if each.get("ground_truth")] or done
    return [result for each in counted for result in records_in(each.get("result"))]


def _answers(task: Record) -> dict[str, list[str]]:
    answers = defaultdict(list)
    for result in _results(task):
        if answer := _answer(result.get("value")):
            answers[str(result.get("from_name", "label"))].append(answer)
    return answers


def _answer(value: Any) -> str | None:
    match value:
        case {"start": _}:  # It is about a span of the text.
            return None
        case {"choices": answer} | {"rating": answer}:
            return spell(answer)
        case {"taxonomy": list(paths)}:
            return one_label(" > ".join(map(str, path)) for path in paths if isinstance(path, list))
    return None


def _in_cell(cell: str | None) -> str | None:
    """A cell's answer. Any but a single choice is written as JSON."""
    if cell and cell.startswith(('{"choices"', '[{"taxonomy"', '[{"rating"')):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell)
            return one_label(map(_answer, value if isinstance(value, list) else [value]))
    return cell
