"""What `benchbox run` prints when it ends, or instead of starting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby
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
from benchbox.results.standings import EXPLANATION, Entry, Standings, standings
from benchbox.results.study_runs import StudyRun
from benchbox.spec.declarations import Task
from benchbox.spec.redaction import without_secrets
from benchbox.spec.selectors import name_of
from benchbox.study.plan import StudyPlan
from benchbox.study.runner import Finished

# The summary should fit a screen. The report and the CSV files have everything.
_MOST_COMPARISONS = 2
"""With more, or with a table across datasets, each gets one line."""
_MOST_LEADERS = 12
_MOST_RIVALS = 3
_MOST_WINNERS = 16
_MOST_DATASET_COLUMNS = 7
_MOST_CLAIMS = 14
_MOST_REMARKS = 6
_AGREEING = ("reproduced", "met", "consistent")


def show_plan(plans: list[StudyPlan]) -> None:
    for plan in plans:
        heading(plan.study.name, wording.counted(len(plan.cells), "cell"))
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


def show_results(finished: Finished, folder: Path, tasks: list[Task], is_default: bool = False) -> None:
    """Print the answer, the leaders, the verdicts, any trouble, and what to do next.

    `is_default` says that the user named only data, and so left the pipelines and the protocol to the defaults.
    """
    own_ids = {row["id"] for row in finished.rows}
    compared = comparisons([row for row in finished.all_rows if row["id"] in own_ids], finished.all_rows)
    _show_answers(compared, finished.studies, tasks)
    _show_claims(finished.claims)
    _show_trouble(finished.rows, folder)
    out.print()
    for sentence in _closing(finished, compared, folder):
        out.print(sentence, soft_wrap=True)
    if is_default and any(each.tested for each in compared):
        out.print("To try pretrained encoders and a blend too: run it again with --budget 15m", soft_wrap=True)


def _show_answers(compared: list[Comparison], studies: list[StudyRun], tasks: list[Task]) -> None:
    """Say who won. The more there is to say, the fewer tables there are. One set of short names serves them all."""
    sources = {(study.name, name): info.source for study in studies for name, info in study.datasets.items()}
    across = standings(compared)
    entries = [_leading_entries(each) if len(studies) == 1 else each.entries[:1] for each in across]
    in_detail = len(compared) <= _MOST_COMPARISONS and not across
    lines = [[*_leaders(each), *_tests(each)] if in_detail else [each.best] for each in compared[:_MOST_WINNERS]]
    named = [*chain(*lines), *(line for entry in chain(*entries) for line in entry.lines.values())]
    names = Names.of(row for line in named for row in line.rows)

    def source_of(comparison: Comparison) -> str | None:
        return sources[comparison.ranking.study, without_secrets(comparison.ranking.dataset)]

    if len(studies) == 1:
        for each, leading in zip(across, entries, strict=True):
            _show_standings(each, leading, names)
    if in_detail:
        also_shown = {task.name: task.shown for task in tasks}
        for comparison in compared:
            _show_comparison(comparison, source_of(comparison), also_shown[comparison.best.first["task"]], names)
    else:
        _show_winners(compared, source_of, names)
    if len(studies) > 1:
        _say(f"{each.study}: {each.answer(names)}" for each in across)
    _say([*names.legend(), *([EXPLANATION] if across else [])], "dim")
    if any(each.ties for each in compared):
        _say(["A tie is not significantly worse than the best, in a paired test at 5%."], "dim")


def _say(sentences: Iterable[str], style: str = "") -> None:
    for sentence in sentences:
        out.print(f"  {wording.printable(sentence)}", style=style, soft_wrap=True)


def _say_more(shown: int, offered: int, where: str = "the report") -> None:
    if shown < offered:
        _say([f"and {offered - shown:,} more, in {where}"], "dim")


def _show_comparison(comparison: Comparison, source: str | None, shown: Sequence[str], names: Names) -> None:
    ranking, metric = comparison.ranking, comparison.ranking.metric or ""
    overlap = comparison.best.first.get("overlap")
    facts = ranking.setting, overlap and f"{overlap:,} also in training", wording.SOURCES.get(source or "")
    heading(f"{ranking.study} on {without_secrets(ranking.dataset)}", "; ".join(filter(None, facts)))
    leaders, tests = _leaders(comparison), _tests(comparison)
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
    _say(_unanswered([*leaders, *tests]), "yellow")


def _leaders(comparison: Comparison) -> list[Line]:
    """Pick this run's best lines, the best rivals from elsewhere, and any other line that the answer names."""
    lines = comparison.ranking.lines
    own = [line for line in lines if not line.elsewhere][:_MOST_LEADERS]
    rivals = [line for line in lines if line.elsewhere and line.merit > own[0].merit][:_MOST_RIVALS]
    picked = {id(line) for line in (*own, *rivals, comparison.runner_up, comparison.cheapest)}
    return [line for line in lines if id(line) in picked]


