"""The page's first screen: who won on each dataset and by how much, and who won across datasets."""

from collections.abc import Iterator
from datetime import datetime

from benchbox._utils import wording
from benchbox.results.comparisons import Comparison
from benchbox.results.rankings import Line
from benchbox.results.standings import EXPLANATION, Entry, Standings
from benchbox.views.report.contents import MOST_LINES, Contents, DatasetSection
from benchbox.views.report.markup import Content, Markup, badge, breakable, muted, opener, tag

_TERMS = "Ranges are 95% intervals. A tie is not significantly worse than the best, in a paired test at 5%."
_MOST_LEADERS = 4


def section(contents: Contents) -> Markup:
    """Write the answers across datasets, and then a card for each dataset."""
    across = [_standings(each, contents) for each in contents.standings]
    title = "The best pipeline" + (" for each dataset" if len(contents.sections) > 1 else "")
    cards = (_dataset(number, each, contents) for number, each in enumerate(contents.sections, 1))
    return tag(
        "section", across and tag("h2", "Across datasets"), across, tag("h2", title), cards, muted(_TERMS), id="best"
    )


def about_data(section: DatasetSection) -> Iterator[Markup]:
    """Say what a reader must know of a dataset before trusting its scores."""
    if section.info.source in wording.SOURCES:
        yield _source(section.info.source)
    yield from map(_caution, section.info.audit.get("cautions", ()))


def _source(source: str) -> Markup:
    return _caution([badge(source), f" {wording.SOURCES[source]}"])


def _caution(content: Content) -> Markup:
    return tag("p", content, class_="source")


def _dataset(number: int, section: DatasetSection, contents: Contents) -> Markup:
    unfinished = tag("p", "No row finished. ", tag("a", "See why.", href="#trouble"))
    return tag(
        "article",
        tag("h3", tag("a", breakable(contents.datasets[section.dataset]), href=f"#dataset-{number}")),
        tag("span", f" {section.study}", _date(section.study, contents), class_="muted"),
        about_data(section),
        [_comparison(each, contents) for each in section.comparisons] or unfinished,
        class_="card",
    )


def _date(study: str, contents: Contents) -> Content:
    if not (run := contents.studies.get(study)) or not run.started:
        return None
    started = datetime.fromisoformat(run.started).astimezone()
    return [", run on ", tag("time", f"{started.day} {started:%B %Y}", datetime=f"{started:%Y-%m-%d}")]


def _comparison(comparison: Comparison, contents: Contents) -> Markup:
    if not comparison.ranking.metric:
        links = (tag("p", _link(line, contents), class_="winner") for line in contents.listed(comparison.ranking.lines))
        columns = [tag("div", links, muted("Without labels there is no score to rank by."))]
    else:
        columns = [tag("div", _winner(comparison, contents)), tag("div", _rivals(comparison, contents))]
    return tag("div", columns, class_="comparison")


def _winner(comparison: Comparison, contents: Contents) -> Iterator[Content]:
    """Give the best pipeline with its own test, if it has one."""
    shown, metric = comparison.best_tested or comparison.best, comparison.ranking.metric or ""
    origin = comparison.best.elsewhere
    link = opener(shown.first["id"], contents.names.pipeline(shown.first))
    badges = badge("elsewhere", f"from {origin}") if origin else "", badge(None if shown.is_ranked else "not ranked")
    yield tag("p", link, badges, class_="winner")
    doubt = filter(None, [wording.interval(shown.mean("ci_low"), shown.mean("ci_high")), shown.spread])
    figure = tag("b", wording.score(shown.score))
    yield tag("p", figure, f" {wording.title(metric)} ", tag("span", "; ".join(doubt), class_="muted"), class_="score")
    once = ", used once" if comparison.best_tested and comparison.test_uses == 1 else ""
    yield tag("p", f"On {shown.setting}{once}.")
    if meaning := contents.meaning(metric, shown.first["task"]):
        yield tag("p", f"{wording.title(metric)}: {meaning}", class_="muted meaning")
    yield map(_caution, comparison.cautions)


def _rivals(comparison: Comparison, contents: Contents) -> Iterator[Content]:
    """Give the margin in words, the leaders with their scores, and any further ties."""
    ranking = comparison.ranking
    leaders = contents.listed(ranking.ranked[:_MOST_LEADERS])
    yield tag("p", " ".join(comparison.explanation(contents.names)), class_="verdict")
    if comparison.runner_up:
        head = tag("caption", f"The leaders of {len(ranking.ranked):,}, on {ranking.setting}", class_="muted")
        yield tag("table", head, (_leader(line, comparison, contents) for line in leaders), class_="leaders")
    if others := [line for line in ranking.ranked[_MOST_LEADERS:] if ranking.mark(line)]:
        lines = tag(
            "table", (_leader(line, comparison, contents) for line in contents.listed(others)), class_="leaders"
        )
        yield tag("details", tag("summary", f"Also tied: {len(others):,}", class_="muted"), lines)
    named = [*leaders, comparison.own_best, *contents.listed(others)]
    yield map(muted, contents.legend(line.first for line in named))


def _leader(line: Line, comparison: Comparison, contents: Contents) -> Markup:
    badges = badge(comparison.ranking.mark(line)), badge("runner-up" if line is comparison.runner_up else None)
    return tag("tr", tag("td", _link(line, contents), badges), tag("td", wording.score(line.score)))


def _link(line: Line, contents: Contents) -> Markup:
    return opener(line.first["id"], contents.name(line))


def _standings(standings: Standings, contents: Contents) -> Markup:
    entries = standings.entries[:MOST_LINES]
    titles = "pipeline", "mean rank", "mean gap", "wins", "ties", "losses"
    head = tag("thead", tag("tr", (tag("th", title) for title in titles)))
    body = tag("tbody", (_entry(entry, len(standings.datasets), contents) for entry in entries))
    sources = {contents.source(line.first) for entry in entries for line in entry.lines.values()}
    datasets = ", ".join(contents.datasets[name] for name in standings.datasets)
    gap = f"A gap is the {wording.title(standings.metric)} that it lacks of the best's, on {standings.split} rows."
    part = (
        f" These are the leading {len(entries)} of {len(standings.entries):,}."
        if standings.entries[len(entries) :]
        else ""
    )
    return tag(
        "article",
        tag("h3", standings.study),
        tag("span", f" on {datasets}", _date(standings.study, contents), class_="muted"),
        map(_source, sorted(filter(None, sources))),
        tag("p", standings.answer(contents.names)),
        tag("div", tag("table", head, body, class_="numbers standings"), class_="scrolling", tabindex=0),
        muted(f"{EXPLANATION} {gap}{part}"),
        map(muted, contents.legend(line.first for entry in entries for line in entry.lines.values())),
        class_="card",
    )


def _entry(entry: Entry, datasets: int, contents: Contents) -> Markup:
    missed = tag("small", f"on {len(entry.lines)} of the {datasets} datasets") if len(entry.lines) < datasets else ""
    name = tag("td", breakable(entry.name(contents.names)), badge("another run" if entry.elsewhere else None), missed)
    figures = f"{entry.mean_rank:.2f}", f"{entry.mean_gap:.4f}", *map(str, (entry.wins, entry.ties, entry.losses))
    return tag("tr", name, (tag("td", figure) for figure in figures))
