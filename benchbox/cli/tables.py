"""Plain tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from benchbox.cli.console import out
from benchbox.wording import printable

_WIDEST = 90  # A longer cell pushes its own line out, rather than every line.
_STYLES = {"best": "bold green", "unclear": "yellow"}
_STYLES |= dict.fromkeys(["tie", "reproduced", "consistent", "met", "ok"], "green")
_STYLES |= dict.fromkeys(["differs", "inconsistent", "missed", "failed", "timeout"], "red")


def heading(title: str, aside: str = "") -> None:
    out.print(
        Text.assemble("\n", (printable(title), "bold"), (f"  {printable(aside)}" if aside else "", "dim")),
        soft_wrap=True,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A line for each row, never folded, so that it can be searched and pasted. Empty columns are left out."""
    body = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    used = [at for at in range(len(header)) if any(row[at] for row in body)]
    lengths = {at: [cell_len(row[at]) for row in [header, *body]] for at in used}
    widths = {at: max(length for length in lengths[at] if length <= _WIDEST) for at in used}
    text = Text()
    for row in [header, *body] if any(header) else body:
        cells = [row[at] + " " * (widths[at] - cell_len(row[at])) for at in used]
        line = Text("  " + "  ".join(cells).rstrip(), style="dim" if row is header else "")
        if out.is_terminal and row is not header:
            for word in _STYLES.keys() & set(row):
                line.highlight_regex(rf"(?<=  ){word}(?=  |$)", _STYLES[word])
        text.append_text(line).append("\n")
    out.print(text, end="", soft_wrap=True)
