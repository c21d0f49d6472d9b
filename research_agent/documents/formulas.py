"""A formula in MathML or Office's OMML on one line, as in (a+b)/2 and 10^6."""

import re

from lxml.html import HtmlElement

from research_agent.documents.office.package import Element, local
from research_agent.documents.office.word_styles import W, is_unread, properties

_JOINTS = {"msup": "^", "msub": "_", "msubsup": "_^", "mover": "^", "munder": "_", "munderover": "_^", "mfrac": "/"}
M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def formula(math: HtmlElement) -> str:
    """As its author typed it, if the page says."""
    source = math.get("alttext") or math.findtext(".//annotation") or _written(math)
    return re.sub(r"^\{\\displaystyle (.*)\}$", r"\1", source)


def _written(element: HtmlElement) -> str:
    parts = [_written(child) for child in element]
    joints = _JOINTS.get(element.tag, "")
    if joints and len(parts) == len(joints) + 1:
        return "".join(joint + bracketed(part) for joint, part in zip(["", *joints], parts, strict=True))
    if element.tag == "mroot" and len(parts) == 2:
        return f"root({parts[1]}, {parts[0]})"
    text = " ".join(filter(None, [(element.text or "").strip(), *parts]))
    return f"√({text})" if element.tag == "msqrt" else text


def bracketed(text: str) -> str:
    return text if re.fullmatch(r"[-−]?[\d.]+|\w|\([^()]*\)", text.strip()) else f"({text.strip()})"


def equation(element: Element) -> str:
    def part(name: str) -> str:
        return "".join(map(equation, element.iterfind(f"{M}{name}")))

    def script(mark: str, name: str) -> str:
        return f"{mark}{bracketed(text)}" if (text := part(name)) else ""

    def setting(name: str, default: str) -> str:
        found = element.find(f"*/{M}{name}")
        return default if found is None else str(found.get(f"{M}val", ""))

    match local(element):
        case "t":
            return element.text or ""
        case "del" | "moveFrom":
            return ""
        case "r" if is_unread(properties(element.find(f"{W}rPr"))):
            return ""
        case "f":
            bar = " over " if setting("type", "") == "noBar" else "/"
            fraction = f"{bracketed(part('num'))}{bar}{bracketed(part('den'))}"
            return f"({fraction})" if _touches(element) else fraction
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + script("_", "sub") + script("^", "sup") + (" " if _touches(element) else "")
        case "sPre":
            return f"{script('_', 'sub')}{script('^', 'sup')} {part('e')}"
        case "rad":
            return f"root({part('deg')}, {part('e')})" if part("deg") else f"√({part('e')})"
        case "d":
            inner = setting("sepChr", "|").join(map(equation, element.iterfind(f"{M}e")))
            return f"{setting('begChr', '(')}{inner}{setting('endChr', ')')}"
        case "nary":
            return f"{setting('chr', '∫')}{script('_', 'sub')}{script('^', 'sup')} {part('e')}"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "limLow" | "limUpp":
            return part("e") + script("_" if local(element) == "limLow" else "^", "lim")
        case "acc" | "bar":
            return part("e") + setting("chr", "\u0302" if local(element) == "acc" else "\u0304")
        case "m" | "eqArr" | "mr" | "oMathPara":
            gap = ", " if local(element) == "mr" else "; "
            return gap.join(filter(None, map(equation, element)))
    return "".join(map(equation, element))


def _touches(element: Element) -> bool:
    """Whether a digit or a letter stands beside it, so that 2 and 1/2 would read as 21/2."""
    neighbours = element.getprevious(), element.getnext()
    before, after = ("" if each is None else "".join(each.itertext()) for each in neighbours)
    return after[:1].isalnum() or (before[-1:].isalnum() and local(element) == "f")
