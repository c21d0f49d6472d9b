"""What happened inside a run: each request as the model got it, and how far a text got, from a hit to a citation."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.folding import fold
from research_agent.core.outcomes import Failure, Success
from research_agent.core.sources import Data, Source
from research_agent.core.state import State, cites_of, final_claims
from research_agent.core.text.words import UNSPACED, unaccented
from research_agent.output.render.wording import plain

Stage = Literal["in_no_hit", "hit_not_read", "read_not_selected", "shown_not_used", "rejected_claim", "cited"]
WORDS: dict[Stage, str] = {
    "in_no_hit": "is in no hit and in no page that was read",
    "hit_not_read": "is in a hit, but was not read",
    "read_not_selected": "was read but not selected",
    "shown_not_used": "was shown but not used",
    "rejected_claim": "is in a rejected claim",
    "cited": "was cited, or is in the answer",
}
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+(?:\+\+|#)?")


def exchanges(log: Iterable[events.Event]) -> list[dict[str, Any]]:
    """A log holds static messages only the first time; here each request has its own."""
    found: list[dict[str, Any]] = []
    firsts: dict[str, events.ModelRequest] = {}
    waiting: dict[str, dict[str, Any]] = {}  # by task
    for event in log:
        if isinstance(event, events.ModelRequest):
            first = firsts.setdefault(event.instructions_id, event)
            options = {
                "max_tokens": event.max_tokens,
                "schema": event.reply_schema,
                "tools": first.tools,
                "stop": event.stop,
                "logit_bias": event.bias,
            }
            waiting[event.task] = {
                "number": len(found) + 1,
                "role": event.role,
                "model": event.model,
                "messages": [*first.instructions, {"role": "user", "content": event.prompt}],
                "options": {name: value for name, value in options.items() if value},
                "reply": None,
            }
            found.append(waiting[event.task])
        elif isinstance(event, events.ModelReply):
            waiting.pop(event.task)["reply"] = event.model_dump(mode="json", exclude={*events.TaskEvent.model_fields})
    return found


class Sighting(Data):
    stage: Stage
    where: str
    text: str
    note: str = ""


class Trace(Data):
    text: str
    stage: Stage
    sightings: list[Sighting]  # the furthest first


def trace(log: Sequence[events.Event], text: str) -> Trace:
    wanted = _words(text)
    if not wanted.strip():
        raise SetupError("--find needs a text with a letter or a digit in it.")
    state = fold(log)
    found = dict.fromkeys([*_in_sources(state, log, wanted), *_in_claims(state, log, wanted), *_in_hits(state, wanted)])
    sightings = sorted(found, key=lambda sighting: -get_args(Stage).index(sighting.stage))
    return Trace(text=text, stage=sightings[0].stage if sightings else "in_no_hit", sightings=sightings)


def _words(text: str) -> str:
    """With a space around each word, so that 47 is not found in 1947; and with no accents or thousands separators."""
    return " ".join(["", *_WORD.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", unaccented(text))), ""])


def _title_words(source: Source) -> str:
    return _words(f"{source.title} {source.origin}")


def _holders(source: Source, wanted: str) -> list[int]:
    """The sentences that hold the text, or a part of it where it spans several."""
    texts = [_words(sentence.text)[:-1] for sentence in source.sentences]
    ends = list(itertools.accumulate(map(len, texts)))
    spans = (match.span() for match in re.finditer(re.escape(wanted[:-1]) + "(?= )", "".join(texts) + " "))
    found = (range(bisect.bisect_right(ends, start), bisect.bisect_left(ends, end) + 1) for start, end in spans)
    return sorted({index for indexes in found for index in indexes})


def _in_sources(state: State, log: Sequence[events.Event], wanted: str) -> Iterator[Sighting]:
    cited = {cite for task in state.tasks.values() for cite in cites_of([*final_claims(task), *task.values.values()])}
    cited |= {cite for check in state.findings.values() for cite in check.cites}
    problems = {cite: claim.problem for verdict in _verdicts(log) for claim in verdict.rejected for cite in claim.cites}
    selected, shown = set[str](), set[str]()
    latest: tuple[str, ...] = ()
    for event in log:
        if isinstance(event, events.EvidenceChosen):
            selected.update(latest := event.shown)
        elif isinstance(event, events.VerdictChecked):
            shown.update(latest)
        elif isinstance(event, events.StatementChecked):
            shown.update(event.shown)
    for source in state.sources.values():
        holders = _holders(source, wanted)
        in_title = not holders and wanted in _title_words(source)
        for index in range(len(source.sentences)) if in_title else holders:
            cite, note = source.cite(index), ""
            stage: Stage = "cited" if cite in cited else "shown_not_used" if cite in shown else "read_not_selected"
            if cite in problems and cite not in cited:
                stage, note = "rejected_claim", problems[cite]
            elif cite in selected - shown:
                note = "it was selected, but no verdict was given on it"
            if in_title:
                yield Sighting(stage=stage, where=source.origin, text=source.title, note="in its title or URL")
            else:
                text = source.sentences[index].text
                yield Sighting(stage=stage, where=f"{cite} {source.origin}", text=text, note=note)


def _in_claims(state: State, log: Sequence[events.Event], wanted: str) -> Iterator[Sighting]:
    for claim in (claim for task in state.tasks.values() for claim in final_claims(task)):
        if wanted in _words(claim.text):
            yield Sighting(stage="cited", where="a claim", text=claim.text)
    if state.result and wanted in _words(state.result.answer):
        yield Sighting(stage="cited", where="the answer", text=state.result.answer)
    for verdict in _verdicts(log):
        refused = [("a claim", claim.text, claim.problem) for claim in verdict.rejected]
        for where, text, problem in [*refused, ("the answer", verdict.answer, verdict.answer_problem)]:
            if problem and wanted in _words(text):
                yield Sighting(stage="rejected_claim", where=where, text=text, note=problem)


def _in_hits(state: State, wanted: str) -> Iterator[Sighting]:
    reads = {call.subject: state.outcome(call) for call in state.calls}
    for outcome in state.outcomes.values():
        for hit in (*outcome.hits, *outcome.links) if isinstance(outcome, Success) else ():
            if wanted not in _words((text := f"{hit.title}: {hit.snippet}".removesuffix(": ")) + f" {hit.url}"):
                continue
            searched = tuple(id_ for id_, source in state.sources.items() if source.path and source.origin == hit.url)
            read = reads.get(hit.url, Success(known=searched) if searched else None)
            note = "no call asked for its page"
            if isinstance(read, Failure):
                note = f"{plain(read.reason)} ({read.detail})"
            elif read:
                sources = [state.sources[id_] for id_ in read.source_ids]
                if any(_holders(source, wanted) or wanted in _title_words(source) for source in sources):
                    continue
                note = "its page was read, but what was kept of it lacks this text"
            yield Sighting(stage="hit_not_read", where=hit.url, text=text, note=note)


def _verdicts(log: Sequence[events.Event]) -> list[events.VerdictChecked]:
    return [event for event in log if isinstance(event, events.VerdictChecked)]
