"""Makes a question of each row, from its column or a template; or of each file of a folder."""

import contextlib
import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from research_agent.batch.input.reading import STDIN, asks, from_records, read_table
from research_agent.batch.input.table import IS_TOTAL, Shown, Table, cell_text, folded, plain, unformatted, with_repeats
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.outcomes import CallFailed
from research_agent.core.text.amounts import read_amount
from research_agent.core.text.questions import checked_question
from research_agent.core.text.words import one_line, printable, without_passwords
from research_agent.documents.tables import totals
from research_agent.sources.files.folder import OWN_OUTPUT, Folder, file_url
from research_agent.sources.files.screening import is_own_output

Source = str | os.PathLike[str] | Iterable[Any]
Wording = Callable[[dict[str, Any]], str]  # a row's question, from its cells
USUAL_NAMES = frozenset(
    """question,questions,query,queries,prompt,prompts,problem,question text,research question,frage,fragen,pregunta,
    preguntas,pergunta,domanda,vraag,вопрос,问题,問題,提问,質問,질문""".replace("\n    ", "").split(",")
)
LESSER_NAMES = frozenset({"q", "input", "text", "task", "topic", "instruction"})  # only where no usual name stands
GAP_NOTE = "Some questions have a gap, where a cell of the template is empty."
ASKING_SHARE = 0.8
_SLOT = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
COLUMN = "file"
ONLY_FIELDS = "What does this document say on these points?"
MAX_LINE_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Row:
    number: int  # from 1, counting questions
    key: str  # of its content, so that it is known again wherever it has moved
    question: str
    cells: dict[str, Any]
    file: str = ""  # in a batch of a folder, the only one that it may read


@dataclass(frozen=True, slots=True)
class Skipped:
    key: str
    problem: str
    is_fault: bool  # it has a question, which cannot be asked
    cells: dict[str, Any]


@dataclass(frozen=True)
class Questions:
    origin: str
    table: Table
    entries: list[Row | Skipped]
    rows: list[Row]
    fields: tuple[FieldSpec, ...]
    wording: Wording

    @property
    def skipped(self) -> list[Skipped]:
        return [entry for entry in self.entries if isinstance(entry, Skipped)]


def row_key(question: str, repeat: int = 0) -> str:
    content = json.dumps([one_line(question), [], repeat])  # stored keys were made from this very form
    return hashlib.sha256(content.encode()).hexdigest()[:20]


def read_questions(
    source: Source,
    fields: Sequence[FieldSpec] = (),
    column: str | None = None,
    template: str | None = None,
    sheet: str | None = None,
) -> Questions:
    if column is not None and template is not None:
        raise SetupError("Give --column or --template, not both.")
    wanted = [column] if column is not None else _slots(template) if template is not None else []
    is_header = (frozenset(map(folded, wanted)) or USUAL_NAMES).intersection  # a parser process takes no lambda
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = "The rows" if path is None else "The input" if path == STDIN else str(path)
    try:
        table = read_table(path, is_header, sheet) if path else from_records(source, is_header)  # type: ignore[arg-type]
        if not table.records:
            raise SetupError("It holds no questions.")
        entries = _entries(table, wording := _wording(table, wanted, template))
        if not (rows := [entry for entry in entries if isinstance(entry, Row)]):
            raise SetupError(f"No row can be asked. {next(e.problem for e in entries if isinstance(e, Skipped))}")
    except SetupError as error:
        raise SetupError(f"{name}: {error}") from None
    except CallFailed as failure:
        fix = "Delete the rows and columns that you do not need, or split it."
        raise SetupError(f"{name}: It cannot be read: {failure.detail}. {fix}") from None
    origin = os.path.realpath(path) if path and path != STDIN else ""
    return Questions(origin, table, entries, rows, tuple(fields), wording)


def _slots(template: str) -> list[str]:
    if not (names := [slot[1] for slot in _SLOT.finditer(template) if slot[1] is not None]):
        raise SetupError('--template names no column. Put one in braces, as in "Who founded {Company}?"')
    return names


def _wording(table: Table, wanted: list[str], template: str | None) -> Wording:
    columns = {name: table.column(name) for name in wanted}
    if template is None:
        column = next(iter(columns.values()), None) or _question_column(table)
        return lambda cells: "" if isinstance(cells.get(column), dict | list) else cell_text(cells.get(column))

    def filled(cells: dict[str, Any]) -> str:
        texts = {name: one_line(cell_text(cells.get(column))) for name, column in columns.items()}
        # The brackets around an empty cell go with it, but without the first cell there is nothing to ask about.
        kept = re.sub(r" ?[(（]\{([^{}]*)\}[)）]", lambda slot: slot[0] if texts[slot[1]] else "", template)
        if not any(texts.values()) or not all(texts[name] for name in _SLOT.findall(kept)[:1] if name):
            return ""
        if not all(texts[name] for name in _SLOT.findall(kept) if name) and GAP_NOTE not in table.notes:
            table.notes.append(GAP_NOTE)
        return _SLOT.sub(lambda slot: slot[0][0] if slot[1] is None else texts[slot[1]], kept)

    return filled


