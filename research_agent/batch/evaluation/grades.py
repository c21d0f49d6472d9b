"""A question's grade, from its result and its accepted answers: pure rules."""

from collections.abc import Mapping
from typing import Literal

from research_agent.batch.evaluation.notes import EVAL_VERSION, case_key
from research_agent.batch.evaluation.scoring import Mark, exact_match, f1, mark
from research_agent.core.result import Result, Usage
from research_agent.core.sources import Data

Unscored = Literal["failed", "pending", "not_scorable", "ungraded"]


class Graded(Data):
    v: int = EVAL_VERSION
    row: int
    grade: Mark | Unscored
    question: str
    answer: str = ""
    accepted: list[str] | None
    exact_match: bool | None = None
    f1: float | None = None
    judge: str | None = None
    lost_search: bool = False
    run_id: str | None = None
    usage: Usage | None = None


def graded(
    row: int,
    question: str,
    accepted: list[str] | None,
    result: Result | None,
    judge: str | None,
    marks: Mapping[str, Mark],
) -> Graded:
    """A judge is wanted only for an attempt at a question that has an answer."""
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
    if accepted and judge and found["grade"] != "not_attempted":
        found |= {"grade": marks.get(case_key(judge, question, accepted, answer), "ungraded"), "judge": judge}
    return base.model_copy(update=found)
