"""The tools that search, or ask each file. Hits are hints; only a page that was read can be cited."""

import functools
import itertools
import unicodedata
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import ASK_EACH, SEARCH, ToolCard
from research_agent.core.state import State, TaskState
from research_agent.core.text import urls
from research_agent.core.text.periods import PERIOD_DAYS, Period, today
from research_agent.core.text.words import one_line
from research_agent.sources.files.docs import Docs, matching
from research_agent.sources.search.backend import MAX_HITS, Backend, Query
from research_agent.sources.search.hits import spread
from research_agent.sources.web.guard import Guard
from research_agent.tools.private_text import private_in, why_left_out
from research_agent.tools.tool import Args, Plan, Tool, WordsArgs

MAX_QUERY_CHARS, MAX_QUESTION_CHARS = 500, 1000
EVERY_MATCH = (
    '. With "all": true, it gives and counts every passage of the documents that has all the words, and names the '
    'documents with none; that takes "a phrase" and OR'
)


def _unless_blank(value: object) -> object:
    """Models fill in an optional argument that they do not want."""
    text = str(value).strip().lower()
    return None if text in ("", "any", "all", "none", "null") else text


class SearchArgs(Args):
    query: str = Field(min_length=1, max_length=MAX_QUERY_CHARS)
    recency: Annotated[Period | None, BeforeValidator(_unless_blank)] = None
    site: Annotated[str | None, BeforeValidator(_unless_blank)] = None


class FileSearchArgs(SearchArgs):
    all: bool | None = None


@dataclass(frozen=True)
class SearchWeb(Tool):
    web: Backend | None
    guard: Guard
    since: date | None = None
    region: str | None = None
    docs: Docs | None = None
    name = SEARCH

    @functools.cached_property
    def card(self) -> ToolCard:  # type: ignore[override]
        places = {"the user's documents": self.docs, "the web": self.web}
        where = " and ".join(name for name, place in places.items() if place)
        options = " (optional: recency day|week|month|year, site)" if self.web else ""
        arguments, every = (FileSearchArgs, EVERY_MATCH) if self.docs else (SearchArgs, "")
        return arguments.card(f'{{"query": "a few words"}}{options}', f"searches {where}{every}")

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        asked, within = FileSearchArgs.model_validate(args), tuple(each.url for each in task.files if each.url)
        if asked.all and (docs := self.docs):
            words = one_line(asked.query)
            return Plan({"all": words, "within": within}, lambda: docs.every_match(words, task.question, task.files))
        if task.files and self.web:
            return replace(self, web=None).plan(args, state, task)
        text, site = one_line(asked.query), asked.site and urls.domain(asked.site.removeprefix("site:"))
        if asked.site and not site:
            raise CallFailed("invalid_args", "site: give one domain, such as example.org")
        limits = [self.since, asked.recency and today() - timedelta(PERIOD_DAYS[asked.recency])]
        country, _, language = (self.region or "").partition("-")
        sent = f"{text} {(asked.site or '').removeprefix('site:')}"
        private = private_in(sent, state) if self.web else []  # nothing leaves without a web search
        if private and not self.docs:
            raise CallFailed("not_allowed", why_left_out(private))
        # A sub-question is a model's, and a backend may send it on.
        is_public = task.question == state.started.question or not (self.web and private_in(task.question, state))
        query = Query(
            text,
            task.question if is_public else state.started.question,
            self._sites(site),
            max(filter(None, limits), default=None),
            country or None,
            language or None,
            is_fresh=state.needs_fresh(task),
        )
        words, only = unicodedata.normalize("NFKC", text).casefold(), bool(private)
        # The same query may go out later, once the web has given its words.
        identity = {"query": words, "recency": asked.recency, "site": site, "files_only": only, "within": within}
        tool, notes = (replace(self, web=None), (why_left_out(private),)) if private else (self, ())
        fields = [spec.label for spec in task.unfilled]
        search = functools.partial(tool._search, query, state.limits.read_top, notes, fields, within)
        return Plan({name: value for name, value in identity.items() if value}, search)

    def _sites(self, site: str | None) -> tuple[str, ...]:
        """The model may narrow the allowed domains, never widen them."""
        if not site:
            return self.guard.allow_domains
        if inside := tuple(domain for domain in self.guard.allow_domains if f".{domain}".endswith(f".{site}")):
            return inside
        self.guard.check_domain(urls.normalise(f"[{site}]" if ":" in site else site) or "")
        return (site.removeprefix("www."),)

    async def _search(
        self, query: Query, reads: int, notes: tuple[str, ...], fields: list[str], within: tuple[str, ...]
    ) -> Success:
        """The first `reads` hits will be read. With none, the passages of the user's files are only hits too."""
        local = await self.docs.search(query.text, query.question, fields, within) if self.docs else Success()
        try:
            remote = spread(await self.web.search(query), reads) if self.web else []
        except CallFailed:
            if not local.hits:
                raise
            remote = []
        hits = [hit for rank in itertools.zip_longest(local.hits[:MAX_HITS], remote) for hit in rank if hit]
        warnings = (*notes, *local.warnings)
        if not hits:
            detail = ". ".join(filter(None, ("nothing matches the query", " ".join(warnings))))
            raise CallFailed("no_results", detail, local.unread)
        sources = local.sources if reads else ()
        return Success(hits=tuple(hits[:MAX_HITS]), sources=sources, warnings=warnings, unread=local.unread)


class SearchWikipedia(SearchWeb):
    name = "search_wikipedia"
    card = WordsArgs.card(
        '{"query": "a subject"}', "searches only Wikipedia", cue="wikipedia|wikipédia|维基|維基|ウィキペディア"
    )


class EachArgs(Args):
    question: str = Field(min_length=1, max_length=MAX_QUESTION_CHARS)
    files: str | None = Field(default=None, max_length=MAX_QUESTION_CHARS)


@dataclass(frozen=True)
class AskEach(Tool):
    """It only names the files; the run gives each a task."""

    docs: Docs
    max_files: int
    name = ASK_EACH
    card = EachArgs.card(
        '{"question": "about one file"} (optional: files, a pattern such as 2024/*.pdf)',
        "asks each of the user's files alone; for a question about every file, or what a file lacks",
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        asked = EachArgs.model_validate(args)
        if len(task.files) == 1:
            raise CallFailed("not_allowed", "this question is about one file; search or read it")
        every = task.files or self.docs.listing(scans=False)
        if not (files := matching(every, [asked.files or "*"])):
            raise CallFailed("invalid_args", "files: no file matches it; leave it out, or search to see their names")

        async def run() -> Success:
            return Success(files=files)

        identity = {"question": one_line(asked.question).casefold(), "files": [each.url for each in files]}
        readable = [each for each in files if each.url]
        if len(readable) <= self.max_files:
            return Plan(identity, run)
        cost = f"Asking each of {len(readable):,} files (--max-files is {self.max_files:,})"
        return Plan(identity, run, needs_yes=True, cost=(cost, sum(each.tokens for each in readable)))
