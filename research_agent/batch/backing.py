"""A row's result, which several runs may have made, and what stands behind each of its values."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from research_agent.core.coverage import is_seen_whole
from research_agent.core.errors import SetupError
from research_agent.core.events import MAIN_TASK
from research_agent.core.fields import FieldSpec, Typed, spelled
from research_agent.core.findings import RAN_ITS_COURSE
from research_agent.core.result import Citation, Result
from research_agent.core.sources import Claim, Data, omitted
from research_agent.core.state import State, final_claims
from research_agent.grounding.agreement import sites_behind, with_disputes
from research_agent.output.logs.reader import logged_state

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
