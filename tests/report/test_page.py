"""The report in headless Chromium. `visit` checks every test for network requests and logged errors."""

import re
from dataclasses import replace
from datetime import datetime
from itertools import combinations

import numpy as np
import pypdfium2
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from benchbox.results.folder import ResultsFolder
from benchbox.views.report import write_report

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
    assert named[: 2 + len(ties)] == [tested["id"], best["id"], *ties]
    assert comparison.locator("b").all_inner_texts() == [f"{float(tested['macro_f1']):.4f}"]
    assert cells(page, ".leaders")[0][1] == f"{float(best['macro_f1']):.4f}"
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
    names = page.locator("#rows a").all_inner_texts()
    assert (names[0], names[-1]) == ("clumsy", "two-groups")


def test_it_filters_by_words_and_by_menu(finished, visit):
    page, rows = visit(finished), finished.leaderboard()
    page.fill("#filter", "Porter bayes")
    wanted = {row["id"] for row in rows if row["preprocessor"] == "porter" and "bayes" in row["model"]}
    assert set(ids(page)) == wanted != set()
    assert page.locator("#rows button:text-is('NMI')").is_hidden()
    page.fill("#filter", "")
    page.select_option("[name=split]", "all")
    assert set(ids(page)) == {row["id"] for row in rows if row["split"] == "all"}
    assert page.inner_text(".filters output") == f"2 of {len(rows)} rows"


def test_a_rows_matrix_and_class_scores_are_scikit_learns(finished, visit):
    page = visit(finished)
    row = open_row(page, finished, model="stepwise", split="validation")
    result = ResultsFolder(finished.folder / "results").find(row["id"]).result
    true, predicted = (np.array([*result.details["class_counts"]])[result.arrays[key]] for key in ("true", "predicted"))
    names = page.locator("#classes bdi").all_text_contents()
    precision, recall, f1, support = precision_recall_fscore_support(true, predicted, labels=names)
    shown = np.array([line[1:] for line in cells(page, "#classes")], float)
    assert shown == pytest.approx(np.column_stack([f1, precision, recall, support]), abs=6e-4)
    percentages = np.array([[cell or 0 for cell in line[1:]] for line in cells(page, "#confusion")], float)
    assert percentages == pytest.approx(
        100 * confusion_matrix(true, predicted, labels=names, normalize="true"), abs=0.5
    )
    assert cells(page, "#history") == [["1", "1.0000"], ["2", "0.5000"], ["3", "nan"]]


def test_users_text_stays_text(finished, visit):
    page = visit(finished)
    open_row(page, finished, model="majority")
    assert {line[0] for line in cells(page, "#confusion")} == {"<b>x</b>", "</script><img src=x>", "tech & co"}
    assert page.locator("#classes .badge:text-is('never predicted')").count() == 2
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
    page.click(".close button")
    open_row(page, copied, model="two-groups")
    clusters = cells(page, "#clusters")
    assert sum(int(line[1]) for line in clusters) == 300
    assert all(line[4] for line in clusters)


def in_view(locator):
    """Whether all of an element is on the screen, with nothing over it."""
    return locator.evaluate(
        """each => {
            const { left, right, top, bottom } = each.getBoundingClientRect();
            const middle = (top + bottom) / 2;
            return [left + 2, right - 2].every(x => each.contains(document.elementFromPoint(x, middle)));
        }"""
    )


def open_winner(page):
    page.locator(".winner a").first.click()
    return page.locator(".winner a").first.get_attribute("data-row")


