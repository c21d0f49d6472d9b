"""Links as they travel inside a block's text, and the addresses that a text spells out."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs, quote, unquote, urlsplit

from research_agent.core.text.urls import is_file, resolve
from research_agent.core.text.words import UNSPACED, URL_END

# Unicode sets these characters aside for a program's own use, so no text holds them.
OPEN, ADDRESS, CLOSE, CODE, SLOT = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
RESERVED = f"{OPEN}-{SLOT}"
# A link that spans two blocks opens in the first and has its address in the second.
LINK = re.compile(f"(?:{OPEN}(?P<label>[^{OPEN}{ADDRESS}]*))?{ADDRESS}(?P<href>[^{CLOSE}]*){CLOSE}")
HINT = ":~:text="  # in a fragment, before the words that the link points at
_REST = f"[^{URL_END}{RESERVED}【】［］]+"
SPELLED = re.compile(
    rf"(?:https?|file)://{_REST}|(?<![\w./@-])www\.[a-z0-9-]+\.{_REST}"
    rf"|(?:\bdoi[:：]? ?|(?<![\w./-]))(?P<doi>10\.\d{{4,9}}/(?=\S*[\d.]){_REST})"
    r"|\barXiv[:：]? ?(?P<arxiv>(?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)(?: \[[a-z-]+\.?\w*\])?",
    re.IGNORECASE,
)
_GLUED_WORDS = re.compile(f"(?<=[A-Za-z0-9])[{UNSPACED}][^/]*$")  # Chinese goes on after an address with no space
_GLUED_MARK = re.compile(r"(?:\[\^?\d{1,3}\])+[.,;]?$")


def link_end(href: str) -> str:
    return ADDRESS + re.sub(f"[\\s{RESERVED}]", lambda found: quote(found[0]), href.strip()) + CLOSE


def linked(label: str, href: str) -> str:
    """With no `href`, it is a citation that leads nowhere."""
    return OPEN + label + link_end(href)


def without_links(text: str) -> str:
    return re.sub(f"[{RESERVED}]", "", LINK.sub(lambda link: link["label"] or "", text))


def with_addresses_linked(text: str) -> str:
    """Each URL, DOI and arXiv id that is not in a link or in code becomes a link."""
    pieces = re.split(f"({OPEN}[^{CLOSE}]*{CLOSE}|{ADDRESS}[^{CLOSE}]*{CLOSE}|{CODE}[^{CODE}]*{CODE})", text)
    pieces[::2] = (SPELLED.sub(_as_link, piece) for piece in pieces[::2])
    return "".join(pieces)


def hrefs_in(text: str) -> Iterator[str]:
    return (link["href"] for link in LINK.finditer(with_addresses_linked(text)) if link["href"])


def address_of(href: str, base: str) -> str | None:
    """Without its fragment, and past the redirect that Google Docs puts before every link."""
    href = f"https:{href}" if href.startswith("//") and is_file(base) else href  # in a page that was saved
    url = resolve(href.partition("#")[0], base or None)
    parts = urlsplit(url or "")
    if (parts.netloc, parts.path) == ("www.google.com", "/url"):
        return resolve(parse_qs(parts.query).get("q", [""])[0]) or url
    return url


def hint_of(href: str) -> str:
    return unquote(href.partition(HINT)[2].replace(",", " "))


def _as_link(found: re.Match[str]) -> str:
    if found["arxiv"]:
        return linked(found[0], f"https://arxiv.org/abs/{found['arxiv']}")
    written = _trimmed(found[0])
    if found["doi"]:
        href = "https://doi.org/" + quote(written[found.start("doi") - found.start() :], safe="/():;")
    else:
        href = written if "://" in written else f"https://{written}"
    return linked(written, href) + found[0][len(written) :]


def _trimmed(written: str) -> str:
    """Without the punctuation that follows it. A bracket that it opens itself is its own."""
    written = _GLUED_MARK.sub("", _GLUED_WORDS.sub("", written))
    while written[-1] in ".,;:!?'’»*|" or any(
        written[-1] == closing and written.count(closing) > written.count(opening) for opening, closing in ("()", "[]")
    ):
        written = written[:-1]
    return written
