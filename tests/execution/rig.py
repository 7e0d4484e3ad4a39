"""Starts runs of the `tricks` plugin in the background, and watches what they do."""

import os
import shutil
import signal
import subprocess
import time
from collections import namedtuple
from contextlib import suppress
from pathlib import Path

import psutil

from harness import COMMAND

Event = namedtuple("Event", "name pid parent")
PATIENCE = 180


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until_gone(processes):
    wait_for(lambda: not any(map(running, processes)))


def trick(act="behave", number=0):
    return f"trick[act='{act}',number={number}]"


def cache_entries():
    return sorted(Path(os.environ["BENCHBOX_CACHE"]).glob("stages/*/*/"))


class Rig:
    def __init__(self, project):
        self.project, self.folder, self.started = project, project.folder, []
        shutil.copy(Path(__file__).with_name("tricks.py"), self.folder)
        project.write_csv()

    def arguments(self, *models, flags=(), features=("text",), protocol="holdout"):
        grid = [*(word for each in features for word in ("-f", each)), *(w for each in models for w in ("-m", each))]
        return ["run", "-d", "data.csv", "-p", "raw", *grid, "--protocol", protocol, "--plugin", "tricks.py", *flags]

    def run(self, *models, status=0, **options):
        return self.project(*self.arguments(*models, **options), status=status)

    def start(self, *models, **options):
        return self.spawn([*COMMAND, *self.arguments(*models, **options)])

    def spawn(self, command, **options):
        options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
        # A shell that runs the tests in the background has them ignore Ctrl-C.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.started.append(psutil.Popen(list(map(str, command)), **options))
        return self.started[-1]

    def finish(self, process, status=0):
        _, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, errors
        assert "Traceback" not in errors, errors
        return errors

    def events(self, kind):
        journal = self.folder / "journal"
        lines = [line.split() for line in journal.read_text().split("\n")[:-1]] if journal.exists() else []
        return [Event(name, int(pid), int(parent)) for event, name, pid, parent in lines if event == kind]

    def names(self, kind):
        return [event.name for event in self.events(kind)]

    def open_gate(self):
        (self.folder / "gate").touch()

    def scores(self, out="results"):
        columns = "status", "split", "accuracy", "macro_f1", "ci_low", "p_vs_best"
        return {row["id"]: [row[column] for column in columns] for row in self.project.leaderboard(out)}

    def close(self):
        for process in self.started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
            for stream in filter(None, [process.stdout, process.stderr]):
                stream.close()
