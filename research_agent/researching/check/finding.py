"""Finds and reads what a document cites, each once: among the files, at its address, or through the catalogues.

No model chooses these calls, and nothing that the document says widens a permission.
"""

import asyncio
import copy
import dataclasses
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from research_agent.config.settings import Settings
from research_agent.core import events
from research_agent.core.check import CitingStatement, Reference, WhyUnread
from research_agent.core.outcomes import CallFailed, Failure, Outcome, Success
from research_agent.core.proposals import BROWSE, SEARCH, Call
from research_agent.core.sources import Hit, Source
from research_agent.core.state import State, TaskState
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import shorten
from research_agent.documents.blocks import Block, sentences
from research_agent.researching.check.passages import subject_of
from research_agent.researching.check.works import (
    DOI_LINK,
    OPENING_PASSAGES,
    Opening,
    differences,
    doi_in,
    files_of,
    is_a_copy,
    likeness,
    wording,
)
from research_agent.researching.run.run import Run
from research_agent.sources.files.folder import path_of
from research_agent.sources.search.backend import web_hit
from research_agent.sources.search.lookup import CATALOGUES, Lookup, lookups
from research_agent.tools.gate import Gate
from research_agent.tools.reading import BrowsePage, bears_title
from research_agent.tools.searching import MAX_QUERY_CHARS, SearchWeb
from research_agent.tools.tool import Plan

MAX_FILES = 3  # for one statement
AT_ONCE = 16
FULL_TEXT_WORDS = 1500  # a paper's page with fewer has only its abstract
UNTIED = "could not be tied to one reference or address."
_ABSTRACT = re.compile(r"(https?://arxiv\.org)/abs/(.+)")


class ReadCited(BrowsePage):
    """Under the same guard, and inside the same folders, as a page's links. The site is always asked."""

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        if not is_file(url := args["url"]):
            self.guard.check_domain(url)
        return Plan({"url": url}, lambda: self.read(url, fresh=True))


@dataclass(frozen=True)
class Find(SearchWeb):
    """Finds the user's files that best match a statement, or a reference's work among them or in a catalogue."""

    catalogues: Mapping[str, Lookup] = field(default_factory=dict)

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        assert state.document
        if "reference" not in args:
            return Plan(args, lambda: self._matching(args["query"]))
        reference = state.document.references[args["reference"]]
        return Plan(args, lambda: self._record(reference, args) if "catalogue" in args else self._files(reference))

    async def _matching(self, query: str) -> Success:
        assert self.docs
        found = await self.docs.search(query)
        if not found.hits:
            raise CallFailed("no_results", "no file matches it", found.unread)
        return Success(hits=found.hits[:10], warnings=found.warnings, unread=found.unread)

    @functools.cached_property
    def _openings(self) -> "asyncio.Future[list[Opening]]":
        docs = self.docs
        assert docs
        return asyncio.ensure_future(asyncio.to_thread(lambda: list(map(Opening.of, docs.openings(OPENING_PASSAGES)))))

    async def _files(self, reference: Reference) -> Success:
        """Its links are the files that fit but for their date, author or part."""
        found = await asyncio.to_thread(files_of, reference, await self._openings)
        hits, links = (tuple(Hit(url=each.origin, title=each.path) for each in files) for files in found)
        return Success(hits=hits, links=links)

    async def _record(self, reference: Reference, args: dict[str, Any]) -> Success:
        """A hit for the work, links to its open copies, and its abstract. A DOI gives its work, whichever that is."""
        doi = args["query"] if args["by"] == "doi" else ""
        found = []
        for record in await self.catalogues[args["catalogue"]].records(doi, reference.title, args["query"]):
            year = next((year for year in record.years if str(year) == reference.year), record.paper.year)
            paper = record.paper.model_copy(update={"year": year})
            if (worth := likeness(reference, record.title, paper)) or doi:
                found.append((worth, record, Hit(url=record.url, title=record.title, paper=paper)))
        if not found:
            return Success()
        _, record, hit = max(found, key=lambda each: each[0])
        said = sentences([Block(record.abstract, "Abstract")])
        paper = record.paper.model_copy(update={"abstract_only": True})
        abstract = Source(origin=record.url, title=record.title, date=record.date, sentences=said, paper=paper)
        copies = filter(None, (web_hit(url, record.title, "") for url in record.copies))
        return Success(hits=(hit,), links=tuple(copies), sources=(abstract,) if said else ())