def _question_column(table: Table) -> str:
    usual = [name for name, written in zip(table.names, table.header, strict=True) if folded(written) in USUAL_NAMES]
    usual = [name for name in usual if not all(cell_text(r.get(name)).strip().isdecimal() for r in table.records)]
    if len(usual) == 1:
        return usual[0]
    asking = [name for name in table.names if _mostly_asks([record.get(name) for record in table.records])]
    likely = usual or asking or [name for name in table.names if folded(name) in LESSER_NAMES]
    if len(likely) != 1:
        cause = f"{' and '.join(map(repr, likely[:5]))} could each hold" if likely else "No column is named as holding"
        raise SetupError(f"{cause} the questions. {table.listing} Name one with --column, or use --template.")
    table.notes.append(f"Took the questions from the column {likely[0]!r}. --column names another.")
    return likely[0]


def _mostly_asks(cells: list[Any]) -> bool:
    filled = [cell for cell in cells if cell_text(cell).strip()]
    return bool(filled) and sum(map(asks, filled)) >= ASKING_SHARE * len(filled)


def _entries(table: Table, wording: Wording) -> list[Row | Skipped]:
    entries: list[Row | Skipped] = []
    unasked, count = dict.fromkeys(_total_rows(table), IS_TOTAL) | table.unasked, 0
    names = (_name(_values(given) if table.is_keyed_by_value else given, wording) for given in table.records)
    for at, (given, (name, repeat)) in enumerate(zip(table.records, with_repeats(names), strict=True)):
        key, text, cells = row_key(name, repeat), wording(given), _without_passwords(given)
        if at in unasked or not one_line(text):
            entries.append(Skipped(key, unasked.get(at, "The cell that its question needs is empty."), False, cells))
            continue
        try:
            entries.append(Row(count + 1, key, checked_question(text), cells))
            count += 1
        except SetupError as error:
            entries.append(Skipped(key, str(error), True, cells))
    return entries


def _name(cells: dict[str, Any], wording: Wording) -> str:
    """What stored results know a row by: its question, with any password, or else its cells."""
    return one_line(printable(wording(cells))) or json.dumps(_without_passwords(cells))


def _values(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: unformatted(cell.value) if isinstance(cell, Shown) else cell for name, cell in cells.items()}


def _without_passwords(cells: dict[str, Any]) -> dict[str, Any]:
    """The cells are copied into the results."""
    changed = {
        name: kept
        for name, cell in cells.items()
        if isinstance(cell, str) and (kept := without_passwords(cell)) != cell
    }
    return cells | changed if changed else cells


def read_input(
    source: Source,
    output: str | os.PathLike[str] | None,
    settings: Settings,
    column: str | None,
    template: str | None,
    sheet: str | None,
) -> tuple[Questions, Settings]:
    """The rows of a table or of a folder, and the settings under which they run. Raises SetupError."""
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(source):
        return read_questions(source, settings.fields, column, template, sheet), settings
    if column is not None or sheet is not None or not (template or settings.fields):
        raise SetupError(f"{source} is a folder. Ask of each file with --field or --template, not --column or --sheet.")
    if settings.queue:
        raise SetupError(f"A queue's workers cannot read your folder {source}. Leave out --queue to run it here.")
    folder, question = Folder(Path(source)), checked_question(template or ONLY_FIELDS)
    own = {os.path.realpath(f"{output}{end}") for end in ("", ".jsonl") if output}
    rows: list[Row] = []
    for path, version in sorted(_versions(folder, own)):
        name = plain(path.relative_to(folder.root).as_posix())
        key = row_key(json.dumps([question, name, version]))  # so a changed file is a new row
        rows.append(Row(len(rows) + 1, key, question, {COLUMN: name}, str(path)))
    if not rows:
        raise SetupError(f"{source} holds only this program's own output. Name the folder of your documents.")
    table = Table([COLUMN], [COLUMN], [row.cells for row in rows])
    questions = Questions(str(folder.root), table, list(rows), rows, settings.fields, lambda _: question)
    return questions, dataclasses.replace(settings, docs=(folder.root,), read_dir=(), search=())


def _versions(folder: Folder, own: set[str]) -> Iterator[tuple[Path, str]]:
    """Each document that this program did not write, with a digest of its bytes, or with why it is not read."""
    for name, left_out in folder.entries():
        if name in own or _is_log_or_results(path := Path(name)):
            continue
        try:
            yield path, left_out.problem if left_out else hashlib.sha256(folder.read(file_url(path))[0]).hexdigest()
        except CallFailed as failure:
            if failure.detail != OWN_OUTPUT:
                yield path, failure.reason


def _is_log_or_results(path: Path) -> bool:
    if path.suffix.lower() in (".jsonl", ".ndjson") and path.is_file() and not path.is_symlink():
        with contextlib.suppress(OSError), path.open("rb") as file:
            return is_own_output(file.readline(MAX_LINE_BYTES).decode(errors="replace"))
    return False


def _total_rows(table: Table) -> list[int]:
    """By either decimal mark. The first row is always asked."""
    names = list(dict.fromkeys(name for record in table.records for name in record))
    readings = (([_reading(record.get(name), mark) for name in names] for record in table.records) for mark in ".,")
    return sorted({at for rows in readings for at in totals.total_rows(rows, len(names)) if at})


def _reading(cell: Any, decimal_mark: str) -> str | float | None:
    value = cell.value if isinstance(cell, Shown) else cell
    if isinstance(value, int | float):
        return value
    amount = read_amount(value) if isinstance(value, str) else None
    return float(amount.value(decimal_mark)) if amount and amount.is_figure else cell_text(cell).strip(" -–—") or None
