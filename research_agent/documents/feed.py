"""RSS and Atom feeds: each entry stands under its title and its own date."""

import dataclasses
import email.utils
import html
import io
import re
from typing import Any

import feedparser

from research_agent.core.text.urls import resolve
from research_agent.core.text.words import shorten
from research_agent.documents.blocks import Block, Document
from research_agent.documents.builder import Builder
from research_agent.documents.html.reader import read_html


def parse_feed(text: str) -> Any:
    # Given a string, feedparser would open it as a URL or a file. Its sanitiser would unhide hidden text.
    stream, headers = io.BytesIO(text.strip().encode(errors="replace")), {"content-type": "text/xml; charset=utf-8"}
    return feedparser.parse(stream, response_headers=headers, sanitize_html=False, resolve_relative_uris=False)


def entry_date(entry: Any) -> str | None:
    """In the feed's own time zone."""
    stated = dict(entry)
    field = "published" if stated.get("published_parsed") else "updated"
    if not stated.get(f"{field}_parsed"):
        return None
    if iso := re.match(r"\d{4}-\d\d-\d\d", stated[field]):
        return iso[0]
    return "{:04}-{:02}-{:02}".format(*email.utils.parsedate(stated[field]) or stated[f"{field}_parsed"])


def read_feed(text: str, url: str) -> Document:
    feed, out = parse_feed(text), Builder()
    out.include(Document(_blocks(feed.feed.get("subtitle_detail"))))
    for entry in feed.entries:
        title, date = _words(entry.get("title_detail")), entry_date(entry)
        parts = [entry.get("summary_detail"), *entry.get("content", ())]
        body = {block.text: dataclasses.replace(block, heading="") for part in parts for block in _blocks(part)}
        out.include(Document([Block(title), *body.values()]), shorten(title, 120) + (f" ({date})" if date else ""))
        if entry.get("link"):
            out.link(resolve(entry.link, url) or "", title)
    return dataclasses.replace(out.document(), title=shorten(_words(feed.feed.get("title_detail")), 200))


def _blocks(part: Any) -> list[Block]:
    if not part:
        return []
    return read_html(part.value if "html" in part.type else html.escape(part.value), "", whole_page=False).blocks


def _words(part: Any) -> str:
    return " ".join(block.text for block in _blocks(part))
