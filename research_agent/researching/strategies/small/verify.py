"""The verify request for a small model.

The model only copies a few words from the passages. The host finds the sentences that hold them, and those become the
claims, since the model's own prose invents facts. It finds an answer in almost any text, so the host may not take it.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from research_agent.core.coverage import is_pointed_at
from research_agent.core.fields import FieldSpec, Value
from research_agent.core.proposals import Verdict
from research_agent.core.sources import CALCULATION, locate, sentence_at
from research_agent.core.state import cites_of
from research_agent.core.text.language import NAMES, language
from research_agent.core.text.questions import asking_part
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import identifiers, one_line, stems
from research_agent.grounding.answers import by_rules
from research_agent.grounding.cells import cells_of, scales_named
from research_agent.grounding.claims import names_not_covered
from research_agent.grounding.figures import figures
from research_agent.grounding.matching import gives
from research_agent.models.model import Reply, Request
from research_agent.output.render.wording import wording
from research_agent.researching.strategies.replies import after_thinking
from research_agent.researching.strategies.small import pointing, tables
from research_agent.researching.strategies.small.examples import opening_lines, place, taught
from research_agent.researching.strategies.views import Ask, VerifyView
from research_agent.retrieval.excerpt import defuse

MAX_REPLY_TOKENS = 120
UNKNOWN = "unknown"
MIN_RANK = 0.5  # for a question that is not in English, where the judge's doubt has not been measured
MIN_RANK_LATER = 3.0  # a second look at the same files is another chance to find an answer that is not there
LONG_LIST = 30  # past this it is a reference to look things up in, not a list to recite
_SCALE_WORDS = {3: " thousand", 4: "万", 6: " million", 8: "亿", 9: " billion"}
_YES_OR_NO = re.compile(r"(?:yes|no|ja|nein|oui|non|sí|sim|não|да|нет)\b|[是不否对没]|はい|いいえ", re.IGNORECASE)
_A_LIST = re.compile(r"^(?:list|name)\b|\b(?:which of|(?:which|what(?: are)?) (?:all |the )*\w{2,}[^\Wsui]s)\b|哪些")
_A_COUNT = re.compile(r"\bhow many (?:of|\w+ (?:mention|contain|say|allow|include|have|are))\b")
_AN_EXTREME = re.compile(
    r"\b(?:most|least|(?:high|low|larg|small|long|short|bigg|cheap|earli|lat|old|new|few)est)\b|最"
)
_A_BOUND = re.compile(rf"{_AN_EXTREME.pattern}|\b(?:maxim|minim|limit|up to)")
INSTRUCTIONS = taught(
    "Answer the question from the passages alone. Copy the few words that answer it, in the language of the question. "
    f'If the passages do not state the answer about the very thing that is asked, reply "{UNKNOWN}".',
    (
        "Orla Dam:\nThe Orla Dam holds back the Tay river. Edith Marr designed it in 1928.\n\n"
        "Kinloch Dam:\nPeter Voss designed the Kinloch Dam.\n\nQuestion: Who designed the Orla Dam?",
        "Edith Marr",
    ),
    (
        "Lumo > Settings:\nretry_wait: How long to wait between tries. The default is 5 seconds, twice max_tries.\n\n"
        "Question: What is the default value of max_tries?",
        UNKNOWN,
    ),
    (
        "Lumo > Options:\n--prune: Removes old backups.\n--wipe: Deletes every file.\n\n"
        "Question: Which option gets rid of backups that are out of date?",
        "--prune",
    ),
    (
        "Night Ferry:\nNight Ferry is a film directed by Tomas Reyl.\n\nAnna Reyl:\nAnna Reyl was born in Ghent.\n\n"
        "Question: In which city was the director of Night Ferry born?",
        UNKNOWN,
    ),
    ("青屿灯塔:\n灯塔建于1875年，塔高18米，由英国人设计。\n\nQuestion: 青屿灯塔有多高？", "18米"),
    ("Lumo:\nLumo saves a backup every hour.\n\nQuestion: Lumo 多久备份一次？\nAnswer briefly, in Chinese.", "每小时"),
    (
        "Kinloch Canal:\nWork on the canal stopped in 1840, when the money ran out. It was filled in later.\n\n"
        "Question: Why was the Kinloch Canal never finished?",
        "the money ran out",
    ),
    (
        "Lumo:\nlumo wipe deletes your files. lumo prune removes old backups.\n\n"
        "Question: Does lumo prune delete my files?",
        "No, it removes old backups",
    ),
)
_ASKING = {
    "int": "as a number",
    "number": "as a number",
    "bool": "yes or no",
    "date": "as a date",
    "list": "with ; between the items",
}


async def verify(view: VerifyView, ask: Ask) -> Verdict:
    if view.fields:
        return await _field_values(view, ask)
    return tables.verdict(view) or await _one_answer(view, ask)


async def _one_answer(view: VerifyView, ask: Ask, worded: str = "") -> Verdict:
    """The model gets the question as `worded`, if that is given. The checks get the view's."""

    def abstain(why: str) -> Verdict:
        return Verdict(missing=(one_line(view.question),), abstained=why)

    def unnamed(cites: Sequence[str]) -> list[str]:
        """A tool's result need not repeat what it was asked."""
        has_a_result = any(view.sources[locate(cite)[0]].is_tool_result for cite in cites)
        return [] if has_a_result else pointing.absent_identifiers(view.question, cites, view.sources)

    ranks = [each.rank for each in view.closest if each.rank is not None]
    origins = {view.sources[locate(cite)[0]].origin for cite in view.shown}
    is_chosen = any(each.startswith("tool:") or is_pointed_at(each, view.question) for each in origins)
    is_later = view.has_judged and all(map(is_file, origins))
    least = MIN_RANK_LATER if is_later else MIN_RANK
    if ranks and max(ranks) < least and not is_chosen and (is_later or language(view.question) != "en"):
        return abstain(f"no passage is close to the question (the ranker's best score is {max(ranks)}, under {least})")
    if absent := unnamed(view.shown):
        return abstain(f"no passage mentions {', '.join(absent)}")
    prompt = _prompt(view.asking(worded or view.question))
    request = Request(INSTRUCTIONS, prompt, None, MAX_REPLY_TOKENS, stop=("\n\n",), verdict_words=(UNKNOWN,))
    if not (answer := await ask(request, _answer)):
        return abstain("the model found no short answer in the passages")

    answer = _without_the_question(answer, view.question)
    copied = pointing.holders(view, answer)
    if copied is None and not (_YES_OR_NO.match(answer) or _needs_translating(view)):
        return abstain(f'"{answer}" is not in the passages')
    claims = pointing.quoted_claims(view, answer, copied)
    cites = cites_of(claims)
    if refusal := tables.from_some_rows(view, cites):
        return refusal
    answer = _with_scale(answer, view, cites)
    missing, about_all = _partial_lists(view, cites), _is_about_all(view, answer, cites)
    verdict = Verdict(claims=claims, missing=missing, can_reply=True, answer=answer, about_all=about_all)
    if problem := by_rules(verdict, view.question, view.sources, view.shown).answer_problem:
        return abstain(f'"{answer}": {problem}')
    if any(view.sources[locate(cite)[0]].origin == CALCULATION for cite in cites):
        return verdict  # a sum has none of the question's names
    if absent := unnamed(cites) or names_not_covered(view.question, claims, view.sources):
        return abstain(f'"{answer}" comes from a text that does not mention {", ".join(absent)}')
    return verdict


