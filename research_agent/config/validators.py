"""Each tidies one value of a setting, or raises ValueError with what to give instead."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Any

from research_agent.core.text.words import printable, without_passwords

KEYLESS_BACKENDS = ("ddgs", "duckduckgo-search")
MAX_INSTRUCTIONS_CHARS = 2000
HOSTED_BACKENDS = ("wikipedia", "arxiv", "openalex", "crossref", "brave", "tavily", "zhipu")


def server_url(url: str) -> str:
    from ada_url import check_url

    if not re.match(r"https?://[^/\s]\S*\Z", url) or not check_url(url):
        raise ValueError("give a full URL, such as http://localhost:8080")
    return url.rstrip("/")


def database(url: str) -> str:
    parts = re.fullmatch(r"postgres(?:ql)?(?:\+psycopg)?://((?:[^/@?#\s]*@)?[^/@\s]*/[^@?\s]+(?:\?[^@\s]*)?)", url)
    if not parts:
        form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        raise ValueError(f"give {form}, with any @ or / of the password as %40 or %2F")
    return f"postgresql://{parts[1]}"


def backend(spec: str) -> str:
    name, has_url, url = spec.partition("=")
    name = name.strip().lower()
    if name == "searxng" or (has_url and name in HOSTED_BACKENDS):
        server_url(url.replace("{lang}", "en"))
        return f"{name}={url.rstrip('/')}"
    if has_url or name not in (*KEYLESS_BACKENDS, *HOSTED_BACKENDS):
        raise ValueError(f"choose from {', '.join((*KEYLESS_BACKENDS, *HOSTED_BACKENDS))} and searxng=URL")
    return name


def region(typed: str) -> str:
    """As country-language, from that form, a country alone, or a locale such as zh-CN."""
    if not re.fullmatch(r"[a-zA-Z]{2}([-_][a-zA-Z]{2})?", typed):
        raise ValueError("give a country such as de, or with a language, such as ch-fr or fr-CH")
    parts = re.split("[-_]", typed.lower())
    is_locale = (typed[:2].islower() and typed[3:].isupper()) or parts[0] in ("en", "zh", "ja", "ko")
    if is_locale and len(parts) == 1:
        raise ValueError("that is a language; give a country, such as us, cn, jp or kr")
    country, *language = reversed(parts) if is_locale else parts
    return "-".join([country.replace("uk", "gb"), *language])


def contact(typed: str) -> str:
    if not re.fullmatch(r"[ -'*-~]{3,200}", typed.strip()):
        raise ValueError("give an email address or a URL, in ASCII and without brackets")
    return typed.strip()


def domain(typed: str) -> str:
    from research_agent.core.text import urls

    if not (host := urls.domain(typed)):
        raise ValueError("give a domain, such as example.org")
    return host


def private_address(typed: str) -> str:
    try:
        return str(ipaddress.ip_network(typed, strict=False))
    except ValueError:
        if not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", typed):
            raise ValueError("give HOST:PORT, or a network such as 198.18.0.0/15") from None
        return typed.lower()


def protocol(typed: str) -> str:
    name = {"tools": "native", "structured": "json"}.get(typed.lower(), typed.lower())
    if name not in ("json", "native", "react"):
        raise ValueError("choose from json, native and react")
    return name


def depth(typed: str) -> str:
    if typed.lower() not in ("quick", "normal", "deep"):
        raise ValueError("choose from quick, normal and deep")
    return typed.lower()


def price(typed: str) -> str:
    if not re.fullmatch(r"(.+=)?([0-9]*\.?[0-9]+/){1,2}[0-9]*\.?[0-9]+", typed):
        raise ValueError("give dollars per million tokens as INPUT/OUTPUT, such as 2.5/10 or my-model=2.5/10/0.25")
    return typed


def fields(given: object) -> tuple[object, ...]:
    from research_agent.core.fields import field_specs

    return field_specs(given)


def servers(given: object) -> tuple[object, ...]:
    from research_agent.config.mcp_servers import mcp_servers

    return mcp_servers(given)


def tool_limit(typed: str) -> str:
    if not re.fullmatch(r"[^=]+=(?=.)([0-9]{1,9})?(/[1-9][0-9]{0,8})?", typed):
        raise ValueError("give NAME=CALLS, NAME=CALLS/AT_ONCE or NAME=/AT_ONCE")
    return typed


def instructions(typed: str) -> str:
    if len(typed) > MAX_INSTRUCTIONS_CHARS:
        raise ValueError(f"keep it within {MAX_INSTRUCTIONS_CHARS:,} characters")
    return without_passwords(printable(typed).strip())


def paths(given: object) -> tuple[Path, ...]:
    every: Any = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(path, str | os.PathLike) and path != "" for path in every):
        raise ValueError("give a path, or a list of paths")
    return tuple(folder(Path(path)) for path in every)


def folder(path: Path) -> Path:
    if "\0" in str(path):
        raise ValueError("give a path without a null character")
    return Path(os.path.expanduser(path))
