"""Runs a page's examples in the working folder, in order, and checks them against the output that the page shows.

- `console`: each `$` line runs in a shell. It must end with status 0, or that of its comment `# status N`.
- `python`, `toml`: saved, if it starts with a comment that names a file. Other Python runs, and prints the next `text`.
- `yaml`: the steps that call Benchbox are run.
- `sh`: for installing, and for runs that take minutes. Those runs are only planned.

The lines that are shown must be printed in that order. Scores must be close, and other figures and ids may differ.
A command that prints a result or fails must show at least one line.
With `UPDATE_MANUAL=1`, the page gets the lines as they were printed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FIGURE = re.compile(r"\br[0-9a-f]{11}\b|(?:[<=] )?[-+]?\d[\d.,]*(?:e-\d+)?(?: [kMG]?B\b)?")
SCORE = re.compile(r"\b[01]\.\d{4}\b(?! ms)")
LEFT_OUT = "…"


def outline(line):
    """The words of a line, without its figures, ids or spacing."""
    return FIGURE.sub("#", line).split()


def cut_like(shown, line):
    """Cut a line after as many words as are shown, if the line that is shown ends in `…`."""
    if not shown.endswith(f" {LEFT_OUT}"):
        return line.rstrip()
    return re.match(rf"(\s*\S+){{0,{len(shown.split()) - 1}}}", line)[0] + f" {LEFT_OUT}"


def as_printed(shown, printed):
    """Find each line that is shown, in order. Give the lines that were found, or None if one is missing."""
    remaining, found = iter(printed.splitlines()), []
    for line in shown.splitlines():
        candidates = [line] if line in ("", LEFT_OUT) else (cut_like(line, each) for each in remaining)
        found.append(next((each for each in candidates if outline(each) == outline(line)), None))
    return None if None in found else "".join(f"{line}\n" for line in found)


class Examples:
    """`stand_ins` replace words in the commands, such as a server's address. They are undone in the output."""

    def __init__(self, page, stand_ins=(), checks_output=True):
        self.page, self.stand_ins, self.checks_output = page, dict(stand_ins), checks_output
        self.updates = checks_output and bool(os.environ.get("UPDATE_MANUAL"))

    def run(self):
        text = BLOCK.sub(self._block, self.page.read_text("utf-8"))
        if self.updates:
            self.page.write_text(text, "utf-8")

    def _block(self, match):
        language, code, shown = match.groups()
        if language == "console":
            return match[0].replace(code, COMMAND.sub(self._command, code))
        if language in ("python", "toml") and (name := re.match(r"# (\S+\.\w+)\n", code)):
            Path(name[1]).write_text(code, "utf-8")
        elif language == "python":
            Path("example.py").write_text(code, "utf-8")
            if output := self._checked(shown or "", self._shell("python example.py")):
                return f"```python\n{code}```\n\n```text\n{output}```\n"
        elif language == "yaml":
            for command in re.findall(r"run: (benchbox .*)", code):
                assert re.search("Rows: ", self._shell(f"GITHUB_STEP_SUMMARY=summary.md; {command}").stdout)
        elif language == "sh":
            for command in re.findall(r"^benchbox .*", code, re.MULTILINE):
                assert re.search(r"\d cells\n", self._shell(f"{command} --dry-run").stdout)
        else:
            assert language == "text", f"Nothing runs this block:\n{code}"
        return match[0]

    def _command(self, match):
        command, shown = match.groups()
        return f"$ {command}\n{self._checked(shown, self._shell(command))}"

    def _shell(self, command):
        for words, stand_in in self.stand_ins.items():
            command = command.replace(words, stand_in)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(command, shell=True, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        status = re.search(r"# status (\d)", command)
        assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr
        return done

    def _checked(self, shown, done):
        """Check a command's output, and give what the page should show."""
        printed = done.stderr + done.stdout
        for words, stand_in in self.stand_ins.items():
            printed = printed.replace(stand_in, words)
        must_show = done.stdout or done.returncode
        found = as_printed(shown, printed) if shown.strip(f"{LEFT_OUT}\n") or not must_show else None
        if self.updates:
            return printed if found is None else found
        if self.checks_output:
            assert found is not None, f"{self.page.name} shows:\n{shown}\nBut `{done.args}` printed:\n{printed}"
            scores = zip(SCORE.findall(shown), SCORE.findall(found), strict=False)
            assert all(abs(float(old) - float(new)) < 0.03 for old, new in scores), f"{shown}\nis now:\n{found}"
        return shown
