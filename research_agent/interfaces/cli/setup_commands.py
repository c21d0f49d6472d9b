"""`research-agent doctor`, `index`, `tools` and `trust`: the commands that set the program up, or show how it is."""

import contextlib
import dataclasses
from typing import Any

from research_agent.core.errors import SetupError
from research_agent.core.text.words import one_line, shorten
from research_agent.interfaces.cli.options import Parser, settings_from
from research_agent.interfaces.cli.terminal import show_json, stderr_progress, tools_print_to_stderr

LIVE_QUESTION = "How tall is the Eiffel Tower?"


def run_doctor(arguments: list[str]) -> int:
    parser = Parser(
        "%(prog)s doctor [--live [QUESTION]] [settings]", "Says where each setting came from, and tries each part."
    )
    parser.add_argument(
        "--live",
        nargs="?",
        const=LIVE_QUESTION,
        metavar="QUESTION",
        help="also research one question on the web, and print a report that can be shared",
    )
    options = parser.parse_args(arguments)
    settings = settings_from(options)

    from research_agent.agent.doctor import Diagnosis, changed_settings, examine, shareable, stated_settings, versions
    from research_agent.core.system.threads import run_blocking
    from research_agent.core.text.questions import checked_question

    question = None if options.live is None else checked_question(options.live)
    progress, checks = stderr_progress(), list[dict[str, Any]]()
    whole: dict[str, Any] = {"settings": stated_settings(settings), "checks": checks}
    if question:
        whole |= {"settings": changed_settings(settings), "versions": versions()}

    def show(*lines: str) -> None:
        if not settings.json:
            print("\n  ".join(lines), flush=True)

    def report(diagnosis: Diagnosis) -> None:
        if question:
            part, text = shareable(diagnosis.part, settings), shareable(diagnosis.text, settings)
            diagnosis = Diagnosis(part, diagnosis.ok, text)
        checks.append(dataclasses.asdict(diagnosis))
        show(f"  {'ok' if diagnosis.ok else 'FAILED':6} {one_line(f'{diagnosis.part}: {diagnosis.text}')}")

    if question:
        show("Versions", *(f"{name} {version}" for name, version in whole["versions"].items()))
    chosen = {key: at for key, at in whole["settings"].items() if key in settings.origins}
    lines = [one_line(f"{key} = {at['value']} ({at['origin']})") for key, at in chosen.items()]
    show("Settings", *lines, "All others have their defaults." if lines else "All have their defaults.")
    show("Checks")
    # A live question uses none of the user's files, and its report does not name them.
    run_blocking(examine(dataclasses.replace(settings, docs=()) if question else settings, progress.notice, report))
    if question:
        from research_agent.agent.doctor import ask_live

        diagnoses, steps = ask_live(question, settings, progress.notice, progress.working)
        for diagnosis in diagnoses:
            report(diagnosis)
        whole["steps"] = [shareable(step, settings) for step in steps]
        show("Steps", *whole["steps"])
    if settings.json:
        show_json(whole)
    return 0 if all(check["ok"] for check in checks) else 1


def run_index(arguments: list[str]) -> int:
    parser = Parser(
        "%(prog)s index [PATH...]",
        "Indexes your files by their words and their meaning, for runs that name the same paths with --docs.",
        keys=(),
    )
    parser.add_argument("docs", nargs="*", metavar="PATH", help="a folder or file; left out, those of the docs setting")
    options = parser.parse_args(arguments)
    options.docs = options.docs or None
    settings = settings_from(options)
    if not settings.docs:
        raise SetupError("Name the folders or files, as in `research-agent index manuals/`.")

    from research_agent.agent.upkeep import index_whole

    print(f"{index_whole(settings, stderr_progress().notice):,} passages are indexed.", flush=True)
    return 0


def run_tools(arguments: list[str]) -> int:
    parser = Parser("%(prog)s tools [settings]", "Lists the tools, where each is from, and its permission.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.tools.standard import build_gate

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


def run_trust(arguments: list[str]) -> int:
    parser = Parser(
        "%(prog)s trust [--show | --revoke]",
        "Records this folder's research-agent.toml and .env as your own, until what needs trust in them changes.",
        keys=(),
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--show", action="store_true", help="only list what needs trust")
    choice.add_argument("--revoke", action="store_true", help="take the trust back")
    options = parser.parse_args(arguments)

    from research_agent.config import trust
    from research_agent.config.loading import folder_grants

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
