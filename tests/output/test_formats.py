"""A run as a Word document, a page of HTML or a bibliography, and a checked Word document with its comments."""

import io
import itertools
import re
from pathlib import Path

import docx
import lxml.etree
import lxml.html
import pytest
from conftest import DATA, cli
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from files import quotes, unzipped, word
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import FACT, QUESTION

from research_agent import check
from research_agent.core.check import CheckedReference, CheckedStatement, CheckResult
from research_agent.core.result import Citation, CitedClaim, Report, Result, Usage
from research_agent.core.sources import Paper
from research_agent.documents.citing.read import read_citing
from research_agent.interfaces.page.run_view import shaped
from research_agent.output.render.formats import exported
from research_agent.output.render.word import commentable
from research_agent.sources.files.screening import is_own_output

COMMON = {
    "question": "Which?", "status": "answered", "stop_reason": "verified", "answer": "So.", "missing": [],
    "failures": [], "run_id": "20260301-101500-0a1b2c3d", "reply": "", "log": "",
    "usage": Usage(rounds=1, model_requests=1, tool_calls=1, input_tokens=1, output_tokens=1, seconds=1),
}  # fmt: skip
PAGE = Citation(url="https://a.example/toll?a[0]=1", title="Tolls", quote="The toll is 900 [2].")
PDF = Citation(url="file:///files/a%20b.pdf", title="Report", path="files/a b.pdf", quote="It rose.", page=7)


def saved(form, *claims):
    stated = [CitedClaim(text=text, citations=cited) for text, *cited in claims]
    return exported(form, "Which?", Result(**COMMON, claims=stated))


def part(data, name):
    return parse_xml(unzipped(data)[f"word/{name}.xml"])


def text_of(element):
    return "".join(each.text or "" for each in element.iter(qn("w:t")))


def test_word_has_a_footnote_for_each_quote_a_table_and_links():
    rows = "| Span | Toll |\n|---|---|\n| Ostrel | 900 |"
    data = saved("docx", ("See [2] and a[1].", PAGE), (rows, PAGE, PDF), ("1. Stop.", PDF), ("3. Go.", PDF))
    body, notes = part(data, "document"), part(data, "footnotes")
    assert [text_of(each) for each in notes[2:]] == [f" “{PAGE.quote}” Tolls.", " “It rose.” files/a b.pdf, page 7."]
    assert body.xpath("//w:footnoteReference/@w:id") == ["1", "2"] and "See [2] and a[1]." in text_of(body)
    assert [code.split()[1] for code in body.xpath("//w:fldSimple/@w:instr")] == ["_Ref1", "_Ref2", "_Ref2"]
    assert [text_of(cell) for cell in body.iter(qn("w:tc"))] == ["Span", "Toll", "Ostrel", "900\xa01,\xa0"]
    assert "3.Go." in text_of(body) and PAGE.quote not in text_of(body)
    links = lxml.etree.fromstring(unzipped(data)["word/_rels/footnotes.xml.rels"]).xpath("//@Target")
    assert sorted(links) == [f"{PDF.url}#page=7", PAGE.url]
    assert is_own_output("\n".join(quotes(data, "a.docx")))


def test_quotes_that_are_cited_together_share_a_footnote():
    more = PDF.model_copy(update={"quote": "It fell."})
    data = saved("docx", ("Both.", PDF, more, PAGE), ("Again.", more))
    [note] = part(data, "footnotes")[2:]
    assert text_of(note) == f" “It rose.” “It fell.” files/a b.pdf, page 7. “{PAGE.quote}” Tolls."
    assert "Again.1" in text_of(part(data, "document"))


def test_html_links_a_mark_to_its_quote_and_that_to_its_page():
    others = [
        PDF.model_copy(update={"url": url}) for url in ("file://host/a.pdf", "file:////host/a.pdf", "file:///a.exe")
    ]
    page = lxml.html.fromstring(saved("html", ("1. See [2].", PAGE), ("3. Go.", PDF, *others)))
    assert page.xpath("//li[1]/a/@href") == ["#q1"] and page.xpath("//li/@value") == ["1", "3"]
    assert page.xpath("//*[@id='q2']/a/@href") == [f"{PDF.url}#page=7"]
    assert [link for link in page.xpath("//@href") if link[0] != "#"] == [PAGE.url, PDF.url, f"{PDF.url}#page=7"]


