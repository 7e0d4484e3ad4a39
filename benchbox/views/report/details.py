"""What the page needs to draw one row on demand: its scores, its command and its mistakes, as compact JSON."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchbox._utils import wording
from benchbox._utils.errors import BenchboxError, describe, noting
from benchbox.data.table import Table
from benchbox.pipeline.evaluator import Confusion, Evaluator, SupervisedEvaluator, TextTable
from benchbox.pipeline.pipeline import AXES
from benchbox.registry.discovery import Registry
from benchbox.results.folder import ResultsFolder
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
    "model_bytes": "Model, bytes",
    "latency_median_ms": "Median latency, ms",
    "latency_p99_ms": "99th percentile, ms",
    "data_fingerprint": "Data fingerprint",
}
_OUT = "rerun"  # In the same folder it would pass for the latest run.
_MOST_MISTAKES = 10
_MOST_CHARACTERS = 400


def details(
    contents: Contents, commands: Commands, examples: dict[str, Detail], note: Callable[[str], None]
) -> dict[str, Any]:
    """Gather each row's details for the page's script. Rows share their lists of classes, by position."""
    class_lists: dict[tuple[str, ...], int] = {}
    rows = {}
    for row in contents.rows:
        record = contents.records[row["id"]]
        detail = rows[record.id] = _summary(row, record, contents) | {"command": commands.of(record)}
        evaluator = contents.evaluators.get(row["task"]) if record.status == "ok" else None
        detail["blocks"] = []
        with noting(f"The report has no details from the task {row['task']}.", note):
            blocks = evaluator.details(record.result, contents.with_text) if evaluator else ()
            detail["blocks"] = [_block(block, class_lists) for block in blocks]
        detail |= examples.get(record.id, {})
        if history := record.result.details.get("history"):
            detail["history"] = [[wording.title(name), *map(wording.score, values)] for name, values in history.items()]
    return {"rows": rows, "classes": list(class_lists), "facts": list(_FACTS.values()), "sources": wording.SOURCES}


def _summary(row: Row, record: Record, contents: Contents) -> Detail:
    dataset, *plugins = (shareable_selector(row[axis]) for axis in ("dataset", *AXES))
    return {
        "pipeline": wording.pipeline_name(plugins),
        "where": f"{row['study']} on {dataset}; {row['split']}, seed {row['seed']}",
        "source": row["source"],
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


def _block(block: TextTable | Confusion, class_lists: dict[tuple[str, ...], int]) -> Detail:
    if isinstance(block, Confusion):
        classes = class_lists.setdefault(tuple(block.classes), len(class_lists))
        return {"classes": classes, "confusion": _cells(block), "ordered": block.ordered}
    rows = [list(map(wording.score, row)) for row in block.rows]
    return {
        "name": block.name,
        "title": block.title,
        "remark": block.remark,
        "header": list(block.header),
        "rows": rows,
    }


def _cells(confusion: Confusion) -> list[int]:
    """The cells that are not empty, in reading order: the step from the last such cell, then the count."""
    flat = confusion.true.astype(np.int64) * len(confusion.classes) + confusion.predicted
    cells, counts = np.unique(flat, return_counts=True)
    pairs: list[int] = np.column_stack([np.diff(cells, prepend=0), counts]).ravel().tolist()
    return pairs


@dataclass(frozen=True)
class Commands:
    """Writes the command that would make a row again."""

    registry: Registry
    studies: dict[str, StudyRun]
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
        return record.metric in self.registry.task_metrics or self._can_name("metric", record.metric, has_plugin_files)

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
            self._datasets[text, base] = shareable_selector(str(Selector(name, options)))
        return self._datasets[text, base]


def _from_here(name: str, base: str) -> str:
    path = Path(base, name).resolve()
    return local_path(path) if path.exists() and path.is_relative_to(Path.cwd()) and base != str(Path.cwd()) else name


def _protocol(record: Record) -> str:
    """Add to the protocol the seed that drew its split. Without a study, `--seed` would move the split."""
    selector = Selector.parse(record.protocol)
    seed = {"seed": str(record.origin["split"]["seed"])} if record.origin else {}
    return str(Selector(selector.name, {**selector.options, **seed}))


def examples_of(contents: Contents, folder: ResultsFolder, registry: Registry) -> dict[str, Detail]:
    """Quote each row's mistakes, by row id. A dataset that is gone or changed costs only its own rows' examples."""
    by_data = defaultdict(list)
    for record in contents.records.values():
        if record.status == "ok" and isinstance(contents.evaluators.get(record.identity.task), SupervisedEvaluator):
            study = contents.studies.get(record.identity.study)
            fingerprint = record.result.columns["data_fingerprint"]
            plugins = (*registry.files, *filter(Path.is_file, map(Path, study.plugins if study else ())))
            by_data[record.identity.dataset, Path(record.origin["base"]), plugins, fingerprint].append(record.id)
    found: dict[str, Detail] = {}
    for (dataset, base, plugins, fingerprint), ids in by_data.items():
        try:
            with load_table(dataset, plugins, base=base if base.is_dir() else None) as table:
                if table.entry.facts["fingerprint"] != fingerprint:
                    raise BenchboxError("It has changed since its rows were scored. Run it again.")
                records = (Record.read(folder.record_path(each), whole=True) for each in ids)
                found |= {each.id: _mistakes(each, contents.evaluators[each.identity.task], table) for each in records}
        except Exception as error:  # A dataset's own code runs here.
            folder.note(f"No examples from {dataset}. {describe(error)}")
            found |= {each: {"no_mistakes": contents.message(describe(error))} for each in ids}
    return found


def _mistakes(record: Record, evaluator: Evaluator, table: Table) -> Detail:
    if not (found := evaluator.mistakes(record.result, _MOST_MISTAKES)):
        return {}
    title, mistakes = found
    texts = (wording.clipped(table.arrow["text"][each.row].as_py(), _MOST_CHARACTERS) for each in mistakes)
    items = [{"text": text, "verdict": each.verdict} for text, each in zip(texts, mistakes, strict=True)]
    return {"mistakes": {"title": title, "items": items}}
