import gzip
import hashlib
import os
import threading

import pytest

import benchbox
from benchbox._utils.progress import listening
from benchbox_datasets import downloads

CONTENT = b"row\n" * 200_000


@pytest.fixture
def toy(serve):
    """A download whose own address is on loopback too."""
    port = serve(lambda path: (404, b"", {})).server_port
    return downloads.Download("toy", "a.csv", f"http://127.0.0.1:{port}/a.csv", hashlib.sha256(CONTENT).hexdigest())


def saved():
    return [file for file in benchbox.data_folder().rglob("*") if file.is_file()]


def test_a_download_comes_from_the_mirror_once_and_shows_progress(toy, serve):
    paths, shares = [], []
    serve(lambda path: paths.append(path) or (200, CONTENT, {}))
    with listening(lambda message, done: shares.append(done)):
        toy.fetch()
        toy.fetch()
    assert paths == ["/toy/a.csv"]
    assert (benchbox.data_folder() / "toy/a.csv").read_bytes() == CONTENT
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


def test_a_data_folder_that_cannot_be_written_gives_way_to_the_cache(toy, serve):
    serve(lambda path: (200, CONTENT, {}))
    benchbox.data_folder().touch()  # Unlike permissions, this stops root too.
    toy.fetch()
    assert toy.require() == benchbox.cache_folder() / "corpora/toy/a.csv"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, b"", {}), "status 404"),
        ((200, b"other", {}), "failed its checksum"),
        ((200, b"cut", {"Content-Length": 99}), "connection to 127.0.0.1"),
    ],
)
@pytest.mark.parametrize("name", ["huffpost", "ag-news", "bbc", "goemotions", "reuters"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(datasets, serve, name, reply, message):
    serve(lambda path: reply)
    with pytest.raises(benchbox.Unavailable, match=f"{message}.*save http.* as .*{name}"):
        datasets[name].fetch()
    assert not saved()


def test_a_download_can_be_read_by_other_users(toy, serve):
    serve(lambda path: (200, CONTENT, {}))
    previous = os.umask(0o022)
    try:
        toy.fetch()
    finally:
        os.umask(previous)
    assert toy.require().stat().st_mode & 0o777 == 0o644


def test_a_silent_host_is_given_up(toy, serve, monkeypatch):
    monkeypatch.setattr(downloads, "ANSWER_SECONDS", 0.2)
    released = threading.Event()
    serve(lambda path: released.wait(60) and (200, b"", {}))
    with pytest.raises(benchbox.Unavailable, match="Timeout"):
        toy.fetch()
    released.set()


def test_offline_makes_no_call(toy, serve, monkeypatch):
    paths = []
    serve(lambda path: paths.append(path) or (200, CONTENT, {}))
    monkeypatch.setenv("BENCHBOX_OFFLINE", "1")
    with pytest.raises(benchbox.Unavailable, match="BENCHBOX_OFFLINE"):
        toy.fetch()
    assert not paths


def test_fetch_tries_every_corpus_before_it_fails(data, serve):
    serve(lambda path: (503, b"", {}))
    with pytest.raises(benchbox.Unavailable, match=r"(?s)ag-news.*bbc.*huffpost"):
        data("fetch")


def test_fetch_explains_names_that_it_cannot_download(data):
    assert "sample is ready" in data("fetch", "sample").stdout
    with pytest.raises(benchbox.Unavailable, match="cannot be redistributed"):
        data("fetch", "guardian")
    with pytest.raises(benchbox.BenchboxError, match="Did you mean 'bbc'"):
        data("fetch", "bbcc")


def test_list_tells_ready_from_missing(data):
    states = dict(line.split()[:2] for line in data("list").stdout.splitlines())
    assert (states["sample"], states["bbc"]) == ("ready", "missing")


@pytest.mark.corpus
def test_the_real_files_pass_their_checks(datasets, data, serve, monkeypatch, tmp_path):
    (bbc,), (_, test) = datasets["bbc"].files(), datasets["ag-news"].files()
    if bbc.suffix != ".zip":
        pytest.skip("BBC News is unpacked")
    rows = gzip.decompress(test.read_bytes()) if test.suffix == ".gz" else test.read_bytes()
    serve(lambda path: (200, {"/bbc/bbc-fulltext.zip": bbc.read_bytes(), "/ag-news/test.csv": rows}[path], {}))
    monkeypatch.setenv("BENCHBOX_DATA", str(tmp_path))
    (tmp_path / "ag-news").mkdir()
    (tmp_path / "ag-news/train.csv").touch()
    data("fetch", "bbc", "ag-news")
    assert (len(datasets["bbc"].factory()), len(datasets["ag-news"].factory())) == (2225, 7600)
