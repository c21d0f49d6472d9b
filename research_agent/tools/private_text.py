"""What may leave a run that has read the user's files: their own words, the web's, and what the files do not say."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from urllib.parse import unquote, unquote_plus

from anyascii import anyascii

from research_agent.core.coverage import COUNTS
from research_agent.core.outcomes import WEB_LEFT_OUT, Failure, Success
from research_agent.core.proposals import SEARCH, ToolCard
from research_agent.core.sources import CALCULATION, Source
from research_agent.core.state import State
from research_agent.core.text import urls
from research_agent.core.text.words import LETTER, STOPWORDS, is_unspaced, keywords, one_line, shorten, stem
from research_agent.documents.tables.grid import COLUMN_NAME
from research_agent.grounding.figures import Figure, figures
from research_agent.grounding.names import dictionary

LISTING = "tool:read_file"
_ADDRESS = re.compile(r"https?://\S+|\b[\w.-]+\.[a-z]{2,}/\S*", re.IGNORECASE)
_SPELT_OUT = re.compile(r"\b\w(?:\W\w\b){3,}")
MIN_STEM, MAX_ENDING = 4, 5  # letters
MAX_COUNT = 12  # up to this, a number says nothing without what it counts
SAME_DIGITS = 5  # in a row, however they are spaced


@dataclass(frozen=True)
class Known:
    """Lines of text, by where they came from."""

    files: Sequence[str]
    typed: Sequence[str] = ()
    web: Sequence[str] = ()


def private_in(text: str, state: State) -> list[str]:
    return private_parts(text, _known_to(state))


def private_in_args(args: dict[str, Any], card: ToolCard, state: State) -> list[str]:
    """The names and choices in a tool's schema are the user's own words."""
    known = _known_to(state)
    known = replace(known, typed=[*known.typed, *_texts(card.parameters)])
    return private_parts("; ".join(_texts([*args.values(), *(args.keys() - card.parameters["properties"])])), known)


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, dict | list | tuple):
        yield from (text for each in (data.items() if isinstance(data, dict) else data) for text in _texts(each))
    elif data is not None and not isinstance(data, bool):
        yield str(data)


def _known_to(state: State) -> Known:
    started, files, web = state.started, list[str](), list[str]()
    for source in state.sources.values():
        if urls.is_file(source.origin) or source.origin in (LISTING, *COUNTS):
            files += _lines_of(source)
        elif not source.is_tool_result:  # a tool may only be repeating its arguments
            web += _lines_of(source)
    for outcome in state.outcomes.values():
        for hit in (*outcome.hits, *outcome.links) if isinstance(outcome, Success) else ():
            (files if urls.is_file(hit.url) else web).extend((unquote(hit.url), hit.title, hit.snippet))
    tables = [*(table for _, table in started.tables), *(t for s in state.sources.values() if s.path for t in s.tables)]
    files += (text for table in tables for each in table.columns for text in (table.caption, each.name, *each.values))
    files += (each.path for task in state.tasks.values() for each in task.files)
    turns = [turn.partition(" A: ") for turn in started.context]
    if files or started.context_is_private:
        files += (answer for _, _, answer in turns)  # it may rest on a file that was not recalled
    if files:
        sums = (source for source in state.sources.values() if source.origin == CALCULATION)
        files += (sentence.text for source in sums for sentence in source.sentences)
    typed = [started.question, started.instructions, *(spec.label for spec in started.fields)]
    typed += [*(question for question, _, _ in turns), *state.config.setup.get("allow_domain", ()), started.today[:4]]
    typed += (spec.partition("=")[0] for spec in state.config.setup.get("search", ()))  # a note names the backends
    return Known([*dict.fromkeys(filter(None, files)), *_notes_on_files(state)], typed, web)


def _notes_on_files(state: State) -> list[str]:
    """What the decider was told of each search of the files that found nothing, which may name those it skipped."""
    searches = (call for task in state.tasks.values() for call in task.history if call.action_id == SEARCH)
    outcomes = map(state.outcome, searches) if "docs" in state.config.setup else ()
    return list(dict.fromkeys(o.detail for o in outcomes if isinstance(o, Failure) and o.reason == "no_results"))


def private_in_url(url: str, state: State) -> list[str]:
    """A link that a file gives may be followed, unless its path tells something else that the files say."""
    address, known = urls.loosely(url), _known_to(state)
    given = (*urls.urls_in(state.started.question), *(line for line in known.web if line.startswith("http")))
    if not known.files or any(unquote(urls.loosely(each)) == unquote(address) for each in given):
        return []
    host = urls.hostname(url).removeprefix("www.")
    if any(address in map(urls.loosely, urls.urls_in(line)) for line in known.files if host in line):
        rest, address = [_ADDRESS.sub(" ", line) for line in known.files], address.partition("/")[2]
        ordinary = filter(_is_english, _in_small_letters(rest) & _words(unquote_plus(address)).keys())
        known = Known(rest, [*known.typed, *ordinary], known.web)
    return private_parts(unquote_plus(address), known)


def why_left_out(private: list[str]) -> str:
    parts = shorten(", ".join(private), 100)
    return f"{WEB_LEFT_OUT}, since this is known only from the user's files: {parts}. Leave it out to reach the web."


def _lines_of(source: Source) -> list[str]:
    headings = dict.fromkeys(sentence.heading for sentence in source.sentences)
    address = "" if source.is_tool_result else unquote(source.origin)
    return [address, source.title, *headings, *(sentence.text for sentence in source.sentences)]


def private_parts(text: str, known: Known) -> list[str]:
    if not known.files:
        return []
    text, public = one_line(text), [*known.typed, *known.web]
    text += "".join(" " + re.sub(r"\W", "", spelt) for spelt in _SPELT_OUT.findall(text))
    numbers = [*_figures(text, known.files, public), *_digits(text, known.files, public)]
    return list(dict.fromkeys([*numbers, *_private_words(text, known)]))


def _private_words(text: str, known: Known) -> list[str]:
    """What it shares with a line of the files must be typed, or in one line of the web, or one ordinary word alone."""
    words, lines, small = _words(text), [_words(line) for line in known.files], _in_small_letters(known.files)
    typed = {word for line in known.typed for word in _words(line)}
    keys = {word: _stem(word) if _is_english(word) else word for word in words}  # a name is given only as it is spelled
    given, vocabulary = _with_stems(typed), set[str]().union(*lines)
    # Each of the files' words that the text has in some form, and that form.
    forms = {own: found for own in vocabulary if (found := [word for word in words if _is_a_form(word, own, small)])}
    web = functools.cache(lambda: [_with_stems(_words(line)) for line in known.web])
    held = set[str]()
    for shared in {frozenset(forms.keys() & line) for line in lines}:
        told = {word for own in shared if own not in typed for word in forms[own] if keys[word] not in given}
        is_ordinary = len({word for own in shared for word in forms[own]}) == 1 and any(
            own in small and _is_english(own) for own in shared
        )
        if told and not is_ordinary and not any(map({keys[word] for word in told}.issubset, web())):
            held |= told
    return [written for word, written in words.items() if word in held]


def _words(text: str) -> dict[str, str]:
    """Each in plain Latin letters, and as it is written. An unspaced script gives its pairs of characters."""
    found = keywords(one_line(text))
    found += (part for word in found[:] if not word.isalpha() for part in re.findall(r"[a-z]{2,}", word))  # of AB12CD
    return {_in_latin(word): word for word in found if len(word) > 1 and not word.isdecimal()}


def _in_latin(word: str) -> str:
    return word if word.isascii() or is_unspaced(word) else re.sub(r"\W", "", anyascii(word).lower())


def _in_small_letters(lines: Sequence[str]) -> set[str]:
    """Of sentences, and the usual names of columns. A table's cell or a file's name may write anything so."""
    written = (re.findall(f"{LETTER}+", unicodedata.normalize("NFKC", line)) for line in lines)
    labels = (label.lower() for line in lines for label in re.findall(r"(?:^|; )(\w+): ", line))
    return {*filter(COLUMN_NAME.fullmatch, labels)} | {
        word for line in written if not STOPWORDS.isdisjoint(line) for word in line if word.islower()
    }


def _is_a_form(word: str, own: str, small: set[str]) -> bool:
    """Of the files' `own` word. One that English lacks may be that word inflected in any language, or joined on."""
    if word == own or is_unspaced(word):
        return word == own
    if word[0] == own[0] and _stem(word) == _stem(own):
        return True
    short, long = sorted((_plain_vowels(word), _plain_vowels(own)), key=len)
    same = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    is_inflected = same >= max(min(MIN_STEM, len(short) - 1), len(short) - 3, 3) and len(long) - same <= MAX_ENDING
    is_alike = short == long or is_inflected or (len(short) >= MIN_STEM and short in long)
    return is_alike and not _is_english(word) and not (own in small and _is_english(own))