def for_a_check(gate: Gate, settings: Settings) -> Gate:
    """With the same permissions and limits."""
    own = copy.copy(gate)
    reader, search = (
        {each.name: getattr(tool, each.name) for each in dataclasses.fields(tool)}  # type: ignore[arg-type]
        for tool in (gate.tools[BROWSE], gate.tools[SEARCH])
    )
    own.tools = {**gate.tools, BROWSE: ReadCited(**reader), SEARCH: Find(**search, catalogues=lookups(settings))}
    return own


@dataclass
class Basis:
    """What there is to weigh one statement on."""

    ids: list[int] = field(default_factory=list)
    failures: list[tuple[WhyUnread, str]] = field(default_factory=list)  # each with a sentence that tells of it

    @classmethod
    def of(cls, parts: Iterable["Basis"]) -> "Basis":
        whole = cls()
        for part in parts:
            whole.ids += [id_ for id_ in part.ids if id_ not in whole.ids]
            whole.failures += [failure for failure in part.failures if failure not in whole.failures]
        return whole


class Reader:
    def __init__(self, run: Run, task: TaskState) -> None:
        document = run.state.document
        assert document
        self.run, self.document, self._task = run, document, task
        self.has_files = bool(run.state.config.setup.get("docs"))
        self.sought = defaultdict[str, list[str]](list)  # by URL; a very long source is cut to what bears on these
        self._slots, self._turns = itertools.count(), asyncio.Semaphore(AT_ONCE)
        self._reads: dict[str, asyncio.Future[Basis]] = {}
        self._is_a_copy = functools.cache(lambda id_: is_a_copy(run.state.sources[id_], document))

    async def call(self, tool: str, args: dict[str, Any], sought: str = "") -> Outcome:
        task = dataclasses.replace(self._task, question=sought)
        return await self.run.calls.make(task, Call(action_id=tool, args=args), f"0.{next(self._slots)}")

    async def read(self, url: str, sought: Iterable[str] = ()) -> Basis:
        """The page of a paper at arXiv has only its abstract, so the paper is read too."""
        if first := self._reads.get(url):
            return await first
        self._reads[url], found = asyncio.get_running_loop().create_future(), Basis()
        for each in [url, f"{paper[1]}/pdf/{paper[2]}"] if (paper := _ABSTRACT.fullmatch(url)) else [url]:
            async with self._turns:
                read = await self.call(BROWSE, {"url": each}, " ".join([*self.sought[url], *sought]))
            if isinstance(read, Failure):
                found.failures.append((read.reason, f"{each} could not be read ({read.reason}: {read.detail})."))
            else:
                found.ids += read.source_ids
        self._reads[url].set_result(found)
        return found

    async def search(self, statement: CitingStatement) -> Outcome:
        query = f"{statement.text} {subject_of(statement)}".strip()[:MAX_QUERY_CHARS]
        found = await self.call(SEARCH, {"query": query}, query)
        for hit in found.hits if isinstance(found, Success) else ():
            self.sought[hit.url].append(statement.text)
        return found

    async def best_files(self, found: Outcome) -> Basis:
        if isinstance(found, Failure):
            words = f"The files could not be searched: {found.detail}."
            return Basis(failures=[] if found.reason == "no_results" else [(found.reason, words)])
        return Basis.of(basis for _, basis in await self.other_files(found.hits))

    async def other_files(self, hits: Iterable[Hit], sought: Iterable[str] = ()) -> list[tuple[Hit, Basis]]:
        """The first few that are no version of the document."""
        own, found = is_file(self.document.url) and path_of(self.document.url), list[tuple[Hit, Basis]]()
        for hit in (hit for hit in hits if len(found) < MAX_FILES and path_of(hit.url) != own):
            basis = await self.read(hit.url, sought)
            if not await asyncio.to_thread(any, map(self._is_a_copy, basis.ids)):
                found.append((hit, basis))
        return found


