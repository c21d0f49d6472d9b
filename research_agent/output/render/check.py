"""A check's result: as Markdown with the worst problems first, or as HTML with each statement beside its source."""

from collections import defaultdict
from html import escape

from research_agent.core.check import STANDINGS, CheckedReference, CheckedStatement, CheckResult, Paragraph, in_words
from research_agent.core.result import Citation, Result
from research_agent.core.text.language import language
from research_agent.core.text.words import printable, shorten, stems
from research_agent.output.render.export import PAGE, link_to
from research_agent.output.render.markdown import as_text, reply
from research_agent.output.render.wording import WORDING

MAX_QUOTES = 2
# Each verdict has its word, its sign and its kind of underline, so that none rests on colour.
SIGNS = {
    "supported": "✓", "partly": "◐", "contradicted": "✗", "not_stated": "?", "unreachable": "⊘", "unchecked": "…",
    "uncited": "–",
}  # fmt: skip
STYLE = """\
<style>
body { max-width: 76em }
section { display: grid; grid-template-columns: 1fr 1fr; gap: 0 2em; border-top: 1px solid #8884 }
section > * { min-width: 0 }
@media screen and (max-width: 50em) { section { display: block } }
aside { font-size: .88em }
aside p { margin: .8em 0 .3em }
aside blockquote { margin: 0 0 .5em; padding: .3em .8em; overflow-wrap: anywhere }
cite { display: block; font-style: normal; font-size: .9em }
.item { padding-left: 1.2em; text-indent: -1.2em }
.item::before { content: "•\\2003" }
span[id] { text-decoration: underline var(--line, none) var(--ink) 2px; text-underline-offset: .2em }
:target { outline: 2px solid var(--ink); outline-offset: 2px }
td { vertical-align: top; font-size: .88em; overflow-wrap: anywhere }
b { user-select: none }
b { white-space: nowrap; font-size: .8em; padding: 0 .4em; border: 2px solid var(--ink); border-radius: .4em }
span[id].supported, span[id].uncited { text-decoration: none }
.supported { --ink: #2e8b57 }
.contradicted { --ink: #d63c3c; --line: wavy }
.not_stated { --ink: #c96a00; --line: double }
.partly { --ink: #a98600; --line: dashed }
.unreachable, .unchecked, .uncited { --ink: #888; --line: dotted }
</style>
"""
Numbered = tuple[int, CheckedStatement]


def reply_of(result: Result, keeps_marks: bool = False) -> str:
    """Written anew from the result's parts, since a log's own Markdown may come from anyone."""
    return _summary(result) if isinstance(result, CheckResult) else reply(result, keeps_marks)


def remarks(result: CheckResult) -> list[str]:
    """What a reader must know before the statements."""
    found = []
    if not result.passed and result.stop_reason != "not_passed":
        why = f"{WORDING['en'][result.stop_reason]} {result.stop_detail}".strip()
        found.append(f"The check stopped early. {why} `research-agent runs resume {result.run_id}` carries it on.")
    if all(each.verdict == "uncited" for each in result.statements):
        found.append("No statement cites a source, so nothing was checked. To check it against files, add --docs.")
    if result.unjudged:
        found.append("Only figures, names and quotations were checked: no model judged it (--no-entailment).")
    return [*found, *result.unread]


def closest_first(statement: CheckedStatement) -> list[Citation]:
    """A small judge names every sentence that it was shown."""
    words = stems(statement.text)
    return sorted(statement.citations, key=lambda each: -len(stems(each.quote) & words))


def unquoted(statement: CheckedStatement) -> list[str]:
    return [url for url in statement.sources if all(each.url != url for each in statement.citations)]


def place_of(citation: Citation) -> str:
    return (citation.path or citation.url) + (f", page {citation.page}" if citation.page else "")


def _summary(result: CheckResult) -> str:
    """It also reads well at a terminal."""
    parts = [f"**{as_text(result.answer)}**", *map(as_text, remarks(result))]
    for verdict in (verdict for verdict in STANDINGS if verdict not in ("supported", "uncited")):
        if found := [each for each in enumerate(result.statements, 1) if each[1].verdict == verdict]:
            parts += [f"## {in_words(verdict).capitalize()}", *(_problem(*each) for each in found)]
    listed = sorted((each for each in result.references if each.note), key=lambda each: not each.is_problem)
    parts += ["## References", "\n".join(map(_reference, listed))] if listed else []
    # The last line also tells --docs that this is the program's own output, and no source.
    return "\n\n".join([*parts, f"run_id: {as_text(result.run_id)}"])


def _reference(each: CheckedReference) -> str:
    return f"- {'**Problem:** ' * each.is_problem}{as_text(shorten(each.text, 200))}\n  - {as_text(each.note)}"