def _tests(comparison: Comparison) -> list[Line]:
    """List the best pipeline's test and this run's, with a line for each pipeline."""
    own = comparison.tested.by_pipeline() if comparison.tested else []
    earlier = comparison.best_tested
    return [earlier, *own] if earlier and earlier is not comparison.tested else own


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


def _leading_entries(each: Standings) -> list[Entry]:
    own = [entry for entry in each.entries if not entry.elsewhere][:_MOST_LEADERS]
    picked = {id(entry) for entry in (*own, *each.entries[:_MOST_RIVALS])}
    return [entry for entry in each.entries if id(entry) in picked]


def _show_standings(each: Standings, entries: list[Entry], names: Names) -> None:
    scored = f"{wording.title(each.metric)} on {each.split} rows"
    heading(f"{each.study} across {len(each.datasets)} datasets", f"{each.task}; {scored}")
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


def _show_winners(compared: list[Comparison], source_of: Callable[[Comparison], str | None], names: Names) -> None:
    """Give each comparison a line. A caution that several share is said once, with their numbers."""
    heading("The best pipelines")
    shown = compared[:_MOST_WINNERS]
    several_studies = len({each.ranking.study for each in shown}) > 1
    rows = []
    cautions = defaultdict(list)
    for number, each in enumerate(shown, 1):
        ranking, line = each.ranking, each.best_tested or each.best
        source = source_of(each)
        place = ranking.study if several_studies else "", without_secrets(ranking.dataset), line.setting
        score = ranking.metric, wording.score(line.score), wording.interval(line.mean("ci_low"), line.mean("ci_high"))
        name = names.pipeline(line.first) + (f" (from {line.elsewhere})" if line.elsewhere else "")
        rows.append([number, line.first["id"], *place, *score, len(each.ties), name])
        for caution in [wording.SOURCES.get(source or ""), *(each.cautions if source != "sample" else ())]:
            if caution:
                cautions[caution].append(str(number))
    table(["", "id", "study", "dataset", "scored on", "metric", "score", "95% interval", "ties", "pipeline"], rows)
    _say_more(len(shown), len(compared))
    urgent = {caution for each in shown for caution in each.flaws}
    ordered = sorted(cautions, key=lambda caution: (caution not in urgent, -len(cautions[caution])))
    for caution in ordered[:_MOST_REMARKS]:
        numbers = cautions[caution]
        _say([f"{'Lines' if numbers[1:] else 'Line'} {', '.join(numbers)}: {caution}"], "yellow")
    _say_more(_MOST_REMARKS, len(cautions))


def _show_claims(claims: list[Row]) -> None:
    """Count each study's verdicts, and list them. If they are many, list only some that do not agree."""
    studies = {study: list(group) for study, group in groupby(claims, lambda claim: claim["study"])}
    judged = {study: group for study, group in studies.items() if {each["verdict"] for each in group} != {"not run"}}
    if judged:
        heading("Claims: published against measured")
        for study, group in judged.items():
            counts = Counter(each["verdict"] for each in group).most_common()
            _say([f"{study}: {', '.join(f'{count} {verdict}' for verdict, count in counts)}"])
        listed = every = list(chain(*judged.values()))
        if len(every) > _MOST_CLAIMS:
            doubtful = (each for each in every if each["verdict"] not in _AGREEING)
            room = _MOST_CLAIMS if len(judged) == 1 else _MOST_REMARKS
            listed = sorted(doubtful, key=lambda claim: claim["verdict"] in ("unclear", "not run"))[:room]
        if listed:
            table(["verdict", "claim", "published", "measured", "note"], map(_claim_cells, listed))
        _say_more(len(listed), len(every), "claims.csv and the report")
    not_run: dict[str, list[Row]] = defaultdict(list)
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
    stopped = {row["id"] for row in rows if row["status"] == "skipped" and row["error"].startswith("Stopped")}
    if stopped:
        _say([f"Stopped to keep within the budget: {wording.counted(len(stopped), 'candidate')}."], "dim")
    causes = defaultdict(list)
    for row in sorted(
        (row for row in rows if row["id"] not in stopped), key=lambda row: row["status"] not in ("failed", "timeout")
    ):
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
