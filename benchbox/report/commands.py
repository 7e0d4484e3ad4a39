"""The command that gives a row's score again."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from benchbox.plugins.declarations import Task
from benchbox.plugins.registry import Registry
from benchbox.plugins.selectors import Selector, name_of, read_value, write_value
from benchbox.recipe import AXES
from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.shareable import local_path, shareable_selector

_OUT = "rerun"  # In the same folder it would pass for the latest run.


@dataclass(frozen=True)
class Commands:
    registry: Registry
    studies: dict[str, StudyRun]
    _datasets: dict[tuple[str, str], str] = field(default_factory=dict)

    def of(self, record: Record) -> str | None:
        """None if the row was made from something that no flag can name, such as a DataFrame."""
        of, study = record.identity, self.studies.get(record.identity.study)
        plugins = study.plugins if study else []
        selectors = {"dataset": self._dataset(of.dataset, record.origin.get("base", "."))}
        selectors |= {axis: shareable_selector(getattr(of, axis)) for axis in AXES}
        if not all(self._can_name(kind, selector, bool(plugins)) for kind, selector in selectors.items()):
            return None
        flags = [
            *((f"-{kind[0]}", selector) for kind, selector in selectors.items()),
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
        """A study file's paths start from its own folder, but a command's from the working one."""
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
    """Without a study `--seed` would move the split, so the protocol names the seed that drew it."""
    selector = Selector.parse(record.protocol)
    seed = {"seed": str(record.origin["split"]["seed"])} if record.origin else {}
    return str(Selector(selector.name, {**selector.options, **seed}))
