"""`research-agent runs schema`."""

from research_agent.interfaces.cli.options import Parser
from research_agent.interfaces.cli.runs.common import show_json
from research_agent.output.logs.schema import line_schema


def run(arguments: list[str]) -> int:
    Parser("%(prog)s runs schema", "The JSON Schema of a log's lines.", ()).parse_args(arguments)
    show_json(line_schema())
    return 0
