"""`benchbox compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from benchbox._utils import wording
from benchbox._utils.errors import BenchboxError, blaming
from benchbox.cli.options import RESULTS, Out
from benchbox.spec.redaction import without_secrets

if TYPE_CHECKING:
    from benchbox.results.records import Record

RowName = Annotated[str, typer.Argument(metavar="ROW", help="A row's id, or a model that only one row has.")]
_HEADER = ("A", "B", "A - B", "95% interval", "p")


def compare(first: RowName, second: RowName, out: Out = RESULTS) -> None:
    """Test two rows against each other, paired on the same examples."""
    from benchbox._utils.statistics import SIGNIFICANCE
    from benchbox.cli.console import heading, table
    from benchbox.pipeline.evaluator import evaluator_of
    from benchbox.results.folder import ResultsFolder

    folder = ResultsFolder(out)
    a, b = folder.find(first, "validation"), folder.find(second, "validation")
    _check_comparable(a, b)
    heading(without_secrets(a.identity.dataset), f"{a.identity.split}, {a.result.columns['n_eval']:,} rows")
    sides = ("A", a), ("B", b)
    table([""] * 5, [[side, row.id, without_secrets(row.identity.pipeline), *_facts(row)] for side, row in sides])
    print()
    shared = [name for name in a.scores if name in b.scores]
    table(["score", *_HEADER], ([name, *wording.difference_cells(a.scores[name], b.scores[name])] for name in shared))
    metric = a.ranked_by if a.ranked_by in shared else shared[0]
    better = "A" if a.scores[metric].merit > b.scores[metric].merit else "B"
    real = a.scores[metric].minus(b.scores[metric]).p_value < SIGNIFICANCE
    print(f"\nOn {metric}, {f'{better} is better' if real else 'the difference is within noise'}.")
    evaluator = evaluator_of(a.identity.task)
    with blaming(f"The task {a.identity.task}", expected=(OSError,)):
        if parts := evaluator and evaluator.compare(a.result, b.result):
            heading(parts.title, parts.remark)
            table(parts.header, parts.rows)


def _facts(record: "Record") -> list[str]:
    latency = record.result.columns.get("latency_mean_ms")
    return [f"seed {record.identity.seed}", f"{wording.amount(latency)} ms a query" if latency else ""]


def _check_comparable(a: "Record", b: "Record") -> None:
    for record in a, b:
        if not record.score:
            raise BenchboxError(f"Row {record.id} has no score: {record.error or 'its data has no labels'}")
    # Side columns aside, so that a row with them can be tested against one without.
    examples = (each.origin.get("examples", each.result.columns["data_fingerprint"]) for each in (a, b))
    sides = [(data, each.identity.task, each.scored_rows) for data, each in zip(examples, (a, b), strict=True)]
    if sides[0] != sides[1]:
        raise BenchboxError(
            f"Rows {a.id} and {b.id} were not scored on the same examples, so they cannot be paired. "
            "Run both pipelines on one dataset, with one --protocol and --seed."
        )
