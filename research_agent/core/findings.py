"""What a task has found, and a run as one answer, a report or a check: pure functions of the state."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from research_agent.core import coverage, events
from research_agent.core.check import CheckedReference, CheckedStatement, ReferenceCheck, StatementCheck, tally
from research_agent.core.fields import spelled
from research_agent.core.outcomes import Failure, File, Status, Success, lacks_only_rows, reason_of_an_answer
from research_agent.core.result import (
    Citation,
    CitedClaim,
    FailedCall,
    FieldValue,
    FileAnswer,
    Findings,
    Report,
    Section,
)
from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.state import Finish, State, TaskState, cites_of, final_claims, next_step
from research_agent.core.text.claim_text import steps_in
from research_agent.core.text.words import one_line, shorten, stems

MAX_CLOSEST, MAX_CLOSEST_CHARS = 3, 600
RAN_ITS_COURSE = ("max_rounds", "no_progress")
SUMMARY_CLAIMS = 3
NOT_WRITTEN = events.Written(task=events.MAIN_TASK, sentences=())


@dataclass(frozen=True)
class Asked:
    """One call of `ask_each`."""

    call: events.ToolResult
    question: str
    files: dict[str, File]  # by the id of the task for each; one that cannot be read never gets that task


def findings(state: State, task: TaskState, finish: Finish) -> Findings:
    status, finish, answer = _task_outcome(state, task, finish)
    claims, is_whole = final_claims(task), finish.reason in ("verified", "not_judged") and status == "answered"
    is_whole &= bool(task.unfilled) or not task.is_partial
    failures = {
        (call.hash, call.result.reason): FailedCall(
            action_id=call.action_id, args=call.args, reason=call.result.reason, detail=call.result.detail
        )
        for call in task.history
        if isinstance(call.result, Failure)
    }
    unread = [f"{each.path} was not searched: {each.problem}." for each in task.files if not each.url]
    unread += (note for call in task.history for note in state.outcome(call).unread)
    way = coverage.way_taken(state, task, cites_of([*claims, *task.values.values()]))
    is_complete = is_whole or (status == "degraded" and bool(way) and finish.reason in RAN_ITS_COURSE and not unread)
    rows = [row for asked in askings(state, task, task.results) for row in answers_of_files(state, asked)]
    has_steps = any(steps_in(claim.text) for claim in claims) or bool(task.lost_steps)
    found = Findings(
        question=task.question,
        status=status,
        stop_reason=finish.reason,
        stop_detail=finish.detail,
        answer=answer,
        claims=[cited(state, claim) for claim in claims if not claim.inferred],
        inferences=[cited(state, claim) for claim in claims if claim.inferred],
        answer_is_inferred=bool(task.answering and task.answering.answer_is_inferred),
        partial=status == "answered" and not is_whole,
        unjudged=state.has_unjudged,
        unread=[note for note in dict.fromkeys(unread) if way != "query" or not lacks_only_rows(note)],
        missing=list(task.missing),
        failures=list(failures.values()),
        as_of=task.answering.as_of if task.answering else None,
        closest=_closest(state, task) if status == "degraded" else [],
        partly_seen=coverage.partly_seen(state, task),
        coverage=None if status == "direct" or state.document else coverage.of_files(state, rows, way, is_complete),
        files=rows,
        inferred_at=[at for at, claim in enumerate(claims) if claim.inferred and has_steps],
        lost_steps=list(task.lost_steps),
    )
    return found.model_copy(update={"fields": _fields(state, task, found, has_unread=bool(unread))})


def _task_outcome(state: State, task: TaskState, finish: Finish) -> tuple[Status, Finish, str]:
    """With its short answer."""
    status: Status = "failed" if finish.reason == "model_error" and not (task.claims or task.values) else "degraded"
    if finish.reason == "direct":
        return "direct", finish, task.decisions[-1].reply
    if finish.reason == "needs_clarification":
        return status, finish, ""
    if task.unfilled and _has_only_absent_fields(state, task, finish):
        answer = "; ".join(f"{name}: {spelled(value.typed)}" for name, value in task.values.items())
        return "answered", Finish(reason_of_an_answer(state.has_unjudged, partial=False)), answer
    if task.answering and task.is_answered:  # also when the one more try at a dropped claim was cut short
        return "answered", Finish(reason_of_an_answer(state.has_unjudged, task.is_partial)), task.answering.answer
    if not task.answering and task.verdict and task.verdict.sites_lacking and not finish.detail:
        wanted = state.limits.min_sources
        detail = f"Only {wanted - task.verdict.sites_lacking} of {wanted} independent sites back it (--min-sources)."
        return status, Finish(finish.reason, detail), ""
    return status, finish, task.answering.answer if task.answering else ""


def _has_only_absent_fields(state: State, task: TaskState, finish: Finish) -> bool:
    """Most contracts lack some clause. Once its one file has been read whole, a task that found the rest is done."""
    if len(task.files) != 1 or task.files[0].problem or not task.values or finish.reason not in RAN_ITS_COURSE:
        return False
    is_doubted = task.refused_fields.difference(task.values) or (task.verdict and task.verdict.is_selection)
    return coverage.is_seen_whole(state, task, task.files[0].url) and not is_doubted


def _closest(state: State, task: TaskState) -> list[Citation]:
    """The best of each round before the second best of any, and none that is quoted already."""
    ordered = [each for place in itertools.zip_longest(*task.closest) for each in place if each]
    ordered.sort(key=lambda each: -(each.rank or 0))
    quoted, found = set(cites_of(task.claims)), dict[str, Citation]()
    for each in ordered:
        texts = (sentence_at(state.sources, cite) for cite in each.cites if quoted.isdisjoint(each.cites))
        if text := shorten(" ".join(part.text for part in texts if part.kind != "heading"), MAX_CLOSEST_CHARS):
            found.setdefault(text, citations(state, each.cites)[0].model_copy(update={"quote": text, "is_code": False}))
    return list(found.values())[:MAX_CLOSEST]


def askings(state: State, task: TaskState, rounds: Sequence[Mapping[str, events.ToolResult]]) -> list[Asked]:
    """A repeat of a call has the same tasks, so no file is paid for twice."""
    found = {}
    for call in (round_[slot] for round_ in rounds for slot in sorted(round_)):
        if isinstance(outcome := state.outcome(call), Success) and outcome.files:
            files = {f"{task.id}-{call.hash[:4]}-{number}": file for number, file in enumerate(outcome.files, 1)}
            found[call.hash] = Asked(call, one_line(call.subject), files)
    return list(found.values())


def answers_of_files(state: State, asked: Asked) -> list[FileAnswer]:
    return [_answer_of_file(state, asked.question, file, state.tasks.get(id_)) for id_, file in asked.files.items()]


def _answer_of_file(state: State, question: str, file: File, task: TaskState | None) -> FileAnswer:
    row = FileAnswer(question=question, path=file.path, status="not_read", note=file.problem)
    if not task:
        return row
    ending = step if isinstance(step := next_step(state, task), Finish) else None
    if task.answering:
        quotes = citations(state, cites_of(final_claims(task)))
        said = stems(task.answering.answer)
        quotes.sort(key=lambda each: -sum(1 + 2 * word.isdigit() for word in said & stems(each.quote)))  # one is shown
        note = file.problem or ("its answer is partial" if task.is_partial else "")
        found = {"status": "found", "answer": task.answering.answer, "citations": quotes, "note": note}
        return row.model_copy(update=found)
    failures = [call.result for call in task.history if isinstance(call.result, Failure)]
    barred = [failure.detail for failure in failures if failure.reason != "no_results" and not task.judged]
    if task.dropped or (task.verdict and (task.verdict.rejected or task.verdict.answer_problem)):
        barred.append("the answer that it gave did not pass the checks")
    if ending and ending.reason in RAN_ITS_COURSE and not barred:
        seen, size = coverage.sentences_seen(state, task, file.url)
        return row.model_copy(update={"status": "not_found", "is_searched": not 0 < size <= seen})
    why = ending and (ending.detail or ending.reason.replace("_", " "))
    return row.model_copy(update={"note": barred[0] if barred else why or "the run ended first"})


def _fields(state: State, task: TaskState, found: Findings, has_unread: bool) -> dict[str, FieldValue]:
    """A value is "not found" only if the research ran its course, and read something or met no obstacle."""
    is_barred = has_unread or (not task.source_ids and any(c.reason != "no_results" for c in found.failures))
    has_ended = found.stop_reason in (*RAN_ITS_COURSE, "verified", "not_judged")
    has_looked = has_ended and not found.lost_search and not is_barred
    empty = FieldValue(value=None, status="not_found" if has_looked else "could_not_look", citations=[])
    filled = {
        name: FieldValue(value=value.typed, status="found", citations=citations(state, value.cites))
        for name, value in task.values.items()
    }
    return {spec.name: filled.get(spec.name, empty) for spec in task.fields}


def cited(state: State, claim: Claim) -> CitedClaim:
    return CitedClaim(**claim.model_dump(exclude={"cites"}), citations=citations(state, claim.cites))


def citations(state: State, cites: Iterable[str]) -> list[Citation]:
    return [_citation(state.sources[id_], index) for id_, index in map(locate, cites)]


def _citation(source: Source, index: int) -> Citation:
    sentence = source.sentences[index]
    return Citation(
        url=source.origin,
        title=source.title,
        quote=sentence.quote,
        heading=sentence.heading,
        path=source.path,
        date=source.date,
        read_at=source.read_at,
        unconfirmed=source.unconfirmed,
        args=source.args,
        page=sentence.page,
        boxes=sentence.boxes,
        ocr=sentence.ocr,
        is_code=sentence.kind == "code",
        assumed=source.assumed,
        paper=source.paper,
        query=source.query.sql if source.query else "",
        query_note=source.query.in_words() if source.query else "",
    )


def conclusion(state: State, unfinished: Finish | None = None) -> Findings:
    """`unfinished` is how a task ends that today's rules would take further than its log goes."""

    def ending(task: TaskState) -> Finish:
        return step if isinstance(step := next_step(state, task), Finish) else unfinished or Finish("no_progress")

    main = state.tasks[events.MAIN_TASK]
    if state.document:
        return _of_a_check(state, main)
    if not state.started.is_deep:
        return findings(state, main, ending(main))
    tasks, summary = sub_tasks(state), state.summary or NOT_WRITTEN
    parts = [findings(state, task, ending(task)) for task in tasks]
    claims = [
        claim.model_copy(update={"disputed": True}) if claim.text in summary.disputed else claim
        for task in tasks
        for claim in final_claims(task)
    ]
    status, finish = _report_outcome(state, parts, bool(claims))
    rows = [row for part in parts for row in part.files]
    report = _report(state)
    answering = [*report.summary, *report.assessment] if status == "answered" else []
    return Findings(
        question=main.question,
        status=status,
        stop_reason=finish.reason,
        stop_detail=finish.detail,
        answer=" ".join(each.text for each in answering),
        claims=[cited(state, claim) for claim in dict.fromkeys(claims) if not claim.inferred],
        inferences=[cited(state, claim) for claim in dict.fromkeys(claims) if claim.inferred],
        answer_is_inferred=any(each.inferred for each in answering),
        partial=status == "answered" and _is_partial(state),
        unjudged=state.has_unjudged,
        unread=list(dict.fromkeys(note for part in parts for note in part.unread)),
        missing=[*(gap for gap in open_gaps(state) if gap not in summary.settled), *summary.missing],
        failures=list({repr(call): call for part in parts for call in part.failures}.values()),
        as_of=max(filter(None, (part.as_of for part in parts)), default=None),
        coverage=coverage.of_files(state, rows, None, status == "answered" and not _is_partial(state)),
        files=rows,
        report=report,
    )


