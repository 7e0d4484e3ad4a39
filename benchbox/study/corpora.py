"""Which data a study runs on: its own corpus, a stand-in, or the sample."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchbox._utils.errors import BenchboxError, Unavailable
from benchbox.registry.component import Component
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import files_of, resolve_one
from benchbox.spec.declarations import Dataset
from benchbox.spec.study_file import Corpus


def obtain(dataset: Component[Dataset], base: Path, download: bool = True) -> None:
    """See that the dataset's files are here, or raise `Unavailable`."""
    fetch = dataset.declaration.fetch
    try:
        files_of(dataset, base)
    except Unavailable:
        if not fetch:
            raise
        if download:
            fetch()


@dataclass
class Chooser:
    """Chooses the datasets for each corpus of a study, and says when it is not the study's own."""

    registry: Registry
    strict: bool
    download: bool
    note: Callable[[str], None]
    _absent: dict[str, str] = field(default_factory=dict)

    def choose(self, study: str, corpus: Corpus, base: Path) -> list[str]:
        """Return the selectors of what can be had: the corpus itself, or else its stand-ins, or else the sample."""
        datasets = {each: resolve_one(self.registry, Dataset, each, base) for each in (corpus.own, *corpus.stand_in)}
        if not (why_not_own := self._why_absent(datasets[corpus.own], base)):
            return [corpus.own]
        absences = {selector: self._why_absent(datasets[selector], base) for selector in corpus.stand_in}
        reasons = [why_not_own, *filter(None, absences.values())]
        if present := [selector for selector, reason in absences.items() if not reason]:
            names = " and ".join(datasets[selector].name for selector in present)
            role = "stand-ins" if present[1:] else "a stand-in"
            self.note(" ".join([f"{study} runs on {names}, as {role}.", *reasons]))
            return present
        if self.strict:
            raise BenchboxError(" ".join([f"{study} has no corpus, and --strict forbids the sample.", *reasons]))
        sample = self.registry.defaults.sample
        self.note(" ".join([f"{study} runs on `{sample}`, so its claims are not run.", *reasons]))
        return [corpus.sample or sample]

    def _why_absent(self, dataset: Component[Dataset], base: Path) -> str:
        if dataset.name not in self._absent:  # A download that has failed once is not tried again.
            try:
                obtain(dataset, base, self.download)
                return ""
            except Unavailable as error:
                self._absent[dataset.name] = str(error)
        return self._absent[dataset.name]


def is_own(corpus: Corpus, facts: dict[str, Any]) -> bool:
    """Whether the loaded data is the study's own corpus. Its counts or fingerprint decide, never a file's name."""
    sizes = Counter(facts["class_counts"].values())
    same_counts = corpus.rows == facts["rows"] and Counter(corpus.class_sizes) <= sizes
    return bool(same_counts or corpus.fingerprint == facts["fingerprint"])
