"""A file that a plugin only looks at is one of its inputs."""

import os

import pytest

from benchbox.registry.inputs import InputChecker, Scope, observing


@pytest.mark.parametrize(
    ("look", "before", "change"),
    [
        (os.path.lexists, None, lambda path: path.touch()),
        (os.path.lexists, None, lambda path: path.symlink_to("nowhere")),
        (lambda path: os.access(path, os.R_OK), None, lambda path: path.touch()),
        (lambda path: os.access(path, os.X_OK), "content", lambda path: path.chmod(0o700)),
    ],
)
def test_a_change_to_it_is_noticed(tmp_path, look, before, change):
    path = tmp_path / "flag"
    if before:
        path.write_text(before)
    scope = Scope(plugins=frozenset([__file__]))
    with observing(scope) as observation:
        assert not look(path)
    assert InputChecker().unchanged(observation.lasting, scope.plugins)
    change(path)
    assert not InputChecker().unchanged(observation.lasting, scope.plugins)
