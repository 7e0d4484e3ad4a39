import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

import benchbox
import benchbox_datasets
from benchbox.cli.data import app


@pytest.fixture
def datasets():
    return {dataset.name: dataset for dataset in benchbox_datasets.benchbox_datasets()}


@pytest.fixture
def put():
    """Write a file in the data folder."""

    def put(name, content):
        file = benchbox.data_folder() / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return put


@pytest.fixture
def data():
    """Run `benchbox data`. Errors are raised as they are."""
    return lambda *words, typed=None: CliRunner().invoke(app, words, input=typed, catch_exceptions=False)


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
