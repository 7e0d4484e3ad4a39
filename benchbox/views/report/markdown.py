"""The leaderboard and the claims as Markdown, for a README or a pull request."""

from collections.abc import Iterable, Iterator

from benchbox._utils import wording
from benchbox.pipeline.pipeline import AXES
from benchbox.results.leaderboard import Row
from benchbox.results.rankings import Ranking
from benchbox.results.standings import Standings
from benchbox.spec.redaction import shareable_message, shareable_selector
from benchbox.views.markdown import escaped, table
from benchbox.views.report.contents import MOST_LINES, Contents, DatasetSection, metric_title


def markdown(contents: Contents) -> str:
    blocks = [block for each in contents.standings for block in _standings(each, contents)]
    blocks += [block for section in contents.sections for block in _section(section, contents)]
    for study, claims in contents.claims.items():
        blocks.append(f"## {escaped(study)}: published against measured")
        blocks.append(_table(["claim", "published", "measured", "verdict", "note"], map(_claim_cells, claims)))
    if troubles := contents.troubles.items():
        rows = ([status, " ".join(row["id"] for row in rows), cause] for (status, cause), rows in troubles)
        blocks += ["## Needs attention", _table(["status", "rows", "cause"], rows)]
    return "\n\n".join(blocks) + "\n"


def _standings(standings: Standings, contents: Contents) -> Iterator[str]:
    entries = standings.entries[:MOST_LINES]
    rows = (
        [
            each.name(contents.names),
            f"{each.mean_rank:.2f}",
            f"{each.mean_gap:.4f}",
            *map(str, (each.wins, each.ties, each.losses)),
        ]
        for each in entries
    )
    yield f"## {escaped(standings.study)} across {len(standings.datasets)} datasets"
    yield escaped(standings.answer(contents.names))
    yield _table(
        ["pipeline", "mean rank", f"mean gap in {wording.title(standings.metric)}", "wins", "ties", "losses"], rows
    )
    yield from map(escaped, contents.legend(line.first for each in entries for line in each.lines.values()))


def _section(section: DatasetSection, contents: Contents) -> Iterator[str]:
    yield f"## {escaped(section.study)} on {escaped(contents.datasets[section.dataset])}"
    if (source := section.info.source) in wording.SOURCES:
        yield f"**{source.capitalize()}.** {wording.SOURCES[source]}"
    yield from map(escaped, section.info.audit.get("cautions", ()))
    for comparison in section.comparisons:
        yield escaped(" ".join(comparison.answer(contents.names)))
    yield from map(escaped, contents.legend(section.rows))
    for ranking in section.rankings:
        yield f"{ranking.setting}:"
        yield _table(["", *AXES, metric_title(ranking), "95% interval", "training, s", "id"], _lines(ranking))
        yield from map(escaped, ranking.notes)


def _lines(ranking: Ranking) -> Iterator[list[str]]:
    for line in ranking.lines:
        yield [
            ranking.mark(line),
            *(" / ".join(map(shareable_selector, line.selectors(axis))) for axis in AXES),
            f"{wording.score(line.mean(ranking.metric or ''))} {line.spread}",
            wording.interval(line.mean("ci_low"), line.mean("ci_high")),
            wording.amount(line.mean("fit_s")),
            line.first["id"],
        ]


def _claim_cells(claim: Row) -> list[str]:
    figures = wording.score(claim["published"]), wording.score(claim["measured"])
    return [claim["claim"], *figures, claim["verdict"], claim["note"] or ""]


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    safe_header, *safe_rows = ([escaped(shareable_message(cell)) for cell in row] for row in (header, *rows))
    return table(safe_header, safe_rows)
