"""The tools that read: a web page, a paper that a search found, a file of the user's, or every row of a table."""

import asyncio
import contextlib
import functools
import itertools
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import BROWSE, QUERY
from research_agent.core.sources import Hit, Source
from research_agent.core.state import State, TaskState
from research_agent.core.system.files import real_path
from research_agent.core.text import urls
from research_agent.core.text.words import keywords, one_line, shorten, squeeze, unaccented
from research_agent.documents.formats import PACKED
from research_agent.documents.parsers import Parsers
from research_agent.documents.read import read_source
from research_agent.sources.files.folder import Folder, file_url, path_of, seconds_to_read
from research_agent.sources.tables import Tables
from research_agent.sources.web.guard import Guard
from research_agent.sources.web.pages import Pages
from research_agent.tools.output import as_evidence
from research_agent.tools.private_text import private_in_url, why_left_out
from research_agent.tools.tool import Args, Plan, Tool

OPENING_SENTENCES = 100
MIN_SHARE_OF_TITLE = 0.7
MAX_LISTED, MAX_SQL_CHARS = 500, 4000


class BrowseArgs(Args):
    url: str
    # These steer the choice of evidence, so they are no part of the call's identity.
    focus: str | None = None
    section: str | None = None
    pages: str | int | None = None
    whole: bool | None = None


