"""The cache of pages."""

import asyncio
import contextlib
import random
import sqlite3
import subprocess
import time

import httpx
import pytest
from conftest import COMMAND, read
from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, QUESTION, Response, Site, answering, browse, in_turn, redirect

from research_agent.sources.web.guard import Guard
from research_agent.sources.web.pages import seconds_left


def test_a_cached_page_says_when_it_was_really_read(site, reader, monkeypatch):
    first = asyncio.run(reader().read(f"{site.url}/ostrel"))
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    [again] = asyncio.run(reader().read(f"{site.url}/ostrel")).sources
    assert again == first.sources[0].model_copy(update={"unconfirmed": True}) and site.requests["/ostrel"] == 1
    assert asyncio.run(reader(hours=0.5).read(f"{site.url}/ostrel")).sources[0].read_at > first.sources[0].read_at


PAST, FUTURE = "Mon, 01 Jan 2001 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"


@pytest.mark.parametrize(
    ("headers", "second"),
    [
        *(({"Cache-Control": rule}, "New.") for rule in ("no-store", "no-cache", "public, max-age=0", "max-age=-1")),
        *(({"Expires": when}, "New.") for when in (PAST, "0", "-1")),
        ({"Cache-Control": "max-age=600", "Age": "600"}, "New."),
        ({"Vary": "Accept, *"}, "New."),
        ({"Cache-Control": "max-age=600", "Age": "100"}, "Old."),
        ({"Cache-Control": "s-maxage=0, max-age=600", "Expires": PAST}, "Old."),
        ({"Expires": FUTURE, "Age": "soon"}, "Old."),
    ],
)
def test_a_server_may_forbid_reuse(site, reader, headers, second):
    site.pages["/page"] = in_turn(Response("Old.", 200, headers), Response("New."))
    assert [read(reader(), f"{site.url}/page") for _ in range(2)] == ["Old.", second]


@pytest.mark.parametrize(
    ("status", "rule", "second"),
    [
        (302, "no-store", "New."),
        (301, "max-age=0", "New."),
        (302, "", "New."),
        (301, "", "Old."),
        (307, "max-age=60", "Old."),
    ],
)
def test_a_page_is_only_as_fresh_as_the_redirect_to_it(site, reader, status, rule, second):
    hops = (Response("", status, {"Location": path, "Cache-Control": rule}) for path in ("/1", "/2"))
    site.pages |= {
        "/latest": in_turn(*hops),
        "/1": Response("Old.", 200, {"Cache-Control": "max-age=600"}),
        "/2": "New.",
    }
    assert [read(reader(), f"{site.url}/latest") for _ in range(2)] == ["Old.", second]


@pytest.mark.parametrize(
    ("confirmed", "requests"), [({}, 3), ({"Expires": FUTURE}, 3), ({"Cache-Control": "max-age=60"}, 2)]
)
def test_a_304_changes_only_the_rules_that_it_repeats(site, reader, confirmed, requests):
    first = Response("Old.", 200, {"Cache-Control": "max-age=0", "ETag": "1"})
    site.pages["/page"] = in_turn(first, Response("", 304, confirmed))
    assert [read(reader(), f"{site.url}/page") for _ in range(3)] == ["Old."] * 3 and site.requests["/page"] == requests


VALUES = st.text('0123456789 ,:=-"') | st.from_regex(
    r"max-age=[0-9]{1,30}|Mon, [0-9]{1,3} Jan [0-9]{1,22} 00:00:00 GMT", fullmatch=True
)


@given(st.dictionaries(st.sampled_from(["Cache-Control", "Expires", "Date", "Age", "Vary"]), VALUES))
def test_no_header_breaks_the_reckoning_of_a_lifetime(headers):
    assert seconds_left(200, httpx.Headers(headers), 1.8e9) >= 0


@pytest.mark.parametrize(("validator", "asked"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")])
def test_a_stale_page_is_revalidated(site, reader, validator, asked):
    version, statuses = ["one"], []

    def page(handler):
        statuses.append(304 if handler.headers[asked] == version[0] else 200)
        return Response("" if statuses[-1] == 304 else version[0], statuses[-1], {validator: version[0]})

    site.pages |= {"/page": page, "/old": redirect("/page")}
    assert [read(reader(hours=0), f"{site.url}/old") for _ in range(2)] == ["one", "one"]
    version[0] = "two"
    assert read(reader(hours=0), f"{site.url}/old") == "two" and statuses == [200, 304, 200]


def test_a_cached_page_passes_the_guard_of_the_run_that_asks(site, reader):
    with Site() as first:
        first.pages["/go"] = redirect(f"http://localhost:{site.port}/ostrel")
        both, url = (site.address, first.address), f"{first.url}/go"
        assert FACT in read(reader(guard=Guard(both)), url)
        assert read(reader(guard=Guard((first.address,))), url) == "blocked_address"
        assert read(reader(guard=Guard(both, (), ("localhost",))), url) == "not_allowed"


def test_concurrent_readers_share_one_fetch_and_outlive_the_first(site, reader):
    site.pages["/page"] = lambda _: time.sleep(0.3) or Response(FACT, 200, {"Cache-Control": "no-store"})

    async def together(pages):
        first, *rest = (asyncio.create_task(pages.read(f"{site.url}/page")) for _ in range(5))
        await asyncio.sleep(0.1)
        first.cancel()
        return await asyncio.gather(*rest)

    assert len(asyncio.run(together(reader()))) == 4 and site.requests["/page"] == 1


def test_processes_share_one_fetch(site, model, flags):
    url, page = f"{site.url}/ostrel", site.pages["/ostrel"]

    def once_all_have_asked(_):
        while len(model.asked) < 3 and not site.closing.wait(0.05):
            pass
        return time.sleep(0.3) or Response(page)

    site.pages["/ostrel"], model.script = once_all_have_asked, answering([browse(url)])
    runs = [subprocess.Popen([*COMMAND, f"{QUESTION} {url}", *flags], stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait() for run in runs] == [0] * 3 and site.requests["/ostrel"] == 1


def test_the_oldest_pages_make_way(site, reader, home):
    noise = random.Random(1)
    site.pages |= {f"/{n}": noise.randbytes(15_000).hex(" ", 4) for n in range(12)}
    pages = reader(megabytes=0.1)
    for n in [*range(12), 11, 0]:
        read(pages, f"{site.url}/{n}")
    assert (site.requests["/11"], site.requests["/0"]) == (1, 2)
    with contextlib.closing(sqlite3.connect(home / "cache/web/cache.sqlite")) as db:
        db.execute("pragma wal_checkpoint(truncate)")
    assert (home / "cache/web/cache.sqlite").stat().st_size <= 0.1 * 2**20


def run_sql(statement):
    def damage(path):
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.executescript(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"junk" * 2000),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        run_sql("update entry set value = 'junk'"),
        run_sql("update entry set value = x'00ff'"),
        run_sql("drop table entry; create table entry(other)"),
    ],
)
def test_a_damaged_cache_is_rebuilt(site, ask, home, damage):
    ask()
    damage(next(home.rglob("cache.sqlite")))
    assert [ask().status, ask().status] == ["answered"] * 2 and site.requests["/ostrel"] == 2


def test_a_cache_that_cannot_be_made_is_done_without(site, reader, home):
    (home / "cache").write_text("a file is in the way")
    assert FACT in read(reader(), f"{site.url}/ostrel")