def checked_statements(state: State) -> list[CheckedStatement]:
    """In the document's order. One that was checked against the user's files has those that it quotes as sources."""
    found = []
    for number, statement in enumerate(state.document.statements if state.document else ()):
        check = state.findings.get(number) or StatementCheck(verdict="unchecked")
        quotes = citations(state, check.cites)
        works = [state.references[at] for at in statement.references if at in state.references]
        sources = dict.fromkeys([*statement.sources, *(work.source for work in works if work.source)])
        remarks = [check.note, "It cites a retracted work." if any(work.retracted for work in works) else ""]
        found.append(
            CheckedStatement(
                text=statement.text,
                marks=list(statement.marks),
                verdict=check.verdict,
                sources=list(sources or dict.fromkeys(quote.url for quote in quotes)),
                citations=quotes,
                note=" ".join(filter(None, remarks)),
                reason=check.reason,
                paragraph=statement.paragraph,
                references=list(statement.references),
            )
        )
    return found


def checked_references(state: State) -> list[CheckedReference]:
    return [
        CheckedReference(**dict(state.references.get(at) or ReferenceCheck()), text=each.text, label=each.label)
        for at, each in enumerate(state.document.references if state.document else ())
    ]


def _of_a_check(state: State, task: TaskState) -> Findings:
    """A document that was not read whole does not pass, and nor does one that cites nothing."""
    assert state.document
    verdicts, left_out = [each.verdict for each in checked_statements(state)], state.document.unread
    problems = sum(each.is_problem for each in state.references.values())
    has_passed = set(verdicts) - {"uncited"} == {"supported"} and not (left_out or problems or task.stopped)
    unjudged = not state.limits.entailment
    finish = Finish(task.stopped.reason, task.stopped.detail) if task.stopped else Finish("not_passed")
    found = findings(state, task, Finish(reason_of_an_answer(unjudged, partial=False)) if has_passed else finish)
    ending = {"status": "answered" if has_passed else "degraded", "answer": tally(verdicts, problems)}
    return found.model_copy(update={**ending, "unjudged": unjudged, "unread": [*left_out, *found.unread]})


