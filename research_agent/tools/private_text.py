"""Which names, figures and phrases of a text are known only from the user's files."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from urllib.parse import unquote, unquote_plus

from research_agent.core.outcomes import WEB_LEFT_OUT, Failure, Success
from research_agent.core.proposals import SEARCH
from research_agent.core.sources import CALCULATION, Source
from research_agent.core.state import State
from research_agent.core.text import urls
from research_agent.core.text.language import CJK, language
from research_agent.core.text.words import HAN, STOPWORDS, UNSPACED, is_unspaced, one_line, shorten, unaccented
from research_agent.grounding.figures import Figure, figures
from research_agent.grounding.names import capitalised_runs, dictionary

LISTING = "tool:read_file"
_ADDRESS = re.compile(r"https?://\S+|\b[\w.-]+\.[a-z]{2,}/\S*", re.IGNORECASE)
PHRASE_WORDS, NEW_WORDS = 3, 2  # a phrase is so many words in a row, of which the user did not type so many
MIN_NAME_IN_A_WORD = 4  # letters, to be found in brennaholdings.example
MAX_COUNT = 12  # up to this, a number says nothing without what it counts
_WORD = re.compile(f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ACTS = re.compile(r"['’]s\b| (?:\w+ed|ha[sd]|will|said|says|owes|owns|earns)\b")
# A Chinese name of two characters is too short to be a phrase. These surnames begin few ordinary words.
_SHORT_NAME = re.compile(
    f"[张張王李赵趙刘劉陈陳杨楊吴吳孙孫朱胡郭罗羅郑鄭梁宋唐韩韓冯馮邓鄧曹彭蔡潘袁蒋蔣徐][{HAN}]"
    f"|[{HAN}]{{2}}(?=公司|集[团團]|控股|先生|女士)|(?<=[“「《])[{HAN}]{{2}}(?=[”」》])"
)


@dataclass(frozen=True)
class Known:
    """Lines of text, by where they came from."""

    files: Sequence[str]
    typed: Sequence[str] = ()
    web: Sequence[str] = ()


def private_in(text: str, state: State) -> list[str]:
    return list(dict.fromkeys(part for known in _known_to(state) for part in private_parts(text, known)))


def _known_to(state: State) -> list[Known]:
    """The files' text, then each note about them. A note is weighed alone, or its small letters would unmake names."""
    started, files, web = state.started, list[str](), list[str]()
    for source in state.sources.values():
        if urls.is_file(source.origin) or source.origin == LISTING:
            files += _lines_of(source)
        elif not source.is_tool_result:  # a tool may only be repeating its arguments
            web += _lines_of(source)
    for outcome in state.outcomes.values():
        for hit in (*outcome.hits, *outcome.links) if isinstance(outcome, Success) else ():
            (files if urls.is_file(hit.url) else web).extend((unquote(hit.url), hit.title, hit.snippet))
    turns = [turn.partition(" A: ") for turn in started.context]
    if files or started.context_is_private:
        files += (answer for _, _, answer in turns)  # it may rest on a file that was not recalled
    if files:
        sums = (source for source in state.sources.values() if source.origin == CALCULATION)
        files += (sentence.text for source in sums for sentence in source.sentences)
    typed = [started.question, started.instructions, *(spec.label for spec in started.fields)]
    typed += [*(question for question, _, _ in turns), *state.config.setup.get("allow_domain", ()), started.today[:4]]
    backends = [spec.partition("=")[0] for spec in state.config.setup.get("search", ())]
    notes = (Known([note], [*typed, *backends], web) for note in _notes_on_files(state))
    return [Known(list(dict.fromkeys(filter(None, files))), typed, web), *notes]


def _notes_on_files(state: State) -> list[str]:
    """What the decider was told of each search of the files that found nothing, which may name those it skipped."""
    searches = (call for task in state.tasks.values() for call in task.history if call.action_id == SEARCH)
    outcomes = map(state.outcome, searches) if "docs" in state.config.setup else ()
    return list(dict.fromkeys(o.detail for o in outcomes if isinstance(o, Failure) and o.reason == "no_results"))


def private_in_url(url: str, state: State) -> list[str]:
    return list(dict.fromkeys(part for known in _known_to(state) for part in _in_url(url, known, state)))