@functools.lru_cache(2**16)
def _plain_vowels(word: str) -> str:
    """Müller is also written Mueller, and Århus Aarhus."""
    return re.sub("(?<=[aou])e|(?<=a)a", "", word)


@functools.lru_cache(2**16)
def _stem(word: str) -> str:
    return word if is_unspaced(word) else stem(word)


def _with_stems(words: Collection[str]) -> set[str]:
    return {*words, *map(_stem, words)}


def _digits(text: str, files: Sequence[str], public: Sequence[str]) -> list[str]:
    """A phone or account number is the same whatever stands between its digits."""

    def pieces(line: str) -> dict[str, str]:
        found = dict[str, str]()
        for written in re.findall(r"\d(?:[-‐-―./() ]{0,3}\d)+", one_line(line)):
            digits = "".join(str(int(digit)) for digit in written if digit.isdecimal())
            found |= {digits[at : at + SAME_DIGITS]: written for at in range(len(digits) - SAME_DIGITS + 1)}
        return found

    own = pieces(text)
    told = own.keys() & set[str]().union(*map(pieces, files)) if own else set[str]()
    told = told.difference(*map(pieces, public)) if told else told
    return [written for piece, written in own.items() if piece in told and piece.strip("0")]


@functools.lru_cache(4096)
def _is_english(word: str) -> bool:
    american = word.replace("our", "or").replace("tre", "ter").replace("isa", "iza").replace("ise", "ize")
    return word.isalpha() and any(map(dictionary().lookup, {word, american, word.replace("ence", "ense")}))


