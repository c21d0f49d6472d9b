"""The search tool and its chain of backends. The keyless libraries run for real, against a loopback stand-in."""

import socket
import time
import warnings
from urllib.parse import parse_qs, quote, urlsplit

import primp
import pytest
from conftest import lines_of, reasons
from servers import QUESTION, Response, Site, answering, as_json, in_turn, search


@pytest.fixture
def engines(monkeypatch):
    """Serves each engine at /ITS.HOST."""
    real = primp.Client

    class Redirected:
        def __init__(self, **options):
            self._client = real(timeout=5)

        def request(self, method, url, **options):
            stand_in.options.append((time.monotonic(), urlsplit(url).hostname, options))
            return self._client.request("GET", f"{stand_in.url}/{urlsplit(url).hostname}")

        def __getattr__(self, name):
            assert name in ("headers_update", "set_cookies")
            return lambda *args, **kwargs: None

    monkeypatch.setattr(primp, "Client", Redirected)
    monkeypatch.setenv("NO_PROXY", "*")
    with Site() as stand_in:
        stand_in.options = []
        yield stand_in


def test_the_default_is_ddgs_on_web_engines(ask, engines, site):
    result = f'<div class="body"><h2>Ostrel</h2><a href="{site.url}/ostrel">A bridge</a></div>'
    engines.pages["/html.duckduckgo.com"] = Response(result)
    assert ask(search=()).status == "answered"
    assert not [path for path in engines.requests if "pedia" in path or "bing" in path]


def test_counted_links_are_unwrapped_and_advertisements_dropped(ask, engines, site):
    result = '<div class="body"><h2>Ostrel</h2><a href="//duckduckgo.com/l/?uddg={}&amp;rut=1">A bridge</a></div>'
    targets = ("https://duckduckgo.com/y.js?ad=1", f"{site.url}/ostrel")
    engines.pages["/html.duckduckgo.com"] = Response("".join(result.format(quote(url, "")) for url in targets))
    [hits] = [
        line["result"]["hits"] for line in lines_of(ask(search=(), read_top=0, max_rounds=1).log) if "slot" in line
    ]
    assert [hit["url"] for hit in hits] == [targets[1]]


def test_duckduckgo_search_comes_next_and_leaves_warnings_alone(ask, engines, site, recwarn):
    engines.pages["/www.bing.com"] = Response(
        f'<ol><li class="b_algo"><h2><a href="{site.url}/ostrel">Ostrel</a></h2><p>A bridge</p></li></ol>'
    )
    filters = list(warnings.filters)
    assert ask(search=()).status == "answered"
    assert ("always", None, Warning, None, 0) not in warnings.filters[: len(warnings.filters) - len(filters)]
    assert not [warning for warning in recwarn if "renamed" in str(warning.message)]


def test_engines_that_all_refuse_are_not_called_an_empty_web(ask, engines):
    result = ask(search=())
    assert (result.stop_reason, reasons(result)) == ("search_unavailable", ["rate_limited"])


def test_no_network_is_named(ask, engines):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        engines.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        result = ask(search=())
    assert reasons(result) == ["unreachable"] and "network" in result.reply and "--docs" in result.reply


def test_backends_are_tried_in_order(ask, site):
    assert ask(search=[f"searxng={site.url}/gone", f"searxng={site.url}"]).status == "answered"
    assert site.requests["/gone/search"] == 1


def test_a_backend_that_failed_rests(ask, site, model):
    model.script = answering([search("nothing")], [search()])
    assert ask(search=[f"searxng={site.url}/gone", f"searxng={site.url}"]).status == "answered"
    assert (site.requests["/gone/search"], site.requests["/search"]) == (1, 2)


def test_the_last_backend_gets_one_retry(ask, site):
    hits = as_json({"results": [{"url": f"{site.url}/ostrel"}]})
    site.pages["/search"] = in_turn(Response("", 429, {"Retry-After": 0}), hits)
    assert ask().status == "answered"


def test_a_keyless_engine_is_paced_and_told_the_region_and_period(ask, engines, model):
    model.script = answering([search("one"), search("two")])
    began = time.monotonic()
    ask(search="ddgs", region="zh-CN", since="3d")
    _, (when, sent) = [(when, sent) for when, host, sent in engines.options if host == "html.duckduckgo.com"]
    assert when - began >= 1 and (sent["data"]["l"], sent["data"]["df"]) == ("cn-zh", "w")


def test_site_and_dates_are_sent_and_then_enforced(ask, site, model):
    asked = []
    rows = [
        {"url": "https://elsewhere.example/"},
        {"url": f"{site.url}/old", "publishedDate": "2001-01-01T00:00:00"},
        {"url": f"{site.url}/ostrel"},
    ]
    site.pages["/search"] = lambda to: asked.append(parse_qs(urlsplit(to.path).query)) or as_json({"results": rows})
    model.script = answering([("search_web", {"query": QUESTION, "recency": "Month", "site": "127.0.0.1"})])
    result = ask(since="2002", region="de")
    assert (result.status, result.failures, site.requests["/old"]) == ("answered", [], 0)
    expected = {"q": f"{QUESTION} site:127.0.0.1", "format": "json", "time_range": "month", "language": "en-DE"}
    assert asked == [{name: [value] for name, value in expected.items()}]


@pytest.mark.parametrize(
    ("args", "reason"),
    [({"site": "a.example"}, "not_allowed"), ({"site": "a b"}, "invalid_args"), ({"recency": "old"}, "invalid_args")],
)
def test_a_bad_search_argument_is_refused(ask, site, model, args, reason):
    model.script = answering([("search_web", {"query": QUESTION, **args})])
    assert reasons(ask(block_domain="a.example", max_rounds=1)) == [reason] and not site.requests


def test_searches_are_cached_unless_that_is_turned_off(ask, site):
    assert {ask().status, ask().status} == {"answered"} and site.requests["/search"] == site.requests["/ostrel"] == 1
    assert ask(no_cache=True).status == "answered" and site.requests["/search"] == site.requests["/ostrel"] == 2
