"""Finds the quotations of a statement that its sources lack."""

import re
from collections.abc import Sequence

from research_agent.core.sources import Source
from research_agent.core.text.language import language
from research_agent.core.text.words import NOTE_MARK, UNSPACED, unaccented

_QUOTATION = re.compile(
    r'"(?<![\d]")([^"]+)"|„([^“”]+)[“”]|“([^”]+)(?:”|$)|«([^»]+)»|»([^«]+)«|「([^」]+)」|『([^』]+)』|^([^“„]+)”'
    r"|(?<!\w)[‘'](\w.*?\S)[’'](?!\w)"
)
# What a writer may leave out or put in. Sentences may also be quoted from several places.
_BREAK = re.compile(r"\[[^\]]*\]|\(?(?:\. ?){3}\)?|…|(?<=[.!?]) |(?<=[。！？])")
_WORD = re.compile(f"[{UNSPACED}]|[^\\W_{UNSPACED}]+")


def absent_quotations(text: str, sources: Sequence[Source]) -> list[str]:
    """One in another language than its sources is a translation, which is for the judge."""
    quotations = [found[found.lastindex or 0] for found in _QUOTATION.finditer(text)]
    texts = [_whole(source) for source in sources] if quotations else []
    languages = {language(whole) for whole in texts}
    wholes = list(map(_words, texts))
    return [
        quotation
        for quotation in quotations
        if not all(
            any(_words(part) in whole for whole in wholes) for part in _BREAK.split(quotation) if _WORD.search(part)
        )
        and any(language(quotation, code) == code for code in languages)
    ]


def _whole(source: Source) -> str:
    labels = dict.fromkeys([source.title, *(each.heading for each in source.sentences)])
    return " ".join([*(each.quote for each in source.sentences), *labels])


def _words(text: str) -> str:
    """With a space around each, so that "legal" is not found in "illegal"."""
    return " ".join(["", *_WORD.findall(unaccented(re.sub(r"\[\d{1,3}\]", "", NOTE_MARK.sub("", text)))), ""])
