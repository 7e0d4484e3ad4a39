import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness import Project

CORPORA = os.environ.get("BENCHBOX_DATA") and Path(os.environ["BENCHBOX_DATA"]).absolute()


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, monkeypatch):
    """No test sees the user's cache or the network, and only those marked `corpus` see the corpora."""
    needs_corpora = request.node.get_closest_marker("corpus")
    if needs_corpora and not CORPORA:
        pytest.skip("BENCHBOX_DATA is not set")
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BENCHBOX_DATA", str(CORPORA if needs_corpora else home / "data"))
    monkeypatch.setenv("BENCHBOX_CACHE", str(home / "cache"))
    monkeypatch.setenv("BENCHBOX_OFFLINE", "1")
    for name in ("BENCHBOX_MIRROR", "BENCHBOX_MEMORY", "BENCHBOX_CACHE_LIMIT", "TRAIN_CSV", "TEST_CSV"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder. Calling it runs `benchbox` there and checks the exit status."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def serve(monkeypatch):
    """Answer on loopback with `answer(path) -> status, body, headers`, and send all of Benchbox's calls there."""
    servers = []

    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body, headers = answer(self.path)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(server := HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("BENCHBOX_MIRROR", "BENCHBOX_GUARDIAN_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("BENCHBOX_OFFLINE", raising=False)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
