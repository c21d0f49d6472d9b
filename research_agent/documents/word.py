"""Word documents (docx), with tracked changes read as accepted."""

import io
import zipfile
from typing import Any

import docx
from docx.oxml.ns import qn

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import one_line, shorten
from research_agent.documents.blocks import Block, Document, table_row

MAX_UNPACKED_BYTES = 200 * 2**20


def read_docx(data: bytes) -> Document:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "word/document.xml" not in archive.namelist():
            raise CallFailed("unsupported_type", "an archive, not a Word document")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise CallFailed("too_large", f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
    file = docx.Document(io.BytesIO(data))
    styles = {style.style_id: style.name or "" for style in file.styles}
    document, heading, group = Document([], shorten(file.core_properties.title, 200)), "", 0
    # python-docx's own iterators and `text` pass over content controls and tracked insertions.
    for part in file.element.body.xpath(".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl or ancestor::w:p)]"):
        if part.tag == qn("w:tbl"):
            group += 1
            document.blocks += [Block(row, heading, "row", group) for row in _rows(part)]
            continue
        text, style = _text(part), styles.get(part.style, "")
        if style.startswith(("Heading", "Title")):
            heading = shorten(text, 120)
            document.title = document.title or heading
            document.blocks.append(Block(text, heading, "heading"))
        elif style.startswith("List"):
            group += not document.blocks or document.blocks[-1].kind != "item"
            document.blocks.append(Block(text, heading, "item", group))
        else:
            document.blocks.append(Block(text, heading))
    return document


def _text(element: Any) -> str:
    parts = []
    for run in element.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish)] | .//w:p"):
        is_power = run.xpath("w:rPr/w:vertAlign[@w:val='superscript']") and run.text.strip("-−").isdigit()
        parts.append(" " if run.tag == qn("w:p") else f"^{run.text}" if is_power else run.text)
    return one_line("".join(parts))


def _rows(table: Any) -> list[str]:
    rows: list[list[str]] = []
    for row in table.xpath("w:tr | w:sdt/w:sdtContent/w:tr"):
        above, texts = rows[-1] if rows else [], list[str]()
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            is_merged = cell.vMerge == "continue" and len(texts) < len(above)
            texts += [above[len(texts)] if is_merged else _text(cell)] * cell.grid_span
        rows.append(texts)
    # Two columns are names and values, unless the first row is set apart.
    is_set_apart = table.xpath("w:tr[1][w:trPr/w:tblHeader or w:tc[2]//w:b]")
    if len(rows) > 1 and (len(rows[0]) > 2 or is_set_apart):
        return [table_row(rows[0], cells) for cells in rows]
    return [": ".join(filter(None, dict.fromkeys(cells))) for cells in rows]