def figure(page, kind):
    return page.locator(f"svg[data-figure$='csv-{kind}']").first


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def test_the_first_screen_has_the_best_of_all_runs_with_its_margin_date_and_meaning(guess, visit):
    guess(0.05, 0.2)
    project = guess(0.35)
    best, second, _ = (row for row in project.leaderboard() if row["split"] == "validation")
    tested = next(row for row in project.leaderboard() if row["split"] == "test" and row["model"] == best["model"])
    page = visit(project)
    assert page.inner_text(".winner") == "raw · text · guesser[errors=0.05] from an earlier run"
    assert page.inner_text(".score b") == f"{float(tested['macro_f1']):.4f}"
    margin = float(best["macro_f1"]) - float(second["macro_f1"])
    assert f"leads raw · text · guesser[errors=0.2] by {margin:.4f}" in page.inner_text(".verdict")
    assert "This run's best, raw · text · guesser[errors=0.35]" in page.inner_text(".verdict")
    assert "test rows have been used twice" in page.inner_text("#best")
    assert page.inner_text(".meaning") == "macro-F1: The mean of the classes' F1 scores."
    written = datetime.fromtimestamp((project.folder / "results/studies/custom.json").stat().st_mtime)
    assert abs(written - datetime.strptime(page.inner_text("time"), "%d %B %Y")).days <= 1
    assert all(in_view(page.locator(each)) for each in (".winner", ".verdict", ".meaning", "time", ".runner-up"))


def test_pipelines_that_met_on_several_datasets_are_ranked_across_them(wide, visit):
    page = visit(wide)
    first, *_, last = cells(page, ".standings")
    assert "errors=0.1," in first[0]
    assert (last[0], last[1], last[3:]) == ("raw · text · majority", "20.00", ["0", "0", "2"])
    assert page.locator("#best h3 a").all_inner_texts() == ["april/tickets.csv", "may/tickets.csv"]
    assert "a_long_option_that_comes_first=1" in page.inner_text("#best")


def test_the_address_holds_the_row_the_filters_and_the_order(wide, visit):
    page = visit(wide)

    def view():
        controls = page.input_value("#filter"), page.input_value("[name=dataset]")
        return *controls, ids(page), page.locator("dialog[open] h2").all_inner_texts()

    steps = [
        lambda: page.select_option("[name=dataset]", "may/tickets.csv"),
        lambda: page.locator("#filter").press_sequentially("=0.2"),
        lambda: page.click("#rows th button:text-is('macro-F1')", click_count=1),
        lambda: page.locator(f"{VISIBLE} a").first.click(),
    ]
    views = [view()]
    for step in steps:
        step()
        views.append(view())
    assert 1 < len(views[2][2]) < len(views[1][2]) < len(views[0][2])
    assert views[-1][3]
    page.reload()
    assert view() == views[-1]
    for expected in views[-2::-1]:
        page.go_back()
        assert view() == expected
    for expected in views[1:]:
        page.go_forward()
        assert view() == expected
    page.keyboard.press("Escape")
    page.click("#rows th button:text-is('macro-F1')")
    page.click("nav a:text-is('Leaderboard')")
    sent, expected = page.url, view()
    assert expected[2] != views[-1][2]
    page.goto("about:blank")
    page.goto(sent)
    assert view() == expected
    assert in_view(page.locator("#filter"))


def test_an_address_from_another_report_does_no_harm(wide, visit):
    page = visit(wide, "#row=constructor&dataset=gone.csv&sort=-nothing")
    assert "No such row" in page.inner_text("dialog")
    page.keyboard.press("Escape")
    assert len(ids(page)) == len(wide.leaderboard())


@pytest.mark.parametrize("width", [360, 1920])
def test_the_worst_classes_come_first_under_headings_that_stay(wide, visit, width):
    page = visit(wide, width=width)
    result = ResultsFolder(wide.folder / "results").find(open_winner(page)).result
    classes = np.array([*result.details["class_counts"]])
    true, predicted = classes[result.arrays["true"]], classes[result.arrays["predicted"]]
    names = page.locator("#classes bdi").all_text_contents()
    f1 = precision_recall_fscore_support(true, predicted, labels=names, zero_division=0)[2]
    assert len(names) == 77
    assert list(f1) == pytest.approx(sorted(f1))
    assert page.locator("#confusion tbody th").all_text_contents() == names
    worst = page.locator("#classes tbody tr").first
    assert f"taken for {predicted[(true == names[0]) & (predicted != true)][0]}" in worst.inner_text()
    worst.scroll_into_view_if_needed()
    assert all(map(in_view, worst.locator("td > *, td + td").all()))
    page.locator("#classes").evaluate("table => table.parentNode.scrollIntoView({block: 'center'})")
    page.locator("#classes").evaluate("table => table.parentNode.scrollTop = 1e6")
    assert all(map(in_view, page.locator("#classes th").all()))
    page.click("#classes button:text-is('class')")
    assert page.locator("#classes bdi").all_text_contents() == sorted(names)


