"""`benchbox recommend`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from benchbox import BenchboxError
from benchbox.commands import Plugins, heading, showing_progress, table, wording
from benchbox_recommend.serving.opening import recommender
from benchbox_recommend.serving.recommender import Hit, Recommender

Answer = tuple[str | list[str], list[Hit]]
_TITLE_WIDTH = 100


def recommend(
    queries: Annotated[list[str] | None, typer.Argument(metavar="HEADLINE...", help="One query, or several.")] = None,
    dataset: Annotated[str, typer.Option("-d", "--dataset", help="A dataset's name, or a path.")] = "huffpost",
    top_k: Annotated[int, typer.Option("-k", "--top-k", min=1, help="The most hits for each query.")] = 5,
    text: Annotated[bool, typer.Option("--text", help="The queries are free text, not known headlines.")] = False,
    history: Annotated[bool, typer.Option("--history", help="The headlines are one reader's history.")] = False,
    batch: Annotated[
        typer.FileText | None,
        typer.Option(metavar="FILE", encoding="utf-8-sig", errors="replace", help="A query on each line; - is stdin."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each query.")] = False,
    preprocessor: Annotated[str, typer.Option("-p", "--preprocessor", help="A selector.")] = "raw",
    featuriser: Annotated[str | None, typer.Option("-f", "--featuriser", help="A selector. TF-IDF by default.")] = None,
    model: Annotated[str, typer.Option("-m", "--model", help="A selector.")] = "cosine",
    plugins: Plugins = None,
) -> None:
    queries = [*(queries or ()), *(line.strip() for line in batch or () if line.strip())]
    queries = [query.encode(errors="replace").decode() for query in queries]  # Arguments may not be valid UTF-8.
    if not queries:
        raise BenchboxError("Give a HEADLINE, or a file of them with --batch.")
    if text and history:
        raise BenchboxError("A history is made of known headlines: use --text or --history, not both.")
    with showing_progress():
        opened = recommender(
            dataset, preprocessor=preprocessor, featuriser=featuriser, model=model, plugins=plugins or ()
        )
    for answer in _answers(opened, queries, top_k, text, history):
        (_print_json if as_json else _print_table)(answer)


def _answers(opened: Recommender, queries: list[str], top_k: int, text: bool, history: bool) -> list[Answer]:
    if history:
        return [(queries, opened.recommend_history(queries, top_k))]
    hits = [opened.recommend_text(each, top_k) for each in queries] if text else opened.recommend_many(queries, top_k)
    return list(zip(queries, hits, strict=True))


def _print_json(answer: Answer) -> None:
    query, hits = answer
    print(json.dumps({"format": 1, "query": query, "hits": [asdict(hit) for hit in hits]}))


def _print_table(answer: Answer) -> None:
    query, hits = answer
    heading(
        query if isinstance(query, str) else " + ".join(query),
        "" if hits else "Nothing resembles it, copies of its headline or text apart.",
    )
    if hits:
        table(["score", "row", "title", "shared terms"], map(_cells, hits))


def _cells(hit: Hit) -> list[object]:
    return [f"{hit.score:.3f}", hit.row, wording.clipped(hit.title, _TITLE_WIDTH), ", ".join(hit.shared_terms[:8])]
