"""A row's result: what stands behind each value, and how new work is added so that no paid value is lost."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Literal

from research_agent.core.coverage import is_seen_whole
from research_agent.core.errors import SetupError
from research_agent.core.events import MAIN_TASK
from research_agent.core.fields import FieldSpec, Typed, spelled
from research_agent.core.findings import RAN_ITS_COURSE
from research_agent.core.outcomes import reason_of_an_answer
from research_agent.core.result import Citation, Result, Usage
from research_agent.core.sources import Claim, Data, omitted
from research_agent.core.state import State, final_claims
from research_agent.grounding.agreement import sites_behind, with_disputes
from research_agent.output.logs.reader import logged_state
from research_agent.output.render.markdown import reply

ANSWER = "(answer)"  # beside the names of fields, none of which has a bracket
Support = Literal["one_site", "several_sites", "disputed", "inferred"]
Absence = Literal["whole_file", "part_of_file", "refused"]
DOUBTFUL_SUPPORT = ("disputed", "stale", "inferred", "unconfirmed")


class Backing(Data):
    """Of the answer, or of one field."""

    run_id: str
    log: str
    model: str = ""
    field: FieldSpec | None = omitted(None)
    support: Support | None = None
    absence: Absence | None = omitted(None)  # what stands behind `not_found`, in a row that reads one file
    checked: str = ""  # when its sources were last seen to say so
    stale: bool = omitted(False)  # the last refresh could not confirm it
    unconfirmed: bool = omitted(False)  # it is from a stored copy of a page, and the site was not asked
    was: Typed | None = omitted(None)  # if the last refresh changed it

    @property
    def mark(self) -> str | None:
        """Its support as a table shows it: the gravest doubt."""
        if self.stale or self.absence:
            return self.absence or "stale"
        return "unconfirmed" if self.unconfirmed and self.support not in ("disputed", "inferred") else self.support


class RowResult(Result):
    row: int
    input: dict[str, Any]
    backing: dict[str, Backing] = omitted({})
    revision: int = omitted(0)  # how often it was amended since its last whole run
    latest_log: str = omitted("")  # if a run has amended it
    refreshed: str = omitted("")  # when the last refresh that reached it began
    edits: dict[str, Any] = omitted({})  # the user's corrections, which are stored only in the table

    @property
    def checked(self) -> str:
        """When the oldest of its values was checked; empty if none has a source."""
        return min((each.checked for each in self.backing.values() if each.checked), default="")

    @property
    def standing(self) -> str:
        """Its status as a table shows it."""
        if self.backing and all(each.absence == "whole_file" for each in self.backing.values()):
            return "not_found"
        return "partial" if self.partial and self.status == "answered" else self.status

    def value_of(self, name: str) -> Typed | None:
        return (self.answer or None) if name == ANSWER else self.fields[name].value

    def citations_of(self, name: str) -> list[Citation]:
        """An answer rests on its claims, and on the values that the same run found."""
        if name != ANSWER:
            return self.fields[name].citations
        own = {key: field for key, field in self.fields.items() if self.backing[key].run_id == self.run_id}
        return self.model_copy(update={"fields": own}).citations


class Review(Data):
    """What an amendment found before it asked a model, by the names of the values."""

    refresh: str = ""
    changed: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = ()
    checked: str = ""
    confirmed: tuple[str, ...] = ()  # their sources were read again, and have nothing new


def was_cut_off(result: Result) -> bool:
    return result.stop_reason == "model_error" or (result.status == "degraded" and result.lost_search)


def backing_of(
    result: Result,
    fields: Sequence[FieldSpec],
    log_dir: Path,
    state: State | None = None,
    is_old: Callable[[Citation], bool] = lambda _: False,
) -> dict[str, Backing]:
    """For one run's result. `fields` stand in for those of a log that is gone."""
    state = state or state_of(result.log, log_dir)
    specs = {spec.name: spec for spec in (*fields, *(state.started.fields if state else ()))}
    found = {ANSWER: (result.answer, result.citations)}
    found |= {name: (spelled(field.value), field.citations) for name, field in result.fields.items()}
    return {
        name: Backing(
            run_id=result.run_id,
            log=result.log,
            model=_models(state) if state else "",
            field=None if name == ANSWER else specs.get(name, FieldSpec(name=name)),
            support=_support(name, text, result, state) if text and citations else None,
            absence=_absence(name, result, state),
            checked=min((each.read_at for each in citations if text), default=""),
            unconfirmed=bool(text) and any(map(is_old, citations)),
        )
        for name, (text, citations) in found.items()
    }


def state_of(log: str, log_dir: Path) -> State | None:
    """None if the log is gone or damaged."""
    with contextlib.suppress(SetupError):
        return logged_state(located(Path(log), log_dir))
    return None


def located(log: Path, log_dir: Path) -> Path:
    """A log may have moved with its folder."""
    return log if log.exists() else log_dir / log.name


def _models(state: State) -> str:
    config = state.config
    names = (config.fallback_model if name in state.lost_models else name for name in (config.model, config.verifier))
    return ", ".join(dict.fromkeys(filter(None, names)))


def _absence(name: str, result: Result, state: State | None) -> Absence | None:
    task = state.tasks.get(MAIN_TASK) if state else None
    is_unanswered = not (result.answer or result.unread) and result.stop_reason in RAN_ITS_COURSE
    is_absent = is_unanswered if name == ANSWER else result.fields[name].status == "not_found"
    if not (is_absent and state and task and len(task.files) == 1 and task.judged):
        return None
    was_tried = task.claims or (task.verdict and task.verdict.has_problems)
    if name in task.refused_fields or (was_tried and not task.fields):
        return "refused"
    return "whole_file" if is_seen_whole(state, task, task.files[0].url) else "part_of_file"