def printed(page):
    """The text of each sheet, without spaces. What is clipped or off the paper is not in it."""
    sheets = pypdfium2.PdfDocument(page.pdf(format="A4", prefer_css_page_size=True))
    return [re.sub(r"\s", "", sheet.get_textpage().get_text_bounded()) for sheet in sheets]


def test_paper_has_every_row_and_column_and_nothing_folded(wide, visit):
    page = visit(wide)
    lines = page.locator("#rows tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('td[data-value]:not(.text)')].map(cell => cell.textContent))"
    )
    sheets = printed(page)
    assert len(lines) > 40
    assert f"{len(lines)}of{len(lines)}rows" in "".join(sheets)
    for numbers in lines:
        assert any("".join(numbers).replace(" ", "") in sheet for sheet in sheets)
    assert sum("pvsbest" in sheet for sheet in sheets) > 1
    assert "".join(sheets).count("Conflictinglabels") == 2
    assert page.locator("#datasets details[open]").count() == 0


def test_an_open_row_is_printed_whole(wide, visit):
    page = visit(wide)
    open_winner(page)
    text = "".join(printed(page))
    for name in page.locator("#classes bdi").all_text_contents():
        assert text.count(name) >= 3  # In its line, and on both sides of the matrix.
    assert all(quote.split()[-1] in text for quote in page.locator("#mistakes q").all_text_contents())
    assert "Leaderboard" not in text


def test_ties_can_be_picked_out(wide, visit):
    page = visit(wide)
    page.check("[name=ties]")
    wanted = {row["id"] for row in wide.leaderboard() if float(row["p_vs_best"] or 1) >= 0.05}
    assert set(ids(page)) == wanted
    assert 4 < len(wanted) < 20


def test_a_pipelines_name_stays_in_view_on_a_phone(wide, visit):
    page = visit(wide, "#at=leaderboard", width=360)
    page.eval_on_selector("#leaderboard .scrolling", "each => each.scrollLeft = 1e6")
    first = page.locator(VISIBLE).first
    assert in_view(first.locator("td").first)
    assert in_view(first.locator("td").last)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_command_can_be_copied(wide, visit):
    page = visit(wide)
    open_winner(page)
    command = page.inner_text("#command")
    page.click("button:text-is('Copy')")
    page.keyboard.press("Escape")
    page.press("#filter", "ControlOrMeta+v")
    assert page.input_value("#filter") == command
    assert command.startswith("benchbox run -d april/tickets.csv ")


def test_a_long_mistake_can_be_read_to_its_end_and_found_in_the_file(wide, visit):
    page = visit(wide)
    open_winner(page)
    mistake = page.locator("#mistakes li").first
    row = int(re.match(r"Row (\d+)", mistake.inner_text())[1])
    text = (wide.folder / "april/tickets.csv").read_text().splitlines()[row].partition(",")[0]
    assert len(mistake.locator("q").inner_text()) <= 400 < len(text)
    mistake.locator("button").click()
    assert mistake.locator("q").inner_text() == text


@pytest.mark.parametrize("kind", ["frontier", "frontier-latency"])
def test_every_point_of_a_frontier_is_named_without_hovering(wide, visit, kind):
    chart = figure(visit(wide, width=360), kind)
    numbers = chart.locator(".number")
    assert numbers.count() == chart.locator("circle, polygon").count() == 20
    for a, b in combinations(boxes(numbers), 2):
        assert abs(a["x"] - b["x"]) >= min(a["width"], b["width"]) or abs(a["y"] - b["y"]) > 0.6 * a["height"]
    key = re.findall(r"\|(\d+)\|[^|]+\|(raw · text · [^|]+)", "|".join(chart.locator("text").all_text_contents()))
    assert [number for number, _ in key] == numbers.all_text_contents()
    assert len({name for _, name in key}) == 20


