"""Whatever a plugin reads decides whether its cached results still hold, however it finds what it reads."""

import importlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import benchbox
from harness import TOPICS
from packages import install, put_on_path

TELLING = " ".join(word for topic in TOPICS.values() for word in topic)
PLUGIN = """
    import contextlib, functools, glob, os, pathlib, sqlite3, subprocess
    import benchbox, pyarrow

    HERE = pathlib.Path(__file__).parent

    def natively(path):
        return pyarrow.OSFile(str(path)).read().decode()

    def queried(path):
        with contextlib.closing(sqlite3.connect(path, uri=True)) as database:
            return database.execute("select * from words").fetchone()[0]

    def note(path):
        with open(path, "a") as calls:
            calls.write("x")

    def muting(name, read, **options):
        def factory(path=None, log="calls.txt"):
            note(HERE / name / log if log == "calls.txt" else log)
            words = set(read(path).split())
            (HERE / name / "copy.txt").write_text(" ".join(words))
            words = set((HERE / name / "copy.txt").read_text().split())
            return lambda texts: [" ".join(word for word in text.split() if word not in words) for text in texts]
        return benchbox.Preprocessor(name, factory, requires=(), **options)

    def optional(path):
        return path.read_text() if path.exists() else ""

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [muting({name!r}, lambda path: {reads}, {options})]
"""
# How a plugin gets its words, any options of its selector and its declaration, and where the words are.
WAYS = {
    "computed": ("(HERE / 'computed' / ('wo' + 'rds'[::1])).read_text()", "", "", "computed/words"),
    "relative": ("open('lists/relative').read()", "", "", "../lists/relative"),
    "appearing": ("optional(HERE / 'appearing/words')", "", "", "appearing/words"),
    "listed": ("' '.join(open(each).read() for each in glob.glob(f'{HERE}/*/*.stop'))", "", "", "listed/new.stop"),
    "by-variable": ("open(os.environ['WORDS_FILE']).read()", "", "", "by-variable/words"),
    "in-variable": ("os.getenv('WORDS', '')", "", "", "$WORDS"),
    "in-database": ("queried(HERE / 'in-database/words.db')", "", "", "in-database/words.db"),
    "by-command": (
        "subprocess.check_output(['cat', HERE / 'by-command/words'], text=True)",
        "",
        "",
        "by-command/words",
    ),
    "by-shell": ("subprocess.getoutput(f'cat {HERE}/by-shell/words')", "", "", "by-shell/words"),
    "by-uri": ("queried(f'file:{HERE}/by-uri/words.db?mode=ro')", "", "", "by-uri/words.db"),
    "examined": ("(path := HERE / 'examined/words').exists() and natively(path)", "", "", "examined/words"),
    "parameter": ("natively(path)", "[path=code/parameter/words]", "", "parameter/words"),
    "folder": ("natively(path + '/deep/words')", "[path=checkpoint]", "", "../checkpoint/deep/words"),
    "beside-log": ("natively(path + '/words')", "[path=shared,log=shared/log]", "", "../shared/words"),
    "declared": ("natively(HERE / 'declared/words')", "", "files=[HERE / 'declared/words']", "declared/words"),
}


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def accuracies(project, **options):
    """Of each preprocessor, in one worker, which keeps whatever its earlier jobs read."""
    board = benchbox.run(datasets=project.write_csv(), models="word-overlap", protocol="holdout", jobs=1, **options)
    assert set(board.status) == {"ok"}, list(board.error)
    return dict(zip(board.preprocessor, board.accuracy, strict=True))


def put_words(project, monkeypatch, place, words):
    if place.startswith("$"):
        monkeypatch.setenv(place[1:], words)
    elif place.endswith(".db"):
        with closing(sqlite3.connect(project.write(f"code/{place}", ""))) as database:
            database.execute(f"create table words as select '{words}'")
    elif words or not place.startswith(("appearing", "listed")):
        project.write(f"code/{place}", words)


