"""When two URLs are the same page, and which URLs a text names."""

import re
from collections.abc import Iterable

import ada_url

from research_agent.core.text.words import URL_END

SCHEMES = ("http:", "https:", "file:")
MAX_URL_CHARS = 2000
_TRACKING = re.compile(r"utm_\w+|gclid|dclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_hsenc|_hsmi", re.IGNORECASE)
_WRITTEN = re.compile(
    rf"(?:https?|file)://[^{URL_END}]+"
    rf"|(?<![A-Za-z0-9@./-])(?:[a-z0-9-]{{1,63}}\.){{1,8}}(?:[a-z]{{2,24}}|\d{{1,3}}(?=:\d))(?::\d+)?(?:/[^{URL_END}]*)?",
    re.IGNORECASE | re.ASCII,
)


def resolve(href: str, base: str | None = None) -> str | None:
    """The canonical form: no fragment, tracking parameter, password or default port. None if it is no page's URL."""
    try:
        url = ada_url.URL(href, base)
    except ValueError:
        return None
    if url.protocol not in SCHEMES or len(href) > MAX_URL_CHARS:
        return None
    kept = [pair for pair in url.search[1:].split("&") if pair and not _TRACKING.fullmatch(pair.partition("=")[0])]
    return f"{url.protocol}//{url.host}{url.pathname}" + ("?" + "&".join(kept) if kept else "")


def normalise(typed: str) -> str | None:
    """As `resolve`, for what a person or model typed, which may be a bare domain."""
    typed = typed.strip()
    has_scheme = re.match(r"[a-z][a-z0-9+.-]*:(?!\d)", typed, re.IGNORECASE)
    return resolve(typed if has_scheme else f"https://{typed}")


def urls_in(text: str) -> list[str]:
    """Every reading of each address in a text: the punctuation or unspaced words after one may be part of it."""
    found: list[str | None] = []
    for written in _WRITTEN.findall(text):
        bare = written.rstrip(".,;:!?'’")
        balanced = bare if bare.count("(") >= bare.count(")") else bare.removesuffix(")")
        found += map(normalise, (balanced.rstrip("]"), re.sub(r"[^!-~].*", "", bare), bare))
    return [url for url in dict.fromkeys(found) if url]


def loosely(url: str) -> str:
    """What is left of a canonical URL when its scheme, "www." and last slash don't matter."""
    return url.partition("://")[2].removeprefix("www.").removesuffix("/")


def is_file(url: str) -> bool:
    return url.startswith("file:")


def hostname(url: str) -> str:
    return str(ada_url.URL(url).hostname).strip("[]").rstrip(".")


def port(url: str) -> int:
    return int(ada_url.URL(url).port or (443 if url.startswith("https:") else 80))


def origin(url: str) -> str:
    return str(ada_url.URL(url).origin)


def domain(typed: str) -> str | None:
    """The host that a person or model meant, with or without a scheme, a path or a leading wildcard."""
    url = normalise(typed.removeprefix("*").removeprefix("."))
    return (url and hostname(url)) or None


def in_domains(url: str, domains: Iterable[str]) -> bool:
    host = f".{hostname(url)}"
    return any(host.endswith(f".{domain}") for domain in domains)
