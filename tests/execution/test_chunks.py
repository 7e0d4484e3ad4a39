import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from benchbox.engine.dask import remote


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from("abcd"), st.binary(max_size=13)))
def test_any_folder_arrives_whole_in_chunks_of_bounded_size(files):
    with (
        tempfile.TemporaryDirectory() as here,
        tempfile.TemporaryDirectory() as there,
        patch.object(remote, "_CHUNK_BYTES", 4),
    ):
        for name, content in files.items():
            Path(here, name).write_bytes(content)
        for number in range(remote.count_chunks(Path(here))):
            chunk = remote.pack(Path(here), number)
            assert sum(map(len, chunk.values())) <= 4
            remote.unpack(Path(there), chunk)
        assert {file.name: file.read_bytes() for file in Path(there).iterdir()} == files
