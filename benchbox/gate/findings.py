"""What the gate found, in words that every format shares."""

from collections import Counter
from dataclasses import dataclass

from benchbox.gate.rows import Row

_PASSING = ("ok", "improved", "new", "new winner")


@dataclass(frozen=True)
class Finding:
    row: Row
    verdict: str
    detail: str = ""
    compared: int = 0
    """How many of the row's scores were set against the baseline's."""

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
        """Failures first."""
        return sorted((each for each in self.findings if each.verdict != "ok"), key=lambda each: not each.fails)

    @property
    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.findings)
        rows = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) or "none"
        compared = f"Scores compared: {self.compared}." if self.compared else "Nothing was compared."
        return f"{compared} Rows: {rows}. Leftover rows ignored: {self.leftovers}."
