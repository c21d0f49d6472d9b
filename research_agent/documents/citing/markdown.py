"""Markdown and pasted text as HTML, with their footnotes and reference lines kept apart."""

import itertools
import re
from collections import defaultdict

from research_agent.core.text.words import is_unspaced
from research_agent.documents.citing.links import SPELLED
from research_agent.documents.citing.references import LIST_TITLE
from research_agent.documents.html.reader import FRONT_MATTER, markdown_renderer
from research_agent.documents.plain import SHORT_LINE

LONGEST_WRAPPED_LINE = 130
_FOOTNOTE = re.compile(r"^ {0,3}\[\^([^\]\s]{1,40})\]:[ \t]*(.*(?:\n+(?: {4}|\t).*)*)", re.MULTILINE)
_NUMBER_DEFINED = re.compile(r"^ {0,3}\[(\d{1,3})\]:\s*<?([^\s>]+)>?", re.MULTILINE)
_LINK_BY_NUMBER = re.compile(r"(\[(?!\^|[\d ,–-]+\])[^\[\]]{1,500}\])\[(\d{1,3})\]")
_LABELLED = re.compile(r"\s*(?:[\[［【]\^?\d{1,3}[\]］】]|\d{1,3}[.)、）]|[⁰¹²³⁴-⁹]+)")
_BARE_URL = re.compile(r"""(?<![<"'=`])https?://[^\s<>`]*[A-Za-z0-9/]""")


def as_html(text: str, is_plain: bool) -> str:
    text = FRONT_MATTER.sub("", re.sub(r"\r\n?", "\n", text))
    text = _FOOTNOTE.sub(lambda note: f"\n\\[^{note[1]}\\] {' '.join(note[2].split())}", text)
    text = _with_numbers_as_references(text)
    text = _BARE_URL.sub(lambda url: re.sub(r"(?<!\\)[_*~]", r"\\\g<0>", url[0]), text)
    text = re.sub(r"(?m)^([ \t]*)[•◦▪‣●][ \t]*", r"\1- ", text)
    lines = text.split("\n")
    may_be_wrapped = all(_width(line) <= LONGEST_WRAPPED_LINE or "://" in line for line in lines)
    gaps = (
        "\n\n" if _are_apart(*pair, is_plain, may_be_wrapped) else "\n" for pair in itertools.pairwise([*lines, ""])
    )
    renderer = markdown_renderer().disable("code")  # people indent prose
    renderer.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing here is shown as a page
    return str(renderer.render("".join(line + gap for line, gap in zip(lines, gaps, strict=True))))


def _with_numbers_as_references(text: str) -> str:
    """Markdown would read [1][2] as one link, and would take the first [1] of a chat for that of every answer."""
    defined = defaultdict(list)
    for definition in _NUMBER_DEFINED.finditer(text):
        defined[definition[1]].append(definition)

    def in_line(link: re.Match[str]) -> str:
        found = defined.get(link[2])
        chosen = found and next((each for each in found if each.start() > link.start()), found[-1])
        return f"{link[1]}(<{chosen[2]}>)" if chosen else link[0]

    return _NUMBER_DEFINED.sub(_as_reference, _LINK_BY_NUMBER.sub(in_line, text))


def _as_reference(definition: re.Match[str]) -> str:
    is_a_path = re.search(r"/|\.\w", definition[2]) and not SPELLED.match(definition[2])
    return f"\n[{definition[1]}] " + (f"[{definition[2]}](<{definition[2]}>)" if is_a_path else definition[2])


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + sum(map(is_unspaced, line))


def _are_apart(line: str, following: str, is_plain: bool, may_be_wrapped: bool) -> bool:
    """Text that is copied from a chat has a paragraph on each line, and Markdown would run those together."""
    if not line.strip() or not following.strip():
        return False
    opens_the_list = LIST_TITLE.fullmatch(following.strip(" *")) and not following.islower()
    if opens_the_list or (_LABELLED.match(following) and SPELLED.search(following)):
        return True
    is_wrapped = (may_be_wrapped and SHORT_LINE <= _width(line) <= LONGEST_WRAPPED_LINE) or SPELLED.match(
        following.lstrip(" <")
    )
    opens_a_sentence = following[0].isalpha() and not following[0].islower()
    return is_plain and opens_a_sentence and not is_wrapped and not line.lstrip().startswith(("|", ">"))
