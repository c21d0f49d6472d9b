"""How long a reply may be reused without asking its server again, by RFC 9111."""

import contextlib
import email.utils
import re

import httpx

UNLIMITED, NOT_TO_BE_KEPT = 10**9, -1
RULES = ("Cache-Control", "Expires", "Vary")
TEMPORARY_REDIRECTS = (302, 303, 307)


def rules_in(headers: httpx.Headers) -> dict[str, str]:
    """The headers that still hold after a 304 that does not repeat them."""
    return {name: headers[name] for name in RULES if name in headers and headers[name].isascii()}


def seconds_left(status: int, headers: httpx.Headers, now: float) -> float:
    """Of a reply that has just arrived."""
    rules = headers.get("Cache-Control", "").lower()
    if "no-store" in rules:
        return NOT_TO_BE_KEPT
    if "no-cache" in rules or "*" in headers.get_list("Vary", split_commas=True):
        return 0
    sent = _timestamp(headers.get("Date", "")) or now
    if stated := re.search(r'(?<![\w-])max-age="?([^\s,;"]*)', rules):
        lifetime = _seconds(stated[1])
    elif "Expires" in headers:
        lifetime = _timestamp(headers.get_list("Expires")[0]) - sent  # one that is no date, such as 0, is past
    else:
        return 0 if status in TEMPORARY_REDIRECTS else UNLIMITED
    age = max(now - sent, _seconds(headers.get("Age", "").partition(",")[0].strip()))
    return max(0, lifetime - age)


def _seconds(text: str) -> float:
    return min(float(text), UNLIMITED) if re.fullmatch("[0-9]+", text) else 0


def _timestamp(text: str) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if parts := email.utils.parsedate_tz(text):
            return email.utils.mktime_tz(parts)
    return 0
