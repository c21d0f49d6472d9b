"""CSV and TSV text: finds its separator and splits its rows, for documents and for a batch's input."""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Document
from research_agent.documents.builder import FIRST_ROWS, Builder, is_too_long
from research_agent.documents.tables.grid import MAX_NOTE_ROWS
from research_agent.documents.tables.table import Cell

SEPARATORS = "\t;|,"  # a comma is last, since it is also a decimal mark
SAMPLE_ROWS = 100
MAX_CELL_CHARS = 1_000_000


def read_csv(text: str) -> Document:
    lines, declared = split_lines(text)
    comments = list(itertools.takewhile(re.compile(r"#(?![,;\t|])|\s*$").match, lines))
    lines, out = lines[len(comments) :], Builder()
    for comment in re.findall(r"\w.*", "".join(comments)):
        out.add(comment)
    rows = functools.partial(all_rows, lines, declared or sniff(lines))
    top = itertools.islice(rows(), MAX_NOTE_ROWS)
    is_long = len(lines) > FIRST_ROWS and is_too_long(len(text), len(lines), list(top))
    grid = [[Cell(one_line(cell)) for cell in row] for row in itertools.islice(rows(), FIRST_ROWS if is_long else None)]
    out.table(grid, is_data_file=True, rest=(lambda: itertools.islice(rows(), FIRST_ROWS, None)) if is_long else None)
    return out.document(next((block.text for block in out.blocks[:1] if block.kind == "text"), ""))


def split_lines(text: str) -> tuple[list[str], str | None]:
    """Its lines, and the separator if it opens with Excel's `sep=;`."""
    if fenced := re.fullmatch(r"```\w*\r?\n(.*\n)```\s*", text, re.DOTALL):  # as copied from a chat
        text = fenced[1]
    declared = re.match(r'"?sep=(.)"?[,;\t]*\r?\n', text, re.IGNORECASE)
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    return (lines[1:], declared[1]) if declared else (lines, None)


def sniff(lines: list[str], separators: str = SEPARATORS) -> str:
    """The one that splits the most rows. A row counts twice if it has the usual number of cells."""

    def fit(separator: str) -> int:
        widths = Counter(len(row) for row in sample(lines, separator) if len(row) > 1)
        return widths.total() + max(widths.values(), default=0)

    return max(separators, key=fit)


def sample(lines: list[str], separator: str) -> list[list[str]]:
    return list(itertools.islice(split_rows(lines, separator), SAMPLE_ROWS))


def split_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Those that are not blank."""
    return (row for row in all_rows(lines, separator) if any(map(one_line, row)))


def all_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    """A line whose quotes are not CSV's, as in `"Hamlet" is by whom?`, is split as it is."""
    csv.field_size_limit(max(MAX_CELL_CHARS, csv.field_size_limit()))
    at = 0
    while at < len(lines):
        if '"' not in lines[at] and (line := lines[at].rstrip("\r\n")):  # several times as fast
            at += 1
            yield line.split(separator)
            continue
        is_padded = f'{separator} "' in lines[at] and separator != "\t"
        following = (lines[number] for number in range(at, len(lines)))
        reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=is_padded)
        try:
            row = next(reader)
            at += reader.line_num
        except csv.Error:
            row = _split_loosely(lines[at].rstrip("\r\n"), re.escape(separator))
            at += 1
        yield row


def _split_loosely(line: str, mark: str) -> list[str]:
    cells = re.findall(rf'(?:^|{mark})(?: *"((?:[^"]|"")*)" *(?={mark}|$)|([^{mark}]*))', line)
    return [bare or quoted.replace('""', '"') for quoted, bare in cells]
