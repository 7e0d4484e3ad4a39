"""Scores exports on new labelled data, and sets each against its recorded score and the first of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import benchbox
from benchbox.commands import Selector, fold, read_description, read_value, stream_tables, write_value
from benchbox.tasks import listed

_LAYOUT_OPTIONS = ("encoding", "sheet", "separator", "header", "quotes")
_FROM_THE_LEADERBOARD = ("overlap", "score_without_overlap", "unknown_labels", "answered_share", "answered_accuracy")


def evaluate(
    exports: Sequence[str | Path], data: Any, out: str | Path, metric: str | None, name: str, **settings: Any
) -> pd.DataFrame:
    """Add a row for each export to the results in `out`, and return a line about each. The first is the champion."""
    described = {str(Path(path)): read_description(Path(path).expanduser()) for path in exports}
    if len(tasks := {about["task"] for about in described.values()}) != 1:
        raise benchbox.BenchboxError(
            f"These exports are for different tasks: {listed(sorted(tasks))}. Evaluate each task's apart."
            if tasks
            else "Name the exports, and then the file: benchbox evaluate DEST... FILE."
        )
    selectors = {path: f"exported[path={write_value(path)}]" for path in described}
    board = benchbox.run(
        datasets=_read_as_trained(data, list(described.values())),
        models=list(selectors.values()),
        task=tasks.pop(),
        protocol="no-training",
        metric=metric,
        name=name,
        out=out,
        **settings,
    )
    rows = {path: board[board["model"] == selector].iloc[0].dropna() for path, selector in selectors.items()}
    if failed := [f"{path}: {row['error']}" for path, row in rows.items() if row["status"] != "ok"]:
        raise benchbox.BenchboxError("\n".join(failed))
    champion, results = next(iter(rows.values())), benchbox.Results(out)
    lines = [
        _line(path, row) | _against_record(row, described[path], results) | _against_champion(row, champion, results)
        for path, row in rows.items()
    ]
    return pd.DataFrame(lines)


def _line(path: str, row: pd.Series) -> dict[str, Any]:
    figures = {"metric": row["metric"], "score": row[row["metric"]], "ci_low": row["ci_low"], "ci_high": row["ci_high"]}
    others = {name: row.get(name) for name in (*_FROM_THE_LEADERBOARD, "warning")}
    return {"export": path, "id": row["id"], "rows": int(row["n_eval"])} | figures | others


def _against_record(row: pd.Series, about: dict[str, Any], results: "benchbox.Results") -> dict[str, Any]:
    """Say whether the score on new rows has moved further than the two scores' intervals explain."""
    metric = row["metric"]
    if metric not in about["scores"]:
        return {"recorded": None, "since_recorded": None}
    then, (then_low, then_high) = about["scores"][metric]["value"], about["scores"][metric]["interval"]
    now, low, high = row[metric], row["ci_low"], row["ci_high"]
    if row.get("overlap") and "score_without_overlap" in row:
        now, low, high = results.slices("trained_on", row["id"]).loc[0, ["score", "ci_low", "ci_high"]]
    elif not row.get("ranked", True):
        return {"recorded": then, "since_recorded": "unknown"}
    # Newcombe's test of a difference: each interval counts on the side that faces the other score.
    facing = (now - low, then_high - then) if now > then else (high - now, then - then_low)
    return {"recorded": then, "since_recorded": _verdict(now - then, abs(now - then) > math.hypot(*facing), row)}


def _against_champion(row: pd.Series, champion: pd.Series, results: "benchbox.Results") -> dict[str, Any]:
    if row is champion:
        return {}
    table = results.compare(row["id"], champion["id"])
    line = table.set_index("metric").loc[table.attrs["metric"]]
    is_real = not line["ci_low"] <= 0 <= line["ci_high"]
    return {
        "paired_rows": int(line["rows"]),
        "lead": line["difference"],
        "lead_low": line["ci_low"],
        "lead_high": line["ci_high"],
        "p_value": line["p_value"],
        "against_champion": _verdict(line["difference"], is_real, row) if table.attrs["is_fair"] else "unknown",
    }


def _verdict(change: float, is_real: bool, row: pd.Series) -> str:
    lower_is_better = row["metric"] in row.get("lower_is_better", "").split()
    return "within noise" if not is_real else "better" if (change < 0) == lower_is_better else "worse"


def _read_as_trained(data: Any, exports: list[dict[str, Any]]) -> Any:
    """Name the columns that the exports were trained on, where the data has them and the user has named no others."""
    if isinstance(data, pd.DataFrame):
        return data if "text_columns" in data.attrs else benchbox.read_dataset(data, **_options(exports, data.columns))
    selector = Selector.parse(str(data))
    if not Path(selector.name).expanduser().exists():
        return str(data)
    layout = {name: read_value(typed) for name, typed in selector.options.items() if name in _LAYOUT_OPTIONS}
    expected = [name for about in exports for name in about["text_columns"]]
    first_rows = next(stream_tables(selector.name, expected, **layout), None)
    options = _options(exports, first_rows.column_names if first_rows is not None else [])
    groups = None if "groups" in selector.options else _trained_with(exports[0], "groups")
    label = selector.options.get("label") or options.get("label", "label")
    if groups and not _has_only(exports[0]["classes"], str(label), stream_tables(selector.name, expected, **layout)):
        if not Path(groups).expanduser().is_file():
            raise benchbox.BenchboxError(f"The export's labels were grouped by {groups}. Name that file with groups=.")
        options["groups"] = groups
    written = {name: write_value(value) for name, value in options.items()}
    return str(replace(selector, options={**written, **selector.options}))


def _has_only(classes: list[str], column: str, tables: Iterable[Any]) -> bool:
    """Whether a column of labels holds only these classes, as it does once it is grouped."""
    own = (table[name] for table in tables for name in table.column_names if fold(name) == fold(column))
    labels = {label for cells in own for label in cells.unique().to_pylist() if label}
    return bool(labels) and labels <= set(classes)


def _options(exports: list[dict[str, Any]], columns: Any) -> dict[str, Any]:
    present = {fold(str(name)) for name in columns}

    def first_present(choices: list[Any]) -> Any:
        named = (each if isinstance(each, tuple | list) else [each] for each in choices if each)
        found = next((each for each in named if present.issuperset(fold(str(name)) for name in each)), None)
        return found and (tuple(found) if len(found) > 1 else str(found[0]))

    # The fewest text columns, since an export that needs more can join them.
    text = first_present(sorted((about["text_columns"] for about in exports), key=len))
    options = {
        "text": None if text == "text" else text,
        "label": first_present([_trained_with(about, "label") for about in exports]),
        "merge_labels": _trained_with(exports[0], "merge_labels"),
        "split": False if _trained_with(exports[0], "split") is False else None,
    }
    return {name: value for name, value in options.items() if value is not None}


def _trained_with(about: dict[str, Any], option: str) -> Any:
    typed = Selector.parse(about["dataset"]).options.get(option)
    return typed and read_value(typed)
