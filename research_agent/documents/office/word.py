"""Word documents (docx): the body, with each note and text box after its paragraph, and the headers and footers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from research_agent.core.text.words import note_mark
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.citing.marks import OPEN, link_end
from research_agent.documents.formulas import equation
from research_agent.documents.inline import HEIGHTS, Run, as_drawn, line
from research_agent.documents.office.drawings import Drawings, chosen
from research_agent.documents.office.package import Element, Package, Properties, is_on, local, whole
from research_agent.documents.office.word_styles import NoteLabels, Numbering, Sight, Styles, W, is_unread, properties
from research_agent.documents.tables.table import EMPTY, Cell

MAX_SPAN = 63  # Word's columns
_WRAPPERS = ("sdt", "sdtContent", "customXml", "ins", "moveTo", "smartTag")
_SIGNS = {"tab": "\t", "ptab": "\t", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_UNSEEN = ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt")
_ANCHORS = ("footnoteReference", "endnoteReference", "commentReference", "drawing", "pict", "object")
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s\\][^"]*?)(?:"|\s+\\|\s*$)')
_PAGE_NUMBER = re.compile(r"\s*(PAGE|NUMPAGES|SECTIONPAGES)\b")


def read_docx(data: bytes, keeps_links: bool = False) -> Document:
    return _Reader(Package(data), keeps_links).read()


class _Reader:
    def __init__(self, package: Package, keeps_links: bool) -> None:
        self.package, self.main, self.out = package, package.main_part(), Builder(keeps_links)
        self.root = package.xml(self.main)
        _join_paragraphs(self.root)
        self.styles = Styles(package.optional(self._part("styles")))
        self.numbering = Numbering(package.optional(self._part("numbering")), self.styles)
        self.settings = package.optional(self._part("settings"))
        self.sight = Sight(package, self.main, self.root, self.styles, self.settings)
        self.drawings = Drawings(package, self.main, self.out)  # of the part that is being read
        self.notes: dict[str, tuple[Drawings, dict[str, Element]]] = {}
        self.labels = NoteLabels(self.root, self.settings)

    def read(self) -> Document:
        self._margins("header")
        self._flow(self.root.find(f"{W}body"))
        self.out.headings, self.out.terms = {}, []
        self._margins("footer")
        return self.out.document(self.package.title())

    def _part(self, kind: str) -> str:
        return self.package.related(self.main, kind, f"{kind}.xml")

    def _margins(self, kind: str) -> None:
        """Word keeps those of first and even pages even when it does not show them."""
        parts, seen = [], set()
        for reference in self.root.iter(f"{W}{kind}Reference"):
            switches = properties(reference.getparent()) | properties(self.settings)
            switch = {"first": "titlePg", "even": "evenAndOddHeaders"}.get(reference.get(f"{W}type"))
            if not switch or is_on(switches.get(switch)):
                parts.append(self.drawings.target(reference))
        for part in dict.fromkeys(parts):
            if part not in self.package:
                self.out.leave_out(f"a page {kind} is missing from the file")
            elif (words := "".join((root := self.package.xml(part)).itertext())) not in seen:
                seen.add(words)
                self._apart(f"Page {kind}", root, Drawings(self.package, part, self.out))

    def _apart(self, name: str, container: Element, drawings: Drawings, aside: bool = False) -> None:
        outside, self.drawings = self.drawings, drawings
        with self.out.under(name, aside):
            self._flow(container)
        self.drawings = outside

    def _flow(self, container: Element) -> None:
        for child in _children(container, "p", "tbl", "altChunk"):
            if local(child) == "p":
                self._paragraph(child)
            elif local(child) == "tbl":
                self._table(child)
            else:
                self.out.leave_out("an inserted file is not merged in yet; open the document in Word and save it")
            self.out.catch_up()
            if child.find(f"{W}pPr/{W}sectPr") is not None:
                self.labels.end_section()

    def _words(self, element: Element) -> tuple[str, bool, Properties]:
        """With its number; whether it is all bold; and its look, which has "label" and "level" if it is in a list."""
        own = properties(element.find(f"{W}pPr"))
        look = self.styles[own.get("pStyle")] | own
        paragraph = _Paragraph(element, look, self)
        mark = properties(element.find(f"{W}pPr/{W}rPr"))
        is_gone = "del" in mark or "moveFrom" in mark or "sectPr" in own or is_on(mark.get("vanish"))
        if paragraph.text or not is_gone:
            look |= self.numbering.next(look)
        return paragraph.text and f"{look.get('label', '')} {paragraph.text}".strip(), paragraph.is_bold, look

    def _paragraph(self, element: Element) -> None:
        text, _, look = self._words(element)
        style = look.get("name") or look.get("pStyle", "").lower()
        named = re.fullmatch(r"heading ?(\d)|title", style)
        level = whole(named[1]) if named else whole(look.get("outlineLvl"), 9) + 1
        if not text:
            return
        if re.fullmatch(r"toc ?\d", style):
            with self.out.under("", aside=True):
                self.out.item(text)
        elif level < 10:
            self.out.heading(level + 1, text)
        elif "label" in look or style.startswith("list"):
            self.out.item(text, look.get("label", ""), whole(look.get("level")))
        else:
            self.out.add(text)

    def _table(self, table: Element, caption: str = "") -> None:
        rows = [row for row in _children(table, "tr") if row.find(f"{W}trPr/{W}del") is None]
        if all(len(list(_children(row, "tc"))) < 2 for row in rows):  # a frame around text
            for cell in (cell for row in rows for cell in _children(row, "tc")):
                self._flow(cell)
            return
        grid: list[list[Cell]] = []
        for row in rows:
            own = properties(row.find(f"{W}trPr"))
            cells = [EMPTY] * min(whole(own.get("gridBefore")), MAX_SPAN)
            for element in _children(row, "tc"):
                look = properties(element.find(f"{W}tcPr"))
                if look.get("vMerge", "restart") != "restart" and grid and len(cells) < len(grid[-1]):
                    cell = grid[-1][len(cells)]
                elif look.get("hMerge", "restart") != "restart" and cells:
                    cell = cells[-1]
                else:
                    cell = self._cell(element, cells[0].text if cells else "")
                    cell.is_header = is_on(own.get("tblHeader"))
                    cell.is_bold = cell.is_bold or (not grid and self._styles_first_row(table))
                cells += [cell] * min(max(whole(look.get("gridSpan")), 1), MAX_SPAN)
            grid.append(cells)
        self.out.table(grid, caption)

    def _cell(self, element: Element, row_label: str) -> Cell:
        paragraphs = [self._words(each) for each in _children(element, "p")]
        for inner in _children(element, "tbl"):
            self.out.later(self._table, inner, row_label)
        # A cell that holds only a number that Word counts, as a row's number does, is not empty.
        text = line(Run(f"{text or look.get('label', '')}\t") for text, _, look in paragraphs)
        return Cell(text, is_bold=all(is_bold for _, is_bold, _ in paragraphs))

    def _styles_first_row(self, table: Element) -> bool:
        look = table.find(f"{W}tblPr/{W}tblLook")
        is_asked = look is None or is_on(look.get(f"{W}firstRow")) or look.get(f"{W}val", "00")[-2:-1] in "2367aAbBeEfF"
        return is_asked and "firstRow" in self.styles[properties(table.find(f"{W}tblPr")).get("tblStyle")]

    def anchor(self, element: Element) -> str:
        """Puts a note, comment or drawing after its paragraph, and returns the mark to leave in the text."""
        if local(element).endswith("Reference"):
            return self._note(local(element).removesuffix("Reference"), element)
        boxes = list(element.iter(f"{W}txbxContent"))
        for box in boxes:
            if not any(outer in boxes for outer in box.iterancestors(f"{W}txbxContent")):
                self.out.later(self._apart, "", box, self.drawings)
        if not boxes:
            self.out.later(self.drawings.graphic, element)
        return " \ufffd " if local(element) == "object" else ""  # such as an old equation, in the middle of a sentence

    def _note(self, kind: str, reference: Element) -> str:
        if kind not in self.notes:
            part = self._part(f"{kind}s")
            notes = {note.get(f"{W}id"): note for note in self.package.optional(part)}
            self.notes[kind] = Drawings(self.package, part, self.out), notes
        drawings, notes = self.notes[kind]
        note = notes.pop(reference.get(f"{W}id"), None)  # so that one which refers to itself is read once
        label = "" if kind == "comment" else self.labels.next(kind, reference)
        if note is None:
            self.out.leave_out(f"a {kind} is missing from the file")
        else:
            name = f"{kind.title()} {label}" if label else f"Comment by {note.get(f'{W}author') or 'a reviewer'}"
            self.out.later(self._apart, name, note, drawings, not label)
        return note_mark(label) if label else ""


def _children(element: Element, *names: str) -> Iterator[Element]:
    """Through the content controls and tracked insertions that wrap them."""
    for child in element:
        name = local(child)
        if name in names:
            yield child
        elif name == "AlternateContent":
            yield from _children(chosen(child), *names)
        elif name in _WRAPPERS and (names == ("tc",) or not _is_prompt(child)):
            yield from _children(child, *names)


@dataclass
class _Field:
    code: str = ""
    shows: bool = False  # its code has ended, and its result has begun
    start: int = 0  # of that result, among the runs


class _Paragraph:
    """Its words, as they are shown with tracked changes accepted."""

    def __init__(self, element: Element, look: Properties, reader: _Reader) -> None:
        self._look, self._reader = look, reader
        self._runs: list[Run] = []
        self._fields: list[_Field] = []
        self.is_bold = True
        self._visit(element, look)
        self.text = line(self._runs)

    def _visit(self, element: Element, look: Properties) -> None:
        for child in element:
            name = local(child)
            if name == "r":
                self._run(child)
            elif name in ("t", "sym", "noBreakHyphen") and self._reader.sight.hides(element, look):
                self._add(" ", look)  # it leaves a gap
            elif name == "t":
                text = as_drawn(child.text or "", look.get("font", ""))
                self._add(as_drawn(text, look.get("otherFont", ""), only_private=True), look)
            elif name in _SIGNS:
                self._add(_SIGNS[name], look)
            elif name == "sym" and re.fullmatch("[0-9a-fA-F]{1,4}", code := child.get(f"{W}char", "")):
                self._add(as_drawn(chr(int(code, 16)), child.get(f"{W}font", "Symbol")), look)
            elif name in ("oMath", "oMathPara"):
                follows_figure = self._runs and self._runs[-1].text[-1:].isdigit()  # as 3 does before 1/2
                self._add(f" {equation(child)}" if follows_figure else equation(child), {})
            elif name in _ANCHORS:
                self._runs.append(Run(self._reader.anchor(child)))
            elif name == "fldChar":
                self._field(child)
            elif name == "instrText" and self._fields:
                self._fields[-1].code += child.text or ""
            elif name not in _UNSEEN and not _is_prompt(child) and not _PAGE_NUMBER.match(child.get(f"{W}instr", "")):
                start = len(self._runs)
                self._visit(chosen(child) if name == "AlternateContent" else child, look)
                if name == "hyperlink":
                    self._link(self._reader.drawings.target(child), start)
                elif address := _HYPERLINK.match(child.get(f"{W}instr", "")):
                    self._link(address[1], start)

    def _run(self, run: Element) -> None:
        own = properties(run.find(f"{W}rPr"))
        look = self._look | self._reader.styles[own.get("rStyle")] | own
        if not is_unread(look):
            self._visit(run, look)
            return
        for mark in run.iterfind(f"{W}fldChar"):
            self._field(mark)
        if run.findtext(f"{W}t", "x").strip() != run.findtext(f"{W}t", "x") and not is_on(look.get("vanish")):
            self._runs.append(Run(" "))  # a space that is struck out still parts two words

    def _add(self, text: str, look: Properties) -> None:
        if all(field.shows and not _PAGE_NUMBER.match(field.code) for field in self._fields):
            # Some authors lift a power by three points, in place of a style.
            is_lifted = whole(look.get("position")) >= 6 and text.strip().lstrip("-−–").isdigit()
            self._runs.append(Run(text, HEIGHTS.get(look.get("vertAlign", ""), int(is_lifted))))
            self.is_bold = self.is_bold and (is_on(look.get("b")) or not text.strip())

    def _field(self, mark: Element) -> None:
        step = mark.get(f"{W}fldCharType")
        if step == "begin":
            self._add(_form_value(mark), {})
            self._fields.append(_Field())
        elif self._fields and step == "separate":
            self._fields[-1].shows, self._fields[-1].start = True, len(self._runs)
        elif self._fields:
            field = self._fields.pop()
            if address := _HYPERLINK.match(field.code):
                self._link(address[1], field.start)

    def _link(self, address: str, start: int) -> None:
        self._reader.out.link(address, line(self._runs[start:]))
        if address and self._reader.out.keeps_links:
            self._runs[start:] = [Run(OPEN), *self._runs[start:], Run(link_end(address))]


def _join_paragraphs(root: Element) -> None:
    """Where the break between two was deleted with changes tracked, the second takes the words of the first."""
    paragraphs = [mark.getparent().getparent().getparent() for mark in root.iterfind(f".//{W}p/{W}pPr/{W}rPr/{W}del")]
    for first in paragraphs:
        second = first.getnext()
        if second is not None and second.tag == first.tag and first.find(f".//{W}t") is not None:
            second[:0] = [child for child in first if local(child) != "pPr"]


def _is_prompt(element: Element) -> bool:
    """A form's empty field, which shows words such as "Click here to enter a date"."""
    return local(element) == "sdt" and is_on(properties(element.find(f"{W}sdtPr")).get("showingPlcHdr"))


def _form_value(field: Element) -> str:
    if (box := field.find(f"*/{W}checkBox")) is not None:
        state = properties(box)
        return "☒" if is_on(state.get("checked", state.get("default"))) else "☐"
    choices = [str(entry.get(f"{W}val", "")) for entry in field.iter(f"{W}listEntry")]
    picked = whole(properties(field.find(f"*/{W}ddList")).get("result"))
    return "".join(choices[picked : picked + 1])
