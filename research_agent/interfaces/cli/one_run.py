"""`research-agent runs show`, `replay` and `schema`: the commands that need only a log."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from research_agent.agent.review.tracing import WORDS, exchanges, trace
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.text.words import one_line, shorten
from research_agent.interfaces.cli.options import EXIT_STATUS
from research_agent.interfaces.cli.terminal import remark, show, show_json
from research_agent.output.logs.listing import find_log
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.reader import consistent, follow, last_result, line_schema, read_events, status_of
from research_agent.output.render.check import reply_of
from research_agent.output.render.timeline import Timeline
from research_agent.output.render.wording import counted, plain

MAX_SIGHTINGS = 8
# The timeline leaves out the long texts, which --requests and the log itself give.
BULK: Any = {"prompt": True, "instructions": True, "result": {"links": True, "sources": {"__all__": {"sentences"}}}}


def run_show(options: Namespace, settings: Settings) -> int:
    path, as_json = find_log(options.run, settings.log_dir), settings.json
    with consistent(path):
        if options.find is not None:
            _find(path, options.find, as_json)
        elif options.requests or options.request is not None:
            _requests(path, options.request, as_json)
        elif as_json and not options.follow:
            _whole(path)
        else:
            _timeline(path, options.follow, as_json)
    return 0


def run_replay(options: Namespace, settings: Settings) -> int:
    from research_agent.agent.review.replay import replay

    again = replay(find_log(options.run, settings.log_dir))
    disagreements = [*again.faults, *again.remarks]
    if settings.json:
        show_json(again.result.model_dump(mode="json") | ({"disagreements": disagreements} if disagreements else {}))
    else:
        show(again.result.reply)
    agreement = f"The result is as recorded, with {counted(again.quotes, 'quote')} found in the stored sources."
    for line in disagreements or [f"{agreement} Today's checks agree."]:
        remark(line)
    return EXIT_STATUS[again.result.status] or (3 if again.faults else 0)


def run_schema(*_: object) -> int:
    show_json(line_schema())
    return 0


def _whole(path: Path) -> None:
    result = last_result(log := read_events(path))
    told = {"run_id": log[0].run_id, "status": status_of(path, result)}
    lines = [event.model_dump(mode="json", exclude=BULK) for event in log]
    show_json({**told, "result": result and result.model_dump(mode="json"), "events": lines})


def _timeline(path: Path, keeps_on: bool, as_json: bool) -> None:
    timeline, log = Timeline(), []
    for event in follow(path) if keeps_on else read_events(path):
        log.append(event)
        if as_json:
            show_json(event.model_dump(mode="json", exclude=BULK), indent=None)
        elif lines := timeline.lines(event):
            show("\n".join(lines))
    if result := last_result(log):
        if not as_json:
            show(f"\n{reply_of(result)}")
    elif is_live(path):
        remark("The run is still going. Add --follow to watch it.")
    else:
        remark("The run was interrupted. `runs resume` continues it.")


def _find(path: Path, text: str, as_json: bool) -> None:
    found = trace(read_events(path), text)
    if as_json:
        show_json(found.model_dump())
        return
    furthest = [sighting for sighting in found.sightings if sighting.stage == found.stage]
    lines = [f'In the run {one_line(path.stem)}, "{one_line(text)}" {WORDS[found.stage]}.']
    for sighting in furthest[:MAX_SIGHTINGS]:
        parts = (f"  {one_line(sighting.where)}", f"    {shorten(sighting.text, 400)}")
        lines += [*parts, *([f"    ({one_line(sighting.note)})"] if sighting.note else [])]
    if more := len(found.sightings) - len(furthest[:MAX_SIGHTINGS]):
        lines.append(f"  and {more:,} more, in --json")
    show("\n".join(lines))


def _requests(path: Path, number: int | None, as_json: bool) -> None:
    every = exchanges(read_events(path))
    chosen = [exchange for exchange in every if number in (None, exchange["number"])]
    if number is not None and not chosen:
        raise SetupError(f"The run has no request {number}: it made {len(every)}, numbered from 1.")
    if as_json:
        show_json(chosen)
        return
    for exchange in chosen:
        show(f"===== Request {exchange['number']}: {plain(exchange['role'])}, {one_line(exchange['model'])}")
        for message in exchange["messages"]:
            show(f"----- {message['role']}\n{message['content']}")
        show(f"----- options\n{json.dumps(exchange['options'], ensure_ascii=False)}")
        reply = exchange["reply"] or {"error": "none arrived"}
        calls = [f"{call['name']} {call['arguments']}" for call in reply.get("calls", ())]
        show("\n".join(["----- reply", reply.get("error") or reply["text"], *calls]))
