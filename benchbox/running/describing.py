"""Notes down a study as it ran, so that claims and reports need neither its file nor its data."""

from collections.abc import Mapping
from pathlib import Path

from benchbox.execution.executor import Outcome
from benchbox.plugins.registry import Registry
from benchbox.results.study_runs import DatasetInfo, StudyRun
from benchbox.running.entrants import Entrant
from benchbox.studies.corpora import is_own
from benchbox.studies.plan import StudyPlan


def describe_study(
    plan: StudyPlan, run: str, registry: Registry, entrants: list[Entrant], outcomes: Mapping[str, Outcome]
) -> StudyRun:
    file = plan.study.file
    by_dataset = {each.cell.dataset.selector: each for each in entrants if each.cell.study is plan.study}
    return StudyRun(
        name=plan.study.name,
        run=run,
        description=file.description,
        publication=file.publication,
        metric=file.metric,
        as_published=plan.as_published,
        corpora=plan.corpora,
        datasets={
            name: _describe_dataset(plan, entrant, outcomes, registry.defaults.sample)
            for name, entrant in by_dataset.items()
        },
        claims=[claim.model_dump(exclude_defaults=True) for claim in file.claims],
        plugins=[str(path) for path in registry.files],
    )


def _describe_dataset(plan: StudyPlan, entrant: Entrant, outcomes: Mapping[str, Outcome], sample: str) -> DatasetInfo:
    dataset, facts = entrant.cell.dataset, entrant.data.facts
    info = DatasetInfo(notes=facts.get("notes", []))
    corpora = [plan.study.file.corpora[alias] for alias, name in plan.corpora.items() if name == dataset.selector]
    if dataset.name == sample:
        info.source = "sample"
    elif corpora and facts:
        info.source = "own" if all(is_own(corpus, facts) for corpus in corpora) else "stand-in"
    if card := dataset.declaration.card:
        info.card = Path(card).read_text(encoding="utf-8")
    if facts and (audited := outcomes.get(entrant.data.audit.key)) and audited.entry:
        info.audit = audited.entry.facts["audit"]
    return info
