"""Word documents: a reply whose citations are footnotes, or a checked document with a comment on each problem."""

import copy
import difflib
import io
import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.parts.story import StoryPart
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph
from markdown_it.tree import SyntaxTreeNode

from research_agent.core.check import CheckResult, in_words
from research_agent.core.result import Chart, Citation
from research_agent.core.text.words import LETTER, UNSPACED, one_line, printable, shorten
from research_agent.output.render.check import MAX_QUOTES, closest_first, doubted, needs_a_look, place_of, remarks
from research_agent.output.render.export import CHARTS, MARK, extents, link_to, markdown_reader, unmasked, word_mark
from research_agent.output.render.markdown import byline
from research_agent.output.render.wording import wording

BAR_CM = 8
_RULES = "".join(  # Word draws these two above the notes of a page
    f'<w:footnote w:type="{kind}" w:id="{at}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
    for at, kind in enumerate(("separator", "continuationSeparator"), -1)
)
MIN_SHARE = 0.5  # of a paragraph's words, for a part of the file to be that paragraph
_WORD = re.compile(rf"([{UNSPACED}]|{LETTER}+)[.!?%。！？”’)]*")
_SHOWN = "not(ancestor::w:moveFrom or ancestor::w:del or ancestor::*[local-name() = 'Fallback'])"
_TEXTS = f"(.//w:r/*[self::w:t or self::w:tab or self::w:br or self::w:noBreakHyphen] | .//m:t)[{_SHOWN}]"


def as_word(markdown: str, question: str, quotes: Sequence[Citation], charts: Sequence[Chart], run_id: str) -> bytes:
    writer, out = _Writer(quotes, wording(question)), io.BytesIO()
    for node in SyntaxTreeNode(markdown_reader().parse(markdown)).children:
        if node.type == "paragraph" and node[0].content == CHARTS:
            for chart in charts:
                writer.chart(chart)
        else:
            writer.block(node)
    writer.document.sections[0].footer.paragraphs[0].text = word_mark(one_line(run_id))
    about = writer.document.core_properties
    about.title, about.author, about.comments = shorten(question, 200), "research-agent", ""
    about.created = about.modified = datetime.now(UTC)
    writer.document.save(out)
    return out.getvalue()


def _element(name: str, /, **attributes: object) -> Any:
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})


