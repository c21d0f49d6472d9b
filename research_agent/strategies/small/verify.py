"""The verify request for a small local model.

The model only points at sentences, and they become the claims: its own prose invents facts. It also finds an answer
in almost any evidence, so a second request checks that answer against the cited sentences alone.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from research_agent.core.language import NAMES, language
from research_agent.core.proposals import Verdict
from research_agent.core.sources import CALCULATION, Claim, locate, sentence_at
from research_agent.core.text import keywords, one_line
from research_agent.evidence.excerpt import defuse, excerpt
from research_agent.grounding.claims import judge, names_not_covered
from research_agent.grounding.computed import offered_by_calculation
from research_agent.grounding.figures import figures
from research_agent.grounding.sites import holds
from research_agent.models.model import Request
from research_agent.render.wording import wording
from research_agent.strategies.replies import TEXT, Line, Shape, array_schema, object_schema, parse
from research_agent.strategies.small.confirm import confirm
from research_agent.strategies.small.examples import opening_lines, taught
from research_agent.strategies.small.pointing import best_cites, evades, is_drawn_from, quoted_claims, with_bridge
from research_agent.strategies.stage import Ask
from research_agent.strategies.standard.verify import objections
from research_agent.strategies.views import VerifyView

MAX_REPLY_TOKENS = 300
MAX_CITES = 5
# Left to go on, the model explains from memory. A length limit would cut it off in mid-sentence.
ONE_SENTENCE = {"type": "string", "pattern": r'^([^"\\.。\n]|\.[A-Za-z0-9./)]|[A-Z]\. |\\")+[.。]?$'}
LONG_LIST = 30  # past this it is a reference to look things up in, not a list to recite
_DENIAL = re.compile(r"no\b|不|否|いいえ", re.IGNORECASE)
INSTRUCTIONS = taught(
    "You answer a question from numbered evidence sentences, and from nothing else. Reply in JSON.\n"
    'If the evidence states the answer, give "answer" in a few words, in the language of the question, and in "cites" '
    "the numbers of the sentences that prove it. For a broad question, a few findings are enough.\n"
    'If the evidence is about something else, or one step is not in it, give "missing": the fact to look for next.',
    (
        "# Orla Dam\n[1] The Orla Dam holds back the Tay river.\n[2] Edith Marr designed it.\n\n"
        "# Kinloch Dam\n[3] Peter Voss designed the Kinloch Dam.\n\n"
        "Rounds left: 3\nQuestion: Who designed the Orla Dam?",
        {"answer": "Edith Marr", "cites": [2]},
    ),
    (
        "# Night Ferry\n[1] Night Ferry is a film directed by Tomas Reyl.\n\n# Anna Reyl\n[2] Anna Reyl was born in "
        "Ghent.\n\nRounds left: 2\nQuestion: In which city was the director of Night Ferry born?",
        {"missing": "where Tomas Reyl was born", "cites": [1]},
    ),
    (
        "# Lumo\n[1] Backups are kept for a week.\n[2] Lumo saves a backup every hour.\n\n"
        "Rounds left: 3\nQuestion: Lumo 多久备份一次？",
        {"answer": "每小时一次", "statement": "Lumo 每小时保存一次备份。", "cites": [2]},
    ),
    (
        "# Lumo\n[1] lumo wipe deletes your files.\n[2] lumo prune removes old backups.\n\n"
        "Rounds left: 1\nQuestion: Is it true that lumo prune deletes my files?",
        {"answer": "No, it removes old backups", "cites": [2]},
    ),
    (
        "# Lumo\n[1] sync mirrors a folder both ways.\n[2] copy sends files one way, once.\n\n"
        "Rounds left: 2\nQuestion: What is the difference between sync and copy?",
        {"answer": "sync mirrors both ways; copy sends one way", "cites": [1, 2]},
    ),
    (
        "# Brisa\n[1] In May Brisa released a picking arm.\n[2] Its logo is blue.\n[3] A second factory opened in "
        "Porto.\n\nRounds left: 3\nQuestion: What progress has Brisa made?",
        {"answer": "A new picking arm and a second factory", "cites": [1, 3]},
    ),
)


class SmallVerdict(Shape):
    answer: Line = ""
    missing: Line = ""
    cites: list[int] = Field(default_factory=list)
    statement: Line = ""  # the claim in the question's language, when the evidence is in another


async def verify(view: VerifyView, ask: Ask, answer_schema: dict[str, Any] = ONE_SENTENCE) -> Verdict:
    request = Request(INSTRUCTIONS, _prompt(view), _schema(view, answer_schema), MAX_REPLY_TOKENS)
    return await vetted(view, await ask(request, lambda reply: parse(SmallVerdict, reply)), ask)


async def vetted(view: VerifyView, reply: SmallVerdict, ask: Ask) -> Verdict:
    cites = [cite for number, cite in enumerate(view.shown, 1) if number in reply.cites]
    if reply.answer:
        cites = best_cites(reply.answer, view.question, cites, view.sources, view.shown)
        cites = with_bridge(view.question, cites, view.sources, view.shown)
        cites += _echoes(view, reply.answer, cites)
    quoted = quoted_claims(cites, view.sources, view.shown)
    unanswered = Verdict(claims=quoted, missing=(reply.missing or one_line(view.question),))
    if not reply.answer:
        return unanswered

    cites = [cite for claim in quoted for cite in claim.cites]
    statement = _statement(reply, language(view.question))
    claims = (Claim(text=statement, cites=tuple(cites)),) if statement else quoted
    verdict = Verdict(claims=claims, missing=_partial_lists(view, cites), can_reply=True, answer=reply.answer)
    if not judge(verdict, view.question, view.sources, view.shown).answers:
        return verdict  # not worth confirming: the host will refuse it, and say why
    is_from_memory = not statement and not is_drawn_from(reply.answer, view.question, cites, view.sources)
    # "No" may rest on a page that never mentions what the question supposes.
    is_beside_the_point = not _DENIAL.match(reply.answer) and names_not_covered(view.question, claims, view.sources)
    if _is_calculated(view, reply.answer, cites):  # the model cannot confirm a sum, and the host has worked it out
        return verdict
    if is_from_memory or is_beside_the_point or evades(reply.answer, view.question):
        return unanswered
    return verdict if await confirm(view, cites, statement or reply.answer, ask) else unanswered


def _is_calculated(view: VerifyView, answer: str, cites: list[str]) -> bool:
    sums = (cite for cite in cites if view.sources[locate(cite)[0]].origin == CALCULATION)
    return any(offered_by_calculation(sentence_at(view.sources, cite).text, figures(answer)) for cite in sums)


def _echoes(view: VerifyView, answer: str, cites: list[str]) -> list[str]:
    """For --min-sources: the model points at one sentence, though other pages give the same answer."""
    asked, found = set(keywords(view.question)), dict.fromkeys(locate(cite)[0] for cite in cites)
    echoes = {
        locate(cite)[0]: cite
        for cite in reversed(view.shown if view.min_sources > 1 else ())
        if holds(text := sentence_at(view.sources, cite).text, answer, view.question)
        and 2 * len(asked.intersection(keywords(text))) >= len(asked)
    }
    return [cite for id_, cite in echoes.items() if id_ not in found]


def _statement(reply: SmallVerdict, asked_in: str) -> str:
    """The model sometimes copies the page where it should translate it; then the answer has to serve."""
    return reply.answer if reply.statement and language(reply.statement, asked_in) != asked_in else reply.statement


def _partial_lists(view: VerifyView, cites: list[str]) -> tuple[str, ...]:
    """The model never says that an answer drawn from a list saw only part of it."""

    def lists(ids: Iterable[str]) -> Counter[tuple[int, int]]:
        return Counter((locate(cite)[0], group) for cite in ids if (group := sentence_at(view.sources, cite).group))

    shown, notes = lists(view.shown), []
    for (id_, group), cited in lists(cites).items():
        size = sum(sentence.group == group for sentence in view.sources[id_].sentences)
        if cited > 1 and shown[id_, group] < size <= LONG_LIST:
            notes.append(wording(view.question)["partial"].format(shown=shown[id_, group], size=size))
    return tuple(notes)


def _needs_translating(view: VerifyView) -> bool:
    asked_in = language(view.question)
    return language(" ".join(sentence_at(view.sources, cite).text for cite in view.shown), asked_in) != asked_in


def _prompt(view: VerifyView) -> str:
    lines = opening_lines(view)
    if _needs_translating(view):
        lines.append(f"Answer briefly, in {NAMES.get(language(view.question), 'the language of the question')}.")
    else:
        lines.append("Copy only the few words that answer it.")
    if view.refused:
        lines += [f"Wrong: {objection}" for objection in objections(view.refused)[:2]]
    return f"{excerpt(view.sources, view.shown, numbered=True)}\n\n" + defuse("\n".join(lines))


def _schema(view: VerifyView, answer_schema: dict[str, Any]) -> dict[str, Any]:
    number = {"enum": list(range(1, len(view.shown) + 1))}
    answer: dict[str, Any] = {"answer": answer_schema}
    if _needs_translating(view):
        answer["statement"] = ONE_SENTENCE
    answer["cites"] = array_schema(number, minItems=1, maxItems=MAX_CITES)
    return {"anyOf": [object_schema(**answer), object_schema(missing=TEXT, cites=array_schema(number, maxItems=2))]}
