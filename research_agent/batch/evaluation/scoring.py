"""A question's grade, from its result and its accepted answers: pure rules."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from research_agent.core.result import Result, Usage
from research_agent.core.sources import Data
from research_agent.core.text.words import UNSPACED, any_of, one_line

Mark = Literal["right", "wrong", "not_attempted"]
Unscored = Literal["failed", "pending", "not_scorable", "ungraded"]
RULE = (
    "an answer is right if it contains an accepted answer as whole words, "
    "or is a part of one that has at least half of its words and all of its numbers"
)

_LETTER = f"(?:[^\\W\\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"
_OPENS = f"(?<![^\\W{UNSPACED}])(?<![-.%)])"  # so the dash of 1990-1995 or COVID-19 is no sign
_NUMBER = rf"(?:{_OPENS}-[$€£]?)?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+|{_OPENS}(?=\.\d))(?:\.\d+)*"
_TOKEN = re.compile(rf"\d+s\b|({_NUMBER})|[{UNSPACED}]|{_LETTER}(?:{_LETTER}|\d)*(?:\+\+|#)?")
_INSIDE_A_WORD = re.compile(r"(?<=\w)['’](?=[a-z])|(?<=\b[a-z])\.(?=[a-z]\b)")
_YES_OR_NO = [["yes"], ["no"], *map(list, "是 是的 否 不是 对 不对 有 没有".split())]
_ESSENTIAL = frozenset(
    """zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty sixty seventy
    eighty ninety hundred thousand million billion trillion no not non never 不 没""".split()
)
_ABSTENTION = any_of(
    r"(?:sorry\W+|i'm sorry\W+|unfortunately\W+)?(?:but )?i(?: do not| don't| dont) (?:know|have|recall|remember)\b",
    r"(?:sorry\W+)?i(?: cannot| can't| could not| couldn't|(?: am|'m) unable to) (?:answer|find|determine|say|tell)\b",
    r"(?:i am|i'm) not (?:sure|certain)\b",
    r"(?:unknown|not known|not sure|no idea|(?:do not|don't) know|no answer|n/a|未知|不详)\W*$",
    r"(?:抱歉\W*|对不起\W*)?我?(?:不知道|不清楚|不确定|无法(?:回答|确定))",
    r"\W*$",
)


class Graded(Data):
    row: int
    grade: Mark | Unscored
    question: str
    answer: str = ""
    accepted: list[str] | None
    exact_match: bool | None = None
    f1: float | None = None
    judge: str | None = None  # the grader, named as its flag is
    lost_search: bool = False
    run_id: str | None = None
    usage: Usage | None = None


def graded(
    row: int,
    question: str,
    accepted: list[str] | None,
    result: Result | None,
    grader: str | None,
    marks: Mapping[str, Mark],
) -> Graded:
    """A grader is wanted only for an attempt at a question that has an answer."""
    base = Graded(row=row, grade="pending", question=question, accepted=accepted)
    if not result:
        return base
    answer = result.answer if result.status in ("answered", "direct") else ""
    found = {"answer": answer, "run_id": result.run_id, "usage": result.usage}
    if result.stop_reason == "model_error":
        return base.model_copy(update=found | {"grade": "failed"})
    if accepted is None:
        return base.model_copy(update=found | {"grade": "not_scorable"})
    found |= {"grade": mark(answer, accepted), "lost_search": result.status == "degraded" and result.lost_search}
    if accepted:
        found |= {"exact_match": exact_match(answer, accepted), "f1": round(f1(answer, accepted), 4)}
    if accepted and grader and found["grade"] != "not_attempted":
        found |= {"grade": marks.get(case_key(grader, question, accepted, answer), "ungraded"), "judge": grader}
    return base.model_copy(update=found)


def case_key(grader: str, question: str, accepted: Sequence[str], answer: str) -> str:
    return hashlib.sha256(json.dumps([grader, question, sorted(accepted), answer]).encode()).hexdigest()[:20]


def tokens(text: str) -> list[str]:
    """Words, whole numbers and CJK characters, without case, punctuation and articles."""
    text = re.sub("，(?![０-９])", " ", one_line(text))  # a Chinese comma parts two numbers
    text = _INSIDE_A_WORD.sub("", unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("–", "-"))
    found = [_number(match[1]) if match[1] else match[0] for match in _TOKEN.finditer(text)] or text.split()
    # The last word is no article, as in "vitamin A".
    return [token for token in found[:-1] if token not in ("a", "an", "the")] + found[-1:]


def _number(written: str) -> str:
    plain = re.sub(r"(?<!\d)\.", "0.", re.sub("[,$€£]", "", written))
    return plain.rstrip("0").rstrip(".") if plain.count(".") == 1 else plain


def exact_match(answer: str, accepted: Sequence[str]) -> bool:
    return tokens(answer) in map(tokens, accepted)


def f1(answer: str, accepted: Sequence[str]) -> float:
    given, golds = Counter(tokens(answer)), (Counter(tokens(gold)) for gold in accepted)
    return max((2 * (given & gold).total() / (given.total() + gold.total()) for gold in golds if gold), default=0.0)


def mark(answer: str, accepted: Sequence[str]) -> Mark:
    if exact_match(answer, accepted):
        return "right"
    if _ABSTENTION.match(one_line(answer).replace("’", "'")):
        return "not_attempted"
    return "right" if any(_matches(tokens(answer), tokens(gold)) for gold in accepted) else "wrong"


def _matches(given: list[str], gold: list[str]) -> bool:
    if gold in _YES_OR_NO:
        return given[: len(gold)] == gold
    is_enough = 2 * len(given) >= len(gold) and _essentials(given) == _essentials(gold)
    return _contains(given, gold) or (is_enough and _contains(gold, given))


def _essentials(words: list[str]) -> list[str]:
    """Numbers and negations."""
    return [word for word in words if word in _ESSENTIAL or any(map(str.isnumeric, word))]


def _contains(whole: list[str], part: list[str]) -> bool:
    outer, inner = (re.sub(r"(?<=[a-z]{2}[a-rt-z])s ", " ", f" {' '.join(words)} ") for words in (whole, part))
    return inner in outer
