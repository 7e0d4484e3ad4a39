"""What `benchbox run` prints when it ends, or instead of starting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from shlex import quote

from benchbox._utils import wording
from benchbox.cli.console import heading, out, table
from benchbox.cli.options import RESULTS
from benchbox.pipeline.pipeline import AXES
from benchbox.results.comparisons import Comparison, comparisons
from benchbox.results.leaderboard import Row
from benchbox.results.names import Names
from benchbox.results.rankings import Line
from benchbox.results.standings import EXPLANATION, Standings, standings
from benchbox.spec.declarations import Task
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of
from benchbox.study.plan import StudyPlan
from benchbox.study.runner import Finished

# The summary should fit a screen. The report and the CSV files have everything.
_MOST_COMPARISONS = 2
"""With more, each gets one line and no table."""
_MOST_LEADERS = 12
_MOST_RIVALS = 3
_MOST_WINNERS = 16
_MOST_DATASET_COLUMNS = 7
_MOST_CLAIMS = 14
_MOST_REMARKS = 8
_AGREEING = ("reproduced", "met", "consistent")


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
    """Print the answer, the leaders, the verdicts, any trouble, and what to do next."""
    own_ids = {row["id"] for row in finished.rows}
    compared = comparisons([row for row in finished.all_rows if row["id"] in own_ids], finished.all_rows)
    sources = {(study.name, name): info.source for study in finished.studies for name, info in study.datasets.items()}
    for each in standings(compared):
        _show_standings(each)
    if len(compared) > _MOST_COMPARISONS:
        _show_winners(compared, sources)
    else:
        shown = {task.name: task.shown for task in tasks}
        for each in compared:
            source = sources[each.ranking.study, without_secrets(each.ranking.dataset)]
            _show_comparison(each, source, shown[each.best.first["task"]])
    _show_claims(finished.claims)
    _show_trouble(finished.rows, folder)
    out.print()
    for sentence in _closing(finished, compared, folder):
        out.print(sentence, soft_wrap=True)


def _say(sentences: Iterable[str], style: str = "") -> None:
    for sentence in sentences:
        out.print(f"  {wording.printable(sentence)}", style=style, soft_wrap=True)


def _say_more(shown: int, offered: int, where: str = "the report") -> None:
    if shown < offered:
        _say([f"and {offered - shown:,} more, in {where}"], "dim")


def _selectors(lines: Iterable[Line]) -> list[str]:
    return [row[axis] for line in lines for row in line.rows for axis in AXES]


def _show_comparison(comparison: Comparison, source: str | None, shown: Sequence[str]) -> None:
    ranking, metric = comparison.ranking, comparison.ranking.metric or ""
    overlap = comparison.best.first.get("overlap")
    facts = ranking.setting, overlap and f"{overlap:,} also in training", wording.SOURCES.get(source or "")
    heading(f"{ranking.study} on {without_secrets(ranking.dataset)}", "; ".join(filter(None, facts)))
    leaders = _leaders(comparison)
    tests = comparison.tested.by_pipeline() if comparison.tested else []
    if comparison.best_tested and comparison.best_tested is not comparison.tested:
        tests.insert(0, comparison.best_tested)
    names = Names(_selectors([*leaders, *tests]))
    _say(comparison.answer(names))
    _say(comparison.cautions, "yellow")
    out.print()
    scores = [metric, *(name for name in shown if name != metric)]
    marked = [*((ranking.mark(line), line) for line in leaders), *((line.first["split"], line) for line in tests)]
    table(
        ["", "id", *AXES, metric, "95% interval", "spread", *scores[1:], "fit", "latency", "chosen", "from"],
        ([mark, *_cells(line, names, scores)] for mark, line in marked),
    )
    _say_more(len(leaders), len(ranking.lines))
    _say([*names.legend(), *_unanswered([*leaders, *tests])], "dim")
    if comparison.ties:
        _say(["A tie is not significantly worse than the best, in a paired test at 5%."], "dim")


def _leaders(comparison: Comparison) -> list[Line]:
    """Pick this run's best lines, the best rivals from elsewhere, and any other line that the answer names."""
    lines = comparison.ranking.lines
    own = [line for line in lines if not line.elsewhere][:_MOST_LEADERS]
    rivals = [line for line in lines if line.elsewhere and line.merit > own[0].merit][:_MOST_RIVALS]
    picked = {id(line) for line in (*own, *rivals, comparison.runner_up, comparison.cheapest)}
    return [line for line in lines if id(line) in picked]


