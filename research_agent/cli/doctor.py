"""`research-agent doctor`."""

import dataclasses
import json
import sys

from research_agent.cli.options import Parser, settings_from


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s doctor [settings]", "Says where each setting came from, and tries each part.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.agent.doctor import Finding, examine, stated_settings
    from research_agent.core.text import one_line
    from research_agent.render.progress import Progress
    from research_agent.system.loop_thread import run_blocking

    stated, findings = stated_settings(settings), list[Finding]()

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not settings.json:
            print(f"  {'ok' if finding.ok else 'FAILED':6} {one_line(f'{finding.part}: {finding.text}')}", flush=True)

    if not settings.json:
        lines = [one_line(f"{key} = {entry['value']} ({entry['origin']})") for key, entry in stated.items()]
        print("\n  ".join(["Settings", *lines]) + "\nChecks", flush=True)
    run_blocking(examine(settings, Progress(sys.stderr).notice, report))
    if settings.json:
        print(json.dumps({"settings": stated, "checks": list(map(dataclasses.asdict, findings))}, indent=2), flush=True)
    return 0 if all(finding.ok for finding in findings) else 1
