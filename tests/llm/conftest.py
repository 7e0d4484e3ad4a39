"""A chat server on loopback, which answers as a test tells it to and remembers what it was sent."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HANG_UP = "hang up"


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.loads(self.body["messages"][-1]["content"])


@dataclass
class Service:
    """`respond` takes a `Received`, and gives a reply, or a status with a body and headers, or `hang_up`."""

    url: str = ""
    received: list = field(default_factory=list)
    respond: object = lambda request: "food"
    hang_up = HANG_UP

    def selector(self, options=""):
        return f"llm[model=tiny,url={self.url},requests_per_minute=600000{',' * bool(options)}{options}]"

    def texts(self):
        """Take the texts that were asked about since the last time."""
        taken, self.received = self.received, []
        return [request.text for request in taken]

    @staticmethod
    def completion(reply, finish_reason="stop", **changes):
        choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": finish_reason}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 2}} | changes, {}

    @staticmethod
    def error(status, message="It failed.", code=None, **headers):
        return status, {"error": {"message": message, "code": code}}, {"retry-after-ms": "1"} | headers


@contextmanager
def serving():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
            service.received.append(request)
            response = service.respond(request)
            if response == HANG_UP:
                return
            status, content, headers = service.completion(response) if isinstance(response, str) else response
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            with suppress(OSError):  # The client may have stopped waiting.
                self.send_response(status)
                self.send_header("content-length", len(content))
                for name, value in ({"content-type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        service.url = f"http://127.0.0.1:{server.server_port}/v1"
        yield service
        server.shutdown()


@pytest.fixture
def service(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with serving() as running:
        yield running


@pytest.fixture
def bystander():
    """A second server, which the user did not name."""
    with serving() as running:
        yield running
