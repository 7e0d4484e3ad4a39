"""Each row's worst mistakes. Records hold no text, so the dataset is loaded again."""

from collections import defaultdict
from pathlib import Path

from benchbox import wording
from benchbox.errors import BenchboxError, describe
from benchbox.loading import load_table
from benchbox.pipeline.evaluator import Evaluator, SupervisedEvaluator
from benchbox.plugins.registry import Registry
from benchbox.report.contents import Contents
from benchbox.report.details import Detail
from benchbox.results.folder import ResultsFolder
from benchbox.results.records import Record
from benchbox.stages.table import Table

_MOST_MISTAKES = 10
_MOST_CHARACTERS = 400


def examples_of(contents: Contents, folder: ResultsFolder, registry: Registry) -> dict[str, Detail]:
    """By row id. A dataset that is gone, or has changed, costs only its own rows' examples."""
    by_data = defaultdict(list)
    for record in contents.records.values():
        if record.status == "ok" and isinstance(contents.evaluators.get(record.identity.task), SupervisedEvaluator):
            study, fingerprint = contents.studies.get(record.identity.study), record.result.columns["data_fingerprint"]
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
