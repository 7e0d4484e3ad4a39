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


GUESSER = """
    import time, zlib
    import numpy as np
    import benchbox

    class Guesser:
        # Reads the label from the text, but takes some rows for the next class: most often those of the last classes.
        def __init__(self, errors):
            self.errors = errors
            self.history_ = {"loss": [errors + 1 / epoch for epoch in (1, 2, 3)]}

        def fit(self, texts, labels):
            self.classes_ = np.unique(labels)
            time.sleep(0.004 - self.errors / 100)

        def predict_proba(self, texts):
            size = len(self.classes_)
            true = np.array([int(text.split()[0]) for text in texts])
            luck = np.array([zlib.crc32(text.encode()) % 1000 / 1000 for text in texts])
            shares = np.full((len(texts), size), 0.1 / size)
            shares[np.arange(len(texts)), (true + (luck < self.errors * (0.2 + 3 * (true / size) ** 4))) % size] += 0.9
            return shares

        def predict(self, texts):
            return self.classes_[self.predict_proba(texts).argmax(axis=1)]

    def guesser(a_long_option_that_comes_first: int = 0, errors: float = 0.1, another_long_option_last: int = 0):
        return Guesser(errors)

    @benchbox.hookimpl
    def benchbox_models():
        return [benchbox.Model("guesser", guesser, accepts=("text",))]
"""


def intents(classes, each, salt=0):
    """Long texts of many classes. Each names its class first, and its row last."""
    return [
        {
            "text": f"{row % classes} "
            + " ".join(f"w{(row + salt) * word % 9973}" for word in range(1, 90))
            + f" end{row + 1}",
            "label": f"a_question_about_the_card_{row % classes:04}_and_its_payment",
        }
        for row in range(classes * each)
    ]


def run_guessers(project, *flags):
    plugin = project.write("guesser.py", GUESSER)
    return project("run", "--plugin", plugin, "-p", "raw", "-f", "text", "--jobs", 1, *flags)


@pytest.fixture(scope="package")
def wide(tmp_path_factory):
    """Forty rows and more, on two files of one name with 77 classes."""
    project = Project(tmp_path_factory.mktemp("wide"))
    for month in "april", "may":
        (project.folder / month).mkdir()
    files = [project.write_csv(f"{month}/tickets.csv", intents(77, 12, len(month))) for month in ("april", "may")]
    errors = [0.1, 0.102, *(round(0.14 + step / 100, 2) for step in range(17))]
    model = f"guesser[a_long_option_that_comes_first=1,errors={errors},another_long_option_last=2]"
    datasets = [flag for file in files for flag in ("-d", project.folder / file)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBOX_CACHE", str(tmp_path_factory.mktemp("cache")))
        run_guessers(project, *datasets, "-m", model, "-m", "majority")
        project("report", "--examples")
    return project


@pytest.fixture
def guess(project):
    """Runs guessers in a new project, on a file of so many classes."""

    def run(*errors, classes=10, each=40, flags=()):
        data = project.write_csv("tickets.csv", intents(classes, each))
        run_guessers(project, "-d", data, "-m", f"guesser[errors={list(errors)}]", *flags)
        return project

    return run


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


@pytest.fixture(scope="package")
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

    def open_report(project, view="", width=1366, height=768):
        address = (project.folder / "results/report.html").as_uri()
        page.on("request", lambda request: request.url.partition("#")[0] == address or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.set_viewport_size({"width": width, "height": height})
        page.goto(address + view)
        return page

    yield open_report
    page.close()
    assert events == []
