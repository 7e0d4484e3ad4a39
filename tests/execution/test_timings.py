import time

from benchbox.engine.executor import executing
from benchbox.engine.stage import Stage
from execution.rig import trick

ELSEWHERE = """
    import platform, benchbox

    platform.node = lambda: "another-machine"

    @benchbox.hookimpl
    def benchbox_preprocessors():
        return [benchbox.Preprocessor("unused", lambda: list)]
"""


def test_an_exclusive_stage_runs_alone():
    def span(folder, **inputs):
        start = time.time()
        time.sleep(0.2)
        return {"start": start, "end": time.time()}

    first = Stage("first", "first", span)
    alone = [Stage("alone", f"alone{n}", span, {"first": first}, cost=9, exclusive=True) for n in range(2)]
    others = [Stage("other", f"other{n}", span, {"first": first}) for n in range(3)]
    others.append(Stage("last", "last", span, {"alone": alone[0]}))
    with executing(jobs=3) as executor:
        spans = {stage: executor.outcomes[stage.key].entry.facts for stage in executor.run([*alone, *others])}
    assert len(spans) == 6
    for stage in alone:
        own = spans[stage]
        assert all(each is own or each["end"] <= own["start"] or own["end"] <= each["start"] for each in spans.values())


def test_a_cached_run_gives_the_same_leaderboard_and_fresh_measures_again(rig):
    models = trick("dawdle", [1, 2])
    rig.run(models)
    first = rig.project.leaderboard()
    rig.run(models, flags=["--out", "again"])
    assert rig.project.leaderboard("again") == first
    assert len(rig.events("start")) == 2
    rig.run(models, flags=["--fresh"])
    assert len(rig.events("start")) == 4
    assert rig.scores() == rig.scores("again")
    assert [row["fit_s"] for row in rig.project.leaderboard()] != [row["fit_s"] for row in first]


def test_a_latency_is_reused_only_on_its_own_machine(rig):
    def measured(*flags):
        rig.project("run", "-d", "data.csv", "-p", "raw", "-f", "tfidf", "-m", "cosine-brute", *flags)
        [row] = rig.project.leaderboard()
        return row["fit_s"], [row[f"latency_{kind}_ms"] for kind in ("mean", "min", "max")]

    fit, latency = measured()
    moved_fit, moved_latency = measured("--plugin", rig.project.write("elsewhere.py", ELSEWHERE))
    assert moved_fit == fit
    assert moved_latency != latency
    assert measured() == (fit, latency)
