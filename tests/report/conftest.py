import json
import re
import shutil

import pytest

from harness import Project, labelled_rows

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
LABELS = {"food": "<b>x</b>", "sport": "</script><img src=x>", "tech": "tech & co"}
DATA = "it's <i>a|b.csv"
PLUGIN = """
    import benchbox

    class Clumsy:
        def fit(self, features, labels):
            raise ValueError(f"<u>bad</u> row {features[0]!r} in {__file__}")

    def stepwise(steps: int = 3):
        from sklearn.naive_bayes import MultinomialNB
        model = MultinomialNB(alpha=5)
        model.history_ = {"loss": [1 / step for step in range(1, steps)] + [float("nan")]}
        return model

    def two_groups():
        from sklearn.cluster import KMeans
        return KMeans(2, n_init=1)

    @benchbox.hookimpl
    def benchbox_models():
        return [
            benchbox.Model("clumsy", lambda: Clumsy(), accepts=("text",)),
            benchbox.Model("stepwise", stepwise),
            benchbox.Model("two-groups", two_groups, task="cluster"),
        ]
"""
STUDY = f"""
    description = "<em>Mine</em>"
    publication = "A paper"
    protocol = "select[test_size=0.3]"
    seeds = [3]
    corpora.main = {{ own = "{DATA}", rows = 1 }}

    [[grids]]
    preprocessors = ["raw", "porter"]
    models = ["naive-bayes[alpha=[0.5,1]]", "majority", "stepwise"]

    [[grids]]
    models = ["clumsy", "two-groups", "cosine-brute"]

    [[grids]]
    protocol = "few-shot[shots=[2,8]]"
    models = ["naive-bayes"]

    [[claims]]
    claim = "Guessing is <s>perfect</s> | [honestly](x)"
    of = {{ model = "majority", split = "validation" }}
    equals = 1.0
"""


@pytest.fixture(scope="package")
def finished(tmp_path_factory):
    """One run of a study with every kind of row, in a folder below the working one, with awkward names throughout."""
    project = Project(tmp_path_factory.mktemp("reported"))
    project.write("mine/paper.toml", STUDY)
    project.write("extra.py", PLUGIN)
    project.write_csv(f"mine/{DATA}", [row | {"label": LABELS[row["label"]]} for row in labelled_rows(300)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("BENCHBOX_OFFLINE", "1")
        project.printed = project("run", "mine/paper.toml", "--plugin", "extra.py", "--jobs", 1, status=1).stdout
    return project


@pytest.fixture
def copied(finished, project):
    """The same results, for a test that changes them."""
    shutil.copytree(finished.folder / "results", project.folder / "results")
    return project


@pytest.fixture
def details():
    """Reads the rows' details out of a report."""

    def read(project):
        page = (project.folder / "results/report.html").read_text(encoding="utf-8")
        return json.loads(re.search(r'id="details">(.*?)</script>', page)[1])["rows"]

    return read


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def visit(browser):
    """Opens a project's report. The test then fails if the page logged anything or asked for anything but itself."""
    page, events = browser.new_page(), []

    def open_report(project):
        address = (project.folder / "results/report.html").as_uri()
        page.on("request", lambda request: request.url == address or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.goto(address)
        return page

    yield open_report
    page.close()
    assert events == []
