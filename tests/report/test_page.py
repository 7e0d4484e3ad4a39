"""The report in headless Chromium. `visit` checks every test for network requests and logged errors."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from benchbox.results.folder import ResultsFolder

VISIBLE = "#rows tbody tr:visible"


def ids(page):
    return page.locator(VISIBLE).evaluate_all("rows => rows.map(row => row.dataset.id)")


def cells(page, table):
    return page.locator(f"{table} tbody tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")


def open_row(page, project, **wanted):
    row = next(row for row in project.leaderboard() if wanted.items() <= row.items())
    page.click(f"#rows [data-row={row['id']}]")
    return row


def test_it_opens_with_the_best_its_ties_its_test_and_the_claims(finished, visit):
    page, rows = visit(finished), finished.leaderboard()
    best, *others = (row for row in rows if row["split"] == "validation" and row["status"] == "ok")
    tested = next(row for row in rows if row["split"] == "test" and not row["shots"])
    ties = [row["id"] for row in others if float(row["p_vs_best"]) >= 0.05]
    comparison = page.locator("#best .comparison").first
    assert 0 < len(ties) < len(others)
    named = comparison.locator("[data-row]").evaluate_all("all => all.map(each => each.dataset.row)")
    assert named == [best["id"], tested["id"], *ties]
    assert comparison.locator("b").all_inner_texts() == [f"{float(tested['macro_f1']):.4f}"]
    assert f"validation rows, with {float(best['macro_f1']):.4f}" in comparison.inner_text()
    assert cells(page, ".claims")[0][1] == "1.0000"
    assert page.inner_text(".claims .badge") == "inconsistent"
    assert page.locator("#best .stand-in").is_visible()
    assert page.locator("#rows .stand-in").count() == len(rows)


def test_it_sorts_both_ways_with_empty_cells_last(finished, visit):
    page, accuracy = visit(finished), {row["id"]: row["accuracy"] for row in finished.leaderboard()}
    scored = sorted(filter(None, accuracy.values()), key=float)
    for expected in scored[::-1], scored:
        page.click("#rows button:text-is('accuracy')")
        assert [accuracy[each] for each in ids(page)] == expected + [""] * (len(accuracy) - len(scored))
    page.click("#rows button:text-is('pipeline')")
    names = page.locator("#rows .link").all_inner_texts()
    assert (names[0], names[-1]) == ("clumsy", "two-groups")


def test_it_filters_by_words_and_by_menu(finished, visit):
    page, rows = visit(finished), finished.leaderboard()
    page.fill("#filter", "Porter bayes")
    wanted = {row["id"] for row in rows if row["preprocessor"] == "porter" and "bayes" in row["model"]}
    assert set(ids(page)) == wanted != set()
    assert page.locator("#rows button:text-is('NMI')").is_hidden()
    page.fill("#filter", "")
    page.select_option("[data-column=split]", "all")
    assert set(ids(page)) == {row["id"] for row in rows if row["split"] == "all"}
    assert page.inner_text(".filters output") == f"2 of {len(rows)} rows"


def test_a_rows_matrix_and_class_scores_are_scikit_learns(finished, visit):
    page = visit(finished)
    row = open_row(page, finished, model="stepwise", split="validation")
    result = ResultsFolder(finished.folder / "results").find(row["id"]).result
    true, predicted = (np.array([*result.details["class_counts"]])[result.arrays[key]] for key in ("true", "predicted"))
    names = [line[0] for line in cells(page, "#classes")]
    precision, recall, f1, support = precision_recall_fscore_support(true, predicted, labels=names)
    shown = np.array([line[1:] for line in cells(page, "#classes")], float)
    assert shown == pytest.approx(np.column_stack([support, precision, recall, f1]), abs=6e-4)
    percentages = np.array([[cell or 0 for cell in line[1:]] for line in cells(page, "#confusion")], float)
    assert percentages == pytest.approx(
        100 * confusion_matrix(true, predicted, labels=names, normalize="true"), abs=0.5
    )
    assert cells(page, "#history") == [["1", "1.0000"], ["2", "0.5000"], ["3", "nan"]]


def test_users_text_stays_text(finished, visit):
    page = visit(finished)
    open_row(page, finished, model="majority")
    assert {line[0] for line in cells(page, "#confusion")} == {"<b>x</b>", "</script><img src=x>", "tech & co"}
    text = page.text_content("main")
    for written in "<b>x</b>", "<u>bad</u>", "<em>Mine</em>", "<s>perfect</s>", "it's <i>a|b.csv":
        assert written in text
    assert page.locator("img, u, em, s, b:text-is('x')").count() == 0


def test_every_row_opens_and_nothing_overflows_a_phone(finished, visit):
    page = visit(finished)
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for row in finished.leaderboard():
        page.dispatch_event(f"#rows [data-row={row['id']}]", "click")
        assert row["id"] in page.inner_text("dialog")
        assert page.eval_on_selector("dialog", "each => each.scrollWidth") <= 360
        page.keyboard.press("Escape")


def test_examples_are_the_most_confident_mistakes(finished, copied, visit):
    assert "holds corpus text" in copied("report", "--examples").stdout
    page = visit(copied)
    row = open_row(page, copied, model="stepwise", split="validation")
    with np.load(copied.folder / f"results/records/{row['id']}.npz") as record:
        wrong = record["true"] != record["predicted"]
        by_confidence = sorted(zip(-record["class_scores"][wrong].max(axis=1), record["rows"][wrong], strict=True))
    shown = [text.split()[-1] for text in page.locator("#mistakes q").all_text_contents()]
    assert shown == [f"item{number}" for _, number in by_confidence[:10]] != []
    page.click("dialog form button")
    open_row(page, copied, model="two-groups")
    clusters = cells(page, "#clusters")
    assert sum(int(line[1]) for line in clusters) == 300
    assert all(line[4] for line in clusters)
