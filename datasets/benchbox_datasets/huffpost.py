"""The News Category Dataset, version 3."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import benchbox
from benchbox_datasets.downloads import Download
from benchbox_datasets.reading import Frame, Omissions, Row, documents, table

DOWNLOAD = Download(
    "huffpost",
    "News_Category_Dataset_v3.json",
    "https://huggingface.co/datasets/heegyu/news-category-dataset/resolve/"
    "304a05a55bc6abc0446d8fae0d0771716b6a271a/data.json",
    sha256="2cfc51fa4a82a96ecbe251fa383737aa1dea2e0a517f61dece633fcc25a4a065",
)
COLUMNS = ("text", "label", "title", "date")

# The 42 categories, gathered into 12 groups. Some also fit one of four topics.
GROUPS = {
    "ARTS": ("ARTS", "ARTS & CULTURE", "CULTURE & ARTS"),
    "BUSINESS": ("BUSINESS", "MONEY"),
    "EDUCATION": ("COLLEGE", "EDUCATION"),
    "ENTERTAINMENT": ("COMEDY", "ENTERTAINMENT", "MEDIA"),
    "ENVIRONMENT": ("ENVIRONMENT", "GREEN"),
    "FAMILY": ("DIVORCE", "FIFTY", "PARENTING", "PARENTS", "WEDDINGS"),
    "LIFESTYLE": (
        *("FOOD & DRINK", "HEALTHY LIVING", "HOME & LIVING", "STYLE", "STYLE & BEAUTY"),
        *("TASTE", "TRAVEL", "WELLNESS"),
    ),
    "MINORITY VOICES": ("BLACK VOICES", "LATINO VOICES", "QUEER VOICES", "WOMEN"),
    "NEWS": (
        *("CRIME", "GOOD NEWS", "IMPACT", "POLITICS", "THE WORLDPOST"),
        *("U.S. NEWS", "WEIRD NEWS", "WORLD NEWS", "WORLDPOST"),
    ),
    "RELIGION": ("RELIGION",),
    "SCIENCE": ("SCIENCE", "TECH"),
    "SPORTS": ("SPORTS",),
}
TOPICS = {
    "Business": GROUPS["BUSINESS"],
    "SciTech": GROUPS["SCIENCE"],
    "Sports": GROUPS["SPORTS"],
    "World": ("THE WORLDPOST", "WORLD NEWS", "WORLDPOST"),
}
GROUP_OF = {category: group for group, categories in GROUPS.items() for category in categories}
TOPIC_OF = {category: topic for topic, categories in TOPICS.items() for category in categories}


def group_of(category: str) -> str:
    if category not in GROUP_OF:
        raise benchbox.BenchboxError(f"The category {category!r} is in none of the 12 groups: use labels=categories.")
    return GROUP_OF[category]


LABELLINGS: dict[str, Callable[[str], str]] = {"categories": str, "groups": group_of, "topics": TOPIC_OF.__getitem__}


class Item(NamedTuple):
    """A news item, with the corpus's own field names."""

    category: str
    date: str
    headline: str
    short_description: str


def load(text: Literal["headline", "both"] = "both", labels: Literal["categories", "groups"] = "categories") -> Frame:
    """HuffPost headlines and descriptions: 209,527 items in 42 categories, or 12 groups."""
    omissions = Omissions()
    frame = table("huffpost", COLUMNS, rows(_items(DOWNLOAD.require(), omissions), text, labels), omissions)
    frame.attrs["empty_texts"] = "keep"  # The published splits depend on every row's position.
    return frame


def files(**_options: object) -> list[Path]:
    return [DOWNLOAD.require()]


def fetch() -> None:
    DOWNLOAD.fetch()


def rows(items: Iterable[Item], text: str, labels: str) -> Iterator[Row]:
    relabel = LABELLINGS[labels]
    for category, date, headline, description in items:
        yield headline if text == "headline" else f"{headline} {description}", relabel(category), headline, date


def _items(file: Path, omissions: Omissions) -> Iterator[Item]:
    for value, number, unit in documents(file, omissions):
        fields = value if isinstance(value, dict) else {}
        if missing := [name for name in Item._fields if not isinstance(fields.get(name), str)]:
            omissions.add(file, number, f"no {missing[0]}", unit)
        else:
            yield Item(*(fields[name] for name in Item._fields))
