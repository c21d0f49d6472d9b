"""Claims as Markdown, in their own shapes: prose, numbered steps, code and tables. Each has its citations' marks."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from research_agent.core.result import Citation, CitedClaim
from research_agent.core.text.claim_text import Code, Prose, Row, Rows, fenced, parts, table_line
from research_agent.output.render.escaping import as_text


@dataclass(frozen=True)
class Line:
    markdown: str
    kind: str = "prose"  # or "step", "code" or "row"
    header: Row = ()


def marks(citations: Iterable[Citation], quotes: list[Citation]) -> str:
    return "".join(f"[{quotes.index(citation) + 1}]" for citation in citations)


def ending_of(claim: CitedClaim, quotes: list[Citation], note: str) -> str:
    """What follows a claim's words. `note` is the host's Markdown, and goes before the marks."""
    worked = f"({as_text(claim.calculation)}) " if claim.calculation else ""
    return f"{worked}{note}{marks(claim.citations, quotes)}"


def lines(claim: CitedClaim, quotes: list[Citation], note: str = "") -> Iterator[Line]:
    ending = ending_of(claim, quotes, note)
    own = [Prose(quoted)] if (quoted := claim.as_quote) else parts(claim.text)
    for part in own:
        match part:
            case Prose(step=None):
                text = f"“{as_text(part.text)}”" if quoted else as_text(part.text)
                yield Line(f"{text} {ending}")
            case Prose():
                yield Line(f"{part.step}. {as_text(part.text)} {ending}", "step")
            case Code():
                yield Line(fenced(part.text, part.language), "code")
            case Rows():
                for *cells, last in (map(as_text, row) for row in part.rows):
                    yield Line(table_line([*cells, f"{last} {ending}".strip()]), "row", part.header)
    if all(isinstance(part, Code) for part in own):
        yield Line(ending, "code")
    if not any(isinstance(part, Code) for part in own):
        yield from (Line(fenced(each.quote), "code") for each in claim.citations if each.is_code)


def joined(found: Sequence[Line], as_paragraph: bool = False) -> str:
    """Code stands at the margin, so that it can be copied."""
    blocks = []
    for (kind, header), together in itertools.groupby(found, lambda line: (line.kind, line.header)):
        texts = [line.markdown.rstrip() for line in together]
        if kind == "row":
            texts[:0] = map(table_line, (map(as_text, header), ["---"] * len(header)))
        elif kind == "prose" and not as_paragraph and sum(line.kind == "prose" for line in found) > 1:
            texts = [f"- {text}" for text in texts]
        blocks.append(("\n\n" if kind == "code" else " " if as_paragraph and kind == "prose" else "\n").join(texts))
    return "\n\n".join(blocks)
