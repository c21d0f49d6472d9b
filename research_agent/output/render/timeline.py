"""A run's events as lines to read: what was asked for and why, what failed, and what the verdicts made of it."""

from collections.abc import Iterator

from research_agent.core import events
from research_agent.core.check import CheckResult, in_words
from research_agent.core.outcomes import Failure, Success
from research_agent.core.proposals import BROWSE, SEARCH, STEERING, Call
from research_agent.core.sources import Claim, Source
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import one_line, shorten
from research_agent.output.render.wording import counted, plain, spending, tool_name

MAX_FILES = 5  # of a search, the best first


class Timeline:
    def __init__(self) -> None:
        self._requests, self._files_only = 0, False

    def lines(self, *log: events.Event) -> list[str]:
        return [
            f"{event.elapsed:7.1f} s  {task_label(event)}{'  ' * depth}{one_line(text)}"
            for event in log
            for depth, text in self.entries(event)
        ]

    def entries(self, event: events.Event) -> Iterator[tuple[int, str]]:
        """Each text, with its depth."""
        if isinstance(event, events.RunConfig):
            self._files_only = event.has_only_files
        match event:
            case events.RunStarted():
                yield 0, f"Run {event.run_id}, started {event.ts}, with {_models(event)}"
                yield 0, event.question if event.is_check else f"Question: {event.question}"
                yield from ((1, f"earlier: {turn}") for turn in event.context)
            case events.Recalled():
                yield from ((1, f"recalled: {source.origin} (source {source.id})") for source in event.sources)
            case events.DocumentRead(document=document):
                works = sum(not each.addresses for each in document.references)
                sources = counted(len({url for each in document.statements for url in each.sources}) + works, "source")
                yield 0, f"Checking {document.name}: {counted(len(document.statements), 'statement')}, {sources}"
            case events.ReferenceChecked() if event.note:
                yield 1, f"reference {event.reference + 1}: {event.note}"
            case events.LookedFurther():
                yield 1, f"{event.statement + 1}. looking further, at {counted(len(event.shown), 'sentence')}"
            case events.StatementChecked():
                yield 1, _cited(describe_check(event), event.cites)
                yield from [(2, event.note)] if event.note else []
            case events.Planned():
                yield 0, "Plan" if event.questions else "Nothing more is planned"
                for task in event.questions:
                    yield 1, f"{task.id}. {task.question}" + (f" (after {', '.join(task.after)})" if task.after else "")
            case events.Written():
                yield 0, "Summary" if event.task == events.MAIN_TASK else "Section"
                yield from ((1, _cited(each.text, each.cites)) for each in (*event.sentences, *event.assessment))
                yield from ((1, f"removed: {each.text}: {each.problem}") for each in event.removed)
            case events.Resumed():
                yield 0, f"Resumed {event.ts}, with {_models(event)}"
            case events.ModelRequest():
                self._requests += 1
                yield 1, f"request {self._requests}: {plain(event.role)}"
            case events.ModelReply():
                tokens = f"{event.input_tokens:,} tokens in, {event.output_tokens:,} out"
                tokens += ", cut off" if event.cut_off else ""
                yield 2, f"failed: {event.error}" if event.error else tokens
                yield from [(2, event.warning)] if event.warning else []
            case events.Decided():
                yield 0, f"Round {event.round}"
                yield from ((1, _call(call, self._files_only)) for call in event.calls)
                if not event.calls:
                    yield 1, f"no calls; the model replies: {shorten(event.reply, 300)}"
            case events.ToolResult():
                yield from ((2, text) for text in _outcome(event))
            case events.EvidenceChosen():
                more = ", with more to come" if event.more else ""
                yield 1, f"selected {counted(len(event.shown), 'sentence')}{more}"
            case events.VerdictChecked():
                yield from _verdict(event)
            case events.Shrunk():
                yield 1, f"the prompt to {plain(event.role)} is halved"
            case events.ModelLost():
                yield 1, event.warning
            case events.Stopped():
                yield 0, f"Stopped: {plain(event.reason)}. {event.detail}"
            case events.RunFinished():
                yield 0, describe_ending(event)


def task_label(event: events.Event) -> str:
    """Tells apart the lines of a deep run's tasks."""
    task = getattr(event, "task", events.MAIN_TASK)
    return "" if task == events.MAIN_TASK else f"[{one_line(task)}] "


def describe_check(checked: events.StatementChecked) -> str:
    return f"{checked.statement + 1}. {in_words(checked.verdict)}: {shorten(checked.text, 100)}"


def _call(call: Call, files_only: bool) -> str:
    """One tool searches both, and its name would suggest that a question about files had gone to the web."""
    name = "search your files" if files_only and call.action_id == SEARCH else shorten(tool_name(call.action_id), 40)
    purpose = f" ({shorten(call.purpose, 100)})" if call.purpose not in ("", call.subject) else ""
    return f"{name}: {shorten(call.subject, 200)}{purpose}"