def _problem(number: int, statement: CheckedStatement) -> str:
    quotes = closest_first(statement)[: 1 if statement.verdict == "unchecked" else MAX_QUOTES]
    lines = [f"- Statement {number}: {as_text(statement.text)}"]
    lines += [f"  - {as_text(statement.note)}"] if statement.note else []
    lines += [f"  - “{as_text(shorten(each.quote, 400))}” ({as_text(place_of(each))})" for each in quotes]
    return "\n".join(lines)


def doubted(statement: CheckedStatement, result: CheckResult) -> list[CheckedReference]:
    return [result.references[at] for at in statement.references if result.references[at].is_problem]


def needs_a_look(statement: CheckedStatement, result: CheckResult) -> bool:
    return statement.verdict not in ("supported", "uncited") or bool(doubted(statement, result))


def check_page(result: CheckResult) -> str:
    """It loads nothing and runs nothing, and only web addresses are links."""
    numbered = list(enumerate(result.statements, 1))
    by_paragraph: dict[int, list[Numbered]] = defaultdict(list)
    for number, statement in numbered:
        by_paragraph[statement.paragraph].append((number, statement))
    problems = [each for each in numbered if needs_a_look(each[1], result)]
    problems.sort(key=lambda each: STANDINGS.index(each[1].verdict))
    listed = "".join(
        f'<li>{_badge(*each)} <a href="#s{each[0]}" dir="auto">{escape(shorten(each[1].text, 160))}</a></li>\n'
        for each in problems
    )
    references = "".join(_reference_row(each) for each in result.references if each.note)
    body = [
        STYLE,
        f"<h1>{escape(result.question)}</h1>\n<p><strong>{escape(result.answer)}</strong></p>\n",
        *(f"<p>{escape(remark)}</p>\n" for remark in remarks(result)),
        listed and f"<h2>To look at</h2>\n<ul>\n{listed}</ul>\n",
        references and f"<h2>References</h2>\n<table>\n{references}</table>\n",
        f'<h2>The document</h2>\n<main lang="{language(" ".join(each.text for each in result.statements[:30]))}">\n',
        *(_paragraph(paragraph, by_paragraph[at]) for at, paragraph in enumerate(result.paragraphs)),
        f"</main>\n<p>Run {escape(result.run_id)}</p>\n",
    ]
    return PAGE.format(language="en", title=escape(shorten(result.question, 120)), body=printable("".join(body)))


def _reference_row(each: CheckedReference) -> str:
    sign = '<b class="contradicted">!</b> ' if each.is_problem else ""
    entry = f"[{each.label}] {each.text}" if each.label else each.text
    return f'<tr><td dir="auto">{escape(entry)}<td>{sign}{escape(each.note)}</tr>\n'


def _badge(number: int, statement: CheckedStatement) -> str:
    return f'<b class="{statement.verdict}">{number} {SIGNS[statement.verdict]} {in_words(statement.verdict)}</b>'


def _paragraph(paragraph: Paragraph, statements: list[Numbered]) -> str:
    if not statements:
        tag = {"heading": "h3", "code": "pre"}.get(paragraph.kind, "p")
        return f'<{tag} dir="auto">{escape(paragraph.text)}</{tag}>\n'
    marked = " ".join(
        f'<span id="s{number}" class="{each.verdict}">{escape(" ".join([each.text, *each.marks]))}</span>'
        f"&nbsp;{_badge(number, each)}"
        for number, each in statements
    )
    beside = "".join(_evidence(*each) for each in statements if each[1].verdict != "uncited")
    return f'<section><p class="{paragraph.kind}" dir="auto">{marked}</p>\n<aside>{beside}</aside></section>\n'


def _evidence(number: int, statement: CheckedStatement) -> str:
    others = " ".join(_link(link_to(url), url) for url in unquoted(statement))
    every = list(map(_quote, closest_first(statement)))
    quotes, rest = "".join(every[:MAX_QUOTES]), every[MAX_QUOTES:]
    quotes += f"<details><summary>{len(rest)} more</summary>{''.join(rest)}</details>\n" if rest else ""
    return f"<p>{_badge(number, statement)} {escape(statement.note)} {others}</p>\n{quotes}"


def _quote(citation: Citation) -> str:
    name = " – ".join(dict.fromkeys(filter(None, (citation.title, place_of(citation)))))
    place = _link(link_to(citation.url, citation.page), name)
    return f'<blockquote dir="auto">{escape(citation.quote)}<cite>{place}</cite></blockquote>\n'


def _link(url: str, words: str) -> str:
    return f'<a href="{escape(url)}" rel="noreferrer">{escape(words)}</a>' if url else escape(words)
