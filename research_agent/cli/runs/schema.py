"""`research-agent runs schema`."""

from research_agent.cli.options import Parser
from research_agent.cli.runs.common import show_json
from research_agent.runlog.schema import line_schema


def run(arguments: list[str]) -> int:
    Parser("%(prog)s runs schema", "The JSON Schema of a log's lines.", ()).parse_args(arguments)
    show_json(line_schema())
    return 0