@dataclass(frozen=True)
class BrowsePage(Tool):
    guard: Guard
    pages: Pages
    parsers: Parsers
    tables: Tables
    folders: Sequence[Folder]
    web_is_open: bool  # with --docs alone, the only web pages are those that the user typed
    name = BROWSE
    card = BrowseArgs.card(
        '{"url": "a listed URL"} (optional: focus, words to find in it; section; pages "3-5"; whole true)',
        "reads a page, or another part of one",
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        url = urls.normalise(BrowseArgs.model_validate(args).url)
        if url is None:
            raise CallFailed("invalid_args", "url: give an http or https URL")
        if urls.is_file(url):
            self.folder_of(url)
            _check_seen(url, state, task)
            return Plan({"url": url}, lambda: self.read(url))
        self.guard.check_domain(url)
        if not urls.in_domains(url, self.guard.allow_domains):
            _check_seen(url, state, task)
        if not self.web_is_open and urls.loosely(url) not in map(urls.loosely, urls.urls_in(state.started.question)):
            raise CallFailed("not_allowed", "only the user's documents may be read")
        if private := private_in_url(url, state):
            raise CallFailed("not_allowed", why_left_out(private))
        read = functools.partial(self._read_page, fresh=state.needs_fresh(task))
        paper = next((hit for hit in state.hits(task) if hit.paper and hit.url == url), None)
        return Plan({"url": url}, lambda: _read_paper(paper, read) if paper else read(url))

    async def read(self, url: str, fresh: bool = False, sql: str = "") -> Success:
        """Under the guard, but whether or not a run has seen the URL. With `sql`, it gives that query's result."""
        if not (address := urls.normalise(url)):
            raise CallFailed("invalid_args", "it is not an http or https URL")
        if urls.is_file(address):
            return await self._read_file(address, sql)
        read = await self._read_page(address, fresh)
        if not sql:
            return read
        page = read.sources[0]
        return _named(await self.tables.of_page(page, sql), title=page.title, date=page.date, digest=page.digest)

    def folder_of(self, url: str) -> Folder:
        if not self.folders:
            raise CallFailed("not_allowed", "files are read only from a --docs or --read-dir folder")
        path = path_of(url)
        holders = [folder for folder in self.folders if path.is_relative_to(folder.root)]
        return max(holders, key=lambda folder: folder.root == path, default=self.folders[0])

    def locate(self, name: str) -> tuple[Folder, Path]:
        """A relative path may start inside a folder, at its name, or in the working folder."""
        typed = path_of(name) if name.startswith("file:") else Path(os.path.expanduser(name.replace("\0", "")))
        tried = [
            (folder, real_path(start / typed, folder.root))
            for folder in self.folders
            for start in (folder.root, folder.above, Path())
        ]
        if not (inside := [(folder, path) for folder, path in tried if path.is_relative_to(folder.root)]):
            raise CallFailed("not_allowed", "it is outside the folders that the user named")
        return next((place for place in inside if os.path.exists(place[1])), inside[0])

    async def _read_page(self, url: str, fresh: bool = False) -> Success:
        read = await self.pages.read(url, fresh)
        links = [link for link in read.links if self.web_is_open and not urls.is_file(link.url)]
        return read.model_copy(update={"links": tuple(link for link in links if self.guard.permits_domain(link.url))})

    async def _read_file(self, url: str, sql: str) -> Success:
        folder = self.folder_of(url)
        if sql:
            read = await self.tables.of_file(folder, path := folder.locate(url), sql)
        else:
            data, kind, path = await asyncio.to_thread(folder.read, url)
            read = await self.parsers.run(seconds_to_read(kind), read_source, data, kind, file_url(path))
            if kind in PACKED:
                folder.screen(path, "\n".join(each.text for source in read.sources for each in source.sentences))
            read = read.model_copy(update={"links": tuple(link for link in read.links if urls.is_file(link.url))})
        return _named(read, title=read.sources[0].title or one_line(path.name), path=folder.label(path))


def _named(read: Success, **about: object) -> Success:
    return read.model_copy(update={"sources": (read.sources[0].model_copy(update=about),)})


def _check_seen(url: str, state: State, task: TaskState) -> None:
    """A URL of the model's own making is a guess at best, and at worst carries private text out."""
    if urls.loosely(url) not in map(urls.loosely, _seen(urls.hostname(url), state, task)):
        raise CallFailed("unseen_url", "it is not in the question, a search hit or a page that was read")


def _seen(host: str, state: State, task: TaskState) -> Iterator[str]:
    # The main task's question is the user's own. A sub-question was written by a model.
    yield from urls.urls_in(state.started.question)
    yield from (each.url for each in task.files)
    for outcome in state.successes(task):
        yield from (hint.url for hint in (*outcome.hits, *outcome.links))
    for source in (state.sources[id_] for id_ in task.source_ids):
        yield source.origin
        for sentence in source.sentences:
            if host and host.removeprefix("www.") in sentence.text:
                yield from urls.urls_in(sentence.text)


async def _read_paper(hit: Hit, read: Callable[[str], Awaitable[Success]]) -> Success:
    """Its full text if that can be had, or else its abstract."""
    try:
        page = await read(hit.url)
    except CallFailed as failure:
        if abstract := await _abstract(hit, read, failure.reason):
            return abstract
        raise
    source = page.sources[0]
    if source.paper:
        return page
    if not bears_title(source, hit.title):  # a dead link often leads to the publisher's front page
        return await _abstract(hit, read, "its link leads to another page") or page
    return _named(page, title=hit.title, date=hit.date or source.date, paper=hit.paper)


async def _abstract(hit: Hit, read: Callable[[str], Awaitable[Success]], why: str) -> Success | None:
    if hit.abstract_url:
        warning = f'The full text of "{shorten(hit.title, 80)}" could not be read ({why}), so its abstract was.'
        with contextlib.suppress(CallFailed):
            return (await read(hit.abstract_url)).model_copy(update={"warnings": (warning,)})
    return None


def bears_title(source: Source, title: str) -> bool:
    opening = unaccented(" ".join([source.title, *(each.text for each in source.sentences[:OPENING_SENTENCES])]))
    if not (wanted := set(keywords(unaccented(title)))):
        return False
    is_whole = squeeze(unaccented(title)) in squeeze(opening)  # a PDF may put spaces among a title's letters
    return is_whole or len(wanted.intersection(keywords(opening))) >= MIN_SHARE_OF_TITLE * len(wanted)


class FileArgs(Args):
    path: str
    focus: str | None = None


class ReadFile(Tool):
    name = "read_file"

    def __init__(self, reader: BrowsePage) -> None:
        self._reader, names = reader, one_line(", ".join(f"{folder.root.name}/" for folder in reader.folders))
        cue = "" if any(folder.takes_any_file for folder in reader.folders) else r"\w\.(md|txt|csv|json|pdf|docx)\b"
        self.card = FileArgs.card('{"path": "a file"}', f"reads it, or lists a folder, in {names}", cue)

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        typed = FileArgs.model_validate(args).path.replace("\0", "")
        folder, path = self._reader.locate(typed)

        async def run() -> Success:
            if os.path.isdir(path):
                return as_evidence(self.name, {"path": typed}, await asyncio.to_thread(_listing, folder, path))
            return await self._reader.read(file_url(path))

        return Plan({"path": file_url(path)}, run)


def _listing(folder: Folder, path: Path) -> list[str]:
    inside = (file for file in map(Path, folder.files()) if file.is_relative_to(path))
    names = [folder.label(file) for file in itertools.islice(inside, MAX_LISTED + 1)]
    return names if len(names) <= MAX_LISTED else [*names[:-1], "There are more files than these."]


class QueryArgs(Args):
    url: str
    sql: str = Field(min_length=1, max_length=MAX_SQL_CHARS)


@dataclass(frozen=True)
class QueryTable(Tool):
    reader: BrowsePage
    name = QUERY
    card = QueryArgs.card(
        '{"url": "its URL or file name", "sql": "one SQLite SELECT"}',
        "counts, sums, ranks or filters ALL rows of its tables t1, t2… Numbers are plain, dates ISO, / is exact, "
        "rowid is the order, totals are left out",
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        given = QueryArgs.model_validate(args)
        if self.reader.folders and (given.url.startswith("file:") or "://" not in given.url):
            url = file_url(self.reader.locate(given.url)[1])  # as with read_file, it need not have been seen
        else:
            url = self.reader.plan({"url": given.url}, state, task).identity["url"]
        return Plan({"url": url, "sql": given.sql}, lambda: self.reader.read(url, state.needs_fresh(task), given.sql))
