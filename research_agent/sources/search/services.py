"""The search services that have an HTTP API. Their URLs are the user's own, so no guard applies."""

import asyncio
import contextlib
import dataclasses
import html
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit, Paper
from research_agent.core.text import urls
from research_agent.core.text.periods import today
from research_agent.core.text.words import keywords, one_line, redact, shorten
from research_agent.sources.search.backend import MAX_HITS, Query, distinct, web_hit, web_hits
from research_agent.sources.search.locales import locale, written_in
from research_agent.sources.web import failures
from research_agent.sources.web.connections import proxy_for, proxy_settings, tls_context
from research_agent.sources.web.exchange import is_reachable_contact, own_headers, read_body
from research_agent.sources.web.failures import PassingFault

MAX_REPLY_BYTES = 5 * 2**20
MAX_REDIRECTS = 3

SEARXNG_LIMITER = "; SearXNG's limiter allows few JSON requests, so list this machine under pass_ip in its limiter.toml"

BRAVE_MAX_CHARS, BRAVE_MAX_WORDS = 400, 50
# Brave refuses a request that names any other country or language.
BRAVE_COUNTRIES = """ar at au be br ca ch cl cn de dk es fi fr gb hk id in it jp kr mx my nl no nz ph pl pt ru sa se tr
tw us za""".split()
BRAVE_LANGUAGES = """ar bg bn ca cs da de en es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr ms nl pa pl ro
ru sk sl sr sv ta te th tr uk vi""".split()
BRAVE_RENAMED = {"ja": "jp", "no": "nb", "pt": "pt-br", "zh": "zh-hans"}
BRAVE_REGIONAL = {("en", "gb"): "en-gb", ("pt", "pt"): "pt-pt", ("zh", "hk"): "zh-hant", ("zh", "tw"): "zh-hant"}

TAVILY_MAX_CHARS, TAVILY_MAX_DOMAINS = 400, 300
# Tavily takes English names, and refuses one that it does not know.
TAVILY_COUNTRIES = {
    "ar": "argentina", "at": "austria", "au": "australia", "be": "belgium", "br": "brazil", "ca": "canada",
    "ch": "switzerland", "cn": "china", "de": "germany", "es": "spain", "fr": "france", "gb": "united kingdom",
    "id": "indonesia", "in": "india", "it": "italy", "jp": "japan", "kr": "south korea", "mx": "mexico",
    "nl": "netherlands", "pl": "poland", "pt": "portugal", "ru": "russia", "se": "sweden", "sg": "singapore",
    "tr": "turkey", "tw": "taiwan", "us": "united states", "za": "south africa",
}  # fmt: skip

ZHIPU_MAX_CHARS = 70
ZHIPU_ENGINE = "search_pro_sogou"  # Zhipu's own engines are reported to give results with no link
MAX_CHARS, MAX_ANY_WORDS = 300, 15
API = "/w/api.php"
WIKIMEDIA = [
    f"{name}.org"
    for name in """wikipedia wikimedia wiktionary wikibooks wikidata wikinews wikiquote wikisource wikiversity
    wikivoyage mediawiki""".split()
]
ANONYMOUS_PER_MINUTE, WITH_CONTACT_PER_MINUTE = 10, 200
ARXIV_MAX_WORDS = 12
ARXIV_MAX_REQUIRED_WORDS = 4


class AccountFault(CallFailed):
    """A bad key or no credit, which waiting does not cure."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    text: str
    advice: str = ""  # added to a failure

    def json(self) -> Any:
        """Raises CallFailed for an error status, and ValueError for a body that is no JSON."""
        self.check()
        return json.loads(self.text)

    def check(self) -> None:
        said = re.search(r'"(?:message|detail|error|info)"\s*:\s*"((?:[^"\\]|\\.)*)"', self.text[:5000])
        words = shorten(said[1], 120) if said else ""
        if failure := failures.status_failure(self.status, self.headers, words, self.advice):
            raise failure


@dataclass(frozen=True)
class Service(ABC):
    name: str
    url: str
    contact: str | None = None
    key_variable: str = ""
    key: str = field(default="", repr=False)
    any_word: bool = False  # for a service where a hit must otherwise hold every word

    @abstractmethod
    async def search(self, query: Query) -> list[Hit]: ...

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def is_key_refused(self, answer: Answer) -> bool:
        return answer.status == 401

    def per_minute(self) -> int | None:
        return None

    def root(self, path: str) -> str:
        """What comes before the API's `path`. The user may give the server, a folder on it, or the whole endpoint."""
        url = urlsplit(self.url)
        given = url.path.rstrip("/")
        overlap = next(size for size in range(len(path), -1, -1) if given.endswith(path[:size]))
        return f"{url.scheme}://{url.netloc}{given.removesuffix(path[:overlap])}"

    async def ask(
        self, path: str, params: Mapping[str, Any], body: Any = None, headers: Mapping[str, str] = {}, one: str = ""
    ) -> Answer:
        """A GET, or with a body a POST. A key is never carried over a redirect. `one` names a record under `path`."""
        method = "GET" if body is None else "POST"
        sent = {**own_headers(self.contact), **self.headers(), **headers}
        users_own = urlsplit(self.url).query
        url = f"{self.root(path)}{path}{one}?{users_own}".removesuffix("?")
        target = httpx.URL(url).copy_merge_params({name: v for name, v in params.items() if v is not None})
        is_anonymous = not (self.key or is_reachable_contact(self.contact))
        for _ in range(MAX_REDIRECTS + 1):
            proxy = proxy_for(str(target))
            client = httpx.AsyncClient(verify=tls_context(), proxy=proxy_settings(proxy), timeout=None, trust_env=False)
            with failures.network_failures(bool(proxy)):
                async with client, client.stream(method, target, json=body, headers=sent) as response:
                    if self.key or not response.next_request:
                        text = (await read_body(response, MAX_REPLY_BYTES)).decode("utf-8-sig", "replace")
                        advice = failures.contact_advice(response.status_code, is_anonymous)
                        answer = Answer(response.status_code, response.headers, redact(text, self.key), advice)
                        if self.key and self.is_key_refused(answer):
                            raise AccountFault("login_required", f"the key was refused; check {self.key_variable}")
                        return answer
                    target = response.next_request.url
        raise CallFailed("http_error", f"more than {MAX_REDIRECTS} redirects")


