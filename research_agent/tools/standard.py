"""Builds the built-in tools, and what they stand on, from settings."""

import contextlib
from pathlib import Path

from research_agent.core.notices import Notify
from research_agent.documents.parsers import shared_parsers
from research_agent.search import catalogue
from research_agent.search.backend import Backend
from research_agent.search.chain import Chain
from research_agent.search.docs import Docs
from research_agent.search.folder import Folder
from research_agent.search.patient import Patient
from research_agent.settings import Settings, cache_folder
from research_agent.tools.browse_page import BrowsePage
from research_agent.tools.calculate import Calculate
from research_agent.tools.gate import Gate
from research_agent.tools.search_web import SearchWeb
from research_agent.web.browser import Browser
from research_agent.web.cache import Cache
from research_agent.web.fetch import Fetcher
from research_agent.web.guard import Guard
from research_agent.web.pages import Pages
from research_agent.web.proxy import check_proxies
from research_agent.web.tls import tls_context


def build_reader(settings: Settings, stack: contextlib.ExitStack) -> tuple[BrowsePage, Cache]:
    folder = Folder(settings.docs) if settings.docs else None
    tls_context()  # a mistake in these is the user's to mend, not a failure of each call
    if settings.backends:
        check_proxies()
    guard = Guard(settings.allow_private, settings.allow_domain, settings.block_domain)
    cache = stack.enter_context(
        contextlib.closing(Cache(_stored_in(settings), settings.cache_hours, settings.cache_mb))
    )
    parsers = stack.enter_context(shared_parsers)
    fetcher = Fetcher(guard, cache, settings.fetch_timeout, settings.per_host, settings.contact)
    pages = Pages(fetcher, cache, parsers, Browser(settings.browser))
    return BrowsePage(guard, pages, parsers, folder, web_is_open=bool(settings.backends)), cache


def build_gate(settings: Settings, notify: Notify, stack: contextlib.ExitStack, waits: bool = False) -> Gate:
    """If it `waits`, a search outlasts an outage of its backends."""
    links = [catalogue.link(spec, settings.contact) for spec in settings.backends]
    reader, cache = build_reader(settings, stack)
    chain = Chain(links, reader.guard, cache, settings.fetch_timeout)
    places: list[Backend] = [Patient(chain, settings.max_wait, notify) if waits else chain] if links else []
    gate = Gate([SearchWeb(places, reader.guard, settings.since, settings.region), reader, Calculate()], settings.tools)
    if reader.folder:  # indexed only now, so that a mistake in --tools is reported first
        docs = Docs(reader.folder, _stored_in(settings), reader.parsers, notify)
        places.insert(0, stack.enter_context(contextlib.closing(docs)))
    return gate


def _stored_in(settings: Settings) -> Path | None:
    return None if settings.no_cache else cache_folder()
