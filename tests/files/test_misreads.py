"""Files that are easy to read wrongly in silence."""

import csv
import io
import random
import shlex
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchbox import BenchboxError
from benchbox.data.readers import parse_dates, read_dataset, stream_texts
from benchbox.data.readers.formats import delimited
from benchbox.data.tidying import tidy
from benchbox.registry.discovery import Registry
from benchbox.registry.objects import declare
from benchbox.registry.resolving import resolve_one
from benchbox.spec.declarations import Dataset

ROWS = [[f"tap {number} drips all night", ["sink", "bath"][number % 2]] for number in range(12)]


def joined(rows, separator=","):
    return "".join(f"{separator.join(row)}\n" for row in rows)


def pairs(path, **options):
    return read_dataset(path, **options)[["text", "label"]].to_numpy().tolist()


def streamed(path, **options):
    return [text for (batch,) in stream_texts(path, **options) for text in batch]


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize("closed_at", [4, 9])
@pytest.mark.parametrize("order", [1, -1])
def test_a_stray_quote_swallows_no_rows(save, copies, closed_at, order):
    rows = [list(row) for row in ROWS * copies]
    rows[3][0] = '"an open quote'
    rows[closed_at][0] = 'a pipe of 3"'
    lines = [row[::order] for row in [["text", "label"], *rows]]
    assert pairs(save("a.tsv", joined(lines, "\t"))) == rows
    with pytest.raises(BenchboxError, match=r"line 5 of a\.csv has a stray.*quotes=false.*quotes=true"):
        read_dataset(path := save("a.csv", joined(lines)))
    assert pairs(path, quotes=False) == rows
    assert len(pairs(path, quotes=True)) == len(rows) - (closed_at - 3)


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("closed_at", "ending"), [(4, ", badly"), (9, ", badly"), (9, " for 1,000 days")])
def test_a_stray_quote_is_found_though_a_text_inside_it_holds_the_separator(save, copies, order, closed_at, ending):
    rows = [list(row) for row in ROWS * copies]
    rows[3][0] = f'"an open quote{ending}'
    rows[closed_at][0] = 'a pipe of 3"'
    with pytest.raises(BenchboxError, match=r"line 5 of a\.csv has a stray"):
        read_dataset(save("a.csv", joined(row[::order] for row in [["text", "label"], *rows])))


def test_a_line_that_starts_with_a_label_is_still_part_of_its_text(save):
    rows = [*ROWS, ["Hello,\nsink, bath, and shower all drip\nThanks", "sink"]]
    assert pairs(save("a.csv", pd.DataFrame(rows, columns=["text", "label"]).iloc[:, ::-1].to_csv(index=False))) == rows


def test_a_file_that_quotes_every_cell_never_has_its_quotes_taken_as_text(save):
    quoted = [[f'"{cell}"' for cell in row] for row in [["text", "label"], *ROWS, ['3" pipe', "sink"]]]
    with pytest.raises(BenchboxError, match="line 14"):
        read_dataset(save("a.tsv", joined(quoted, "\t")))


@pytest.mark.parametrize("header", ["\ufefftext,label", '\ufeff"text","label"', "Text, Label"])
def test_a_repeated_header_is_dropped(save, header):
    assert pairs(save("a.csv", f"\ufefftext,label\n{joined(ROWS[:5])}{header}\n{joined(ROWS[5:])}")) == ROWS


def test_joined_files_with_their_columns_swapped_are_refused(save):
    with pytest.raises(BenchboxError, match="another order"):
        read_dataset(save("a.csv", f"text,label\n{joined(ROWS)}label,text\nsink,drips\n"))


@pytest.mark.parametrize("described", ["string,d\n\nmeta,class\n", ",\nstring,d\nmeta,class\n", "string,d\n,\n"])
def test_rows_of_types_may_have_empty_rows_among_them(save, described):
    assert pairs(save("a.csv", f"text,room\n{described}{joined(ROWS)}")) == ROWS


def test_text_in_unnamed_columns_is_noted(save):
    path = save("a.csv", "text,label,,\n" + joined([*row, "", ""] for row in ROWS) + "it leaks,sink,and,more\n")
    assert "1 row goes on in columns with no name" in read_dataset(path).attrs["notes"][0]


def test_a_line_above_a_table_does_not_join_its_columns(save):
    rows = [[f"{text} {number}", label] for number, (text, label) in enumerate(ROWS * 4)]
    table = "v1,v2,,\n" + joined([label, text, "", ""] for text, label in rows) + "sink,it leaks, badly,\n"
    assert pairs(save("a.csv", f"sep=,\n{table}")) == [*rows, ["it leaks", "sink"]]
    with pytest.raises(BenchboxError, match=r"Line 51 of a\.csv has 4 cells"):  # The title could be its header.
        read_dataset(save("a.csv", f"Leaks,March\n{table}"))


