"""What the gate found, in words, as Markdown and as JUnit. Names and errors come from users, so they are escaped."""

from collections import Counter
from dataclasses import dataclass
from xml.etree import ElementTree

from benchbox._utils import ownership
from benchbox._utils.wording import printable
from benchbox.views.gate.rows import StoredRow
from benchbox.views.markdown import code_span, table

_PASSING = ("ok", "improved", "new", "new winner", "not compared")
HEADER = ("verdict", "id", "study", "row", "detail")
_MOST_LINES = 500  # GitHub drops a job summary of over 1 MiB.
is_own_junit = ownership.starts_with(rb'<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="benchbox check"')


@dataclass(frozen=True)
class RowVerdict:
    """What the gate concluded about one row."""

    row: StoredRow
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
    """What the gate concluded about all the rows."""

    findings: list[RowVerdict]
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
    def notable(self) -> list[RowVerdict]:
        """The findings that have something to say, failures first."""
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
        if "not ranked" in verdicts:
            return "A score on training rows shows nothing. Evaluate on rows that the model has not seen."
        if "protocol changed" in verdicts:
            return "Run again under the baseline's protocol. If that passes, accept the new one with --update."
        return "" if self.passed else "If the change is intended, accept it with --update and commit the baseline."

    @property
    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.findings)
        rows = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) or "none"
        compared = f"Scores compared: {self.compared}." if self.compared else "Nothing was compared."
        return f"{compared} Rows: {rows}. Leftover rows ignored: {self.leftovers}."


def cells(finding: RowVerdict) -> list[str]:
    row = finding.row
    return [printable(text) for text in (finding.verdict, row["id"], row["study"], row.title, finding.detail)]


def markdown(judgement: Judgement) -> str:
    notable = judgement.notable
    lines = [f"## {judgement.headline}", "", judgement.summary, ""]
    if notable:
        body = ([verdict, *map(code_span, rest)] for verdict, *rest in map(cells, notable[:_MOST_LINES]))
        lines += [table(HEADER, body), ""]
    if len(notable) > _MOST_LINES:
        lines += [f"The log lists {len(notable) - _MOST_LINES} more.", ""]
    lines += [f"{sentence}\n" for sentence in judgement.advice]
    return "\n".join(lines) + "\n"


def junit(judgement: Judgement) -> str:
    """Write a test case for each row, and one that fails if nothing was compared."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="benchbox check", errors="0")
    for finding in judgement.findings:
        verdict, row_id, study, title, detail = cells(finding)
        message = " ".join(filter(None, [f"{verdict}: {detail}" if detail else verdict, finding.upgrade]))
        _add_case(suite, study, f"{title} ({row_id})" if row_id else title, message, finding.fails)
    _add_case(suite, "gate", "scores were compared", judgement.summary, not judgement.compared)
    suite.attrib |= {"tests": str(len(suite)), "failures": str(len(suite.findall("*/failure")))}
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _add_case(suite: ElementTree.Element, group: str, name: str, message: str, fails: bool) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
    outcome = ElementTree.SubElement(case, "failure" if fails else "system-out", {"message": message} if fails else {})
    outcome.text = message
