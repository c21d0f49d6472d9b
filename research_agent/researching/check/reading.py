"""Reads what a document's statements cite, each source once."""

import asyncio
import dataclasses
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from research_agent.core.check import CitingStatement, StatementCheck, WhyUnread
from research_agent.core.outcomes import Failure, Outcome, Success
from research_agent.core.proposals import BROWSE, SEARCH, Call
from research_agent.core.sources import Hit
from research_agent.core.state import TaskState
from research_agent.core.text.urls import is_file
from research_agent.researching.check.passages import subject_of
from research_agent.researching.check.works import is_a_copy
from research_agent.researching.run.run import Run
from research_agent.sources.files.folder import path_of
from research_agent.tools.searching import MAX_QUERY_CHARS

MAX_FILES = 3  # for one statement
AT_ONCE = 16
_ABSTRACT = re.compile(r"(https?://arxiv\.org)/abs/(.+)")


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

    def settle(self, check: StatementCheck) -> StatementCheck:
        """What the sources that were read do not say may be in one that was not."""
        if not self.failures:
            return check
        note = " ".join(filter(None, [*(words for _, words in self.failures), check.note]))
        if check.verdict in ("not_stated", "partly"):
            return check.model_copy(update={"verdict": "unreachable", "reason": self.failures[0][0], "note": note})
        return check.model_copy(update={"note": note})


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
        return await self.run.call(task, Call(action_id=tool, args=args), f"0.{next(self._slots)}")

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
