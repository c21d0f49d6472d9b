"""Joins lines, and tells a hyphen that breaks a word from one that belongs to it."""

import re
from collections.abc import Iterable

from research_agent.documents.blocks import unwrap

SHORT_PREFIX = 2  # letters; "in" and "re" begin many words, though they are words too
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_REST = re.compile(r"[^\W\d_]+")
_SUSPENDED = frozenset(("and", "or", "und", "oder", "og", "och", "en"))  # "short- and long-term"


class Hyphens:
    """The document's own spelling decides."""

    def __init__(self, paragraphs: Iterable[list[str]]) -> None:
        whole: set[str] = set()
        breaks = []
        for lines in paragraphs:
            broken = None
            for line in lines:
                words = line.lower().split()
                if broken and (rest := _REST.match(words[0])):
                    breaks.append((broken[1], rest[0]))
                start, broken = bool(broken), _BROKEN.search(words[-1][-40:])
                whole.update(words[start : -1 if broken else None])
        self._words = {word.strip(".,;:!?()\"“”'’") for word in whole}
        broke = sum(head + rest in self._words for head, rest in breaks)
        self._breaks_words = broke >= sum(f"{head}-{rest}" in self._words for head, rest in breaks)

    def join(self, lines: list[str]) -> list[str]:
        """Each line as it stands in the paragraph, with the space before it if there is one."""
        joined = lines[:1]
        for line in lines[1:]:
            last = joined[-1]
            broken, rest = _BROKEN.search(last[-40:]), _REST.match(line)
            if broken and rest and self._is_one_word(broken[1], rest[0]):
                joined[-1] = last[:-1]
            elif last[-1] not in "-‐–—/" or last[-2:-1] in " " or (broken and rest and rest[0] in _SUSPENDED):
                line = unwrap([last[-1], line])[1:]
            joined.append(line)
        return joined

    def _is_one_word(self, head: str, rest: str) -> bool:
        if head.isupper() != rest.isupper() or (rest.istitle() and len(rest) > 1):
            return False
        head, rest = head.lower(), rest.lower()
        if head + rest in self._words:
            return True
        if rest in _SUSPENDED or f"{head}-{rest}" in self._words:
            return False
        return self._breaks_words and not (head in self._words and rest in self._words and len(head) > SHORT_PREFIX)
