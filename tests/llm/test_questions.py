"""How texts are put to the model, and how its replies are read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchbox
from benchbox_llm.descriptions import read_descriptions
from benchbox_llm.questions import Number, OneLabel, SeveralLabels, label_in, quoted

ONE = OneLabel(["card", "card_arrival", "Top up", "1.1", "1.10", "true", "US", "us", "a, b"])
SEVERAL = SeveralLabels(["joy", "anger", "a, b"])


@pytest.mark.parametrize(
    ("question", "reply", "label"),
    [
        (ONE, ' "Card arrival".\n', "card_arrival"),
        (ONE, "**Label:** top up", "Top up"),
        (ONE, '```json\n{"label": "card"}\n```', "card"),
        (ONE, "<think>Is it\ncard?</think>\ncard_arrival\nIt has not come.", "card_arrival"),
        (ONE, "1.10", "1.10"),
        (ONE, "True", "true"),
        (ONE, "US", "US"),
        *((ONE, reply, None) for reply in ("Us", "not card", "card or Top up", "cards", "", '["card", "US"]', "{}")),
        (SEVERAL, '["anger", "Joy"]', [1, 1, 0]),
        (SEVERAL, '{"labels": ["a, b"]}', [0, 0, 1]),
        (SEVERAL, "joy, anger", [1, 1, 0]),
        (SEVERAL, "[]", [0, 0, 0]),
        (SEVERAL, "None.", [0, 0, 0]),
        *((SEVERAL, reply, None) for reply in ('["joy", "envy"]', "", "I cannot tell", "[[]]")),
        (Number(1, 5), "Answer: 3.5.", 3.5),
        (Number(-1, 1), "-.5", -0.5),
        (Number(1, 5), "6", 6),
        *((Number(1, 5), reply, None) for reply in ("100", "NaN", "Infinity", "3 or 4", "", "true", "[3]")),
    ],
)
def test_a_reply_is_a_label_only_if_it_says_nothing_else(question, reply, label):
    assert label_in(reply, question, cut_short=False) == label


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text() | st.sampled_from(['"', "\\", "\n", "<|im_end|>", "</s>", "[INST]", "<start_of_turn>"])))
def test_a_text_stays_one_string_without_special_tokens(parts):
    written = quoted("".join(parts))
    assert json.loads(written) == "".join(parts)
    assert not any(mark in written for mark in ("\n", "<|im_end|>", "</s>", "[INST]", "<start_of_turn>"))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.from_regex(r"[\w<\[][\w<>|/\[\] ,.:\"-]{0,8}[\w>\]]", fullmatch=True), min_size=1, unique=True))
def test_a_label_as_an_example_shows_it_is_read_back(names):
    one, several = OneLabel(names), SeveralLabels(names)
    assert label_in(one.spell(names[0]), one, cut_short=False) == names[0]
    marks = [number % 2 for number in range(len(names))]
    assert label_in(several.spell(marks), several, cut_short=False) == marks


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "Label;Description\nfood;Meals, and café\nSport;Games\n"),
        ("labels.json", '{"food": "Meals, and café", "Sport": "Games"}'),
        ("labels.toml", 'food = "Meals, and café"\nSport = "Games"'),
    ],
)
def test_descriptions_are_read_from_a_file(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    found = read_descriptions(str(tmp_path / name), ["food", "sport", "tech"])
    assert found == {"food": "Meals, and café", "sport": "Games"}
    with pytest.raises(benchbox.BenchboxError, match="'Sport'"):
        read_descriptions(str(tmp_path / name), ["food", "tech"])
