"""Checks a document's statements: the rules first, then the judge, then one look further."""

import asyncio
import functools
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from research_agent.core import events
from research_agent.core.check import CitingStatement, StatementCheck
from research_agent.core.judge import Judgement, Statement
from research_agent.core.state import TaskState
from research_agent.grounding.claims import checked_claim
from research_agent.models.model import ModelError
from research_agent.researching import controller
from research_agent.researching.check.passages import Passages, subject_of
from research_agent.researching.check.reading import Basis, read_sources
from research_agent.researching.check.rules import claim_of, refusal
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.strategy import strategy

MAX_AT_ONCE = 20
NOT_JUDGED = "The rules found no fault, but no model judged whether the source says this (--no-entailment)."


async def check_document(run: Run) -> None:
    """Carries a check on from wherever its log ends."""
    assert run.state.document
    task, checker = run.state.tasks[events.MAIN_TASK], _Checker(run)
    while len(run.state.findings) < len(run.state.document.statements) and not task.stopped:
        await controller.attempt(run, task, "entail", checker.step)


@dataclass(frozen=True)
class _Look:
    number: int
    shown: tuple[str, ...]
    is_last: bool


class _Checker:
    def __init__(self, run: Run) -> None:
        assert run.state.document
        self._run, self._state, self._statements = run, run.state, run.state.document.statements
        self._passages = Passages(run.state.sources, run.state.limits.evidence_tokens)
        self._bases: dict[int, Basis] | None = None
        self._waiting: deque[int] = deque()  # for the rules
        self._looks: list[_Look] = []  # for the judge

    async def step(self, _: Run, task: TaskState) -> None:
        if self._bases is None:
            await self._read(task)
        elif self._waiting and len(self._looks) < self._at_once:
            await self._apply_rules(self._waiting.popleft())
        else:
            await self._judge(task, self._looks[: self._at_once])

    @property
    def _at_once(self) -> int:
        """Ten for a model with the standard share of evidence, and one for a small model."""
        fitting = min(MAX_AT_ONCE, (self._state.limits.evidence_tokens - 200) // 90)
        return max(1, fitting >> self._state.shrinks["entail"])

    async def _read(self, task: TaskState) -> None:
        has_files, cited = self._state.config.setup.get("docs"), dict[int, CitingStatement]()
        for number, statement in enumerate(self._statements):
            if number in self._state.findings:
                continue
            if statement.sources or statement.dangling or (has_files and statement.asserts):
                cited[number] = statement
            else:
                self._record(number, StatementCheck(verdict="uncited"))
        self._bases = await read_sources(self._run, task, cited)
        self._waiting.extend(cited)

    def _basis(self, number: int) -> Basis:
        return (self._bases or {}).get(number) or Basis()

    def _record(self, number: int, check: StatementCheck) -> None:
        basis = self._basis(number)
        if check.verdict == "not_stated" and any(self._state.sources[id_].left_out for id_ in basis.ids):
            check = check.model_copy(update={"note": f"{check.note} Only a part of a very long source was kept."})
        text = self._statements[number].text
        settled: dict[str, Any] = dict(basis.settle(check)) | {"basis": tuple(basis.ids)}
        self._run.emit(events.StatementChecked(task=events.MAIN_TASK, statement=number, text=text, **settled))

    async def _apply_rules(self, number: int) -> None:
        basis = self._basis(number)
        if not basis.ids:
            note = "" if basis.failures else "No file is about this."
            self._record(number, StatementCheck(verdict="not_stated", note=note))
            return
        if (earlier := self._state.earlier_findings.get(number)) and earlier.basis == tuple(basis.ids):
            self._run.emit(earlier)  # its sources have just been read again, and are as they were
            return
        found = await asyncio.to_thread(self._look_at, number)
        if isinstance(found, StatementCheck):
            self._record(number, found)
        elif self._state.limits.entailment:
            self._looks.append(found)
        else:
            self._record(number, StatementCheck(verdict="unchecked", cites=found.shown, note=NOT_JUDGED))

    def _look_at(self, number: int) -> _Look | StatementCheck:
        statement, ids, sources = self._statements[number], self._basis(number).ids, self._state.sources
        if wider := self._state.further_looks.get(number):
            return _Look(number, wider, is_last=True)
        shown = self._passages.first(statement, ids)
        if not (refused := refusal(statement, shown, sources)):
            return _Look(number, shown, is_last=False)
        wider = self._passages.further(statement, ids, shown)
        return _Look(number, wider, is_last=True) if wider and not refusal(statement, wider, sources) else refused

    async def _judge(self, task: TaskState, looks: list[_Look]) -> None:
        asked = [self._for_the_judge(look) for look in looks]
        contexts = enumerate((self._statements[look.number].context for look in looks), 1)
        earlier = [f"statement {at} comes after: {' … '.join(context)}" for at, context in contexts if context]
        ask = functools.partial(self._run.ask, task, "entail")
        try:
            judgements = await strategy(self._run, "entail").judge(asked, self._state.sources, earlier, ask)
        except ModelError as error:
            if error.remedy != "shrink" or len(looks) == 1:
                raise
            self._run.emit(events.Shrunk(task=task.id, role="entail"))
            return
        weighed = await asyncio.to_thread(list, map(self._weigh, looks, judgements))
        del self._looks[: len(looks)]
        for look, found in zip(looks, weighed, strict=True):
            if isinstance(found, StatementCheck):
                self._record(look.number, found)
            else:
                self._run.emit(events.LookedFurther(task=task.id, statement=look.number, shown=found.shown))
                self._looks.append(found)

    def _for_the_judge(self, look: _Look) -> Statement:
        statement = self._statements[look.number]
        claim = claim_of(statement, look.shown)
        if claim.calculation:
            claim = checked_claim(claim, "", self._state.sources, look.shown)[0]
        subject, asked = subject_of(statement), Statement.of(claim)
        return replace(asked, text=f"{asked.text}\n(about {subject})") if subject else asked

    def _weigh(self, look: _Look, judgement: Judgement) -> _Look | StatementCheck:
        statement, sources = self._statements[look.number], self._state.sources
        verdict, note = judgement.verdict, judgement.note
        if verdict in ("supported", "contradicted") and not judgement.cites:
            verdict, note = "not_stated", f"The judge called it {verdict}, but named no sentence that says so."
        elif verdict == "supported" and judgement.cites != look.shown:  # its figures must be in those that decide it
            if refused := refusal(statement, judgement.cites, sources):
                return refused.model_copy(update={"shown": look.shown})
        elif verdict in ("not_stated", "partly") and not look.is_last:
            wider = self._passages.further(statement, self._basis(look.number).ids, look.shown)
            if wider and not refusal(statement, wider, sources):
                return _Look(look.number, wider, is_last=True)
        if verdict == "supported" and statement.inferred:
            note = f"It is marked as an inference, and was judged to follow. {note}".strip()
        if verdict == "not_stated":
            note = note or "The judge did not find it in the closest sentences."
        return StatementCheck(verdict=verdict, cites=judgement.cites or look.shown, shown=look.shown, note=note)