def test_two_dots_in_a_zip_members_name(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in "sink/wait...txt", "sink/..more.txt", "bath\\1.txt":
            archive.writestr(name, "words")
    assert read_dataset(path)["label"].tolist() == ["bath", "sink", "sink"]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../2.txt", "words")
    with pytest.raises(BenchboxError, match=r"'\.\./2\.txt'"):
        read_dataset(path)


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as writer:
        for name, rows in ("Now", ROWS[:4]), ("Old", ROWS):
            pd.DataFrame(rows, columns=["text", "label"]).to_excel(writer, sheet_name=name, index=False)
        writer.sheets["Old"].sheet_state = "hidden"
    assert pairs(path) == ROWS[:4]
    assert pairs(path, sheet="Old") == ROWS


@pytest.mark.parametrize("zone", ["GMT+0200", "UTC+2", "GMT+02:00", "GMT+0200 (Eastern European Standard Time)"])
def test_an_offset_after_gmt_keeps_its_sign(zone):
    assert parse_dates([f"Thu Mar 14 2024 02:00:00 {zone}"])[0] == np.datetime64("2024-03-14")


@pytest.mark.parametrize(
    ("encoding", "text", "label"),
    [
        ("cp1251", "Кран течёт всю ночь", "кухня"),
        ("gbk", "水龙头整夜都在漏水", "厨房"),
        ("shift_jis", "蛇口から一晩中水が漏れています", "台所"),
        ("cp949", "수도꼭지에서 밤새 물이 샙니다", "부엌"),
        ("cp874", "ก๊อกน้ำรั่วทั้งคืน", "ห้องครัว"),
        ("utf-16-le", "The tap drips all night", "sink"),
        ("utf-8", "a \x1b[1mbold\x1b[0m +AGEAYgBj- word", "log"),
    ],
)
def test_an_encoding_is_detected(save, encoding, text, label):
    rows = [[f"{text} {number}", label] for number in range(12)]
    assert pairs(save("a.csv", joined([["text", "label"], *rows]).encode(encoding))) == rows


@pytest.mark.parametrize("first", ["word", "end of text\x03"])
@pytest.mark.parametrize("rows", [300, 3_100])
def test_utf8_may_be_ascii_until_its_last_row(save, first, rows):
    path = save("a.csv", f"text,label\n{first},a\n" + f"{'word ' * 200},a\n" * rows + "café 水,b\n")
    assert pairs(path)[-1] == ["café 水", "b"]


def test_a_byte_that_cannot_be_decoded_is_given_its_line_and_a_remedy(save):
    path = save("a.csv", ("text,label\n" + f"{'word ' * 200},a\n" * 3_100 + "café,b\n").encode("cp1252"))
    with pytest.raises(BenchboxError, match=r"line 3,102 of a\.csv.*encoding=cp1252"):
        read_dataset(path)
    assert pairs(path, encoding="cp1252")[-1] == ["café", "b"]


@pytest.mark.parametrize(
    "lines",
    [
        ["tap drips", "bath cold", "no plug"],
        ["", "tap drips", "", "no plug"],
        ["tap drips, badly", "bath cold, again", "no plug, sadly"],
        ['"tap" drips', "bath cold"],
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_each_line_without_a_header_is_one_text(save, name, lines):
    assert streamed(save(name, "\n".join(lines) + "\n")) == lines


@pytest.mark.parametrize(
    ("lines", "option"),
    [
        (["drips", "bath cold"], {"header": False}),
        (["the tap in the kitchen drips all night,badly", "cold,again today"], {"separator": "newline"}),
        (['"tap drips', 'a pipe of 3"', "no plug"], {"quotes": False}),
    ],
)
def test_prediction_stops_where_lines_are_unclear(save, lines, option):
    path = save("a.csv", "\n".join(lines))
    ((name, value),) = option.items()
    with pytest.raises(BenchboxError, match=f"{name}={str(value).lower()}"):
        streamed(path)
    assert streamed(path, **option) == lines


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1 2", "12", "1  2"], ["1 2", "12", "1 2"]),
        (["b#a", "a#b", "C#", "F#", "C"], ["a|b", "a|b", "C#", "F#", "C"]),
        (["C#", "Java", "Java#C#", "C##Java"], ["C#", "Java", "C#|Java", "C#|Java"]),
        (["b", "a", "B; a", "#1", "issue#4"], ["b", "a", "a|b", "#1", "issue#4"]),
        (["['b', 'a']", '["a"]', "[]", "[draft]"], ["a|b", "a", None, "[draft]"]),
        (["Food, drink", "World|Asia", "1,2", "2,1"], ["Food, drink", "World|Asia", "1,2", "2,1"]),
    ],
)
def test_several_labels_have_one_spelling_and_other_labels_keep_theirs(labels, expected):
    tidied = tidy(pd.DataFrame({"text": "words", "label": labels}))["label"]
    assert [None if pd.isna(label) else label for label in tidied] == expected


@pytest.mark.parametrize("write", [list, str, np.array, lambda flags: str(np.array(flags, float))])
@pytest.mark.parametrize(
    ("vectors", "expected"),
    [([[1, 0, 0], [0, 0, 1], [1, 1, 0], [0, 0, 0]], ["0", "2", "0|1", ""]), ([[0, 1], [1, 0]], ["1", "0"])],
)
def test_a_vector_of_flags_is_the_class_at_its_position(write, vectors, expected):
    frame = pd.DataFrame({"text": "words", "label": [*map(write, vectors), None]})
    assert tidy(frame)["label"].fillna("").tolist() == [*expected, ""]


def test_lists_of_class_numbers_are_not_vectors():
    assert tidy(pd.DataFrame({"text": "words", "label": [[0], [1, 0], [1]]}))["label"].tolist() == ["0", "0|1", "1"]


def test_merging_can_be_turned_off(save):
    path = save("a.csv", "text,label\none,US\ntwo,us\nthree,US \n")
    assert tidy(read_dataset(path))["label"].nunique() == 1
    dataset = resolve_one(Registry.discover(), Dataset, f"{path}[merge_labels=false]")
    assert tidy(dataset.build())["label"].tolist() == ["US", "us", "US"]


def test_a_test_file_may_have_no_labels_but_not_labels_by_another_name(save):
    train = save("train.csv", joined([["text", "label"], *ROWS]))
    frame = read_dataset(train, test=save("test.csv", "id,text\n1,one\n2,two\n"))
    assert frame["label"].isna().tolist() == (frame["split"] == "test").tolist() == [False] * 12 + [True] * 2
    with pytest.raises(BenchboxError, match=r"test\.csv has no column 'label', but 'Room' may be its label"):
        read_dataset(train, test=save("test.csv", joined([["text", "Room"], *ROWS])))
    languages = joined([["text", "lang"], *([f"tap {n} leaks", ["en", "fr"][n % 2]] for n in range(8))])
    assert read_dataset(train, test=save("test.csv", languages))["label"].isna().sum() == 8


@pytest.mark.parametrize(
    ("line", "header", "is_labelled"),
    [("{n}\t{text}", "index\tsentence\n", False), ("{n}\t{text}", "", False), ("{text}\t{label}", "", True)],
)
def test_a_test_file_may_have_other_columns_than_training_rows_with_no_header(save, line, header, is_labelled):
    train = save("train.tsv", joined((["book", label, text] for text, label in ROWS), "\t"))
    lines = [line.format(n=n, text=text, label=label) + "\n" for n, (text, label) in enumerate(ROWS)]
    frame = read_dataset(train, test=save("test.tsv", header + "".join(lines))).fillna("")
    assert frame[["text", "label"]].to_numpy().tolist() == ROWS + [[text, label * is_labelled] for text, label in ROWS]


@pytest.mark.parametrize(("names", "rows"), [(["train", "test", "test_labels"], 24), (["april", "may"], 12)])
def test_the_advice_for_a_folder_of_several_tables_can_be_pasted(save, names, rows):
    paths = [save(f"my data/{name}.csv", joined([["text", "label"], *ROWS])) for name in names]
    with pytest.raises(BenchboxError) as refusal:
        read_dataset(paths[0].parent)
    (pasted,) = shlex.split(str(refusal.value).split("as in ")[1].removesuffix("."))
    assert len(resolve_one(Registry.discover(), Dataset, pasted).build()) == rows


HELP_DESK = pd.DataFrame(
    {
        "Subject": [f"Tap number {n} is dripping" for n in range(12)],
        "Description": [f"It has dripped for {n} days and nights" for n in range(12)],
        "Room": ["sink", "bath"] * 6,
        "Priority": ["low", "mid", "high"] * 4,
        "Split": "no",
    }
)


@pytest.mark.parametrize("options", [{}, {"text": "Subjet", "label": "Rom"}])
def test_one_refusal_settles_every_column(save, options):
    with pytest.raises(BenchboxError) as refusal:
        read_dataset(save("a.csv", HELP_DESK.to_csv(index=False)), merge_labels=False, **options)
    (pasted,) = shlex.split(str(refusal.value).split("as in ")[1].split(", or join")[0].removesuffix("."))
    frame = tidy(resolve_one(Registry.discover(), Dataset, pasted).build())
    assert frame[["text", "label"]].to_numpy().tolist() == HELP_DESK[["Subject", "Room"]].to_numpy().tolist()
    assert frame.attrs["merge_labels"] is False


def test_a_file_of_one_column_is_not_told_to_name_its_label(save):
    advice = read_dataset(save("a.csv", "text\none\ntwo\n")).attrs["no_label"]
    assert "only one column" in advice
    assert "label=" not in advice


def test_a_dataframe_gets_the_column_rules_of_a_file():
    frame = declare(Dataset, pd.DataFrame(ROWS, columns=["Review", "Room"])).factory()
    assert frame.to_dict("split", index=False) == {"columns": ["text", "label"], "data": ROWS}
    with pytest.raises(BenchboxError, match=r"read_dataset\(frame, text='Subject', label='Room', split=False\)"):
        declare(Dataset, HELP_DESK).factory()
    chosen = read_dataset(HELP_DESK, text="Subject", label="Room", split=False)
    again = declare(Dataset, chosen).factory()
    assert again.equals(chosen)
    assert again.attrs == chosen.attrs


PIECES = [
    *",;|\t\n\"'\\ #=",
    '""',
    "NA",
    "null",
    "007",
    "1.0",
    "é",
    "水",
    "😀",
    "\u2028",
    "\ufeff",
    "text",
    "tap drips",
]
AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


def write_with_csv(frame, path, separator, quoting):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator, quoting=quoting).writerows([frame.columns, *frame.to_numpy()])


