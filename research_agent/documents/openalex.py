"""OpenAlex's record of a paper: who wrote it, and its abstract, which is stored as each word's positions."""

import html
import json
import re
from typing import Any
from urllib.parse import urlsplit

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Paper, Source
from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Block, sentences

_STYLE = re.compile(r"</?(?:(?:jats|mml):[^<>]*|i|b|em|strong|italic|bold|scp?|sub|sup|p)>", re.IGNORECASE)


def may_be_record(url: str, content_type: str) -> bool:
    return "json" in content_type and re.search(r"/works/W[0-9]+\Z", urlsplit(url).path) is not None


def read_record(data: bytes, url: str) -> Success | None:
    """The abstract. None if this is other JSON."""
    try:
        work = json.loads(data)
        if "abstract_inverted_index" not in work:
            return None
        title, abstract, paper = title_of(work), abstract_of(work), paper_of(work, abstract_only=True)
        day = one_line(work.get("publication_date") or "") or None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if not (found := sentences([Block(abstract, "Abstract")])):
        raise CallFailed("empty_content", "OpenAlex has no abstract of this paper")
    return Success(sources=(Source(origin=url, title=title, date=day, sentences=found, paper=paper),))


def title_of(work: dict[str, Any]) -> str:
    return without_markup(work.get("title") or "")


def abstract_of(work: dict[str, Any]) -> str:
    """Empty if a word is missing, since that word may be "not"."""
    words = {at: word for word, places in (work.get("abstract_inverted_index") or {}).items() for at in places}
    if words and max(words) - min(words) >= len(words):
        return ""
    return without_markup(" ".join(words[at] for at in sorted(words)))


def paper_of(work: dict[str, Any], abstract_only: bool = False) -> Paper:
    authors, biblio = work.get("authorships") or (), work.get("biblio") or {}
    names = ((each.get("author") or {}).get("display_name") or each.get("raw_author_name") for each in authors)
    doi = re.search(r"10\.[0-9.]+/\S+", one_line(work.get("doi") or ""))
    return Paper(
        authors=tuple(without_markup(name) for name in names if name),
        year=work.get("publication_year"),
        doi=doi[0] if doi else "",
        abstract_only=abstract_only,
        retracted=bool(work.get("is_retracted")),
        volume=biblio.get("volume") or "",
        page=biblio.get("first_page") or "",
    )


def without_markup(text: str) -> str:
    """Publishers leave their markup in. A raised figure must not join the one before it."""
    text = re.sub(r"(?i)<(?:jats:)?sup>", "^", html.unescape(text))
    return one_line(_STYLE.sub("", re.sub(r"(?i)</(?:jats:)?p>", " ", text)))
