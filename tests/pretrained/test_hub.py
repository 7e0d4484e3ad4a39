"""Names and revisions, against a stand-in for the Hugging Face Hub on this machine."""

import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import enable_progress_bars

import benchbox
from benchbox._utils.progress import listening
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve_one
from benchbox_embed import embed

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def hub(bert, tmp_path, monkeypatch):
    files = {file.name: file.read_bytes() for file in Path(bert).iterdir()}
    files |= {"pytorch_model.bin": b"unwanted", "onnx/config.json": b"unwanted", "own.py": b"unwanted"}
    files |= {"data_config.json": b"{}", "last-checkpoint/model.safetensors": b"unwanted"}
    state = SimpleNamespace(main=OLD, files=files, requests=[], agents=set())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            state.requests.append(path)
            state.agents.add(self.headers["User-Agent"])
            if "/some/encoder" not in path:
                return self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
            if "/resolve/" in path:
                commit, name = path.partition("/resolve/")[2].split("/", 1)
                return self.answer(200, files[name], {"X-Repo-Commit": commit, "ETag": f'"{sha(files[name])}"'})
            if "/tree/" in path:
                found = [{"type": "file", "path": name, "size": len(it), "oid": sha(it)} for name, it in files.items()]
            else:
                revision = path.partition("/revision/")[2]
                commit = revision if revision in (OLD, NEW) else state.main
                found = {"id": "some/encoder", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            return self.answer(200, json.dumps(found).encode(), {})

        do_HEAD = do_GET

        def answer(self, status, body, headers):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.delenv("BENCHBOX_OFFLINE")
    yield state
    server.shutdown()
    server.server_close()


def sha(content):
    return hashlib.sha1(content).hexdigest()


def key():
    return resolve_one(Registry.discover(), benchbox.Featuriser, "embed[model=some/encoder]").key


def test_a_name_keeps_its_commit_which_is_in_the_key_and_the_state(hub, bert, tmp_path, monkeypatch):
    first = key()
    assert (embed("some/encoder").transform(["big"]) == embed(bert).transform(["big"])).all()
    assert not [path for path in hub.requests if path.endswith((".bin", ".py", "onnx/config.json"))]
    assert not [path for path in hub.requests if "checkpoint" in path]
    assert not [agent for agent in hub.agents if "torch" in agent or "agent" in agent], "That is telemetry."

    hub.main = NEW
    assert (key(), embed("some/encoder").get_state()["revision"]) == (first, OLD)
    assert embed("some/encoder", revision=NEW).get_state()["revision"] == NEW
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "another"))
    assert key() != first


@pytest.mark.parametrize("older", ["", "2_Dense/"])
def test_the_modules_of_one_model_may_have_different_kinds_of_weights(hub, prompted, older):
    import torch
    from safetensors.torch import load

    files = (file for file in Path(prompted).rglob("*") if file.is_file())
    hub.files.clear()
    hub.files.update({file.relative_to(prompted).as_posix(): file.read_bytes() for file in files})
    torch.save(load(hub.files.pop(f"{older}model.safetensors")), pickled := io.BytesIO())
    hub.files[f"{older}pytorch_model.bin"] = pickled.getvalue()
    featuriser = embed("some/encoder")
    assert (featuriser.transform(["big"]) == embed(prompted).transform(["big"])).all()
    assert list(featuriser.external_bytes().values()) == [sum(map(len, hub.files.values()))]


def test_only_a_real_download_is_announced(hub):
    for is_first in True, False:
        said = []
        with listening(lambda message, _, said=said: said.append(message)):
            embed("some/encoder").transform(["big"])
        assert ("downloading some/encoder" in said) == is_first


def test_resolving_a_name_draws_no_progress_bar(hub, capfd):
    enable_progress_bars()
    key()
    assert "Fetching" not in capfd.readouterr().err


def test_offline_it_asks_nothing_and_uses_what_is_here(hub, monkeypatch):
    embed("some/encoder").transform(["big"])
    hub.requests.clear()
    next(Path(constants.HF_HUB_CACHE).rglob("data_config.json")).unlink()  # Other programs do not fetch it.
    monkeypatch.setenv("BENCHBOX_OFFLINE", "1")
    assert embed("some/encoder").transform(["big"]).shape == (1, 32)
    with pytest.raises(benchbox.Unavailable, match="BENCHBOX_OFFLINE forbids"):
        embed("other/encoder")
    assert hub.requests == []


def test_a_wrong_name_is_an_error_before_any_work(hub):
    with pytest.raises(benchbox.BenchboxError, match="neither a folder nor a model"):
        resolve_one(Registry.discover(), benchbox.Model, "fine-tune[model=some/typo]")
