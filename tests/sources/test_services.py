"""The search services' APIs, against stand-ins that answer in each one's documented shape."""

import asyncio
import dataclasses
import json
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from servers import Response, Site, as_json, redirect

from research_agent import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.text.periods import today
from research_agent.sources.search.backend import Query
from research_agent.sources.search.catalogue import OFFERS, link
from research_agent.sources.search.chain import Chain
from research_agent.sources.search.locales import written_in
from research_agent.sources.web.cache import Cache
from research_agent.sources.web.guard import Guard

KEY, URL = "key-0123456789", "https://a.example/b"
SINCE = today() - timedelta(20)
QUERY = Query("Ostrel bridge", sites=("a.example",), since=SINCE, country="de", language="de")
FEED = '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>'
PAPER = f"""<entry><id>x</id><title>A &amp; B</title><summary>S</summary><link title="pdf" href="{URL}"/>
<published>2021-03-04T00:00:00Z</published><author><name>Ada Varn</name></author><author><name>Bo Holt</name></author>
<arxiv:doi xmlns:arxiv="http://arxiv.org/schemas/atom">10.1000/x</arxiv:doi></entry>"""
WORK = {"id": "https://openalex.org/W1", "title": "A &amp; B", "abstract_inverted_index": {"S": [0]}}

# The path, a reply with one hit, a reply with none, and some of what QUERY must send.
SERVICES = {
    "searxng": (
        "/search",
        {"results": [{"url": url, "title": "A & B", "content": "S"} for url in ("file:///x", None, f"{URL}#1", URL)]},
        {"results": [], "unresponsive_engines": []},
        {"q": "Ostrel bridge site:a.example", "time_range": "month", "language": "de-DE", "Accept-Language": "de-DE"},
    ),
    "brave": (
        "/res/v1/web/search",
        {"web": {"results": [{"url": URL, "title": "A &amp; B", "description": "<strong>S</strong>"}]}},
        {"type": "search", "query": {}},
        {"freshness": f"{SINCE}to{today()}", "country": "DE", "search_lang": "de", "X-Subscription-Token": KEY},
    ),
    "tavily": (
        "/search",
        {"results": [{"url": URL, "title": "A & B", "content": "S"}]},
        {"results": []},
        {
            "start_date": str(SINCE),
            "include_domains": ["a.example"],
            "country": "germany",
            "Authorization": f"Bearer {KEY}",
        },
    ),
    "zhipu": (
        "/api/paas/v4/web_search",
        {"search_result": [{"link": ""}, {"link": URL, "title": "A & B", "content": "S"}]},
        {"search_result": []},
        {"search_recency_filter": "oneMonth", "search_domain_filter": "a.example", "Authorization": f"Bearer {KEY}"},
    ),
    "wikipedia": (
        "/w/api.php",
        {"query": {"search": [{"title": "A & B", "snippet": '<span class="searchmatch">S</span>'}]}},
        {"query": {"search": []}},
        {"srsearch": "Ostrel bridge", "list": "search"},
    ),
    "openalex": (
        "/works",
        {"results": [WORK | {"best_oa_location": {"pdf_url": URL}}]},
        {"meta": {"count": 0}, "results": []},
        {
            "search": "ostrel bridge",
            "filter": f"is_retracted:false,from_publication_date:{SINCE}",
            "Authorization": f"Bearer {KEY}",
        },
    ),
    "arxiv": (
        "/api/query",
        FEED.format(PAPER),
        FEED.format(""),
        {"search_query": f"(all:ostrel AND all:bridge) AND submittedDate:[{SINCE:%Y%m%d}0000 TO {today():%Y%m%d}2359]"},
    ),
}