@contextlib.contextmanager
def expecting(what: str) -> Iterator[None]:
    """A reply of another shape is a failure, never "no results"."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CallFailed("http_error", f"the reply is not {what}; check the URL") from None


def rows(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError("not a list")
    return value


def unmarked(snippet: object) -> str:
    """Without the tags that highlight a match."""
    return html.unescape(re.sub(r"</?(?:strong|span)\b[^>]*>", "", str(snippet or "")))


class Searxng(Service):
    """A SearXNG server, through its JSON API."""

    async def search(self, query: Query) -> list[Hit]:
        spoken = query.language or await asyncio.to_thread(written_in, query)
        region = query.country and f"{spoken}-{query.country.upper()}"
        params = {"q": query.with_sites(), "format": "json", "time_range": query.period, "language": region}
        headers = {"Accept-Language": region or spoken}  # its limiter refuses a request without one
        answer = await self.ask("/search", params, headers=headers)
        if answer.status == httpx.codes.TOO_MANY_REQUESTS:
            answer = dataclasses.replace(answer, advice=SEARXNG_LIMITER)
        if answer.status == httpx.codes.FORBIDDEN:
            raise CallFailed("http_error", "HTTP 403; the server's settings.yml must list json under search.formats")
        with expecting("SearXNG's JSON"):
            body = answer.json()
            hits = _hits(body["results"], "url", "content", "publishedDate")
            refusals = [": ".join(map(str, engine)) for engine in body.get("unresponsive_engines") or ()]
        if refusals and not hits:
            raise CallFailed("rate_limited", f"its engines did not answer ({', '.join(refusals)})")
        return hits


class Brave(Service):
    def headers(self) -> dict[str, str]:
        return {"X-Subscription-Token": self.key, "Accept": "application/json"}

    def is_key_refused(self, answer: Answer) -> bool:
        return answer.status in (401, 403) or (answer.status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in answer.text)

    async def search(self, query: Query) -> list[Hit]:
        spoken, country = await asyncio.to_thread(locale, query)
        language = spoken if spoken in BRAVE_LANGUAGES else BRAVE_RENAMED.get(spoken)
        params = {
            "q": query.with_sites(BRAVE_MAX_CHARS, BRAVE_MAX_WORDS),
            "count": MAX_HITS,
            "result_filter": "web",
            "freshness": query.since and f"{query.since}to{today()}",
            "country": query.country and (query.country.upper() if query.country in BRAVE_COUNTRIES else "ALL"),
            "search_lang": BRAVE_REGIONAL.get((spoken, country), language),
        }
        answer = await self.ask("/res/v1/web/search", params)
        if answer.status == 402 or (answer.status == 429 and "QUOTA_LIMITED" in answer.text):
            raise AccountFault("rate_limited", "the plan's quota is spent")
        with expecting("Brave's JSON"):
            body = answer.json()
            if "web" not in body and body["type"] == "search":
                return []
            return web_hits(
                (row.get("url"), unmarked(row.get("title")), unmarked(row.get("description")), row.get("page_age"))
                for row in rows(body["web"]["results"])
            )


class Tavily(Service):
    async def search(self, query: Query) -> list[Hit]:
        options = {
            "query": query.text[:TAVILY_MAX_CHARS],
            "max_results": MAX_HITS,
            "start_date": query.since and str(query.since),
            "include_domains": query.sites[:TAVILY_MAX_DOMAINS],
            "country": TAVILY_COUNTRIES.get(query.country or ""),
        }
        answer = await self.ask("/search", {}, {name: value for name, value in options.items() if value})
        if answer.status in (432, 433):
            raise AccountFault("rate_limited", "the plan's credits are spent")
        with expecting("Tavily's JSON"):
            return _hits(answer.json()["results"], "url", "content", "published_date")


class Zhipu(Service):
    """It is reachable from mainland China."""

    async def search(self, query: Query) -> list[Hit]:
        body = {
            "search_query": query.text[:ZHIPU_MAX_CHARS],
            "search_engine": ZHIPU_ENGINE,
            "search_intent": False,
            "count": MAX_HITS,
            "search_recency_filter": f"one{query.period.title()}" if query.period else "noLimit",
            **({"search_domain_filter": query.sites[0]} if len(query.sites) == 1 else {}),
        }
        answer = await self.ask("/api/paas/v4/web_search", {}, body)
        match (error := re.search(r'"error"\s*:\s*\{[^{}]*?"code"\s*:\s*"?(\d+)', answer.text[:1000])) and error[1]:
            case "1113":
                raise AccountFault("rate_limited", "the account has no balance")
            case "1701":
                raise PassingFault("rate_limited", "too many searches at once")
            case "1702" | "1703":
                raise CallFailed("http_error", "its engine is down or gave no valid data")
        with expecting("Zhipu's JSON with links"):
            return _hits(answer.json()["search_result"], "link", "content", "publish_date")


def _hits(results: Any, url: str, snippet: str, date: str) -> list[Hit]:
    """The texts are the keys under which this service gives each part."""
    return web_hits((row.get(url), row.get("title"), row.get(snippet), row.get(date)) for row in rows(results))


class Wikipedia(Service):
    async def search(self, query: Query) -> list[Hit]:
        text, service = query.text[:MAX_CHARS], self
        if self.any_word:  # a whole question seldom finds an article that holds every word
            text = " OR ".join(re.findall(r"\w+", text)[:MAX_ANY_WORDS])[:MAX_CHARS].removesuffix(" OR")
            if " OR " not in text:
                return []
        if "{lang}" in service.url:
            edition = await asyncio.to_thread(written_in, query)
            service = dataclasses.replace(service, url=service.url.replace("{lang}", edition))
        params = {"action": "query", "list": "search", "srsearch": text, "srlimit": MAX_HITS, "format": "json"}
        answer = await service.ask(API, params)
        site = service.root(API)
        with expecting("MediaWiki's JSON"):
            body = answer.json()
            if error := body.get("error"):  # under status 200
                is_busy = re.search("ratelimited|too-busy|maxlag", error["code"])
                raise CallFailed("rate_limited" if is_busy else "http_error", str(error.get("info") or error["code"]))
            return web_hits(
                (_article(site, row["title"]), row["title"], unmarked(row.get("snippet")), row.get("timestamp"))
                for row in rows(body["query"]["search"])
            )

    def per_minute(self) -> int | None:
        """Wikimedia's limit, which holds for all its wikis together."""
        if not urls.in_domains(self.url.replace("{lang}", "en"), WIKIMEDIA):
            return None
        return WITH_CONTACT_PER_MINUTE if is_reachable_contact(self.contact) else ANONYMOUS_PER_MINUTE


