"""A result's text in the shapes that the page draws, so that the page parses nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from markdown_it import MarkdownIt

from research_agent.agent.review.locating import live_link
from research_agent.core.check import CheckResult, StatementCheck
from research_agent.core.fields import spelled
from research_agent.core.result import Citation, CitedClaim, Result
from research_agent.core.text.claim_text import Code, Prose, parts
from research_agent.output.render.check import remarks

MAX_DEPTH = 30  # of a direct reply's elements; deeper ones are left as their text
# A link or an image stays the text that the model wrote, since no source vouches for its address.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "link", "autolink", "reference"])
)


def shaped(result: Result) -> dict[str, Any]:
    """`cites` are places in the result's citations, from 0."""
    quotes = {citation: at for at, citation in enumerate(result.citations)}

    def each(claims: Iterable[CitedClaim]) -> list[dict[str, Any]]:
        return [_claim(claim, quotes) for claim in claims]

    report = result.report
    return {
        "check": _check(result, quotes) if isinstance(result, CheckResult) else None,
        "direct": markdown_tree(result.answer) if result.status == "direct" else None,
        "claims": each(result.claims),
        "inferences": each(result.inferences),
        "fields": [
            {"name": name, "text": spelled(f.value), "status": f.status, "cites": _places(f.citations, quotes)}
            for name, f in result.fields.items()
        ],
        "report": report
        and {
            "summary": each(report.summary),
            "columns": report.columns,
            "rows": [each(row) for row in report.rows],
            "sections": [{"heading": part.heading, "sentences": each(part.sentences)} for part in report.sections],
        },
    }


def markdown_tree(text: str) -> list[Any]:
    """Each node is a text, or an element with `tag` and `children`."""
    stack: list[list[Any]] = [[]]
    for token in (inner for block in _MARKDOWN.parse(text) for inner in block.children or [block]):
        children = stack[-1]
        if token.nesting < 0:
            stack.pop()
        elif token.nesting and (token.hidden or len(stack) > MAX_DEPTH):
            stack.append(children)
        elif token.nesting:
            stack.append([])
            children.append({"tag": token.tag, "start": token.attrs.get("start"), "children": stack[-1]})
        elif token.tag:
            is_block = token.type in ("fence", "code_block")
            children.append({"tag": "pre" if is_block else token.tag, "children": [token.content.rstrip("\n")]})
        else:
            children.append(token.content)
    return stack[0]


def _check(result: CheckResult, quotes: Mapping[Citation, int]) -> dict[str, Any]:
    statements = [
        {
            **each.model_dump(include={"text", "verdict", "note", "paragraph"}),
            "cites": _places(each.citations, quotes),
            "others": [
                {"url": url, "link": live_link(url)}
                for url in each.sources
                if url not in {c.url for c in each.citations}
            ],
        }
        for each in result.statements
    ]
    may_change = any(StatementCheck(verdict=each.verdict, reason=each.reason).may_change for each in result.statements)
    return {"remarks": remarks(result), "statements": statements, "may_change": may_change}


def _claim(claim: CitedClaim, quotes: Mapping[Citation, int]) -> dict[str, Any]:
    own = [Prose(claim.as_quote)] if claim.as_quote else parts(claim.text)
    has_code = any(isinstance(part, Code) for part in own)
    cited_code = [Code(each.quote) for each in claim.citations if each.is_code and not has_code]
    return {
        **claim.model_dump(exclude={"citations"}),
        "is_quote": bool(claim.as_quote),
        "parts": [{"kind": type(part).__name__.lower(), **asdict(part)} for part in (*own, *cited_code)],
        "cites": _places(claim.citations, quotes),
    }


def _places(citations: Iterable[Citation], quotes: Mapping[Citation, int]) -> list[int]:
    """A report need not use every claim, so a claim's quote may have no number."""
    return [quotes[each] for each in dict.fromkeys(citations) if each in quotes]