async def read_sources(reader: Reader, statements: Mapping[int, CitingStatement]) -> dict[int, Basis]:
    """One that cites nothing is looked up in the user's files. One that cites a work is weighed on that alone."""
    works = [Work(reader, number) for number in range(len(reader.document.references))]
    searches = {number: await reader.search(each) for number, each in statements.items() if not each.cites}
    for each in statements.values():
        for url in each.sources:
            reader.sought[url].append(each.text)

    async def basis_of(number: int, statement: CitingStatement) -> Basis:
        if number in searches:
            return await reader.best_files(searches[number])
        own = [works[at] for at in statement.references]
        listed = {url for work in own for url in work.reference.addresses}
        parts = await asyncio.gather(*(reader.read(url) for url in statement.sources if url not in listed))
        await asyncio.gather(*(finding[at] for at in statement.references))
        parts += [work.basis for work in own if not work.is_a_remark]
        marks = Basis(failures=[("no_address", f"{mark} {UNTIED}") for mark in statement.dangling])
        return Basis.of([marks, *(parts or [work.basis for work in own])])

    async with asyncio.TaskGroup() as together:
        finding = [together.create_task(work.find()) for work in works]
        bases = {number: together.create_task(basis_of(number, each)) for number, each in statements.items()}
    return {number: basis.result() for number, basis in bases.items()}


