"""Writes a run as a document, for `ask -o`, `check -o` and `runs export`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from research_agent.core.errors import SetupError
from research_agent.core.system.files import replacing

if TYPE_CHECKING:
    from research_agent.core.result import Result

SUFFIXES = {".md": "md", ".markdown": "md", ".txt": "md", ".html": "html", ".htm": "html"}


def checked_format(output: Path, force: bool, named: str | None = None) -> str:
    """Raises SetupError if `output` cannot or may not be written."""
    if not (form := named or SUFFIXES.get(output.suffix.lower())):
        raise SetupError(f"The name {output} does not tell the format. End it in .md or .html.")
    if os.path.lexists(output) and not (force and os.path.isfile(output)):
        raise SetupError(f"{output} already exists. Name another file with -o, or add --force.")
    if not os.access(output.parent, os.W_OK):
        raise SetupError(f"Cannot write {output}: its folder is missing or closed. Name another file with -o.")
    return form


def is_same_file(output: Path | None, source: Path | str) -> bool:
    return output is not None and os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source)


def as_document(markdown: str, question: str, result: "Result | None", form: str, output: Path | None) -> str:
    from research_agent.core.check import CheckResult
    from research_agent.output.render.check_page import check_page
    from research_agent.output.render.export import MARKDOWN_MARK, as_html
    from research_agent.output.render.markdown import titled

    if form == "html":
        return check_page(result) if isinstance(result, CheckResult) else as_html(titled(question, markdown), question)
    hides_comments = output and output.suffix.lower() in (".md", ".markdown")  # a terminal or a .txt would show it
    return titled(question, f"{MARKDOWN_MARK}\n\n{markdown}" if hides_comments else markdown)


def save(text: str, output: Path) -> None:
    try:
        with replacing(output) as draft:
            draft.write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise SetupError(f"Cannot write {output}: {error.strerror}. Name another file with -o.") from None