def test_a_report_has_its_title_and_a_chart_whose_bars_start_at_zero():
    rows = [
        [CitedClaim(text=name, citations=[]), CitedClaim(text=text, citations=[PDF])]
        for name, text in (("<b>A[1]", "30%"), ("B", "-10%"))
    ]
    report = Report(title="Growth", summary=[], sections=[], columns=["Firm", "Rise"], rows=rows)
    result = Result(**COMMON, claims=[], report=report)
    page = lxml.html.fromstring(exported("html", "Which?", result))
    assert page.xpath("//h1/text() | //h1/following-sibling::p[1]/em/text()") == ["Growth", "Which?"]
    assert page.xpath("//rect/@x | //rect/@width") == ["25.0%", "75.0%", "0.0%", "25.0%"]
    assert page.xpath("string(//figure//td)") == "<b>A[1]" and b"charts" not in exported("md", "Which?", result)
    chart = docx.Document(io.BytesIO(exported("docx", "Which?", result))).tables[1]
    indents = [cell.paragraphs[0].paragraph_format for cell in chart.column_cells(1)]
    assert [(round(each.left_indent.cm), round(each.right_indent.cm)) for each in indents] == [(2, 0), (0, 6)]


PIECES = ["[1]", "[9]", " ", "\n", "\x00", "\x0b", "\ufffe", "</w:t>", "<img src=x>", "**", "`", "```\n", "| a | b |"]
PIECES += ["> ", "}", "{", "\\", "\\input", "%", "\nER  - ", "@misc", "<https://e.example/>", "é", " and "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "a " + "".join(pieces))


@settings(max_examples=15)
@given(TEXTS, TEXTS)
def test_outside_text_stays_text_in_every_format(said, found):
    paper = Paper(authors=(found,), doi=found, volume=found)
    claim = said, Citation(url="https://a.example/", title=found, quote=found, heading=found, paper=paper)
    body = part(saved("docx", claim), "document")
    assert len(body.xpath("//w:footnoteReference")) == 1 and len(body.xpath("//w:hyperlink")) == 2
    page = lxml.html.fromstring(saved("html", claim))
    assert set(page.xpath("//a[@class='mark']/@href")) == {"#q1"} and not page.xpath("//img")
    bibtex = saved("bib", claim).decode()
    plain = re.sub(r"\\text[a-z]+\{\}|\\[#$%&_]", "", bibtex)
    assert "\\" not in plain and all(
        re.fullmatch(r"  \w+ = \{(\{[^{}]*\}|[^{}]*)\},", x) for x in plain.split("\n")[1:-2]
    )
    tags = [line[:2] for line in saved("ris", claim).decode().splitlines()]
    assert tags == ["TY", "AU", "TI", "VL", "DO", "UR", "ER"]


def test_a_bibliography_has_each_work_once_under_a_key_of_its_own():
    paper = Paper(authors=("Åsa Holm", "Food and Drug Office"), year=2019, doi="10.1/a_b", retracted=True)
    one = Citation(url="https://a.example/1", title="R&D at 5%", quote="One.", paper=paper)
    two = one.model_copy(update={"paper": paper.model_copy(update={"doi": "10.1/c"})})
    claim = "So.", one, one.model_copy(update={"quote": "Two."}), two, PDF, Citation(url="tool:a", title="", quote="1")
    bibtex = saved("bib", claim).decode()
    assert re.findall(r"@misc\{(.*),", bibtex) == ["holm2019", "holm2019-2", "report"] and "file:" not in bibtex
    for line in ("{Åsa Holm and {Food and Drug Office}}", r"{{R\&D at 5\%}}", "{10.1/a_b}", "note = {Retracted}"):
        assert line in bibtex
    assert re.findall(r"TY  - (\w+)", saved("ris", claim).decode()) == ["JOUR", "JOUR", "GEN"]


def test_a_saved_word_file_passes_its_own_check(flags, wiring):
    assert cli(QUESTION, "-o", "answer.docx", *flags).returncode == 0
    assert check("answer.docx", **wiring).passed


def commented(data, is_wrong, **more):
    """The copy, and the words under each of our comments with what it says."""
    document = read_citing(data, "", "a.docx", "", "file:///")
    statements = [
        CheckedStatement(
            **each.model_dump(include={"text", "paragraph"}), sources=[], citations=[PDF], note="No.",
            verdict="contradicted" if is_wrong(at, each.text) else "supported", references=[0] if more else [],
        )
        for at, each in enumerate(document.statements)
    ]  # fmt: skip
    result = CheckResult(
        **COMMON, claims=[], document="a", statements=statements, paragraphs=document.paragraphs, **more
    )
    copy = exported("docx", "", result, original=data)
    markup, found = unzipped(copy)["word/document.xml"].decode(), []
    for each in docx.Document(io.BytesIO(copy)).comments:
        inside = re.search(
            rf'RangeStart w:id="{each.comment_id}"/>(.*)<w:commentRangeEnd w:id="{each.comment_id}"', markup
        )
        found += [(re.sub("<[^>]+>", "", inside[1]), each.text)] if each.author == "research-agent" else []
    return copy, found[1:]


def letters(data):
    """Each with its look, and all that holds it."""
    return [
        (letter, [each.tag for each in text.iterancestors()], [each.tag for each in text.getparent().xpath("w:rPr/*")])
        for text in part(data, "document").iter(qn("w:t"))
        for letter in text.text or ""
    ]


