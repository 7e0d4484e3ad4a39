"""Lays out the page: the answers, the claims, the failures, the leaderboard, and each dataset's charts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from benchbox._utils import wording
from benchbox._utils.charts import Chart
from benchbox.results.leaderboard import Row
from benchbox.spec.redaction import shareable_message
from benchbox.views.report import answers, plots
from benchbox.views.report.contents import Contents, DatasetSection
from benchbox.views.report.figures import Figures
from benchbox.views.report.markup import Content, Markup, asset, badge, breakable, muted, opener, script_data, tag
from benchbox.views.report.table import leaderboard

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
_VERDICTS = Markup(
    "A claim is <i>reproduced</i> or <i>differs</i> on the study's own corpus, and is <i>consistent</i> or "
    "<i>inconsistent</i> on a stand-in. A study with no publication has targets, which are <i>met</i> or "
    "<i>missed</i>. Either is <i>unclear</i> where noise could explain the result."
)
_MOST_OPEN = 3
_MOST_BARS = 200


def page(contents: Contents, figures: Figures, details: dict[str, Any]) -> str:
    """Write the whole document. Each chart that it shows is added to `figures`."""
    sections = {
        ("best", "Best"): answers.section(contents),
        ("claims", "Claims"): contents.claims and _claims(contents),
        ("trouble", "Needs attention"): contents.troubles and _troubles(contents),
        ("leaderboard", "Leaderboard"): leaderboard(contents),
        ("datasets", "Charts and data"): charts_and_data(contents, figures),
    }
    shown = {link: section for link, section in sections.items() if section}
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("link", rel="icon", href="data:,"),
        tag("title", "Benchbox report"),
        tag("style", asset("report.css"), asset("chart.css")),
    )
    close = tag("div", tag("button", "Close", class_="control"), class_="close")
    body = tag(
        "body",
        _header(contents, shown),
        tag("main", shown.values()),
        tag("footer", _folded("Library versions", muted(", ".join(contents.versions))) if contents.versions else ""),
        tag("dialog", close, tag("div", id="detail"), aria_label="A row's details"),
        tag("script", script_data(details), type="application/json", id="details"),
        tag("script", map(asset, ("details.js", "leaderboard.js", "report.js")), type="module"),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en-GB')}\n"


def _header(contents: Contents, links: Iterable[tuple[str, str]]) -> Markup:
    statuses = Counter(row["status"] for row in contents.latest)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    return tag(
        "header",
        tag("h1", "Benchbox report"),
        muted(f"Rows: {counts}.", badge("sample", "holds corpus text") if contents.with_text else ""),
        tag("nav", (tag("a", title, href=f"#{name}") for name, title in links)),
    )


def _folded(summary: Content, *content: Content, is_open: bool = False, style: str = "card") -> Markup:
    return tag("details", tag("summary", summary), content, open=is_open, class_=style)


def _claims(contents: Contents) -> Markup:
    cards = []
    for study, claims in contents.claims.items():
        verdicts = Counter(claim["verdict"] for claim in claims)
        summary = [tag("b", study), (badge(verdict, f"{count} {verdict}") for verdict, count in verdicts.items())]
        head = tag("thead", tag("tr", (tag("th", name) for name in ("claim", "published", "measured", "verdict"))))
        table = tag("table", head, tag("tbody", map(_claim, claims)), class_="claims")
        cards.append(_folded(summary, table, is_open=set(verdicts) != {"not run"}))
    return tag("section", tag("h2", "Published against measured"), cards, muted(_VERDICTS), id="claims")


def _claim(claim: Row) -> Markup:
    return tag(
        "tr",
        tag("td", claim["claim"], tag("small", shareable_message(claim["note"] or ""))),
        (tag("td", wording.score(claim[name]), data_name=name) for name in ("published", "measured")),
        tag("td", badge(claim["verdict"])),
    )


def _troubles(contents: Contents) -> Markup:
    def item(row: Row) -> Markup:
        place = tag("span", f" {row['study']} on {contents.datasets[row['dataset']]}", class_="muted")
        return tag("li", opener(row["id"], contents.names.pipeline(row)), place)

    cards = (
        _folded(
            [badge(status), f" {cause} ", tag("span", f"Rows: {len(rows):,}", class_="muted")],
            tag("ul", (item(row) for row in rows if row["id"] in contents.records)),
            is_open=len(rows) <= _MOST_OPEN,
        )
        for (status, cause), rows in contents.troubles.items()
    )
    return tag("section", tag("h2", "Needs attention"), cards, id="trouble")


def charts_and_data(contents: Contents, figures: Figures) -> Markup:
    """Write each dataset's charts, audit and card."""

    def drawn(charts: Iterable[Chart], row: Row, style: str = "charts") -> Markup:
        about = row["study"], contents.datasets[row["dataset"]], contents.source(row)
        return tag("div", (tag("figure", figures.draw(chart, *about).inline) for chart in charts), class_=style)

    def dataset(section: DatasetSection) -> Iterator[Content]:
        study = contents.studies.get(section.study)
        yield tag("h3", f"{section.study} on ", breakable(contents.datasets[section.dataset]))
        yield muted(study.description) if study and study.description else ""
        yield answers.about_data(section)
        yield drawn(plots.section_charts(section, contents), section.rows[0])
        for row in map(plots.charted_row, section.comparisons):
            if charts := plots.row_charts(row, contents):
                yield tag("h4", "The best pipeline: ", opener(row["id"], contents.names.pipeline(row)))
                yield drawn(charts, section.rows[0], "charts even")
        yield _audit(section, contents) if section.info.audit else ""
        yield _card(section.info.card) if section.info.card else ""

    articles = [
        tag("article", dataset(section), id=f"dataset-{number}", class_="dataset")
        for number, section in enumerate(contents.sections, 1)
    ]
    for row, added in contents.task_charts():
        heading = tag("h3", f"{added.heading} of ", breakable(contents.datasets[row["dataset"]]))
        remark = muted(opener(row["id"], contents.names.pipeline(row)), f": {added.remark}")
        articles.append(tag("article", heading, remark, drawn([added.chart], row), class_="dataset"))
    return tag("section", tag("h2", "Charts and data"), articles, id="datasets")


def _audit(section: DatasetSection, contents: Contents) -> Markup:
    audit = section.info.audit
    sizes = list(audit["class_counts"].items())
    labels = audit.get("labels") or f"{len(sizes):,} classes"
    findings = (tag("div", tag("dt", name), tag("dd", value)) for name, value in wording.findings(audit))
    largest, ends = max((size for _, size in sizes), default=1), _MOST_BARS // 2
    is_cut = len(sizes) > _MOST_BARS
    bars = (
        tag("li", tag("span", name), tag("span", f"{size:,}"), style=f"--share:{100 * size // largest}%")
        for name, size in (sizes[:ends] + sizes[-ends:] if is_cut else sizes)
    )
    return _folded(
        [tag("b", "Audit"), tag("span", f" {audit['rows']:,} rows, {labels}", class_="muted")],
        (tag("p", contents.message(note)) for note in section.info.notes),
        tag("dl", findings),
        muted(f"The first and the last {ends} of {len(sizes):,}.") if is_cut else "",
        tag("ul", bars, class_="balance"),
    )


def _card(markdown: str) -> Markup:
    """Render a dataset's card. Raw HTML stays text, and an image, which would use the network, becomes a link."""
    from markdown_it import MarkdownIt

    reader = MarkdownIt("js-default").disable("image")
    return _folded(tag("b", "Dataset card"), Markup(reader.render(shareable_message(markdown))), style="card prose")
