"""Finds a table's accepted answers, and grades a result against them: pure rules."""

import ast
import contextlib
import hashlib
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from research_agent.batch.input.table import Table, cell_text, folded
from research_agent.core.errors import SetupError
from research_agent.core.result import Result, Usage
from research_agent.core.sources import Data
from research_agent.core.text.words import UNSPACED, any_of, one_line, shorten

USUAL_NAMES = re.compile(
    r"(?:(?:gold|golden|correct|accepted|expected|reference|final|true) ?)?answer|gold|ground ?truth"
    r"|(?:标准|参考|正确)?答案|antwort(?:en)?|respuesta|réponse|resposta|risposta|antwoord|ответ|回答|정답"
)
LESSER_NAMES = re.compile("reference|expected|target|solution|ideal|a")  # only where no usual name stands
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


def answer_columns(table: Table, wanted: Sequence[str]) -> list[str]:
    """Those that are `wanted`; else the one with a usual name, or its numbered family. Raises SetupError."""
    columns = [table.column(name) for name in wanted] or _found(table)
    if all(accepted_answers(cells, columns) is None for cells in table.records):
        raise SetupError(f"Its column {columns[0]!r} holds no answers. Fill it, or name another with --answer-column.")
    return columns


def _found(table: Table) -> list[str]:
    stems = {name: re.sub(r"(?:s|\(s\))? ?\d*$", "", folded(name)) for name in table.names}
    usual, lesser = ([name for name in stems if names.fullmatch(stems[name])] for names in (USUAL_NAMES, LESSER_NAMES))
    found = usual or lesser
    if len({stems[name] for name in found}) != 1:
        cause = f"{' and '.join(map(repr, found))} could each hold" if found else "No column is named as holding"
        raise SetupError(
            f"{cause} the answers. {table.listing} Name one with --answer-column, or use `batch`, which needs none."
        )
    # An unquoted 1,000 would be read as the answer 1.
    if (after := table.names.index(found[-1]) + 1) < len(table.names) and not table.header[after]:
        for cells in table.records:
            if rest := one_line(cell_text(cells.get(table.names[after]))):
                raise SetupError(
                    f"The answer {shorten(cell_text(cells[found[-1]]), 40)!r} is followed by {shorten(rest, 40)!r} in "
                    f'a column with no name. Put "quotes" around an answer that holds {table.separator!r}, '
                    "or name that column."
                )
    return found


def accepted_answers(cells: Mapping[str, Any], columns: Sequence[str]) -> list[str] | None:
    """Empty if the question is unanswerable, and None if the cells are blank."""
    values = [_unpacked(cells.get(name)) for name in columns]
    answers = list(dict.fromkeys(text for value in values for text in _texts(value)))
    return answers if answers or [] in values else None


def _unpacked(cell: Any) -> Any:
    """A table holds a list as JSON's or Python's text, and SQuAD has its list under "text"."""
    if isinstance(cell, str) and re.match(r"""\s*(\[|\{\s*["'])""", cell):
        for read in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                with warnings.catch_warnings(action="ignore"):
                    value = read(cell.strip())
                return _unpacked(value) if isinstance(value, list | dict) else cell
    return cell.get("text", [cell.get("value"), cell.get("aliases")]) if isinstance(cell, dict) else cell


def _texts(value: Any) -> list[str]:
    if isinstance(value, list | dict):
        items = value if isinstance(value, list) else [_unpacked(value)]
        return [text for item in items for text in _texts(item)]
    text = one_line(cell_text(value))
    return [text, *{"true": ["yes"], "false": ["no"]}.get(text.lower(), [])] if text else []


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


class GraderRequest(Data):
    judge: str
    key: str
    mark: Mark | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0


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
