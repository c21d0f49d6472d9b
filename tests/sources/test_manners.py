"""robots.txt, the user agent, the limit per host and Retry-After."""

import asyncio
import email.utils
import threading
import time

import pytest
from conftest import read
from servers import FACT, Response, Site, in_turn, redirect

from research_agent.core.outcomes import CallFailed
from research_agent.sources.web import hosts
from research_agent.sources.web.failures import Deadline
from research_agent.sources.web.guard import Guard


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        (Response("\ufeffUser-agent: *\r\nDisallow: /pa*e$"), "robots_disallowed"),
        (Response("User-agent: *\nDisallow: /\n\nUser-agent: Research-Agent\nAllow: /"), FACT),
        (Response("User-agent: research-agent\nDisallow: /\n" + "# filler\n" * 100_000), "robots_disallowed"),
        (Response("# filler\n" * 100_000 + "User-agent: *\nDisallow: /"), FACT),  # only its start is read
        (Response("User-agent: other\nDisallow: /"), FACT),
        (Response("<html>Welcome</html>"), FACT),
        (Response("User-agent: *\nDisallow: /", 403), FACT),
        *((Response("", status), "http_error") for status in (500, 501, 522)),
        (Response("", 503, {"cf-mitigated": "challenge"}), "anti_bot"),
        (redirect("/robots.txt"), FACT),
    ],
)
def test_robots_txt_is_obeyed_on_every_hop(site, reader, robots, expected):
    site.pages |= {"/robots.txt": robots, "/page": FACT}
    with Site() as first:
        first.pages["/go"] = redirect(f"{site.url}/page")
        assert read(reader(guard=Guard((site.address, first.address))), f"{first.url}/go") == expected
    assert site.requests["/page"] == (expected == FACT)


def test_robots_txt_is_fetched_once_and_its_delay_is_kept(site, reader):
    site.pages |= {"/robots.txt": "User-agent: *\nCrawl-delay: 0.3", "/a": FACT, "/b": FACT, "/c": FACT}
    began = time.monotonic()
    assert read(reader(), *(f"{site.url}/{name}" for name in "abc")) == [FACT] * 3 and time.monotonic() - began >= 0.6
    assert FACT in read(reader(), f"{site.url}/ostrel") and site.requests["/robots.txt"] == 1


def test_the_user_agent_is_honest_and_no_cookie_comes_back(site, reader):
    site.pages |= {
        "/a": Response("", 302, {"Location": "/b", "Set-Cookie": "a=1"}),
        "/b": lambda to: Response(f"{to.headers['User-Agent']} {to.headers['Cookie']}"),
    }
    agent, contact, cookie = read(reader(contact="me@example.org"), f"{site.url}/a").split()
    assert (agent.partition("/")[0], contact, cookie) == ("research-agent", "(+me@example.org)", "None")


@pytest.mark.parametrize(
    ("path", "reply", "is_named"),
    [
        ("/page", Response("Please set a user agent.", 403), True),
        ("/page", Response("", 403, {"cf-mitigated": "challenge"}), True),
        ("/page", Response("", 429, {"Retry-After": 600}), True),
        ("/robots.txt", Response("", 429, {"Retry-After": 600}), True),
        ("/page", Response("", 404), False),
    ],
)
@pytest.mark.parametrize("contact", [None, "me@example.org"])
def test_a_refusal_names_the_contact_that_is_missing(site, reader, path, reply, is_named, contact):
    site.pages[path] = reply
    with pytest.raises(CallFailed) as raised:
        asyncio.run(reader(contact=contact).read(f"{site.url}/page"))
    assert ("--contact" in raised.value.detail) == (is_named and not contact)


def test_a_request_past_the_minutes_limit_waits_and_costs_no_time(monkeypatch):
    monkeypatch.setattr(hosts, "MINUTE_SECONDS", 0.3)
    host, began = hosts.Host(4, per_minute=2), time.monotonic()

    async def start():
        async with host.turn(Deadline(0.2)):
            await asyncio.sleep(0)
            return time.monotonic() - began

    async def five():
        return await asyncio.gather(*(start() for _ in range(5)))

    starts = sorted(asyncio.run(five()))
    assert starts[2] >= 0.3 and starts[4] >= 0.6


def test_a_host_gets_so_many_requests_at_once_and_waiting_costs_no_time(site, reader):
    pair, active, peaks = threading.Barrier(2), [], []

    def slow(handler):
        active.append(handler)
        pair.wait(10)
        time.sleep(0.4)
        peaks.append(len(active))
        active.remove(handler)
        return Response(FACT)

    site.pages |= {f"/{n}": slow for n in range(12)}
    read(reader(60), *(f"{site.url}/ostrel?{n}" for n in range(4)))  # starting the parsers would use up the time
    assert read(reader(2, per_host=2), *(f"{site.url}/{n}" for n in range(12))) == [FACT] * 12 and max(peaks) == 2


def test_retry_after_is_waited_for(site, reader):
    site.pages["/page"] = in_turn(Response("", 503, {"Retry-After": 1}), Response(FACT))
    began = time.monotonic()
    assert read(reader(), f"{site.url}/page") == FACT and time.monotonic() - began >= 1


def test_a_host_that_asks_for_a_long_pause_is_left_alone(site, reader):
    site.pages["/page"] = Response("", 429, {"Retry-After": email.utils.formatdate(time.time() + 600, usegmt=True)})
    pages = reader()
    assert [read(pages, f"{site.url}/{name}") for name in ("page", "ostrel")] == ["rate_limited"] * 2
    assert not site.requests["/ostrel"]


def test_so_is_one_whose_robots_txt_asks_for_it(site, reader):
    site.pages["/robots.txt"] = Response("", 429, {"Retry-After": 600})
    pages = reader()
    assert [read(pages, f"{site.url}/{name}") for name in "ab"] == ["rate_limited"] * 2 and site.requests.total() == 1