def test_a_comment_covers_its_statement_and_nothing_else_changes():
    document = docx.Document(
        io.BytesIO(word("Draft", "It is long. It is old.", [("Span", "Toll"), ("A", "9"), ("B", "7")]))
    )
    paragraph = document.add_paragraph("It is long. It is old. The toll\trose ")
    paragraph.add_run("sharply. Then it").bold = True
    paragraph._p.append(parse_xml(f'<w:ins {nsdecls("w")} w:id="9" w:author="A"><w:r><w:t> fell.</w:t></w:r></w:ins>'))
    document.add_comment(paragraph.runs[0], "Mine.", "Ada")
    document.add_paragraph("桥很长。桥很旧。桥很高。")
    document.save(out := io.BytesIO())
    copy, found = commented(data := out.getvalue(), lambda at, _: at in (4, 6, 7, 8, 10))
    assert [words for words, _ in found] == ["B7", "It is old.", "The tollrose sharply.", "Then it fell.", "桥很旧。"]
    assert found[0][1] == "Contradicted. No.\n“It rose.” (files/a b.pdf, page 7)"
    assert text_of(part(copy, "document")).startswith("DraftIt is long. It is old.Span") and letters(copy) == letters(
        data
    )
    assert not docx.Document(io.BytesIO(copy)).paragraphs[1]._p.xpath("w:commentRangeStart")
    changed = {name for name, content in unzipped(data).items() if unzipped(copy)[name] != content}
    assert changed == {"word/document.xml", "word/comments.xml"} and "Mine." in text_of(part(copy, "comments"))


@settings(max_examples=8)
@given(
    st.lists(st.sampled_from(["It is old.", "It is long.", "The toll rose.", "Ada left early."]), min_size=1), st.data()
)
def test_a_comment_finds_its_statement_wherever_the_runs_are_cut(said, data):
    text, wrong = " ".join(said), data.draw(st.sets(st.integers(0, len(said) - 1)))
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))) | {0, len(text)})
    paragraph = (document := docx.Document()).add_paragraph()
    for start, end in itertools.pairwise(cuts):
        paragraph.add_run(text[start:end]).italic = start % 2 == 0 or None
    document.save(out := io.BytesIO())
    copy, found = commented(out.getvalue(), lambda at, _: at in wrong)
    assert [words for words, _ in found] == [said[at] for at in sorted(wrong)]
    assert letters(copy) == letters(out.getvalue())


def test_every_statement_of_another_programs_file_is_found():
    copy, found = commented(data := (DATA / "office/report.docx").read_bytes(), lambda *_: True)
    assert letters(copy) == letters(data) and unzipped(copy).keys() >= unzipped(data).keys()
    assert is_own_output("\n".join(quotes(copy, "a.docx")))
    assert "Paint15%" in dict(found) and not [said for _, said in found if said.startswith("About")]


def test_a_supported_statement_that_cites_a_retracted_work_is_a_problem():
    work = CheckedReference(text="Holm 2019", retracted=True, note="It was retracted.")
    assert commented(word("A", FACT), lambda *_: False, references=[work])[1] == [
        (FACT, "Supported. No.\nHolm 2019: It was retracted.")
    ]
    assert not commentable(b"PK") and not commentable((DATA / "office/budget.xlsx").read_bytes())


def test_the_commands_write_a_copy_and_never_over_the_original(flags, site):
    Path("draft.docx").write_bytes(data := word("Draft", f"It opened in 1913 ({site.url}/ostrel)."))
    assert cli("check", "draft.docx", "-o", "notes.docx", *flags).returncode == 3
    assert "It opened in 1931." in text_of(part(Path("notes.docx").read_bytes(), "comments"))
    for command in (["check", "draft.docx"], ["runs", "export", "last"]):
        assert "the document itself" in cli(*command, "-o", "draft.docx", "--force").stderr
    Path("piped.md").write_text(FACT)
    assert "the document itself" in cli("check", "-", "-o", "piped.md", "--force", stdin=FACT).stderr
    assert Path("draft.docx").read_bytes() == data
    Path("draft.docx").write_bytes(word("Draft", "Other words."))
    assert "only listed" in cli("runs", "export", "last", "-o", "late.docx").stderr
    assert "It opened in 1913" in text_of(part(Path("late.docx").read_bytes(), "document"))


@pytest.mark.parametrize(("catalogue", "may_change"), [("unavailable", True), ("not_found", False)])
def test_the_page_offers_to_resume_a_check_whose_catalogue_did_not_answer(catalogue, may_change):
    work = CheckedReference(text="Holm 2019", catalogue=catalogue)
    result = CheckResult(**COMMON, claims=[], document="a", statements=[], paragraphs=[], references=[work])
    assert shaped(result)["check"]["may_change"] is may_change