def sub_tasks(state: State) -> list[TaskState]:
    return [state.tasks[task.id] for task in state.planned if task.id in state.tasks]


def gaps_of(task: TaskState) -> tuple[str, ...]:
    if task.verdict and task.verdict.sites_lacking:
        return (*task.missing, f"{task.question} (--min-sources)")
    return task.missing or (() if task.is_answered else (task.question,))


def open_gaps(state: State) -> list[str]:
    return list(dict.fromkeys(gap for task in sub_tasks(state) for gap in gaps_of(task)))


def unfinished_tasks(state: State) -> list[TaskState]:
    """The sub-questions that have no whole answer, unless the summary says that other sections fill their gaps."""
    settled = set(state.summary.settled if state.summary else ())
    incomplete = (task for task in sub_tasks(state) if not task.is_complete)
    return [task for task in incomplete if not (gaps := gaps_of(task)) or not settled.issuperset(gaps)]


def _is_partial(state: State) -> bool:
    return bool(unfinished_tasks(state) or (state.summary and state.summary.missing))


def lead_claims(state: State) -> list[Claim]:
    """A summary that needs no model: the first claim of the first sections that were answered."""
    leads = (claim for task in sub_tasks(state) if task.is_answered for claim in final_claims(task)[:1])
    return list(dict.fromkeys(leads))[:SUMMARY_CLAIMS]