class _Writer:
    def __init__(self, quotes: Sequence[Citation], words: dict[str, str]) -> None:
        self.document, self._quotes, self._words = _blank(), quotes, words
        self._numbers: dict[Citation, int] = {}  # of the footnote that holds it
        notes, main = parse_xml(f"<w:footnotes {nsdecls('w', 'r')}>{_RULES}</w:footnotes>"), self.document.part
        self._notes = StoryPart(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes, main.package)
        main.relate_to(self._notes, RELATIONSHIP_TYPE.FOOTNOTES)

    def block(self, node: SyntaxTreeNode, style: str | None = None, label: str = "") -> None:
        match node.type:
            case "heading":
                self._inline(self.document.add_heading(level=int(node.tag[1]) - 1), node)
            case "paragraph":
                self._inline(paragraph := self.document.add_paragraph(label, style), node)
                if [each.type for each in node[0].children if each.children or each.content] == ["strong"]:
                    paragraph.paragraph_format.keep_with_next = True  # it names what follows
            case "fence" | "code_block":
                self.document.add_paragraph(unmasked(node.content.rstrip("\n")), "Code")
            case "table":
                self._table([row.children for part in node.children for row in part.children])
            case "list_item":  # a step keeps its own number, since Word's would close a gap
                for child in node.children:
                    self.block(child, *(("List", f"{node.info}.\t") if node.info else ("List Bullet", "")))
            case "blockquote" if node.children and node[0].children and MARK.match(node[0][0].content):
                pass  # these quotes are in the footnotes
            case _:
                for child in node.children:
                    self.block(child, "Quote" if node.type == "blockquote" else style)

    def chart(self, chart: Chart) -> None:
        """Each bar is a shaded paragraph between two indents, so it needs no picture and can be edited."""
        self.document.add_paragraph(one_line(chart.title), "Caption").paragraph_format.keep_with_next = True
        table = self.document.add_table(0, 3)
        table.autofit = False
        for column, width in zip(table.columns, (4.5, BAR_CM + 0.5, 3.5), strict=True):
            column.width = Cm(width)
        for bar, start, end in extents(chart):
            name, drawn, text = (cell.paragraphs[0] for cell in table.add_row().cells)
            name.text, text.text = one_line(bar.name), one_line(bar.text)
            drawn._p.get_or_add_pPr().append(_element("shd", val="clear", fill="4F81BD" if end > start else "auto"))
            drawn.paragraph_format.left_indent = Cm(BAR_CM * start)
            drawn.paragraph_format.right_indent = Cm(BAR_CM * (1 - end) + 0.1)
            for each in (name.paragraph_format, drawn.paragraph_format, text.paragraph_format):
                each.space_after, each.keep_with_next = Pt(3), bar is not chart.bars[-1]

    def _table(self, rows: list[list[SyntaxTreeNode]]) -> None:
        table = self.document.add_table(0, len(rows[0]), "Light List Accent 1")
        for cells in rows:
            row = table.add_row()
            row._tr.get_or_add_trPr().append(_element("tblHeader" if cells is rows[0] else "cantSplit"))
            for cell, node in zip(row.cells, cells, strict=True):
                self._inline(cell.paragraphs[0], node)
        self.document.add_paragraph()

    def _inline(self, paragraph: Paragraph, node: SyntaxTreeNode, style: str | None = None) -> None:
        for child in node.children:
            if child.type == "link":
                _link(paragraph, unmasked(child[0].content), unmasked(str(child.attrs["href"])))
            elif child.type == "text":
                self._text(paragraph, child.content, style)
            elif child.type == "code_inline":
                paragraph.add_run(unmasked(child.content), style).font.name = "Consolas"
            elif child.type in ("softbreak", "hardbreak"):
                paragraph.add_run(" ")
            else:
                self._inline(paragraph, child, {"strong": "Strong", "em": "Emphasis"}.get(child.type, style))

    def _text(self, paragraph: Paragraph, text: str, style: str | None) -> None:
        *pieces, rest = re.split(r" ?((?:\[\d+\])+)", text)
        for words, marks in zip(pieces[::2], pieces[1::2], strict=True):
            paragraph.add_run(unmasked(words), style)
            if re.search(r"\d\W{0,2}$", paragraph.text):  # or the note's number would read as a power, or a digit
                paragraph.add_run("\xa0")
            self._cite(paragraph, [self._quotes[int(number) - 1] for number in MARK.findall(marks)])
        paragraph.add_run(unmasked(rest), style)

    def _cite(self, paragraph: Paragraph, quotes: list[Citation]) -> None:
        """One note holds the quotes that are new. The others refer to theirs, by numbers that Word keeps right."""
        new, next_number = [each for each in quotes if each not in self._numbers], len(self._notes.element) - 1
        for at, number in enumerate(sorted({self._numbers.setdefault(each, next_number) for each in quotes})):
            if at:
                paragraph.add_run(",\xa0", "footnote reference")
            run = paragraph.add_run("" if number == next_number else str(number), "footnote reference").element
            if number == next_number:
                run.append(_element("footnoteReference", id=number))
                run.addprevious(_element("bookmarkStart", id=number, name=f"_Ref{number}"))
                run.addnext(_element("bookmarkEnd", id=number))
                self._note(number, new)
            else:
                run.addnext(field := _element("fldSimple", instr=f" NOTEREF _Ref{number} \\f \\h "))
                field.append(run)

    def _note(self, number: int, quotes: list[Citation]) -> None:
        self._notes.element.append(note := _element("footnote", id=number))
        note.append(_element("p"))
        paragraph = Paragraph(note[0], self._notes)
        paragraph.style = "footnote text"
        paragraph.add_run(style="footnote reference").element.append(_element("footnoteRef"))
        for _, together in itertools.groupby(quotes, lambda each: (each.url, each.page, each.heading, each.query)):
            first = (own := list(together))[0]
            caption = f"{first.quote.partition(' — ')[0]} — "  # which each row of a table repeats
            rest = (each.quote.removeprefix(caption) for each in own[1:])
            said = " ".join(f"“{each}”" for each in (first.quote, *rest))
            heading = "" if first.heading in f"{first.title} {said}" else f" ({first.heading})"
            paragraph.add_run(printable(f" {said}{heading} {byline(first.paper) + ' ' if first.paper else ''}"))
            page = f", {self._words['page'].format(number=first.page)}" if first.page else ""
            name = first.path or first.title or first.url
            _link(paragraph, one_line(name + page), link_to(first.url, first.page))
            how = filter(None, [first.ocr and self._words["ocr"], first.query, first.query_note])
            paragraph.add_run(printable("".join(f" ({each})" for each in how)) + ".")


