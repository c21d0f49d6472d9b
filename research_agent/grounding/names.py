"""Finds the names, addresses and code in a claim that its sources surely lack. Other spellings are for the judge."""

import difflib
import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from research_agent.core.text.amounts import CARDINALS, ORDINALS
from research_agent.core.text.language import CJK, language
from research_agent.core.text.words import STOPWORDS, UNSPACED
from research_agent.grounding.figures import MONTH
from research_agent.grounding.units import unit_beside

_LETTER = f"[^\\W\\d_{UNSPACED}]"
_WORD = re.compile(f"{_LETTER}+")
_AFTER_A_NUMBER = re.compile(r"(?<=\d) ?[A-Za-z]+")  # a unit, such as Mbps, is no name
_SENTENCE_START = re.compile(r"(?:^|[.!?:;—。：] *|[\"“‘(])[\"“‘(*`\s]*$")
_NEVER_NAMES = frozenset(
    {*STOPWORDS, *MONTH.lower().split("|"), *CARDINALS, *ORDINALS}
    | set("yes no he she we his her our so most many more mr mrs ms dr prof st ad bc bce ce am pm ceo cfo cto".split())
    | set("usd eur gbp cny rmb jpy kb mb gb tb kw mw gw hz mhz ghz celsius fahrenheit".split())
    | set("fy cy yoy ytd eps md mio mrd ok url id tv ai pre non anti ja nein nee oui si sim nao".split())
)
SAME_SPELLING, SAME_START = 0.8, 4
MAX_SEARCHES, MAX_LETTERS = 20, 40
_VERB_FOLLOWS = re.compile(
    r"['’]s\b|,|\W*$| (?:\w+ed|and|is|was|ha[sd]|will|said|says|won|led|built|wrote|made|took|became|began|sold)\b"
)
_SAME_COUNTRY = [
    set(names.split())
    for names in (
        "france french", "china chinese", "netherlands dutch holland", "spain spanish", "denmark danish",
        "switzerland swiss", "poland polish", "finland finnish", "greece greek", "ireland irish", "wales welsh",
        "britain british uk kingdom",
        "america american us usa states",
    )
]  # fmt: skip
ADDRESS = re.compile(
    r"(?:(?:https?|s?ftps?|wss?)://|\bwww\.|(?<![\w.@/-])[a-z0-9][a-z0-9.-]{0,99}\.(?:com|org|net|gov|edu|io)(?=/)"
    r"(?-i:(?<=[a-z])))"  # ASP.NET/IIS is no address
    r"[!-~]*[a-z0-9]|\b[\w.-]{1,64}@[a-z][a-z0-9.-]{0,99}\.[a-z]{2,}",
    re.ASCII | re.IGNORECASE,
)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]", re.ASCII)
_MARK = re.compile(r"`[^`]*`|(?<![A-Za-z0-9_\])])(\[\d{1,2}\])")
_TYPESET = str.maketrans("“”‘’", "\"\"''")


def absent_words(text: str, asked_in: str, near: str, whole: Sequence[str]) -> list[str]:
    """`near` is the quotes, and `whole` the lines of their sources."""
    return _absent_literals(text, near, whole) + unsupported_names(ADDRESS.sub("", text), asked_in, near, whole)


def unsupported_names(claim: str, asked_in: str, near: str, sources: Sequence[str]) -> list[str]:
    """`near` is the cited text, and `sources` the lines of the whole of the cited sources."""
    plain = _AFTER_A_NUMBER.sub(lambda word: "" if unit_beside("", word[0]) else word[0], claim.replace("US$", "$"))
    runs, cited = list(capitalised_runs(_fold(plain))), f" {' '.join(_words(near))} ".lower()
    if all(f" {' '.join(run)} ".lower() in cited for run, _ in runs):
        return []
    written_in, read_in = language(claim, asked_in), language(near)
    if written_in not in ("en", *CJK) or (written_in == "en" and read_in in (*CJK, "und")):
        return []  # a capital marks no name there, or the names were transliterated
    known = _Known([near, *sources])
    missing = []
    for run, opens_sentence in runs:
        if len(run) > 1 and known.has_joined(run):
            continue
        if opens_sentence and _is_ordinary(run[0], claim):
            run = run[1:]
        if any(map(known.has, run)):
            named = set(map(str.lower, run))
            missing += [" ".join(pair) for pair in itertools.pairwise(run) if known.has_otherwise(*pair, named)]
        elif run and not known.abbreviates(run) and not (read_in != "en" and all(map(dictionary().lookup, run))):
            missing.append(" ".join(run))  # but Munich may stand for München
    return list(dict.fromkeys(missing))