def _cells(line: Line, names: Names, scores: list[str]) -> list[object]:
    ranking, *others = (wording.score(line.mean(name)) for name in scores)
    certainty = wording.interval(line.mean("ci_low"), line.mean("ci_high")), line.spread
    latency = line.mean("latency_median_ms")
    training = "" if line.first.get("trained_elsewhere") else f"{line.mean('fit_s'):.1f} s"
    costs = training, "" if latency is None else f"{wording.amount(latency)} ms"
    plugins = (names[line.first[axis]] for axis in AXES)
    chosen = without_secrets(line.first.get("chosen") or "")
    return [line.first["id"], *plugins, ranking, *certainty, *others, *costs, chosen, line.elsewhere]


def _unanswered(lines: list[Line]) -> list[str]:
    return [
        f"{row['unanswered']:,.0f} of the {row['n_eval']:,} answers of {row['id']} were no label, and count as wrong."
        for row in (line.first for line in lines)
        if row.get("unanswered")
    ]


def _show_standings(each: Standings) -> None:
    scored = f"{wording.title(each.metric)} on {each.split} rows"
    heading(f"{each.study} across {len(each.datasets)} datasets", f"{each.task}; {scored}")
    own = [entry for entry in each.entries if not entry.elsewhere][:_MOST_LEADERS]
    picked = {id(entry) for entry in (*own, *each.entries[:_MOST_RIVALS])}
    entries = [entry for entry in each.entries if id(entry) in picked]
    names = Names(_selectors(line for entry in entries for line in entry.lines.values()))
    _say([each.answer(names)])
    datasets = each.datasets if len(each.datasets) <= _MOST_DATASET_COLUMNS else []
    rows = (
        [
            *(f"{entry.mean_rank:.2f}", f"{entry.mean_gap:.4f}", entry.wins, entry.ties, entry.losses),
            *(wording.score(entry.lines[name].score) if name in entry.lines else "none" for name in datasets),
            entry.name(names) + (" (not of this run)" if entry.elsewhere else ""),
        ]
        for entry in entries
    )
    table(["mean rank", "mean gap", "wins", "ties", "losses", *map(without_secrets, datasets), "pipeline"], rows)
    _say_more(len(entries), len(each.entries))
    _say([*names.legend(), EXPLANATION], "dim")


def _show_winners(compared: list[Comparison], sources: dict[tuple[str, str], str | None]) -> None:
    """Give each comparison a line. A caution that several share is said once, with their numbers."""
    heading("The best pipelines")
    shown = compared[:_MOST_WINNERS]
    names = Names(_selectors(each.best for each in shown))
    several_studies = len({each.ranking.study for each in shown}) > 1
    rows = []
    cautions = defaultdict(list)
    for number, each in enumerate(shown, 1):
        ranking, line = each.ranking, each.best_tested or each.best
        dataset = without_secrets(ranking.dataset)
        source = sources[ranking.study, dataset]
        place = ranking.study if several_studies else "", dataset, line.setting
        score = ranking.metric, wording.score(line.score), wording.interval(line.mean("ci_low"), line.mean("ci_high"))
        name = names.pipeline(line.first) + (f" (from {line.elsewhere})" if line.elsewhere else "")
        rows.append([number, *place, *score, len(each.ties), name])
        for caution in [wording.SOURCES.get(source or ""), *(each.cautions if source != "sample" else ())]:
            if caution:
                cautions[caution].append(str(number))
    table(["", "study", "dataset", "scored on", "metric", "score", "95% interval", "ties", "pipeline"], rows)
    _say_more(len(shown), len(compared))
    _say(names.legend(), "dim")
    urgent = {caution for each in shown for caution in each.flaws}
    ordered = sorted(cautions, key=lambda caution: (caution not in urgent, -len(cautions[caution])))
    _say((f"{', '.join(cautions[caution])}: {caution}" for caution in ordered[:_MOST_REMARKS]), "yellow")
    _say_more(_MOST_REMARKS, len(cautions))


