"""Checks a document's statements: the rules first, then the judge, then one look further."""

import asyncio
import functools
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from research_agent.core import events
from research_agent.core.check import CitingStatement, StatementCheck
from research_agent.core.proposals import Judgement, Statement
from research_agent.core.sources import locate, sentence_at
from research_agent.core.state import TaskState
from research_agent.core.text.words import estimate_tokens, shorten
from research_agent.grounding.claims import checked_claim
from research_agent.models.model import ModelError
from research_agent.researching import controller
from research_agent.researching.check.finding import Basis, Reader, read_sources
from research_agent.researching.check.passages import Evidence, Passages, subject_of
from research_agent.researching.check.rules import claim_of, close_match, lacks_a_figure, refusal
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.strategy import strategy

MAX_AT_ONCE, EVIDENCE_SHARES = 20, 8  # in one request: statements, and times the evidence of one search
NOT_JUDGED = "The rules found no fault, but no model judged whether the source says this (--no-entailment)."
NOT_CLOSE = "The rules found no fault, but the source has other words, which a small model cannot judge. Compare them."
DOUBTED = "The source has nearly these words, but the small model doubts that it says this. Compare them."


async def check_document(run: Run) -> None:
    """Carries a check on from wherever its log ends."""
    assert run.state.document
    task = run.state.tasks[events.MAIN_TASK]
    checker = _Checker(run, task)
    while len(run.state.findings) < len(run.state.document.statements) and not task.stopped:
        await controller.attempt(run, task, "entail", checker.step)


@dataclass(frozen=True)
class _Look:
    number: int
    closest: tuple[str, ...]  # few enough to quote
    shown: tuple[str, ...]
    is_last: bool
    refused: StatementCheck | None = None  # by the rules, for a figure that the judge may yet work out
    settled: StatementCheck | None = None  # on what it cites; this look is at other files

    def judged(self, check: StatementCheck) -> StatementCheck:
        return check.model_copy(update={"shown": self.shown})


