"""`research-agent runs export`."""

import os
import sys
from pathlib import Path

from research_agent.core.check import CheckResult
from research_agent.core.errors import SetupError
from research_agent.core.folding import fold
from research_agent.interfaces.cli.runs.common import named_run, remark, run_parser
from research_agent.interfaces.cli.saving import checked_format, document, save
from research_agent.output.logs.reader import consistent, last_result, read_events
from research_agent.output.render.check_page import check_page
from research_agent.output.render.export import as_markdown


def run(arguments: list[str]) -> int:
    parser = run_parser("export", ("log_dir",))
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="a .md or .html file; unset, stdout")
    parser.add_argument("--format", choices=("md", "markdown", "html"), help="unset, by the file's name, or md")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    options = parser.parse_args(arguments)
    path, _ = named_run(options)
    output: Path | None = options.output
    if output and os.path.exists(output) and os.path.samefile(output, path):
        raise SetupError(f"{output} is the run's log. Name another file with -o.")
    form = checked_format(output, options.force, options.format) if output else options.format
    log = read_events(path)
    with consistent(path):
        question, result = fold(log[:1]).started.question, last_result(log)
        if isinstance(result, CheckResult) and form == "html":
            data = check_page(result).encode(errors="replace")
        else:
            data = document(as_markdown(log, question, result), question, form)
    if output:
        save(data, output)
        remark(f"Wrote {output}")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    return 0
