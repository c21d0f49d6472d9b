"""Builds the tools, and what they stand on, from settings."""

import contextlib
from pathlib import Path

from research_agent.config.mcp_servers import require_sdk
from research_agent.config.settings import Settings, cache_folder
from research_agent.core.notices import Notify
from research_agent.documents.parsers import shared_parsers
from research_agent.sources.files.docs import Docs
from research_agent.sources.files.folder import Folder
from research_agent.sources.search import catalogue
from research_agent.sources.search.backend import Backend
from research_agent.sources.search.chain import Chain, OutageTolerantSearch
from research_agent.sources.tables import Tables
from research_agent.sources.web.browser import Browser
from research_agent.sources.web.cache import Cache
from research_agent.sources.web.connections import check_proxies, tls_context
from research_agent.sources.web.fetch import Fetcher
from research_agent.sources.web.guard import Guard
from research_agent.sources.web.pages import Pages
from research_agent.tools.computing import Calculate, CurrentTime
from research_agent.tools.function import FunctionTool, marked_functions
from research_agent.tools.gate import Gate
from research_agent.tools.reading import BrowsePage, QueryTable, ReadFile
from research_agent.tools.searching import AskEach, SearchWeb, SearchWikipedia
from research_agent.tools.tool import Tool


def build_reader(settings: Settings, stack: contextlib.ExitStack) -> tuple[BrowsePage, Cache]:
    folders = [Folder(path, takes_any_file=True) for path in settings.read_dir]
    folders += [Folder(path) for path in settings.docs]
    tls_context()  # a mistake in these is the user's to mend, not a failure of each call
    if settings.backends:
        check_proxies()
    guard = Guard(settings.allow_private, settings.allow_domain, settings.block_domain)
    stored_in = _stored_in(settings)
    cache = stack.enter_context(contextlib.closing(Cache(stored_in, settings.cache_hours, settings.cache_mb)))
    parsers = stack.enter_context(shared_parsers)
    fetcher = Fetcher(guard, cache, settings.fetch_timeout, settings.per_host, settings.contact)
    pages = Pages(fetcher, cache, parsers, Browser(settings.browser, settings.browser_sandbox))
    tables = stack.enter_context(contextlib.closing(Tables(stored_in, pages, parsers)))
    return BrowsePage(guard, pages, parsers, tables, folders, web_is_open=bool(settings.backends)), cache


def build_gate(settings: Settings, notify: Notify | None, stack: contextlib.ExitStack, waits: bool = False) -> Gate:
    """If it `waits`, a search outlasts an outage of its backends. With nobody to `notify`, it is only to be listed."""
    links = [catalogue.link(spec, settings.contact, settings.objects.get(spec)) for spec in settings.backends]
    reader, cache = build_reader(settings, stack)
    guard, chain = reader.guard, Chain(links, reader.guard, cache, settings.fetch_timeout)
    web: Backend = OutageTolerantSearch(chain, settings.max_wait, notify) if waits and notify else chain
    folders = reader.folders[len(settings.read_dir) :]
    docs = Docs(folders, _stored_in(settings), reader.parsers, notify or (lambda _: None)) if folders else None
    search = SearchWeb(web if links else None, guard, settings.since, settings.region, docs=docs)
    tools: list[Tool] = [search, reader, QueryTable(reader), Calculate(), CurrentTime()]
    tools += [AskEach(docs, settings.max_files)] if docs else []
    wikipedia = [link for link in links if link.backend.name == "wikipedia"]
    if wikipedia or (links and guard.permits_domain("https://en.wikipedia.org/")):
        wikipedia = wikipedia or [catalogue.link("wikipedia", settings.contact)]
        tools.append(SearchWikipedia(Chain(wikipedia, guard, cache, settings.fetch_timeout), guard, settings.since))
    gate = Gate([*tools, *([ReadFile(reader)] if reader.folders else []), *_own_tools(settings, stack)], settings)
    if docs and notify:  # indexed only now, so that a mistake in --tools is reported first
        stack.enter_context(contextlib.closing(docs)).prepare()
    return gate


def _own_tools(settings: Settings, stack: contextlib.ExitStack) -> list[Tool]:
    functions = [(function, "Python") for function in settings.functions]
    for path in dict.fromkeys(settings.tools_from):
        functions += [(function, str(path)) for function in marked_functions(path)]
    tools: list[Tool] = [FunctionTool(function, origin, settings.tool_timeout) for function, origin in functions]
    if settings.mcp_servers:
        require_sdk()
        from research_agent.tools.mcp import connect

        tools += connect(settings.mcp_servers, settings.tool_timeout, stack)
    return tools


def _stored_in(settings: Settings) -> Path | None:
    return None if settings.no_cache else cache_folder()
