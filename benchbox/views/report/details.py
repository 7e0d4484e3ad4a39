"""What the page needs to draw one row on demand: its scores, its command and its mistakes, as compact JSON."""

from __future__ import annotations

import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchbox._utils import wording
from benchbox._utils.errors import BenchboxError, describe, noting
from benchbox.data.table import Table
from benchbox.pipeline.evaluator import Confusion, Evaluator, SupervisedEvaluator, TextTable
from benchbox.pipeline.metrics import declared_name
from benchbox.pipeline.pipeline import AXES
from benchbox.registry.discovery import Registry
from benchbox.results.leaderboard import Row
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.spec.declarations import Task
from benchbox.spec.redaction import local_path, shareable_message, shareable_selector
from benchbox.spec.selectors import Selector, name_of, read_value, write_value
from benchbox.study.single import load_table
from benchbox.views.report.contents import Contents

Detail = dict[str, Any]
_FACTS = {
    "chosen": "Chosen",
    "n_train": "Training rows",
    "n_eval": "Scored rows",
    "overlap": "Also in training",
    "score_without_overlap": "Score on unseen rows",
    "near_overlap": "Copy or near-copy in training",
    "fold_sd": "Deviation over folds",
    "fit_s": "Training, s",
    "model_bytes": "Size, bytes",
    "latency_median_ms": "One text, ms",
    "latency_p99_ms": "99th percentile, ms",
    "data_fingerprint": "Data fingerprint",
}
_OUT = "rerun"  # In the same folder it would pass for the latest run.
_MOST_MISTAKES = 10
_MOST_IN_MATRIX = 160
# Of more classes than a matrix holds, a row that did not win lists only the worst, which keeps the page small.
_MOST_LISTED = 100
_MOST_RIVALS, _MOST_PAIRS = 3, 10


@dataclass
class Examples:
    """The mistakes to quote. Rows often get the same text wrong, so they share the texts, by position."""

    by_row: dict[str, Detail] = field(default_factory=dict)
    texts: dict[str, int] = field(default_factory=dict)


def details(contents: Contents, examples: Examples) -> dict[str, Any]:
    """Gather each row's details for the page's script. Rows share their lists of classes, by position."""
    commands = Commands(contents.registry, contents.studies, contents.datasets)
    class_lists: dict[tuple[str, ...], int] = {}
    rows = {}
    for row in contents.rows:
        record = contents.records[row["id"]]
        detail = rows[record.id] = _summary(row, record, contents) | {"command": commands.of(record)}
        evaluator = contents.evaluators.get(row["task"]) if record.status == "ok" else None
        detail["blocks"] = []
        with noting(f"The report has no details from the task {row['task']}.", contents.folder.note):
            blocks = evaluator.details(record.result, contents.with_text) if evaluator else ()
            detail["blocks"] = [_block(block, class_lists, record.id in contents.winners) for block in blocks]
        detail |= examples.by_row.get(record.id, {})
        if history := record.result.details.get("history"):
            detail["history"] = [[wording.title(name), *map(wording.score, values)] for name, values in history.items()]
    return {
        "rows": rows,
        "classes": list(class_lists),
        "texts": list(examples.texts),
        "facts": list(_FACTS.values()),
        "sources": wording.SOURCES,
    }


def _summary(row: Row, record: Record, contents: Contents) -> Detail:
    plugins = (shareable_selector(row[axis]) for axis in AXES)
    return {
        "pipeline": wording.pipeline_name(plugins),
        "where": f"{row['study']} on {contents.datasets[row['dataset']]}; {row['split']}, seed {row['seed']}",
        "source": contents.source(row),
        "trouble": contents.message(row["error"] or row.get("warning") or ""),
        "scores": [
            [wording.title(name), wording.score(row[name]), wording.interval(row[f"{name}_low"], row[f"{name}_high"])]
            for name in record.scores
            if name in row
        ],
        "facts": [_fact(name, row.get(name)) for name in _FACTS],
    }


