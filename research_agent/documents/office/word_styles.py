"""A Word document's styles, the text that they make unreadable, and the numbers before clauses, items and notes."""

import functools
import re
from collections import Counter

from research_agent.documents.counters import counted
from research_agent.documents.office.colours import WHITE, Colour, Theme, blends, fill_of, is_tiny, lit, rgb
from research_agent.documents.office.package import Element, Package, Properties, is_on, local, whole

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NUMBER_STYLES = {
    "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01", "ordinal": "1st",
    "russianLower": "а", "russianUpper": "А", "decimalEnclosedCircle": "①", "decimalEnclosedCircleChinese": "①",
    "ideographTraditional": "甲", "ganada": "가", "chicago": "*", "chineseCounting": "一", "japaneseCounting": "一",
    "chineseCountingThousand": "一", "taiwaneseCounting": "一", "taiwaneseCountingThousand": "一",
}  # fmt: skip
_INK, _FILL = ("val", "themeColor", "themeTint", "themeShade"), ("fill", "themeFill", "themeFillTint", "themeFillShade")
REACH = 25  # paragraphs on each side of its anchor, that a floating shape may lie behind
MIN_WIDTH = 10  # percent of a letter's own
BACKDROP = 5 * 360_000  # a shape in a header that is taller than 5 cm reaches behind the body
_SLOTS = {"background": "bg", "text": "tx", "light": "lt", "dark": "dk"}
_EFFECTS = ("outline", "shadow", "emboss", "imprint", "textOutline", "textFill", "glow")  # these show white letters
_FLOATING = (
    ".//*[local-name()='anchor'][*[local-name()='wrapNone']]"
    " | .//*[contains(@style, 'position:absolute')][not(*[local-name()='textpath'])]"
)


def properties(element: Element | None) -> Properties:
    """The value of each child, by its name. One that is only present, as <w:b/> is, has "1"."""
    found: Properties = {}
    for child in () if element is None else element:
        name = local(child)
        if name == "numPr":
            found |= properties(child)
        elif name == "color":
            found[name] = "/".join(child.get(f"{W}{key}", "") for key in _INK)
        elif name == "shd":
            found["runShade" if local(child.getparent()) == "rPr" else "shade"] = _shade(child)
        elif name == "rFonts":
            fonts = {"font": child.get(f"{W}ascii") or child.get(f"{W}asciiTheme"), "otherFont": child.get(f"{W}hAnsi")}
            found |= {key: font for key, font in fonts.items() if font}
        else:
            found[name] = child.get(f"{W}val", "1")
    return found


def is_unread(look: Properties) -> bool:
    return any(is_on(look.get(name)) for name in ("vanish", "strike", "dstrike"))


def _shade(shading: Element) -> str:
    """Its colour, theme colour, tint and shade, as text has them. Empty if it is clear."""
    if (pattern := shading.get(f"{W}val", "clear")) != "clear":
        return {"nil": "", "solid": str(shading.get(f"{W}color", "auto"))}.get(pattern, "pattern")
    stated = "/".join(shading.get(f"{W}{key}", "") for key in _FILL)
    return stated if stated.removeprefix("auto").strip("/") else ""


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get(f"{W}styleId"): style for style in root.iterfind(f"{W}style")}
        self._known: dict[str | None, Properties] = {None: {}}
        self.defaults = properties(root.find(f"{W}docDefaults/*/{W}rPr"))
        usual = (each for each in root.iterfind(f"{W}style[@{W}type='paragraph']") if is_on(each.get(f"{W}default")))
        self.defaults |= self[next((each.get(f"{W}styleId") for each in usual), None)]

    def __getitem__(self, name: str | None) -> Properties:
        """Its paragraph and character properties, with those that it inherits."""
        if name not in self._known:
            self._known[name] = {}  # so that a circle of styles ends
            if (style := self._styles.get(name)) is not None:
                own = properties(style)
                found = self[own.get("basedOn")] | properties(style.find(f"{W}pPr")) | properties(style.find(f"{W}rPr"))
                if style.find(f"{W}tblStylePr[@{W}type='firstRow']/*/*") is not None:
                    found["firstRow"] = "1"
                if style.get(f"{W}type") == "table" and any(map(_shade, style.iter(f"{W}shd"))):
                    found["shadesCells"] = "1"
                self._known[name] = found | {"name": own.get("name", "").lower()}
        return self._known[name]


