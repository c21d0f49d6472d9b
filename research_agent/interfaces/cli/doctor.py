"""`research-agent doctor`."""

import dataclasses
import json
import sys
from typing import Any

from research_agent.interfaces.cli.options import Parser, settings_from

LIVE_QUESTION = "How tall is the Eiffel Tower?"


def run(arguments: list[str]) -> int:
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

    from research_agent.agent.bug_report import changed_settings, shareable, versions
    from research_agent.agent.doctor import Diagnosis, examine, stated_settings
    from research_agent.core.question import checked_question
    from research_agent.core.system.loop_thread import run_blocking
    from research_agent.core.text.words import one_line
    from research_agent.output.render.progress import Progress

    question = None if options.live is None else checked_question(options.live)
    progress, checks = Progress(sys.stderr), list[dict[str, Any]]()
    whole: dict[str, Any] = {"settings": stated_settings(settings), "checks": checks}
    if question:
        whole |= {"settings": changed_settings(settings), "versions": versions()}

    def show(*lines: str) -> None:
        if not settings.json:
            print("\n  ".join(lines), flush=True)

    def report(finding: Diagnosis) -> None:
        if question:
            finding = Diagnosis(shareable(finding.part, settings), finding.ok, shareable(finding.text, settings))
        checks.append(dataclasses.asdict(finding))
        show(f"  {'ok' if finding.ok else 'FAILED':6} {one_line(f'{finding.part}: {finding.text}')}")

    if question:
        show("Versions", *(f"{name} {version}" for name, version in whole["versions"].items()))
    chosen = {key: at for key, at in whole["settings"].items() if key in settings.origins}
    lines = [one_line(f"{key} = {at['value']} ({at['origin']})") for key, at in chosen.items()]
    show("Settings", *lines, "All others have their defaults." if lines else "All have their defaults.")
    show("Checks")
    # A live question uses none of the user's files, and its report does not name them.
    run_blocking(examine(dataclasses.replace(settings, docs=()) if question else settings, progress.notice, report))
    if question:
        from research_agent.agent.live_check import ask_live

        findings, steps = ask_live(question, settings, progress.notice, progress.working)
        for finding in findings:
            report(finding)
        whole["steps"] = [shareable(step, settings) for step in steps]
        show("Steps", *whole["steps"])
    if settings.json:
        print(json.dumps(whole, indent=2), flush=True)
    return 0 if all(check["ok"] for check in checks) else 1