def _in_url(url: str, known: Known, state: State) -> list[str]:
    """A link that a file gives may be followed, unless its path tells something else that the files say."""
    address = urls.loosely(url)
    given = (*urls.urls_in(state.started.question), *(line for line in known.web if line.startswith("http")))
    if not known.files or any(unquote(urls.loosely(each)) == unquote(address) for each in given):
        return []
    host = urls.hostname(url).removeprefix("www.")
    if any(address in map(urls.loosely, urls.urls_in(line)) for line in known.files if host in line):
        known = replace(known, files=[_ADDRESS.sub(" ", line) for line in known.files])
        address = address.partition("/")[2]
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
    words, typed = _words(text), {word for line in known.typed for word in _words(line)}
    files = [(line, _words(line)) for line in known.files]
    suspects = [*_names(words, files), *_phrases(words, files, typed)]
    public = [*known.typed, *known.web]
    if suspects := [run for run in dict.fromkeys(suspects) if is_unspaced(run[0]) or not typed.issuperset(run)]:
        given = "\n".join(f" {' '.join(_content(_words(line)))} " for line in public)
        suspects = [run for run in suspects if f" {' '.join(_content(run))} " not in given]
    found = [("" if is_unspaced(run[0]) else " ").join(run) for run in suspects]
    return list(dict.fromkeys([*_figures(text, known.files, public), *found]))


def _words(text: str) -> list[str]:
    """Without case or accents. Each character of an unspaced script is a word."""
    return _WORD.findall(text.lower() if text.isascii() else unaccented(one_line(text)))


def _content(words: Sequence[str]) -> list[str]:
    """Without grammar, or figures, which have their own rule."""
    return [word for word in words if word not in STOPWORDS and not word.isdecimal()]


def _runs(words: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(size)), strict=False)


def _phrases(words: list[str], files: list[tuple[str, list[str]]], typed: set[str]) -> list[tuple[str, ...]]:
    runs = [run for run in _runs(_content(words), PHRASE_WORDS) if sum(word not in typed for word in run) >= NEW_WORDS]
    written = {run for _, line in files for run in _runs(_content(line), PHRASE_WORDS) if run in runs}
    return [run for run in runs if run in written]


def _names(words: list[str], files: list[tuple[str, list[str]]]) -> Iterator[tuple[str, ...]]:
    """By how the files write a word, since a query's own case says nothing."""
    vocabulary, pairs = {word for _, line in files for word in line}, set(itertools.pairwise(words))
    joined = " ".join(word for word in words if word not in vocabulary and not _is_english(word))
    shared = {word for word in vocabulary if word in words or (len(word) >= MIN_NAME_IN_A_WORD and word in joined)}
    shared = set(_content(list(shared)))
    lines = [(unicodedata.normalize("NFKC", line), found) for line, found in files if not shared.isdisjoint(found)]
    plain = {word for line, _ in lines for word in _WORD.findall(line) if word.islower()}
    for line, found in lines:
        yield from (tuple(name) for name in _SHORT_NAME.findall(line) if tuple(name) in pairs)
        odd = [word for word in found if word in shared and len(word) > 1 and not _is_english(word)]
        is_english = bool(odd) and language(line) in ("en", *CJK)  # there is no dictionary of another language
        yield from ((word,) for word in odd if is_english or not word.isalpha() or word not in _small_words(line))
        is_prose = any(word.islower() and word not in STOPWORDS for word in _WORD.findall(line))
        for run, opens in capitalised_runs(line):
            name = _words(" ".join(run))
            for pair in itertools.pairwise(name):
                if (pair in pairs or "".join(pair) in joined) and not plain.issuperset(pair):
                    yield pair
            if is_prose:  # a title or a table's cell gives a capital to any word
                first = int(opens and _owes_capital_to_its_place(run[0], line))
                yield from ((word,) for word in name[first:] if word in shared and word not in plain)


def _small_words(line: str) -> list[str]:
    """Those with no capital. In a script without capitals, that is all of them."""
    return _words(" ".join(word for word in _WORD.findall(line) if word == word.lower()))


def _owes_capital_to_its_place(word: str, line: str) -> bool:
    """As in "Price rises", but not in "Price resigned"."""
    return not (dictionary().dic.homonyms(word) and _ACTS.match(line.partition(word)[2]))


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
