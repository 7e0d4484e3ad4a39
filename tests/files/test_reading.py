import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import shutil
import subprocess
import sys
import tracemalloc

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchbox import BenchboxError, data_folder
from benchbox._utils.digests import digest_files
from benchbox.data.readers import dataset_files, read_dataset, stream_texts
from benchbox.data.tidying import tidy

ROWS = [
    ["The café charged me twice, again", "billing"],
    ["NA", "billing"],
    ['It says "delivered"; it was not', "post"],
    ["First line\nand a second line", "null"],
    ["007", "post"],
    ["Where is my parcel – it’s late", "null"],
]
TEXTS = [text for text, _ in ROWS]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


def as_csv(rows=ROWS, header=("text", "label"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows([header, *rows] if header else rows)
    return stream.getvalue()


def pairs(path, **options):
    return tidy(read_dataset(path, **options))[["text", "label"]].to_numpy().tolist()


def streamed(path, **options):
    return [text for (batch,) in stream_texts(path, **options) for text in batch]


SAVED = {
    "plain.csv": as_csv(),
    "upper.CSV": as_csv(),
    "no-suffix": as_csv(),
    "semicolons.csv": as_csv(delimiter=";"),
    "pipes.csv": as_csv(delimiter="|"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "declared.csv": "sep=;\n" + as_csv(delimiter=";"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "typed.csv": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows.csv": as_csv().replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": as_csv().replace("\n", "\r"),
    "bom.csv": as_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "unicode-text.txt": as_csv(delimiter="\t").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + as_csv()).encode("utf-16-be"),
    "title.csv": "Tickets, March\nExported by:,Support\n\n" + as_csv(),
    "padded-title.csv": "Review,\n,\n" + as_csv(header=("Customer wrote", "Queue")),
    "gaps.csv": "\n" + as_csv([*ROWS[:2], [], ["", ""], [" "], *ROWS[2:]]) + "\n\n",
    "header-case.csv": as_csv(header=(" TEXT ", "Label ")),
    "trailing.csv": as_csv([[*row, ""] for row in ROWS]),
    "joined.csv": as_csv(ROWS[:3]) + as_csv(ROWS[3:]),
    "headerless.tsv": as_csv([row[::-1] for row in ROWS], header=None, delimiter="\t"),
    "label-named-as-a-class.csv": as_csv(header=("text", "post")),
    "index.csv": FRAME.to_csv(),
    "a.csv.gz": gzip.compress(as_csv().encode("utf-8-sig")),
    "a.tsv.bz2": bz2.compress(as_csv(delimiter="\t").encode()),
    "a.jsonl.xz": lzma.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "wrapped.json": json.dumps({"version": 1, "data": FRAME.to_dict("records")}, indent=2),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{f"{how}.json": FRAME.to_json(orient=how) for how in ("records", "columns", "index", "split", "table", "values")},
    "a.parquet": FRAME.astype({"label": "category"}).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(save, name):
    path = save(name, SAVED[name])
    assert pairs(path) == ROWS
    assert [text for text in streamed(path) if text] == TEXTS


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    texts=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1), min_size=1),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_survives_a_csv(tmp_path_factory, texts, separator, encoding):
    path = tmp_path_factory.mktemp("any") / "a.csv"
    path.write_bytes(as_csv([[text, "x"] for text in texts], delimiter=separator).encode(encoding))
    assert read_dataset(path)["text"].tolist() == texts


def test_a_workbook_is_read_from_the_sheet_with_the_data(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in ["Tickets"], [], ["text", "label", "date"], ["007", 3.0, dt.datetime(2024, 3, 1)], [42, -1]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert pairs(path) == pairs(path, sheet="data") == [["007", "3"], ["42", "-1"]]
    assert read_dataset(path)["date"][0] == "2024-03-01"
    assert "Read sheet 'Data'" in read_dataset(path).attrs["notes"][0]
    with pytest.raises(BenchboxError, match="Did you mean 'Data'"):
        read_dataset(path, sheet="Dta")


def test_a_merged_label_covers_its_rows(tmp_path):
    FRAME.to_excel(path := tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("C4:C5")
    book.save(path)
    assert pairs(path) == ROWS


@pytest.mark.corpus
def test_real_corpora_read_as_anyones_files():
    bbc = tidy(read_dataset(data_folder() / "bbc/bbc-fulltext.zip"))
    assert sorted(set(bbc["label"])) == ["business", "entertainment", "politics", "sport", "tech"]
    assert read_dataset(data_folder() / "ag-news", text="column3", label="column1")["label"].nunique() == 4


def test_an_accent_far_into_a_file_decides_its_encoding(save):
    frame = read_dataset(save("a.csv", as_csv([["plain words " * 50, "a"]] * 1000 + ROWS).encode("cp1252")))
    assert frame["text"].tolist()[-6:] == TEXTS
    assert "Windows-1252" in frame.attrs["notes"][0]


def test_another_encoding_can_be_named(save):
    assert pairs(save("a.csv", as_csv([["Привет", "да"]]).encode("cp1251")), encoding="cp1251") == [["Привет", "да"]]


def test_tabs_without_quoting_keep_their_quotes(save):
    rows = [['"Unclosed quote', "a"], ['"Hello" she said', "b"], ["plain", "a"]]
    assert pairs(save("a.tsv", "text\tlabel\n" + "\n".join(map("\t".join, rows)))) == rows


def test_a_long_text_is_whole(save):
    rows = [["word, " * 200_000, "a"], ["short", "b"]]
    assert pairs(save("a.csv", as_csv(rows))) == rows


def test_json_fields_may_be_nested_missing_or_of_mixed_types(save):
    records = [{"post": {"body": "half \ud83d"}, "label": ["a"]}, {"post": {"body": 7}, "label": 2.0}, {"label": "b"}]
    assert pairs(save("a.json", json.dumps(records)), text="post.body") == [["half ?", "a"], ["7", "2"]]


TICKETS = as_csv(
    [[n, f"Subject of ticket {n} here", f"The body of ticket {n} is longer", "ab"[n % 2], n % 3] for n in range(12)],
    header=("Id", "Subject", "Body", "Queue", "Priority"),
)


def test_unclear_columns_are_listed_with_the_option_to_set(save):
    path = save("t.csv", TICKETS)
    with pytest.raises(BenchboxError, match=r"'Subject', 'Body'.*t\.csv\[text=Subject,label=Queue\]"):
        read_dataset(path)
    frame = read_dataset(path, text="body")
    assert "label" not in frame
    assert "'Queue', 'Priority'" in frame.attrs["no_label"]


@pytest.mark.parametrize("words", [("内容", "类别", "天气很好", "生活"), ("वाक्य", "वर्ग", "यह किताब अच्छी है", "हाँ")])
def test_columns_are_found_in_other_scripts(save, words):
    *header, text, label = words
    rows = [[f"{text} {number}", f"{label}{number % 2}"] for number in range(6)]
    assert pairs(save("a.csv", as_csv(rows, header))) == rows


def test_named_columns_are_joined_and_the_rest_kept(save):
    frame = read_dataset(save("t.csv", TICKETS), text=("Subject", "Body"), label="queue")
    text = "Subject of ticket 1 here The body of ticket 1 is longer"
    assert frame.iloc[1].to_dict() == {"text": text, "label": "b", "Id": "1", "Priority": "1"}
    assert frame.attrs["notes"] == ["Took text from 'Subject', 'Body', label from 'Queue'."]


def test_every_dropped_row_is_counted(save):
    notes = tidy(read_dataset(save("a.csv", as_csv([*ROWS, ["", ""], [], [" ", "post"]])))).attrs["notes"]
    assert notes[1:3] == ["Dropped 2 rows with nothing in any column.", "Dropped 1 row with an empty text."]


def test_a_test_file_is_found_by_option_or_by_name(save):
    train = save("d/train.csv", as_csv(ROWS[:4]))
    test = save("d/test.tsv", as_csv([row[::-1] for row in ROWS[4:]], header=("Label", "Text"), delimiter="\t"))
    save("d/sample_submission.csv", "id\n1\n")
    for path, options in (train, {"test": "test.tsv"}), (train.parent, {}):
        assert pairs(path, **options) == ROWS
        assert read_dataset(path, **options)["split"].tolist() == ["train"] * 4 + ["test"] * 2
    assert dataset_files(train, test="test.tsv", label="label") == [train, test]


def test_renaming_a_class_changes_the_digest(save, tmp_path):
    folder = save("a/1.txt", "words").parent
    save("z/1.txt", "more words")
    before = digest_files(dataset_files(tmp_path))
    folder.rename(tmp_path / "b")
    assert digest_files(dataset_files(tmp_path)) != before


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_folder_per_class(save, tmp_path, packing):
    for number, (text, label) in enumerate(ROWS):
        save(f"top/news/{'test' if number > 3 else 'train'}/{label}/{number}.txt", text.encode("cp1252") + b"\r\n")
    for clutter in "train/post/.DS_Store", "train/post/scan.pdf", "README.txt":
        save(f"top/news/{clutter}", b"\x81\0")
    path = shutil.make_archive(tmp_path / "news", packing, tmp_path / "top") if packing else tmp_path / "top/news"
    assert sorted(pairs(path)) == sorted(ROWS)
    frame = read_dataset(path)
    assert frame["split"].tolist() == ["train"] * 4 + ["test"] * 2
    assert "Dropped 1 row for files that are not plain text." in frame.attrs["notes"]


def test_classes_may_be_called_training_and_testing(save, tmp_path):
    for name in "sales", "testing", "training":
        save(f"{name}/1.txt", "words")
    assert read_dataset(tmp_path)["label"].tolist() == ["sales", "testing", "training"]


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "text\n")])
def test_one_text_per_line_keeps_commas_and_blank_lines(save, name, header):
    lines = ["Well, that is a review", "", '"Yes" he said, review', "No, thanks"]
    assert streamed(save(name, header + "\n".join(lines) + "\n")) == lines


@pytest.mark.parametrize(("name", "line"), [("a.csv", "{},a\n"), ("a.jsonl", '{{"text": "{}"}}\n')])
def test_streaming_does_not_hold_the_file(save, name, line):
    path = save(name, ("text,label\n" if name == "a.csv" else "") + line.format("word " * 60) * 60_000)
    next(stream_texts(path))
    tracemalloc.start()
    rows = sum(len(texts) for (texts,) in stream_texts(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 60_000
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", {}, "no rows"),
        ("a.csv", "text,label\n", {}, "no rows"),
        ("a.csv", "text,label\nfine,a\nnot, fine,b\n", {}, "Line 3 of a.csv has 3 cells"),
        ("a.csv", 'text,label\n"open,a\nnext,b\n', {}, "line 2 of a.csv has a stray or unclosed quote"),
        ("a.csv", as_csv(), {"label": "lable"}, "Did you mean 'label'"),
        ("a.csv", as_csv(), {"encoding": "klingon"}, "Unknown encoding"),
        ("a.csv", as_csv(), {"encoding": "ascii"}, "Cannot decode"),
        ("a.csv", as_csv(), {"separator": "::"}, "one character"),
        ("a.csv", as_csv(), {"test": "absent.csv"}, "no file or folder 'absent.csv'"),
        ("a.csv", b"\0\1\2\0\0" * 9, {}, "not plain text"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": \n', {}, "Line 3 of a.jsonl"),
        ("a.csv.gz", gzip.compress(as_csv().encode())[:-20], {}, "Cannot read"),
        *[(f"a.{suffix}", "junk", {}, "Cannot read") for suffix in ("zip", "tgz", "xlsx", "parquet", "csv.xz")],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(save, name, content, options, message):
    with pytest.raises(BenchboxError, match=message):
        read_dataset(save(name, content), **options)


def test_importing_is_light():
    code = "import sys, benchbox.data.readers, benchbox._utils.spreadsheet; "
    code += "print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
