"""A page's own style sheets: their rules, and the elements that each selects."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from lxml.html import HtmlElement

Style = dict[str, str]
# Past these two, only the rules for a single class, id or tag are followed, which takes linear time.
MAX_CHARS = 500_000  # of the rules that bear on the page
MAX_MATCHES = 500_000  # tries of a selector on an element
# Each step of a selector multiplies the time to try it by the element's depth.
MAX_STEPS, MAX_DEEP_STEPS, DEEP = 5, 2, 64
_MATTERS = re.compile(
    r"(?<![\w-])(?:display|visibility|opacity|font(?:-size|-family)?|(?:margin-)?(?:left|top)|right|(?:max-)?height"
    r"|overflow|clip(?:-path)?|color|transform|[\w-]*text-(?:indent|decoration)[\w-]*|vertical-align|list-style[\w-]*)"
    r"\s*[:/]",
    re.IGNORECASE,
)
_ALWAYS = re.compile(r"layer\b.*|media\s+(only\s+)?(screen|all)\s*(,.*)?", re.I | re.S)
# One with no comment, no rule inside it, and no bracket in a string.
_PLAIN_RULE = re.compile(r"""(?:^|(?<=[{}]))([^{};@&/]*+)\{((?:[^{}"'*]++|"[^{}"]*"|'[^{}']*')*+)\}""")
_SINGLE = re.compile(r"[.#]?(?:[\w-]|\\.)++")
_COMMENT_OR_STRING = re.compile(r"""/\*.*?(?:\*/|\Z)|("(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)""", re.S)
_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")  # XHTML puts it around a sheet
_NAME = re.compile(r"[.#](?:[\w-]|\\.)+|\[[\w-]+")
_STEP = re.compile(r"(?:\\.|\([^()]*\)|[^\s>+~])+")
_ATTRIBUTE_VALUE = re.compile(r"(?<!\\)[~|^$*]?=[^\]=]*")
# A state such as :hover or :not(.loaded) changes while the page is read. :has and ~ take quadratic time.
_NOT_FOLLOWED = re.compile(r"(?<!\\)(?:~|:(?!(?:first|last|only|nth)-child|root|is\(|where\())| of ")


class Rule(NamedTuple):
    selector: str
    steps: list[str]  # the selector's parts, from the outermost to its subject, without the values of attributes
    style: Style
    is_sure: bool  # and not for some windows or for print only


def names_in(selector: str) -> list[str]:
    """Such as ".old", "#price" and "[data-x"."""
    return [name.replace("\\", "") for name in _NAME.findall(selector)]


def names_of(element: HtmlElement) -> list[str]:
    return [f".{name}" for name in element.get("class", "").split()] + [f"#{element.get('id', '')}"]


def tag_in(step: str) -> str:
    return re.split(r"[^\w-]", step)[0].lower() or "*"


@functools.lru_cache(1024)
def declarations(text: str) -> Style:
    """Of a style attribute. Empty if none of them can change what is read."""
    with contextlib.suppress(RecursionError, ValueError):
        return _style(tinycss2.parse_blocks_contents(text, skip_comments=True)) if _MATTERS.search(text) else {}
    return {}


class Sheet:
    def __init__(self, root: HtmlElement) -> None:
        self.rules: list[Rule] = []
        self._named: dict[str, set[HtmlElement]] = defaultdict(set)
        self._wrappers = {root: cssselect2.ElementWrapper.from_html_root(root)}
        sheets = root.xpath("//style[text()][not(ancestor::noscript)]")
        for element in root.iter() if sheets else ():
            for name in ("*", element.tag, *names_of(element), *(f"[{name}" for name in element.attrib)):
                self._named[name].add(element)
        texts = [_PLAIN_RULE.sub(self._if_it_bears, _CDATA.sub("", sheet.text)) for sheet in sheets]
        media = (f"media {sheet.get('media') or 'all'}" for sheet in sheets)
        sources = list(zip(texts, map(_is_always, media), strict=True))
        if sum(map(len, texts)) <= MAX_CHARS:
            with contextlib.suppress(RecursionError, ValueError):  # from endless brackets or digits
                parsed = ((tinycss2.parse_stylesheet(text, skip_comments=True), is_sure) for text, is_sure in sources)
                self.rules = [rule for nodes, is_sure in parsed for rule in _rules(nodes, [], is_sure)]
                return
        self.rules = _merged(rule for source in sources for rule in _skimmed(*source) if self._has(rule.selector))

    def matches(self, rules: Iterable[Rule], among: set[HtmlElement] | None = None) -> dict[HtmlElement, list[Rule]]:
        """The rules that select each element. The one that weighs most comes last."""
        rules, tries, count = list(rules), [], 0
        for attempt in self._tries(rules, among):
            tries.append(attempt)
            if (count := count + len(attempt[2])) > MAX_MATCHES:
                tries = list(self._tries(_merged(rule for rule in rules if _SINGLE.fullmatch(rule.selector)), among))
                break
        found = defaultdict(list)
        for selector, rule, elements in sorted(tries, key=lambda each: each[0].specificity):
            for each in map(self._wrapped, elements):
                if (len(rule.steps) <= MAX_DEEP_STEPS or len(each.ancestors) < DEEP) and selector.test(each):
                    found[each.etree_element].append(rule)
        return found

    def _has(self, name: str) -> bool:
        return (name.replace("\\", "") if name[0] in ".#" else name.lower()) in self._named

    def _tries(self, rules: list[Rule], among: set[HtmlElement] | None) -> Iterator[tuple[Any, Rule, set[HtmlElement]]]:
        for rule in rules:
            if (elements := self._candidates(rule, among)) and (selector := _compiled(rule.selector)):
                yield selector, rule, elements

    def _if_it_bears(self, rule: re.Match[str]) -> str:
        """Most rules are for a site's other pages, and tinycss2 would take far longer to find that out."""
        if not _MATTERS.search(rule[2]):
            return ""
        subjects = (selector.strip().rpartition(" ")[2] for selector in rule[1].split(","))
        is_for_tags = any("." not in subject and "#" not in subject for subject in subjects)
        return rule[0] if is_for_tags or any(name in self._named for name in names_in(rule[1])) else ""

    def _candidates(self, rule: Rule, among: set[HtmlElement] | None) -> set[HtmlElement]:
        whole, subject = " ".join(rule.steps), rule.steps[-1]
        wanted = [*map(tag_in, rule.steps), *names_in(whole)]
        if len(rule.steps) > MAX_STEPS or _NOT_FOLLOWED.search(whole) or not all(map(self._named.get, wanted)):
            return set()
        rarest = min((self._named[name] for name in (tag_in(subject), *names_in(subject))), key=len)
        return rarest if among is None else rarest & among

    def _wrapped(self, element: HtmlElement) -> Any:
        if element not in self._wrappers:
            self._wrappers |= {child.etree_element: child for child in self._wrapped(element.getparent())}
        return self._wrappers[element]


@functools.lru_cache(1024)
def _compiled(selector: str) -> Any:
    with contextlib.suppress(Exception):  # cssselect2 has several kinds of error for what it cannot follow
        return cssselect2.compile_selector_list(selector)[0]


def _is_always(condition: str) -> bool:
    return bool(_ALWAYS.fullmatch(condition))


def _merged(rules: Iterable[Rule]) -> list[Rule]:
    """One for each selector, however often a sheet repeats it."""
    styles: dict[tuple[str, bool], Style] = defaultdict(dict)
    for rule in rules:
        styles[rule.selector, rule.is_sure].update(rule.style)
    return [Rule(selector, [selector], style, is_sure) for (selector, is_sure), style in styles.items()]


def _skimmed(text: str, is_sure: bool) -> Iterator[Rule]:
    """The rules for a single name, found by their braces alone. Any other may show again what it names."""
    text = _COMMENT_OR_STRING.sub(lambda found: re.sub("[{};]", "", found[1] or ""), text)
    blocks = [("", is_sure)]  # the selectors of those that are open
    for piece in re.finditer(r"([^{}]*+)(\{|\}|\Z)", text):
        body, _, prelude = piece[1].rpartition(";") if piece[2] == "{" else (piece[1], "", "")
        selectors, is_sure = blocks[-1]
        if _MATTERS.search(body):
            stated = (each.partition(":") for each in body.lower().split(";"))
            style = {name.strip(): value.partition("!")[0].strip() for name, _, value in stated}
            for selector in map(str.strip, selectors.split(",")):
                yield from _reduced(selector, style, is_sure)
        if piece[2] != "{":
            del blocks[max(1, len(blocks) - 1) :]
        elif (prelude := prelude.strip()).startswith("@"):
            blocks.append(("", is_sure and _is_always(prelude[1:])))
        else:
            blocks.append((prelude, is_sure and not selectors))


def _reduced(selector: str, style: Style, is_sure: bool) -> Iterator[Rule]:
    if is_sure and _SINGLE.fullmatch(selector):
        yield Rule(selector, [selector], style, True)
        return
    undone = {name: "unset" for name, value in style.items() if value not in ("none", "hidden")}
    for name in _NAME.findall(selector if "font-size" in style else selector.rpartition(" ")[2]):
        yield Rule(name, [name], undone, False)


def _rules(nodes: list[Any], selectors: list[str], is_sure: bool) -> Iterator[Rule]:
    """`selectors` are those of the rule that holds these nodes."""
    if style := _style(nodes):
        stepped = ((each, _STEP.findall(_ATTRIBUTE_VALUE.sub("", each))) for each in selectors)
        yield from (Rule(selector, steps, style, is_sure) for selector, steps in stepped if steps)
    for node in nodes:
        if node.type == "at-rule" and node.content:
            always = _is_always(f"{node.at_keyword} {tinycss2.serialize(node.prelude)}")
            yield from _rules(tinycss2.parse_blocks_contents(node.content), selectors, is_sure and always)
        elif node.type == "qualified-rule":
            own = "".join("\0" if token == "," else token.serialize() for token in node.prelude)
            inner = [each.strip() for each in own.split("\0")] + (selectors if "&" in own else [])
            yield from _rules(tinycss2.parse_blocks_contents(node.content), inner, is_sure and not selectors)


def _style(nodes: list[Any]) -> Style:
    stated = (node for node in nodes if node.type == "declaration")
    return {node.lower_name: tinycss2.serialize(node.value).strip().lower() for node in stated}
