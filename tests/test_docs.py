"""The manual's examples print what it shows, its generated parts are current, and its links lead somewhere."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from harness import FILLER, Project
from llm.conftest import serving
from manual_examples import BLOCK, Examples, as_printed
from pretrained.conftest import save_bert
from tools.manual import PAGES, ROOT, filled

QUEUES = {
    "account": ["password", "login", "email", "locked", "profile", "username"],
    "delivery": ["parcel", "courier", "came", "tracking", "address", "driver"],
    "refund": ["money", "charged", "return", "invoice", "cancel", "payment"],
}
HOW_TO = ROOT / "docs/how-to"
# Each of these needs something more, and has a test of its own. The tutorial's is in deciding/test_routing.py.
APART = ("tutorial", "cluster", "llm", "pretrained", "reproduce", "suite")


def tickets(count, seed):
    """Invented tickets whose queue can be learnt, though not perfectly."""
    draw = random.Random(seed)
    for number in range(1, count + 1):
        queue = draw.choice(list(QUEUES))
        words = [draw.choice(QUEUES[queue if draw.random() < 0.7 else draw.choice(list(QUEUES))]) for _ in range(4)]
        text = " ".join([*words, *draw.sample(FILLER, 2)])
        yield {"id": f"T-{number}", "text": text, "label": queue, "product": draw.choice(["fan", "kettle"])}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.fixture
def desk(home, monkeypatch):
    """A folder with only the files that a reader is supposed to have. Pages share its path, and so their cache."""
    project = Project(home / "desk")
    shutil.rmtree(project.folder, ignore_errors=True)
    project.folder.mkdir()
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("BENCHBOX_CACHE", str(home / "cache"))
    monkeypatch.setenv("HF_HOME", str(home / "no-models"))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)

    rows = list(tickets(600, seed=0))
    numbered = list(enumerate(rows, 1))
    tags = ["{label}", "{label}, urgent", "{label}"]
    files = {
        "tickets.csv": rows,
        "april.csv": list(tickets(300, seed=1)),
        "new-tickets.csv": [{"id": "T-601", "text": "My parcel never came"}],
        "orders.csv": [row | {"age": 20 + at % 7, "shop": ["Leeds", "York"][at % 2]} for at, row in numbered],
        "prices.csv": [{"text": row["text"], "label": len(row["label"]) + at % 10 / 10} for at, row in numbered],
        "tagged.csv": [{"text": row["text"], "tags": tags[at % 3].format(**row)} for at, row in numbered],
        "bert.csv": [{"row": at, "prediction": row["label"] if at % 7 else "refund"} for at, row in numbered],
    }
    for name, content in files.items():
        project.write_csv(name, content)
    return project


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in APART and BLOCK.search(page.read_text("utf-8"))], ids=name
)
def test_examples(desk, page):
    Examples(page).run()


@pytest.mark.corpus
def test_the_suites_examples(desk):
    Examples(HOW_TO / "suite.md").run()


@pytest.mark.corpus
def test_reproducing(desk, serve, monkeypatch, tmp_path):
    articles = [{"id": f"world/{word}", "sectionName": "World news", "fields": {"bodyText": word}} for word in "ab"]
    reply = json.dumps({"response": {"status": "ok", "pageSize": 200, "results": articles}})
    serve(lambda path: (200, reply.encode(), {}))
    monkeypatch.setenv("GUARDIAN_API_KEY", "invented")
    data = shutil.copytree(Path(os.environ["BENCHBOX_DATA"], "bbc"), tmp_path / "data/bbc").parent
    monkeypatch.setenv("BENCHBOX_DATA", str(data))  # The collector writes and deletes there.
    Examples(HOW_TO / "reproduce.md", {"/home/you/data": str(data)}).run()


def test_a_language_models_examples(desk, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with serving() as service:
        service.respond = lambda request: max(
            QUEUES, key=lambda queue: sum(word in request.text for word in QUEUES[queue])
        )
        Examples(HOW_TO / "llm.md", {"http://127.0.0.1:8080/v1": service.url}).run()


def test_a_pretrained_encoders_examples(desk):
    pytest.importorskip("sentence_transformers")
    save_bert(desk.folder / "sentence-transformers/all-MiniLM-L6-v2")  # A tiny one, in a folder of that name.
    Examples(HOW_TO / "pretrained.md").run()


def test_a_clusters_examples(desk):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        Examples(HOW_TO / "cluster.md", {"tcp://10.0.0.1:8786": cluster.scheduler_address}).run()


def test_output_that_differs_is_noticed():
    printed = "best  r0123456789a  svm  0.9000\ntie  logreg  0.8000\n"
    assert as_printed("best rba987654321 svm 0.9100\n…\n", printed) == "best  r0123456789a  svm  0.9000\n…\n"
    assert as_printed("tie logreg …\n", printed) == "tie  logreg …\n"
    assert as_printed("tie svm 0.8000\n", printed) is None
    assert as_printed("tie logreg 0.8000\nbest r0123456789a svm 0.9000\n", printed) is None


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_page_is_current_and_its_links_work(page):
    text = page.read_text("utf-8")
    assert text == filled(text), "Run: python tests/tools/manual.py"
    assert not re.search(r"^    \S", BLOCK.sub("", text), re.MULTILINE), "An indented example would not be run."
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\((.*?)\)", (ROOT / "docs/index.md").read_text("utf-8")))
    assert {str(page.relative_to(ROOT / "docs")) for page in ROOT.glob("docs/*/*.md")} <= listed