def test_the_frontier_is_what_nothing_as_good_undercuts(finished, visit):
    rows = [row for row in finished.leaderboard() if row["split"] == "validation" and row["status"] == "ok"]
    points = [(float(row["macro_f1"]), float(row["fit_s"])) for row in rows]
    expected = [
        str(number)
        for number, (score, cost) in enumerate(points, 1)
        if not any(other >= score and spent < cost for other, spent in points)
    ]
    assert figure(visit(finished), "frontier").locator(".number.strong").all_text_contents() == expected


def test_labels_are_whole_and_majority_does_not_squeeze_the_intervals(wide, visit):
    chart = figure(visit(wide), "scores")
    labels = chart.locator("text").all_text_contents()
    assert len({label for label in labels if label.startswith("raw")}) == 20
    [frame] = boxes(chart)
    assert all(box["right"] <= frame["right"] for box in boxes(chart.locator("text")))
    assert min(box["width"] for box in boxes(chart.locator(".bar"))) > frame["width"] / 8
    assert chart.locator("polygon").count() == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_two_curves_look_alike(wide, visit, scheme):
    page = visit(wide)
    page.emulate_media(color_scheme=scheme)
    styles = figure(page, "training-loss").locator(".curve")
    found = styles.evaluate_all("all => all.map(getComputedStyle).map(each => [each.stroke, each.strokeDasharray])")
    colours = [np.array(re.findall(r"\d+", colour), int) for colour in {colour for colour, _ in found}]
    assert len(colours) == len({dashes for _, dashes in found}) == 8
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours, 2)) > 60


def test_the_latency_chart_reaches_the_rows_own_tail(finished, visit):
    row = next(row for row in finished.leaderboard() if row["model"] == "cosine-brute")
    shown = re.search(
        r"([\d.]+) to ([\d.]+) ms", "|".join(figure(visit(finished), "latency").locator("text").all_text_contents())
    )
    expected = [float(row[name]) for name in ("latency_median_ms", "latency_p99_ms")]
    assert list(map(float, shown.groups())) == pytest.approx(expected, rel=0.01)


def test_a_thousand_classes_make_a_small_page(guess, visit):
    project = guess(*(step / 100 for step in range(10, 16)), classes=1000, each=8)
    assert (project.folder / "results/report.html").stat().st_size < 300_000
    page = visit(project)
    open_winner(page)
    assert page.locator("#classes tbody tr").count() == 1000
    page.keyboard.press("Escape")
    open_row(page, project, model="guesser[errors=0.15]")
    assert "The 100 worst of 1,000 classes" in page.inner_text("dialog")


def test_the_winner_has_its_tasks_line_charts(wide, visit):
    page = visit(wide)
    for kind in "precision-recall", "reliability":
        assert "test rows: raw · text · guesser[errors=0.1," in figure(page, kind).get_attribute("aria-label")
    diagonal = figure(page, "reliability").locator(".curve").first.get_attribute("points")
    (left, low), (right, high) = (map(float, point.split(",")) for point in diagonal.split())
    [dot] = figure(page, "reliability").locator("circle").all()
    claimed = (float(dot.get_attribute("cx")) - left) / (right - left)
    measured = (float(dot.get_attribute("cy")) - low) / (high - low)
    tested = ResultsFolder(wide.folder / "results").find(open_winner(page))
    assert (claimed, measured) == pytest.approx((0.9 + 0.1 / 77, tested.scores["accuracy"].value), abs=0.002)


def test_an_unranked_row_never_leads_and_no_answer_is_no_class(copied, visit):
    folder = ResultsFolder("results")
    best = next(record for record in folder.records() if record.identity.split == "validation")
    result = best.result
    predicted = np.where(result.arrays["true"] == 0, -1, result.arrays["true"])
    changed = replace(
        result, columns=result.columns | {"ranked": False}, arrays=result.arrays | {"predicted": predicted}
    )
    folder.add(replace(best, result=changed))
    write_report(folder)
    page = visit(copied, f"#row={best.id}")
    assert "taken for (no answer)\xa0(100%)" in cells(page, "#classes")[0][0]
    assert [line[1] for line in cells(page, "#classes")] == ["0.000", "1.000", "1.000"]
    assert page.locator(f"#best [data-row={best.id}]").count() == 0
    assert page.get_attribute(f"[data-id={best.id}]", "data-mark") == "not ranked"
