import json
import logging
import time
import traceback
from urllib.parse import parse_qsl, urlsplit

import pytest

import benchbox
from benchbox._utils.storage import locked
from benchbox_datasets import guardian

KEY = "-".join(["made", "up", "key"])
HOUR = 3600


class Clock:
    """Passes only in sleep, so that limits are checked exactly and at once."""

    def __init__(self):
        self.now = 1_900_000_000.0

    def sleep(self, seconds):
        self.now += seconds


class Api:
    """Five articles behind /search and /next."""

    def __init__(self):
        self.ids = [f"world/2020/story-{number}" for number in range(5)]
        self.calls, self.times, self.faults = [], [], []

    def __call__(self, target):
        path, self.query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        self.calls.append(path)
        self.times.append(time.time())
        if self.faults and (status := self.faults.pop(0)):
            return status, json.dumps({"message": f"Refused {target}"}).encode(), {"Location": "/elsewhere"}
        anchor = path.removeprefix("/content/").removesuffix("/next")
        if path != "/search" and anchor not in self.ids:
            return 410, b"", {}
        start, size = 0 if path == "/search" else self.ids.index(anchor) + 1, int(self.query["page-size"])
        results = [
            {"id": each, "sectionName": "World news", "apiUrl": target, "fields": {"bodyText": each}}
            for each in self.ids[start : start + size]
        ]
        return 200, json.dumps({"response": {"status": "ok", "pageSize": size, "results": results}}).encode(), {}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    return clock


@pytest.fixture(autouse=True)
def api(serve, monkeypatch):
    api = Api()
    api.server = serve(api)
    monkeypatch.setenv("GUARDIAN_API_KEY", KEY)
    return api


@pytest.fixture
def collect(data):
    return lambda *options: data("guardian", "--accept-terms", "--page-size", "2", *options)


def stored():
    return b"".join(file.read_bytes() for file in benchbox.data_folder().rglob("*") if file.is_file()).decode()


def test_collected_articles_load_and_carry_their_expiry(api, collect, clock):
    start = clock.now
    result = collect("--section", "world", "--section", "sport", "--from-date", "2020-01-01")
    frame = guardian.load()
    assert list(frame["text"]) == api.ids
    assert frame.attrs == {"notes": [], "expires": start + 24 * HOUR}
    assert (api.query["section"], api.query["from-date"], api.query["api-key"]) == ("sport|world", "2020-01-01", KEY)
    assert "Holding 5 articles" in result.stdout
    assert KEY not in stored() + result.output


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_nothing_is_called_without_consent(api, data, typed):
    with pytest.raises(benchbox.BenchboxError, match="--accept-terms"):
        data("guardian", typed=typed)
    assert not api.calls


def test_the_terms_come_before_the_question(api, data):
    shown = data("guardian", typed="y\n").stderr
    assert shown.index("machine learning") < shown.index("Does your licence")
    assert api.calls == ["/search"]


@pytest.mark.parametrize(("variable", "value"), [("GUARDIAN_API_KEY", " "), ("BENCHBOX_OFFLINE", "1")])
def test_the_environment_can_prevent_calls(api, collect, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(benchbox.BenchboxError, match=variable):
        collect()
    assert not api.calls


def test_it_resumes_and_keeps_the_rate_across_runs(api, collect):
    collect("--limit", "2")
    assert len(guardian.load()) == 2
    collect()
    assert api.calls == ["/search", f"/content/{api.ids[1]}/next", f"/content/{api.ids[3]}/next"]
    assert [moment - api.times[0] for moment in api.times] == [0, 1, 2]


def test_the_daily_limit_holds_across_runs_and_deletion(api, collect, clock):
    for _ in range(2):
        with pytest.raises(benchbox.BenchboxError, match="daily limit of 2"):
            collect("--calls-per-day", "2")
        collect("--delete")
    assert len(api.calls) == 2
    clock.sleep(25 * HOUR)
    collect("--calls-per-day", "2", "--limit", "4")
    assert len(api.calls) == 4


@pytest.mark.parametrize("status", [408, 429, 503, 504, 509])
def test_passing_faults_are_retried_with_growing_waits(api, collect, status):
    api.faults = [status, status]
    collect()
    assert len(guardian.load()) == 5
    assert [moment - api.times[0] for moment in api.times[:3]] == [0, 2, 6]


@pytest.mark.parametrize(("status", "calls"), [(301, 1), (400, 1), (401, 1), (429, 5), (504, 5), (None, 0)])
def test_no_failure_reveals_the_key(api, collect, caplog, status, calls):
    caplog.set_level(logging.DEBUG)
    api.faults = [status] * 9
    if status is None:
        api.server.RequestHandlerClass = lambda *_: None  # It hangs up without a word.
    with pytest.raises(benchbox.BenchboxError, match=str(status or "cannot be reached")) as caught:
        collect()
    with_locals = traceback.TracebackException.from_exception(caught.value, capture_locals=True).format()
    assert KEY not in "".join(with_locals) + caplog.text + stored()
    assert len(api.calls) == calls


def test_old_articles_are_refused_then_refreshed(api, collect, clock):
    collect()
    clock.sleep(24 * HOUR)
    for call in (guardian.files, guardian.load):
        with pytest.raises(benchbox.Unavailable, match="24-hour limit"):
            call()
    withdrawn = api.ids.pop(1)
    collect()
    assert list(guardian.load()["text"]) == api.ids
    assert withdrawn not in stored()


def test_articles_near_their_expiry_are_replaced(api, collect, clock):
    collect()
    clock.sleep(23 * HOUR)
    api.ids.pop(0)
    collect()
    frame = guardian.load()
    assert list(frame["text"]) == api.ids
    assert frame.attrs["expires"] > clock.now + 23 * HOUR


def test_pruning_deletes_only_old_collected_articles(collect, clock, put):
    own = put("guardian/own.jsonl", '{"section": "Sport", "bodyText": "mine"}')
    collect()
    assert "Deleted 0" in collect("--prune").stdout
    clock.sleep(25 * HOUR)
    assert "Deleted 5" in collect("--prune").stdout
    assert guardian.files() == [own]
    assert "expires" not in guardian.load().attrs


def test_it_resumes_past_a_withdrawn_article(api, collect):
    everything = list(api.ids)
    collect("--limit", "2")
    api.ids.pop(1)
    collect()
    assert list(guardian.load()["text"]) == everything


def test_a_damaged_page_is_collected_again(api, collect):
    collect()
    guardian.files()[0].write_text("{")
    collect()
    assert (len(guardian.load()), len(api.calls)) == (5, 4)


@pytest.mark.parametrize(("version", "message"), [(2, "later Benchbox"), (0, "no Benchbox")])
def test_a_page_in_another_format_is_refused(collect, version, message):
    collect()
    guardian.files()[0].write_text(f'{{"benchbox_format": {version}}}')
    with pytest.raises(benchbox.BenchboxError, match=message):
        collect()


def test_two_collectors_cannot_run_at_once(api, collect, put):
    with locked(put("guardian/collected/.lock", "")), pytest.raises(benchbox.BenchboxError, match="Another"):
        collect()
    assert not api.calls
