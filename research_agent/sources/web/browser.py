"""Renders a script shell in Chromium. The browser has no network: the fetcher answers each of its requests."""

import asyncio
import contextlib
import dataclasses
import importlib.util
import os
import re
import shutil
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import httpx
from w3lib.encoding import html_to_unicode

from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.system.extras import install_hint
from research_agent.core.text import urls
from research_agent.core.text.words import shorten
from research_agent.documents.read import MAX_BYTES
from research_agent.sources.web.exchange import Incoming, Outgoing
from research_agent.sources.web.failures import Deadline, status_failure
from research_agent.sources.web.fetch import Fetcher

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium
    from playwright.async_api import Page, Route

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge")
AT_ONCE = 2
MAX_REQUESTS = 200
QUIET_SECONDS, EMPTY_SECONDS, POLL_SECONDS = 0.5, 3.0, 0.1
SHARE_OF_DEADLINE = 0.8  # a page that never settles is read as it then stands
# What slips past routing (WebSocket, WebRTC, prefetching) finds no host, by name or by number.
ISOLATION = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
)
NO_SANDBOX = "Chromium has no sandbox {}; {}, or add --no-browser-sandbox to run pages' scripts without one"
SANDBOX_FAILED = re.compile(
    "sandboxing failed|No usable sandbox|SUID sandbox|move to new namespace|without --no-sandbox"
)
NEEDED = ("document", "script", "stylesheet", "xhr", "fetch", "other")
UNSENT = ("cookie", "user-agent", "accept", "accept-encoding", "content-length", "host")
UNRELAYED = ("content-encoding", "content-length", "transfer-encoding", "set-cookie", "link", "refresh")
VISIBLE_MARKUP = f"""() => {{
    const isHidden = style => style.display === 'none' || style.visibility === 'hidden';
    const hidden = [...document.querySelectorAll('body *')].filter(node => isHidden(getComputedStyle(node)));
    hidden.forEach(node => node.remove());
    const unfold = root => root.querySelectorAll('*').forEach(node => {{
        if (node.shadowRoot) {{
            unfold(node.shadowRoot);
            node.prepend(...node.shadowRoot.childNodes);
        }}
    }});
    unfold(document);
    return document.documentElement.outerHTML.slice(0, {MAX_BYTES + 1});
}}"""


class Browser:
    def __init__(self, setting: str | None, sandbox: bool | None = None) -> None:
        """Only a `sandbox` of False lets a page's scripts run without one."""
        self._needs_sandbox = sandbox is not False
        has_playwright = importlib.util.find_spec("playwright") is not None
        self._program = next(filter(None, map(shutil.which, [setting] if setting else PROGRAMS)), None)
        self._lacks, self._fix = "", ""
        if setting == "off":
            self._lacks = "--browser is off"
        elif not has_playwright:
            self._lacks = "to run them, install the browser extra, as `research-agent doctor` says"
            self._fix = install_hint("browser")  # it names local paths, which a model has no need of
        elif not self._program:
            self._lacks = "to run them, install Chromium or name it with --browser"
        if setting not in (None, "off") and self._lacks:
            no_program = f"cannot be used: {setting} is not a program; give the path of Chromium, or off."
            raise SetupError(f"--browser needs an extra. {self._fix}" if self._fix else f"--browser {no_program}")
        self._slots = asyncio.Semaphore(AT_ONCE)

    @property
    async def status(self) -> str:
        """Starts the browser, since only that shows whether its sandbox works."""
        if self._fix:
            return f"scripts are not run without the browser extra. {self._fix}"
        try:
            async with self._running():
                return f"{self._program} renders script pages{'' if self._needs_sandbox else ', without a sandbox'}"
        except _Unusable as why:
            return f"scripts are not run; {why}"

    async def render(self, shell: Incoming, fetcher: Fetcher, deadline: Deadline) -> tuple[Incoming, list[Incoming]]:
        """The page as its scripts leave it, and the replies to their requests."""
        try:
            async with self._running() as browser:
                agent = fetcher.headers["User-Agent"]
                context = await browser.new_context(user_agent=agent, service_workers="block", accept_downloads=False)
                visit = _Visit(await context.new_page(), shell, fetcher, deadline.left)
                await context.route("**/*", visit.answer)
                async with deadline.running():
                    return await visit.finish(), visit.replies
        except _Unusable as why:
            raise CallFailed("needs_javascript", f"its text is made by scripts; {why}") from None

    @contextlib.asynccontextmanager
    async def _running(self) -> AsyncIterator["Chromium"]:
        if self._lacks:
            raise _Unusable(self._lacks)
        if self._needs_sandbox and hasattr(os, "geteuid") and os.geteuid() == 0:
            raise _Unusable(NO_SANDBOX.format("as root", "run as another user"))
        from playwright.async_api import Error, async_playwright

        async with self._slots, async_playwright() as playwright:
            try:
                async with await playwright.chromium.launch(
                    executable_path=self._program, args=ISOLATION, chromium_sandbox=self._needs_sandbox
                ) as browser:
                    if self._needs_sandbox and "--no-sandbox" in await _command_line(browser):
                        raise _Unusable(NO_SANDBOX.format("since its launcher turns it off", "name another --browser"))
                    yield browser
            except Error as error:
                if SANDBOX_FAILED.search(error.message):
                    raise _Unusable(NO_SANDBOX.format("on this system", "allow user namespaces")) from None
                said = shorten(error.message.partition("\n")[0], 150)
                raise _Unusable(f"the browser failed ({said}); check --browser") from None


