"""Jupyter notebooks (ipynb): their prose, their code, and the output that was saved with them."""

import html
import json
from typing import Any

from research_agent.core.outcomes import CallFailed
from research_agent.documents.blocks import Document
from research_agent.documents.html.reader import markdown_as_html, read_fragment


def read_notebook(text: str, url: str) -> Document:
    notebook = json.loads(text)
    if "cells" not in notebook:
        raise CallFailed("unsupported_type", "it is not a notebook of version 4; open it in Jupyter and save it")
    parts, pictures = [], 0
    for cell in notebook["cells"]:
        source = "".join(cell.get("source", ""))
        parts.append(markdown_as_html(source) if cell.get("cell_type") == "markdown" else _code(source))
        for output in cell.get("outputs", ()):
            forms = output.get("data", {})
            if any(name.startswith("image/") for name in forms):
                pictures += 1
            else:
                parts.append(_output(output, forms))
    document = read_fragment("".join(f"<div>{part}</div>" for part in parts), url)
    if pictures:
        document.unread.append("an output is a picture" if pictures == 1 else f"{pictures} outputs are pictures")
    return document


def _output(output: dict[str, Any], forms: dict[str, Any]) -> str:
    if "text/html" in forms:
        return "".join(forms["text/html"])
    if "text/markdown" in forms:
        return markdown_as_html("".join(forms["text/markdown"]))
    if output.get("output_type") == "error":
        return _code(f"{output.get('ename')}: {output.get('evalue')}")
    return _code("".join(forms.get("text/plain") or output.get("text", "")))


def _code(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"
