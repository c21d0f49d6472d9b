"""A run's state is a fold of its events: `apply` is the only way that it changes."""

import re
from collections import Counter
from collections.abc import Iterable

from research_agent.core import events
from research_agent.core.fields import Value, spelled
from research_agent.core.outcomes import MAY_PASS, SENTENCE_TOKENS, Failure, Success
from research_agent.core.proposals import STEERING
from research_agent.core.state import State, TaskState, with_carried, with_newer
from research_agent.core.text.claim_text import steps_in


def fold(log: Iterable[events.Event]) -> State:
    first, *rest = log
    if not isinstance(first, events.RunStarted):
        raise TypeError("a run log begins with run_started")
    state = State(first, first)
    for event in rest:
        apply(state, event)
    return state


def apply(state: State, event: events.Event) -> None:
    state.seq, state.elapsed = event.seq, event.elapsed
    match event:
        case events.Resumed():
            _record_resume(state, event)
        case events.TaskStarted():
            task = TaskState(event.task, event.question, event.fields, event.context, event.files, event.parent)
            state.tasks[event.task] = task
            state.to_read += task.files[0].tokens if len(task.files) == 1 else 0
            task.results += ({call.slot: call} for call in state.earlier_effects)  # so that they are not done twice
            only_plans = state.started.is_deep and task.id == events.MAIN_TASK
            if state.recalled and not (only_plans or task.parent):  # judged before anything is fetched
                task.source_ids, task.phase = set(state.recalled), "calls"
        case events.Recalled():
            state.sources.update((source.id, source) for source in event.sources)
            state.outcomes.update((hash_, Success(known=ids)) for hash_, ids in event.hashes.items())
            state.recalled, state.recalled_hashes = tuple(state.sources), set(event.hashes)
            state.recalled_cites = event.cited
            state.first_read = min((source.read_at for source in event.sources), default="")
        case events.DocumentRead():
            state.document = event.document
            state.tasks[events.MAIN_TASK].results.append({})
        case events.ReferenceChecked():
            state.references[event.reference] = event
        case events.LookedFurther():
            state.further_looks[event.statement], state.tasks[event.task].unapplied = event.shown, []
        case events.StatementChecked():
            state.findings[event.statement] = event
            state.earlier_findings.pop(event.statement, None)
            state.further_looks.pop(event.statement, None)
            if event.shown:
                state.tasks[event.task].unapplied = []
        case events.Planned():
            state.plans.append(event)
            state.tasks[event.task].unapplied = []
        case events.Written():
            state.sections[event.task], state.tasks[event.task].unapplied = event, []
            state.summary = event if event.task == events.MAIN_TASK else None
            state.claims_rejected += len(event.removed)
            state.has_unjudged |= not state.limits.entailment
        case events.ModelRequest():
            state.model_requests += 1
            state.instructions.add(event.instructions_id)
            state.tasks[event.task].asking = event
        case events.ModelReply():
            _record_reply(state, event)
        case events.Shrunk():
            state.shrinks[event.role] += 1
            state.most_evidence = event.evidence_tokens or state.most_evidence
        case events.ModelLost():
            state.lost_models.add(event.model)
            state.warnings.append(event.warning)
            state.shrinks, state.most_evidence = Counter(), None
        case events.Decided():
            task = state.tasks[event.task]
            task.decisions.append(event)
            task.results.append({})
            task.unapplied, task.read_in_order = [], set()
            task.phase = "calls" if task.has_begun and not (event.asks_back or event.is_final) else "decide"
        case events.ToolStarted():
            state.calls_begun[event.action_id] += 1
            if event.side_effects:
                state.effects[event.hash] = state.unfinished_effects[event.hash] = event
                state.before_effects = set(state.outcomes)
        case events.ToolResult():
            _record_call(state, state.tasks[event.task], event)
        case events.EvidenceChosen():
            _record_evidence(state.tasks[event.task], event)
        case events.VerdictChecked():
            state.claims_rejected += len(event.rejected)
            state.has_unjudged |= bool(event.claims or event.values) and not state.limits.entailment
            _record_verdict(state.tasks[event.task], event)
        case events.Stopped():
            task = state.tasks[event.task]
            task.stopped, task.unapplied = event, [] if event.reason == "model_error" else task.unapplied
        case events.RunFinished():
            state.result = event.result


def _record_resume(state: State, event: events.Resumed) -> None:
    """A run that was cut short goes on as if it had not been. One that had finished gets a fresh start at its step."""
    had_finished, looks_again = state.result is not None, event.judges_otherwise_than(state.config)
    if had_finished or looks_again or event.model != state.config.model:
        state.lost_models, state.shrinks, state.most_evidence = set(), Counter(), None
    if had_finished:
        failures = ((hash_, outcome) for hash_, outcome in state.outcomes.items() if isinstance(outcome, Failure))
        state.retryable = {hash_ for hash_, failure in failures if failure.reason in MAY_PASS}
    if had_finished and state.document:
        state.findings = {at: each for at, each in state.findings.items() if not each.may_change}
    for id_ in event.outdated:
        state.sources[id_] = state.sources[id_].model_copy(update={"unconfirmed": True})
    if event.reads_again:
        _withdraw_what_was_read(state, event.today)
    if state.document:
        state.tasks[events.MAIN_TASK].results.append({})
    for task in state.tasks.values():
        task.stopped = None
        if (had_finished or looks_again) and not task.is_complete and task.id != events.MAIN_TASK:
            state.sections.pop(task.id, None)
        if task.parent or task.id in state.sections or (state.started.is_deep and task.id == events.MAIN_TASK):
            continue
        if had_finished:
            task.last_progress = task.reopened_at = task.round
        if looks_again and task.source_ids and not task.is_complete:  # at the pages already read
            task.phase, task.shown, task.judged = "calls", (), set()
            task.reads_on, task.read_in_order, task.carried, task.carried_from = False, set(), [], set()
    state.config, state.result = event, None


