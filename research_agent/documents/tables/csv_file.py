"""CSV and TSV, as spreadsheets save them."""

import itertools
import re

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.tables.delimited import all_rows, sniff, split_lines
from research_agent.documents.tables.headers import Cell


def read_csv(text: str) -> Document:
    lines, declared = split_lines(text)
    comments = list(itertools.takewhile(re.compile(r"#(?![,;\t|])|\s*$").match, lines))
    lines, out = lines[len(comments) :], Builder()
    for comment in re.findall(r"\w.*", "".join(comments)):
        out.add(comment)
    rows = all_rows(lines, declared or sniff(lines))
    out.table([[Cell(one_line(cell)) for cell in row] for row in rows], is_data_file=True)
    return out.document(next((block.text for block in out.blocks[:1] if block.kind == "text"), ""))