def _report_outcome(state: State, parts: list[Findings], has_claims: bool) -> tuple[Status, Finish]:
    if stop := state.stopped:
        is_lost = stop.reason == "model_error" and not has_claims
        return "failed" if is_lost else "degraded", Finish(stop.reason, stop.detail)
    if thin := next((part for part in parts if part.status == "degraded" and part.stop_detail), None):  # too few sites
        return "degraded", Finish(thin.stop_reason, f"{thin.question} {thin.stop_detail}")
    if any(part.status == "answered" for part in parts):
        return "answered", Finish(reason_of_an_answer(state.has_unjudged, _is_partial(state)))
    ends = sorted(parts, key=lambda part: part.stop_reason == "search_unavailable")
    return "degraded", Finish(ends[0].stop_reason, ends[0].stop_detail)


def _report(state: State) -> Report:
    """A section that was never written is its checked claims."""
    summary, headed = state.summary or NOT_WRITTEN, dict[str, Section]()
    headings = {task.id: task.heading for task in state.planned}
    for task in sub_tasks(state):
        if sentences := state.sections[task.id].sentences if task.id in state.sections else final_claims(task):
            name = headings[task.id] or task.question
            own = headed.setdefault(name, Section(heading=name, sentences=[], lost_steps=[]))
            own.sentences.extend([each for each in (cited(state, c) for c in sentences) if each not in own.sentences])
            own.lost_steps.extend(task.lost_steps)
    return Report(
        title=summary.title,
        assessment=[cited(state, sentence) for sentence in summary.assessment],
        summary=[cited(state, sentence) for sentence in summary.sentences],
        sections=list(headed.values()),
        columns=list(summary.columns),
        rows=[[cited(state, cell) for cell in row] for row in summary.rows],
    )