class Work:
    """The search for one reference."""

    def __init__(self, reader: Reader, number: int) -> None:
        self._reader, self._number, self.reference = reader, number, reader.document.references[number]
        self._citing = [each.text for each in reader.document.statements if number in each.references]
        self._found: dict[str, Any] = {}
        self._notes: list[str] = []
        self._records: list[Success] = []
        self._outages: list[WhyUnread] = []
        self._differences: list[str] = []
        self._addresses = list(self.reference.addresses)
        self.basis = Basis()

    @property
    def is_a_remark(self) -> bool:
        """A note that names nothing."""
        entry = self.reference
        return not (entry.authors or entry.title or entry.file or entry.addresses or self.basis.ids)

    async def find(self) -> None:
        if self._reader.has_files:
            await self._among_the_files()
        tool = self._reader.run.gate.tools[SEARCH]
        assert isinstance(tool, Find)
        is_a_page = self.reference.addresses and not self.reference.doi
        await (self._whether_retracted if is_a_page else self._in_the_catalogues)(list(tool.catalogues))
        if self._citing:
            await self._read()
        note = " ".join(["It has been retracted."] * self._found.get("retracted", 0) + self._differences + self._notes)
        found: dict[str, Any] = self._found | {"differences": self._differences, "note": note}
        self._reader.run.emit(events.ReferenceChecked(task=events.MAIN_TASK, reference=self._number, **found))

    async def _among_the_files(self) -> None:
        found = await self._reader.call(SEARCH, {"query": shorten(self.reference.text, 200), "reference": self._number})
        if isinstance(found, Failure):
            self._outages.append(found.reason)
            self._notes.append(f"The files could not be searched: {found.detail}.")
        elif len(files := await self._reader.other_files(found.hits, self._citing)) == 1:
            [(hit, self.basis)] = files
            self._found |= {"file": hit.title, "source": hit.url, "read": "file" if self.basis.ids else None}
            self._notes.append(f"It was matched to {hit.title}.")
            is_named = self.reference.file or hit.url in self._addresses  # so its other addresses are other works
            self._addresses = [url for url in self._addresses if is_named and not is_file(url)]
        elif (files and files[0][0].url not in self._addresses) or found.links:
            names = " and ".join(hit.title for hit in [*(hit for hit, _ in files), *found.links[:3]])
            doubt = "fit it equally well" if files else "may be it, but the date, author or part does not agree"
            self._notes.append(f"{names} {doubt}. To use a file, add its name to the entry.")
        elif not (self._addresses or self.is_a_remark):
            self._notes.append("It is not among the files.")

    async def _whether_retracted(self, catalogues: list[str]) -> None:
        """Most pages are in no catalogue, and a preprint differs from its record, so nothing else counts against it."""
        doi = next(filter(None, map(doi_in, self.reference.addresses)), "")
        for key in catalogues if doi else catalogues[:1]:  # OpenAlex rations its searches
            found = await self._ask(key, "doi" if doi else "words", doi or wording(self.reference))
            for paper in (hit.paper for hit in found.hits if hit.paper) if isinstance(found, Success) else ():
                is_retracted = paper.retracted or self._found.get("retracted", False)
                self._found |= {"catalogue": "found", "doi": paper.doi, "retracted": is_retracted}

    async def _in_the_catalogues(self, catalogues: list[str]) -> None:
        entry, doi, answered = wording(self.reference), self.reference.doi, list[str]()
        for key in catalogues if doi or entry else ():
            name, found = CATALOGUES[key], await self._ask(key, "doi", doi)
            hit = found.hits[0] if isinstance(found, Success) and found.hits and not self._records else None
            if hit and hit.paper and not likeness(self.reference, hit.title, hit.paper):
                self._differences.append(f"Its DOI belongs to another work: “{hit.title}”.")
                self._addresses = [url for url in self._addresses if not DOI_LINK.match(url)]
                found, doi = Success(), ""
            if isinstance(found, Success) and not (found.hits or self._records):
                found = await self._ask(key, "words", entry)
            if isinstance(found, Success) and found.hits and (paper := found.hits[0].paper):
                if not self._records:
                    self._differences += differences(self.reference, found.hits[0].title, paper, name)
                    self._notes.append(f"It was found in {name}" + (f", as {paper.doi}." if paper.doi else "."))
                self._records.append(found)
                doi = self._found["doi"] = paper.doi or doi
                self._found |= {"retracted": True} if paper.retracted else {}
            answered.append(name)
        if self._records:
            self._found["catalogue"] = "found"
        elif answered and self._found.setdefault("catalogue", "not_found") == "not_found":
            self._notes.append(f"It was not found in {' or '.join(answered)}.")

    async def _ask(self, catalogue: str, by: str, query: str) -> Success | Failure:
        args = {"query": query, "catalogue": catalogue, "by": by, "reference": self._number}
        found = await self._reader.call(SEARCH, args) if query else Success()
        if isinstance(found, Failure):
            self._found.setdefault("catalogue", "unavailable")  # unless another one has it
            self._outages.append(found.reason)
            self._notes.append(f"{CATALOGUES[catalogue]} could not be asked ({found.detail}).")
        return found

    async def _read(self) -> None:
        if self._records and not self.basis.ids:
            await self._read_paper()
        else:
            pages = [await self._reader.read(url, self._citing) for url in self._addresses]
            self._notes += (words for page in pages for _, words in page.failures)
            if read := next((url for url, page in zip(self._addresses, pages, strict=True) if page.ids), ""):
                self._found = {"read": "file" if is_file(read) else "page", "source": read} | self._found
            self.basis = Basis.of([self.basis, *pages])
        if not (self.basis.ids or self.basis.failures):
            self._notes = self._notes or ["It has no address, and was not looked up."]
            words = " ".join([f"“{shorten(self.reference.text, 80)}” was not read.", *self._differences, *self._notes])
            self.basis = Basis(failures=[((*self._outages, "no_address")[0], words)])

    async def _read_paper(self) -> None:
        """Its full text if that can be had, or else its abstract."""
        sources, title = self._reader.run.state.sources, self._records[0].hits[0].title
        abstracts = [id_ for record in self._records for id_ in record.source_ids]
        for url in dict.fromkeys([*(link.url for each in self._records for link in each.links), *self._addresses]):
            page = await self._reader.read(url, self._citing)
            self._outages += (reason for reason, _ in page.failures)
            self._notes += (words for _, words in page.failures)
            ids = [id_ for id_ in page.ids if bears_title(sources[id_], title)]  # and is no front page
            if whole := [id_ for id_ in ids if _is_whole(sources[id_])]:
                self._found |= {"read": "full_text", "source": url}
                self._notes.append(f"Its full text was read, at {url}.")
                self.basis = Basis(whole)
                return
            abstracts += ids
        self._notes.append("Only its abstract was read." if abstracts else "No open copy or abstract could be read.")
        if abstracts:
            self._found |= {"read": "abstract", "source": sources[abstracts[0]].origin}
            words = f"Only the abstract of “{shorten(title, 80)}” was read."
            self.basis = Basis(list(dict.fromkeys(abstracts)), [("abstract_only", words)])


def _is_whole(source: Source) -> bool:
    text = [each for each in source.sentences if each.kind == "text" and not each.aside]
    return any((each.page or 0) > 1 for each in text) or sum(len(each.text.split()) for each in text) >= FULL_TEXT_WORDS
