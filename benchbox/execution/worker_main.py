"""The inside of a worker process: run jobs until the connection closes."""

import faulthandler
import os
import pickle
import random
import resource
import sys
import threading
import traceback
from contextlib import chdir, suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from benchbox import listeners
from benchbox.execution.job import Job, Report
from benchbox.execution.messages import catching_warnings, failure_report, warning_facts
from benchbox.plugins import module_state
from benchbox.plugins.observing import observing, read_earlier


def serve(connection: Connection) -> None:
    faulthandler.enable()
    sending = threading.Lock()  # A plugin may report from several threads.

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    send(None)
    with listeners.listening(lambda message, done: send((str(message), None if done is None else float(done)))):
        while True:
            job = connection.recv()
            modules, high_water = len(sys.modules), _high_water()
            report = _run(job)
            report.facts["peak"] = _high_water() if _high_water() > high_water else 0
            report.facts["imported"] = len(sys.modules) - modules
            report.facts["remembers"] = bool(read_earlier)
            send(report)


def _run(job: Job) -> Report:
    arguments: dict[str, Any] = {}
    try:
        with job.log.open("wb") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        # `chdir` undoes a plugin's own, which would move the next one's folder.
        with catching_warnings() as warned, chdir("."), observing(job.scope) as observation:
            module_state.restore(job.module_state)
            function, arguments = pickle.loads(job.call)
            # For plugins that draw from the global generators, whatever ran here before them.
            random.seed(arguments.get("seed", 0))
            np.random.seed(arguments.get("seed", 0))
            facts = function(job.folder, **job.inputs, **arguments)
        observed = observation.finish()
        return Report("ok", facts | warning_facts(warned, job, arguments), observed=observed)
    except BaseException as error:
        with suppress(OSError, ValueError):  # The disk may be full, or the stream closed.
            traceback.print_exc()
        return failure_report(error, job, arguments)


def _high_water() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
