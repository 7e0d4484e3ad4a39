"""What `llm` sends, and what it does when the server fails in each way that the client documents."""

import socket
import threading
import time
import traceback

import pytest

import benchbox
from benchbox.tasks import Run, timed
from benchbox_llm import llm

KEY = "sk-test-0123456789abcdef"
TEXTS = [f"text {number}" for number in range(12)]


def fitted(url, **options):
    model = llm("tiny", url, **{"requests_per_minute": 600_000} | options)
    return model.fit(["bread", "goal"], ["food", "sport"])


def in_a_run(model, texts, run=None):
    return (run or Run(may_spend=True)).call(model.predict_with_scores, texts)


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503, "hang up", "silence"])
def test_a_passing_failure_is_retried(service, status):
    def respond(request):
        if len(service.received) > 1:
            return "sport"
        if status == "silence":
            time.sleep(1.5)
        return service.error(status) if isinstance(status, int) else service.hang_up

    service.respond = respond
    assert list(fitted(service.url, timeout=1).predict(["one"])) == ["sport"]
    assert service.texts() == ["one", "one"]


@pytest.mark.parametrize(
    ("status", "code", "attempts", "words"),
    [
        (400, "unsupported_parameter", 1, "refused the request"),
        (401, "invalid_api_key", 1, "refused the key"),
        (403, None, 1, "does not let this key"),
        (404, "model_not_found", 1, "no such model or path"),
        (409, None, 3, "kept failing"),
        (422, None, 1, "refused the request"),
        (429, "rate_limit_exceeded", 3, "Lower requests_per_minute="),
        (429, "insufficient_quota", 3, "no credit left"),
        (500, None, 3, "kept failing"),
    ],
)
def test_a_lasting_failure_names_its_cause_but_not_the_key(service, monkeypatch, status, code, attempts, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    service.respond = lambda request: service.error(status, f"You sent {request.headers['authorization']}.", code)
    with pytest.raises(benchbox.BenchboxError, match=words) as raised:
        fitted(service.url, retries=2).predict(TEXTS)
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert service.texts() == TEXTS[:1] * attempts


def test_a_server_that_is_silent_or_absent(service):
    service.respond = lambda request: time.sleep(0.5) or "food"
    with pytest.raises(benchbox.BenchboxError, match=r"no answer within 0\.05 s"):
        fitted(service.url, timeout=0.05, retries=0).predict(TEXTS)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(benchbox.BenchboxError, match="cannot be reached"):
            fitted(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1", retries=10_000).predict(TEXTS)


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b"", [], {"choices": []}, {"choices": [{}]}, {"error": "Busy"}]
)
def test_what_is_no_completion_is_an_error_and_is_not_kept(service, body):
    service.respond = lambda request: (200, body, {})
    with pytest.raises(benchbox.BenchboxError, match="other than a chat completion"):
        in_a_run(fitted(service.url), ["one"])
    service.respond = lambda request: "sport"
    assert list(in_a_run(fitted(service.url), ["one"]).labels) == ["sport"]


def test_a_refusal_of_one_text_costs_only_that_text(service):
    responses = {
        "long": service.error(400, code="context_length_exceeded"),
        "huge": service.error(413),
        "rude": service.error(400, code="content_filter"),
        "filtered": service.completion(None, "content_filter"),
        "cut": service.completion("sport", "length"),
        "in parts": service.completion([{"type": "text", "text": "sport"}]),
        "fine": "sport",
    }
    service.respond = lambda request: responses[request.text]
    with pytest.warns(UserWarning, match="refused some texts as too long"):
        assert list(fitted(service.url).predict(list(responses))) == [None] * 5 + ["sport"] * 2


def test_only_the_named_address_hears_anything_and_only_what_it_needs(service, bystander, monkeypatch):
    for name in "OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY":
        monkeypatch.setenv(name, bystander.url)
    for name in "NO_PROXY", "no_proxy":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Other: private\nAuthorization: private")
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    fitted(service.url, key_variable="MY_KEY").predict(["one"])
    fitted(f"{service.url}/chat/completions", key_variable=None).predict(["one"])
    assert [each.headers.get("authorization") for each in service.received] == [f"Bearer {KEY}", None]
    assert {each.path for each in service.received} == {"/v1/chat/completions"}
    assert not any("private" in value or name[:2] == "x-" for name, value in service.received[1].headers.items())

    service.respond = lambda request: service.error(307, location=f"{bystander.url}/chat/completions")
    with pytest.raises(benchbox.BenchboxError, match="redirects"):
        fitted(service.url).predict(["one"])
    assert bystander.received == []


def test_requests_are_concurrent_up_to_the_limit(service):
    three, slots = threading.Barrier(3, timeout=30), threading.Semaphore(3)

    def respond(request):
        if not slots.acquire(blocking=False):
            return "too many at once"
        if request.text not in TEXTS[:3]:
            three.wait()
        slots.release()
        return "food"

    service.respond = respond
    assert list(fitted(service.url, concurrency=3).predict(TEXTS)) == ["food"] * 12


def test_every_attempt_waits_its_turn(service, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    service.respond = lambda request: service.error(429) if len(service.received) == 2 else "food"
    fitted(service.url, requests_per_minute=0.1, concurrency=1).predict(TEXTS[:3])
    assert [round(wait / 600) for wait in waits if wait > 1] == [1, 1, 1]


def test_answers_before_a_failure_are_kept(service):
    service.respond = lambda request: service.error(400) if request.text == TEXTS[6] else "food"
    with pytest.raises(benchbox.BenchboxError):
        in_a_run(fitted(service.url), TEXTS)
    answered = set(service.texts()) - {TEXTS[6]}
    service.respond = lambda request: "food"
    in_a_run(fitted(service.url), TEXTS * 2)
    assert sorted(service.texts()) == sorted(set(TEXTS) - answered)


def test_a_cap_holds_for_all_the_rows_of_a_run(service):
    run = Run(may_spend=True)
    in_a_run(fitted(service.url, max_requests=7), TEXTS[:4], run)
    with pytest.raises(benchbox.BenchboxError, match="max_requests stopped llm with 5 requests still"):
        in_a_run(fitted(service.url, max_requests=7), TEXTS, run)
    assert len(service.texts()) == 7
    in_a_run(fitted(service.url, max_requests=7), TEXTS)
    assert len(service.texts()) == 5


@pytest.mark.filterwarnings("ignore:The server does not count tokens")
@pytest.mark.parametrize("usage", [{}, {"usage": None}])
def test_the_cost_never_passes_its_cap(service, usage):
    service.respond = lambda request: service.completion("food", **usage)
    model = fitted(service.url, input_price=1000, output_price=1000, max_cost=1)
    with pytest.raises(benchbox.BenchboxError, match="max_cost"):
        model.predict(TEXTS)
    assert 0 < len(service.texts()) * 0.102 <= 1
    with pytest.raises(benchbox.BenchboxError, match="max_cost"):
        model.predict(TEXTS)
    assert service.texts() == []


def test_a_cached_answer_counts_as_the_time_of_its_request(service, monkeypatch):
    clock, waited = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 1000 * len(waited))
    service.respond = lambda request: waited.append(request) or "food"
    model = fitted(service.url, concurrency=1)
    times = [timed(in_a_run, model, texts)[1] for texts in (TEXTS[:3], TEXTS[:3], TEXTS[:1])]
    assert [round(seconds / 1000) for seconds in times] == [3, 3, 1]
    assert len(waited) == 3
