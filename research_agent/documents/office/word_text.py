"""The words of one Word paragraph, as they are shown with tracked changes accepted."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from research_agent.documents.citing.marks import OPEN, link_end
from research_agent.documents.formulas import equation
from research_agent.documents.inline import HEIGHTS, Run, as_drawn, line
from research_agent.documents.office.drawings import Drawings, chosen
from research_agent.documents.office.package import Element, Properties, is_on, local, whole
from research_agent.documents.office.word_colours import Sight
from research_agent.documents.office.word_styles import UNREAD_LOOKS, W, properties

_SIGNS = {"tab": "\t", "ptab": "\t", "br": " ", "cr": " ", "noBreakHyphen": "-"}

_UNSEEN = ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt")
_ANCHORS = ("footnoteReference", "endnoteReference", "commentReference", "drawing", "pict", "object")
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s\\][^"]*?)(?:"|\s+\\|\s*$)')
_PAGE_NUMBER = re.compile(r"\s*(PAGE|NUMPAGES|SECTIONPAGES)\b")


@dataclass
class _Field:
    code: str = ""
    shows: bool = False  # its code has ended, and its result has begun
    start: int = 0  # of that result, among the runs


class Paragraph:
    """`anchor` is given each note, comment and drawing in it, and returns the mark to leave in the text."""

    def __init__(
        self, element: Element, look: Properties, sight: Sight, drawings: Drawings, anchor: Callable[[Element], str]
    ) -> None:
        self._look, self._sight, self._drawings, self._anchor = look, sight, drawings, anchor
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
            elif name in ("t", "sym", "noBreakHyphen") and self._sight.hides(element, look):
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
                self._runs.append(Run(self._anchor(child)))
            elif name == "fldChar":
                self._field(child)
            elif name == "instrText" and self._fields:
                self._fields[-1].code += child.text or ""
            elif name not in _UNSEEN and not is_prompt(child) and not _PAGE_NUMBER.match(child.get(f"{W}instr", "")):
                start = len(self._runs)
                self._visit(chosen(child) if name == "AlternateContent" else child, look)
                if name == "hyperlink":
                    self._link(self._drawings.target(child), start)
                elif address := _HYPERLINK.match(child.get(f"{W}instr", "")):
                    self._link(address[1], start)

    def _run(self, run: Element) -> None:
        own = properties(run.find(f"{W}rPr"))
        look = self._look | self._sight.styles[own.get("rStyle")] | own
        if not any(is_on(look.get(name)) for name in UNREAD_LOOKS):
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
        self._drawings.out.link(address, line(self._runs[start:]))
        if address and self._drawings.out.keeps_links:
            self._runs[start:] = [Run(OPEN), *self._runs[start:], Run(link_end(address))]


def join_paragraphs(root: Element) -> None:
    """Where the break between two was deleted with changes tracked, the second takes the words of the first."""
    paragraphs = [mark.getparent().getparent().getparent() for mark in root.iterfind(f".//{W}p/{W}pPr/{W}rPr/{W}del")]
    for first in paragraphs:
        second = first.getnext()
        if second is not None and second.tag == first.tag and first.find(f".//{W}t") is not None:
            second[:0] = [child for child in first if local(child) != "pPr"]


def is_prompt(element: Element) -> bool:
    """A form's empty field, which shows words such as "Click here to enter a date"."""
    return local(element) == "sdt" and is_on(properties(element.find(f"{W}sdtPr")).get("showingPlcHdr"))


def _form_value(field: Element) -> str:
    if (box := field.find(f"*/{W}checkBox")) is not None:
        state = properties(box)
        return "☒" if is_on(state.get("checked", state.get("default"))) else "☐"
    choices = [str(entry.get(f"{W}val", "")) for entry in field.iter(f"{W}listEntry")]
    picked = whole(properties(field.find(f"*/{W}ddList")).get("result"))
    return "".join(choices[picked : picked + 1])