class _Checker:
    def __init__(self, run: Run, task: TaskState) -> None:
        assert run.state.document
        self._run, self._state, self._statements = run, run.state, run.state.document.statements
        self._passages, self._reader = Passages(run.state.sources, run.state.limits.evidence_tokens), Reader(run, task)
        self._task = task
        self._bases: dict[int, Basis] | None = None
        self._waiting: deque[int] = deque()  # for the rules
        self._looks: list[_Look] = []  # for the judge

    async def step(self, _: Run, task: TaskState) -> None:
        if self._bases is None:
            await self._read()
        elif self._waiting and len(self._looks) < self._at_once:
            await self._apply_rules(self._waiting.popleft())
        else:
            await self._judge(task, self._next_looks())

    @property
    def _at_once(self) -> int:
        """Ten for a model with the standard share of evidence, and one for a small model."""
        fitting = min(MAX_AT_ONCE, (self._state.limits.evidence_tokens - 200) // 90)
        return max(1, fitting >> self._state.shrinks["entail"])

    @property
    def _is_trusted(self) -> bool:
        """A small model passes too many false statements to be taken at its word."""
        return self._state.limits.entailment and self._run.models("entail")[0].profile.prompts != "small"

    async def _read(self) -> None:
        cited = dict[int, CitingStatement]()
        for number, statement in enumerate(self._statements):
            if number in self._state.findings:
                continue
            if statement.cites or (self._reader.has_files and statement.asserts):
                cited[number] = statement
            else:
                self._record(number, StatementCheck(verdict="uncited"))
        self._bases = await read_sources(self._reader, cited)
        self._waiting.extend(cited)

    def _basis(self, number: int) -> Basis:
        return (self._bases or {}).get(number) or Basis()

    def _record(self, number: int, check: StatementCheck) -> None:
        basis, statement = self._basis(number), self._statements[number]
        if check.verdict == "not_stated" and any(self._state.sources[id_].left_out for id_ in basis.ids):
            check = _noted(check, "Only a part of a very long source was kept.")
        if check.verdict == "supported" and "no_address" in dict(basis.failures):  # the citation itself is at fault
            check = _noted(check, "Its other sources support it.").model_copy(update={"verdict": "not_stated"})
        note = " ".join(filter(None, [*(words for _, words in basis.failures), check.note]))
        settled: dict[str, Any] = dict(check) | {"note": note, "basis": tuple(basis.ids)}
        if basis.failures and check.verdict in ("not_stated", "partly"):  # it may be in a source that was not read
            settled |= {"verdict": "unreachable", "reason": basis.failures[0][0]}
        self._run.emit(events.StatementChecked(task=events.MAIN_TASK, statement=number, text=statement.text, **settled))

    async def _conclude(self, number: int, check: StatementCheck) -> None:
        """What its own sources do not support may have been put down to the wrong work."""
        statement, reader = self._statements[number], self._reader
        if check.verdict != "supported" and statement.cites and reader.has_files:
            files = await reader.best_files(await reader.search(statement))
            others = [id_ for id_ in files.ids if id_ not in self._basis(number).ids]
            shown = (await self._evidence(statement, others)).closest if others else ()
            if not await asyncio.to_thread(refusal, statement, shown, self._state.sources):
                if self._is_trusted:
                    self._looks.append(_Look(number, shown, shown, is_last=True, settled=check))
                    return
                check = self._with_rival(check, close_match(statement, shown, self._state.sources))
        self._record(number, check)

    def _with_rival(self, check: StatementCheck, cites: tuple[str, ...]) -> StatementCheck:
        if not cites:
            return check
        names = " and ".join(dict.fromkeys(self._state.sources[locate(cite)[0]].path for cite in cites))
        quote = shorten(" ".join(sentence_at(self._state.sources, cite).quote for cite in cites), 300)
        return _noted(check, f"It may be put down to the wrong work, since it is in {names}: “{quote}”")

    async def _apply_rules(self, number: int) -> None:
        basis = self._basis(number)
        if not basis.ids:
            note = "" if basis.failures else "No file is about this."
            await self._conclude(number, StatementCheck(verdict="not_stated", note=note))
        elif (earlier := self._state.earlier_findings.get(number)) and earlier.basis == tuple(basis.ids):
            self._run.emit(earlier)  # its sources have just been read again, and are as they were
        else:
            evidence = await self._evidence(self._statements[number], basis.ids)
            found = await asyncio.to_thread(self._look_at, number, evidence)
            self._looks.append(found) if isinstance(found, _Look) else await self._conclude(number, found)

    async def _evidence(self, statement: CitingStatement, ids: list[int]) -> Evidence:
        return await self._passages.evidence(statement, ids, self._run.for_retrieval(self._task))

    def _look_at(self, number: int, found: Evidence) -> _Look | StatementCheck:
        statement, ids, sources = self._statements[number], self._basis(number).ids, self._state.sources
        looked = self._state.further_looks.get(number)
        look = _Look(number, found.closest, looked or found.shown, is_last=bool(looked))
        if refused := refusal(statement, found.closest, sources):
            look = replace(look, shown=self._passages.further(statement, ids, look.shown) or look.shown, is_last=True)
            if still := refusal(statement, look.shown, sources):
                if refused.verdict != "contradicted":
                    refused = still.model_copy(update={"cites": found.closest})
                if not (self._is_trusted and lacks_a_figure(statement, look.shown, sources)):
                    return refused
            look = replace(look, refused=refused if still or refused.verdict == "contradicted" else None)
        if self._is_trusted:
            return look
        if not self._state.limits.entailment:
            return look.refused or StatementCheck(verdict="unchecked", cites=look.closest, note=NOT_JUDGED)
        if close := close_match(statement, look.shown, sources):
            return _Look(number, close, look.shown, is_last=True)
        return look.refused or StatementCheck(verdict="unchecked", cites=look.closest, note=NOT_CLOSE)

    def _next_looks(self) -> list[_Look]:
        """As many as one request has room for. A source is not shown whole to a model that found that too long."""
        looks, cites, shrinks = list[_Look](), set[str](), self._state.shrinks["entail"]
        for look in self._looks[: self._at_once]:
            cites.update(look.shown)
            size = sum(estimate_tokens(sentence_at(self._state.sources, cite).quote) for cite in cites)
            if size > EVIDENCE_SHARES * self._state.limits.evidence_tokens >> shrinks:
                return looks or [replace(look, shown=look.closest) if shrinks else look]
            looks.append(look)
        return looks

    async def _judge(self, task: TaskState, looks: list[_Look]) -> None:
        asked = [self._for_the_judge(look) for look in looks]
        contexts = enumerate((self._statements[look.number].context for look in looks), 1)
        earlier = [f"statement {at} comes after: {' … '.join(context)}" for at, context in contexts if context]
        ask = functools.partial(self._run.ask, task, "entail")
        try:
            judgements = await strategy(self._run, "entail").judge(asked, self._state.sources, earlier, ask)
        except ModelError as error:
            if error.remedy != "shrink" or (len(looks) == 1 and looks[0].shown == looks[0].closest):
                raise
            self._run.emit(events.Shrunk(task=task.id, role="entail"))
            return
        weighed = await asyncio.to_thread(list, map(self._weigh, looks, judgements))
        del self._looks[: len(looks)]
        for look, found in zip(looks, weighed, strict=True):
            if isinstance(found, _Look):
                self._run.emit(events.LookedFurther(task=task.id, statement=look.number, shown=found.shown))
                self._looks.append(found)
            elif look.settled:
                self._record(look.number, self._with_rival(look.settled, found.cites * (found.verdict == "supported")))
            else:
                await self._conclude(look.number, found)

    def _for_the_judge(self, look: _Look) -> Statement:
        statement = self._statements[look.number]
        claim = claim_of(statement, look.shown)
        if claim.calculation:
            claim = checked_claim(claim, "", self._state.sources, look.shown)[0]
        subject, asked = subject_of(statement), replace(Statement.of(claim), closest=look.closest)
        return replace(asked, text=f"{asked.text}\n(about {subject})") if subject else asked

    def _weigh(self, look: _Look, judgement: Judgement) -> _Look | StatementCheck:
        statement, sources = self._statements[look.number], self._state.sources
        verdict, note, cites = judgement.verdict, judgement.note, judgement.cites
        check = StatementCheck(verdict=verdict, cites=cites or look.closest, shown=look.shown, note=note)
        if not self._is_trusted:  # it may have taken over since the look was chosen
            close = () if look.refused else close_match(statement, look.shown, sources)
            doubt = StatementCheck(verdict="unchecked", cites=look.closest, note=DOUBTED if close else NOT_CLOSE)
            passed = check.model_copy(update={"cites": close})
            return passed if close and verdict == "supported" else look.judged(look.refused or doubt)
        if verdict in ("supported", "contradicted") and not cites:
            note = f"The judge called it {verdict}, but named no sentence that says so."
            return look.judged(look.refused or StatementCheck(verdict="not_stated", cites=look.closest, note=note))
        if verdict == "supported":
            return self._passed(look, check, judgement.calculation)
        if look.refused and (verdict != "contradicted" or look.refused.verdict == verdict):
            return look.judged(look.refused)
        if verdict != "contradicted" and not look.is_last:
            wider = self._passages.further(statement, self._basis(look.number).ids, look.shown)
            if wider and not refusal(statement, wider, sources):
                return replace(look, shown=wider, is_last=True)
        return check if note or verdict != "not_stated" else _noted(check, "The judge did not find it in the source.")

    def _passed(self, look: _Look, check: StatementCheck, calculation: str) -> StatementCheck:
        """Its figures must be in the sentences that decide it, or be worked out from them."""
        statement, sources = self._statements[look.number], self._state.sources
        if refused := refusal(statement, check.cites, sources):
            claim = claim_of(statement, check.cites).model_copy(update={"calculation": calculation})
            worked = checked_claim(claim, "", sources, check.cites)[0].calculation
            summed = statement.model_copy(update={"calculation": worked})
            if statement.calculation or not worked or refusal(summed, check.cites, sources):
                return look.judged(look.refused or refused)
            check = _noted(check, f"It is worked out: {worked}.").model_copy(update={"calculation": worked})
        return _noted(check, "It is marked as an inference, and was judged to follow." * statement.inferred)


def _noted(check: StatementCheck, words: str) -> StatementCheck:
    return check.model_copy(update={"note": f"{check.note} {words}".strip()})
