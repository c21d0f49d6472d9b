"""Makes a run's result again from its log alone, and says where the log or today's checks disagree with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.findings import conclusion
from research_agent.core.folding import apply, fold
from research_agent.core.proposals import UNSUPPORTED, Verdict
from research_agent.core.result import Result
from research_agent.core.sources import Claim
from research_agent.core.state import Finish, State, TaskState
from research_agent.core.text.words import shorten
from research_agent.grounding.answers import by_rules, prose_problem
from research_agent.output.logs.reader import consistent, read_events
from research_agent.output.logs.writer import closing_event
from research_agent.researching.check.rules import refusal

COMPARED = (
    "question", "status", "stop_reason", "answer", "claims", "inferences", "partial", "fields", "report", "missing",
    "failures", "statements",
)  # fmt: skip


@dataclass(frozen=True)
class Replay:
    result: Result
    quotes: int  # how many were checked
    faults: list[str]  # reasons not to trust the recorded result
    remarks: list[str]  # where today's checks differ, with no effect on it


def replay(path: Path) -> Replay:
    log = read_events(path)
    endings = [(at, event) for at, event in enumerate(log) if isinstance(event, events.RunFinished)]
    if not endings:
        raise SetupError(f"The run in {path} has not finished, so it has no result. Use `runs show` or `runs resume`.")
    end, recorded = endings[-1][0], endings[-1][1].result
    with consistent(path):
        state, faults, remarks = fold(log[:1]), list[str](), list[str]()
        kept = {claim.text for claim in (*recorded.claims, *recorded.inferences)} | {recorded.answer}
        for event in log[1:end]:
            if event.seq > state.seq + 1:
                faults.append(f"The log lacks the lines after number {state.seq}.")
            if isinstance(event, events.VerdictChecked):
                kept |= {f"{value.field}: {value.text}" for value in event.values}
                for text, now_fails, words in _disagreements(event, state, state.tasks[event.task]):
                    (faults if now_fails and text in kept else remarks).append(words)
            elif isinstance(event, events.Written):
                faults += _unchecked_prose(event, state)
            apply(state, event)
        faults += _unsound_checks(state)
        task = state.tasks[events.MAIN_TASK]
        found = conclusion(state, Finish(recorded.stop_reason, recorded.stop_detail))
        result = closing_event(state, found, recorded.usage.seconds, path).result
    quotes = recorded.citations
    stored = {(source.origin, sentence.quote) for source in state.sources.values() for sentence in source.sentences}
    faults += sorted(
        f'The stored text of {quote.url} lacks the quote "{shorten(quote.quote, 200)}".'
        for quote in quotes
        if (quote.url, quote.quote) not in stored
    )
    faults += [
        f"The recorded result has another `{name}` than its events give."
        for name in COMPARED
        if getattr(result, name, None) != getattr(recorded, name, None)
    ]
    if state.started.question != task.question:
        faults.append("The log's first line has another question than the one that was researched.")
    if result.reply != recorded.reply and not faults:
        remarks.append("The recorded reply differs from this one, which was made from the events.")
    if any(isinstance(event, events.Resumed) for event in log[end:]):
        remarks.append("The run was resumed after this result, and has not finished again.")
    return Replay(result, len(quotes), list(dict.fromkeys(faults)), remarks)


def _unsound_checks(state: State) -> Iterator[str]:
    """Of a check."""
    for number, statement in enumerate(state.document.statements if state.document else ()):
        if not (found := state.findings.get(number)) or found.verdict != "supported":
            continue
        summed = statement.model_copy(update={"calculation": statement.calculation or found.calculation})
        if refused := refusal(summed, found.cites, state.sources):
            yield f'Today\'s check rejects the statement "{shorten(statement.text, 200)}". {refused.note}'


def _unchecked_prose(written: events.Written, state: State) -> Iterator[str]:
    claims = [claim for task in state.tasks.values() for claim in task.claims]
    cells = (cell for row in written.rows for cell in row[1:] if cell.text)
    for piece in (*written.sentences, *written.assessment, *cells):
        basis = [claim for claim in claims if set(claim.cites) <= set(piece.cites)]
        is_a_claim = any(claim.text == piece.text for claim in basis)
        if not is_a_claim and (problem := prose_problem(piece.text, basis, state.started.question, state.sources)):
            yield f"Today's check rejects the report's \"{shorten(piece.text, 200)}\": {problem}."


def _disagreements(then: events.VerdictChecked, state: State, task: TaskState) -> Iterator[tuple[str, bool, str]]:
    """Each claim or answer that today's check judges otherwise, whether it now fails, and that in words."""
    refused_values = {c.text for c in then.rejected for spec in task.fields if c.text.startswith(f"{spec.name}: ")}
    by_rule = (Claim.model_validate(dict(claim)) for claim in then.rejected if not claim.by_model)
    claims = tuple(claim for claim in (*then.claims, *by_rule) if claim.text not in refused_values)
    proposed = Verdict(claims=claims, can_reply=then.can_reply, answer=then.answer, values=then.values)
    by_judge = [claim for claim in then.rejected if claim.by_model]
    earlier, carried = task.values.values(), task.carried_in_view
    now = by_rules(proposed, task.question, state.sources, task.shown, task.fields, earlier, by_judge, carried)
    before, after = (
        {claim.text: claim.problem for claim in verdict.rejected} | {f"{then.answer}\n": verdict.answer_problem}
        for verdict in (then, now)
    )
    for key in dict.fromkeys([*(key for key in before if key not in refused_values), *after]):
        text = key.removesuffix("\n")
        subject = f'the {"claim" if text == key else "answer"} "{shorten(text, 200)}" of round {task.round}'
        if after.get(key) and not before.get(key):
            yield text, True, f"Today's check rejects {subject}: {after[key]}."
        elif before.get(key) and not after.get(key) and not str(before[key]).startswith(UNSUPPORTED):
            yield text, False, f"Today's check passes {subject}, which was rejected: {before[key]}."
