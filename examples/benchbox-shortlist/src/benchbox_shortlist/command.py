"""The command `benchbox leaders`."""

from benchbox.commands import RESULTS, Out, Record, ResultsFolder, table


def leaders(out: Out = RESULTS) -> None:
    best: dict[tuple[str, str], Record] = {}
    for record in ResultsFolder(out).latest_records():  # Best first.
        best.setdefault((record.identity.dataset, record.identity.split), record)
    rows = ([*where, each.identity.pipeline, f"{each.score.value:.4f}"] for where, each in best.items() if each.score)
    table(["dataset", "split", "pipeline", "score"], rows)