def _withdraw_what_was_read(state: State, today: str) -> None:
    """A check's findings wait for their sources. A question starts over, since even its plan rests on what was read."""
    state.withdrawn, state.retryable = set(state.sources), state.outcomes.keys() - state.effects.keys()
    state.started, state.first_read = state.started.model_copy(update={"today": today}), ""
    if state.document:
        state.earlier_findings |= state.findings
        state.findings, state.further_looks = {}, {}
        return
    calls = (call for call in state.calls if call.how == "ran")
    done = {call.hash: call for call in (*state.earlier_effects, *calls) if call.hash in state.effects}
    state.earlier_effects = list(done.values())
    state.earlier_rounds += sum(task.round for task in state.tasks.values())
    state.tasks, state.plans, state.sections, state.summary = {}, [], {}, None
    state.recalled, state.recalled_cites, state.recalled_hashes = (), (), set()


def _record_reply(state: State, event: events.ModelReply) -> None:
    task = state.tasks[event.task]
    if task.asking and not event.error and not event.cut_off:
        task.unapplied.append((task.asking, event))
    state.input_tokens += event.input_tokens
    state.cached_tokens += event.cached_tokens
    state.output_tokens += event.output_tokens
    state.charged_tokens += event.charged_tokens
    state.charged_usd += event.charged_usd
    if not event.error:
        state.cost_usd = None if state.cost_usd is None or event.cost_usd is None else state.cost_usd + event.cost_usd
    if event.warning and event.warning not in state.warnings:
        state.warnings.append(event.warning)


def _record_call(state: State, task: TaskState, event: events.ToolResult) -> None:
    task.results[-1][event.slot] = event
    if event.how == "ran":
        state.outcomes[event.hash] = event.result
        state.calls_run += 1
        if isinstance(event.result, Success) and event.result.every:
            state.to_read += SENTENCE_TOKENS * sum(len(source.sentences) for source in event.result.sources)
        state.before_effects.discard(event.hash)
        state.retryable.discard(event.hash)
        state.unfinished_effects.pop(event.hash, None)
        state.first_read = state.first_read or event.ts
        for id_ in state.withdrawn.intersection(event.result.known if isinstance(event.result, Success) else ()):
            state.withdrawn.remove(id_)  # its text is as it was
            confirmed = {"unconfirmed": False, "read_at": re.sub(r"\.\d+", "", event.ts)}
            state.sources[id_] = state.sources[id_].model_copy(update=confirmed)
    outcome = state.outcome(event)
    notes = (*outcome.warnings, *outcome.unread) if isinstance(outcome, Success) else outcome.unread
    state.warnings += [note for note in notes if note not in state.warnings]
    if isinstance(outcome, Success):
        state.sources.update((source.id, source) for source in outcome.sources)
        urls = {hit.url for hit in outcome.hits}
        is_known = task.source_ids.issuperset(outcome.source_ids) and task.hit_urls.issuperset(urls)
        if not is_known or (outcome.tools and event.how == "ran"):
            task.last_progress = task.round
        task.source_ids.update(outcome.source_ids)
        task.hit_urls |= urls


def _record_evidence(task: TaskState, event: events.EvidenceChosen) -> None:
    is_new = not task.judged.issuperset(event.shown) or event.more or event.is_part or task.reads_on
    task.shown, task.reads_on, task.shows_a_part = event.shown, event.more, event.is_part
    task.closest.append(event.closest)
    task.dropped = [claim for claim in task.dropped if not task.carried_from.isdisjoint(claim.cites)]
    task.phase = "verify" if is_new else "decide"
    focuses = [{str(call.args.get(key) or "") for call in each.calls for key in STEERING} for each in task.decisions]
    if is_new and focuses and focuses[-1].difference([""], *focuses[:-1]):
        task.last_progress = task.round


def _record_verdict(task: TaskState, event: events.VerdictChecked) -> None:
    task.verdict, task.unapplied = event, []
    task.judged.update(task.shown)
    task.read_in_order.update(task.shown)
    task.claims = with_newer(task.claims, event.claims)
    task.values.update((value.field, _joined(task.values.get(value.field), value)) for value in event.values)
    task.refused_fields |= {f.name for f in task.fields for c in event.rejected if c.text.startswith(f"{f.name}: ")}
    if task.shows_a_part or event.retry:  # what the judge refuses and a mend leaves out, both have found wrong
        task.dropped += (claim for claim in event.rejected if not (event.retry and claim.by_model))
    if ends_a_part := task.shows_a_part and not event.retry:
        # What follows from one part need not follow from them all.
        stated = [claim for claim in event.claims if steps_in(claim.text) or not (claim.inferred or claim.calculation)]
        task.carried = with_carried(task, stated)
        task.carried_from.update(task.shown)
    if event.answers or not task.is_partial:
        task.answering = event if event.answers else None
    if ends_a_part:
        task.reads_on &= bool(event.about_all or task.sought or not task.fields)
    task.phase = "verify" if event.retry else "calls" if task.reads_on else "decide"


def _joined(earlier: Value | None, value: Value) -> Value:
    """A list grows from part to part."""
    if not (earlier and isinstance(earlier.typed, list) and isinstance(value.typed, list)):
        return value
    items, cites = list(dict.fromkeys(earlier.typed + value.typed)), tuple(dict.fromkeys(earlier.cites + value.cites))
    return Value(field=value.field, text=spelled(items), cites=cites, typed=items)