def _article(site: str, title: str) -> str:
    return f"{site}/wiki/" + quote(title.replace(" ", "_"), safe="()!*,:;@$/")


class Arxiv(Service):
    """A hit is the paper's PDF, since an abstract seldom holds the detail that is asked for."""

    async def search(self, query: Query) -> list[Hit]:
        from research_agent.documents.feed import entry_date, parse_feed

        if not (words := keywords(query.text)[:ARXIV_MAX_WORDS]):
            return []
        # No abstract holds every word of a long query, and the best matches come first anyway.
        wanted = (" AND " if len(words) <= ARXIV_MAX_REQUIRED_WORDS else " OR ").join(f"all:{word}" for word in words)
        if query.since:
            wanted = f"({wanted}) AND submittedDate:[{query.since:%Y%m%d}0000 TO {today():%Y%m%d}2359]"
        params = {"search_query": wanted, "max_results": MAX_HITS, "sortBy": "relevance"}
        answer = await self.ask("/api/query", params)
        if answer.text.lstrip().startswith("Rate exceeded"):  # under status 200 too
            raise PassingFault(
                "rate_limited", "arXiv says that its rate is exceeded", failures.retry_after(answer.headers)
            )
        answer.check()
        with expecting("arXiv's feed"):
            feed = parse_feed(answer.text)
            if feed.bozo or not feed.version:
                raise ValueError("not a whole feed")
            if errors := [entry.get("summary", "") for entry in feed.entries if "/api/errors" in entry.id]:
                raise CallFailed("http_error", errors[0])
            if not feed.entries and int(feed.feed.get("opensearch_totalresults", 0)):
                raise ValueError("it counts results and lists none")
            return distinct(_arxiv_hit(entry, entry_date(entry)) for entry in feed.entries)


def _arxiv_hit(entry: Any, day: str | None) -> Hit | None:
    address = next((link.href for link in entry.get("links", ()) if link.get("title") == "pdf"), entry.id)
    published = entry.get("published_parsed")
    paper = Paper(
        authors=tuple(one_line(author.name) for author in entry.get("authors", ()) if author.get("name")),
        year=published.tm_year if published else None,
        doi=one_line(entry.get("arxiv_doi", "")).partition(" ")[0],  # of the version in a journal
    )
    return web_hit(address, entry.get("title"), entry.get("summary"), day, paper)
