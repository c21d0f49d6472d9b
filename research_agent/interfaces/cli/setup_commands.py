"""The commands that set the program up or show how it is, and those that take work until they are stopped."""

import contextlib
import dataclasses
import os
import sys
from argparse import Namespace
from typing import Any

from research_agent.agent import doctor
from research_agent.agent.upkeep import index_whole
from research_agent.config import trust
from research_agent.config.loading import folder_grants
from research_agent.config.mcp_servers import NESTED_VARIABLE, require_sdk
from research_agent.config.settings import Settings
from research_agent.core.errors import BatchStopped, SetupError, Terminated
from research_agent.core.system.threads import run_blocking
from research_agent.core.text.questions import checked_question
from research_agent.core.text.words import one_line, shorten
from research_agent.interfaces.cli.terminal import show_json, tools_print_to_stderr
from research_agent.output.render.progress import Progress
from research_agent.tools.standard import build_gate


def run_doctor(options: Namespace, settings: Settings) -> int:
    question = None if options.live is None else checked_question(options.live)
    progress, checks = Progress(sys.stderr), list[dict[str, Any]]()
    whole: dict[str, Any] = {"settings": doctor.stated_settings(settings), "checks": checks}
    if question:
        whole |= {"settings": doctor.changed_settings(settings), "versions": doctor.versions()}

    def show(*lines: str) -> None:
        if not settings.json:
            print("\n  ".join(lines), flush=True)

    def report(diagnosis: doctor.Diagnosis) -> None:
        if question:
            part, text = doctor.shareable(diagnosis.part, settings), doctor.shareable(diagnosis.text, settings)
            diagnosis = doctor.Diagnosis(part, diagnosis.ok, text)
        checks.append(dataclasses.asdict(diagnosis))
        show(f"  {'ok' if diagnosis.ok else 'FAILED':6} {one_line(f'{diagnosis.part}: {diagnosis.text}')}")

    if question:
        show("Versions", *(f"{name} {version}" for name, version in whole["versions"].items()))
    chosen = {key: at for key, at in whole["settings"].items() if key in settings.origins}
    lines = [one_line(f"{key} = {at['value']} ({at['origin']})") for key, at in chosen.items()]
    show("Settings", *lines, "All others have their defaults." if lines else "All have their defaults.")
    show("Checks")
    # A live question uses none of the user's files, and its report does not name them.
    examined = dataclasses.replace(settings, docs=()) if question else settings
    run_blocking(doctor.examine(examined, progress.notice, report))
    if question:
        diagnoses, steps = doctor.ask_live(question, settings, progress.notice, progress.working)
        for diagnosis in diagnoses:
            report(diagnosis)
        whole["steps"] = [doctor.shareable(step, settings) for step in steps]
        show("Steps", *whole["steps"])
    if settings.json:
        show_json(whole)
    return 0 if all(check["ok"] for check in checks) else 1


def run_index(_: Namespace, settings: Settings) -> int:
    if not settings.docs:
        raise SetupError("Name the folders or files, as in `research-agent index manuals/`.")
    print(f"{index_whole(settings, Progress(sys.stderr).notice):,} passages are indexed.", flush=True)
    return 0


def run_tools(_: Namespace, settings: Settings) -> int:
    with tools_print_to_stderr(), contextlib.ExitStack() as stack:
        gate = build_gate(settings, None, stack)
    listed = [
        {
            "name": name,
            "permission": gate.rules[name].permission,
            "origin": one_line(tool.origin),
            "description": tool.card.description,
            "side_effects": tool.traits.side_effects,
            "max_calls": gate.rules[name].max_calls,
            "concurrency": gate.rules[name].concurrency,
            "parameters": tool.card.parameters,
        }
        for name, tool in gate.tools.items()
    ]
    if settings.json:
        show_json(listed)
        return 0
    rows = [["TOOL", "PERMISSION", "FROM", "WHAT IT DOES"], *([*map(str, tool.values())][:4] for tool in listed)]
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    for *cells, description in rows:
        print(*map(str.ljust, cells, widths), shorten(description, 80), sep="  ", flush=True)
    return 0


def run_trust(options: Namespace, _: Settings) -> int:
    if options.revoke:
        trust.record([])
        print("This folder's settings are no longer trusted.", flush=True)
        return 0
    grants = folder_grants()
    if not options.show:
        trust.record(grants)
    heading = "These need trust:" if options.show else "These are now trusted, until they change:"
    print(heading if grants else "Nothing in this folder needs trust.", *grants, sep="\n  ", flush=True)
    return 0


def run_serve(_: Namespace, settings: Settings) -> int:
    from research_agent.interfaces.page.server import serve

    serve(settings, Progress(sys.stderr).notice)
    return 0


def run_mcp(_: Namespace, settings: Settings) -> int:
    require_sdk()
    from research_agent.interfaces.mcp import serve

    if os.environ.get(NESTED_VARIABLE):  # its settings may name this very server, which would start itself for ever
        settings = dataclasses.replace(settings, mcp_servers=())
    serve(settings, Progress(sys.stderr).notice)
    return 0


def run_worker(_: Namespace, settings: Settings) -> int:
    if not settings.queue:
        raise SetupError("Name the queue, as in --queue postgresql://USER@HOST/DATABASE.")

    from research_agent.batch.queue.worker import Worker

    progress = Progress(sys.stderr)
    try:
        with contextlib.suppress(Terminated), contextlib.ExitStack() as stack:
            run_blocking(Worker(settings, settings.queue, progress.notice, stack).work())
    except BatchStopped as stop:
        progress.warn(f"This worker has stopped. {stop}")
        return 1
    return 0
