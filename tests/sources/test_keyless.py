"""The installed ddgs and duckduckgo-search, run for real against a loopback stand-in."""

import asyncio
import dataclasses
import importlib
import socket
import ssl
import time
import warnings
from datetime import timedelta
from urllib.parse import quote

import primp
import pytest
import trustme
from conftest import reasons
from ddgs.engines import ENGINES as INSTALLED
from engines import RESULTS, Engines, page
from servers import Response, answering, in_turn, redirect, search

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.periods import today
from research_agent.sources.search import keyless
from research_agent.sources.search.backend import Query
from research_agent.sources.search.catalogue import link
from research_agent.sources.search.chain import Chain
from research_agent.sources.web.cache import Cache
from research_agent.sources.web.guard import Guard

BOTH = {"ddgs": "duckduckgo", "duckduckgo-search": "bing"}
QUERY, URL = Query("Ostrel bridge"), "https://a.example/"
REAL_CLIENT = primp.Client


@pytest.fixture
def engines(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.delenv("DDGS_PROXY", raising=False)
    for name in keyless.ENGINES:  # each release of ddgs switches other ones off
        engine = getattr(importlib.import_module(f"ddgs.engines.{name}"), name.capitalize())
        monkeypatch.setitem(INSTALLED["text"], name, engine)
    with Engines(REAL_CLIENT) as stand_in:
        monkeypatch.setattr(primp, "Client", stand_in.client)
        yield stand_in


def found(name, query=QUERY):
    """The URLs of a backend's hits, or the reason that it has none."""
    try:
        return [hit.url for hit in asyncio.run(link(name, None).backend.search(query))]
    except CallFailed as failure:
        return failure.reason


def test_the_default_is_ddgs_on_web_engines(ask, engines, site):
    engines.pages["/duckduckgo"] = page("duckduckgo", f"{site.url}/ostrel")
    assert ask(search=()).status == "answered" and set(engines.requests) == {"/duckduckgo", "/brave"}


def test_an_engine_that_ddgs_has_switched_off_gives_its_place_to_the_next(engines, monkeypatch):
    monkeypatch.delitem(INSTALLED["text"], "brave")
    engines.pages["/duckduckgo"] = page("duckduckgo", URL)
    assert found("ddgs") == [URL] and set(engines.requests) == {"/duckduckgo", "/mojeek"}


def test_duckduckgo_search_comes_next_and_leaves_warnings_alone(ask, engines, site, recwarn):
    engines.pages["/bing"] = page("bing", f"{site.url}/ostrel")
    filters = list(warnings.filters)
    assert ask(search=()).status == "answered"
    assert ("always", None, Warning, None, 0) not in warnings.filters[: len(warnings.filters) - len(filters)]
    assert not [warning for warning in recwarn if "renamed" in str(warning.message)]


@pytest.mark.parametrize("engine", RESULTS)
def test_each_engine_is_read_and_its_urls_arrive_as_it_gave_them(engines, engine):
    given = [URL + path for path in ("Annual%20Report.pdf", "tags/c%23", "a+b?q=x%26y%2Bz&r=100%25", "a%2Fb")]
    engines.pages |= {"/startpage": page("startpage"), f"/{engine}": page(engine, *given)}
    hits = asyncio.run(link("duckduckgo-search" if engine == "bing" else "ddgs", None).backend.search(QUERY))
    assert [hit.url for hit in hits] == given and (hits[0].title, hits[0].snippet) == ("Ostrel bridge", "Some words")


def test_counted_links_are_unwrapped_and_advertisements_dropped(engines):
    targets = ("https://duckduckgo.com/y.js?ad=1", f"{URL}a%20b?c=1&d=2")
    engines.pages["/duckduckgo"] = page(
        "duckduckgo", *(f"//duckduckgo.com/l/?uddg={quote(url, '')}&rut=1" for url in targets)
    )
    assert found("ddgs") == [targets[1]]


def test_the_engines_order_is_kept(engines):
    given = [*(f"{URL}{n}" for n in range(7)), *(f"https://en.wikipedia.org/wiki/{n}" for n in range(3))]
    engines.pages["/duckduckgo"] = page("duckduckgo", *given)
    assert found("ddgs") == given
    engines.pages["/brave"] = page("brave", f"{URL}brave", given[0])
    assert found("ddgs") == [given[0], f"{URL}brave", *given[1:9]]


def test_an_engine_with_unrelated_hits_gives_way_to_a_later_one(engines):
    engines.pages["/brave"] = page("brave", f"{URL}junk", title="Cheap flights")
    assert found("ddgs") == [f"{URL}junk"]  # the chain decides on these
    engines.pages["/yahoo"] = page("yahoo", URL)
    assert found("ddgs") == [URL]


def test_mojeek_is_left_out_of_a_dated_search(engines):
    engines.pages["/mojeek"] = page("mojeek", URL)
    assert found("ddgs", Query("Ostrel bridge", since=today() - timedelta(3))) == "rate_limited"
    assert not engines.to("mojeek") and engines.to("brave")[0].fields["tf"] == "pw"


@pytest.mark.parametrize(
    ("query", "duckduckgo", "bing"),
    [
        (QUERY, "us-en", "en-us"),
        (Query("大桥的长度"), "cn-zh", "zh-cn"),
        (Query("大橋的長度"), "tw-tzh", "zh-tw"),
        (Query("橋の長さ"), "jp-jp", "ja-jp"),
        (Query("다리 길이"), "kr-kr", "ko-kr"),
        (Query("Eiffelturm Höhe", "Wie hoch ist der Eiffelturm?"), "de-de", "de-de"),
        (Query("bridge", country="de"), "de-de", "en-de"),
        (Query("bridge", country="gb"), "uk-en", "en-gb"),
        (Query("bridge", country="ch", language="fr"), "ch-fr", "fr-ch"),
        (Query("bridge", country="ke"), "wt-wt", "en-ke"),
    ],
)
def test_each_engine_gets_the_region_in_its_own_code(engines, query, duckduckgo, bing):
    for name in BOTH:
        found(name, query)
    assert engines.to("duckduckgo")[0].fields["l"] == duckduckgo and f"mkt={bing}" in engines.cookies["bing"]["_EDGE_S"]
    assert "{lb}-{arc}".format(**engines.cookies["mojeek"]) == bing


def test_an_engine_is_paced_and_told_the_region_and_period(ask, engines, model):
    model.script = answering([search("one"), search("two")])
    began = time.monotonic()
    ask(search="ddgs", region="zh-CN", since="3d")
    second = engines.to("duckduckgo")[1]
    assert second.when - began >= 1 and (second.fields["l"], second.fields["df"]) == ("cn-zh", "w")


def test_bing_is_followed_to_its_local_site_and_asked_for_one_page(engines):
    engines.pages |= {"/bing": redirect("/china"), "/china": in_turn(page("bing", URL), Response("", 429))}
    assert found("duckduckgo-search") == [URL] and engines.requests["/china"] == 1


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("status", [202, 429])
def test_a_refusal_is_not_told_from_the_querys_words(engines, name, status):
    engines.pages[f"/{BOTH[name]}"] = Response("", status)
    assert found(name, Query("birth certificate fee timed out DNS Connect")) == "rate_limited"


@pytest.mark.parametrize("name", BOTH)
def test_nor_is_a_fault_of_the_network(engines, name, monkeypatch):
    query = Query("birth certificate time")
    monkeypatch.setattr(keyless, "ENGINES", ("brave",))
    monkeypatch.setattr(keyless, "ENGINE_SECONDS", 1)
    engines.pages |= dict.fromkeys(("/brave", "/bing"), lambda _: engines.closing.wait() and None)
    assert found(name, query) == "timeout"
    monkeypatch.setattr(keyless, "ENGINE_SECONDS", 10)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        engines.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert found(name, query) == "unreachable"
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    with Engines(REAL_CLIENT, tls) as untrusted:
        engines.url = f"https://{untrusted.address}"
        assert found(name) == "tls_error"


def test_engines_that_all_refuse_are_not_called_an_empty_web(ask, engines):
    result = ask(search=())
    assert (result.stop_reason, reasons(result)) == ("search_unavailable", ["rate_limited"])


def test_no_network_is_named(ask, engines):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        engines.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        result = ask(search=())
    assert reasons(result) == ["unreachable"] and "network" in result.reply and "--docs" in result.reply


def test_an_engine_that_says_it_found_nothing_is_believed(engines):
    engines.pages["/duckduckgo"] = Response(
        '<div class="result__body"><div class="no-results">No  results.</div></div>'
    )
    engines.pages["/bing"] = Response("<h1>There are no results for <b>it</b></h1>")
    assert [found(name) for name in BOTH] == [[], []]


@pytest.mark.parametrize(("reply", "times_asked"), [(page("duckduckgo"), 3), (Response("", 202), 1)])
def test_a_refusal_rests_ddgs_at_once_and_a_blank_page_only_the_third_time(engines, reply, times_asked):
    engines.pages |= {"/duckduckgo": reply, "/bing": page("bing", URL)}
    chain = Chain([dataclasses.replace(link(name, None), gap=0) for name in BOTH], Guard(), Cache(None, 0, 0), 30)

    async def four_searches():
        return [len(await chain.search(Query(f"Ostrel {n}"))) for n in range(4)]

    assert asyncio.run(four_searches()) == [1] * 4 and engines.requests["/duckduckgo"] == times_asked


def test_unrelated_hits_do_not_end_an_outage(engines):
    engines.pages["/bing"] = page("bing", URL)
    chain = Chain([dataclasses.replace(link(name, None), gap=0) for name in BOTH], Guard(), Cache(None, 0, 0), 30)

    async def trials():
        return [await chain.is_answering(Query(word)) for word in ("weather", "bridge")]

    assert asyncio.run(trials()) == [False, True]