class _Known:
    def __init__(self, lines: Sequence[str]) -> None:
        self._runs = [[word.lower() for word in run] for line in lines for run, _ in capitalised_runs(_fold(line))]
        self._names = {word for run in self._runs for word in run}
        self._starts = {name[:SAME_START] for name in self._names if len(name) >= SAME_START}
        self._after, self._before = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for one, two in (pair for run in self._runs for pair in itertools.pairwise(run)):
            self._after[one].add(two)
            self._before[two].add(one)
        words = [word for line in lines for word in _words(line)]
        self._words = set(map(str.lower, words))
        self._initials = "".join(word[0] for word in words if word not in STOPWORDS).upper()
        self._searches, self.has = itertools.count(), functools.cache(self._has)

    def _may_search(self) -> bool:
        """A search for another spelling goes over every name. A claim that needs very many is not given the doubt."""
        return next(self._searches) < MAX_SEARCHES

    def _has(self, word: str) -> bool:
        word = word.lower()
        forms = {word, f"{word}s", word.removesuffix("s")}.union(*(names for names in _SAME_COUNTRY if word in names))
        if not self._words.isdisjoint(forms) or word[:SAME_START] in self._starts:
            return True
        return self._may_search() and any(_are_alike(word, name) for name in self._names)

    def has_joined(self, run: Sequence[str]) -> bool:
        """As a file's name has it: BESTBUY for Best Buy."""
        return "".join(run).lower() in self._words

    def abbreviates(self, run: Sequence[str]) -> bool:
        """The source has its initials, or it has those of the source's words."""
        if len(run) > 1:
            return "".join(word[0] for word in run).lower() in self._names
        return len(run[0]) > 1 and run[0].removesuffix("s").isupper() and run[0].removesuffix("s") in self._initials

    def has_otherwise(self, first: str, second: str, named: set[str]) -> bool:
        """One of them has another neighbour there: Ingrid Valsen for Ingrid Torkel, Charles II for Charles I."""
        first, second = first.lower(), second.lower()
        if second in self._after[first]:
            return False
        rivals = {second: self._after[first], first: self._before[second]}
        # A title or a nationality before a name is no other name.
        replaced = [
            own
            for own, others in rivals.items()
            if not _is_plain_word(own) and any(other not in named and not _is_plain_word(other) for other in others)
        ]
        # Edward may well be a Windsor, if the source has an Amelia Windsor and gives him no surname.
        if len(replaced) < 2 and all(map(self.has, replaced)):
            return False
        alike = (all(any(_are_alike(word, own) for word in run) for own in (first, second)) for run in self._runs)
        return not (self._may_search() and any(alike))


def _are_alike(one: str, two: str) -> bool:
    if one == two or min(len(one), len(two)) < SAME_START:
        return one == two
    is_part = one[:SAME_START] == two[:SAME_START] or one in two or two in one
    matcher = difflib.SequenceMatcher(None, one[:MAX_LETTERS], two[:MAX_LETTERS])
    return is_part or (matcher.quick_ratio() >= SAME_SPELLING and matcher.ratio() >= SAME_SPELLING)


def _is_plain_word(word: str) -> bool:
    if len(word) == 1 or re.fullmatch("[ivx]+", word):
        return False
    return len(word) == 2 or word.endswith(("ian", "ican", "ish", "ese", "ch")) or bool(dictionary().lookup(word))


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
            before, after = text[max(0, match.start() - 2) : match.start()], text[match.end() : match.end() + 3]
            follows = bool(run if word in "AI" else re.match("[a-z] ", before))
            is_name = word.isupper() and follows and not re.match(r"\. [A-Z]|[\d-]", after)
        if run and (not is_name or text[end : match.start()] != " "):
            yield run, opens
            run = []
        if is_name:
            opens = opens if run else bool(_SENTENCE_START.search(text[max(0, match.start() - 12) : match.start()]))
            run.append(word)
            end = match.end()
    if run:
        yield run, opens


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


def _absent_literals(text: str, near: str, whole: Sequence[str]) -> list[str]:
    """An address or a mark such as [2] must be in the quotes, which are `near`. An option may be in the `whole`."""
    quoted = {_bare(address) for address in ADDRESS.findall(near)}
    absent = [address for address in ADDRESS.findall(text) if _bare(address) not in quoted]
    absent += [mark for mark in _MARK.findall(text) if mark not in near]
    if options := OPTION.findall(text):
        known = {option for line in (near, *whole) for option in OPTION.findall(line)}
        absent += [option for option in options if option not in known]
    return absent


def absent_code(lines: Sequence[str], near: str) -> list[str]:
    """Only spacing and the style of quotation marks may differ: ./build is not /build, nor -r -R."""
    quoted = _unspaced(near)
    return [line for line in lines if _unspaced(line).removeprefix("$").removesuffix("\\") not in quoted]


def _unspaced(text: str) -> str:
    return "".join(text.translate(_TYPESET).split())


def _bare(address: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", address)
