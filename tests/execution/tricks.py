"""A plugin file whose parts misbehave on request, and note what they do in a journal beside it."""

import ctypes
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import benchbox

HERE = Path(__file__).parent


def note(event, name, pid=None):
    with (HERE / "journal").open("a") as journal:
        journal.write(f"{event} {name} {pid or os.getpid()} {os.getppid()}\n")


def hang():
    ctypes.PyDLL(None).sleep(3600)  # PyDLL keeps the GIL.


def wait_for_gate():
    """Ask in native code: a file that Python finds absent and then present would make the stage stale."""
    while ctypes.CDLL(None).access(bytes(HERE / "gate"), os.F_OK):
        time.sleep(0.02)


def breed():
    """A child in the worker's process group, and a child and grandchild that have left it."""
    note("child", "near", subprocess.Popen(["sleep", "3600"]).pid)
    far = subprocess.Popen(["sh", "-c", "sleep 3600 & echo $!; wait"], start_new_session=True, stdout=subprocess.PIPE)
    note("child", "far", far.pid)
    note("child", "grand", int(far.stdout.readline()))
    for _ in range(3000):  # More than the connection holds, so the runner has looked at us since.
        benchbox.progress("breeding " * 100)
    time.sleep(0.3)
    for _ in range(3000):
        benchbox.progress("bred " * 100)
    note("bred", "all")


def hold(megabytes):
    sys.__dict__.setdefault("hoard", []).append(b"x" * (megabytes << 20))
    note("hoard", len(sys.hoard))


def complain():
    print("last words")
    raise ValueError("no good")


ACTS = {
    "behave": lambda: None,
    "raise": complain,
    "exit": lambda: sys.exit(3),
    "vanish": lambda: os._exit(7),
    "segfault": lambda: ctypes.string_at(0),
    "hang": hang,
    "gate": wait_for_gate,
    "breed": breed,
    "leak": lambda: hold(200),
    "bloat": lambda: hold(500),
    "dawdle": lambda: time.sleep(0.03),
    "linger": lambda: time.sleep(1),
    "wander": lambda: os.chdir("/"),
    "look": lambda: note("folder", Path.cwd().name),
    "measure": lambda: note("share", f"{os.environ['OMP_NUM_THREADS']}:{os.environ['CUDA_VISIBLE_DEVICES']}"),
    "flaky": lambda: (HERE / "gate").stat(),
}


def perform(acts, name):
    note("start", name)
    for act in acts.split("+"):
        ACTS[act]()
    note("end", name)


class Trick:
    def __init__(self, act, number, seed):
        self.act, self.number, self.seed = act, number, seed

    def fit(self, texts, labels):
        perform(self.act, f"{self.act}{self.number}")
        self.labels = {text.split()[0]: label for text, label in zip(texts, labels, strict=True)}
        self.ballast = random.Random(0).randbytes(9 << 20 if self.number == 999 else 0)

    def predict(self, texts):
        draw, labels = random.Random(self.number + self.seed), sorted(set(self.labels.values()))
        return [self.labels.get(t.split()[0], labels[0]) if draw.random() < 0.7 else draw.choice(labels) for t in texts]


class Relay:
    def __init__(self, act):
        self.act = act

    def fit(self, texts, labels):
        perform(self.act, "relay")

    def transform(self, texts):
        return texts


def trick(act: str = "behave", number: int = 0, seed: int = 0):
    return Trick(act, number, seed)


def relay(act: str = "behave"):
    return Relay(act)


@benchbox.hookimpl
def benchbox_models():
    return [
        benchbox.Model("trick", trick, accepts=("text",), requires=()),
        benchbox.Model("heavy", trick, accepts=("text",), requires=(), threads=2, gpus=1),
    ]


@benchbox.hookimpl
def benchbox_featurisers():
    return [benchbox.Featuriser("relay", relay, produces="text", requires=())]
