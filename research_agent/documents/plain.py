"""Text with no markup: prose as people type it, and source code."""

import re
from collections.abc import Iterator
from itertools import pairwise

from research_agent.core.text.words import shorten
from research_agent.documents.blocks import Block, Document, unwrap

FENCE = re.compile(r"(```)\w*|(-{4,})")
UNDERLINE = re.compile(r"([=~^-])\1{2,}\s*")
BULLET = re.compile(r"\s*(?:[-*•]|(\d{1,2})[.)])\s+(?=\S)")
DEFINITION = re.compile(r"(?:[a-z]+ ){0,4}(?:def|class|function|func|fn|struct|interface) (\w{1,80})")
SHORT_LINE = 45  # a line this short was ended by its writer, not by wrapping
MAX_FENCED_LINES = 200


def read_plain(text: str) -> Document:
    """Wrapped paragraphs, underlined headings, lists and fenced code."""
    document, heading, group = Document([]), "", 0
    for lines, is_code in _paragraphs(text.splitlines()):
        if is_code:
            document.blocks.append(Block("\n".join(lines), heading, "code"))
            continue
        if len(lines) > 1 and UNDERLINE.fullmatch(lines[1]):
            heading, lines = shorten(lines[0], 120), lines[2:]
            document.title = document.title or heading
        for part in _parts(lines):
            if bullet := BULLET.match(part[0]):
                group += not document.blocks or document.blocks[-1].kind != "item"
                item = unwrap([part[0][bullet.end() :], *part[1:]])
                document.blocks.append(Block(item, heading, "item", group))
            else:
                document.blocks.append(Block(unwrap(part), heading))
    return document


def read_code(text: str) -> Document:
    """Each stretch between empty lines, under the number of its first line and the definitions that it stands in."""
    stretches, above = list[tuple[str, list[str]]](), dict[int, str]()
    for number, (before, line) in enumerate(pairwise(["", *re.split(r"\r\n?|\n", text)]), 1):
        if not (words := line.lstrip()):
            continue
        above = {indent: name for indent, name in above.items() if indent < len(line) - len(words) or words[0] in "){"}
        above |= {len(line) - len(words): named[1]} if (named := DEFINITION.match(words)) else {}
        if not before.strip():
            stretches.append((" › ".join([*above.values(), f"line {number}"]), []))
        stretches[-1][1].append(line)
    return Document([Block("\n".join(lines), heading, "code") for heading, lines in stretches])


def _paragraphs(lines: list[str]) -> Iterator[tuple[list[str], bool]]:
    """Each paragraph's or code block's lines, and whether it is code."""
    paragraph: list[str] = []
    at = 0
    while at < len(lines):
        code = _fenced(lines, at, follows_text=paragraph not in ([], ["+"]))
        if code or not lines[at].strip():
            yield paragraph, False
            paragraph = []
        else:
            paragraph.append(lines[at])
        if code:
            yield code, True
        at += len(code) + 2 if code else 1
    yield paragraph, False


def _fenced(lines: list[str], at: int, follows_text: bool) -> list[str]:
    """The code that a fence on this line opens. Dashes under text underline it, and before a gap they are a rule."""
    fence = FENCE.fullmatch(lines[at].rstrip())
    if not fence:
        return []
    body, marker = lines[at + 1 : at + 1 + MAX_FENCED_LINES], fence[1] or fence[2]
    if fence[2] and (follows_text or not body or not body[0].strip()):
        return []
    return next((body[:end] for end, line in enumerate(body) if line.rstrip() == marker), [])


def _parts(lines: list[str]) -> list[list[str]]:
    """Lines that belong together. A bullet starts anew, as does a capital after a short or numeric line."""
    parts: list[list[str]] = []
    number = 0
    for line in lines:
        bullet, previous = BULLET.match(line), parts[-1][-1] if parts else ""
        # Out of sequence, "12." is the end of a wrapped sentence.
        is_item = bullet and (not parts or not bullet[1] or int(bullet[1]) in (1, number + 1))
        is_complete = len(previous) < SHORT_LINE or 3 * sum(map(str.isdigit, previous)) > len(previous)
        if not parts or is_item or (is_complete and line.lstrip()[:1].isupper()):
            parts.append([])
            number = int(bullet[1]) if bullet and bullet[1] else number
        parts[-1].append(line)
    return parts
