"""Finds the names in a claim, and says which are not in its sources."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from research_agent.core.language import CJK, language
from research_agent.core.text import STOPWORDS, UNSPACED
from research_agent.grounding.figures import MONTH
from research_agent.grounding.numerals import CARDINALS, ORDINALS, from_roman

_LETTER = f"[^\\W\\d_{UNSPACED}]"
_WORD = re.compile(f"{_LETTER}+")
_SENTENCE_START = re.compile(r"(?:^|[.!?:;—。：] *|[\"“‘(])[\"“‘(*`\s]*$")
_NEVER_NAMES = frozenset(
    {*STOPWORDS, *MONTH.lower().split("|"), *CARDINALS, *ORDINALS}
    | set("yes no he she we his her our so most many more mr mrs ms dr prof st ad bc bce ce am pm ceo cfo cto".split())
    | set("usd eur gbp cny rmb jpy kb mb gb tb kw mw gw hz mhz ghz celsius fahrenheit".split())
    | set("ok url id tv ai pre non anti ja nein nee oui si sim nao".split())
)
_PEOPLE = ("n", "i", "an", "ns", "ans", "ian", "ians", "ese", "ish", "ic")
_PLACE = ("", "a", "e", "y", "o", "ia", "en", "ey")
_VERB_FOLLOWS = re.compile(
    r"['’]s\b|,|\W*$| (?:\w+ed|and|is|was|ha[sd]|will|said|says|won|led|built|wrote|made|took|became|began|sold)\b"
)
_SAME_COUNTRY = [
    set(names.split())
    for names in (
        "france french", "norway norwegian", "netherlands dutch holland", "spain spanish", "denmark danish",
        "switzerland swiss", "poland polish", "finland finnish", "greece greek", "ireland irish", "wales welsh",
        "scotland scottish", "england english", "britain british uk", "portugal portuguese",
        "america american us usa states", "belgium belgian", "thailand thai",
    )
]  # fmt: skip


def unsupported_names(claim: str, asked_in: str, near: str, sources: Sequence[str]) -> list[str]:
    """`near` is the cited text, and `sources` the lines of the whole of the cited sources."""
    written_in, read_in = language(claim, asked_in), language(near)
    if written_in not in ("en", *CJK) or (written_in == "en" and read_in in (*CJK, "und")):
        return []  # a capital marks no name there, or the names were transliterated
    near_words = {word.lower() for word in _words(near)}
    runs = list(capitalised_runs(_fold(claim)))
    if all(word.lower() in near_words for run, _ in runs for word in run):
        return []
    lines = [_words(line) for line in (near, *sources)]
    vocabulary = {word for line in lines for word in line}
    known = near_words | {word.lower() for word in vocabulary if not word.islower()}
    missing = []
    for run, opens_sentence in runs:
        if "".join(word[0] for word in run).upper() in vocabulary and len(run) > 1:
            continue  # the source abbreviates it
        absent = [
            word
            for at, word in enumerate(run)
            if not _is_known(word, known, lines)
            and not ((word.lower() in vocabulary or (opens_sentence and at == 0)) and _is_ordinary(word, claim))
            and not (written_in == "en" and read_in != "en" and dictionary().lookup(word))  # Munich for München
        ]
        missing += absent or _recombined(run, lines, near_words)
    return list(dict.fromkeys(missing))


def _fold(text: str) -> str:
    """No accents, and "U.S." as "US"."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"\b(?:[A-Z]\.){2,}", lambda dotted: dotted[0].replace(".", ""), text)


def _words(text: str) -> list[str]:
    return _WORD.findall(_fold(text))


def capitalised_runs(text: str) -> Iterator[tuple[list[str], bool]]:
    """Neighbouring capitalised words, and whether the first of them opens a sentence."""
    run: list[str] = []
    opens, end = False, 0
    for match in _WORD.finditer(text):
        word = match[0]
        is_name = word != word.lower() and (word == "US" or word.lower() not in _NEVER_NAMES)
        if len(word) == 1:  # a letter labels the word before it, "Charles I" or "vitamin D", unless it is an initial
            follows = bool(run) if word in "AI" else bool(re.match("[a-z] ", text[max(0, match.start() - 2) :][:2]))
            is_name = word.isupper() and follows and not re.match(r"\. [A-Z]|[\d-]", text[match.end() :][:3])
        if run and (not is_name or text[end : match.start()] != " "):
            yield run, opens
            run = []
        if is_name:
            opens = opens if run else bool(_SENTENCE_START.search(text[: match.start()][-12:]))
            run.append(word)
            end = match.end()
    if run:
        yield run, opens


def _is_known(word: str, known: set[str], lines: list[list[str]]) -> bool:
    lowered = word.lower()
    forms = {lowered, f"{lowered}s", lowered.removesuffix("s")}
    for own, other in ((_PEOPLE, (*_PLACE, *_PEOPLE)), (_PLACE, _PEOPLE)):  # Italy and Italian, but not Mario and Maria
        stems = (lowered.removesuffix(ending) for ending in own if lowered.endswith(ending))
        forms |= {stem + ending for stem in stems if len(stem) > 3 for ending in other}
    if re.fullmatch("[IVX]+", word) and (number := int(from_roman(word))) < len(ORDINALS):
        forms.add(list(ORDINALS)[number])
    if known & forms.union(*(names for names in _SAME_COUNTRY if lowered in names)):
        return True
    acronym = word.removesuffix("s")
    return len(acronym) > 1 and acronym.isupper() and any(_abbreviates(acronym, line) for line in lines)


def _abbreviates(acronym: str, line: list[str]) -> bool:
    initials = "".join(word[0] for word in line if word not in STOPWORDS)
    # Two letters are the initials of some two words by chance, so those words must have their capitals.
    return acronym in (initials.upper() if len(acronym) > 2 else initials)


def _recombined(run: list[str], lines: list[list[str]], near_words: set[str]) -> list[str]:
    """Two names that the source has, but never together: one person's first name and another's surname."""
    pairs = [pair for pair in itertools.pairwise(run) if not near_words.issuperset(word.lower() for word in pair)]
    return [
        " ".join(pair)
        for pair in pairs
        if all(any(word in line for line in lines) and not dictionary().lookup(word.lower()) for word in pair)
        and not pair[0].endswith(("an", "ish", "ese", "ch"))  # a nationality
        and not any(set(pair) <= set(line) for line in lines)
    ]


def _is_ordinary(word: str, claim: str) -> bool:
    """Whether the word may owe its capital to its place: "Construction" and "Long delays", but not "Long said"."""
    if not word.istitle() or len(word) == 1:
        return False
    lowered = word.lower()
    if dictionary().dic.homonyms(word):  # it is also a name
        return bool(dictionary().lookup(lowered)) and not _VERB_FOLLOWS.match(claim.partition(word)[2])
    american = lowered.replace("our", "or").replace("tre", "ter").replace("isa", "iza")
    return any(map(dictionary().lookup, {lowered, american, re.sub(r"^(?:un|re|pre)(?=\w{5})", "", lowered)}))


@functools.cache
def dictionary() -> Any:
    """Hunspell's English, which knows case. Loading takes a second, so it waits for a word that needs it."""
    from spylls.hunspell import Dictionary

    return Dictionary.from_files("en_US")
