"""The search tool and its chain of backends."""

from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import reasons
from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, QUESTION, Response, answering, as_json, in_turn, search

from research_agent import Hit, Query
from research_agent.sources.search.hits import are_unrelated, spread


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


def results(site, path, title, content=""):
    return as_json({"results": [{"url": site.url + path, "title": title, "content": content}]})


@pytest.fixture
def two(site):
    """Two backends. The page at /a has the fact, and the one at /b does not."""
    site.pages |= {"/a": FACT, "/b": "Nothing here."}
    return [f"searxng={site.url}/first", f"searxng={site.url}/second"]


def test_unrelated_hits_give_way_to_the_next_backend(ask, site, two):
    site.pages["/first/search"] = results(site, "/b", "Cheap flights", "Book a hotel today")
    site.pages["/second/search"] = results(site, "/a", "Bridges of the north")
    assert ask(search=two).status == "answered" and not site.requests["/b"]


@pytest.mark.parametrize(
    ("first", "reason"), [(Response("", 403), "http_error"), (as_json({"results": []}), "no_results")]
)
def test_unrelated_hits_of_the_last_backend_are_not_read_either(ask, site, two, first, reason):
    site.pages |= {"/first/search": first, "/second/search": results(site, "/b", "Cheap flights", "Book a hotel today")}
    assert reasons(ask(search=two, max_rounds=1)) == [reason] and not site.requests["/b"]


@pytest.mark.parametrize(
    ("query", "title", "junk"),
    [
        ("奥斯特雷尔大桥 长度", "The length of a river crossing", "特价机票"),
        ("Ostrel bridge length", "奥斯特雷尔大桥的长度是多少", "Cheap flights"),
        ("Ostrel bridge length", "Длина моста через реку", "Cheap flights"),
        ("Wie lang ist die Brücke", "The length of a river crossing", None),
    ],
)
@pytest.mark.parametrize("place", [0, 1])
def test_hits_in_another_language_are_kept(ask, site, model, two, query, title, junk, place):
    replies = [results(site, "/b", junk) if junk else Response("", 403)]
    replies.insert(place, results(site, "/a", title))
    site.pages |= dict(zip(("/first/search", "/second/search"), replies, strict=True))
    model.script = answering([search(query)])
    assert ask(search=two, max_rounds=1).status == "answered"


def test_a_lone_backend_and_a_programs_own_are_believed(ask, site, two):
    class ByMeaning:
        async def search(self, query):
            return [Hit(url=f"{site.url}/a", title="River crossings")]

    site.pages["/first/search"] = results(site, "/a", "River crossings")
    assert ask(search=two[:1]).status == ask(search=[ByMeaning(), two[1]]).status == "answered"
    assert not site.requests["/second/search"]


@pytest.mark.parametrize(
    ("query", "hit", "expected"),
    [
        ("How long is the bridge?", {"title": "How is the weather"}, True),
        ("大桥 长度", {"title": "大学的度假安排"}, True),
        ("大桥 长度", {"title": "这座大桥"}, False),
        ("cars", {"title": "A car"}, False),
        ("Zürich", {"title": "ZURICH"}, False),
        ("Eiffelturm", {"title": "Eiffel Tower"}, False),
        ("bridge", {"title": "Home", "url": "https://a.example/Ostrel%20bridge"}, False),
        ("bridge", {}, False),
        ("C", {"title": "Programming"}, False),
    ],
)
def test_what_counts_as_a_shared_word(query, hit, expected):
    assert are_unrelated([Hit(**{"url": "https://a.example/"} | hit)], Query(query)) == expected


def test_the_first_reads_go_to_different_sites(ask, site, names, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    hosts = ["en.one.example", "de.one.example", "en.one.example", "two.example", "three.example", "four.example"]
    names |= dict.fromkeys(hosts, "127.0.0.1")
    site.pages |= {f"/{n}": FACT for n in range(6)}
    site.pages["/search"] = as_json(
        {"results": [{"url": f"http://{host}:{site.port}/{n}"} for n, host in enumerate(hosts)]}
    )
    assert ask().status == "answered" and [n for n in range(6) if site.requests[f"/{n}"]] == [0, 3, 4]


@given(st.lists(st.sampled_from("abcd"), max_size=10), st.integers(0, 5))
def test_spreading_loses_no_hit_and_keeps_the_order_within_a_site(sites, places):
    hits = [Hit(url=f"https://{name}.example/{n}", title=name) for n, name in enumerate(sites)]
    after, first = spread(hits, places), min(places, len(set(sites)))
    assert after[:1] == hits[:1] and len({hit.title for hit in after[:first]}) == first
    assert sorted(after, key=lambda hit: hit.title) == sorted(hits, key=lambda hit: hit.title)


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
