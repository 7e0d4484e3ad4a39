"""A judgement for a CI system to show. Names and errors come from users, so they are always escaped."""

import re
from xml.etree import ElementTree

from benchbox.gate.findings import Finding, Judgement
from benchbox.results import ownership
from benchbox.wording import printable

HEADER = ("verdict", "id", "study", "row", "detail")
_MOST_LINES = 500  # GitHub drops a job summary of over 1 MiB.
_LONGEST_CELL = 400
is_own_junit = ownership.starts_with(rb'<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="benchbox check"')


def cells(finding: Finding) -> list[str]:
    row = finding.row
    return [printable(text) for text in (finding.verdict, row["id"], row["study"], row.title, finding.detail)]


def markdown(judgement: Judgement) -> str:
    lines, notable = [f"## {judgement.headline}", "", judgement.summary, ""], judgement.notable
    if notable:
        body = ([verdict, *map(_code, rest)] for verdict, *rest in map(cells, notable[:_MOST_LINES]))
        lines += [*(f"| {' | '.join(row)} |" for row in (HEADER, ["---"] * len(HEADER), *body)), ""]
    if len(notable) > _MOST_LINES:
        lines += [f"The log lists {len(notable) - _MOST_LINES} more.", ""]
    lines += [f"{sentence}\n" for sentence in judgement.advice]
    return "\n".join(lines) + "\n"


def junit(judgement: Judgement) -> str:
    """A test case for each row, and one that fails if nothing was compared."""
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


def _code(text: str) -> str:
    """A code span, since escaping alone would leave GitHub to link addresses and mentions."""
    shown = re.sub(r"\\*\|", r"\\|", text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…")
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence} {shown} {fence}" if shown.strip() else ""
