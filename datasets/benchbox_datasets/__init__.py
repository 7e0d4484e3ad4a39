"""The corpora of the built-in studies, and a sample that needs no download."""

from pathlib import Path

import benchbox
from benchbox_datasets import (
    ag_news,
    banking77,
    bbc,
    chnsenticorp,
    clinc150,
    goemotions,
    guardian,
    huffpost,
    news_topics,
    reuters,
    sample,
    sst5,
    trec6,
)

CARDS = Path(__file__).parent / "cards"


@benchbox.hookimpl
def benchbox_datasets() -> list[benchbox.Dataset]:
    corpora = [
        ("ag-news", ag_news, ()),
        ("banking77", banking77, ()),
        ("bbc", bbc, ()),
        ("chnsenticorp", chnsenticorp, ()),
        ("clinc150", clinc150, ()),
        ("goemotions", goemotions, ()),
        ("guardian", guardian, ("ijson",)),
        ("huffpost", huffpost, ()),
        ("news-topics", news_topics, ("chardet",)),
        ("reuters", reuters, ()),
        ("sample", sample, ()),
        ("sst5", sst5, ()),
        ("trec6", trec6, ()),
    ]
    return [
        benchbox.Dataset(
            name,
            corpus.load,
            files=corpus.files,
            fetch=getattr(corpus, "fetch", None),
            card=CARDS / f"{name}.md",
            requires=requires,
        )
        for name, corpus, requires in corpora
    ]
