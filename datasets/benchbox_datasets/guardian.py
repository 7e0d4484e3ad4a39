"""The user's own export of Guardian articles, or those that `benchbox data guardian` collected."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import benchbox
from benchbox_datasets.reading import Frame, Omissions, Row, documents, open_file, table

EXPORT = re.compile(r".*\.(json|jsonl|ndjson)(\.gz)?", re.IGNORECASE)
# How the collector opens each of its files, so that they can be recognised without being parsed.
STAMP = re.compile(rb'\s*\{\s*"benchbox_format":\s*(\d+)(?:,\s*"expires":\s*(\d+))?')


def load(path: str | None = None) -> Frame:
    """Your own export of Guardian articles, labelled by section. `path` names a file or a folder."""
    found = files(path)
    omissions = Omissions()
    frame = table("guardian", ("text", "label", "title", "date"), _rows(found, omissions), omissions)
    for column in ("title", "date"):
        if (frame[column] == "").all():
            del frame[column]
    if expires := _expiry(found):
        frame.attrs["expires"] = expires
    return frame


def files(path: str | None = None) -> list[Path]:
    source = Path(path).expanduser().absolute() if path else benchbox.data_folder() / "guardian"
    found = [source] if source.is_file() else sorted(_exports_in(source))
    if not found:
        raise benchbox.Unavailable(
            f"Guardian articles cannot be redistributed, and there is no export at {source}. "
            "Put your .json or .jsonl files there, or name them with guardian[path=...]."
        )
    if (expires := _expiry(found)) is not None and expires <= time.time():
        raise benchbox.Unavailable(
            f"Articles collected in {source} are past the Guardian's 24-hour limit. Refresh them with "
            "`benchbox data guardian`, or delete them with `benchbox data guardian --prune`."
        )
    return found


def _exports_in(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if EXPORT.fullmatch(file.name) and not hidden and file.is_file():
            yield file


def _expiry(found: list[Path]) -> int | None:
    """When the first collected article must go, if any were collected."""
    times = []
    for file in found:
        with open_file(file) as stream:
            stamp = STAMP.match(stream.read(200))
        if stamp and stamp[1] != b"1":
            raise benchbox.BenchboxError(f"{file} was collected by a newer Benchbox. Upgrade, or delete it.")
        if stamp:
            times.append(int(stamp[2] or 0))
    return min(times, default=None)


def _rows(found: list[Path], omissions: Omissions) -> Iterator[Row]:
    seen: set[str] = set()
    for file in found:
        for value, number, unit in documents(file, omissions):
            for article in _articles(value):
                if reason := _why_left_out(article, seen):
                    omissions.add(file, number, reason, unit)
                else:
                    seen.add(str(article.get("id")))
                    yield _row(article)


def _articles(value: Any) -> Iterator[dict[str, Any]]:
    """The articles in a reply, an array or a lone result, each with its `fields` brought to the top."""
    match value:
        case {"response": inner} | {"results": inner} | {"content": dict() as inner}:
            yield from _articles(inner)
        case list():
            for item in value:
                yield from _articles(item)
        case {"fields": dict() as fields}:
            yield {name: field for part in (fields, value) for name, field in part.items() if field is not None}
        case _:
            yield value if isinstance(value, dict) else {}


def _why_left_out(article: dict[str, Any], seen: set[str]) -> str | None:
    if article.get("status") == "error":
        return "an error reply"
    if not isinstance(article.get("bodyText"), str):
        return "no bodyText"
    if not _first(article, "section", "sectionName"):
        return "no section"
    if article.get("id") not in (None, "") and str(article["id"]) in seen:
        return "a repeated id"
    return None


def _row(article: dict[str, Any]) -> Row:
    section = _first(article, "section", "sectionName")
    title = _first(article, "webTitle", "title")
    return article["bodyText"], section, title, _first(article, "webPublicationDate", "date")[:10]


def _first(article: dict[str, Any], *names: str) -> str:
    return next((value.strip() for name in names if isinstance(value := article.get(name), str) and value.strip()), "")
