"""Properties of the axes and of the escaping."""

from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchbox._utils.charts import Scale, within_reach, wrapped
from benchbox.spec.redaction import shareable_message, shareable_selector, without_long_quotations
from benchbox.views.markdown import escaped

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=5), st.booleans())
def test_a_scale_holds_its_values_and_has_a_few_distinct_labels(values, logarithmic):
    scale = Scale.over(values, 0, 400, logarithmic)
    labels = scale.labels()
    assert all(0 <= position <= 400 for position in [*map(scale, values), *labels])
    assert 2 <= len(set(labels.values())) == len(labels) <= 7


@seeded
@given(st.text("aW1 ,[]=語", max_size=200), st.integers(60, 400))
def test_a_wrapped_label_loses_nothing_and_fits(label, room):
    lines = wrapped(label, room)
    assert "".join(lines) == label
    assert all(len(line.rstrip()) * 6 <= room for line in lines)


@pytest.mark.parametrize(
    ("scores", "interval", "held"),
    [
        ([0.89, 0.88, 0.77, 0.001, 0.0], 0.03, 3),
        ([0.89, 0.88, 0.30], 0.2, 3),  # The intervals are wide enough as it is.
        ([0.89, 0.87, 0.85], 0.001, 3),  # None is far behind.
        ([1.2, 1.3, 9.0], 0.1, 2),
    ],
)
def test_only_scores_far_behind_leave_the_scale(scores, interval, held):
    assert within_reach(scores, interval) == held


@seeded
@given(st.text("ab1 _*`[]()<>&#|\\~!:;/@$\n", min_size=1))
def test_escaped_text_renders_as_itself_in_a_markdown_table(text):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(f"| h |\n| --- |\n| {escaped(text)} |")
    cell = page.partition("<td>")[2].rpartition("</td>")[0]
    assert "<" not in cell
    assert unescape(cell) == " ".join(text.split())


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("/home/ann/My Files/a.csv[label=Queue]", "a.csv[label=Queue]"),
        ("data/a.csv[groups=/home/ann/g.csv]", "data/a.csv[groups=g.csv]"),
        ("search[model=mine[weights=/home/ann/w.bin]]", "search[model=mine[weights=w.bin]]"),
        ("minilm[name=Xenova/all-MiniLM-L6-v2]", "minilm[name=Xenova/all-MiniLM-L6-v2]"),
        ("split[on='/']", "split[on='/']"),
    ],
)
def test_a_selector_loses_only_this_machines_folders(project, given, shown):
    assert shareable_selector(given) == shown


def test_a_message_keeps_names_and_addresses():
    message = "It's not 'svm' that can't read /home/ann/a.csv, or https://example.org/a/b.csv: 'a text of five words'"
    shown = "It's not 'svm' that can't read a.csv, or https://example.org/a/b.csv: '…'"
    assert shareable_message(without_long_quotations(message)) == shown