def _figures(text: str, files: Sequence[str], public: Sequence[str]) -> list[str]:
    suspects = [figure for figure in figures(one_line(text)) if not figure.loose]
    written = [figure for line in files for figure in figures(line)] if suspects else []
    suspects = [figure for figure in suspects if any(_respells(figure, other) for other in written)]
    given = {value for line in public for figure in figures(line) for value in figure.values} if suspects else set()
    return [figure.written for figure in suspects if given.isdisjoint(figure.values)]


def _respells(figure: Figure, other: Figure) -> bool:
    if any(isinstance(value, str) and not value.startswith("month") for value in figure.values & other.values):
        return True  # a version; a month's name is an ordinary word
    is_of_the_same = (figure.unit and figure.unit == other.unit) or (figure.counts and figure.counts == other.counts)
    mine, theirs = ([abs(value) for value in each.values if isinstance(value, Decimal)] for each in (figure, other))
    for value, exact in itertools.product(mine, theirs):
        if value == exact and (value > MAX_COUNT or value != value.to_integral() or is_of_the_same):
            return True
        _, digits, place = value.normalize().as_tuple()
        is_rescaled = len(digits) >= 3 and exact >= 10_000 and digits == exact.normalize().as_tuple().digits  # 4.31
        is_rounded = len(digits) >= 2 and value >= 10_000 and abs(value - exact) < Decimal(10) ** int(place)  # 4.3m
        if is_rescaled or is_rounded:
            return True
    return False
