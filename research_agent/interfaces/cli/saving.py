"""Writes a run as a document, for `ask -o` and `runs export`."""

import os
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.system.files import replacing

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


def document(markdown: str, question: str, form: str) -> bytes:
    from research_agent.output.render.export import as_html

    return (as_html(markdown, question) if form == "html" else markdown).encode(errors="replace")


def save(data: bytes, output: Path) -> None:
    try:
        with replacing(output) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise SetupError(f"Cannot write {output}: {error.strerror}. Name another file with -o.") from None
