"""The guard, redirects, the deadline, the size cap and the retry."""

import gzip
import ipaddress
import socket

import pytest
from conftest import read
from servers import FACT, Response, Site, answering, browse, html, in_turn, redirect

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls
from research_agent.documents.read import MAX_BYTES
from research_agent.sources.web.guard import Guard

GZIP = {"Content-Encoding": "gzip"}
CHALLENGE = html("Just a moment...", "Verify you are human by completing the action below.")


def refresh(to, *more):
    return html("Moved", f'<meta http-equiv="Refresh" content="0; URL=\'{to}\'">', *more)


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 169.254.1.1 192.168.0.1 100.64.0.1 0.0.0.0 224.0.0.1 198.18.0.1 ::1 :: fe80::1 fc00::1 "
    "::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: fec0::1".split(),
)
def test_a_private_address_is_closed(address):
    assert not Guard().permits_address("host", ipaddress.ip_address(address), 80)


@pytest.mark.parametrize(
    ("entry", "address", "port", "permitted"),
    [
        ("", "93.184.216.34", 80, True),
        ("", "2606:2800:220:1::1", 80, True),
        ("198.18.0.0/15", "198.19.0.1", 443, True),
        ("198.18.0.0/15", "::1", 443, False),
        ("wiki:8080", "10.0.0.1", 8080, True),
        ("wiki:8080", "10.0.0.1", 22, False),
        ("[::1]:80", "::1", 80, True),
    ],
)
def test_a_permission_covers_only_what_it_names(entry, address, port, permitted):
    assert Guard((entry,)).permits_address("wiki", ipaddress.ip_address(address), port) is permitted


def test_domains_cover_their_subdomains_and_nothing_else():
    guard = Guard((), ("example.org",), ("ads.example.org",))
    hosts = ["example.org", "www.example.org.", "badexample.org", "x.ads.example.org"]
    assert [guard.permits_domain(f"https://{host}/") for host in hosts] == [True, True, False, False]


def test_the_range_of_a_fake_address_proxy_is_named_with_its_flag():
    with pytest.raises(CallFailed, match=r"--allow-private 198\.18\.0\.0/15"):
        Guard().check_addresses("https://example.org/", [ipaddress.ip_address("198.19.2.3")])


@pytest.mark.parametrize("forward", [redirect, refresh, lambda to: Response("Wait", 200, {"Refresh": f"0; url={to}"})])
def test_every_redirect_is_guarded(site, reader, forward):
    with Site() as other:
        site.pages |= {"/out": forward(f"{other.url}/ostrel"), "/name": forward(f"http://localhost:{site.port}/")}
        assert read(reader(), f"{site.url}/out") == "blocked_address" and not other.requests
    assert read(reader(guard=Guard((site.address,), (), ("localhost",))), f"{site.url}/name") == "not_allowed"


def test_a_page_is_known_by_its_address_after_redirects(site, ask, model):
    packed = gzip.compress(FACT[:9].encode()) + gzip.compress(FACT[9:].encode()) + bytes(4)
    site.pages = {"/old": redirect("mid"), "/mid": refresh("zipped#x"), "/zipped": Response(packed, 200, GZIP)}
    model.script = answering([browse(f"{site.url}/old")])
    assert ask(f"How long? {site.url}/old").claims[0].citations[0].url == f"{site.url}/zipped"


def test_an_article_that_also_forwards_is_read(site, reader):
    site.pages["/page"] = refresh("/gone", *(f"{FACT} It is number {n}." for n in range(20)))
    assert FACT in read(reader(), f"{site.url}/page")


@pytest.mark.parametrize(
    ("response", "expected", "requests"),
    [
        (Response("", 404), "not_found", 1),
        (Response("", 401), "login_required", 1),
        (Response("", 429), "rate_limited", 2),
        (Response("", 429, {"Retry-After": 3600}), "rate_limited", 1),
        (Response("", 403, {"cf-mitigated": "challenge"}), "anti_bot", 1),
        (Response(CHALLENGE, 503), "anti_bot", 1),
        (Response(CHALLENGE + refresh("/ostrel")), "anti_bot", 1),
        (Response(html("Sign in", "<input type=password>"), 403), "login_required", 1),
        (Response("<h1>Forbidden</h1>", 403), "http_error", 1),
        (Response("", 500), "http_error", 2),
        (Response("", 304), "http_error", 1),
        (redirect("/page"), "http_error", 11),
        (redirect("file:///nothing"), "http_error", 1),
        (Response(refresh("file:///nothing")), "http_error", 1),
        (Response(b" " * (MAX_BYTES + 1)), "too_large", 1),
        (Response(gzip.compress(bytes(MAX_BYTES + 1), 1), 200, GZIP), "too_large", 1),
        (Response(b"not gzip", 200, GZIP), "unreadable", 1),
        (Response(gzip.compress(FACT.encode())[:-9], 200, GZIP), "unreadable", 2),
        (Response(b"half", 200, {"Content-Length": 100}), "unreachable", 2),
    ],
)
def test_each_failure_has_its_reason_and_only_a_passing_one_a_retry(site, reader, response, expected, requests):
    site.pages["/page"] = response
    assert (read(reader(), f"{site.url}/page"), site.requests["/page"]) == (expected, requests)
    assert not site.requests["/ostrel"]


@pytest.mark.parametrize("fault", [Response("", 502), Response(b"half", 200, {"Content-Length": 100})])
def test_a_passing_fault_passes(site, reader, fault):
    site.pages["/page"] = in_turn(fault, Response(FACT))
    assert read(reader(), f"{site.url}/page") == FACT


def test_one_deadline_covers_a_page_that_drips(site, reader):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while not site.closing.wait(0.05):
            handler.wfile.write(b".")

    site.pages["/drip"] = drip
    assert read(reader(0.5), f"{site.url}/drip") == "timeout"


def test_a_closed_port_is_unreachable(reader):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert read(reader(guard=Guard((address,))), f"http://{address}/") == "unreachable"


def test_the_certificate_is_checked_against_the_name_not_the_pinned_address(reader, certified):
    with Site(certified("localhost")) as site:
        site.pages["/hop"] = redirect(f"https://{site.address}/ostrel")
        pages = reader(guard=Guard((site.address,)))
        assert FACT in read(pages, f"https://localhost:{site.port}/ostrel")
        assert read(pages, f"https://localhost:{site.port}/hop") == "tls_error"


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("See HTTP://Example.org:80/a/../b?utm_source=x&id=1#top.", "http://example.org/b?id=1"),
        ("(at https://example.org/Mole_(unit))", "https://example.org/Mole_(unit)"),
        ("请看https://example.org/a，谢谢", "https://example.org/a"),
        ("请看example.org上的内容", "https://example.org/"),
        ("What is on docs.example.org/faq?", "https://docs.example.org/faq"),
        ("Read 'https://example.org/a', please", "https://example.org/a"),
    ],
)
def test_a_typed_address_is_found(text, url):
    assert url in urls.urls_in(text)