@pytest.mark.parametrize("way", WAYS)
def test_what_a_plugin_reads_counts_and_what_it_writes_does_not(project, monkeypatch, way):
    reads, parameters, options, place = WAYS[way]
    plugin = project.write("code/plugin.py", PLUGIN.format(name=way, reads=reads, options=options))
    calls = project.write("shared/log" if "log=" in parameters else f"code/{way}/calls.txt", "")
    project.write(f"code/{way}/copy.txt", "")
    monkeypatch.setenv("WORDS_FILE", f"code/{place}")
    scores = []
    for words in "", TELLING, TELLING:
        put_words(project, monkeypatch, place, words)
        scores += accuracies(project, plugins=plugin, preprocessors=way + parameters).values()
    assert scores[0] > scores[1] == scores[2]
    assert calls.read_text() == "xx"


MEMO = """
    import functools, os, pathlib

    @functools.cache
    def words():
        return pathlib.Path(os.environ.get("LIST", "words.txt")).read_text().split()

    def mute(texts):
        with open("calls.txt", "a") as calls:
            calls.write("x")
        return [" ".join(word for word in text.split() if word not in words()) for text in texts]
"""
OFFERING = """
    import benchbox
    {setup}

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [benchbox.Preprocessor({name!r}, lambda number=0: {function}, requires=())]
"""


def test_what_a_worker_read_once_counts_for_all_its_later_work_but_not_for_other_plugins(project):
    project.write("code/memo.py", MEMO)
    project.write("code/first.py", OFFERING.format(setup="import memo", name="first", function="memo.mute"))
    counting = "lambda texts: open('others.txt', 'a', 1).write('x') and texts"
    project.write("other/second.py", OFFERING.format(setup="", name="second", function=counting))
    options = {"plugins": ["code/first.py", "other/second.py"], "preprocessors": ["first[number=[1,2]]", "second"]}
    project.write("words.txt", "")
    before = accuracies(project, **options)
    project.write("words.txt", TELLING)
    after = accuracies(project, **options)
    assert after["first[number=1]"] == after["first[number=2]"] < before["first[number=1]"] == after["second"]
    assert Path("others.txt").read_text() == "x"
    del sys.modules["memo"]


def test_each_state_of_an_input_has_its_own_entry(project, monkeypatch):
    project.write("code/memo.py", MEMO)
    plugin = project.write("code/plugin.py", OFFERING.format(setup="import memo", name="mute", function="memo.mute"))
    project.write("none.txt", "")
    project.write("all.txt", TELLING)
    scores = []
    for name, out in ("none.txt", "first"), ("all.txt", "second"), ("none.txt", "third"), ("all.txt", "fourth"):
        monkeypatch.setenv("LIST", name)
        scores += accuracies(project, plugins=plugin, preprocessors="mute", out=out).values()
    assert scores[0] == scores[2] > scores[1] == scores[3]
    assert Path("calls.txt").read_text() == "xx"
    del sys.modules["memo"]

    for out in "first", "fourth":  # Each row's own model, whatever the inputs are now.
        project("export", f"{out}-model", "--out", out)
    assert Path("first-model/model/state.json").stat().st_size > Path("fourth-model/model/state.json").stat().st_size