def _answer(reply: Reply) -> str:
    """Empty if it has none. One that runs on is no copy of a few words, and asking again would give the same."""
    if not (said := after_thinking(reply.text).strip()):
        raise ValueError("it has no answer")  # a model that thinks first is asked again, with more room and no stop
    text = one_line("; ".join(line.strip() for line in said.partition("\n\n")[0].splitlines()))
    return "" if reply.cut_off or text.strip('"*').lower().startswith(UNKNOWN) else text


def _without_the_question(answer: str, question: str) -> str:
    """The model may wrap an option's name in the question's own words, which no quote bears out."""
    asked, words = stems(question), answer.split()
    if _YES_OR_NO.match(answer) or len(asked & stems(answer)) < max(3, 2 * len(asked) / 3):
        return answer
    new = [at for at, word in enumerate(words) if stems(word) - asked or word.lower() in ("no", "not")]
    named = [at for at, word in enumerate(words) if {*identifiers(word)} - {*identifiers(question)}]
    return " ".join(words[min(new + named) : max(new + named) + 1]).strip('"`,.') if named else answer


def _with_scale(answer: str, view: VerifyView, cites: Sequence[str]) -> str:
    """The model copies a cell, and not the "in millions" above it."""
    rows = (row for cite in cites if (row := sentence_at(view.sources, cite)).kind == "row")
    cells = [cell for row in rows for cell in cells_of(row) if len(cell.powers) == 1 and not cell.may_be_unscaled]
    for figure in [] if scales_named(f"{view.question}\n{answer}") else figures(answer):
        powers = {power for cell in cells if gives(cell.figure, figure) for power in cell.powers}
        if len(powers) == 1 and (word := _SCALE_WORDS.get(powers.pop())):
            answer = re.sub(rf"(?<![\d.,]){re.escape(figure.written)}(?![.,]?\d)", rf"\g<0>{word}", answer, count=1)
    return answer


