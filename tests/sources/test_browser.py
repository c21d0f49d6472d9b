"""Script pages, in a real Chromium."""

import asyncio
import importlib.util
import json
import os
import shutil

import pytest
from conftest import cli, read
from servers import FACT, Response, Site, answering, as_json, browse, html, redirect

from research_agent import SetupError
from research_agent.config.grants import grant_for
from research_agent.core.outcomes import CallFailed
from research_agent.sources.web.browser import PROGRAMS, Browser

HAS_BROWSER = importlib.util.find_spec("playwright") and any(map(shutil.which, PROGRAMS))
in_chromium = pytest.mark.skipif(not (HAS_BROWSER or os.environ.get("CI")), reason="needs the extra and Chromium")


def shell(script):
    return f"<title>App</title><style>div .no {{display:none}}</style><div id=root></div><script>{script}</script>"


def showing(markup):
    return f"root.innerHTML = {json.dumps(markup)};"


@in_chromium
def test_a_shell_is_rendered_and_then_cached(site, reader):
    asking = "fetch('/api', {method: 'POST', body: 'x'}).then(r => r.json()).then(d => root.innerHTML = d.text)"
    site.pages |= {
        "/app": shell("").replace("<script>", "<script src=/moved.js>"),
        "/moved.js": redirect("/app.js"),
        "/app.js": Response(asking, 200, {"Content-Type": "text/javascript"}),
        "/api": lambda to: as_json({"text": f"<p>{FACT} {to.rfile.read(1).decode()}<p class=no>No.<img src=/a.png>"}),
    }
    assert read(reader(), f"{site.url}/app") == "needs_javascript"
    assert read(reader(30, browser=None), f"{site.url}/app") == read(reader(), f"{site.url}/app") == f"{FACT} x"
    assert not site.requests["/a.png"]


@in_chromium
def test_every_request_of_the_browser_is_guarded(site, reader):
    with Site() as other:
        tries = f"""
            fetch('{other.url}/a').catch(() => 0); fetch('/hop').catch(() => 0); navigator.sendBeacon('{other.url}/b');
            new WebSocket('ws://{other.address}/c'); new EventSource('{other.url}/d'); window.open('{other.url}/e');
            new Worker(URL.createObjectURL(new Blob(["fetch('{other.url}/f'); new WebSocket('ws://{other.address}/g')"])));
        """
        markup = f"<p>{FACT}</p><iframe src={other.url}/h></iframe><link rel=prefetch href={other.url}/i>"
        site.pages |= {
            "/app": shell(tries + showing(markup)),
            "/hop": redirect(f"{other.url}/j"),
            "/away": shell(f"location = '{other.url}/ostrel'"),
        }
        assert read(reader(30, browser=None), f"{site.url}/app", f"{site.url}/away") == [FACT, "blocked_address"]
    assert site.requests["/hop"] == 1 and not other.requests


@in_chromium
@pytest.mark.parametrize(
    ("script", "seconds", "expected"),
    [
        (showing("<h1>Just a moment...</h1><p>Verify you are human."), 30, "anti_bot"),
        ("", 30, "needs_javascript"),
        (f"root.attachShadow({{mode: 'open'}}).innerHTML = '<p>{FACT}'", 30, FACT),
        ("while (true);", 3, "timeout"),
    ],
)
def test_a_shell_is_judged_by_what_it_renders(site, reader, script, seconds, expected):
    site.pages["/app"] = shell(script)
    assert read(reader(seconds, browser=None), f"{site.url}/app") == expected


@in_chromium
def test_a_challenge_is_never_rendered(site, reader):
    site.pages["/app"] = html("Just a moment...", "<script>fetch('/pass')</script>")
    assert read(reader(browser=None), f"{site.url}/app") == "anti_bot" and not site.requests["/pass"]


def test_a_browser_that_is_named_must_be_usable(monkeypatch):
    with pytest.raises(SetupError, match="--browser cannot be used"):
        Browser("no-such-browser")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SetupError, match=r"pip install .*\[browser\]'"):
        Browser("chromium")


@in_chromium
@pytest.mark.parametrize(
    ("user", "launcher", "cause"),
    [
        (0, 'exec CHROMIUM "$@"', "as root; run as another user"),
        (1000, 'echo "FATAL: No usable sandbox!" >&2; exit 1', "on this system; allow user namespaces"),
        (1000, 'exec CHROMIUM --no-sandbox "$@"', "since its launcher turns it off"),
    ],
)
def test_no_page_is_rendered_without_a_sandbox(site, reader, home, monkeypatch, user, launcher, cause):
    chromium = next(filter(None, map(shutil.which, PROGRAMS)))
    (program := home / "launcher").write_text(f"#!/bin/sh\n{launcher.replace('CHROMIUM', chromium)}\n")
    program.chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: user)
    site.pages["/app"] = shell(f"fetch('/ran'); {showing(FACT)}")
    with pytest.raises(CallFailed) as failed:
        asyncio.run(reader(30, browser=str(program), sandbox=None).read(f"{site.url}/app"))
    why = failed.value.detail.partition("; ")[2]
    assert cause in why and "--no-browser-sandbox" in why and not site.requests["/ran"]
    assert asyncio.run(Browser(str(program)).status) == f"scripts are not run; {why}"


@in_chromium
def test_the_user_can_waive_the_sandbox_but_a_folder_cannot(site, model, flags):
    site.pages["/app"], model.script = shell(showing(FACT)), answering([browse(f"{site.url}/app")])
    done = cli(f"How long? {site.url}/app", "--no-browser-sandbox", *flags, RESEARCH_AGENT_BROWSER="")
    assert done.returncode == 0 and FACT in done.stdout
    assert grant_for("browser_sandbox", False, "here", {}) and not grant_for("browser_sandbox", True, "here", {})
