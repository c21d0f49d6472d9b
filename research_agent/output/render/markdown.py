"""Findings as Markdown: the short answer, the claims, what is unknown, then sources and quotes. It needs no model."""

import itertools
import re
import string
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib import parse

from research_agent.core.coverage import COUNTS
from research_agent.core.fields import spelled
from research_agent.core.result import (
    PARTLY_BY_MEANING,
    Citation,
    CitedClaim,
    Coverage,
    FailedCall,
    FileAnswer,
    Findings,
    Report,
    Result,
)
from research_agent.core.sources import CALCULATION, Paper
from research_agent.core.text.claim_text import Code, Prose, Row, Rows, fenced, parts, steps_in, table_line
from research_agent.core.text.words import one_line, printable, shorten
from research_agent.output.render.wording import plain, tool_name, wording

Numbers = Mapping[Citation, int]
MAX_AUTHORS = 3
MAX_FAILURES, MAX_CELL_CHARS, MAX_CELL_MARKS = 5, 200, 3
# Only what would become markup is escaped, so that the reply also reads well as plain text.
_MARKUP = re.compile(
    r"(?P<code>(?<![`\\])`[^`\n]+`(?!`))"
    r"|\\(?=[!-/:-@\[-`{-~]|$)|`|<(?=[A-Za-z/!?]|[^\s<>]{1,64}@)"
    r"|\](?=[(:])|&(?=#?\w+;)|\*(?=\S)|(?<=\S)\*|(?<![^\W_])_|_(?![^\W_])|~(?=~)"
)
_OPENS_A_BLOCK = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=>|(?:#+|[-+*])(?: |$)|-[- ]*$|=+$))")


def as_text(text: str) -> str:
    """Keeps a page's or a model's words from becoming a link, an image, HTML or any other markup."""
    escaped = _MARKUP.sub(lambda match: match["code"] or f"\\{match[0]}", text.replace("\n", " "))
    return _OPENS_A_BLOCK.sub(lambda match: f"{match[0]}\\", escaped)


@dataclass(frozen=True)
class Line:
    markdown: str
    kind: str = "prose"  # or "step", "code" or "row"
    header: Row = ()


def marks(citations: Iterable[Citation], quotes: Numbers) -> str:
    return "".join(f"[{number}]" for number in sorted(quotes[each] for each in citations))


def ending_of(claim: CitedClaim, quotes: Numbers, note: str) -> str:
    """What follows a claim's words. `note` is the host's Markdown, and goes before the marks."""
    worked = f"({as_text(claim.calculation)}) " if claim.calculation else ""
    return f"{worked}{note}{marks(claim.citations, quotes)}"


def shapes(claim: CitedClaim) -> list[Prose | Code | Rows]:
    """Its parts, and then the code that it cites, unless it has code of its own."""
    own = [Prose(claim.as_quote)] if claim.as_quote else parts(claim.text)
    has_code = any(isinstance(part, Code) for part in own)
    return [*own, *(Code(each.quote) for each in claim.citations if each.is_code and not has_code)]


def lines(claim: CitedClaim, quotes: Numbers, note: str = "") -> Iterator[Line]:
    ending = ending_of(claim, quotes, note)
    for part in (own := shapes(claim)):
        match part:
            case Prose(step=None):
                text = f"“{as_text(part.text)}”" if claim.as_quote else as_text(part.text)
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


def sources(
    quotes: Iterable[Citation], words: dict[str, str], printed: Container[Citation] = (), numbered: bool = True
) -> str:
    """A quote that the reply has `printed` already gets only its place."""
    by_source: dict[str, list[str]] = {}
    for number, citation in enumerate(quotes, 1):
        quote = f"\n{fenced(citation.quote)}" if citation.is_code else f" {as_text(citation.quote)}"
        # "The default is eleven" means nothing without the setting that it stands under.
        place = [as_text(citation.heading)] if citation.heading not in ("", citation.title, citation.quote) else []
        place += [words["page"].format(number=citation.page)] if citation.page else []
        place += [words["ocr"]] if citation.ocr else []
        quote = f" *{words['quoted_above']}*" if citation in printed else quote
        where = ("\n" if quote.startswith("\n") else " ") + f"({', '.join(place)})" if place else ""
        line = f"[{number}]{quote}{where}" if numbered else f"{quote}{where}".lstrip()
        by_source.setdefault(_source_line(citation, words) + _query(citation), []).append(line)
    return "\n\n".join(
        source + "\n" + "\n".join(f"> {line}".rstrip() for line in "\n\n".join(texts).split("\n"))
        for source, texts in by_source.items()
    )


def _query(citation: Citation) -> str:
    return citation.query and f"\n\n{fenced(citation.query, 'sql')}\n\n*{as_text(citation.query_note)}*\n"


def _source_line(citation: Citation, words: dict[str, str]) -> str:
    if citation.url == CALCULATION:
        assumed = words["assumed"].format(numbers=", ".join(citation.assumed))
        return f"{words['calculation']} ({assumed})" if citation.assumed else words["calculation"]
    time = as_text(f"{citation.read_at[:16].replace('T', ' ')} UTC")
    age = f" ({words['read_at'].format(time=time)})" if citation.unconfirmed else ""
    if citation.url in COUNTS:
        return words["counts"]
    if citation.url.startswith("tool:"):
        return as_text(f"{citation.url} {citation.args}".strip()) + age
    url = re.sub(r"[`<> \t\n]", lambda found: f"%{ord(found[0]):02X}", citation.url)
    link = f"<{url}>" if url.startswith(("http://", "https://", "file:")) else as_text(url)
    if paper := citation.paper:
        extent = f"({words['abstract_only']})" if paper.abstract_only else ""
        named = as_text(f"{byline(paper)} {citation.title}".strip())
        return " ".join(filter(None, (named, doi_link(paper), extent, link))) + age
    path = citation.path if citation.path not in url else ""  # a URL hides a name that has spaces or is not in ASCII
    parts = (
        as_text(citation.title),
        path and f"({as_text(path)})",
        citation.date and f"({as_text(citation.date)})",
        link,
    )
    return " ".join(filter(None, parts)) + age


def byline(paper: Paper) -> str:
    """As in "Ada Varn, Bo Holt (2021)."; empty if neither authors nor year are known."""
    authors = ", ".join(paper.authors[:MAX_AUTHORS]) + (" et al." if len(paper.authors) > MAX_AUTHORS else "")
    named = f"{authors} ({paper.year})".lstrip() if paper.year else authors
    return named and f"{named.removesuffix('.')}."


def doi_link(paper: Paper) -> str:
    return paper.doi and f"<https://doi.org/{parse.quote(paper.doi, safe='/():;')}>"


def titled(question: str, markdown: str) -> str:
    return printable(f"# {as_text(one_line(question))}\n\n{markdown}") + "\n"


def reply(found: Findings, keeps_marks: bool = False) -> str:
    """If it `keeps_marks`, no run of them goes in a note."""
    words, quotes = wording(found.question), {each: at for at, each in enumerate(found.citations, 1)}
    if found.status == "direct":
        return f"{_direct(found.answer)}\n\n*{words['unsourced']}*"
    form = "## {}\n\n{}" if found.report else "**{}**\n\n{}"
    claims = [*found.claims, *found.inferences]
    disputed = [line for claim in claims if claim.disputed for line in lines(claim, quotes, _dates(claim, words))]
    in_full = found.report.parts if found.report else claims
    printed = {each for claim in in_full if claim.as_quote for each in claim.citations}
    notes = [words["partly_seen"].format(**dict(each)) for each in found.partly_seen]
    notes += [coverage_line(found.coverage, words)] if found.coverage else []
    notes += [words["unjudged"]] if found.unjudged else []
    warnings = found.warnings if isinstance(found, Result) else []
    notes += [words["partly_by_meaning"]] if any(each.startswith(PARTLY_BY_MEANING) for each in warnings) else []
    sections = [
        *(_report(found.report, quotes, words, keeps_marks) if found.report else _findings(found, quotes, words)),
        (words["disputed"], joined(disputed)),
        *_files(found.files, quotes, words),
        ("", "\n\n".join(f"*{as_text(note)}*" for note in notes)),
        (words["missing"], _bullets(map(as_text, found.missing))),
        (words["unread"], _bullets(map(as_text, found.unread))),
        (words["failures"], "" if found.status == "answered" else _bullets(_failures(found.failures, words))),
        (words["sources"], sources(quotes, words, printed)),
        (words["closest"], sources(found.closest, words, numbered=False)),
        (words["next"], _advice(found, words)),
    ]
    parts = [form.format(title, body) if title else body for title, body in sections if body]
    return "\n\n".join(filter(None, [_opening(found, quotes, words), *parts]))


def _opening(found: Findings, quotes: Numbers, words: dict[str, str]) -> str:
    if found.stop_reason == "needs_clarification":
        return f"**{as_text(found.stop_detail)}**\n\n*{words['needs_clarification']}*"
    if found.status != "answered":
        return f"**{words['incomplete']}** {words[found.stop_reason]} {as_text(found.stop_detail)}".rstrip()
    notes = [words["as_of"].format(date=as_text(found.as_of))] if found.as_of else []
    notes += [words["is_partial"]] if found.partial else []
    if found.report:
        return " ".join(f"({note})" for note in notes)
    notes += [words["inferred"]] if found.answer_is_inferred else []
    answer = f"**{as_text(found.answer)}**"
    if same := _claim_that_is_the_answer(found):
        answer = f"{answer} {marks(same.citations, quotes)}"
    return answer + "".join(f" ({note})" for note in notes)


def _claim_that_is_the_answer(found: Findings) -> CitedClaim | None:
    """If the answer's line, with its marks, says all that the claim's would."""
    simple = (c for c in found.claims if not (c.disputed or c.calculation or any(each.is_code for each in c.citations)))
    same = (claim for claim in simple if found.answer == (claim.as_quote or claim.text))
    return next(same, None) if found.status == "answered" else None


def _findings(found: Findings, quotes: Numbers, words: dict[str, str]) -> Iterator[tuple[str, str]]:
    told = _claim_that_is_the_answer(found)

    def body(claims: list[CitedClaim], is_marked: bool = False) -> list[Line]:
        kept = (claim for claim in claims if steps_in(claim.text) or not (claim.disputed or claim is told))
        return [line for claim in kept for line in lines(claim, quotes, _kinds(claim, words) if is_marked else "")]

    fields = _bullets(
        f"{as_text(name)}: {as_text(spelled(field.value))} {marks(field.citations, quotes)}"
        if field.citations
        else f"{as_text(name)}: *{words[field.status]}*"
        for name, field in found.fields.items()
    )
    told_in_order = body(found.in_order if found.inferred_at else found.claims, is_marked=True)
    stated = "\n\n".join(filter(None, [fields, joined(_with_gaps(told_in_order, found.lost_steps, words))]))
    yield "" if found.status == "answered" else words["found"], stated
    yield words["inferences"], "" if found.inferred_at else joined(body(found.inferences))


def _with_gaps(found: list[Line], lost: Sequence[int], words: dict[str, str]) -> list[Line]:
    """Markdown would number the other steps anew."""
    for step in lost:
        later = (at for at, line in enumerate(found) if line.kind == "step" and int(line.markdown.split(".")[0]) > step)
        found.insert(next(later, len(found)), Line(f"{step}. *{words['lost_step']}*", "step"))
    return found


def coverage_line(coverage: Coverage, words: dict[str, str]) -> str:
    return words[f"saw_{coverage.way}"].format(files=f"{coverage.files:,}", seen=f"{coverage.seen:,}")


def _files(rows: Sequence[FileAnswer], quotes: Numbers, words: dict[str, str]) -> Iterator[tuple[str, str]]:
    def cells(row: FileAnswer) -> Iterator[str]:
        yield as_text(row.path)
        said = as_text(row.answer) or f"*{words['not_in_passages' if row.is_searched else row.status]}*"
        yield f"{said} ({as_text(row.note)})" if row.note else said
        quote = "".join(f"“{as_text(shorten(each.quote, MAX_CELL_CHARS))}” " for each in row.citations[:1])
        yield quote + marks(row.citations, quotes)

    for question, own in itertools.groupby(rows, lambda row: row.question):
        header = tuple(words[name] for name in ("file", "answer", "quote"))
        yield as_text(question), joined([Line(table_line(cells(row)), "row", header) for row in own])


def _report(report: Report, quotes: Numbers, words: dict[str, str], keeps_marks: bool) -> Iterator[tuple[str, str]]:
    sums: dict[str, str] = {}  # each note's letter, by its text

    def apart(claim: CitedClaim, most_marks: int = 2 * MAX_CELL_MARKS) -> tuple[CitedClaim, str]:
        """A sum, or a long run of marks, goes in a note. Gives the rest, and the words before its marks."""
        is_crowded = not keeps_marks and len(claim.citations) > most_marks
        if not (claim.calculation or is_crowded):
            return claim, _kinds(claim, words)
        letter = sums.setdefault(
            f"{as_text(claim.calculation)} {marks(claim.citations, quotes) * is_crowded}".strip(), _letter(len(sums))
        )
        rest = claim.model_copy(update={"calculation": "", "citations": [] if is_crowded else claim.citations})
        return rest, f"{_kinds(claim, words)}({letter}) "

    def paragraph(sentences: list[CitedClaim], lost: Sequence[int] = ()) -> str:
        told = [line for each, own in map(apart, sentences) for line in lines(each, quotes, own)]
        return joined(_with_gaps(told, lost, words), as_paragraph=True)

    def cell(claim: CitedClaim) -> str:
        rest, own = apart(claim, MAX_CELL_MARKS)
        return f"{as_text(claim.text)} {ending_of(rest, quotes, own)}".strip() or "–"

    def under_its_heading(quote: CitedClaim) -> str:
        headings = (each.heading for each in report.sections if quote in each.sentences)
        return " ".join([*(f"*{as_text(heading)}*" for heading in itertools.islice(headings, 1)), paragraph([quote])])

    # Side by side, bare quotes such as "The deposit is 4,500." would not say what each is about.
    is_quotes = len(report.summary) > 1 and all(each.as_quote for each in report.summary)
    summary = "\n\n".join(map(under_its_heading, report.summary)) if is_quotes else paragraph(report.summary)
    yield words["summary"], summary
    yield words["assessment"], paragraph(report.assessment)
    if report.rows:
        rows = [Line(table_line(map(cell, row)), "row", tuple(report.columns)) for row in report.rows]
        yield words["comparison"], joined(rows)
    yield from ((as_text(each.heading), paragraph(each.sentences, each.lost_steps)) for each in report.sections)
    yield words["notes"], "\n\n".join(f"({letter}) {text}" for text, letter in sums.items())


def _kinds(claim: CitedClaim, words: dict[str, str]) -> str:
    kinds = {words["disputed"].lower(): claim.disputed, words["inferred"]: claim.inferred}
    return "".join(f"({word}) " for word, applies in kinds.items() if applies)


def _letter(number: int) -> str:
    return string.ascii_lowercase[number % 26] * (number // 26 + 1)


def _dates(claim: CitedClaim, words: dict[str, str]) -> str:
    return f"({as_text(', '.join(dict.fromkeys(each.date or words['undated'] for each in claim.citations)))}) "


def _direct(text: str) -> str:
    """A model's own reply keeps its code blocks and lists, and no other markup."""
    parts = re.split(r"(?ms)^```\w*\n(.*?)\n```$", text)
    prose = (
        re.sub(r"(?m)^( *(?:[-*] |\d+\. )?)(.*)", lambda line: line[1] + as_text(line[2]), part) for part in parts[::2]
    )
    return "".join(words + code for words, code in zip(prose, [*map(fenced, parts[1::2]), ""], strict=True))


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _failures(failures: list[FailedCall], words: dict[str, str]) -> list[str]:
    def said(call: FailedCall) -> str:
        tried = " ".join(map(str, [tool_name(call.action_id), *call.args.values()]))
        return as_text(f"{shorten(tried, 160)}: {plain(call.reason)} ({call.detail})")

    lines = list(map(said, failures[:MAX_FAILURES]))
    more = len(failures) - len(lines)
    return [*lines, words["more"].format(count=more)] if more else lines


def _advice(found: Findings, words: dict[str, str]) -> str:
    """Any other reason to stop names its own remedy."""
    if not found.closest or found.stop_reason not in ("max_rounds", "no_progress"):
        return ""
    return words["try_files" if all(each.url.startswith("file:") for each in found.closest) else "try_web"]
