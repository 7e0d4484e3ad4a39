"""Tells a variation of a study, which leaves the study's verdicts alone, from a run that replaces them."""

from benchbox.results.records import Record
from benchbox.results.study_runs import StudyRun
from benchbox.studies.plan import StudyPlan


def is_variation(
    plan: StudyPlan, study: StudyRun, earlier: StudyRun, earlier_records: list[Record], flagged: bool
) -> bool:
    """`study` is the run that is starting, and `earlier` the one that the folder's verdicts come from.

    `flagged` says that flags chose its data, seeds or metric.
    """
    if not earlier.tests_claims or not any(record.status == "ok" for record in earlier_records):
        return False
    if not study.claims:  # The study file has dropped its claims, unless this is a grid of flags with the same name.
        return plan.study.ad_hoc
    if not study.tests_claims:
        return True
    settings = {(cell.dataset.selector, cell.seed, cell.metric) for cell in plan.cells}
    if settings == {(each.identity.dataset, each.identity.seed, each.metric) for each in earlier_records}:
        return False
    if study.on_stand_in != earlier.on_stand_in:  # The publication's own corpus outranks any other.
        return study.on_stand_in
    return flagged
