"""Each classifier's most confident mistakes. Records hold no text, so the dataset is loaded again."""

import contextlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchbox import wording
from benchbox.errors import BenchboxError, describe
from benchbox.loading import load_table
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
        if "predicted" in record.result.arrays:
            study, fingerprint = contents.studies.get(record.identity.study), record.result.columns["data_fingerprint"]
            plugins = (*registry.files, *filter(Path.is_file, map(Path, study.plugins if study else ())))
            by_data[record.identity.dataset, Path(record.origin["base"]), plugins, fingerprint].append(record.id)
    found: dict[str, Detail] = {}
    for (dataset, base, plugins, fingerprint), ids in by_data.items():
        try:
            paths = {each: folder.record_path(each).absolute() for each in ids}
            with contextlib.chdir(base if base.is_dir() else "."), load_table(dataset, plugins) as table:
                if table.entry.facts["fingerprint"] != fingerprint:
                    raise BenchboxError("It has changed since its rows were scored. Run it again.")
                found |= {each: _mistakes(Record.read(path, whole=True), table) for each, path in paths.items()}
        except Exception as error:  # A dataset's own code runs here.
            folder.note(f"No examples from {dataset}. {describe(error)}")
            found |= {each: {"no_mistakes": contents.message(describe(error))} for each in ids}
    return found


def _mistakes(record: Record, table: Table) -> Detail:
    arrays, kind = record.result.arrays, record.result.details["score_kind"]
    wrong = np.flatnonzero(arrays["true"] != arrays["predicted"])
    confidence = arrays["class_scores"][wrong, arrays["predicted"][wrong]] if kind else np.zeros(len(wrong))
    order = np.argsort(-confidence, kind="stable")[:_MOST_MISTAKES]
    mistakes = [
        {
            "text": wording.clipped(table.arrow["text"][int(arrays["rows"][at])].as_py(), _MOST_CHARACTERS),
            "true": arrays["true"][at].item(),
            "predicted": arrays["predicted"][at].item(),
            "confidence": f"{kind} {value:.3f}" if kind else "",
        }
        for at, value in zip(wrong[order], confidence[order], strict=True)
    ]
    return {"mistakes": mistakes}
