"""A MathML formula on one line, as in (a+b)/2 and 10^6."""

import re

from lxml.html import HtmlElement

_JOINTS = {"msup": "^", "msub": "_", "msubsup": "_^", "mover": "^", "munder": "_", "munderover": "_^", "mfrac": "/"}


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
