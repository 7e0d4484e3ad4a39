"""The manual's examples run, in the order that each page gives them, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import labelled_rows

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```(python|toml)\n(.*?)^```|^(?:    )?benchbox ([^\n]*)", re.MULTILINE | re.DOTALL)
# These need a corpus, a download, a cluster or minutes of training. A run among them is planned, but not started.
COSTLY = re.compile(
    r"--all|budget|suite|beyond|longform|huffpost|bbc|ag-news|best|bilstm|hybrid|data (fetch|guardian)|dask|Climate"
)
# These go on from a step that is not a Benchbox command, or from a costly one. Other tests cover them.
UNREACHABLE = re.compile(
    r"my-model|nbsvm|old\.csv|groups|entry-points|--scheduler|--floor|sentence-transformers/|tuned-model"
)


@pytest.fixture
def desk(project):
    """The files that the examples suppose a reader has."""
    tickets = [row | {"Subject": "Help", "Body": row["text"], "Queue": row["label"]} for row in labelled_rows()]
    for name in "tickets.csv", "april.csv", "new-tickets.csv":
        project.write_csv(name, tickets)
    project.write_csv("orders.csv", [row | {"age": 20 + at % 7, "shop": "Leeds"} for at, row in enumerate(tickets)])
    stars = [{"text": row["text"], "label": len(row["label"]) + at % 2} for at, row in enumerate(tickets)]
    project.write_csv("stars.csv", stars)
    project.write_csv("prices.csv", [row | {"label": row["label"] + at / 100} for at, row in enumerate(stars)])
    tags = ["{label}", "{label}, urgent", "", "{label}, late", "late"]
    project.write_csv(
        "tagged.csv", [row | {"label": tags[at % 5].format(**row)} for at, row in enumerate(labelled_rows())]
    )
    titles = ["First headline", "Second headline", *(f"Headline {n}" for n in range(118))]
    project.write_csv(
        "articles.csv", [row | {"title": title} for row, title in zip(labelled_rows(), titles, strict=True)]
    )
    project.write_csv("bert.csv", [{"row": at, "prediction": row["label"]} for at, row in enumerate(tickets, 1)])
    project.write("headlines.txt", "First headline\n")
    project.write("study.toml", '[[grids]]\ndatasets = "tickets.csv"\nmodels = "word-overlap"')
    return project


def runnable(page):
    if page.name == "routing.md":  # It needs a shell, and has a test of its own.
        return []
    return [match.groups() for match in EXAMPLE.finditer(page.read_text()) if not UNREACHABLE.search(match[0])]


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_examples(desk, page):
    if page.name == "report.md":
        desk("run", "study.toml")
    for language, code, command in runnable(page):
        if language == "toml":
            desk("run", desk.write("example.toml", code))
        elif language == "python" and not COSTLY.search(code):
            script = desk.write("ridge.py" if "def ridge" in code else "example.py", code)
            subprocess.run([sys.executable, script], check=True)
        elif command and not COSTLY.search(command):
            status = re.search(r"# status (\d)", command)
            desk(*shlex.split(command.partition(" > ")[0], comments=True), status=int(status[1]) if status else 0)
        elif command and command.startswith("run "):
            desk(*shlex.split(command, comments=True), "--dry-run")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
