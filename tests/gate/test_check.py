"""The rules of the gate, on leaderboards written for the purpose."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from benchbox import BenchboxError
from benchbox.cli import app
from benchbox.spreadsheet import write_rows

pytestmark = pytest.mark.usefixtures("project")
BASELINE = Path("baseline.csv")
examples = settings(
    derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def row(model="svm", accuracy=0.8, margin=0.05, **changes):
    cells = {"id": f"r-{model}", "study": "s", "dataset": "d", "preprocessor": "raw", "featuriser": "tfidf"}
    cells |= {"model": model, "seed": 0, "split": "test", "status": "ok", "protocol": "holdout", "n_eval": 200}
    cells |= {"metric": "accuracy", "accuracy": accuracy, "accuracy_low": 0.8 - margin, "accuracy_high": 0.8 + margin}
    cells |= {"f1": 0.7, "f1_low": 0.6, "f1_high": 0.8, "fit_s": 1.0, "data_fingerprint": "abc", "latest": True}
    return cells | changes


def save(rows, name="now.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, list(dict.fromkeys(column for each in [row(), *rows] for column in each)), rows)


def check(rows, *flags):
    save(rows)
    arguments = ["check", "--baseline", str(BASELINE), "--out", "now.csv", *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def accept(rows, *flags):
    assert check(rows, "--update", *flags).exit_code == 0


@pytest.fixture(params=["updated", "copied"])
def baseline(request):
    return accept if request.param == "updated" else lambda rows: save(rows, BASELINE)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"accuracy": 0.79}, "accuracy 0.8000 to 0.7900"),
        ({"accuracy": 0.9, "f1": 0.69}, "f1 0.7000 to 0.6900"),
        ({"accuracy": 0.79, "epochs": 5}, "regressed"),
        ({"accuracy": "nan"}, "not a number"),
        ({"accuracy": "inf"}, "not a number"),
        ({"accuracy": None}, "not a number"),
        ({"status": "failed", "error": "It broke."}, "It broke."),
        ({"status": "timeout"}, "timeout"),
        ({"status": "skipped"}, "skipped"),
        ({"latest": False}, "left over"),
        ({"latest": "FALSE"}, "left over"),
        ({"id": "another"}, "missing"),
        ({"data_fingerprint": "xyz"}, "data changed"),
        ({"protocol": "select"}, "data changed"),
        ({"n_eval": 100}, "data changed"),
    ],
)
def test_one_bad_row_fails_and_is_named(baseline, changes, said):
    baseline([row(), row("other")])
    done = check([row(**changes), row("other")])
    assert done.exit_code == 1
    assert any("r-svm" in line and said in line for line in done.output.splitlines())
    assert "r-other" not in done.output


def test_improvements_new_rows_and_leftovers_pass(baseline):
    baseline([row(), row("edge"), row("unfit", status="skipped"), row("old", latest=False)])
    done = check([row(accuracy=0.9, fit_s=99.0), row("edge", 0.795), row("added"), row("old", 0.1, latest=False)])
    assert done.exit_code == 0
    assert "Rows: 1 improved, 1 new, 1 ok. Leftover rows ignored: 1." in done.output


def test_the_same_data_under_another_path_is_still_judged(baseline):
    baseline([row()])
    assert check([row(id="moved", dataset="../d")]).exit_code == 0
    assert "regressed" in check([row(id="moved", dataset="../d", accuracy=0.7)]).output
    assert "missing" in check([row(id="moved", dataset="../d", data_fingerprint="xyz")]).output


def test_changed_data_and_an_update_both_show_the_scores():
    accept([row()])
    assert "accuracy 0.800000 to 0.450000" in check([row(accuracy=0.45, data_fingerprint="xyz")]).output
    assert "accuracy 0.8000 to 0.4500" in check([row(accuracy=0.45)], "--update").output


def test_a_tolerance_in_points_is_refused():
    accept([row()])
    with pytest.raises(BenchboxError, match=r"5 points would be 0\.05"):
        check([row(accuracy=0.1)], "--tolerance", "5")


def test_comparing_nothing_fails():
    save([], BASELINE)
    done = check([row()], "--junit", "gate.xml")
    assert (done.exit_code, "Nothing was compared" in done.output) == (1, True)
    assert ElementTree.parse("gate.xml").find("testsuite").get("failures") == "1"


@examples
@given(before=st.integers(0, 1000), now=st.integers(0, 1000), allowed=st.integers(0, 300), lower=st.booleans())
def test_it_fails_just_when_the_loss_exceeds_the_tolerance(before, now, allowed, lower):
    accept([row(accuracy=before / 1000, lower_is_better="accuracy" * lower)], "--tolerance", str(allowed / 1000))
    loss = now - before if lower else before - now
    assert check([row(accuracy=now / 1000)]).exit_code == (loss > allowed)


@pytest.mark.parametrize(
    ("margin", "now", "status"), [(0.06, 0.69, 0), (0.06, 0.67, 1), (0.002, 0.785, 0), (0.002, 0.77, 1)]
)
def test_neural_rows_get_room_by_their_interval(baseline, margin, now, status):
    baseline([row(margin=margin, epochs=4)])
    assert check([row(accuracy=now, epochs=6)]).exit_code == status


@pytest.mark.parametrize(("score", "status"), [(0.798, 0), (0.78, 1)])
def test_a_new_winner_is_held_to_the_old_winners_score(baseline, score, status):
    baseline([row(protocol="select")])
    done = check([row(protocol="select", latest=False), row("net", score, protocol="select", epochs=3)])
    assert done.exit_code == status
    assert "replaces raw · tfidf · svm" in done.output


@pytest.mark.parametrize("changes", [{"seed": 1}, {"study": "t"}, {"split": "validation"}, {"protocol": "holdout"}])
def test_no_other_row_stands_in_for_the_winner(changes):
    accept([row(protocol="select")])
    assert "1 missing" in check([row("net", **{"protocol": "select"} | changes)]).output


def test_the_narrowest_tolerance_wins_and_survives_updates():
    rows = [row("svm[C=1]"), row("svm[C=2]"), row("search[model=svm]"), row("tree")]
    rules = ["0.3", "accuracy=0.2", "svm:*=0.1", "svm[C=2]:accuracy=0.01"]
    accept(rows, *(f"--tolerance={rule}" for rule in rules))
    accept(rows)
    for at, allowed in enumerate([0.1, 0.01, 0.1, 0.2]):
        for excess in 0, 1:
            worse = rows[at] | {"accuracy": 0.8 - allowed - excess / 1000}
            assert check([*rows[:at], worse, *rows[at + 1 :]]).exit_code == excess
    assert check([*rows[:3], row("tree", 0.7)], "--tolerance", "accuracy=0.05").exit_code == 1


@pytest.mark.parametrize("rule", ["nan", "-1", "accuracy=", "acuracy=0.1", "svm=0.1", "smv:*=0.1"])
def test_a_bad_tolerance_is_refused(rule):
    with pytest.raises(BenchboxError, match=r"tolerance is a number|Unknown"):
        accept([row()], f"--tolerance={rule}")


def test_an_update_changes_only_the_lines_that_moved():
    accept([row("a"), row("b")])
    before = BASELINE.read_text().splitlines()
    done = check([row("b", 0.9), row("a", fit_s=7.0)], "--update")
    assert "0 added, 1 changed, 0 removed" in done.output
    assert [old == new for old, new in zip(before, BASELINE.read_text().splitlines(), strict=True)] == [1, 1, 0]


@pytest.mark.parametrize("rows", [[], [row(), row("b", status="failed")], [row(accuracy="nan")], [row(latest=False)]])
def test_an_update_refuses_bad_results(rows):
    accept([row()])
    before = BASELINE.read_bytes()
    with pytest.raises(BenchboxError, match="not written"):
        accept(rows)
    assert BASELINE.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text.replace(",1\n", ",2\n"), "later Benchbox"),
        (lambda text: text.replace("0.700000", "nan"), "not a number"),
        (lambda text: text.replace("0.800000", ""), "not a number"),
        (lambda text: text + text.splitlines()[1], "repeat"),
        (lambda text: text + "<<<<<<< HEAD\n", "has status"),
        (lambda text: "text,label\nhello,a\n", "not a baseline"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--update"]])
def test_a_damaged_baseline_is_neither_used_nor_overwritten(damage, said, flags):
    accept([row()])
    BASELINE.write_text(damage(BASELINE.read_text()))
    with pytest.raises(BenchboxError, match=said):
        check([row()], *flags)


def test_a_baseline_saved_by_a_spreadsheet_still_gates():
    accept([row()], "--tolerance", "0.05")
    text = BASELINE.read_text().replace(",", ";").replace("0.", "0,").replace("\n", "\r\n")
    text = text.replace(";200;", ";200,0;") + "  \r\n"
    BASELINE.write_bytes(text.encode("utf-8-sig"))
    assert [check([row(accuracy=score)]).exit_code for score in (0.76, 0.74)] == [0, 1]


@examples
@given(st.lists(st.sampled_from([*"`|\\*_&\n\x1b<", "<b>x</b>", "[a](b)", "]]>", "@me", "é"]), max_size=8).map("".join))
def test_users_text_stays_text_in_reports(error):
    accept([row()])
    Path("gate.md").write_text("Earlier.\n\n")
    done = check([row(status="failed", error=f"a{error}z")], "--markdown", "gate.md", "--junit", "gate.xml")
    assert "\x1b" not in done.output
    shown = f"a{error}z".replace("\n", " ").replace("\x1b", " ")
    assert ElementTree.parse("gate.xml").find(".//failure").get("message") == f"failed: {shown}"
    blocks = MarkdownIt().enable("table").parse(Path("gate.md").read_text(encoding="utf-8"))
    first, *_, last = (block.children for block in blocks if block.children)
    assert first[0].content == "Earlier."
    assert [(each.type, each.content.replace("\\", "")) for each in last] == [("code_inline", shown.replace("\\", ""))]
