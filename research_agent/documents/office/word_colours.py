"""Finds the text of a Word document that is too small to read, or has the colour of what lies behind it."""

import re

from research_agent.documents.office.colours import WHITE, Colour, Theme, blends, fill_of, is_tiny, lit, rgb
from research_agent.documents.office.package import Element, Package, Properties, is_on, local, whole
from research_agent.documents.office.word_styles import Styles, W, properties

REACH = 25  # paragraphs on each side of its anchor, that a floating shape may lie behind
MIN_WIDTH = 10  # percent of a letter's own
BACKDROP = 5 * 360_000  # a shape in a header that is taller than 5 cm reaches behind the body
_SLOTS = {"background": "bg", "text": "tx", "light": "lt", "dark": "dk"}
_EFFECTS = ("outline", "shadow", "emboss", "imprint", "textOutline", "textFill", "glow")  # these show white letters
_FLOATING = (
    ".//*[local-name()='anchor'][*[local-name()='wrapNone']]"
    " | .//*[contains(@style, 'position:absolute')][not(*[local-name()='textpath'])]"
)


class Sight:
    def __init__(self, package: Package, main: str, root: Element, styles: Styles, settings: Element) -> None:
        self._package, self._main, self.styles = package, main, styles
        self._theme, self._page = Theme(package, main), rgb("white")
        for mapping in settings.iterfind(f"{W}clrSchemeMapping"):
            for slot, name in (("bg1", "bg1"), ("tx1", "t1"), ("bg2", "bg2"), ("tx2", "t2")):
                self._theme.slots[slot] = _slot(mapping.get(f"{W}{name}", self._theme.slots[slot]))
        for page in root.iterfind(f"{W}background"):
            is_plain = not len(page) and is_on(properties(settings).get("displayBackgroundShape"))
            colour = rgb(page.get(f"{W}color"))
            self._page = colour if is_plain or (colour == WHITE and not len(page)) else None
        self._backed: dict[Element, set[Element]] = {}

    def hides(self, run: Element, look: Properties) -> bool:
        table = next(run.iterancestors(f"{W}tbl"), None)
        style = {} if table is None else self.styles[properties(table.find(f"{W}tblPr")).get("tblStyle")]
        look = self.styles.defaults | style | look
        is_complex = is_on(look.get("rtl")) or is_on(look.get("cs"))
        if is_tiny(whole(look.get("szCs" if is_complex else "sz")) / 2) or 0 < whole(look.get("w")) < MIN_WIDTH:
            return True
        ink = self._colour(look.get("color", ""))
        if not ink or any(is_on(look.get(name)) for name in _EFFECTS):
            return False
        if is_on(look.get("highlight")):
            return blends(ink, rgb(look["highlight"]))
        for name in ("runShade", "shade"):
            if look.get(name):
                return blends(ink, self._colour(look[name]))
        for holder in run.iterancestors(f"{W}tc", f"{W}tbl", f"{W}txbxContent"):
            if local(holder) == "txbxContent":
                return blends(ink, self._box(holder))
            own = properties(holder.find(f"{W}{local(holder)}Pr"))
            if own.get("shade"):
                return blends(ink, self._colour(own["shade"]))
            if "shadesCells" in self.styles[own.get("tblStyle")]:
                return False
        return blends(ink, self._page) and not self._is_backed(run)

    def _colour(self, stated: str) -> Colour:
        """As `properties` gives it."""
        value, name, tint, shade = [*stated.split("/"), "", "", ""][:4]
        colour = (self._theme[_slot(name)] if name else None) or rgb(value)
        if name and re.fullmatch("[0-9a-fA-F]{2}", tint or shade):
            share = int(tint or shade, 16) / 255
            return lit(colour, share, 1 - share if tint else 0)
        return colour

    def _box(self, content: Element) -> Colour:
        shape = content.getparent().getparent()
        fill = None if shape is None else fill_of(shape.find("{*}spPr"))
        return None if fill is None else self._theme.colour(fill)

    def _is_backed(self, run: Element) -> bool:
        """Whether a floating shape or picture may lie behind it. The file does not say where its lines fall."""
        root = run.getroottree().getroot()
        if root not in self._backed:
            paragraphs = list(root.iter(f"{W}p"))
            anchors = {p for shape in root.xpath(_FLOATING) for p in shape.iterancestors(f"{W}p")}
            near = (paragraphs[max(0, at - REACH) : at + REACH] for at, p in enumerate(paragraphs) if p in anchors)
            self._backed[root] = set(paragraphs) if self._has_backdrop() else {p for each in near for p in each}
        return next(run.iterancestors(f"{W}p"), None) in self._backed[root]

    def _has_backdrop(self) -> bool:
        parts = (
            target for kind, target in self._package.relations(self._main).values() if kind in ("header", "footer")
        )
        shapes = (shape for part in parts for shape in self._package.optional(part).xpath(_FLOATING))
        return any(whole(shape.xpath("string(*[local-name()='extent']/@cy)"), BACKDROP) >= BACKDROP for shape in shapes)


def _slot(name: str) -> str:
    return re.sub("^[a-z]+", lambda word: _SLOTS.get(word[0], word[0]), name)
