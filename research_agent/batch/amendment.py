"""More work on a row that has a result: fields that it lacks, or a refresh. It starts from what was already read."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from research_agent.agent.engine import Engine
from research_agent.agent.follow_up import Earlier, recall, with_pages
from research_agent.agent.review.recheck import has_news, still_stands
from research_agent.batch.backing import ANSWER, RowResult, state_of
from research_agent.core.events import Recalled
from research_agent.core.fields import FieldSpec, spelled
from research_agent.core.outcomes import CallFailed
from research_agent.core.result import Citation
from research_agent.core.sources import CALCULATION, Data, Source
from research_agent.core.text.periods import needs_fresh

YOUNG = timedelta(days=1)  # an older copy of a page cannot say what holds now


class Held(Data):
    """The answer or a value, as the row has it."""

    field: FieldSpec | None
    text: str
    citations: list[Citation]


class Amendment(Data):
    """All that the work needs, so that it can be done on another machine."""

    run_id: str
    fields: tuple[FieldSpec, ...]  # to fill
    refresh: str  # when the refresh began, if this is one
    held: dict[str, Held]
    read: Recalled
    is_outdated: bool  # a refresh has read the pages again since `read`


class Review(Data):
    """What an amendment found before it asked a model, by the names of the values."""

    refresh: str = ""
    changed: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = ()
    checked: str = ""


def amendment_of(earlier: RowResult, fields: Sequence[FieldSpec], refresh: str, log_dir: Path) -> Amendment:
    state = state_of(earlier.latest_log or earlier.log, log_dir)
    held = {
        name: Held(field=backing.field, text=spelled(earlier.value_of(name)), citations=earlier.citations_of(name))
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
    review = _review(amendment, pages, now) if amendment.refresh else Review()
    fields = [field for name in review.changed if (field := amendment.held[name].field)]
    # What a changed page used to say may still stand in an old copy of another.
    kept = [] if review.changed else [each for each in known if each.origin not in (*pages, *outdated)]
    recalled = await asyncio.to_thread(with_pages, amendment.read, kept, pages, question)
    asked = {spec.name: spec for spec in (*fields, *amendment.fields)}
    return review, tuple(asked.values()), Earlier(amendment.run_id, (), recalled, False)


async def _read_again(engine: Engine, urls: Iterable[str], since: str) -> dict[str, tuple[Source, ...]]:
    """Those that can be read."""
    pages: dict[str, tuple[Source, ...]] = {}

    async def read(url: str) -> None:
        with contextlib.suppress(CallFailed):
            pages[url] = await engine.reread(url, since)

    distinct = [url for url in dict.fromkeys(urls) if not url.startswith("tool:")]
    await asyncio.gather(*map(read, distinct))
    return {url: pages[url] for url in distinct if url in pages}


def _review(amendment: Amendment, pages: dict[str, tuple[Source, ...]], now: datetime) -> Review:
    before = {source.origin: source for source in reversed(amendment.read.sources)}

    def has_changed(name: str, cited: Citation) -> bool:
        if cited.url.startswith("tool:"):
            return cited.url != CALCULATION  # only a run can call the tool again
        if cited.url not in pages:
            return False
        page = [sentence for source in pages[cited.url] for sentence in source.sentences]
        value = "" if name == ANSWER else amendment.held[name].text
        return not still_stands(cited, page) or has_news(cited, value, before.get(cited.url), page)

    changed = [name for name, held in amendment.held.items() if any(has_changed(name, c) for c in held.citations)]
    unreachable = [
        name
        for name, held in amendment.held.items()
        if any(each.url not in pages and not each.url.startswith("tool:") for each in held.citations)
    ]
    checked = now.isoformat(timespec="seconds")
    return Review(refresh=amendment.refresh, changed=tuple(changed), unreachable=tuple(unreachable), checked=checked)
