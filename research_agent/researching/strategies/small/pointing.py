"""Finds the sentences that a small model's answer was copied from, and makes claims of them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from research_agent.core.sources import Claim, Sentence, Source, leans_on_previous, locate, sentence_at
from research_agent.core.text.words import any_of, identifiers, one_line, squeeze, stems
from research_agent.grounding.figures import figures
from research_agent.grounding.names import ADDRESS
from research_agent.retrieval.scoring import subject

OWN_WORDS = 2
_EXAMPLE = any_of(r"\b(?:examples?|samples?)\b|示例|例子|範例|范例")
_DEFAULT_OR_LIMIT = any_of(
    r"\b(?:defaults?|limit(?:s|ed)?|(?:max|min)(?:imum)?|(?:high|low|larg|small|long|short)est|at (?:most|least))\b",
    "默认|預設|缺省|[上下]限|最[大小多少高低长短]",
)


def holders(answer: str, question: str, sources: Mapping[int, Source], shown: Sequence[str]) -> list[str] | None:
    """Empty if the answer has no words but the question's. None if much of it is in no sentence: it is from memory."""
    if set(absent_identifiers(answer, shown, sources)) - set(_identifiers(question)):
        return None  # one of its own making
    asked = _stems(question)
    lacking = wanted = _stems(answer) - asked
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
    if wanted and (not found or len(lacking) > max(OWN_WORDS, len(wanted) / 2)):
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


def with_subject(question: str, cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]) -> list[str]:
    """For "The default is 5.", this adds the sentence earlier in its paragraph that names the setting asked about."""
    found = list(cites)
    for id_, at in map(locate, cites):
        sentences = sources[id_].sentences
        while at and sentences[at].kind == "text" and sentences[at - 1].passage == sentences[at].passage:
            earlier, absent = sources[id_].cite(at := at - 1), absent_identifiers(question, found, sources)
            if earlier in shown and absent != absent_identifiers(question, [*found, earlier], sources):
                found.append(earlier)
    return [cite for cite in shown if cite in found]


def better_item(question: str, cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]) -> str | None:
    """A small model slips to the next line of a list. This is a line that has all of that one's words, and more."""
    asked = _stems(question)
    used = asked.intersection(word for cite in cites for word in _held(sources, cite))
    lists = {(locate(cite)[0], sentence_at(sources, cite).group) for cite in cites if sentence_at(sources, cite).group}
    for cite in shown:
        item = sentence_at(sources, cite)
        if (locate(cite)[0], item.group) in lists and used < asked & _held(sources, cite) and figures(item.text):
            return item.text
    return None


def is_only_an_example(question: str, cites: Sequence[str], sources: Mapping[int, Source]) -> bool:
    """Whether a default or a limit is asked for, and these sentences only show a value that someone might set."""

    def is_example(cite: str) -> bool:
        sentence, (id_, at) = sentence_at(sources, cite), locate(cite)
        lead = sources[id_].sentences[at - 1].text if at and sentence.kind == "code" else ""
        labels = f"{sentence.heading.rpartition(' › ')[2]} {lead}"
        prose = "" if sentence.kind == "code" else sentence.text  # in code, "max" is only another setting's name
        return bool(_EXAMPLE.search(labels)) and not _DEFAULT_OR_LIMIT.search(f"{labels} {prose}")

    return bool(_DEFAULT_OR_LIMIT.search(question)) and not _EXAMPLE.search(question) and all(map(is_example, cites))


def with_bridge(question: str, cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]) -> list[str]:
    """The answer to a question of two steps is in the last one. This adds the sentence that leads to that one."""
    subjects = {id_: _stems(subject(sources[id_])) for id_, _ in map(locate, shown)}
    pages = {locate(cite)[0] for cite in cites}
    said = set[str]().union(*(_held(sources, cite) for cite in cites), *(subjects[id_] for id_ in pages))
    lacking = _stems(question) - said

    def gain(cite: str) -> int:
        held, id_ = _held(sources, cite), locate(cite)[0]
        is_linked = set() < subjects[id_] <= said or any(set() < subjects[page] <= held for page in pages)
        # On the answer's own page, a sentence that names the setting would pass a neighbour's value off as its own.
        is_another_setting = id_ in pages and absent_identifiers(question, cites, sources)
        return len(lacking & (held | subjects[id_])) if is_linked and not is_another_setting else 0

    best = max(shown, key=gain)
    return [cite for cite in shown if cite in cites or (cite == best and gain(best) >= max(2, len(lacking) / 2))]


def quoted_claims(cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]) -> tuple[Claim, ...]:
    """A claim for each sentence. One that leans on the sentence before it, as code does, forms one claim with it."""
    groups: list[list[str]] = []
    for cite in cites:
        id_, index = locate(cite)
        previous = sources[id_].cite(index - 1)
        if previous not in shown or not leans_on_previous(sentence_at(sources, cite)):
            groups.append([cite])
        elif groups and groups[-1][-1] == previous:
            groups[-1].append(cite)
        else:
            groups.append([previous, cite])
    return tuple(
        Claim(text=_text([sentence_at(sources, cite) for cite in group]), cites=tuple(group)) for group in groups
    )


def _text(sentences: list[Sentence]) -> str:
    prose = " ".join(sentence.text for sentence in sentences if sentence.kind != "code")
    return prose or one_line(sentences[0].text.partition("\n")[0])


def _held(sources: Mapping[int, Source], cite: str) -> set[str]:
    sentence = sentence_at(sources, cite)
    return _stems(f"{sentence.quote} {sentence.heading}")


def _stems(text: str) -> set[str]:
    """With each figure's value, so that 5 is found in "five"."""
    words = stems(text) - stems("yes no")
    return words | {str(value) for figure in figures(text) for value in figure.values if isinstance(value, Decimal)}
