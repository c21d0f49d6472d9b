"""The catalogues of papers, Crossref and OpenAlex: as search backends, and to look a reference up.

A look-up finds retracted works too, and raises CallFailed unless the catalogue really answered.
"""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from research_agent.core.sources import Hit, Paper
from research_agent.core.text.words import STOPWORDS, keywords
from research_agent.documents.openalex import abstract_of, paper_of, title_of, without_markup
from research_agent.sources.search.backend import MAX_HITS, Query, distinct, web_hit
from research_agent.sources.search.services import AccountFault, Answer, Service, expecting, rows

API = "/works"
MAX_RECORDS = 5  # for one reference
OPENALEX_KEY_VARIABLE = "OPENALEX_API_KEY"
OPENALEX_MAX_ANY_WORDS = 6  # a search with more than five operators falls under a lower rate limit
OPENALEX_FIELDS = (
    "id,doi,title,publication_year,publication_date,authorships,best_oa_location,abstract_inverted_index,"
    "is_retracted,biblio"
)
_RETRACTIONS = ("retraction", "partial_retraction", "withdrawal", "removal")
_RETRACTED = re.compile(r"(?i)\A\[?(?:retracted|withdrawn)(?: article| chapter)?[:\]] *")  # before a title


@dataclass(frozen=True)
class Record:
    title: str
    paper: Paper
    url: str  # where its abstract stands
    abstract: str = ""
    date: str | None = None
    years: tuple[int, ...] = ()  # that it may be cited with, as it can come out online before it is printed
    copies: tuple[str, ...] = ()  # that are open to all, the best first


class Crossref(Service):
    """A hit is the publisher's page."""

    async def search(self, query: Query) -> list[Hit]:
        found = await self._listed({"query": query.text, "filter": query.since and f"from-pub-date:{query.since}"})
        kept = (each for each in found if not each.paper.retracted)
        return distinct(web_hit(each.url, each.title, each.abstract, each.date, each.paper) for each in kept)

    async def by_doi(self, doi: str) -> list[Record]:
        answer = await self.ask(API, self._polite, one=f"/{quote(doi)}")
        with expecting("Crossref's JSON"):
            return [] if answer.status == 404 else [_crossref_record(answer.json()["message"])]

    async def by_words(self, title: str, entry: str) -> list[Record]:
        return await self._listed({"query.bibliographic": entry, "rows": MAX_RECORDS})

    @property
    def _polite(self) -> dict[str, str]:
        return {"mailto": self.contact} if self.contact and re.fullmatch(r"[^\s:]+@\S+", self.contact) else {}

    async def _listed(self, params: dict[str, Any]) -> list[Record]:
        answer = await self.ask(API, {"rows": MAX_HITS, **params, **self._polite})
        with expecting("Crossref's JSON"):
            return list(map(_crossref_record, rows(answer.json()["message"]["items"])))


def _crossref_record(work: dict[str, Any]) -> Record:
    title = without_markup(": ".join(each for key in ("title", "subtitle") for each in (work.get(key) or [])[:1]))
    keys = ("issued", "published-print", "published-online")
    days = [day for key in keys for day in (work.get(key) or {}).get("date-parts") or () if day and day[0]]
    people = work.get("author") or work.get("editor") or ()
    names = (" ".join(filter(None, map(each.get, ("given", "family", "name")))) for each in people)
    updates = {str(each.get("type")).lower() for each in work.get("updated-by") or ()}
    paper = Paper(
        authors=tuple(map(without_markup, filter(None, names))),
        year=days[0][0] if days else None,
        doi=work["DOI"],
        retracted=bool(updates.intersection(_RETRACTIONS) or _RETRACTED.match(title)),
        volume=work.get("volume") or "",
        page=(work.get("page") or work.get("article-number") or "").partition("-")[0],
    )
    abstract = without_markup(re.sub(r"<jats:title>[^<]*</jats:title>", " ", work.get("abstract") or ""))
    date = "{:04}-{:02}-{:02}".format(*days[0]) if days and len(days[0]) == 3 else None
    url = f"https://doi.org/{quote(paper.doi, safe='/()')}"
    return Record(_RETRACTED.sub("", title), paper, url, abstract, date, tuple(day[0] for day in days))


class OpenAlex(Service):
    """A hit is the open full text, or else the record that holds the abstract."""

    def is_key_refused(self, answer: Answer) -> bool:
        return answer.status in (401, 403)

    async def search(self, query: Query) -> list[Hit]:
        # Capitals and signs are its operators, and it refuses some of them.
        words = re.sub(r'[*?~"()|!]', " ", query.text).lower().split()
        if self.any_word:
            telling = dict.fromkeys(word for word in words if word not in STOPWORDS)
            words = sorted(telling, key=len, reverse=True)[:OPENALEX_MAX_ANY_WORDS]
        if len(words) < (2 if self.any_word else 1):
            return []
        only = "is_retracted:false" + (f",from_publication_date:{query.since}" if query.since else "")
        text = (" OR " if self.any_word else " ").join(words)
        return distinct(filter(None, map(_hit, await self._records(search=text, filter=only, per_page=MAX_HITS))))

    async def by_doi(self, doi: str) -> list[Record]:
        return await self._records(f"/doi:{quote(doi)}")

    async def by_words(self, title: str, entry: str) -> list[Record]:
        """It does not search for authors. Works of one title may be many, so more are asked for."""
        words = " ".join(re.findall(r"[\w'’-]+", title.lower())) if keywords(title) else ""
        return await self._records(filter=f"title.search:{words}", per_page=5 * MAX_RECORDS) if words else []

    async def _records(self, one: str = "", **params: object) -> list[Record]:
        answer = await self.ask(API, {**params, "select": OPENALEX_FIELDS}, one=one)
        # Its headers are the same when it only asks to slow down.
        if answer.status == 429 and re.search("Insufficient (?:budget|credits)", answer.text):
            fix = "" if self.key else f"; a free key in {OPENALEX_KEY_VARIABLE} gives ten times as much"
            raise AccountFault("rate_limited", f"today's budget is spent until midnight UTC{fix}")
        if one and answer.status == 404:
            return []
        with expecting("OpenAlex's JSON"):
            return list(map(self._record, [answer.json()] if one else rows(answer.json()["results"])))

    def _record(self, work: dict[str, Any]) -> Record:
        number, copy = re.findall(r"/(W[0-9]+)\Z", work["id"])[0], work.get("best_oa_location") or {}
        paper, url = paper_of(work), f"{self.root(API)}{API}/{number}"
        copies = tuple(filter(None, (copy.get("pdf_url"), copy.get("landing_page_url"))))
        years = (paper.year - 1, paper.year, paper.year + 1) if paper.year else ()  # it keeps only one of its dates
        title = _RETRACTED.sub("", title_of(work))
        return Record(title, paper, url, abstract_of(work), work.get("publication_date"), years, copies)


def _hit(work: Record) -> Hit | None:
    """None for a work that has nothing to read."""
    record, doi = work.url if work.abstract else "", work.paper.doi and f"https://doi.org/{work.paper.doi}"
    details = (work.title, work.abstract, work.date, work.paper)
    hit = next(filter(None, (web_hit(place, *details) for place in (*work.copies, record, doi))), None)
    return hit.model_copy(update={"abstract_url": record}) if hit and hit.url != record else hit