def test_a_variables_value_is_kept_nowhere(project, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", "open-sesame")
    function = "os.environ['SERVICE_KEY'] and list"
    plugin = project.write("plugin.py", OFFERING.format(setup="import os", name="keyed", function=function))
    accuracies(project, plugins=plugin, preprocessors="keyed")
    files = [*Path(os.environ["BENCHBOX_CACHE"]).rglob("*"), *Path("results").rglob("*")]
    stored = b"".join(file.read_bytes() for file in files if file.is_file())
    assert b"SERVICE_KEY" in stored
    assert b"open-sesame" not in stored


@pytest.mark.parametrize("when", ["on import", "in a worker"])
def test_a_copy_of_a_plugin_reads_the_file_beside_the_copy(project, when):
    words = "__import__('pathlib').Path(__file__).with_name('words.txt').read_text().split()"
    setup, words = (f"WORDS = {words}", "WORDS") if when == "on import" else ("", words)
    function = f"lambda texts: [' '.join(set(text.split()) - set({words})) for text in texts]"
    scores = []
    for folder, content in ("original", ""), ("copy", TELLING):
        project.write(f"{folder}/words.txt", content)
        plugin = project.write(f"{folder}/plugin.py", OFFERING.format(setup=setup, name="mute", function=function))
        scores += accuracies(project, plugins=plugin, preprocessors="mute").values()
    assert scores[0] > scores[1]


def test_an_editable_packages_data_counts_though_it_lies_outside_the_package(project, monkeypatch):
    source = """
        import pathlib
        WORDS = (pathlib.Path(__file__).parent / "../data/words.txt").read_text().split()
        def mute(): return lambda texts: [" ".join(set(text.split()) - set(WORDS)) for text in texts]
        @benchbox.hookimpl
        def benchbox_preprocessors(): return [benchbox.Preprocessor("mute", mute, requires=())]
    """
    put_on_path(monkeypatch, install(project.folder / "src", "acme", source))
    scores = []
    for words in "", TELLING:
        project.write("data/words.txt", words)
        project("run", "-d", project.write_csv(), "-p", "mute", "-m", "word-overlap", "--protocol", "holdout")
        scores.append(float(project.leaderboard()[0]["accuracy"]))
    assert scores[0] > scores[1]


def test_a_file_that_a_notebooks_function_reads_counts(project):
    def mute(text):
        return " ".join(set(text.split()) - set(Path("words.txt").read_text().split()))

    scores = []
    for words in "", TELLING:
        project.write("words.txt", words)
        scores += accuracies(project, preprocessors=mute).values()
    assert scores[0] > scores[1]


HELPER = """
    import threading

    LOCK = threading.Lock()
    STOP = {"nothing", "at", "all"}

    class Settings:
        stop = []

    def mute(text):
        with LOCK:
            return " ".join(word for word in text.split() if word not in STOP and word not in Settings.stop)
"""


@pytest.mark.parametrize("change", ["helper.STOP = set(words)", "helper.Settings.stop += words"])
def test_a_notebooks_change_to_its_own_module_reaches_workers_and_exports(project, monkeypatch, change):
    project.write("notebook_helper.py", HELPER)
    monkeypatch.syspath_prepend(project.folder)
    helper = importlib.import_module("notebook_helper")

    def mute(text):
        import notebook_helper

        return notebook_helper.mute(text)

    try:
        cleaners = {"direct": helper.mute, "indirect": mute}
        before = accuracies(project, preprocessors=cleaners)
        exec(change, {"helper": helper, "words": TELLING.split()})
        after = accuracies(project, preprocessors=cleaners)
    finally:
        del sys.modules["notebook_helper"]
    assert before["direct"] == before["indirect"] > after["direct"] == after["indirect"]
    project("export", "model")
    script = "import benchbox; print(*benchbox.load('model').pipeline.clean(['soup today']))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "today\n"


def test_a_script_with_an_unchanged_module_is_cached_whatever_the_hash_seed(project, monkeypatch):
    project.write("notebook_helper.py", HELPER)
    script = """
        import benchbox, notebook_helper
        board = benchbox.run(datasets="data.csv", preprocessors=notebook_helper.mute, models="majority")
        print(list(board.fit_s))
    """
    project.write_csv()
    command = [sys.executable, project.write("script.py", script)]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second


def test_a_recommenders_index_follows_its_plugins_file(project):
    project.write("code/memo.py", MEMO.replace("@functools.cache", ""))
    plugin = project.write("code/plugin.py", OFFERING.format(setup="import memo", name="mute", function="memo.mute"))
    data = project.write_csv(rows=[{"text": text} for text in ("red apple", "red car", "green apple", "blue sky")])
    found = []
    for words in "apple", "red":
        project.write("words.txt", words)
        hits = benchbox.recommender(data, preprocessor="mute", plugins=[plugin]).recommend("red apple")
        found.append([hit.title for hit in hits])
    del sys.modules["memo"]
    assert found == [["red car"], ["green apple"]]


def test_an_edit_to_any_part_of_the_engine_fits_again(project, monkeypatch):
    engine = shutil.copytree(Path(benchbox.__file__).parent, project.folder / "engine/benchbox")
    put_on_path(monkeypatch, engine.parent)
    arguments = "run", "-d", project.write_csv(), "-m", "majority", "--protocol", "holdout"
    project(*arguments)
    assert "1 from the cache" in project(*arguments).stdout
    with (engine / "protocols.py").open("a") as source:
        source.write("\n# Edited.\n")
    assert "0 from the cache" in project(*arguments).stdout
