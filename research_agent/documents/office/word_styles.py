"""A Word document's styles, and the numbers that it puts before clauses, list items and notes."""

import re
from collections import Counter
from typing import NamedTuple

from research_agent.documents.counters import counted
from research_agent.documents.office.package import Element, Properties, is_on, local, whole

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NUMBER_STYLES = {
    "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01", "ordinal": "1st",
    "russianLower": "а", "russianUpper": "А", "decimalEnclosedCircle": "①", "decimalEnclosedCircleChinese": "①",
    "ideographTraditional": "甲", "ganada": "가", "chicago": "*", "chineseCounting": "一", "japaneseCounting": "一",
    "chineseCountingThousand": "一", "taiwaneseCounting": "一", "taiwaneseCountingThousand": "一",
}  # fmt: skip
_INK, _FILL = ("val", "themeColor", "themeTint", "themeShade"), ("fill", "themeFill", "themeFillTint", "themeFillShade")
UNREAD_LOOKS = ("vanish", "strike", "dstrike")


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
        elif name != "rFonts":
            found[name] = child.get(f"{W}val", "1")
        else:
            fonts = {"font": child.get(f"{W}ascii") or child.get(f"{W}asciiTheme"), "otherFont": child.get(f"{W}hAnsi")}
            found |= {key: font for key, font in fonts.items() if font}
    return found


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


class Label(NamedTuple):
    text: str  # empty for a bullet
    level: int


class Numbering:
    """Lists that share a definition share its counters, unless one says that it starts anew."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get(f"{W}numId"): each for each in root.iterfind(f"{W}num")}
        self._definitions = {each.get(f"{W}abstractNumId"): each for each in root.iterfind(f"{W}abstractNum")}
        self._levels: dict[str, tuple[str, dict[int, Properties]]] = {}
        self._counts: dict[str, dict[int, int]] = {}
        self._started: set[tuple[str, int]] = set()

    def next(self, paragraph: Properties) -> Label | None:
        """Counts the paragraph, if it is in a list."""
        name = paragraph.get("numId", "0")
        if name == "0" or name not in self._lists:
            return None
        if name not in self._levels:
            self._levels[name] = self._define(name)
        definition, levels = self._levels[name]
        styled = (at for at, level in levels.items() if level.get("pStyle", "") == paragraph.get("pStyle"))
        at = whole(paragraph.get("ilvl"), next(styled, 0))
        if at not in levels:
            return None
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

        return Label("" if level.get("numFmt") == "bullet" else re.sub(r"%(\d)", number, level.get("lvlText", "")), at)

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