class Numbering:
    """Lists that share a definition share its counters, unless one says that it starts anew."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get(f"{W}numId"): each for each in root.iterfind(f"{W}num")}
        self._definitions = {each.get(f"{W}abstractNumId"): each for each in root.iterfind(f"{W}abstractNum")}
        self._levels = functools.cache(self._define)
        self._counts: dict[str, dict[int, int]] = {}
        self._started: set[tuple[str, int]] = set()

    def next(self, paragraph: Properties) -> Properties:
        """Counts a paragraph that is in a list, and gives its "label", which is empty for a bullet, and "level"."""
        name = paragraph.get("numId", "0")
        if name == "0" or name not in self._lists:
            return {}
        definition, levels = self._levels(name)
        styled = (at for at, level in levels.items() if level.get("pStyle", "") == paragraph.get("pStyle"))
        at = whole(paragraph.get("ilvl"), next(styled, 0))
        if at not in levels:
            return {}
        counts, level = self._counts.setdefault(definition, {}), levels[at]
        if "startOverride" in level and (name, at) not in self._started:
            self._started.add((name, at))
            counts.pop(at, None)
        counts[at] = counts[at] + 1 if at in counts else _start(level)
        for other, rule in levels.items():
            if other < at:
                counts.setdefault(other, _start(rule))
            elif other > at and at < whole(rule.get("lvlRestart"), other):
                counts.pop(other, None)

        def number(place: re.Match[str]) -> str:
            style = levels.get(int(place[1]) - 1, {}).get("numFmt", "")
            style = "" if is_on(level.get("isLgl")) and style != "decimalZero" else style
            return "" if style == "none" else counted(counts.get(int(place[1]) - 1, 1), _NUMBER_STYLES.get(style, "1"))

        label = "" if level.get("numFmt") == "bullet" else re.sub(r"%(\d)", number, level.get("lvlText", ""))
        return {"label": label, "level": str(at)}

    def _define(self, name: str) -> tuple[str, dict[int, Properties]]:
        definition = properties(self._lists[name]).get("abstractNumId", "")
        linked = self._styles[properties(self._definitions.get(definition)).get("numStyleLink")].get("numId")
        definition = properties(self._lists.get(linked)).get("abstractNumId", definition)
        levels: dict[int, Properties] = {}
        for source in (self._definitions.get(definition), self._lists[name]):
            for level in () if source is None else source.iter(f"{W}lvl", f"{W}lvlOverride"):
                levels.setdefault(whole(level.get(f"{W}ilvl")), {}).update(properties(level))
        return definition, levels


class NoteLabels:
    def __init__(self, root: Element, settings: Element) -> None:
        self._settings = settings
        self._counts: Counter[str] = Counter()
        # From the one that is being read on. A section's settings stand at its end.
        self._sections = [each for each in root.iter(f"{W}sectPr") if local(each.getparent()) != "sectPrChange"]

    def next(self, kind: str, reference: Element) -> str:
        if is_on(reference.get(f"{W}customMarkFollows")):
            mark = reference.getnext()
            if mark is None or not mark.text:
                return "*"
            label, mark.text = mark.text.strip()[:12], ""
            return str(label)
        rule = self._rule(kind)
        self._counts[kind] += 1
        style = rule.get("numFmt", "lowerRoman" if kind == "endnote" else "")
        return counted(self._counts[kind] + whole(rule.get("numStart"), 1) - 1, _NUMBER_STYLES.get(style, "1"))

    def end_section(self) -> None:
        del self._sections[:1]
        for kind in ("footnote", "endnote"):
            if self._rule(kind).get("numRestart") == "eachSect":
                self._counts[kind] = 0

    def _rule(self, kind: str) -> Properties:
        own = self._sections[0].find(f"{W}{kind}Pr") if self._sections else None
        return properties(self._settings.find(f"{W}{kind}Pr")) | properties(own)


def _start(level: Properties) -> int:
    return whole(level.get("startOverride") or level.get("start"))


class Sight:
    """Finds the text that is too small to read, or has the colour of what lies behind it."""

    def __init__(self, package: Package, main: str, root: Element, styles: Styles, settings: Element) -> None:
        self._package, self._main, self._styles = package, main, styles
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
        style = {} if table is None else self._styles[properties(table.find(f"{W}tblPr")).get("tblStyle")]
        look = self._styles.defaults | style | look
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
            if "shadesCells" in self._styles[own.get("tblStyle")]:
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
        return None if shape is None else self._theme.colour(fill_of(shape.find("{*}spPr")))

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
        relations = self._package.relations(self._main).values()
        parts = (target for kind, target in relations if kind in ("header", "footer"))
        shapes = (shape for part in parts for shape in self._package.optional(part).xpath(_FLOATING))
        return any(whole(shape.xpath("string(*[local-name()='extent']/@cy)"), BACKDROP) >= BACKDROP for shape in shapes)


def _slot(name: str) -> str:
    return re.sub("^[a-z]+", lambda word: _SLOTS.get(word[0], word[0]), name)
