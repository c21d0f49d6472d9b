"""The work of one row, whichever runner asks for it.

It is a whole run, or an amendment: fields that the row lacks, or a refresh, which start from what was already read.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from research_agent.agent.engine import Engine
from research_agent.agent.follow_up import Earlier, recall, with_pages
from research_agent.agent.review.recheck import still_stands
from research_agent.batch.planning import Job
from research_agent.batch.row_result import Review, RowResult, located, state_of, was_cut_off
from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.events import Recalled
from research_agent.core.fields import FieldSpec, spelled
from research_agent.core.folding import fold
from research_agent.core.outcomes import CallFailed
from research_agent.core.result import Citation, Result
from research_agent.core.sources import CALCULATION, Data, Source
from research_agent.core.state import State
from research_agent.core.text.periods import needs_fresh
from research_agent.core.text.questions import BASIS
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import shorten
from research_agent.output.logs.reader import logged_state

YOUNG = timedelta(days=1)  # an older copy of a page cannot say what holds now


class Held(Data):
    """The answer or a value, as the row has it."""

    field: FieldSpec | None
    text: str
    citations: list[Citation]
    checked: str = ""  # if it is known


class Amendment(Data):
    """All that the work needs, so that it can be done on another machine."""

    run_id: str
    fields: tuple[FieldSpec, ...]  # to fill
    refresh: str  # when the refresh began, if this is one
    held: dict[str, Held]
    read: Recalled
    is_outdated: bool  # a refresh has read the pages again since `read`


def amendment_of(earlier: RowResult, fields: Sequence[FieldSpec], refresh: str, log_dir: Path) -> Amendment:
    state = state_of(earlier.latest_log or earlier.log, log_dir)
    held = {
        name: Held(
            field=backing.field,
            text=spelled(earlier.value_of(name)),
            citations=earlier.citations_of(name),
            checked=backing.checked,
        )
        for name, backing in earlier.backing.items()
        if backing.support
    }
    return Amendment(
        run_id=earlier.run_id,
        fields=tuple(fields),
        refresh=refresh,
        held=held,
        read=recall(state, lambda _: True).recalled if state else Recalled(sources=(), hashes={}),
        is_outdated=bool(earlier.refreshed) or not state,
    )


async def reviewed(
    engine: Engine, question: str, amendment: Amendment
) -> tuple[Review, tuple[FieldSpec, ...], Earlier]:
    """Reads again what must be. Gives what it found, the fields to ask a model for, and the sources to begin with."""
    now, known = datetime.now(UTC), [source for source in amendment.read.sources if engine.may_recall(source)]
    cited = [each.url for held in amendment.held.values() for each in held.citations]
    is_about_now = needs_fresh(question, *(spec.label for spec in amendment.fields))
    young = (now - YOUNG).isoformat() if is_about_now else ""
    outdated = [each.origin for each in known if amendment.is_outdated or each.read_at < young]
    wanted = [*(cited if amendment.refresh or amendment.is_outdated else ()), *(outdated if amendment.fields else ())]
    pages = await _read_again(engine, wanted, amendment.refresh or now.isoformat())
    review = _review(amendment, pages)
    fields = [field for name in review.changed if (field := amendment.held[name].field)]
    # What a changed page used to say may still stand in an old copy of another.
    kept = [] if review.changed else [each for each in known if each.origin not in (*pages, *outdated)]
    # In a long source, a quote that still stands leads to the passages that may overrule it.
    changed = (amendment.held[name] for name in review.changed)
    doubted = [held for held in changed if all(_stands(each, pages) for each in held.citations)]
    values = "; ".join(dict.fromkeys(shorten(held.text, 100) for held in doubted))
    quotes = " ".join(dict.fromkeys(shorten(held.citations[0].quote, 200) for held in doubted))
    context = (f"Q: {shorten(question, 300)} A: (may be out of date) {values}{BASIS}{quotes}",) if doubted else ()
    sought = " ".join([values, *(spec.label for spec in (*fields, *amendment.fields)), question])
    recalled = await asyncio.to_thread(with_pages, amendment.read, kept, pages, sought)
    is_private = any(is_file(each.url) for held in doubted for each in held.citations)
    asked = {spec.name: spec for spec in (*fields, *amendment.fields)}
    return review, tuple(asked.values()), Earlier(amendment.run_id, context, recalled, is_private)


async def _read_again(engine: Engine, urls: Iterable[str], since: str) -> dict[str, tuple[Source, ...]]:
    """Those that can be read."""
    pages: dict[str, tuple[Source, ...]] = {}

    async def read(url: str) -> None:
        with contextlib.suppress(CallFailed):
            now, read = datetime.now(UTC).isoformat(timespec="seconds"), await engine.reread(url, since)
            pages[url] = tuple(each.model_copy(update={"read_at": each.read_at or now}) for each in read)

    distinct = [url for url in dict.fromkeys(urls) if not url.startswith("tool:")]
    await asyncio.gather(*map(read, distinct))
    return {url: pages[url] for url in distinct if url in pages}


def _review(amendment: Amendment, pages: dict[str, tuple[Source, ...]]) -> Review:
    def has_changed(name: str, cited: Citation) -> bool:
        if cited.url.startswith("tool:"):
            return cited.url != CALCULATION  # only a run can call the tool again
        if cited.url not in pages:
            return False
        # A later copy was read for another value, and may hold news of this one that nobody has looked at.
        checked = max(amendment.held[name].checked, cited.read_at)
        before = [each for each in amendment.read.sources if each.origin == cited.url and each.read_at <= checked]
        return not _stands(cited, pages) or _may_have_news(before, pages[cited.url])

    quotes = {name: held.citations for name, held in amendment.held.items()}
    changed = tuple(name for name in quotes if any(has_changed(name, each) for each in quotes[name]))
    down = tuple(
        name for name in quotes if any(c.url not in pages and not c.url.startswith("tool:") for c in quotes[name])
    )
    checked = datetime.now(UTC).isoformat(timespec="seconds")
    read = (name for name in quotes if any(each.url in pages for each in quotes[name]))
    confirmed = tuple(name for name in read if name not in (*changed, *down))
    if not amendment.refresh:  # only a refresh replaces a value
        return Review(checked=checked, confirmed=confirmed)
    return Review(refresh=amendment.refresh, changed=changed, unreachable=down, checked=checked, confirmed=confirmed)


def _stands(cited: Citation, pages: dict[str, tuple[Source, ...]]) -> bool:
    return still_stands(cited, [sentence for source in pages.get(cited.url, ()) for sentence in source.sentences])


def _may_have_news(before: Sequence[Source], now: Sequence[Source]) -> bool:
    """Any new sentence may overrule a quote that still stands, whatever its words. `before` may be parts, or lost."""
    if any(old.digest and old.digest == new.digest for old in before for new in now):
        return False
    if all(each.left_out for each in before):
        return True
    known = {sentence.text for each in before for sentence in each.sentences}
    return any(sentence.text not in known and not sentence.aside for each in now for sentence in each.sentences)


@dataclass(frozen=True)
class Done:
    result: Result | None  # None if a refresh found nothing to ask
    review: Review | None = None  # of an amendment
    outlook: events.Outlook | None = None  # of the fault that it lost its model to
    was_answered_now: bool = False  # by the model, and not only in an earlier log
    state: State | None = None  # of a run that began here, so that its log need not be read back

    def second_turn(self, job: Job) -> Job:
        log = Path(self.result.log) if self.result else None
        return replace(job, log=log, review=self.review, is_second_turn=True)


async def research_row(
    engine: Engine,
    job: Job,
    amendment: Amendment | None,
    batch: str,
    place: events.BatchPlace | None,
    began: Callable[[Path, Review | None], None],
) -> Done:
    """`began` is told of a new log before any request. Raises BatchStopped."""
    seen: list[events.Event] = []
    row, review, files = job.row, job.review, [job.row.file] if job.row.file else []

    def listen(event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            began(engine.log_path(event.run_id), review)
            seen.clear()
        seen.append(event)

    result, fields, earlier = await _carried_on(engine, job, listen), None, None
    if not result and amendment:
        review, fields, earlier = await reviewed(engine, row.question, amendment)
        if not fields and not review.changed:
            return Done(None, review)
    if not result:
        result = await engine.ask(
            row.question, listen, batch, row.number, None if files else earlier, fields, place, files
        )
    stops = [event for event in seen if isinstance(event, events.Stopped)]
    outlook = stops[-1].outlook if stops and result.stop_reason == "model_error" else None
    was_answered = any(isinstance(event, events.ModelReply) for event in seen)
    state = fold(seen) if seen and isinstance(seen[0], events.RunStarted) else None
    return Done(result, review, outlook, was_answered, state)


async def _carried_on(engine: Engine, job: Job, listen: Callable[[events.Event], None]) -> Result | None:
    """None if the row must start afresh: its log is gone or damaged, or its rounds went on a search that was down."""
    if not job.log:
        return None
    with contextlib.suppress(SetupError):
        state = logged_state(log := located(job.log, engine.settings.log_dir))
        if state.started.is_deep != (engine.settings.depth == "deep"):
            return None
        if not (result := state.result) or result.stop_reason == "model_error":
            return await engine.resume(log, listen)
        return None if was_cut_off(result) else result
    return None