def _partial_lists(view: VerifyView, cites: Sequence[str]) -> tuple[str, ...]:
    """The model never says that an answer drawn from a list saw only part of it."""

    def lists(ids: Iterable[str]) -> Counter[tuple[int, int]]:
        return Counter((locate(cite)[0], group) for cite in ids if (group := sentence_at(view.sources, cite).group))

    shown, notes = lists(view.shown), []
    for (id_, group), cited in lists(cites).items():
        members = [sentence for sentence in view.sources[id_].sentences if sentence.group == group]
        size = members[0].group_size or len(members)
        if cited > 1 and shown[id_, group] < size <= LONG_LIST:
            notes.append(wording(view.question)["partial"].format(shown=shown[id_, group], size=size))
    return tuple(notes)


def _is_about_all(view: VerifyView, answer: str, cites: Sequence[str]) -> bool:
    """The model takes a list, a count or an extreme of the user's files from the few passages that it was shown."""
    if not any(view.sources[locate(cite)[0]].path for cite in cites):
        return False
    quotes, asked = [sentence_at(view.sources, c).quote.lower() for c in cites], asking_part(view.question).lower()
    if _A_COUNT.search(asked):
        return not any(stems(asked) - stems("many") <= stems(quote) for quote in quotes)
    if _AN_EXTREME.search(asked):
        return not any(map(_A_BOUND.search, quotes))
    is_one_list = len(quotes) == 1 and re.search("[,;、]| and ", answer)
    return bool(_A_LIST.search(asked)) and not is_one_list


def _needs_translating(view: VerifyView) -> bool:
    asked_in = language(view.question)
    return language(" ".join(sentence_at(view.sources, cite).text for cite in view.shown), asked_in) != asked_in


def _prompt(view: VerifyView) -> str:
    """The best passage first, each under its file, title and headings."""

    def passage(cite: str) -> tuple[int, int]:
        return locate(cite)[0], sentence_at(view.sources, cite).passage

    parts = [list(cites) for _, cites in itertools.groupby(view.shown, passage)]
    places = {cite: at for at, each in enumerate(view.closest) for cite in each.cites}
    parts.sort(key=lambda cites: places.get(cites[0], len(places)))
    by_place = itertools.groupby(parts, lambda cites: place(view.sources, cites[0]))
    passages = [f"{name}:\n" + "\n".join(_text(view, name, cites) for cites in own) for name, own in by_place]
    lines = opening_lines(view)
    if _needs_translating(view):
        lines.append(f"Answer briefly, in {NAMES.get(language(view.question), 'the language of the question')}.")
    return defuse("\n\n".join([*passages, "\n".join(lines)]))


def _text(view: VerifyView, heading: str, cites: Sequence[str]) -> str:
    sentences = [sentence_at(view.sources, cite) for cite in cites]
    said = " ".join([heading, *(each.text for each in sentences)])
    captions = "".join(f"{text}\n" for text in dict.fromkeys(each.caption for each in sentences) if text not in said)
    texts = ((" " if each.kind == "text" else "\n") + each.text for each in sentences if each.kind != "heading")
    return captions + "".join(texts).strip()


async def _field_values(view: VerifyView, ask: Ask) -> Verdict:
    """Asks for one field at a time."""
    values, missing, reasons = list[Value](), list[str](), list[str]()
    for spec in view.fields:
        single = view.asking(f"{view.question.rstrip()} {spec.question}")
        verdict = await _one_answer(single, ask, _asking_for(view.question, spec))
        if verdict.can_reply:
            cites = tuple(cite for claim in verdict.claims for cite in claim.cites)
            values.append(Value(field=spec.name, text=_as_value(verdict.answer, spec), cites=cites))
        else:
            missing.append(f"{view.question} {spec.label}")
            reasons.append(f"{spec.name}: {verdict.abstained}")
    return Verdict(values=tuple(values), missing=tuple(missing), can_reply=not missing, abstained="; ".join(reasons))


def _asking_for(question: str, spec: FieldSpec) -> str:
    """Asked "what is the director?" after a broad question, the model answers the broad one."""
    form = spec.form if spec.choices else _ASKING.get(spec.type)
    return f"{question.rstrip()}\ngive only: {spec.label}" + (f", {form}" if form else "")


def _as_value(answer: str, spec: FieldSpec) -> str:
    """The model tends to give a reason after its choice."""
    choices = sorted(("yes", "no") if spec.type == "bool" else spec.choices, key=len, reverse=True)
    return next((each for each in choices if re.match(rf"{re.escape(each)}\b", answer, re.I)), answer.rstrip(".。"))
