"""Proxy variables and CA bundles, for pages, search and models alike."""

import contextlib
import os

import pytest
from conftest import read, reasons
from proxies import Proxy
from servers import FACT, QUESTION, Response, ScriptedModel, Site, as_json, redirect

from research_agent import SetupError, research
from research_agent.sources.web.connections import proxy_for
from research_agent.sources.web.guard import Guard


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch, names):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("variable", "proxy_scheme", "scheme"),
    [("http_proxy", "", "http"), ("HTTPS_PROXY", "http://", "https"), ("ALL_PROXY", "socks://", "https")],
)
def test_pages_search_and_models_all_go_through_it(certified, monkeypatch, variable, proxy_scheme, scheme):
    tls = certified("*.test.example") if scheme == "https" else None
    with Site(tls) as site, ScriptedModel(tls) as model:
        ports = {"pages.test.example": site.port, "search.test.example": site.port, "model.test.example": model.port}
        site.url = f"{scheme}://pages.test.example"
        with Proxy(ports) as proxy:
            monkeypatch.setenv(variable, proxy_scheme + proxy.address)
            search, base_url = f"searxng={scheme}://search.test.example", f"{scheme}://model.test.example"
            assert research(QUESTION, model="m", base_url=base_url, search=search).status == "answered"
    assert set(proxy.asked) == set(ports)


@pytest.mark.parametrize(
    ("backend", "host", "result"),
    [
        ("ddgs", "html.duckduckgo.com", '<div class="body"><h2>Ostrel</h2><a href="{}">A bridge</a></div>'),
        (
            "duckduckgo-search",
            "www.bing.com",
            '<li class="b_algo"><h2><a href="{}">Ostrel</a></h2><p>A bridge</p></li>',
        ),
    ],
)
@pytest.mark.parametrize("proxy_scheme", ["http", "socks5"])
def test_the_keyless_libraries_go_through_it_too(
    ask, site, certified, monkeypatch, backend, host, result, proxy_scheme
):
    with Site(certified(host)) as engine, Proxy({host: engine.port}) as proxy:
        engine.pages = dict.fromkeys(["/html/", "/search"], Response(result.format(f"{site.url}/ostrel")))
        monkeypatch.setenv("ALL_PROXY", f"{proxy_scheme}://{proxy.address}")
        assert ask(search=backend).status == "answered"


def test_the_guard_holds_behind_a_proxy_for_what_this_machine_can_tell(site, reader, names, monkeypatch):
    names["inner.example"] = "127.0.0.1"
    hosts = ["inner.example", "wiki", "wiki.corp", "outer.example"]
    site.pages["/go"] = redirect("http://inner.example/ostrel")
    with Proxy(dict.fromkeys(hosts, site.port)) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        urls = [f"http://{host}/go" for host in hosts]
        assert read(reader(guard=Guard()), *urls) == ["blocked_address"] * 4 and set(proxy.asked) == {"outer.example"}
        assert FACT in read(reader(guard=Guard(("wiki:80",))), "http://wiki/ostrel")


def test_a_proxy_that_hangs_up_is_one_failed_call_and_shows_no_password(ask, site, monkeypatch):
    site.pages["/search"] = as_json({"results": [{"url": "https://outer.example/"}]})
    with contextlib.ExitStack() as stack:
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:hunter22@{stack.enter_context(Proxy({})).address}")
        result = ask(max_rounds=1)
    assert reasons(result) == ["unreachable"] and "hunter22" not in result.model_dump_json()


def test_exceptions_and_this_machine_are_reached_directly(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", ".a.example, 10.0.0.0/8,b.example:8443")
    hosts = ["www.a.example", "10.1.2.3", "b.example:8443", "localhost", "[::1]", "b.example", "11.1.2.3"]
    assert [bool(proxy_for(f"https://{host}/")) for host in hosts] == [False] * 5 + [True] * 2
    assert proxy_for("http://c.example/") is None


@pytest.mark.parametrize(("name", "value"), [("HTTPS_PROXY", "socks4://me:pw@x:1"), ("SSL_CERT_FILE", "missing.pem")])
def test_an_unusable_variable_is_named(ask, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=name) as error:
        ask()
    assert "pw" not in str(error.value)
