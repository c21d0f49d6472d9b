"""Makes an HTML tree what a person would see, as far as its own markup and styles tell: hidden, raised or set apart."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from copy import deepcopy

import lxml.etree
from lxml.html import HtmlElement

from research_agent.documents.formulas import formula
from research_agent.documents.html.stylesheet import Rule, Sheet, Style, declarations, names_in, names_of, tag_in
from research_agent.documents.inline import as_drawn

MAX_SHIFTED_CHARS = 12
_BOX = re.compile(r"block|flex|grid|table-cell|list-item")
_SYMBOL = re.compile(r"""["']?(symbol|wingdings(?: [23])?|webdings)\b(?![ -]\w)""")
_LIFTED = re.compile(r"-(?:[2-6][.\d]*p[tx]|0?\.[2-7]\d*em)")
_SMALL = re.compile(r"smaller|x*-?small|[5-8]\d(?:\.\d+)?%|0?\.[5-8]\d*em")
_PROPERTIES = ("vertical-align", "position", "top", "font-size", "font-family", "display", "list-style-type")
NEVER_TEXT = """title script style noscript noframes noembed template svg iframe object video audio canvas select button
textarea datalist rt rp del s strike""".split()
HIDDEN = "hidden-by-style"  # a tag for what is to go, since removing elements one at a time is quadratic
COOKIE_BANNER = re.compile(r"cookie[-_]?(banner|bar|consent|notice)(?-i:(?![a-z]))", re.IGNORECASE)
MIN_FALLBACK_CHARS = 1000

_NOTHING = re.compile(r"0*\.?0+[a-z%]*|[01]?(\.\d+)?p[xt]|0?\.0\d*(r?em)?")
_FAR_AWAY = re.compile(r"-(\d{4,}|9\d\d)(\.\d+)?[a-z]+|-\d{3,}r?em")
_CLIPPED = re.compile(r"rect\((\s*[01](px)?\s*,?){4}\)|inset\((50|100)%\)|circle\(0\w*\)")
_CLEAR = re.compile(r"transparent|(rgb|hsl)a?\(([^,]*,){3}\s*0\s*\)|#[0-9a-f]{6}00")
_STRIKING = {".line-through", ".text-decoration-line-through", ".strikethrough"}  # in common outside sheets
# A script takes the first off as it starts, and the second is judged by its value.
_PASSING = re.compile(r"cloak|\[hidden")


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


def drop_invisible(root: HtmlElement) -> None:
    """What is left has its styles written into it."""
    _reveal(root)
    sheet, fallbacks = Sheet(root), [deepcopy(fallback) for fallback in root.iter("noscript")]
    styles = _hiding_styles(sheet)  # while each element still has all its siblings
    apply_styles(root, sheet)
    lxml.etree.strip_elements(root, *NEVER_TEXT, with_tail=False)
    for element in root.iterfind("*//*"):
        marks = f"{element.get('class')} {element.get('id')}"
        is_marked = not {"hidden", "aria-hidden", "style"}.isdisjoint(element.keys()) or element.tag == "dialog"
        is_suspect = is_marked or "ookie" in marks or "through" in marks or element in styles
        if is_suspect and _hide(element, styles.get(element, {})):
            element.tag = HIDDEN
    lxml.etree.strip_elements(root, HIDDEN, with_tail=False)
    # Some sites give the article to readers without scripts, and to no one else.
    for fallback in fallbacks:
        lxml.etree.strip_elements(fallback, *NEVER_TEXT, with_tail=False)
    longest = max(fallbacks, key=_size, default=None)
    if longest is not None and _size(longest) > MIN_FALLBACK_CHARS and _size(longest) > _size(root):
        longest.tag, longest.tail = "div", None
        root.append(longest)


def _size(element: HtmlElement) -> int:
    return len("".join(element.text_content().split()))


def _reveal(root: HtmlElement) -> None:
    """Keeps what a person does see, though its markup says otherwise."""
    for button in root.iter("button"):
        if next(button.iterancestors("h2", "h3", "h4", "dt", "p"), None) is not None and len(button.getparent()) < 4:
            button.tag = "span"  # the question of an accordion, or a word in a sentence
    for part in root.xpath("//template[@shadowrootmode] | //div[@hidden][starts-with(@id, 'S:')]"):
        part.tag = "div"  # the second is how React streams a page
        part.attrib.clear()
    for math in root.xpath("//math[not(ancestor::math)]"):  # hidden beside a picture of itself
        text = formula(math)
        math.clear(keep_tail=True)
        math.text = text
        if "math" in math.getparent().get("class", ""):
            math.getparent().attrib.clear()


