"""A batch's files: what they say is left to do, and keeping them from overwriting anything of the user's."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from research_agent.batch.columns import table_rows
from research_agent.batch.input.questions import Questions
from research_agent.batch.ledger import Ledger, ledger_path
from research_agent.batch.results import Results
from research_agent.batch.writing import TABLE_SUFFIXES, write_table
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.notices import Notice, Notify
from research_agent.system.files import private_opener, replacing

MAX_TRIAL_ROWS = 20  # so few results are a trial, which a changed template or field may replace


def results_path(output: Path, questions: Questions) -> Path:
    """The output itself, or the JSONL beside a table. Raises SetupError for a name that cannot be used."""
    suffix = output.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", *TABLE_SUFFIXES):
        raise SetupError(f"The name {output} does not tell the format. End it in .jsonl, .csv, .tsv or .xlsx.")
    results = Path(f"{output}.jsonl") if suffix in TABLE_SUFFIXES else output
    for path in filter(os.path.exists, (output, results)):
        if questions.origin and os.path.exists(questions.origin) and os.path.samefile(path, questions.origin):
            raise SetupError(f"{path} is the input, which is never overwritten. Name another file with -o.")
        if not path.is_file():
            raise SetupError(f"{path} already exists, and is not a file. Name another with -o.")
    if os.path.exists(output) and output.stat().st_size and not os.path.exists(results):
        raise SetupError(f"{output} already exists. Name another file with -o, or delete it.")
    return results


class Output:
    """Open for one runner at a time."""

    def __init__(self, path: Path, questions: Questions, fields: Sequence[FieldSpec], notify: Notify) -> None:
        self.path, self._questions, self._fields, self._notify = path, questions, fields, notify
        self.rows = {row.key: row for row in questions.rows}
        try:
            self._open(results_path(path, questions))
        except OSError as error:
            raise SetupError(f"Cannot write {path}: {error.strerror}. Name another file with -o.") from None

    def close(self) -> None:
        self.ledger.close()

    def finish(self) -> None:
        """Puts the results in order, and writes the table."""
        with contextlib.suppress(PermissionError):  # open in another program; its last line for a row still counts
            self.results.rewrite(self._questions.rows)
        if self.path == self.results.path:
            return
        try:
            self._keep_edits()
            self._write(self.path)
        except PermissionError:
            self._write(other := _unused(self.path, "new"))
            self._notify(Notice(f"{self.path} is open in another program, so the table is in {other}."))

    def _open(self, results: Path) -> None:
        real = Path(os.path.realpath(results))
        if not ledger_path(real).exists():
            Results(results)  # so that nothing is left beside a file that is refused
        results.parent.mkdir(parents=True, exist_ok=True)
        self.ledger = Ledger(real)
        try:
            if not results.exists():
                self.ledger.clear()
            self.results = Results(results)
            self._match()
        except BaseException:
            self.close()
            raise

    def _match(self) -> None:
        rows, lines = self._questions.rows, self.results.lines
        gone = len(lines) - sum(row.key in lines for row in rows)
        is_same_input = self._questions.origin and self.ledger.origin == self._questions.origin
        if gone and gone == len(lines) and not (is_same_input and gone <= MAX_TRIAL_ROWS):
            raise SetupError(
                f"{self.results.path} holds the results of other questions, or of another --template or --field. "
                "Give the options that it was begun with, or name another file with -o."
            )
        if gone:
            self._notify(Notice(f"{gone:,} earlier results match no row now, and are kept in {self._set_aside()}."))
        self.results.rewrite(rows)
        self.ledger.note(input=self._questions.origin)

    def _set_aside(self) -> Path:
        kept = _unused(self.results.path, "earlier")
        with self.results.path.open("rb") as file, open(kept, "xb", opener=private_opener) as copy:
            for line in (line for key, line in self.results.lines.items() if key not in self.rows):
                file.seek(line.offset)
                copy.write(file.readline().rstrip() + b"\n")
        return kept

    def _keep_edits(self) -> None:
        if self.path.exists() and self.path.stat().st_size and _digest(self.path) not in self.ledger.tables:
            self.path.rename(kept := _unused(self.path, "edited"))
            self._notify(Notice(f"{self.path} was changed since the batch wrote it. That version is now {kept}."))

    def _write(self, path: Path) -> None:
        rows = table_rows(self._questions, self._fields, self.results.read(self._questions.rows))
        with replacing(path) as draft:
            write_table(draft, self.path.suffix.lower(), rows, self._questions.table.separator)
            self.ledger.note(table=_digest(draft))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _unused(path: Path, label: str) -> Path:
    names = (path.with_stem(f"{path.stem}.{label}-{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
