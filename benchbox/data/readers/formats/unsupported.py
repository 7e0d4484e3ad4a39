"""Formats that Benchbox does not read, so that each is refused by its name."""

import re

from benchbox._utils.errors import BenchboxError
from benchbox.data.readers.sources import Entry, format_of, open_bytes, suffix_of

_CONVERT = "Convert it to CSV or JSON Lines, with a text and a label in each row."
_UNPACK = "Unpack it, and give the file or folder inside."
_EXTRACT = "Save each text as a .txt file, in a folder for its class."
_ARFF = "a Weka ARFF file", "Save it as CSV from Weka, or read it with liac-arff and pass a DataFrame."
_RASA = "Rasa training data in YAML", "Write each example and its intent as a row of a CSV file, under text,label."
_XML = "XML or HTML", "Read it with pandas.read_xml or read_html, and save it as CSV."
_PDF = "a PDF document", _EXTRACT
_SQLITE = "an SQLite database", "Export its table as CSV."
_BY_SUFFIX = {
    ".arff": _ARFF,
    ".pdf": _PDF,
    ".spacy": ("a spaCy DocBin", "Write each document's text and cats as a line of JSON."),
    ".xlsb": ("a binary Excel workbook", "Save it as .xlsx."),
    ".numbers": ("an Apple Numbers document", "Export it as CSV."),
    **dict.fromkeys((".yml", ".yaml"), ("YAML", _CONVERT)),
    **dict.fromkeys((".xml", ".html", ".htm", ".sgm"), _XML),
    **dict.fromkeys((".doc", ".docx", ".odt", ".rtf"), ("a word processor's document", _EXTRACT)),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), _SQLITE),
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), ("a Python pickle, which can run code when opened", _CONVERT)),
    **dict.fromkeys((".conll", ".conllu", ".iob"), ("CoNLL, which labels words rather than texts", _CONVERT)),
    **dict.fromkeys((".7z", ".rar", ".zst", ".lz4"), ("a 7-Zip, RAR, Zstandard or LZ4 archive", _UNPACK)),
    **dict.fromkeys((".zip", ".tar", ".tgz"), ("an archive inside another", _UNPACK)),
    **dict.fromkeys((".npy", ".npz"), ("a NumPy file", _CONVERT)),
    **dict.fromkeys((".h5", ".hdf5"), ("an HDF5 file", _CONVERT)),
    **dict.fromkeys((".rds", ".rda", ".rdata"), ("an R data file", _CONVERT)),
    **dict.fromkeys((".tfrecord", ".tfrecords"), ("a TFRecord file", _CONVERT)),
    ".sav": ("an SPSS file", _CONVERT),
    ".dta": ("a Stata file", _CONVERT),
    ".sas7bdat": ("a SAS file", _CONVERT),
    ".avro": ("an Avro file", _CONVERT),
    ".orc": ("an ORC file", _CONVERT),
    ".sql": ("an SQL dump", "Load it into its database, and export the table as CSV."),
}
_BY_START = {
    rb"(?i)(%[^\n]*+\n|\s)*+@relation\s": _ARFF,
    rb"(#[^\n]*+\n|version:[^\n]*+\n|\s)*+nlu:\s": _RASA,
    rb"(?i)<\?xml\s[^>]*+>\s*<[^\n]*+\n\s*<": _XML,
    rb"%PDF-\d": _PDF,
    rb"SQLite format 3\0": _SQLITE,
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the file itself with git lfs pull."),
}
_MISNAMED = {
    rb"PK\x03\x04": ("a zip archive or an Excel workbook", "Give it the suffix .zip or .xlsx."),
    rb"\xd0\xcf\x11\xe0": ("an Excel workbook", "Give it the suffix .xls."),
    rb"\x1f\x8b": ("compressed with gzip", "Add .gz to its name."),
    rb"PAR1\x15": ("Parquet", "Give it the suffix .parquet."),
}


def refuse_unsupported(file: Entry) -> None:
    with open_bytes(file) as stream:
        start = stream.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
    if found := _started_by(start, _BY_START) or _BY_SUFFIX.get(suffix_of(file)):
        kind, remedy = found
        raise BenchboxError(f"{file.name} is {kind}. Benchbox does not read that format. {remedy}")
    if format_of(file) not in ("workbook", "parquet") and (found := _started_by(start, _MISNAMED)):
        kind, remedy = found
        raise BenchboxError(f"{file.name} is {kind}, whatever its name says. {remedy}")


def _started_by(start: bytes, signs: dict[bytes, tuple[str, str]]) -> tuple[str, str] | None:
    return next((found for sign, found in signs.items() if re.match(sign, start)), None)