def _fact(name: str, value: Any) -> str:
    return wording.score(value) if name == "score_without_overlap" else shareable_message(wording.amount(value))


def _block(block: TextTable | Confusion, class_lists: dict[tuple[str, ...], int], won: bool) -> Detail:
    if isinstance(block, Confusion):
        classes = class_lists.setdefault(tuple(block.classes), len(class_lists))
        return {"classes": classes, "ordered": block.ordered} | _confusion(block, won)
    rows = [list(map(wording.score, row)) for row in block.rows]
    return {
        "name": block.name,
        "title": block.title,
        "remark": block.remark,
        "header": list(block.header),
        "rows": rows,
    }


def _confusion(confusion: Confusion, won: bool) -> Detail:
    """Count what each class was taken for, worst F1 first, and find the commonest confusions.

    A line has the class, its rows and its predictions, and then pairs of a class and a count, commonest first.
    """
    size = len(confusion.classes) + 1
    true, predicted = (
        confusion.true.astype(np.int64),
        confusion.predicted.astype(np.int64) % size,
    )  # No answer, -1, is the last.
    support, calls, hits = (np.bincount(each, minlength=size) for each in (true, predicted, true[true == predicted]))
    occurring = np.flatnonzero((support + calls)[:-1])
    worst_first = occurring[np.lexsort((-support[occurring], hits[occurring] / (support + calls)[occurring]))]
    whole = len(occurring) <= _MOST_IN_MATRIX
    listed = worst_first if whole or won else worst_first[:_MOST_LISTED]
    lines = {line[0]: line for line in np.column_stack([listed, support[listed], calls[listed]]).tolist()}

    cells, counts = np.unique(true * size + predicted, return_counts=True)
    commonest = np.column_stack([cells // size, cells % size, counts])[np.argsort(-counts, kind="stable")]
    for actual, called, count in commonest[np.isin(commonest[:, 0], listed)].tolist():
        if whole or actual == called or len(lines[actual]) <= 3 + 2 * _MOST_RIVALS:
            lines[actual] += called, count
    pairs = commonest[commonest[:, 0] != commonest[:, 1]][:_MOST_PAIRS].tolist()
    return {"lines": list(lines.values()), "pairs": pairs, "total": len(occurring), "whole": whole}


@dataclass(frozen=True)
class Commands:
    """Writes the command that would make a row again."""

    registry: Registry
    studies: dict[str, StudyRun]
    labels: dict[str, str]
    """What the page calls each dataset. Two files of one name keep the folders that tell them apart."""
    _datasets: dict[tuple[str, str], str] = field(default_factory=dict)

    def of(self, record: Record) -> str | None:
        """Return the command, or None if the row was made from what no flag can name, such as a DataFrame."""
        of, study = record.identity, self.studies.get(record.identity.study)
        plugins = study.plugins if study else []
        selectors = {"dataset": self._dataset(of.dataset, record.origin.get("base", "."))}
        selectors |= {axis: shareable_selector(getattr(of, axis)) for axis in AXES}
        if not all(self._can_name(kind, selector, bool(plugins)) for kind, selector in selectors.items()):
            return None
        flags = [
            *((f"-{kind[0]}", selector) for kind, selector in selectors.items()),
            ("--task", of.task),
            *([("--protocol", _protocol(record))] if self._takes_protocol(of.task) else []),
            ("--seed", str(of.seed)),
            *([("--metric", record.metric)] if self._can_rank_by(record, bool(plugins)) else []),
            *(("--plugin", local_path(Path(file))) for file in plugins),
            ("--out", _OUT),
        ]
        return shlex.join(["benchbox", "run", *(word for flag in flags for word in flag)])

    def _can_name(self, kind: str, selector: str, has_plugin_files: bool) -> bool:
        name = name_of(selector)
        if offer := self.registry.offers.get((kind, name)):
            return offer.module is not None
        return has_plugin_files or (kind == "dataset" and (name != Path(name).stem or Path(name).exists()))

    def _can_rank_by(self, record: Record, has_plugin_files: bool) -> bool:
        is_a_tasks = declared_name(record.metric) in self.registry.task_metrics
        return is_a_tasks or self._can_name("metric", record.metric, has_plugin_files)

    def _takes_protocol(self, task: str) -> bool:
        return not any(each.name == task and each.protocol for each in self.registry.declarations(Task))

    def _dataset(self, text: str, base: str) -> str:
        """Rewrite a dataset's paths, which start from its study's folder, to start from the working one."""
        if (text, base) not in self._datasets:
            selector = Selector.parse(text)
            options = dict(selector.options)
            if "groups" in options:
                options["groups"] = write_value(_from_here(str(read_value(options["groups"])), base))
            is_plugin = ("dataset", selector.name) in self.registry.offers
            name = selector.name if is_plugin else _from_here(selector.name, base)
            moved = Selector(name, options)
            self._datasets[text, base] = self.labels[text] if moved == selector else shareable_selector(str(moved))
        return self._datasets[text, base]


def _from_here(name: str, base: str) -> str:
    path = Path(base, name).resolve()
    return local_path(path) if path.exists() and path.is_relative_to(Path.cwd()) and base != str(Path.cwd()) else name


def _protocol(record: Record) -> str:
    """Add to the protocol the seed that drew its split. Without a study, `--seed` would move the split."""
    selector = Selector.parse(record.protocol)
    seed = {"seed": str(record.origin["split"]["seed"])} if record.origin else {}
    return str(Selector(selector.name, {**selector.options, **seed}))


def examples_of(contents: Contents) -> Examples:
    """Quote each row's mistakes. A dataset that is gone or changed costs only its own rows' examples."""
    folder, registry = contents.folder, contents.registry
    by_data = defaultdict(list)
    for record in contents.records.values():
        if record.status == "ok" and isinstance(contents.evaluators.get(record.identity.task), SupervisedEvaluator):
            study = contents.studies.get(record.identity.study)
            fingerprint = record.result.columns["data_fingerprint"]
            plugins = (*registry.files, *filter(Path.is_file, map(Path, study.plugins if study else ())))
            by_data[record.identity.dataset, Path(record.origin["base"]), plugins, fingerprint].append(record.id)
    found = Examples()
    for (dataset, base, plugins, fingerprint), ids in by_data.items():
        try:
            with load_table(dataset, plugins, base=base if base.is_dir() else None) as table:
                if table.entry.facts["fingerprint"] != fingerprint:
                    raise BenchboxError("It has changed since its rows were scored. Run it again.")
                for row_id in ids:
                    record = Record.read(folder.record_path(row_id), whole=True)
                    evaluator = contents.evaluators[record.identity.task]
                    found.by_row[row_id] = _mistakes(record, evaluator, table, found.texts)
        except Exception as error:  # A dataset's own code runs here.
            folder.note(f"No examples from {dataset}. {describe(error)}")
            found.by_row |= {each: {"no_mistakes": contents.message(describe(error))} for each in ids}
    return found


def _mistakes(record: Record, evaluator: Evaluator, table: Table, texts: dict[str, int]) -> Detail:
    if not (found := evaluator.mistakes(record.result, _MOST_MISTAKES)):
        return {}
    title, mistakes = found
    items = [
        {
            "text": texts.setdefault(table.arrow["text"][each.row].as_py(), len(texts)),
            "row": _place(table, each.row),
            "verdict": each.verdict,
        }
        for each in mistakes
    ]
    return {"mistakes": {"title": title, "items": items}}


def _place(table: Table, row: int) -> str:
    """Say where a row is in the user's file, such as `412 of test.csv`."""
    files = table.sources(np.array([row]))
    return str(table.row_numbers[row]) + (f" of {shareable_message(files[0])}" if files else "")
