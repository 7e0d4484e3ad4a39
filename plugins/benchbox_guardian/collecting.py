"""Walks a search from its oldest article to its newest, asking only for the pages that are not held."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from benchbox import BenchboxError, progress
from benchbox.commands import digest
from benchbox_guardian.client import Allowance, Client, Gone, Spent
from benchbox_guardian.store import RETENTION_SECONDS, Page, Store

# A page with less time left than this is requested again, so that a collection outlasts a benchmark run.
MARGIN_SECONDS = 2 * 60 * 60
ANCHORS = 3
# Replies also hold links, which could carry the key.
KEPT = ("sectionName", "webPublicationDate", "webTitle", "fields")


@dataclass(frozen=True)
class Query:
    """Which articles to collect."""

    sections: Sequence[str]
    from_date: date | None
    to_date: date | None
    page_size: int

    def parameters(self) -> dict[str, str]:
        chosen = {
            "section": "|".join(sorted(set(self.sections))),
            "from-date": self.from_date,
            "to-date": self.to_date,
            "page-size": self.page_size,
        }
        fixed = {"type": "article", "order-by": "oldest", "show-fields": "bodyText"}
        return {name: str(value) for name, value in chosen.items() if value} | fixed


@dataclass
class Collection:
    """How many articles a search now holds, and until when."""

    articles: int = 0
    expires: int | None = None
    paused: str | None = None
    """Why it stopped early, if it did."""


def collect(query: Query, limit: int | None, per_second: float, per_day: int) -> Collection:
    """Collect whole pages until the search ends, `limit` articles are held, or the day's calls are spent."""
    store, collection = Store(), Collection()
    client = Client(Allowance(store.folder / ".calls.json", per_second, per_day))
    with store.locked():
        try:
            for page in _pages(query, client, store):
                collection.articles += len(page.results)
                collection.expires = min(page.expires, collection.expires or page.expires)
                progress(f"{collection.articles:,} articles", min(collection.articles / limit, 1) if limit else None)
                if limit and collection.articles >= limit:
                    break
        except Spent as reason:
            collection.paused = str(reason)
        store.prune()
    return collection


def prune(everything: bool = False) -> int:
    """Delete the collected articles that are past retention, or all of them, and count them."""
    store = Store()
    if not store.folder.exists():
        return 0
    with store.locked():
        return store.prune(everything)


def _pages(query: Query, client: Client, store: Store) -> Iterator[Page]:
    """Yield a search's pages, from the store or else the API.

    Each page is named after the article that it follows, so the pages themselves say where to resume.
    """
    prefix = digest(query.parameters())[:12]
    anchors: list[str] = []
    names: dict[str, str] = {}
    while (follows := digest(anchors[-1:])[:12]) not in names:
        names[follows] = name = f"{prefix}-{len(names):06}-{follows}"
        page = store.read(name)
        if page is None or page.expires < time.time() + MARGIN_SECONDS:
            expires = int(time.time()) + RETENTION_SECONDS
            page = _page(_reply(query, client, anchors), query, expires)
            store.write(name, page)
        yield page
        if page.last:
            store.keep_only(set(names.values()), among=prefix)
            return
        anchors = [article["id"] for article in page.results[-ANCHORS:]]
    raise BenchboxError("The Guardian's API keeps repeating a page. Narrow the dates and try again.")


def _reply(query: Query, client: Client, anchors: list[str]) -> dict[str, Any]:
    """What follows the last anchor, or an earlier one if that article has been withdrawn."""
    if not anchors:
        return client.get("search", query.parameters())
    for anchor in reversed(anchors[1:]):
        with suppress(Gone):
            return client.get(f"content/{anchor}/next", query.parameters())
    return client.get(f"content/{anchors[0]}/next", query.parameters())


def _page(reply: dict[str, Any], query: Query, expires: int) -> Page:
    try:
        results = [{"id": each["id"]} | {key: each[key] for key in KEPT if key in each} for each in reply["results"]]
        return Page(expires, len(results) < int(reply.get("pageSize") or query.page_size), results)
    except (KeyError, TypeError, ValueError):
        raise BenchboxError("The Guardian's API sent a reply without articles and ids. Try again later.") from None
