"""An OpenDocument file's styles, and the numbers that it puts before headings and list items."""

import re

from research_agent.documents.counters import counted
from research_agent.documents.office.package import Element, Properties, attributes, local, whole


class Styles:
    def __init__(self, *roots: Element) -> None:
        self._styles: dict[str, Element] = {}
        self.lists: dict[str, dict[int, Properties]] = {}
        for root in roots:
            self._styles |= {attributes(style).get("name", ""): style for style in root.iter("{*}style")}
            for style in root.iter("{*}list-style", "{*}outline-style"):
                name = attributes(style).get("name", "") if local(style) == "list-style" else "Outline"
                self.lists[name] = {whole(level.get("level")): level for level in map(attributes, style)}
        self._known: dict[str | None, Properties] = {None: {}}

    def __getitem__(self, name: str | None) -> Properties:
        if name not in self._known:
            self._known[name] = {}  # so that a circle of styles ends
            if (style := self._styles.get(name or "")) is not None:
                own = attributes(style)
                found = self[own.get("parent-style-name")] | own
                for part in style:
                    found |= attributes(part)
                self._known[name] = found
        return self._known[name]


def height(look: Properties) -> int:
    position = look.get("text-position", "0").partition(" ")[0]
    return -1 if position.startswith(("sub", "-")) else int(bool(position.strip("0.%")))


def is_unseen(look: Properties) -> bool:
    return look.get("text-line-through-style", "none") != "none" or look.get("display") in ("none", "false")


def next_label(levels: dict[int, Properties], counts: dict[int, int], at: int, start: str | None) -> str:
    """Counts an item at this level, from 1. A bullet has no label."""
    level = levels.get(at, {})
    for deeper in [other for other in counts if other > at]:
        del counts[deeper]
    counts[at] = whole(start, counts[at] + 1 if at in counts else whole(level.get("start-value"), 1))
    if not level.get("num-format"):
        return ""

    def number(place: int) -> str:
        rule = levels.get(place, {})
        count = counts.setdefault(place, whole(rule.get("start-value"), 1))
        return counted(count, style.partition(",")[0]) if (style := rule.get("num-format")) else ""

    if pattern := level.get("num-list-format"):
        return re.sub(r"%(\d+)%", lambda place: number(int(place[1])), pattern)
    places = range(max(1, at - whole(level.get("display-levels"), 1) + 1), at + 1)
    return level.get("num-prefix", "") + ".".join(filter(None, map(number, places))) + level.get("num-suffix", "")
