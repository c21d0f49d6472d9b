"""A document's statements, each with the sources that its marks name and the words that it leans on."""

import re
from collections.abc import Iterator, Sequence

from research_agent.core.check import CitingStatement, Paragraph
from research_agent.core.passages import refers_back
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import shorten, without_passwords
from research_agent.documents.blocks import Block
from research_agent.documents.citing.links import address_of, hint_of, without_links
from research_agent.documents.citing.parts import Marked, Part, marked_parts
from research_agent.documents.citing.references import References

_PRONOUN = re.compile(
    r"(?:Er|Sie|Es|Dies\w*|Sein\w*|Ihr\w*|Ils?|Elles?|Ce\w{0,3}|Son|Sa|Ses|Él|Ella|Est[aeo]s?|Sus?|Он[аои]?|Эт\w+)\b"
    r"|[こそ][のれ]|彼|同|그"
)
# How this program's own replies mark a sum and an inference.
_CALCULATION = re.compile(r"(?=.*[-+*/×÷^%].*[=≈])[\d(][^=≈]{2,200} [=≈] -?[\d.]+(?:e[-+]?\d+)?")
_INFERRED = re.compile(r" \((?:inferred|推断|推論)\)")
_OVER_INFERENCES = re.compile("Inferred from the quotes|根据引文推断|引用からの推論")
_REMARK = re.compile(
    r" \((?:disputed|来源有分歧|情報源の相違|a partial answer|部分答案|部分的な回答)\)"
    r"|(?<=[.。”]) \((?:(?:\d{4}(?:-\d\d){0,2}|undated|无日期|日付なし)(?:, )?)+\)$"
)


def find_statements(blocks: Sequence[Block], url: str, base: str) -> tuple[list[Paragraph], list[CitingStatement]]:
    """`url` is the document's own, and `base` is what its relative links start from."""
    references = References([block for block in blocks if not block.aside])
    parts = marked_parts(references)
    statements = [
        _statement(sentence, number, context, heading, parts[number].place, references, url, base)
        for number, sentence, context, heading in _in_context(parts)
    ]
    paragraphs = [Paragraph(kind=part.kind, text="" if part.sentences else part.text) for part in parts]
    return paragraphs, statements


def _in_context(parts: list[Part]) -> Iterator[tuple[int, Marked, list[str], str]]:
    """Each sentence, with its paragraph's number, the words that it leans on, and its heading."""
    heading = named = previous = ""  # `named` is the last sentence that stands on its own
    for number, part in enumerate(parts):
        if part.kind == "heading":
            heading, named, previous = part.text, part.text if re.search(r"[^\W\d]", part.text) else "", ""
        for at, sentence in enumerate(part.sentences):
            names_nothing = sentence.text[1:].islower()
            leans = refers_back(sentence.text) or _PRONOUN.match(sentence.text) or names_nothing
            earlier = dict.fromkeys(filter(None, (part.sentences[0].text if at else "", named, previous)))
            yield number, sentence, [shorten(text, 200) for text in earlier if leans], heading
            named, previous = named if leans else sentence.text, sentence.text


def _statement(
    sentence: Marked,
    paragraph: int,
    context: list[str],
    heading: str,
    place: int,
    references: References,
    url: str,
    base: str,
) -> CitingStatement:
    text, is_marked = _INFERRED.subn("", _REMARK.sub("", sentence.text))
    worked = re.search(rf" \(({_CALCULATION.pattern}(?:; {_CALCULATION.pattern}){{0,5}})\)$", text)
    text, calculation = (text[: worked.start()], worked[1]) if worked else (text, "")
    hrefs, dangling = list[str](), list[str]()
    for mark in sentence.marks:
        hrefs += filter(None, [mark.href])
        dangling += [] if mark.href or mark.notes else [mark.written]
        for label in mark.notes:
            entry = references.named(label, mark.is_raised, place)
            if entry and _CALCULATION.fullmatch(said := without_links(entry.text)):
                calculation = said
            elif not (entry and entry.hrefs):
                dangling.append(shorten(f"[{label}] {without_links(entry.text) if entry else ''}", 100))
            hrefs += entry.hrefs if entry else []
    # A document is no source for itself, and a page on the web has no say over the user's files.
    found = (address for href in hrefs if (address := address_of(href, base)) and address != url)
    sources = [address for address in found if is_file(base) or not is_file(address)]
    return CitingStatement(
        text=without_passwords(text),
        paragraph=paragraph,
        sources=tuple(dict.fromkeys(sources)),
        dangling=tuple(dict.fromkeys(map(without_passwords, dangling))),
        context=tuple(map(without_passwords, context)),
        hints=tuple(dict.fromkeys(filter(None, map(hint_of, hrefs)))),
        calculation=calculation,
        inferred=bool(is_marked or _OVER_INFERENCES.match(heading)),
        asserts=sentence.asserts,
    )