def _hiding_styles(sheet: Sheet) -> dict[HtmlElement, Style]:
    """What the sheet may hide each element with, less what another rule sets, as for the open one among tabs."""
    suspects = set(sheet.matches(rule for rule in sheet.rules if _is_lasting(rule) and _hides(rule.style)))
    if not suspects:
        return {}
    shown = _shown(rule for rule in sheet.rules if not _hides(rule.style))
    styles = {}
    for element, rules in sheet.matches(sheet.rules, among=suspects).items():
        style: Style = {}
        for rule in rules:
            if not _hides(rule.style):
                style = _without(style, rule.style)
            elif _is_lasting(rule):
                style |= _without(rule.style, {name for key in _keys(element, rule) for name in shown[key]})
        styles[element] = style
    return styles


def _without(style: Style, undone: Container[str]) -> Style:
    return {name: value for name, value in style.items() if name not in undone or _strikes(value)}


def _hides(style: Style) -> bool:
    return _is_out_of_sight(style) or _is_unreadable(style) or any(map(_strikes, style.values()))


def _is_lasting(rule: Rule) -> bool:
    """A rule for a bare tag is often undone."""
    return rule.is_sure and bool(re.search(r"[.#\[:]", rule.selector)) and not _PASSING.search(rule.selector)


def _shown(rules: Iterable[Rule]) -> dict[str, set[str]]:
    """The properties that these rules set, by class, id, attribute or tag. A click or a script may bring any about."""
    shown: dict[str, set[str]] = defaultdict(set)
    for rule in rules:
        *ancestors, subject = rule.steps
        if ancestors and not re.match(r"[\w*]*[.#]", subject):
            shown[tag_in(subject)].update(rule.style)
        for name in names_in(subject):
            shown[name].update(rule.style)
        for name in names_in(" ".join(ancestors)):
            shown[name].update(rule.style.keys() & {"font-size"})
    return shown


def _keys(element: HtmlElement, rule: Rule) -> list[str]:
    """By which another rule may show what this one hides."""
    subject = rule.steps[-1]
    tags = [] if re.search("[.#]", subject) else [element.tag, tag_in(subject)]
    return [*names_of(element), *names_in(subject), *tags]


def _strikes(value: str) -> bool:
    return "line-through" in value


def _hide(element: HtmlElement, from_sheet: Style) -> bool:
    """True if all of it is out of sight, or struck out. Text that is merely unreadable is cleared here."""
    names, inline = names_of(element), declarations(element.get("style", ""))
    style = from_sheet | inline
    if any(map(_strikes, style.values())) or not _STRIKING.isdisjoint(names):
        return True
    is_marked = element.get("hidden", "until-found") != "until-found" or element.get("aria-hidden") == "true"
    if (inline and _is_out_of_sight(inline)) or (element.tag == "dialog" and element.get("open") is None):
        return True
    if is_marked or (style and _is_out_of_sight(style)):
        # A page hides all of itself while it loads, or behind a dialog.
        return next(element.iter("main", "h1"), None) is None or element.tag == "h1"
    if style and _is_unreadable(style):
        _clear_text(element)
    return bool(COOKIE_BANNER.search("".join(names))) and len(element.text_content()) < 600


def _clear_text(element: HtmlElement) -> None:
    """Size and colour are inherited, so a column with a class, or a child with a style, may set them back."""
    element.text = None
    for child in element:
        child.tail = None
        if not (re.search("font|color", child.get("style", "")) or (child.get("class") and child.tag != "span")):
            _clear_text(child)


def _is_out_of_sight(style: Style) -> bool:
    def has(pattern: re.Pattern[str], *names: str) -> bool:
        return any(pattern.fullmatch(style[name]) for name in names if name in style)

    fades_in = any(name.endswith(("transform", "transition", "animation", "animation-name")) for name in style)
    is_boxed = style.get("overflow") in ("hidden", "clip") and not any(name.startswith("padding") for name in style)
    return (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or (has(_NOTHING, "opacity") and not fades_in)
        or has(_FAR_AWAY, "left", "top", "right", "margin-left", "margin-top", "text-indent")
        or has(_CLIPPED, "clip", "clip-path")
        or (is_boxed and has(_NOTHING, "width", "height", "max-width", "max-height"))
        or style.get("transform") == "scale(0)"
    )


def _is_unreadable(style: Style) -> bool:
    size = style.get("font-size") or re.split("[ /]", style.get("font", ""))[0]
    ink, paper = _colour(style.get("color", "")), _colour(style.get("background-color") or style.get("background", ""))
    shows_background = any(name.endswith("background-clip") for name in style)
    return bool(_NOTHING.fullmatch(size) or (ink and not shows_background and (ink == paper or _CLEAR.fullmatch(ink))))


def _colour(value: str) -> str:
    value = {"white": "#fff", "black": "#000", "inherit": "", "unset": "", "initial": ""}.get(value, value)
    if rgb := re.fullmatch(r"rgb\((\d+)[, ]+(\d+)[, ]+(\d+)\)", value):
        return "#" + "".join(f"{int(part[:3]):02x}" for part in rgb.groups())
    return re.sub(r"^#(\w)(\w)(\w)$", r"#\1\1\2\2\3\3", value)
