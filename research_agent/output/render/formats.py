"""The files that a run can be saved as. BibTeX and RIS list the cited pages and files beside the papers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from anyascii import anyascii

from research_agent.core import events
from research_agent.core.check import CheckResult
from research_agent.core.result import Citation, Result
from research_agent.core.sources import Paper
from research_agent.core.text.claim_text import fenced
from research_agent.core.text.words import one_line
from research_agent.output.render.check import check_page, reply_of
from research_agent.output.render.export import CHARTS, MARKDOWN_MARK, as_html, masked, unmasked
from research_agent.output.render.markdown import as_text, titled
from research_agent.output.render.timeline import Timeline
from research_agent.output.render.wording import wording

FORMATS = ("md", "txt", "html", "docx", "bib", "ris")
# BibTeX counts even a brace that is escaped, so none is written.
_TEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_"}
    | {"\\": r"\textbackslash{}", "{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}", ">": r"\textgreater{}"}
)


def exported(
    form: str, question: str, result: Result | None, steps: Sequence[events.Event] = (), original: bytes = b""
) -> bytes:
    """`steps` is a log, to say how the reply was reached. `original` is the Word document that a check read."""
    quotes = result.citations if result else []
    if form in ("bib", "ris"):
        return (as_bibtex if form == "bib" else as_ris)(quotes).encode(errors="replace")
    if form == "html" and isinstance(result, CheckResult):
        return check_page(result).encode(errors="replace")
    if form == "docx":
        from research_agent.output.render.word import as_word, commentable, with_comments

        if isinstance(result, CheckResult) and (opened := commentable(original)):
            return with_comments(*opened, result)
    body = "*The run has not finished.*"
    if result:  # in Word, a run of marks is one footnote
        body = reply_of(masked(result), keeps_marks=form == "docx")
    if lines := "\n".join(Timeline().lines(*steps)):
        body += f"\n\n## How it was reached\n\n{fenced(masked(lines))}"
    report = result.report if result else None
    title, charts = (report.title or question, report.charts) if report else (question, [])
    if charts and form in ("html", "docx"):
        table = rf"(?m)^## {wording(question)['comparison']}\n\n(?:\|.*\n)+"
        body = re.sub(table, rf"\g<0>\n{CHARTS}\n", body, count=1)
    asked = "" if title == question else f"*{as_text(one_line(masked(question)))}*\n\n"
    markdown = titled(masked(title), (f"{MARKDOWN_MARK}\n\n" if form == "md" else "") + asked + body)
    if form == "docx":
        return as_word(markdown, question, quotes, charts, result.run_id if result else steps[0].run_id)
    text = as_html(markdown, question, quotes, charts) if form == "html" else unmasked(markdown)
    return text.encode(errors="replace")


def as_bibtex(citations: Iterable[Citation]) -> str:
    entries, keys = [], Counter[str]()
    for paper, title, url, day in _works(citations):
        name = anyascii(paper.authors[0].partition(",")[0] if paper.authors else title).lower()
        words = re.findall("[a-z0-9]+", name) or ["source"]
        keys[key := f"{words[-1 if paper.authors else 0]}{paper.year or ''}"] += 1
        authors = (one_line(each).translate(_TEX) for each in paper.authors)
        fields = {
            "author": " and ".join(f"{{{each}}}" if re.search(r"(?i)\band\b|,.*,", each) else each for each in authors),
            "title": f"{{{title.translate(_TEX)}}}",  # the inner braces keep its capitals
            "year": paper.year,
            "volume": one_line(paper.volume).translate(_TEX),
            "pages": one_line(paper.page).translate(_TEX),
            "note": paper.retracted and "Retracted",
            "doi": quote(paper.doi, safe="/():;<>[]"),
            "url": url,
            "urldate": day,
        }
        lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
        entries.append(f"@misc{{{key}{f'-{keys[key]}' if keys[key] > 1 else ''},\n{lines}}}\n")
    return "\n".join(entries)


def as_ris(citations: Iterable[Citation]) -> str:
    lines = []
    for paper, title, url, day in _works(citations):
        kind = "JOUR" if paper.doi or paper.authors else "ELEC" if url else "GEN"
        fields = [("TY", kind), *(("AU", each) for each in paper.authors), ("TI", title), ("PY", paper.year)]
        fields += [("VL", paper.volume), ("SP", paper.page), ("N1", paper.retracted and "Retracted")]
        fields += [("DO", paper.doi), ("UR", url), ("Y2", day.replace("-", "/"))]
        lines += [*(f"{tag}  - {one_line(str(value))}" for tag, value in fields if value), "ER  - ", ""]
    return "\r\n".join(lines)


def _works(citations: Iterable[Citation]) -> Iterator[tuple[Paper, str, str, str]]:
    """Each once: what is known of it, its title, its address on the web, and the day that it was read there."""
    read = (each for each in citations if not each.url.startswith("tool:"))
    for each in {(each.paper and each.paper.doi) or each.url: each for each in read}.values():
        url = quote(each.url, safe="%/:?#[]@!$&'()*+,;=") if re.match("https?://", each.url) else ""
        day = url and "".join(re.findall(r"^\d{4}-\d\d-\d\d", each.read_at))
        yield each.paper or Paper(), one_line(each.title or each.path or each.url), url, day