@pytest.fixture
def search(site):
    Path(".env").write_text(
        "".join(f"{offer.key_variables[0]}={KEY}\n" for offer in OFFERS.values() if offer.key_variables)
    )

    def run(name, reply, query=QUERY, ending="", contact=None):
        def serve(handler):
            body = json.loads(handler.rfile.read(int(handler.headers.get("Content-Length", 0))) or "{}")
            run.sent = dict(parse_qsl(urlsplit(handler.path).query)) | body | dict(handler.headers)
            return (
                reply if isinstance(reply, Response) else Response(reply) if isinstance(reply, str) else as_json(reply)
            )

        site.pages[SERVICES[name][0]] = serve
        try:
            return asyncio.run(link(f"{name}={site.url}{ending}", contact).backend.search(query))
        except CallFailed as failure:
            return f"{failure.reason}: {failure.detail}"

    return run


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_is_asked_in_its_own_terms_and_read(search, site, name):
    _, one, none, expected = SERVICES[name]
    [hit] = search(name, one)
    url = f"{site.url}/wiki/A_%26_B" if name == "wikipedia" else URL
    assert (hit.url, hit.title, hit.snippet) == (url, "A & B", "S")
    assert {key: search.sent.get(key) for key in expected} == expected
    assert search(name, none) == []


ODD = {"results": [1], "web": {"results": "x"}, "search_result": None, "query": {"search": [{}]}}


@pytest.mark.parametrize("name", SERVICES)
@pytest.mark.parametrize("reply", ["", "<html>Welcome</html>", [], {}, ODD, Response("", 204), FEED[:-12]])
def test_an_odd_or_empty_body_is_a_failure(search, name, reply):
    assert search(name, reply).startswith("http_error")


@pytest.mark.parametrize(
    ("name", "reply", "expected"),
    [
        ("searxng", Response("", 403), "search.formats"),
        ("searxng", {"results": [], "unresponsive_engines": [["brave", "timeout"]]}, "rate_limited"),
        ("brave", as_json({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), "check BRAVE_API_KEY"),
        ("brave", as_json({"error": {"code": "QUOTA_LIMITED"}}, 429), "quota is spent"),
        ("tavily", as_json({"detail": {"error": f"Bad {KEY}"}}, 400), "HTTP 400: Bad [key]"),
        ("tavily", as_json({}, 401), "check TAVILY_API_KEY"),
        ("tavily", as_json({}, 432), "credits are spent"),
        ("zhipu", as_json({"error": {"code": "1113", "message": "余额不足"}}, 429), "no balance"),
        ("zhipu", {"error": {"code": "1701"}}, "rate_limited"),
        ("zhipu", {"search_result": [{"link": "", "title": "A"}]}, "with links"),
        ("wikipedia", {"error": {"code": "cirrussearch-too-busy-error", "info": "Busy"}}, "rate_limited: Busy"),
        ("arxiv", FEED.format("<entry><id>/api/errors#x</id><summary>Bad</summary></entry>"), "http_error: Bad"),
        ("arxiv", Response("Rate exceeded.", 429), "rate_limited"),
        ("arxiv", "Rate exceeded.", "rate_limited"),
        ("searxng", Response("Too Many Requests", 429), "limiter"),
        ("openalex", as_json({}, 401), "check OPENALEX_API_KEY"),
        ("openalex", as_json({"code": "key_not_activated"}, 403), "check OPENALEX_API_KEY"),
        (
            "openalex",
            as_json({"message": "Insufficient budget."}, 429, **{"X-RateLimit-Remaining": 9}),
            "budget is spent",
        ),
        ("openalex", as_json({}, 429, **{"Retry-After": 1, "X-RateLimit-Remaining": 0}), "a wait of 1 s"),
    ],
)
def test_each_refusal_is_explained(search, name, reply, expected):
    assert expected in search(name, reply)


@pytest.mark.parametrize(
    ("name", "field", "limit"),
    [("brave", "q", 400), ("tavily", "query", 400), ("zhipu", "search_query", 70), ("wikipedia", "srsearch", 300)],
)
def test_a_long_query_is_cut_to_the_services_limit(search, name, field, limit):
    search(name, SERVICES[name][2], Query("bridgework " * 45, sites=("a.example", "b.example")))
    assert limit // 2 < len(search.sent[field]) <= limit


@pytest.mark.parametrize("name", SERVICES)
@pytest.mark.parametrize("path", ["", "/", "endpoint"])
def test_a_services_url_keeps_its_own_parameters(search, name, path):
    ending = (SERVICES[name][0] if path == "endpoint" else path) + "?categories=science%2Cit&format=html"
    [hit] = search(name, SERVICES[name][1], ending=ending)
    assert search.sent["categories"] == "science,it" and "?" not in hit.url
    assert search.sent["format"] == ("json" if name in ("searxng", "wikipedia") else "html")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (Query("Ostrel bridge"), "en"),
        (Query("Ostrel bridge", country="gb"), "en-gb"),
        (Query("大桥的长度"), "zh-hans"),
        (Query("大橋的長度"), "zh-hant"),
        (Query("橋の長さ"), "jp"),
        (Query("ponte", country="pt", language="pt"), "pt-pt"),
        (Query("ponte", country="ir", language="fa"), None),
    ],
)
def test_brave_is_told_the_language_in_its_own_codes(search, query, expected):
    search("brave", SERVICES["brave"][1], query)
    assert search.sent.get("search_lang") == expected


