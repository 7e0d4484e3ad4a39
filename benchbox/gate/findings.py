"""What the gate found, in words that every format shares."""

from collections import Counter
from dataclasses import dataclass

from benchbox.gate.rows import Row

_PASSING = ("ok", "improved", "new", "new winner", "not compared")


@dataclass(frozen=True)
class Finding:
    row: Row
    verdict: str
    detail: str = ""
    compared: int = 0
    """How many of the row's scores were set against the baseline's."""
    dropped: bool = False
    """A score is worse, so accepting these results would hide a fault."""
    upgrade: str = ""
    """What a release of Benchbox changed about the row, and what to do."""

    @property
    def fails(self) -> bool:
        return self.verdict not in _PASSING


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    """One for each row."""
    leftovers: int

    @property
    def compared(self) -> int:
        return sum(finding.compared for finding in self.findings)

    @property
    def passed(self) -> bool:
        return self.compared > 0 and not any(finding.fails for finding in self.findings)

    @property
    def headline(self) -> str:
        return "Gate passed" if self.passed else "Gate failed"

    @property
    def notable(self) -> list[Finding]:
        """Those with something to say, failures first."""
        notable = (each for each in self.findings if each.verdict != "ok" or each.detail)
        return sorted(notable, key=lambda each: not each.fails)

    @property
    def advice(self) -> list[str]:
        upgrades = dict.fromkeys(finding.upgrade for finding in self.findings)
        return list(filter(None, [*upgrades, self._next_step]))

    @property
    def _next_step(self) -> str:
        verdicts = {finding.verdict for finding in self.findings}
        if "unfinished" in verdicts:
            return "These results may be from before that run. Run it again, or delete its file if you gave it up."
        if any(finding.dropped for finding in self.findings):
            return "Results are worse than before. Find the cause, and leave the baseline as it is until you have."
        if verdicts & {"failed", "timeout", "skipped", "not a number", "cached times"}:
            return "Some rows have no result to judge. Put them right, and run again."
        if "protocol changed" in verdicts:
            return "Run again under the baseline's protocol. If that passes, accept the new one with --update."
        return "" if self.passed else "If the change is intended, accept it with --update and commit the baseline."

    @property
    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.findings)
        rows = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) or "none"
        compared = f"Scores compared: {self.compared}." if self.compared else "Nothing was compared."
        return f"{compared} Rows: {rows}. Leftover rows ignored: {self.leftovers}."