def _support(name: str, text: str, result: Result, state: State | None) -> Support:
    disputed = {each for claim in result.claims if claim.disputed for each in claim.citations}
    if disputed.intersection(result.citations if name == ANSWER else result.fields[name].citations):
        return "disputed"
    if name == ANSWER and result.answer_is_inferred:
        return "inferred"
    if not state or not (task := state.tasks.get(MAIN_TASK)):
        return "one_site"  # without the pages, two sites may be copies of one
    claims = [Claim(text=text, cites=value.cites) for key, value in task.values.items() if name in (key, ANSWER)]
    if name == ANSWER:
        claims += [claim for each in state.tasks.values() for claim in final_claims(each)]
    elif any(claim.disputed for claim in with_disputes(claims, task.question, text, state.sources, task.shown)):
        return "disputed"
    return "several_sites" if sites_behind(text, task.question, claims, state.sources) > 1 else "one_site"


def redone(earlier: RowResult, new: RowResult, asked: Collection[str], keeps_found: bool) -> RowResult | None:
    """After a whole new run. None if that was cut off, and the earlier one was not. Only --redo drops a value."""
    if was_cut_off(new) and not was_cut_off(earlier):
        return None
    kept = [
        name
        for name, field in earlier.fields.items()
        if name not in new.fields
        or (
            keeps_found
            and field.status == "found" != new.fields[name].status
            and earlier.backing[name].field == new.backing[name].field
        )
    ]
    if keeps_found and earlier.backing[ANSWER].support and not new.answer and not was_cut_off(earlier):
        merged = _with_fields(earlier, new, [name for name in new.fields if name not in kept])
        own = {"revision": earlier.revision + 1, "latest_log": new.log, "usage": _added(earlier.usage, new.usage)}
        return _settled(merged.model_copy(update=own), new, asked)
    return _settled(_with_fields(new, earlier, kept), new, asked) if kept else new


def amended(earlier: RowResult, review: Review, new: RowResult | None, asked: Collection[str]) -> RowResult | None:
    """`new` is None if no model had to be asked. None if its run lost the model, and so is still to be finished."""
    if new and new.stop_reason == "model_error":
        return None
    taken = [name for name in (new.backing if new else ()) if new and _is_taken(name, earlier, review, new)]
    if new and not taken and not review.refresh:
        return None
    merged = earlier
    if new:
        merged = _with_fields(new, earlier, earlier.fields) if ANSWER in taken else earlier
        merged = _with_fields(merged, new, [name for name in taken if name != ANSWER])
        both = {"usage": _added(earlier.usage, new.usage), "unjudged": earlier.unjudged or new.unjudged}
        merged = merged.model_copy(update={**both, "latest_log": new.log})
    backing = dict(merged.backing)
    for name in set(review.confirmed).difference(taken):  # else the next refresh has no copy to compare with
        backing[name] = backing[name].model_copy(update={"checked": review.checked})
    for name, before in earlier.backing.items() if review.refresh else ():
        if before.support and before.field == backing[name].field:
            old = earlier.value_of(name)
            change: dict[str, Any] = {"was": old if old != merged.value_of(name) else None}
            change["stale"] = name not in taken and name in (*review.changed, *review.unreachable)
            if name not in taken and not change["stale"]:
                change |= {"checked": review.checked, "unconfirmed": False}
            backing[name] = backing[name].model_copy(update=change)
    own = {"backing": backing, "revision": earlier.revision + 1, "refreshed": review.refresh or earlier.refreshed}
    merged = merged.model_copy(update=own)
    return _settled(merged, new, asked) if new else merged


def _is_taken(name: str, earlier: RowResult, review: Review, new: RowResult) -> bool:
    is_found = new.backing[name].support is not None
    if name == ANSWER:
        return is_found and (name in review.changed or not earlier.answer)
    is_new_field = name not in earlier.backing or earlier.backing[name].field != new.backing[name].field
    return is_found or (is_new_field and not was_cut_off(new))


def _with_fields(result: RowResult, other: RowResult, names: Collection[str]) -> RowResult:
    """These fields are taken from `other`."""
    fields = result.fields | {name: other.fields[name] for name in names}
    backing = result.backing | {name: other.backing[name] for name in names}
    unjudged = result.unjudged or (other.unjudged and any(other.fields[name].citations for name in names))
    return result.model_copy(update={"fields": fields, "backing": backing, "unjudged": unjudged})


def _settled(result: RowResult, last: RowResult, asked: Collection[str]) -> RowResult:
    """Its status and reply, now that its fields are not those of one run."""
    empty = [name for name in asked if name in result.fields and result.fields[name].status != "found"]
    empty = [name for name in empty if result.backing[name].absence != "whole_file"]
    update: dict[str, Any] = {}
    if empty and result.status == "answered":
        own = ("stop_reason", "stop_detail", "missing", "failures")
        is_explained = last.status == "degraded" and not was_cut_off(last)
        update = {"status": "degraded", "stop_reason": "values_missing", "failures": []}
        update |= {key: getattr(last, key) for key in own if is_explained}
    elif not empty and result.answer and result.status == "degraded":
        update = {"status": "answered", "stop_detail": "", "closest": []}
        update["missing"] = result.missing if result.partial else []
    if update.get("status", result.status) == "answered":
        update["stop_reason"] = reason_of_an_answer(result.unjudged, result.partial)
    result = result.model_copy(update=update)
    return result.model_copy(update={"reply": reply(result)})


def _added(one: Usage, other: Usage) -> Usage:
    pairs = ((key, count, getattr(other, key)) for key, count in one)
    return Usage.model_validate({key: None if None in (a, b) else round(a + b, 10) for key, a, b in pairs})
