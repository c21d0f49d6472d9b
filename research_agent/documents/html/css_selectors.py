"""The CSS selectors that are followed: tags, classes and ids, joined by a space or by ">"."""

import functools
import re
from collections import defaultdict
from typing import NamedTuple

from lxml.html import HtmlElement

MAX_STEPS = 5
_COMPOUND = re.compile(r"(?:[a-z][a-z0-9]*)?(?:[.#][\w-]+)*")


class Step(NamedTuple):
    names: tuple[str, ...]  # such as "p", ".old" and "#price"
    is_child: bool  # of the step before it, and not just any descendant


Selector = tuple[Step, ...]


def parse(text: str) -> Selector:
    """Empty unless it is understood."""
    steps = []
    for joint, compound in re.findall(r"(>?)\s*([^\s>]+)", text):
        if not _COMPOUND.fullmatch(compound):
            return ()
        steps.append(Step(tuple(re.findall(r"[.#]?[\w-]+", compound)), bool(joint)))
    return tuple(steps) if len(steps) <= MAX_STEPS else ()


def specificity(selector: Selector) -> tuple[int, int, int]:
    """How many ids, classes and tags it names."""
    marks = [name[0] for step in selector for name in step.names]
    return marks.count("#"), marks.count("."), sum(map(str.isalpha, marks))


def names_of(element: HtmlElement) -> list[str]:
    return [f".{name}" for name in element.get("class", "").split()] + [f"#{element.get('id', '')}"]


class Elements:
    """A page's elements, by what selects them. The work is done on sets, since a sheet may have thousands of rules."""

    def __init__(self, root: HtmlElement) -> None:
        self._root = root
        self._inside = functools.lru_cache(64)(self._find_inside)

    @functools.cached_property
    def _named(self) -> dict[str, set[HtmlElement]]:
        named = defaultdict(set)
        for element in self._root.iter():
            named[element.tag].add(element)
        for element in self._root.xpath("//*[@class or @id]"):
            for name in names_of(element):
                named[name].add(element)
        return dict(named)

    def select(self, selector: Selector) -> set[HtmlElement]:
        if not all(name in self._named for step in selector for name in step.names):
            return set()
        *outer, last = selector
        found = set.intersection(*(self._named[name] for name in last.names))
        return found & self._inside(frozenset(self.select(tuple(outer))), last.is_child) if outer and found else found

    def _find_inside(self, outer: frozenset[HtmlElement], is_child: bool) -> set[HtmlElement]:
        found: set[HtmlElement] = set()
        for top in outer:
            if is_child or outer.isdisjoint(top.iterancestors()):
                found.update(top if is_child else top.iterdescendants())
        return found
