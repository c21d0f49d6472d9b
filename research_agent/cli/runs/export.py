"""`research-agent runs export`."""

import os
import sys
from pathlib import Path

from research_agent.cli.runs.common import named_run, remark, run_parser
from research_agent.core.errors import SetupError
from research_agent.core.state import fold
from research_agent.files import replacing
from research_agent.render.export import as_html, as_markdown
from research_agent.runlog.reader import consistent, last_result, read_events

SUFFIXES = {".md": "md", ".markdown": "md", ".txt": "md", ".html": "html", ".htm": "html"}


def run(arguments: list[str]) -> int:
    parser = run_parser("export", ("log_dir",))
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="a .md or .html file; unset, stdout")
    parser.add_argument("--format", choices=("md", "markdown", "html"), help="unset, by the file's name, or md")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    options = parser.parse_args(arguments)
    path, _ = named_run(options)
    output: Path | None = options.output
    if not (form := options.format or (SUFFIXES.get(output.suffix.lower()) if output else "md")):
        raise SetupError(f"The name {output} does not tell the format. End it in .md or .html, or add --format.")
    log = read_events(path)
    with consistent(path):
        question = fold(log[:1]).started.question
        text = as_markdown(log, question, last_result(log))
    data = (as_html(text, question) if form == "html" else text).encode(errors="replace")
    if output:
        _save(data, output, path, options.force)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    return 0


def _save(data: bytes, output: Path, log: Path, force: bool) -> None:
    if os.path.exists(output) and os.path.samefile(output, log):
        raise SetupError(f"{output} is the run's log. Name another file with -o.")
    if os.path.lexists(output) and not (force and os.path.isfile(output)):
        raise SetupError(f"{output} already exists. Name another file with -o, or add --force.")
    try:
        with replacing(output) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise SetupError(f"Cannot write {output}: {error.strerror}. Name another file with -o.") from None
    remark(f"Wrote {output}")
