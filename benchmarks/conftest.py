"""Runs each piece of work on every side, checks that the answers agree, and prints the ratios."""

import os
from collections import defaultdict

import pytest

import benchbox
from benchbox.study.single import load_table

# The peer gets TensorFlow's own default, which Benchbox would otherwise turn off for the whole process.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

OURS = "benchbox"
SECONDS = defaultdict(dict)
SCORES = defaultdict(dict)
FIRST_ANSWERS = {}


@pytest.fixture
def race(benchmark):
    def run(work, side, function, *, agree=None, score=None, rounds=3, **options):
        """Time one side. `agree` compares its answer with that of the side which ran first, and `score` rates it."""
        benchmark.group, benchmark.name = work, side
        answer = benchmark.pedantic(function, rounds=rounds, **options)
        SECONDS[work][side] = benchmark.stats.stats.median
        if score:
            SCORES[work][side] = score(answer)
        if agree and work in FIRST_ANSWERS:
            assert agree(FIRST_ANSWERS[work], answer), (FIRST_ANSWERS[work], answer)
        elif agree:
            FIRST_ANSWERS[work] = answer
        return answer

    return run


@pytest.fixture(scope="session")
def corpus():
    def columns(selector, *names):
        try:
            with load_table(selector) as table:
                return [table.strings(name) for name in names]
        except benchbox.Unavailable as reason:
            pytest.skip(str(reason))

    return columns


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("how many times faster Benchbox is, by median")
    for work, sides in SECONDS.items():
        for peer in (side for side in sides if side != OURS and OURS in sides):
            times = f"{sides[OURS]:.3g} s against {sides[peer]:.3g} s"
            if work in SCORES:
                times += f"; scores {SCORES[work][OURS]:.3f} against {SCORES[work][peer]:.3f}"
            terminalreporter.write_line(f"{sides[peer] / sides[OURS]:8.1f}x  {work}: {peer} ({times})")
    terminalreporter.section("seconds at each size")
    for work, sides in SECONDS.items():
        if OURS not in sides:
            terminalreporter.write_line(
                f"{work}: " + ", ".join(f"{took:.2f} for {size}" for size, took in sides.items())
            )