def _show_claims(claims: list[Row]) -> None:
    """Count each study's verdicts, and list them. If they are many, list only the first that do not agree."""
    studies = {study: list(group) for study, group in groupby(claims, lambda claim: claim["study"])}
    judged = {study: group for study, group in studies.items() if {each["verdict"] for each in group} != {"not run"}}
    is_short = sum(map(len, judged.values())) <= _MOST_CLAIMS
    for study, group in judged.items():
        counts = ", ".join(f"{count} {name}" for name, count in Counter(each["verdict"] for each in group).items())
        heading(f"{study}: published against measured", counts)
        doubtful = [each for each in group if each["verdict"] not in _AGREEING]
        doubtful.sort(key=lambda claim: claim["verdict"] in ("unclear", "not run"))
        if listed := group if is_short else doubtful[: _MOST_CLAIMS // len(judged)]:
            table(["verdict", "claim", "published", "measured", "note"], map(_claim_cells, listed))
    not_run = defaultdict(list)
    for study, group in studies.items():
        if study not in judged:
            not_run[" ".join(dict.fromkeys(claim["note"] for claim in group))] += group
    for why, group in not_run.items():
        names = ", ".join(dict.fromkeys(claim["study"] for claim in group))
        heading(f"{names}: {wording.counted(len(group), 'claim')} not run", why)


def _claim_cells(claim: Row) -> list[object]:
    why = claim["note"] if claim["verdict"] == "not run" else ""
    return [claim["verdict"], claim["claim"], wording.score(claim["published"]), wording.score(claim["measured"]), why]


def _show_trouble(rows: list[Row], folder: Path) -> None:
    """List each cause once, failures first."""
    causes = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["status"] not in ("failed", "timeout")):
        if row["status"] != "ok" or row.get("warning"):
            causes["warning" if row["status"] == "ok" else row["status"], row["error"] or row["warning"]].append(row)
    if not causes:
        return
    heading("Needs attention")
    lines = []
    for (status, cause), (row, *others) in list(causes.items())[:_MOST_LEADERS]:
        name = wording.pipeline_name(name_of(row[axis]) for axis in AXES)
        log = f" See {folder / row['log']}" if row.get("log") else ""
        lines.append([status, row["id"], f"{name} and {len(others):,} more" if others else name, cause + log])
    table([""] * 4, lines)
    _say_more(len(lines), len(causes))


def _closing(finished: Finished, compared: list[Comparison], folder: Path) -> Iterable[str]:
    """Say where the results are, and which commands could come next."""
    counts = Counter(row["status"] for row in finished.rows)
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    cached = sum(record.status == "ok" and not record.fresh for record in finished.records)
    yield f"Rows: {statuses}; {cached:,} from the cache. Leaderboard: {folder / 'leaderboard.csv'}"
    if finished.report:
        yield f"Report: {finished.report}"
    if on_sample := [study.name for study in finished.studies if study.publication and study.on_sample]:
        yield f"Ran on `sample`: {', '.join(on_sample)}. `benchbox data list` shows how to get the real corpora."
    if compared:
        yield _next_command(compared) + ("" if folder == RESULTS else f" --out {quote(str(folder))}")


def _next_command(compared: list[Comparison]) -> str:
    comparison, *others = compared
    if not others and (tested := comparison.best_tested):
        return f"To use the winner: benchbox export my-pipeline --row {tested.first['id']}"
    if not others and comparison.runner_up:
        ids = f"{comparison.best.first['id']} {comparison.runner_up.first['id']}"
        return f"To see where the best two differ: benchbox compare {ids}"
    return "To add the mistakes to the report: benchbox report --examples"