def _link(paragraph: Paragraph, text: str, url: str) -> None:
    run = paragraph.add_run(text, "Hyperlink" if url else None).element
    if url:
        run.addnext(link := _element("hyperlink"))
        link.set(qn("r:id"), paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
        link.append(run)


def _blank() -> Any:
    """The library's template, with the styles that it lacks."""
    document: Any = docx.Document()
    styles, section = document.styles, document.sections[0]
    for unused in styles.element.xpath("w:style[@w:type='table'][not(@w:default or @w:styleId='LightList-Accent1')]"):
        styles.element.remove(unused)  # each look-up of a style would go through a hundred of these
    section.left_margin = section.right_margin = Cm(2.5)
    styles["Normal"].font.name, styles["Title"].font.size, styles["Footer"].font.size = "Calibri", Pt(20), Pt(8)
    styles["Light List Accent 1"].font.size = Pt(9.5)
    styles["Caption"].paragraph_format.space_before = Pt(8)
    styles.add_style("footnote reference", WD_STYLE_TYPE.CHARACTER, builtin=True).font.superscript = True
    link = styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER, builtin=True).font
    link.underline, link.color.rgb = True, RGBColor(0x1F, 0x5B, 0xBD)
    for name, font, after in (("footnote text", "Calibri", 2), ("Code", "Consolas", 10)):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name != "Code")
        style.font.name, style.font.size = font, Pt(8.5)
        style.paragraph_format.space_after, style.paragraph_format.line_spacing = Pt(after), 1
    settings = document.settings.element
    settings.xpath(".//*[@w:name='compatibilityMode']")[0].set(qn("w:val"), "15")
    settings.find(qn("w:compat")).addprevious(rules := _element("footnotePr"))
    rules.extend(_element("footnote", id=at) for at in (-1, 0))
    return document


class Word(NamedTuple):
    text: str
    start: tuple[Any, int]  # an element of a run, and a place in its text
    end: tuple[Any, int]


Part = tuple[list[Word], set[str]]  # a paragraph's words, and those of its table's header


def commentable(data: bytes) -> tuple[Any, list[Part]] | None:
    """The document and its parts, if it can take comments."""
    try:
        parts = list(_parts(document := docx.Document(io.BytesIO(data))))
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError, AttributeError):
        return None
    return (document, parts) if any(words for words, _ in parts) else None


def with_comments(document: Any, parts: list[Part], result: CheckResult) -> bytes:
    """Its own words and their look stay as they are."""
    first = next(words[0] for words, _ in parts if words)
    places = dict(_places(result, parts))
    faulty = (f"{shorten(each.text, 100)}: {each.note}" for each in result.references if each.is_problem)
    comments = [(first, first, [result.answer, *remarks(result), *faulty, word_mark(result.run_id)])]
    for at, each in enumerate(result.statements):
        if needs_a_look(each, result):
            cited = closest_first(each)[: 0 if each.verdict == "supported" else MAX_QUOTES]
            quotes = (f"“{shorten(one.quote, 400)}” ({place_of(one)})" for one in cited)
            works = (
                f"{shorten(one.text, 100)}: {one.note}" for one in doubted(each, result) if one.note not in each.note
            )
            about = [] if at in places else [f"About the statement “{each.text}”:"]
            said = [*about, f"{in_words(each.verdict).capitalize()}. {each.note}".strip(), *works, *quotes]
            comments.append((*places.get(at, (first, first)), said))
    marks = []
    for start, end, said in comments:
        number = document.comments.add_comment(printable("\n".join(said)), "research-agent", "RA").comment_id
        (reference := _element("r")).append(_element("commentReference", id=number))
        marks += [(*start.start, True, [_element("commentRangeStart", id=number)])]
        marks += [(*end.end, False, [_element("commentRangeEnd", id=number), reference])]
    for text, offset, opens, added in sorted(marks, key=lambda mark: -mark[1]):  # so that no cut moves a later one
        _insert(text, offset, opens, added)
    document.save(out := io.BytesIO())
    return out.getvalue()


