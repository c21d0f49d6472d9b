"""The list of a reply's sources, each with its quotes."""

import re
from collections.abc import Container
from urllib import parse

from research_agent.core.result import Citation
from research_agent.core.sources import CALCULATION, Paper
from research_agent.core.text.claim_text import fenced
from research_agent.output.render.escaping import as_text

MAX_AUTHORS = 3


def sources(
    quotes: list[Citation], words: dict[str, str], printed: Container[Citation] = (), numbered: bool = True
) -> str:
    """A quote that the reply has `printed` already gets only its place."""
    by_source: dict[str, list[str]] = {}
    for number, citation in enumerate(quotes, 1):
        quote = f"\n{fenced(citation.quote)}" if citation.is_code else f" {as_text(citation.quote)}"
        # "The default is eleven" means nothing without the setting that it stands under.
        place = [as_text(citation.heading)] if citation.heading not in ("", citation.title, citation.quote) else []
        place += [words["page"].format(number=citation.page)] if citation.page else []
        place += [words["ocr"]] if citation.ocr else []
        quote = f" *{words['quoted_above']}*" if citation in printed else quote
        where = ("\n" if quote.startswith("\n") else " ") + f"({', '.join(place)})" if place else ""
        line = f"[{number}]{quote}{where}" if numbered else f"{quote}{where}".lstrip()
        by_source.setdefault(_source_line(citation, words), []).append(line)
    return "\n\n".join(
        source + "\n" + "\n".join(f"> {line}".rstrip() for line in "\n\n".join(texts).split("\n"))
        for source, texts in by_source.items()
    )


def _source_line(citation: Citation, words: dict[str, str]) -> str:
    if citation.url == CALCULATION:
        assumed = words["assumed"].format(numbers=", ".join(citation.assumed))
        return f"{words['calculation']} ({assumed})" if citation.assumed else words["calculation"]
    time = as_text(f"{citation.read_at[:16].replace('T', ' ')} UTC")
    age = f" ({words['read_at'].format(time=time)})" if citation.unconfirmed else ""
    if citation.url.startswith("tool:"):
        return as_text(f"{citation.url} {citation.args}".strip()) + age
    url = re.sub(r"[`<> \t\n]", lambda found: f"%{ord(found[0]):02X}", citation.url)
    link = f"<{url}>" if url.startswith(("http://", "https://", "file:")) else as_text(url)
    if paper := citation.paper:
        extent = f"({words['abstract_only']})" if paper.abstract_only else ""
        named = as_text(f"{byline(paper)} {citation.title}".strip())
        return " ".join(filter(None, (named, doi_link(paper), extent, link))) + age
    path = citation.path if citation.path not in url else ""  # a URL hides a name that has spaces or is not in ASCII
    parts = (
        as_text(citation.title),
        path and f"({as_text(path)})",
        citation.date and f"({as_text(citation.date)})",
        link,
    )
    return " ".join(filter(None, parts)) + age


def byline(paper: Paper) -> str:
    """As in "Ada Varn, Bo Holt (2021)."; empty if neither authors nor year are known."""
    authors = ", ".join(paper.authors[:MAX_AUTHORS]) + (" et al." if len(paper.authors) > MAX_AUTHORS else "")
    named = f"{authors} ({paper.year})".lstrip() if paper.year else authors
    return named and f"{named.removesuffix('.')}."


def doi_link(paper: Paper) -> str:
    return paper.doi and f"<https://doi.org/{parse.quote(paper.doi, safe='/():;')}>"
