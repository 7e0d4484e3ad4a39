"""`benchbox.Results`: its tables, and how it shows itself."""

import base64
import re

import pandas as pd
import pytest

import benchbox

HOSTILE = pd.DataFrame({"name_of": ["[a] 5% & $x$ #1 {b}", "\\input x|y\n<i>--~^"], "score": [0.5, None]})


def test_the_leaderboard_is_that_of_the_file(desk):
    board, stored = desk.results.leaderboard, pd.read_csv("results/leaderboard.csv")
    assert list(board.columns) == list(stored.columns)
    assert list(board["macro_f1"]) == pytest.approx(list(stored["macro_f1"]), abs=1e-6)


def test_a_folder_without_results_says_so(tmp_path):
    with pytest.raises(benchbox.BenchboxError, match="There are no results in"):
        benchbox.Results(tmp_path).predictions()


def test_compare_gives_the_leaderboards_test(desk):
    table, board = desk.results.compare("naive-bayes", "majority").set_index("metric"), desk.results.leaderboard
    scores = board.query("split == 'validation'").set_index("model")
    assert table.loc["accuracy", "difference"] == pytest.approx(-scores["accuracy"].diff()["majority"])
    assert table.loc["macro_f1", "p_value"] == pytest.approx(scores.loc["majority", "p_vs_best"])
    assert table.attrs["verdict"] == "On macro_f1, A is better."


def test_text_stays_text_in_latex(desk):
    assert desk.results.to_latex(HOSTILE).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\hline",
        r"name\_of & score \\",
        r"\hline",
        r"{[}a{]} 5\% \& \$x\$ \#1 \{b\} & 0.5000 \\",
        r"\textbackslash{}input x\textbar{}y \textless{}i\textgreater{}-{}-\textasciitilde{}\textasciicircum{} &  \\",
        r"\hline",
        r"\end{tabular}",
    ]


def test_text_stays_text_in_markdown(desk):
    from markdown_it import MarkdownIt

    page = MarkdownIt("js-default", {"html": True}).render(desk.results.to_markdown(HOSTILE))
    cells = ["[a] 5% &amp; $x$ #1 {b}", "0.5000", "\\input x|y &lt;i&gt;--~^", ""]
    assert re.findall("<td>(.*)</td>", page) == cells
    tested = desk.results.leaderboard["macro_f1"].iloc[-1]
    assert f"| {tested:.4f} |" in desk.results.to_markdown().splitlines()[-1]


def test_a_notebook_shows_the_answer_and_the_charts(desk):
    page = desk.results._repr_html_()
    assert "The best pipeline is" in page
    images = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]*)', page)]
    assert images
    assert images == [chart._repr_svg_() for chart in desk.results.charts().values()][: len(images)]


def test_suspects_are_sought_in_the_winners_data(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = desk.results.suspects(top=5)
    assert list(found["label"]) == [desk.rows[number - 1]["Queue"] for number in found["row"]]
    assert 0 < len(found) <= 5
