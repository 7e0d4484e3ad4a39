"""`benchbox data guardian`."""

from datetime import datetime
from typing import Annotated

import typer

from benchbox import BenchboxError, data_folder
from benchbox.commands import err, out, showing_progress
from benchbox_guardian import collecting

TERMS = """\
The Guardian's Open Platform terms, as far as we know them:
  - Clause 6(g) forbids machine learning and text and data mining on its content. We know of no exception
    for research, so benchmarking needs written permission: ask licensing@theguardian.com.
  - Clause 5 has you request again or delete what you hold at least every 24 hours.
  - Your key is personal. A developer key allows one call a second and 500 a day.
The live terms decide: https://www.theguardian.com/open-platform/terms-and-conditions"""
STUDY_SECTIONS = (
    *("business", "environment", "fashion", "lifeandstyle", "politics"),
    *("sport", "technology", "travel", "world"),
)
DAY = ["%Y-%m-%d"]


def guardian(
    section: Annotated[list[str] | None, typer.Option(help="A section id; repeats. Default: the study's nine.")] = None,
    from_date: Annotated[datetime | None, typer.Option(formats=DAY, help="The first day of publication.")] = None,
    to_date: Annotated[datetime | None, typer.Option(formats=DAY, help="The last day of publication.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop at the page that reaches this many articles.")] = None,
    page_size: Annotated[int, typer.Option(min=1, max=200, help="Articles in each call.")] = 200,
    calls_per_second: Annotated[float, typer.Option(min=0.01, help="Raise only if your key allows more.")] = 1,
    calls_per_day: Annotated[int, typer.Option(min=1, help="Raise only if your key allows more.")] = 500,
    accept_terms: Annotated[
        bool, typer.Option("--accept-terms", help="Confirm that your licence allows this.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Only delete collected articles past 24 hours.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Only delete all collected articles.")] = False,
) -> None:
    if prune or delete:
        out.print(f"Deleted {collecting.prune(everything=delete):,} collected articles.")
        return
    if from_date and to_date and from_date > to_date:
        raise BenchboxError("--from-date is after --to-date: swap them.")
    if deleted := collecting.prune():
        err.print(f"Deleted {deleted:,} articles that were past 24 hours.")
    _confirm_terms(accept_terms)
    first, last = (moment.date() if moment else None for moment in (from_date, to_date))
    search = collecting.Query(section or STUDY_SECTIONS, first, last, page_size)
    with showing_progress():
        collection = collecting.collect(search, limit, calls_per_second, calls_per_day)
    out.print(
        f"Holding {collection.articles:,} articles from this search in {data_folder() / 'guardian'}.", soft_wrap=True
    )
    if collection.expires:
        err.print(
            f"The first of them expire at {datetime.fromtimestamp(collection.expires):%Y-%m-%d %H:%M}. In the two "
            "hours before that, run this again to refresh them, or remove them with `benchbox data guardian --delete`."
        )
    if collection.paused:
        raise BenchboxError(f"{collection.paused} The collection is incomplete: run the same command to resume.")


def _confirm_terms(accepted: bool) -> None:
    err.print(TERMS)
    try:
        confirmed = accepted or typer.confirm("Does your licence allow this use?", err=True)
    except typer.Abort:
        confirmed = False
    if not confirmed:
        raise BenchboxError("Nothing was collected. If your licence allows it, answer yes or pass --accept-terms.")
