"""Reads what a document's statements cite, each source once."""

import asyncio
import dataclasses
import itertools
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from research_agent.core.check import CitingStatement, StatementCheck, WhyUnread
from research_agent.core.outcomes import Failure, Outcome, Success
from research_agent.core.proposals import BROWSE, SEARCH, Call
from research_agent.core.state import TaskState
from research_agent.researching.check.passages import subject_of
from research_agent.researching.run.run import Run
from research_agent.tools.search_web import MAX_QUERY_CHARS

AT_ONCE = 16
_ABSTRACT = re.compile(r"(https?://arxiv\.org)/abs/(.+)")


@dataclass
class Basis:
    """What there is to weigh one statement on."""

    ids: list[int] = field(default_factory=list)
    failures: list[tuple[WhyUnread, str]] = field(default_factory=list)  # each with a sentence that tells of it

    def settle(self, check: StatementCheck) -> StatementCheck:
        """What the sources that were read do not say may be in one that was not."""
        if not self.failures:
            return check
        note = " ".join(filter(None, [*(words for _, words in self.failures), check.note]))
        if check.verdict in ("not_stated", "partly"):
            return check.model_copy(update={"verdict": "unreachable", "reason": self.failures[0][0], "note": note})
        return check.model_copy(update={"note": note})


async def read_sources(run: Run, task: TaskState, statements: Mapping[int, CitingStatement]) -> dict[int, Basis]:
    """A statement with no address is looked up in the user's files, if there are any."""
    slots, turns = itertools.count(), asyncio.Semaphore(AT_ONCE)
    bases = {number: Basis() for number in statements}
    addresses = {
        number: [url for cited in each.sources for url in _whole(cited)] for number, each in statements.items()
    }

    async def call(tool: str, args: dict[str, str], slot: int, sought: str) -> Outcome:
        async with turns:  # a very long source is cut to what bears on the task's question
            return await run.call(
                dataclasses.replace(task, question=sought), Call(action_id=tool, args=args), f"0.{slot}"
            )

    for number, statement in statements.items():
        bases[number].failures += [("no_address", f"{mark} leads to no address.") for mark in statement.dangling]
        if not statement.sources and run.state.config.setup.get("docs"):
            query = f"{statement.text} {subject_of(statement)}".strip()[:MAX_QUERY_CHARS]
            found = await call(SEARCH, {"query": query}, next(slots), query)
            if isinstance(found, Success):
                addresses[number] = [hit.url for hit in found.hits]
            elif found.reason != "no_results":
                bases[number].failures.append((found.reason, f"The files could not be searched: {found.detail}."))
    citing = defaultdict(list)
    for number, urls in addresses.items():
        for url in urls:
            citing[url].append(statements[number].text)
    async with asyncio.TaskGroup() as together:
        reads = {
            url: together.create_task(call(BROWSE, {"url": url}, next(slots), " ".join(texts)))
            for url, texts in citing.items()
        }
    for number, urls in addresses.items():
        for url, read in ((url, reads[url].result()) for url in urls):
            if isinstance(read, Failure):
                bases[number].failures.append((read.reason, f"{url} could not be read ({read.reason}: {read.detail})."))
            else:
                bases[number].ids += [id_ for id_ in read.source_ids if id_ not in bases[number].ids]
    return bases


def _whole(url: str) -> list[str]:
    """The page of a paper at arXiv has only its abstract."""
    return [url, f"{paper[1]}/pdf/{paper[2]}"] if (paper := _ABSTRACT.fullmatch(url)) else [url]
