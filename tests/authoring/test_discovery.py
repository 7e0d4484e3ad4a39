import subprocess
import sys

import pytest

from packages import install, put_on_path

HEAVY = {"tensorflow", "keras", "gensim", "nltk", "sklearn", "numpy", "pandas", "scipy", "numba", "onnxruntime"}


def offering(*declarations, hook="models"):
    return f"@benchbox.hookimpl\ndef benchbox_{hook}():\n    return [{', '.join(declarations)}]\n"


BROKEN = {
    "acme-raises": ("raise RuntimeError('boom')", "RuntimeError: boom"),
    "acme-exits": ("import sys; sys.exit(3)", "SystemExit: 3"),
    "acme-imports": ("import no_such_library", "No module named 'no_such_library'"),
    "acme-hook": (offering("1 / 0"), "ZeroDivisionError"),
    "acme-typo": (offering(hook="modles"), "benchbox_modles"),
    "acme-kind": (offering("benchbox.Dataset('d', dict)"), "should return benchbox.Model"),
    "acme-accepts": (offering("benchbox.Model('a', dict, accepts='sparse')"), "accepts='sparse'"),
    "acme-task": (offering("benchbox.Model('t', dict, task='rank')"), "task='rank'"),
    "acme-requires": (offering("benchbox.Model('r', dict, requires='numpy')"), "requires='numpy'"),
    "acme-instance": (offering("benchbox.Model('i', object())"), "needs a function"),
    "acme-metric": (offering("benchbox.Metric('accuracy', max)", hook="metrics"), "built-in metric"),
    "acme-needs": (offering("benchbox.Model('needy', dict, requires=('no-such-lib',))"), "needs no-such-lib"),
    "acme-svm": (offering("benchbox.Model('svm', dict)"), "the built-in is used"),
}


def test_bad_plugins_are_named_and_harm_nothing_else(project, monkeypatch):
    for name, (source, _) in BROKEN.items():
        put_on_path(monkeypatch, install(project.folder / "site", name, source))
    lines = project("list").stdout.splitlines()
    for name, (_, cause) in BROKEN.items():
        assert any(name in line and cause in line for line in lines), name
    flags = "run", "-d", project.write_csv(), "-f", "text", "--protocol", "holdout", "--jobs", 1
    assert "acme-raises" in project(*flags, "-m", "majority").stderr
    assert [row["status"] for row in project.leaderboard()] == ["ok"]
    assert "no-such-lib" in project(*flags, "-m", "needy", status=2).stderr
    assert "boom" in project(*flags, "-m", "raises", status=2).stderr


def test_a_clash_is_the_same_in_either_order(project, monkeypatch):
    twin = offering("benchbox.Model('twin', dict)")
    sites = [install(project.folder / name, name, twin, entry_point="same") for name in ("acme-a", "acme-b")]
    listings = []
    for order in sites, sites[::-1]:
        put_on_path(monkeypatch, *order)
        listings.append(project("list", "models").stdout)
        assert "acme-a and acme-b" in project("run", "-d", "sample", "-m", "twin", status=2).stderr
    assert listings[0] == listings[1]
    assert "'twin' is claimed by acme-a and acme-b" in listings[0]
    assert "'same' is claimed by acme-a and acme-b" in listings[0]
    assert "acme-a and acme-b" in project("show", "twin", status=2).stderr


@pytest.mark.parametrize(("source", "cause"), [("raise SystemExit(1)", "SystemExit"), ("x = 1", "offers nothing")])
def test_a_bad_plugin_file_is_an_error(project, source, cause):
    assert cause in project("list", "--plugin", project.write("bad.py", source), status=2).stderr


@pytest.mark.parametrize("arguments", ["--help", "list", "show lstm", "plugin --help"])
def test_nothing_heavy_is_imported(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "benchbox", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY
