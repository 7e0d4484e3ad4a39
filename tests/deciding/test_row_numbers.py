"""Each row of a table knows its number in the user's file, as `benchbox predict` counts it."""

import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
from openpyxl import Workbook

from benchbox.commands import load_table
from benchbox.data.readers import stream_texts
from harness import labelled_rows

BLANK_TEXTS, EMPTY_ROWS = {1, 7, 8, 30}, {4, 19}


def lines(count=40):
    """Rows of a text and a label. The text of the row with the number N ends in itemN."""
    rows = [[row["text"], row["label"]] for row in labelled_rows(count + 1)[1:]]
    for number in BLANK_TEXTS:
        rows[number - 1][0] = " " * (number % 2)
    for number in EMPTY_ROWS:
        rows[number - 1] = ["", ""]
    rows[10][0] = f"two\nlines {rows[10][0]}"
    return rows


def messy_grid(count=40):
    """With a title, an empty line and a repeat of the header, none of which has a number."""
    rows = lines(count)
    return [["Tickets, March", ""], [], ["text", "label"], *rows[:12], [], *rows[12:25], ["text", "label"], *rows[25:]]


def delimited(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


def records():
    return [{"text": text, "label": label or None} for text, label in lines()]


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" + "\n" * (at == 5) for at, record in enumerate(records))


def workbook(path):
    book = Workbook()
    for row in [["Tickets, March"], [], ["text", "label"], *lines()]:
        book.active.append([cell or None for cell in row])
    book.save(path)


def archive(path):
    with zipfile.ZipFile(path, "w") as files:
        files.writestr("tickets.csv", delimited(messy_grid()))


def prodigy():
    answers = ("ignore" if number in EMPTY_ROWS else "accept" for number in range(1, 41))
    tasks = [row | {"answer": answer} for row, answer in zip(records(), answers, strict=True)]
    return json_lines([task | {"_input_hash": at} for at, task in enumerate(tasks)] + [tasks[1] | {"_input_hash": 1}])


def label_studio_table():
    tasks = [[at, 1, at, *row] for at, row in enumerate(lines(), 1)]
    tasks[3] = [2, 2, 99, *tasks[1][3:]]  # A second annotation of the second task.
    return delimited([["id", "annotator", "annotation_id", "text", "label"], *tasks])


def label_studio_tasks():
    def annotations(label):
        return [{"result": [{"from_name": "label", "value": {"choices": [label]}}]}] if label else []

    return json.dumps([{"data": {"text": text}, "annotations": annotations(label)} for text, label in lines()])


def one_line(text):
    return text.replace("\n", " ")


def chats():
    turns = ([{"role": "user", "content": text}, {"role": "assistant", "content": label}] for text, label in lines())
    return json_lines({"messages": each} for each in turns)


def folders(path):
    for number, (text, _) in enumerate(lines(), 1):
        (path / "ab"[number > 20]).mkdir(parents=True, exist_ok=True)
        (path / "ab"[number > 20] / f"{number:02}.txt").write_text(text)


FILES = {
    "short.csv": lambda: delimited(messy_grid()),
    "long.csv": lambda: delimited(messy_grid(400)),
    "semicolons.csv": lambda: delimited(messy_grid(400), ";").encode("utf-16"),
    "tabs.tsv": lambda: delimited(messy_grid(), "\t"),
    "packed.csv.gz": lambda: gzip.compress(delimited(messy_grid(400)).encode()),
    "records.json": lambda: json.dumps(records()),
    "records.jsonl": lambda: json_lines(records()),
    "grid.json": lambda: json.dumps([["text", "label"], *(row if any(row) else [] for row in lines())]),
    "prodigy.jsonl": prodigy,
    "doccano.jsonl": lambda: json_lines(row | {"label": [row["label"]], "Comments": []} for row in records()),
    "spacy.jsonl": lambda: json_lines({"text": text, "cats": {label: 1, "x": 0}} for text, label in lines()),
    "chats.jsonl": chats,
    "studio.csv": label_studio_table,
    "studio.json": label_studio_tasks,
    "fasttext.txt": lambda: "".join(f"__label__{b} {one_line(a)}\n" if b else "\n" for a, b in lines()),
    "plain.txt": lambda: "".join(f"{one_line(text)}\n" for text, _ in lines()),
}
WRITERS = {
    "book.xlsx": workbook,
    "archive.zip": archive,
    "table.parquet": lambda path: pd.DataFrame(records()).to_parquet(path),
    "table.feather": lambda path: pd.DataFrame(records()).to_feather(path),
    "folders": folders,
}


def written(path):
    if path.name in WRITERS:
        WRITERS[path.name](path)
    else:
        content = FILES[path.name]()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", [*FILES, *WRITERS])
def test_rows_keep_their_numbers_in_every_format(tmp_path, name):
    path = written(tmp_path / name)
    with load_table(path) as table:
        texts, numbers = table.strings(), table.row_numbers.tolist()
    assert numbers == [number for number in range(1, numbers[-1] + 1) if number not in BLANK_TEXTS | EMPTY_ROWS]
    assert numbers[-1] in (40, 400)
    assert [text.rpartition("item")[2] for text in texts] == list(map(str, numbers))
    as_predicted = [text for batch, *_ in stream_texts(path) for text in batch]
    assert [as_predicted[number - 1] for number in numbers] == texts


def test_each_file_of_a_dataset_counts_its_own_rows(project):
    project.write("a.csv", "text,label\none,x\n,x\nthree,y\n")
    project.write("b.csv", "text,label\n,x\ntwo,y\n")
    with load_table("a.csv[test=b.csv]") as table:
        assert table.row_numbers.tolist() == [1, 3, 2]
        assert table.sources(pd.RangeIndex(3).to_numpy()) == ["a.csv", "a.csv", "b.csv"]


def test_a_frame_counts_its_own_rows_wherever_it_came_from(tmp_path):
    import benchbox

    frame = benchbox.read_dataset(written(tmp_path / "short.csv")).iloc[::-1].reset_index(drop=True)
    with load_table(frame) as table:
        assert [frame["text"][number - 1] for number in table.row_numbers] == table.strings()