def test_searxng_is_told_the_querys_language_and_keeps_the_users(search):
    search("searxng", SERVICES["searxng"][1], Query("大桥的长度"), "?language=all")
    assert (search.sent["Accept-Language"], search.sent["language"]) == ("zh", "all")


def test_an_arxiv_hit_names_its_paper(search):
    paper = search("arxiv", SERVICES["arxiv"][1])[0].paper
    assert (paper.authors, paper.year, paper.doi) == (("Ada Varn", "Bo Holt"), 2021, "10.1000/x")


@pytest.mark.parametrize("status", [403, 429])
def test_a_refusal_names_the_contact_only_where_it_could_help(search, status):
    assert "--contact" in search("wikipedia", Response("", status))
    assert "--contact" not in search("wikipedia", Response("", status), contact="me@example.org")
    assert "--contact" not in search("tavily", Response("", status))


@pytest.mark.parametrize(
    ("host", "contact", "is_held_back"),
    [
        ("{lang}.wikipedia.org", None, True),
        ("{lang}.wikipedia.org", "me@example.org", False),
        ("wiki.example", None, False),
    ],
)
def test_wikimedia_gets_ten_requests_a_minute_without_a_contact(site, names, monkeypatch, host, contact, is_held_back):
    monkeypatch.setenv("NO_PROXY", "*")
    names[host.format(lang="en")], asked = "127.0.0.1", []
    site.pages["/w/api.php"] = lambda to: asked.append(to.path) or as_json(SERVICES["wikipedia"][2])
    wiki = dataclasses.replace(link(f"wikipedia=http://{host}:{site.port}", contact), gap=0)
    chain = Chain([wiki], Guard(), Cache(None, 0, 0), 10)

    async def six_searches():
        for n in range(5):
            await chain.search(Query(f"bridge {n}"))
        await asyncio.wait([asyncio.create_task(chain.search(Query("bridge 5")))], timeout=1 if is_held_back else 30)

    asyncio.run(six_searches())
    assert len(asked) == (10 if is_held_back else 12) and "bridge+OR+0" in asked[1]


def test_a_key_does_not_follow_a_redirect(search):
    with Site() as other:
        assert "HTTP 302" in search("brave", redirect(other.url)) and not other.requests
        assert search("searxng", redirect(f"{other.url}/search?q=ostrel"))[0].url == f"{other.url}/ostrel"


def test_a_missing_key_is_named():
    with pytest.raises(SetupError, match="Set TAVILY_API_KEY"):
        link("tavily", None)


@pytest.mark.parametrize(
    ("question", "query", "expected"),
    [
        ("How tall is the Eiffel Tower?", "Tour Eiffel", "en"),
        ("How tall is the Eiffel Tower?", "埃菲尔铁塔 高度", "zh"),
        ("Wie hoch ist der Eiffelturm?", "Eiffelturm Höhe", "de"),
        ("Wie hoch ist der Eiffelturm?", "height of the Eiffel Tower", "en"),
        ("東京の人口は何人ですか？", "東京 人口", "ja"),
        ("Яка висота Ейфелевої вежі?", "Ейфелева вежа", "uk"),
        ("Jaka jest wysokość wieży Eiffla?", "wieża Eiffla", "pl"),
    ],
)
def test_the_language_of_a_query_is_told_with_its_questions_help(question, query, expected):
    assert written_in(Query(query, question)) == expected
