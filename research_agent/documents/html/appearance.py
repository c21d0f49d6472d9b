"""Writes into an HTML tree what its styles do to its text: raise it, set it apart, number it, or draw it as symbols."""

import re
from collections import defaultdict

from lxml.html import HtmlElement

from research_agent.documents.html.stylesheet import Sheet, Style, declarations
from research_agent.documents.symbols import as_drawn

MAX_SHIFTED_CHARS = 12
_BOX = re.compile(r"block|flex|grid|table-cell|list-item")
_SYMBOL = re.compile(r"""["']?(symbol|wingdings(?: [23])?|webdings)\b(?![ -]\w)""")
_LIFTED = re.compile(r"-(?:[2-6][.\d]*p[tx]|0?\.[2-7]\d*em)")
_SMALL = re.compile(r"smaller|x*-?small|[5-8]\d(?:\.\d+)?%|0?\.[5-8]\d*em")
_PROPERTIES = ("vertical-align", "position", "top", "font-size", "font-family", "display", "list-style-type")


def apply_styles(root: HtmlElement, sheet: Sheet) -> None:
    inline = set(root.iter("span", "font", "a", "small"))
    styles = _styles(root, sheet, {*inline, *root.iter("ol")})
    for element, style in styles.items():
        if element.tag == "ol":
            if "none" not in style.get("list-style-type", "none"):  # then a counter may draw the numbers
                element.set("style", f"list-style: {style['list-style-type']}")
        elif element in inline and (tag := _shift(style)) and len(element.text_content()) <= MAX_SHIFTED_CHARS:
            _move(element, tag)
        elif element in inline and _BOX.fullmatch(style.get("display", "")):
            _set_apart(element)
        if _lays_out(style):
            for child in element:
                _set_apart(child)
        if font := _SYMBOL.match(style.get("font-family", "")):
            _draw(element, font[1])
    for element in root.xpath("//font[@face]"):
        if font := _SYMBOL.match(element.get("face").lower()):
            _draw(element, font[1])


def _styles(root: HtmlElement, sheet: Sheet, wanted: set[HtmlElement]) -> dict[HtmlElement, Style]:
    """Of the wanted elements, and of any that lays its children out."""
    rules = [rule for rule in sheet.rules if rule.is_sure and _own(rule.style)]
    holders = sheet.matches(rule for rule in rules if _lays_out(rule.style))
    styles: dict[HtmlElement, Style] = defaultdict(dict)
    for element, own in (holders | sheet.matches(rules, among=wanted)).items():
        for rule in own:
            styles[element].update(_own(rule.style))
    for element in root.xpath("//*[@style]"):
        if element in wanted or "display" in element.get("style"):
            styles[element].update(_own(declarations(element.get("style"))))
    return styles


def _lays_out(style: Style) -> bool:
    return style.get("display", "").endswith(("flex", "grid"))


def _own(style: Style) -> Style:
    own = {name: style[name] for name in _PROPERTIES if name in style}
    return {"list-style-type": style["list-style"]} | own if "list-style" in style else own


def _shift(style: Style) -> str:
    align = style.get("vertical-align", "")
    is_lifted = style.get("position") == "relative" and _LIFTED.fullmatch(style.get("top", ""))
    is_at_top = align in ("top", "text-top") and _SMALL.fullmatch(style.get("font-size", ""))
    return "sup" if align == "super" or is_lifted or is_at_top else "sub" if align == "sub" else ""


def _move(element: HtmlElement, tag: str) -> None:
    if element.getparent().tag == tag:
        return
    if element.tag != "a":
        element.tag = tag
        return
    inner = element.makeelement(tag)
    inner.text, element.text, inner[:] = element.text, None, list(element)
    element.append(inner)


def _set_apart(element: HtmlElement) -> None:
    if next(element.iterancestors("pre"), None) is None:
        element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"


def _draw(element: HtmlElement, font: str) -> None:
    """In the Symbol font, "m" stands for μ. A sign such as ± or • is more often meant as it is written."""

    def drawn(text: str | None) -> str:
        return re.sub("[A-Za-z£³´»¹\uf020-\uf0ff]", lambda sign: as_drawn(sign[0], font), text or "")

    for each in [element, *(inner for inner in element.iterdescendants() if not _has_font(inner, element))]:
        each.text = drawn(each.text)
        for child in each:
            child.tail = drawn(child.tail)


def _has_font(inner: HtmlElement, outer: HtmlElement) -> bool:
    while inner is not outer and not (inner.get("face") or inner.get("class") or "font" in inner.get("style", "")):
        inner = inner.getparent()
    return inner is not outer
