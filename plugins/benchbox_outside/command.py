"""`benchbox evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from benchbox.commands import RESULTS, Plugins, heading, out, table, without_secrets, wording
from benchbox_outside import evaluating

Line = dict[str, Any]


def evaluate(
    paths: Annotated[
        list[str], typer.Argument(metavar="DEST... FILE", help="The exports, the champion first, and then the data.")
    ],
    folder: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder of results.")] = RESULTS,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="The score to judge by.")] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The study name for its rows.")] = "evaluate",
    plugins: Plugins = None,
) -> None:
    *exports, data = paths
    found = evaluating.evaluate(exports, data, folder, metric, name, plugins=plugins or ())
    lines: list[Line] = [line.dropna().to_dict() for _, line in found.iterrows()]
    champion, *challengers = lines
    heading(without_secrets(data), f"{champion['rows']:,} test rows")
    header = "export", "id", champion["metric"], "95% interval", "trained on", "on the rest", "recorded", "since then"
    table(header, map(_cells, lines))
    sentences = [
        *(_against(champion, line) for line in challengers),
        *(_answered(line) for line in lines if "answered_share" in line),
        *(f"{line['export']}: {line['warning']}" for line in lines if "warning" in line),
        f"Leaderboard: {folder / 'leaderboard.csv'}",
    ]
    out.print("\n" + "\n".join(sentences), soft_wrap=True)


def _cells(line: Line) -> list[str]:
    seen = line.get("overlap")
    return [
        line["export"],
        line["id"],
        wording.score(line["score"]),
        wording.interval(line["ci_low"], line["ci_high"]),
        "unknown" if seen is None else wording.counted(int(seen), "row"),
        wording.score(line.get("score_without_overlap")) if seen else "",
        wording.score(line.get("recorded")),
        line.get("since_recorded", ""),
    ]


def _against(champion: Line, line: Line) -> str:
    verdict, names = line["against_champion"], (line["export"], champion["export"])
    if verdict == "unknown":
        return "{} and {} cannot be compared here: no row is known to be new to both.".format(*names)
    wordings = {"better": "{} is better than {}", "worse": "{} is worse than {}"}
    finding = wordings.get(verdict, "{} ties with {}").format(*names)
    rows = (
        f" on the {line['paired_rows']:,.0f} rows that neither trained on" if line["paired_rows"] < line["rows"] else ""
    )
    interval = f"{line['lead_low']:+.4f} to {line['lead_high']:+.4f}"
    return f"{finding}{rows}: {line['lead']:+.4f}, 95% interval {interval}, p {wording.p_value(line['p_value'])}."


def _answered(line: Line) -> str:
    right = f", and {line['answered_accuracy']:.1%} of those are right" if "answered_accuracy" in line else ""
    return f"{line['export']} answers {line['answered_share']:.1%} of the new rows{right}. Its score counts every row."