def describe_ending(finished: events.RunFinished) -> str:
    result, usage = finished.result, finished.result.usage
    spent = spending(usage.input_tokens + usage.output_tokens, usage.cost_usd, usage.seconds)
    is_check = isinstance(result, CheckResult)
    ending = plain(result.stop_reason if is_check else result.status)
    why = "" if is_check or result.stop_reason in ("verified", "direct") else f" ({plain(result.stop_reason)})"
    steps = counted(usage.model_requests, "request") if is_check else counted(usage.rounds, "round")
    return f"{ending}{why}: {steps}, {counted(finished.statistics.sources_read, 'page')}, {spent}"


def describe_outcome(call: events.ToolResult) -> str:
    subject, result = shorten(call.subject, 200), call.result
    if isinstance(result, Failure):
        return f"{plain(result.reason)}: {subject} ({result.detail})"
    if call.how == "reused" and call.action_id == BROWSE and any(call.args.get(key) for key in STEERING):
        return f"read again, for another part: {subject}"
    if call.how == "reused":
        return f"a repeat, reused: {subject}"
    if "reference" in call.args and call.action_id == SEARCH:
        return f"{'found' if result.hits else 'not'} in {call.args.get('catalogue', 'your files')}: {subject}"
    if result.files:
        return f"asking {counted(len(result.files), 'file')}: {subject}"
    if result.every:
        counts = "".join(each.sentences[0].text for each in result.sources if each.is_tool_result)
        return shorten(counts or subject, 200)
    if files := len(result.source_ids) if result.hits else 0:
        web = sum(not is_file(hit.url) for hit in result.hits)
        others = f", and {counted(web, 'hit')}" if web else ""
        return f"passages in {counted(files, 'file')}{others}: {subject}"
    if result.hits and all(is_file(hit.url) for hit in result.hits) and call.by_host:
        return f"matches in {counted(len(result.hits), 'file')}: {subject}"
    if result.hits:
        return f"{counted(len(result.hits), 'hit')}: {subject}"
    if result.tools:
        return f"found {', '.join(result.tools)}"
    if result.sources and (result.sources[0].is_tool_result or result.sources[0].query):
        return shorten(result.sources[0].sentences[0].text, 200)
    return f"read: {subject}" if result.sources else f"the same text as before: {subject}"


def _outcome(call: events.ToolResult) -> list[str]:
    sources, hits = (call.result.sources, call.result.hits) if isinstance(call.result, Success) else ((), ())
    if hits:
        return [describe_outcome(call), *map(_searched, sources[:MAX_FILES])]
    notes = (f" (source {source.id}, {counted(len(source.sentences), 'sentence')})" for source in sources)
    return [describe_outcome(call) + "".join(notes)]


def _searched(source: Source) -> str:
    size = counted(len(source.sentences) + source.left_out, "sentence")
    return f"{source.path} (source {source.id}, {len(source.sentences)} of {size})"


def _models(config: events.RunConfig) -> str:
    return config.model + (f" and the verifier {config.verifier_model}" if config.verifier_model else "")


def _cited(text: str, cites: tuple[str, ...]) -> str:
    return f"{text} [{', '.join(cites)}]" if cites else text


def _claim(claim: Claim) -> str:
    worked = f" ({claim.calculation})" if claim.calculation else ""
    return _cited(f"{'inference' if claim.inferred else 'claim'}: {claim.text}{worked}", claim.cites)


def _verdict(verdict: events.VerdictChecked) -> Iterator[tuple[int, str]]:
    retry = "; asked to mend it" if verdict.retry else ""
    yield 1, f"verdict: {'not enough' if not verdict.answers else 'a part' if verdict.partial else 'enough'}{retry}"
    yield from ((2, _claim(claim)) for claim in verdict.claims)
    yield from ((2, _cited(f"value: {value.field} = {value.text}", value.cites)) for value in verdict.values)
    yield from ((2, f"rejected: {_cited(claim.text, claim.cites)}: {claim.problem}") for claim in verdict.rejected)
    if verdict.abstained:
        yield 2, f"no answer taken: {verdict.abstained}"
    if verdict.can_reply and verdict.answer_problem:
        yield 2, f"rejected answer: {verdict.answer}: {verdict.answer_problem}"
    elif verdict.can_reply:
        yield 2, f"answer: {verdict.answer}"
    yield from ((2, f"missing: {gap}") for gap in verdict.missing)
    if verdict.sites_lacking:
        yield 2, f"missing: {counted(verdict.sites_lacking, 'more independent site')}"
