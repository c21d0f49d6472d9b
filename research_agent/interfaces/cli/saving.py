"""`research-agent runs export`, and what it shares with `ask -o` and `check -o`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from research_agent.config.settings import Settings
from research_agent.core.check import CitingDocument
from research_agent.core.errors import SetupError
from research_agent.core.folding import fold
from research_agent.core.system.files import replacing
from research_agent.documents.read import digest_of
from research_agent.interfaces.cli.terminal import remark
from research_agent.output.logs.listing import find_log
from research_agent.output.logs.reader import consistent, last_result, read_events
from research_agent.output.render.formats import FORMATS, exported
from research_agent.sources.files.folder import path_of

SPELLINGS = {"markdown": "md", "htm": "html"}


def run_export(options: Namespace, settings: Settings) -> int:
    path, output = find_log(options.run, settings.log_dir), options.output
    if is_same_file(output, path):
        raise SetupError(f"{output} is the run's log. Name another file with -o.")
    form = checked_format(output, options.force, options.format) if output else options.format
    if form == "docx" and not output and sys.stdout.isatty():
        raise SetupError("A terminal cannot show a Word document. Name a file with -o.")
    log = read_events(path)
    with consistent(path):
        opening = fold(log[:3] if fold(log[:1]).started.is_check else log[:1])
        spare(opening.document, output)
        original = word_original(opening.document, remark) if opening.document and form == "docx" else b""
        form = "txt" if not output and form in (None, "md", "markdown") else form
        data = exported(form, opening.started.question, last_result(log), log, original)
    if output:
        save(data, output)
        remark(f"Wrote {output}")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    return 0


def checked_format(output: Path, force: bool, named: str | None = None) -> str:
    """Raises SetupError if `output` cannot or may not be written."""
    suffix = SPELLINGS.get(suffix := output.suffix.lower()[1:], suffix)
    if (form := SPELLINGS.get(named or "", named) or suffix) not in FORMATS:
        raise SetupError(f"The name {output} does not tell the format. End it in .md, .html, .docx, .bib or .ris.")
    if os.path.lexists(output) and not (force and os.path.isfile(output)):
        raise SetupError(f"{output} already exists. Name another file with -o, or add --force.")
    if not os.access(output.parent, os.W_OK):
        raise SetupError(f"Cannot write {output}: its folder is missing or closed. Name another file with -o.")
    return "txt" if form == "md" != suffix else form  # only a Markdown viewer hides our comment


def is_same_file(output: Path | None, source: Path | str) -> bool:
    return output is not None and os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source)


def spare(document: CitingDocument | None, output: Path | None) -> None:
    """Raises SetupError for the checked file. One that was piped or uploaded is known only by its content."""
    if not (document and output and os.path.isfile(output) and os.access(output, os.R_OK)):
        return
    if is_same_file(output, path_of(document.url)) or digest_of(output.read_bytes()) == document.digest:
        raise SetupError(f"{output} is the document itself. Name another file with -o.")


def word_original(document: CitingDocument, say: Callable[[str], None], piped: bytes = b"") -> bytes:
    """The checked file, if it is at hand as it was, and can take comments."""
    from research_agent.output.render.word import commentable

    path = path_of(document.url)
    data = path.read_bytes() if os.path.isfile(path) and os.access(path, os.R_OK) else piped
    if digest_of(data) == document.digest and commentable(data):
        return data
    if document.name.lower().endswith(".docx"):
        why = "is not at hand as it was checked, or is Strict Open XML"
        say(f"{document.name} {why}, so its problems are only listed.")
    return b""


def save(data: bytes, output: Path) -> None:
    if not data:
        raise SetupError(f"The run cites no paper, page or file, so {output} is not written.")
    try:
        with replacing(output) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise SetupError(f"Cannot write {output}: {error.strerror}. Name another file with -o.") from None
