"""Combines what a row had with what new work found, so that no paid value is lost: pure rules."""

from collections.abc import Collection
from typing import Any

from research_agent.batch.amendment import Review
from research_agent.batch.backing import ANSWER, RowResult
from research_agent.batch.results import was_cut_off
from research_agent.core.outcomes import reason_of_an_answer
from research_agent.core.result import Usage
from research_agent.output.render.markdown import reply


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
