"""Finds the sentences that a small model's answer was copied from, and makes claims of them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from research_agent.core.sources import Claim, Source, leans_on_previous, locate, sentence_at
from research_agent.core.text.words import identifiers, keywords, one_line, squeeze, stems
from research_agent.grounding.agreement import holds
from research_agent.grounding.figures import figures
from research_agent.grounding.names import ADDRESS
from research_agent.researching.strategies.views import VerifyView
from research_agent.retrieval.scoring import subject


def holders(view: VerifyView, answer: str) -> list[str] | None:
    """Empty if the answer has no words but the question's. None if much of it is in no sentence: it is from memory."""
    question, sources, shown = view.question, view.sources, view.shown
    if set(absent_identifiers(answer, shown, sources)) - set(_identifiers(question)):
        return None  # one of its own making
    asked = _stems(question)
    # An identifier counts as a word of its own: --dry-run is news to one who asks about a dry run.
    lacking = wanted = _stems(answer) - asked | {*identifiers(answer)} - {*identifiers(question)}
    held = {cite: _held(sources, cite) for cite in shown}
    spelled = {cite: squeeze(answer) in squeeze(sentence_at(sources, cite).text) for cite in shown}
    found = set()
    while lacking:
        best = max(shown, key=lambda cite: (len(held[cite] & lacking), spelled[cite], len(held[cite] & asked)))
        gain = len(held[best] & lacking)
        if not gain or (gain < 2 and gain < len(wanted) / 3):
            break
        found.add(best)
        lacking = lacking - held[best]
    if wanted and (not found or len(lacking) > len(wanted) / 2):
        return None
    return [cite for cite in shown if cite in found]


def absent_identifiers(text: str, cites: Sequence[str], sources: Mapping[int, Source]) -> list[str]:
    """Its names such as max_size or --force that these sentences, their headings and their pages' names all lack."""
    sentences, pages = [sentence_at(sources, cite) for cite in cites], {locate(cite)[0] for cite in cites}
    labels = (f"{page.title} {page.origin} {page.args}" for page in map(sources.__getitem__, pages))
    said = " ".join([*labels, *(f"{each.heading} {each.quote}" for each in sentences)])

    def is_said(name: str) -> bool:
        edge = r"[\w-]" if "-" in name else r"\w"  # --force is not --force-all
        return bool(re.search(rf"(?<!{edge}){re.escape(name)}(?!{edge})", said, re.ASCII | re.IGNORECASE))

    return [name for name in _identifiers(text) if not is_said(name)]


def _identifiers(text: str) -> list[str]:
    """The parts of a.b or a::b each count alone, since a manual may give the first only as a heading."""
    words = filter(identifiers, re.findall(r"[\w%.:-]+", ADDRESS.sub("", text), re.ASCII))
    return list(dict.fromkeys(part for word in words for part in re.split("[.:]", word) if len(part) > 1))


def quoted_claims(view: VerifyView, answer: str, copied: Sequence[str] | None) -> tuple[Claim, ...]:
    """A claim for each sentence. One that leans on the sentence before it, as code does, forms one claim with it."""
    cites = _with_bridge(view, _with_subject(view, copied or _about_the_question(view)))
    groups: list[list[str]] = []
    for cite in (*cites, *_echoes(view, answer, cites)):
        id_, index = locate(cite)
        previous = view.sources[id_].cite(index - 1)
        if previous not in view.shown or not leans_on_previous(sentence_at(view.sources, cite)):
            groups.append([cite])
        elif groups and groups[-1][-1] == previous:
            groups[-1].append(cite)
        else:
            groups.append([previous, cite])
    return tuple(_claim(view.sources, group) for group in groups)


def _claim(sources: Mapping[int, Source], cites: Sequence[str]) -> Claim:
    sentences = [sentence_at(sources, cite) for cite in cites]
    prose = " ".join(sentence.text for sentence in sentences if sentence.kind != "code")
    return Claim(text=prose or one_line(sentences[0].text.partition("\n")[0]), cites=tuple(cites))


def _with_subject(view: VerifyView, cites: Sequence[str]) -> list[str]:
    """For "The default is 5.", this adds the sentence earlier in its paragraph that names the setting asked about."""
    question, sources, found = view.question, view.sources, list(cites)
    for id_, at in map(locate, cites):
        sentences = sources[id_].sentences
        while at and sentences[at].kind == "text" and sentences[at - 1].passage == sentences[at].passage:
            earlier, absent = sources[id_].cite(at := at - 1), absent_identifiers(question, found, sources)
            if earlier in view.shown and absent != absent_identifiers(question, [*found, earlier], sources):
                found.append(earlier)
    return [cite for cite in view.shown if cite in found]


def _with_bridge(view: VerifyView, cites: Sequence[str]) -> list[str]:
    """The answer to a question of two steps is in the last one. This adds the sentence that leads to that one."""
    question, sources, shown = view.question, view.sources, view.shown
    subjects = {id_: _stems(subject(sources[id_])) for id_, _ in map(locate, shown)}
    pages = {locate(cite)[0] for cite in cites}
    said = set[str]().union(*(_held(sources, cite) for cite in cites), *(subjects[id_] for id_ in pages))
    lacking, absent = _stems(question) - said, absent_identifiers(question, cites, sources)

    def gain(cite: str) -> int:
        held, id_ = _held(sources, cite), locate(cite)[0]
        is_linked = set() < subjects[id_] <= said or any(set() < subjects[page] <= held for page in pages)
        # On the answer's own page, a sentence that names the setting would pass a neighbour's value off as its own.
        is_another_setting = id_ in pages and absent
        return len(lacking & (held | subjects[id_])) if is_linked and not is_another_setting else 0

    best = max(shown, key=gain)
    return [cite for cite in shown if cite in cites or (cite == best and gain(best) >= max(2, len(lacking) / 2))]


def _about_the_question(view: VerifyView) -> list[str]:
    """For an answer that no sentence spells out: the best passage, and one of each page that the question names."""
    asked, found = set(keywords(view.question)), dict[int, tuple[str, ...]]()
    for each in view.closest:
        id_, _ = locate(each.cites[0])
        if not found or set() < set(keywords(subject(view.sources[id_]))) <= asked:
            found.setdefault(id_, each.cites)
    return [cite for cites in found.values() for cite in cites] or list(view.shown)


def _echoes(view: VerifyView, answer: str, cites: list[str]) -> list[str]:
    """For --min-sources: one sentence is enough to hold the answer, though other pages give it too."""
    asked, found = set(keywords(view.question)), dict.fromkeys(locate(cite)[0] for cite in cites)
    echoes = {
        locate(cite)[0]: cite
        for cite in reversed(view.shown if view.min_sources > 1 else ())
        if holds(text := sentence_at(view.sources, cite).text, answer, view.question)
        and 2 * len(asked.intersection(keywords(text))) >= len(asked)
    }
    return [cite for id_, cite in echoes.items() if id_ not in found]


def _held(sources: Mapping[int, Source], cite: str) -> set[str]:
    sentence = sentence_at(sources, cite)
    return _stems(text := f"{sentence.quote} {sentence.heading}") | {*identifiers(text)}


def _stems(text: str) -> set[str]:
    """With each figure's value, so that 5 is found in "five"."""
    words = stems(text) - stems("yes no")
    return words | {str(value) for figure in figures(text) for value in figure.values if isinstance(value, Decimal)}
