"""What `benchbox run` prints when it ends, or instead of starting."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from benchbox._utils import wording
from benchbox.cli.console import heading, out, table
from benchbox.pipeline.pipeline import AXES
from benchbox.results.leaderboard import Row
from benchbox.results.rankings import Line, Ranking, rankings, shortened
from benchbox.spec.declarations import Task
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of
from benchbox.study.plan import StudyPlan
from benchbox.study.runner import Finished

_MOST_LINES = 30


def show_plan(plans: list[StudyPlan]) -> None:
    for plan in plans:
        heading(plan.study.name, f"{len(plan.cells):,} cells")
        rows = (
            [
                *map(without_secrets, cell.selectors.values()),
                cell.evaluation.task.name,
                cell.evaluation.protocol.selector,
                cell.seed,
                cell.recipe.mismatch,
            ]
            for cell in plan.cells
        )
        table(["dataset", *AXES, "task", "protocol", "seed", "skipped"], rows)


def show_results(finished: Finished, folder: Path, tasks: list[Task]) -> None:
    shown = {task.name: task.shown for task in tasks}
    studies = {study.name: study for study in finished.studies}
    tables = rankings(finished.rows)
    for (study, dataset), group in groupby(tables, lambda ranking: (ranking.study, ranking.dataset)):
        rows = (row for row in finished.rows if (row["study"], row["dataset"]) == (study, dataset))
        names = shortened(row[axis] for row in rows for axis in AXES)
        for ranking in group:
            _show_ranking(
                ranking, studies[study].datasets[dataset].source, names, shown[ranking.lines[0].first["task"]]
            )
    if any(ranking.mark(line) == "tie" for ranking in tables for line in ranking.lines):
        out.print("\nA tie is not significantly worse than the best, in a paired test at 5%.", style="dim")
    for study, claims in groupby(finished.claims, lambda claim: claim["study"]):
        _show_claims(study, list(claims))
    _show_trouble(finished.rows, folder)
    if on_sample := [study.name for study in finished.studies if study.publication and study.on_sample]:
        remedy = "`benchbox data list` shows how to get the real corpora."
        out.print(f"\nRan on `sample`: {', '.join(on_sample)}. {remedy}", soft_wrap=True)
    counts = ", ".join(
        f"{count:,} {status}" for status, count in Counter(row["status"] for row in finished.rows).items()
    )
    cached = sum(record.status == "ok" and not record.fresh for record in finished.records)
    out.print(f"\nRows: {counts}; {cached:,} from the cache. Leaderboard: {folder / 'leaderboard.csv'}", soft_wrap=True)
    if finished.report:
        out.print(f"Report: {finished.report}", soft_wrap=True)


def _show_ranking(ranking: Ranking, source: str | None, names: dict[str, str], shown: Sequence[str]) -> None:
    first, metric = ranking.lines[0].first, ranking.metric or ""
    overlap = f"{first['overlap']:,} also in training" if first.get("overlap") else ""
    facts = ranking.setting, overlap, wording.SOURCES.get(source or "")
    heading(f"{ranking.study} on {ranking.dataset}", "; ".join(filter(None, facts)))
    also = [name for name in shown if name != metric]
    table(
        ["", "id", *AXES, metric, "95% interval", "spread", *also, "fit", "latency", "chosen"],
        ([ranking.mark(line), *_cells(line, names, [metric, *also])] for line in ranking.lines[:_MOST_LINES]),
    )
    if len(ranking.lines) > _MOST_LINES:
        out.print(f"  and {len(ranking.lines) - _MOST_LINES:,} more", style="dim")
    for note in ranking.notes if len(ranking.lines) > 1 else ranking.cautions:
        out.print(f"  {note}", style="dim", soft_wrap=True)


def _cells(line: Line, names: dict[str, str], scores: list[str]) -> list[object]:
    ranking, *others = (wording.score(line.mean(name)) for name in scores)
    plugins = (" / ".join(names[each] for each in line.selectors(axis)) for axis in AXES)
    certainty = wording.interval(line.mean("ci_low"), line.mean("ci_high")), line.spread
    costs = f"{line.mean('fit_s'):.1f} s", _latency(line)
    return [line.first["id"], *plugins, ranking, *certainty, *others, *costs, line.first.get("chosen")]


def _latency(line: Line) -> str:
    return "" if line.mean("latency_mean_ms") is None else f"{line.mean('latency_mean_ms'):.3g} ms"


def _show_claims(study: str, claims: list[Row]) -> None:
    if len({(claim["verdict"], claim["note"]) for claim in claims}) == 1 and claims[0]["verdict"] == "not run":
        return heading(f"{study}: {wording.counted(len(claims), 'claim')} not run", claims[0]["note"])
    heading(f"{study}: published against measured")
    return table(["verdict", "claim", "published", "measured", "note"], map(_claim_cells, claims))


def _claim_cells(claim: Row) -> list[object]:
    why = claim["note"] if claim["verdict"] == "not run" else ""
    return [claim["verdict"], claim["claim"], wording.score(claim["published"]), wording.score(claim["measured"]), why]


def _show_trouble(rows: list[Row], folder: Path) -> None:
    troubled = [row for row in rows if row["status"] != "ok" or row.get("warning")]
    if troubled:
        heading("Needs attention")
        lines = (
            [
                "warning" if row["status"] == "ok" else row["status"],
                row["id"],
                wording.pipeline_name(name_of(row[axis]) for axis in AXES),
                (row["error"] or row["warning"]) + (f" See {folder / row['log']}" if row.get("log") else ""),
            ]
            for row in sorted(troubled, key=lambda row: row["status"] not in ("failed", "timeout"))[:_MOST_LINES]
        )
        table([""] * 4, lines)