class _Unusable(Exception):
    """Why no page can be rendered, and the fix."""


async def _command_line(browser: "Chromium") -> list[str]:
    """The program on PATH is often a script, which may add flags of its own."""
    session = await browser.new_browser_cdp_session()
    return str((await session.send("SystemInfo.getInfo"))["commandLine"]).split()


class _Visit:
    def __init__(self, page: "Page", shell: Incoming, fetcher: Fetcher, seconds: float) -> None:
        self._page, self._shell, self._fetcher, self._seconds = page, shell, fetcher, seconds
        self._unserved: Incoming | None = shell
        self._fetches: list[asyncio.Task[list[Incoming]]] = []
        self._refusal: CallFailed | None = None
        self._bytes = 0
        self.replies: list[Incoming] = []

    async def finish(self) -> Incoming:
        try:
            await self._page.goto(self._shell.url, wait_until="commit", timeout=0)
            await self._settle(time.monotonic() + self._seconds * SHARE_OF_DEADLINE)
        finally:
            for fetch in self._fetches:
                fetch.cancel()
        if self._refusal:
            raise self._refusal
        markup = str(await self._page.evaluate(VISIBLE_MARKUP)).encode(errors="replace")
        if len(markup) > MAX_BYTES:
            raise CallFailed("too_large", f"more than {MAX_BYTES // 2**20} MB")
        headers = httpx.Headers({"Content-Type": "text/html; charset=utf-8"})
        return dataclasses.replace(self._shell, headers=headers, body=markup)

    async def answer(self, route: "Route") -> None:
        from playwright.async_api import Error

        with contextlib.suppress(Error):  # the page has gone
            is_page = route.request.is_navigation_request() and route.request.frame == self._page.main_frame
            try:
                reply = await self._reply(route, is_page)
            except CallFailed as failure:
                self._refusal = failure if is_page else self._refusal
                await route.abort()
                return
            headers = {name: value for name, value in reply.headers.items() if name not in UNRELAYED}
            body = reply.body
            if is_page:  # decoded by the same rule as any other page
                self._shell, headers["content-type"] = reply, "text/html; charset=utf-8"
                body = html_to_unicode(reply.content_type, body)[1].encode()
            await route.fulfill(status=reply.status, headers=headers, body=body)

    async def _reply(self, route: "Route", is_page: bool) -> Incoming:
        request = route.request
        if is_page and self._unserved:
            shell, self._unserved = self._unserved, None
            return shell
        url = urls.resolve(request.url)
        is_needed = request.resource_type in NEEDED and (is_page or not request.is_navigation_request())
        if not url or urls.is_file(url) or not is_needed or request.method not in ("GET", "POST"):
            raise CallFailed("not_allowed", "its scripts lead to something that is not a web page")
        if len(self._fetches) >= MAX_REQUESTS or self._bytes > MAX_BYTES:
            raise CallFailed("too_large", "its scripts ask for too much")
        headers = {name: value for name, value in request.headers.items() if name not in UNSENT and value.isascii()}
        outgoing = Outgoing(url, headers, request.method, request.post_data_buffer)
        self._fetches.append(fetch := asyncio.create_task(self._fetcher.fetch(outgoing, Deadline(self._seconds))))
        await asyncio.wait([fetch])
        if fetch.cancelled():
            raise CallFailed("timeout", "its scripts were still loading at the deadline")
        *_, reply = hops = fetch.result()
        self.replies += hops
        self._bytes += len(reply.body)
        if is_page and (failure := status_failure(reply.status, reply.headers)):
            raise failure
        return reply

    async def _settle(self, until: float) -> None:
        """Waits for the requests to end and the text to stop changing; longer while there is next to none."""
        from playwright.async_api import Error

        size, since = -1, time.monotonic()
        while time.monotonic() < until and not self._refusal:
            await asyncio.sleep(POLL_SECONDS)
            now = -1
            with contextlib.suppress(Error):  # it is navigating
                now = int(await self._page.evaluate("document.body ? document.body.innerText.length : 0"))
            if now != size or not all(fetch.done() for fetch in self._fetches):
                size, since = now, time.monotonic()
            elif time.monotonic() - since >= (QUIET_SECONDS if size > 200 else EMPTY_SECONDS):
                return
