"""BBC News, from its zip archive or the unpacked folder."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import benchbox
from benchbox_datasets.downloads import Download
from benchbox_datasets.reading import Frame, Omissions, open_file, table

CLASSES = ("business", "entertainment", "politics", "sport", "tech")
ARTICLE = re.compile(rf"(?:^|/)({'|'.join(CLASSES)})/([^./][^/]*\.txt)(?:\.gz)?$")
OFFICIAL_ROWS = 2_225
DOWNLOAD = Download(
    "bbc",
    "bbc-fulltext.zip",
    "https://raw.githubusercontent.com/derekgreene/bbc-datasets/"
    "d81c6d9543cb90683b6927f35f6d06ccb4f59b55/raw/bbc-fulltext.zip",
    sha256="a351031a62325b3d7ff13146eeb035c22feca8290913b5183d1ff3be35109495",
)
LATIN_1_POUND = re.compile(rb"(?<![\x80-\xff])\xa3")


def load() -> Frame:
    """BBC News: 2,225 full articles in five classes."""
    rows = ((text, label, text.partition("\n")[0].strip()) for label, text in _articles(*files()))
    frame = table("bbc", ("text", "label", "title"), rows, Omissions())
    if len(frame) != OFFICIAL_ROWS:
        frame.attrs["notes"].append(f"This copy has {len(frame):,} articles, not the official {OFFICIAL_ROWS:,}.")
    return frame


def files() -> list[Path]:
    return [_unpacked() or DOWNLOAD.require()]


def fetch() -> None:
    if not _unpacked():
        DOWNLOAD.fetch()


def _unpacked() -> Path | None:
    folders = (benchbox.data_folder() / "bbc" / inner for inner in ("", "bbc", "bbc-fulltext/bbc"))
    return next((folder for folder in folders if any((folder / name).is_dir() for name in CLASSES)), None)


def _articles(source: Path) -> list[tuple[str, str]]:
    """Labels and texts, by class and then by file name."""
    found = sorted(_in_folder(source) if source.is_dir() else _in_archive(source))
    return [(label, _text(content)) for label, _, content in found]


def _text(content: bytes) -> str:
    """Decode an article. Copies from before 2022 have one Latin-1 pound sign, which the author has since corrected."""
    corrected = LATIN_1_POUND.sub("£".encode(), content)
    return corrected.decode(errors="replace").replace("\r\n", "\n")


def _in_folder(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    for file in folder.glob("*/*"):
        if match := ARTICLE.search(file.as_posix()):
            with open_file(file) as stream:
                yield match[1], match[2], stream.read()


def _in_archive(file: Path) -> list[tuple[str, str, bytes]]:
    with open_file(file) as stream:
        content = io.BytesIO(stream.read())
    try:
        with zipfile.ZipFile(content) as archive:
            matches = filter(None, map(ARTICLE.search, archive.namelist()))
            return [(match[1], match[2], archive.read(match.string)) for match in matches]
    except (zipfile.BadZipFile, zlib.error) as error:
        raise benchbox.BenchboxError(f"{file} is damaged: {error}. Delete it and fetch it again.") from error
