"""`research-agent runs replay`."""

from research_agent.agent.review.replay import replay
from research_agent.interfaces.cli.options import EXIT_STATUS
from research_agent.interfaces.cli.runs.common import named_run, remark, run_parser, show, show_json
from research_agent.output.render.progress import counted


def run(arguments: list[str]) -> int:
    path, settings = named_run(run_parser("replay").parse_args(arguments))
    again = replay(path)
    disagreements = [*again.faults, *again.remarks]
    if settings.json:
        show_json(again.result.model_dump(mode="json") | ({"disagreements": disagreements} if disagreements else {}))
    else:
        show(again.result.reply)
    agreement = f"The result is as recorded, with {counted(again.quotes, 'quote')} found in the stored sources."
    for line in disagreements or [f"{agreement} Today's checks agree."]:
        remark(line)
    return EXIT_STATUS[again.result.status] or (3 if again.faults else 0)
