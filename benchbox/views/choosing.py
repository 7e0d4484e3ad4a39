"""Finds the rows that a user means, when they may have named none."""

from collections.abc import Iterable
from dataclasses import replace

from benchbox._utils.errors import BenchboxError
from benchbox.results.folder import ResultsFolder
from benchbox.results.leaderboard import rank_order
from benchbox.results.records import Record


def winners(records: Iterable[Record]) -> list[Record]:
    """Pick for each dataset of each study its tested winner, or else its top row. Of several seeds, the first."""
    found: dict[tuple[str, str], Record] = {}
    predicting = sorted((each for each in records if each.score and "true" in each.result.arrays), key=rank_order)
    predicting.sort(key=lambda each: (not each.picked_on, -(each.identity.shots or 0), each.identity.seed))
    for record in predicting:
        found.setdefault((record.identity.study, record.identity.dataset), record)
    return list(found.values())


def chosen_rows(folder: ResultsFolder, row: str | None, rival: str | None = None) -> list[Record]:
    """Find a row, by default the winner, and any rival to pair it with. Only the winner has a test row to pair."""
    first = folder.find(row, "validation" if rival else "test") if row else _only_winner(folder)
    if not rival:
        return [first]
    second = folder.find(rival, first.picked_on or first.identity.split)
    if not row and first.picked_on == second.identity.split:
        chosen_by = replace(first.identity, split=second.identity.split)
        first = folder.find(chosen_by.id)
    return [first, second]


def _only_winner(folder: ResultsFolder) -> Record:
    found = winners(folder.latest_records())
    # Evaluating an export does not displace the winner of the run beside it.
    found = [each for each in found if each.picked_on or not each.result.columns.get("trained_elsewhere")] or found
    if not found:
        raise BenchboxError(f"{folder.path} has no finished model that predicts.")
    if len(found) > 1:
        listed = (str(each.identity) for each in found)
        raise BenchboxError("\n  ".join(["There are several datasets or studies. Name a row by its id:", *listed]))
    return found[0]
