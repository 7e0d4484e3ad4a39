import os
import time
from pathlib import Path

import pytest

from benchbox._utils.digests import digest
from benchbox.engine.cache import Cache
from execution.rig import cache_entries, trick, wait_for

PERISHABLE = """
    import pandas, benchbox

    def perishable(expires: float):
        frame = pandas.read_csv("data.csv")
        frame.attrs["expires"] = expires
        return frame

    @benchbox.hookimpl
    def benchbox_datasets():
        return [benchbox.Dataset("perishable", perishable, files=["data.csv"])]
"""


KEYS = {name: digest(name) for name in ("read", "old", "new", "expired", "unfinished", "kept")}


def store(name, size=1024, expires=None, used=None):
    entry = Cache().remember(KEYS[name], lambda folder: {"size": (folder / "blob").write_bytes(bytes(size))}, expires)
    if used:
        os.utime(entry.folder.parent / "manifest", (used, used))


def keys():
    return sorted(name for name, key in KEYS.items() if (Cache().root / key).exists())


def test_info_prune_and_clear(project):
    assert "0 entries, 0 B of 10.0 GB" in project("cache", "info").stdout
    for used, key in enumerate(["read", "old", "new"], 1):
        store(key, used=used)
    store("expired", expires=1)
    project.write(Cache().root / KEYS["unfinished"] / "lock", "")
    project.write(Cache().root / KEYS["unfinished"] / "draft/blob", "x" * 1024)
    assert Cache().find(KEYS["read"])
    assert "5 entries, 5.0 KB" in project("cache", "info").stdout
    assert "Removed 2 entries" in project("cache", "prune").stdout
    project("cache", "prune", "--max-size", "2KB")
    assert keys() == ["new", "read"]
    assert "not a size" in project("cache", "prune", "--max-size", "lots", status=2).stderr
    project("cache", "clear")
    assert keys() == []


def test_other_peoples_folders_in_the_cache_are_left_alone(project):
    names = "notes/plan.txt", "annotation/draft/one.txt", "annotation/lock", f"{KEYS['old']}/files/one.txt"
    files = [project.write(Cache().root / name, "Precious.") for name in names]
    with Cache().in_use():
        store("new")
    project("cache", "clear")
    assert [file.read_text() for file in files] == ["Precious."] * 4
    assert keys() == ["old"]


def test_a_run_ends_with_the_cache_under_its_limit_and_its_results_whole(rig, monkeypatch):
    monkeypatch.setenv("BENCHBOX_CACHE_LIMIT", "1MB")
    rig.run(trick(number=[1, 999]))
    assert sum(file.stat().st_size for entry in cache_entries() for file in entry.glob("files/*")) <= 1 << 20
    assert [row["status"] for row in rig.project.leaderboard()] == ["ok", "ok"]


def test_the_cache_is_not_cleared_under_a_run(rig):
    run = rig.start(trick("gate"))
    wait_for(lambda: rig.events("start"))
    assert "A run is using the cache" in rig.project("cache", "clear", status=2).stderr
    rig.open_gate()
    rig.finish(run)


def test_the_cache_is_searched_again_only_after_a_change_an_expiry_or_a_lower_limit(monkeypatch):
    searches, usage, now = [], Cache.usage, time.time()
    monkeypatch.setattr(Cache, "usage", lambda cache: searches.append(1) or usage(cache))

    def is_searched(**options):
        searches.clear()
        with Cache(**options).in_use():
            pass
        return bool(searches)

    store("old", used=1)
    assert [is_searched(), is_searched()] == [True, False]
    store("expired", expires=now + 60)
    assert [is_searched(), is_searched()] == [True, False]
    monkeypatch.setattr(time, "time", lambda: now + 61)
    assert is_searched()
    assert keys() == ["old"]
    assert is_searched(limit=10)
    assert keys() == []


def test_even_an_interrupted_run_removes_expired_entries():
    store("expired", expires=1)
    store("kept")
    assert Cache().find(KEYS["expired"]) is None
    with pytest.raises(KeyboardInterrupt), Cache().in_use():
        raise KeyboardInterrupt
    assert keys() == ["kept"]


def test_all_that_came_from_an_expired_corpus_is_deleted(project, monkeypatch):
    expires, cache = time.time() + 3600, Path(os.environ["BENCHBOX_CACHE"])
    project.write_csv()
    plugin = project.write("perishable.py", PERISHABLE)
    project("run", "-d", f"perishable[expires={expires}]", "-f", "text", "-m", "majority", "--plugin", plugin)
    assert Cache().prune(Cache().limit) == []
    assert any(b"item17" in file.read_bytes() for file in cache.rglob("*") if file.is_file())
    monkeypatch.setattr(time, "time", lambda: expires + 1)
    Cache().prune(Cache().limit)
    assert {file.name for file in cache.rglob("*") if file.is_file()} == {"lock", "benchbox-tidied"}
