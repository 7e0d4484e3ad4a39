"""Side columns: how they are named and read, what they do to fingerprints, and when one gives the label away."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import benchbox
from benchbox import BenchboxError
from benchbox.data.side_columns import Column
from benchbox.pipeline.evaluator import Target
from benchbox.pipeline.giveaways import describe_columns, giveaways
from benchbox.pipeline.side_features import WEIGHT, SideFeatures
from benchbox.study.single import load_table
from harness import labelled_rows

NAN = float("nan")


def tickets(count=60):
    rows = labelled_rows(count)
    return [
        {"Body": row["text"], "Queue": row["label"], "Age": 20 + at % 7, "Shop": "NS"[at % 2]}
        for at, row in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        (["3,5", "12,25", "7"], ["1.234,5", "1.234", "2,500", "2.5", "", None], [1234.5, 1234, 2.5, 2.5, NAN, NAN]),
        (["3.5", "950"], ["1,200", "1.200", "3,5", " $4 ", "−2", "1 200"], [1200, 1.2, 3.5, 4, -2, 1200]),
        (["3,5", "N/A", "unknown", "?"], [1.234, "lots", float("inf")], [1.234, NAN, NAN]),
        (["２６.５", "7"], ["１２"], [12]),
        (["A12", "B7", "12", "12"], ["12"], [NAN]),
    ],
)
def test_numbers_are_read_as_the_training_rows_wrote_them(training, later, expected):
    np.testing.assert_array_equal(Column.learnt_from(training).numbers(later), expected)


@pytest.mark.parametrize("as_matrix", [np.array, sparse.csr_matrix])
def test_features_are_not_negative_and_keep_to_their_share_of_the_text(as_matrix):
    side, text = SideFeatures(), as_matrix(np.full((4, 1), 5))
    side.fit_joined(text, {"cost": ["-10", "30", "", None], "shop": ["North", "north ", "South", "South"]})

    made = side.joined(text, {"cost": ["0", "1e9", None, "much"], "shop": ["NORTH", "South", "East", None]})

    # The knots -10 and 30, a blank cost, then north and south.
    expected = [[0.75, 0.25, 0, 1, 0], [0, 1, 0, 0, 1], [0, 0, 1, 0, 0], [0, 0, 0, 0, 0]]
    assert type(made) is type(text)
    np.testing.assert_allclose(sparse.csr_matrix(made).toarray()[:, 1:], np.multiply(expected, 5 * WEIGHT / 2**0.5))


def test_naming_side_columns_settles_which_is_the_label(project):
    frame = benchbox.read_dataset(project.write_csv(rows=tickets()), columns=("age", "shop"))
    assert (set(frame["label"]), frame.attrs["side_columns"]) == ({"food", "sport", "tech"}, ["Age", "Shop"])


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("data.csv[label=Queue,columns=(Age,queue)]", "'Queue' is the label"),
        ("data.csv[label=Queue,columns=Body]", "'Body' is the text"),
        ("data.csv[label=Queue,columns=Aje]", "Did you mean 'Age'"),
        ("data.csv[label=Queue,column_weight=2]", "there are none"),
        ("plain.csv[columns=label]", "'label' is the label"),
        ("sample[columns=(label,)]", "'label' is the label"),
        ("sample[columns=colour]", "Unknown side column"),
    ],
)
def test_wrong_columns_are_refused(project, selector, message):
    project.write_csv(rows=tickets())
    project.write_csv("plain.csv", [row | {"shop": "NS"[at % 2]} for at, row in enumerate(labelled_rows(30))])
    with pytest.raises(BenchboxError, match=message), load_table(selector):
        pass


def fingerprints(rows, **options):
    with load_table(benchbox.read_dataset(pd.DataFrame(rows), label="Queue", **options)) as table:
        return table.entry.facts["fingerprint"], table.fingerprint(np.arange(30)), table.fingerprint(np.arange(30, 60))


def test_only_the_named_columns_count_in_the_fingerprints():
    rows, edited = tickets(), tickets()
    edited[40]["Age"] = 99
    before, after = (fingerprints(each, columns=["Age", "Shop"]) for each in (rows, edited))

    assert [one == other for one, other in zip(before, after, strict=True)] == [False, True, False]
    assert fingerprints(rows, columns=("Shop", "Age")) == before
    assert fingerprints(rows) == fingerprints(edited)
    assert not set(before) & set(fingerprints(rows))


def test_the_notes_say_how_each_column_was_read():
    frame = pd.DataFrame(tickets(4)).assign(Age=["1,200", "950", "N/A", None])
    with load_table(benchbox.read_dataset(frame, label="Queue", columns=["Age", "Shop"])) as table:
        assert describe_columns(table, np.arange(4)) == [
            "Side columns: 'Age' (numbers, taking 1,200 as 1200, with none in 2 training rows), 'Shop' (2 categories)."
        ]


def test_the_advice_about_ignored_prose_works_when_pasted(project):
    rows = [row | {"Agent's notes": f"the customer rang us on day {at}"} for at, row in enumerate(tickets())]
    project.write_csv("my tickets.csv", rows)
    with load_table("my tickets.csv[text=Body,label=Queue,columns=Age]") as table:
        (note,) = (note for note in table.entry.facts["notes"] if "prose" in note)

    with load_table(*shlex.split(re.search(r"use (.*)\.$", note)[1])) as table:
        assert table.strings()[0] == f"{rows[0]['Body']} the customer rang us on day 0"
        assert list(table.entry.facts["side_columns"]) == ["Age"]
        assert not any("prose" in note for note in table.entry.facts["notes"])


@pytest.mark.parametrize("kind", ["classes", "quantities", "several labels"])
def test_only_a_column_that_explains_the_training_labels_is_warned_of(kind):
    draw, size = np.random.default_rng(0), 600
    quantity = draw.normal(size=size)
    rare = (quantity > 1.5).astype(np.int32)  # Guessing the common class is right 93% of the time.
    encoded = {"classes": rare, "quantities": quantity, "several labels": np.column_stack([rare, 1 - rare]) > 0}[kind]
    columns = {
        "close": (quantity + draw.normal(0, 0.05, size)).round(2),
        "loose": (quantity + draw.normal(0, 1, size)).round(2),
        "noise": draw.choice(list("abc"), size),
        "id": draw.permutation(size),
        "code": [f"T-{number}" for number in range(size)],
        "close_when_scored": np.where(np.arange(size) < 200, 0, quantity),
    }
    frame = pd.DataFrame(labelled_rows(size)).assign(**columns)
    twice = np.tile(np.arange(size), 2)  # A copy of a row must not vouch for its id.
    with load_table(benchbox.read_dataset(frame.iloc[twice], columns=list(columns))) as table:
        warnings = giveaways(table, Target(encoded[twice], rare[twice]), np.flatnonzero(twice < 200))
        assert [re.search("'(.*?)'", each)[1] for each in warnings] == ["close"]
