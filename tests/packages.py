"""Makes packages look installed, in a folder of their own."""

import os
import textwrap


def install(site, distribution, source, entry_point=None, version="1.0"):
    """A one-module distribution with a Benchbox entry point."""
    module = distribution.replace("-", "_")
    (info := site / f"{module}-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(f"[benchbox]\n{entry_point or module} = {module}\n")
    (site / f"{module}.py").write_text("import benchbox\n" + textwrap.dedent(source), encoding="utf-8")
    return site


def put_on_path(monkeypatch, *sites):
    """For the commands that the test starts, and not for the test's own process."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, sites)))