def write_with_pandas(frame, path, separator, quoting):
    frame.to_csv(path, sep=separator, quoting=quoting, encoding="utf-8-sig")


def write_with_openpyxl(frame, path, _separator, _quoting):
    book = openpyxl.Workbook()
    for row, cells in enumerate([frame.columns, *frame.to_numpy()], 1):
        for column, value in enumerate(cells, 1):
            book.active.cell(row, column, value).data_type = "s"
    book.save(path)


@pytest.mark.parametrize(
    ("name", "write"), [("a.csv", write_with_csv), ("a.tsv", write_with_pandas), ("a.xlsx", write_with_openpyxl)]
)
@settings(derandomize=True, deadline=None, max_examples=60)
@example(
    texts=[f"{piece}tap{piece}" for piece in PIECES],
    separator=",",
    quoting=csv.QUOTE_MINIMAL,
    columns=["label", "text"],
    is_long=False,
)
@given(
    texts=st.lists(AWKWARD.filter(str.strip), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    columns=st.permutations(["text", "label"]),
    is_long=st.booleans(),
)
def test_a_written_table_reads_back_exactly(tmp_path_factory, name, write, texts, separator, quoting, columns, is_long):
    texts = texts * (200 // len(texts) + 1) if is_long else texts  # A long file has a parser of its own.
    frame = pd.DataFrame({"text": texts, "label": [["sink", "bath"][n % 2] for n in range(len(texts))]})
    write(frame[columns], path := tmp_path_factory.getbasetemp() / name, separator, quoting)
    assert pairs(path) == frame.to_numpy().tolist()


def outcome(path):
    try:
        frame = read_dataset(path)
    except BenchboxError as error:
        return str(error)
    return frame.fillna("").to_dict("list"), sorted(frame.attrs["notes"])


def test_the_fast_parser_agrees_with_the_plain_one(save, monkeypatch):
    parse_at_once, was_fast = delimited.parse_at_once, []

    def watched(*arguments, **options):
        parsed = parse_at_once(*arguments, **options)
        was_fast.append(parsed is not None)
        return parsed

    for seed in range(60):
        chance = random.Random(seed)
        separator = chance.choice(",;\t")
        stream = io.StringIO()
        writer = csv.writer(stream, delimiter=separator, lineterminator=chance.choice(["\n", "\r\n"]))
        rows = [["".join(chance.choices([*PIECES, "\r\n"], k=3)), chance.choice("xy")] for _ in range(210)]
        rows.insert(chance.randrange(210), chance.choice([[], ["", ""], ["text", "label"], ["short"], ["a", "x"]]))
        writer.writerows([["text", "label"], *rows])
        ending = chance.choice(["", "", "last,x", '"open,x\n', '3" pipe,x\n', '"a,x\nb",y\n', '"a"b,x\n'])
        path = save("a.csv", chance.choice(["", "\ufeff"]) + stream.getvalue() + ending.replace(",", separator))
        monkeypatch.setattr(delimited, "parse_at_once", watched)
        fast = outcome(path)
        monkeypatch.setattr(delimited, "parse_at_once", lambda *_, **__: None)
        assert fast == outcome(path), seed
    assert sum(was_fast) > 15