def _parts(document: Any) -> Iterator[Part]:
    """The words of each paragraph, table row and note. A row also has the words of its header."""
    notes = {
        (f"{note.tag}Reference", note.get(qn("w:id"))): note
        for relation in document.part.rels.values()
        if relation.reltype in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES)
        for note in parse_xml(relation.target_part.blob)
    }
    for part in document.element.xpath(".//w:p[not(ancestor::w:tr[w:tc[2]])] | .//w:tr[w:tc[2]]"):
        header = _words(part.getparent().find(part.tag)) if part.tag == qn("w:tr") else []
        yield _words(part), {word.text for word in header}
        for mark in part.xpath(".//w:footnoteReference | .//w:endnoteReference"):  # a note's comment goes on its mark
            for paragraph in notes.get((mark.tag, mark.get(qn("w:id"))), ()):
                if paragraph.tag == qn("w:p"):
                    yield [Word(word.text, (mark, 0), (mark, 0)) for word in _words(paragraph)], set()


def _words(part: Any) -> list[Word]:
    found = []
    for _, texts in itertools.groupby(part.xpath(_TEXTS), lambda each: next(each.iterancestors(qn("w:p")))):
        letters = [(letter, each, at) for each in texts for at, letter in enumerate(each.text or " ")]
        for word in _WORD.finditer("".join(letter for letter, _, _ in letters)):
            (_, first, start), (_, last, end) = letters[word.start()], letters[word.end() - 1]
            found.append(Word(word[1].casefold(), (first, start), (last, end + 1)))
    return found


def _places(result: CheckResult, parts: Sequence[Part]) -> Iterator[tuple[int, tuple[Word, Word]]]:
    """Each statement's first and last word. Every paragraph is followed in order, since one may stand twice."""
    bags, last = [{word.text for word in words} | header for words, header in parts], -1
    said = [[(-1, word.casefold()) for word in _WORD.findall(each.text)] for each in result.paragraphs]
    for at, statement in enumerate(result.statements):
        is_row = result.paragraphs[statement.paragraph].kind == "row"  # which is stated after its table's caption
        text = statement.text.split(" — ", is_row)[-1]
        said[statement.paragraph] += [(at, word.casefold()) for word in _WORD.findall(text)]
    for own in filter(None, said):
        bag = {word for _, word in own}
        best = max([*range(last + 1, len(parts)), *range(last + 1)], key=lambda at: len(bag & bags[at]))
        if len(bag & bags[best]) >= MIN_SHARE * len(bag):
            last, words = best, parts[best][0]
            same = difflib.SequenceMatcher(None, [word for _, word in own], [word.text for word in words], False)
            pairs = [(own[a + n][0], words[b + n]) for a, b, size in same.get_matching_blocks() for n in range(size)]
            for at, found in itertools.groupby(pairs, lambda pair: pair[0]):
                yield at, ((matched := list(found))[0][1], matched[-1][1])


def _insert(text: Any, offset: int, opens: bool, added: list[Any]) -> None:
    """A link, a tracked change, a control or a text box is not cut, and the mark stands beside it."""
    run = text.getparent()
    *_, (holder, _) = (pair for pair in itertools.pairwise(text.iterancestors()) if pair[1].tag == qn("w:p"))
    if holder is run and text.text and 0 < offset < len(text.text):
        text.addnext(twin := _element("t"))
        text.text, twin.text = text.text[:offset], text.text[offset:]
        for each in (text, twin):
            each.set(qn("xml:space"), "preserve")
    if holder is run and offset and (following := list(text.itersiblings())):
        (rest := _element("r")).extend([*map(copy.deepcopy, run.findall(qn("w:rPr"))), *following])
        run.addnext(rest)
    opens = opens and not (holder is run and offset)
    for each in added if opens else reversed(added):
        (holder.addprevious if opens else holder.addnext)(each)
