"""The rules of a page's own style sheets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml.html import HtmlElement

Style = dict[str, str]
_MATTERS = re.compile(
    r"display|visibility|opacity|font|left|top|right|indent|overflow|clip|color|scale|decor|vertical|list-", re.I
)
_ALWAYS = re.compile(r"\s*(@layer\b[^{]*|@media\s+(only\s+)?(screen|all)\s*(,[^{]*)?)", re.I)


class Rule(NamedTuple):
    selector: str
    style: Style
    is_sure: bool  # and not for some windows or for print only


def declarations(text: str) -> Style:
    """Empty if none of them can change what is read."""
    if not _MATTERS.search(text):
        return {}
    pairs = (part.partition(":") for part in _uncommented(text).lower().replace("!important", "").split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def rules(root: HtmlElement) -> Iterator[Rule]:
    texts = (
        f"@media {style.get('media') or 'all'} {{{re.sub('<!--|-->', '', style.text)}}}"
        for style in root.xpath("//style[text()][not(ancestor::noscript)]")
    )
    around: list[bool] = []  # for each open bracket, whether what it holds always applies
    for rule in _uncommented("".join(texts)).split("}"):
        *heads, body = rule.split("{")
        heads = [head.rpartition(";")[2] for head in heads]
        for head in heads:
            around.append(all(around[-1:]) and bool(_ALWAYS.fullmatch(head)))
        if heads and (style := declarations(body)):
            yield from (Rule(selector, style, all(around[-2:-1])) for selector in heads[-1].split(","))
        del around[-1:]


def _uncommented(css: str) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", css)
