"""Reuters-21578 with the ApteMod split, from the archive that NLTK distributes."""

import io
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import Annotated

from annotated_types import Ge

import benchbox
from benchbox_datasets.downloads import Download
from benchbox_datasets.reading import Frame, Omissions, Row, open_file, table

OFFICIAL_ROWS = 10_788
SPLITS = {"training": "train", "test": "test"}
DOWNLOAD = Download(
    "reuters",
    "reuters.zip",
    "https://raw.githubusercontent.com/nltk/nltk_data/"
    "550b6625bcef1f2abff2ff770a5a0d272c9c6b2a/packages/corpora/reuters.zip",
    sha256="9a59a43823f02a6e2777075c989a3dc454e4b6f68e0332ee3c0e8264075b62f5",
)


def load(classes: Annotated[int, Ge(2)] | None = None) -> Frame:
    """Reuters-21578: 10,788 news stories, each with one or more of 90 topics.

    `classes=9` keeps only the stories with one topic, in the nine largest such classes, and drops the official split.
    """
    stories = _stories(*files())
    if classes is None:
        frame = table("reuters", ("text", "label", "title", "split"), stories, Omissions())
    else:
        sizes = Counter(label for _, label, _, _ in stories if "|" not in label)
        largest = sorted(sizes, key=lambda label: (-sizes[label], label))[:classes]
        kept = (story[:3] for story in stories if story[1] in largest)
        frame = table("reuters", ("text", "label", "title"), kept, Omissions())
    if len(stories) != OFFICIAL_ROWS:
        frame.attrs["notes"].append(f"This copy has {len(stories):,} stories, not the official {OFFICIAL_ROWS:,}.")
    return frame


def files(classes: int | None = None) -> list[Path]:
    return [DOWNLOAD.require()]


def fetch() -> None:
    DOWNLOAD.fetch()


def _stories(file: Path) -> list[Row]:
    """Read each story's text, topics, title and split. The order is the index's, however the archive was packed."""
    with open_file(file) as stream:
        content = io.BytesIO(stream.read())
    try:
        with zipfile.ZipFile(content) as archive:
            index = archive.read("reuters/cats.txt").decode("latin-1").splitlines()
            return [_story(archive, *line.split()) for line in index if line.strip()]
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise benchbox.BenchboxError(f"{file} is damaged: {error}. Delete it and fetch it again.") from error


def _story(archive: zipfile.ZipFile, name: str, *topics: str) -> Row:
    text = archive.read(f"reuters/{name}").decode("latin-1")
    return text, "|".join(sorted(topics)), text.partition("\n")[0].strip(), SPLITS[name.partition("/")[0]]
