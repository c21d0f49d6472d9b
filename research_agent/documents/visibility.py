"""Removes from an HTML tree what a person would not see, as far as its own markup and styles tell."""

import re
from collections import defaultdict

import lxml.etree
from lxml.html import HtmlElement

NEVER_TEXT = "title script style noscript template svg iframe object select button textarea datalist rt rp".split()
COOKIE_BANNER = re.compile(r"cookie[-_]?(banner|bar|consent|notice)", re.IGNORECASE)
MIN_FALLBACK_CHARS = 1000

_NOTHING = re.compile(r"0*\.?0+[a-z%]*|[01]?(\.\d+)?p[xt]|0?\.0\d*(r?em)?")
_FAR_AWAY = re.compile(r"-(\d{4,}|9\d\d)(\.\d+)?[a-z]+|-\d{3,}r?em")
_CLIPPED = re.compile(r"rect\((\s*[01](px)?\s*,?){4}\)|inset\((50|100)%\)|circle\(0\w*\)")
_CLEAR = re.compile(r"transparent|(rgb|hsl)a?\(([^,]*,){3}\s*0\s*\)|#[0-9a-f]{6}00")
_SIMPLE_SELECTOR = re.compile(r"([a-z][a-z0-9]*)?([.#][\w-]+)")
_MAY_HIDE = re.compile(r"display|visibility|opacity|font|left|top|right|indent|overflow|clip|color|scale", re.I)

Style = dict[str, str]


def drop_invisible(root: HtmlElement) -> None:
    for button in root.xpath("//*[self::h2 or self::h3 or self::h4 or self::dt]//button"):
        button.tag = "span"  # the question of an accordion
    rules = _stylesheet(root)
    fallbacks = list(root.iter("noscript"))
    for fallback in fallbacks:
        fallback.drop_tree()
    lxml.etree.strip_elements(root, *NEVER_TEXT, with_tail=False)
    names = {_name(selector)[1:] for selector in rules}
    for element in list(root.iterfind("*//*")):
        marks = f"{element.get('class')} {element.get('id')}"
        is_marked = not {"hidden", "aria-hidden", "style"}.isdisjoint(element.keys())
        if is_marked or "ookie" in marks or not names.isdisjoint(marks.split()):
            _hide(element, rules)
    # Some sites give the article to readers without scripts, and to no one else.
    for fallback in fallbacks:
        lxml.etree.strip_elements(fallback, *NEVER_TEXT, with_tail=False)
        size = len("".join(fallback.text_content().split()))
        if size > MIN_FALLBACK_CHARS and size > len("".join(root.text_content().split())):
            fallback.tag, fallback.tail = "div", None
            root.append(fallback)


def _hide(element: HtmlElement, rules: dict[str, Style]) -> None:
    names = [f".{name}" for name in element.get("class", "").split()] + [f"#{element.get('id', '')}"]
    sheet = [rules[key] for name in names for key in (name, f"{element.tag}{name}") if key in rules]
    inline = _declarations(element.get("style", ""))
    style = {name: value for layer in (*sheet, inline) for name, value in layer.items()}
    is_marked = element.get("hidden", "until-found") != "until-found" or element.get("aria-hidden") == "true"
    if style and _is_out_of_sight(inline):
        element.drop_tree()
    elif is_marked or (style and _is_out_of_sight(style)):
        # A page hides all of itself while it loads, or behind a dialog.
        if element.tag != "main" and not element.xpath(".//main | .//h1"):
            element.drop_tree()
    elif style and _is_unreadable(style):
        _clear_text(element)
    elif COOKIE_BANNER.search("".join(names)) and len(element.text_content()) < 600:
        element.drop_tree()


def _clear_text(element: HtmlElement) -> None:
    """Size and colour are inherited, so a child with a style of its own may set them back."""
    element.text = None
    for child in element:
        child.tail = None
        if not (child.get("class") or child.get("style")):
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
    return re.sub(r"^#(\w)(\w)(\w)$", r"#\1\1\2\2\3\3", value)


def _declarations(text: str) -> Style:
    if not _MAY_HIDE.search(text):
        return {}
    pairs = (part.partition(":") for part in _uncommented(text).lower().replace("!important", "").split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def _uncommented(css: str) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", css)


def _stylesheet(root: HtmlElement) -> dict[str, Style]:
    """The page's own rules that hide by one class or id. One that another rule may undo, as for a tab, is left out."""
    sheets = (sheet.text or "" for sheet in root.xpath("//style[not(ancestor::noscript or @media='print')]"))
    hiding: dict[str, Style] = {}
    set_elsewhere: dict[str, set[str]] = defaultdict(set)
    depth = 0
    for rule in _uncommented("".join(sheets)).split("}"):
        *heads, body = rule.split("{")
        depth += len(heads)
        if heads and (style := _declarations(body)):
            hides = _is_out_of_sight(style) or _is_unreadable(style)
            for selector in heads[-1].rpartition(";")[2].split(","):
                if not hides:
                    for name in re.findall(r"[.#][\w-]+", "".join(selector.split()[-1:])):
                        set_elsewhere[name].update(style)
                elif depth == 1 and _SIMPLE_SELECTOR.fullmatch(selector.strip()):  # not inside @media
                    hiding[selector.strip()] = style
        depth = max(0, depth - 1)
    return {
        selector: {name: value for name, value in style.items() if name not in set_elsewhere[_name(selector)]}
        for selector, style in hiding.items()
    }


def _name(selector: str) -> str:
    return selector.lstrip("abcdefghijklmnopqrstuvwxyz0123456789")
