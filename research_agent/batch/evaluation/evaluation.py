"""Runs a batch whose answers are known and scores it, or compares the scores of several."""

import contextlib
import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from research_agent.batch.batch import Batch
from research_agent.batch.evaluation import scoring
from research_agent.batch.evaluation.files import Notes, Setup, entry_line, grades_path
from research_agent.batch.evaluation.grader import Grader
from research_agent.batch.evaluation.scoring import RULE, Graded, accepted_answers, graded
from research_agent.batch.evaluation.summary import Figures, comparison, spending, summary
from research_agent.batch.input.questions import Questions
from research_agent.batch.input.reading import from_records
from research_agent.batch.input.table import cell_text
from research_agent.batch.merge.table_file import TABLE_SUFFIXES
from research_agent.batch.row_result import RowResult
from research_agent.batch.stored import Results
from research_agent.config.settings import FIELDS, Settings, local_weights
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.files import replacing
from research_agent.core.system.threads import run_blocking
from research_agent.core.text.words import one_line
from research_agent.models.configured import check_model, open_model

RESEARCH_ONLY = (
    "verifier_model", "search", "docs", "tools", "tools_from", "mcp_servers", "read_dir", "allow_tool", "ask_tool",
    "tool_limit", "fields", "depth",
)  # fmt: skip


def without_tools(settings: Settings) -> Settings:
    """A run that has no tool and needs no source is asked from memory."""
    unset: dict[str, Any] = {key: FIELDS[key].default for key in RESEARCH_ONLY}
    origins = {key: where for key, where in settings.origins.items() if key != "price"}  # it may name the verifier
    names = filter(None, (settings.model, settings.fallback_model, settings.judge))
    base_url = settings.base_url if None in map(local_weights, names) else None  # it may serve only the verifier
    return dataclasses.replace(
        settings, **unset, deny_tool=("*",), require_sources=False, origins=origins, base_url=base_url
    )


def hidden_answer_columns(questions: Questions, wanted: Sequence[str], output: Path, settings: Settings) -> list[str]:
    """The columns of accepted answers. Raises SetupError if there is none, or if the model could see them."""
    try:
        columns = scoring.answer_columns(questions.table, wanted)
    except SetupError as error:
        raise SetupError(f"{Path(questions.origin).name or 'The input'}: {error}") from None
    for name in columns:
        if all(one_line(cell_text(row.cells.get(name))) == one_line(row.question) for row in questions.rows):
            raise SetupError(f"The column {name!r} cannot hold both. Name two with --column and --answer-column.")
    for folder in (*settings.docs, *settings.read_dir):
        for path in (Path(questions.origin or output), output):
            if path.resolve().is_relative_to(Path(folder).resolve()):
                raise SetupError(f"{path} holds the answers, and the model could read it in {folder}. Keep it outside.")
    return columns


class Evaluation:
    def __init__(self, batch: Batch, columns: list[str], closed_book: bool, settings: Settings, notify: Notify) -> None:
        """Raises SetupError, before any request."""
        self._batch, self._settings, self._notify = batch, settings, notify
        results = batch.output.results
        self._notes, self._path = Notes(results.path), grades_path(results.path)
        before = self._notes.setup or _guessed_setup(results.everything())
        if (results.lines or batch.output.ledger.logs) and before.closed_book != closed_book:
            made, fix = ("with", "Add") if before.closed_book else ("without", "Leave out")
            raise SetupError(f"{results.path} was made {made} --closed-book. {fix} that, or name another file with -o.")
        if settings.judge and batch.jobs:
            check_model(settings.judge, settings)
        models = before.models if any(line.status != "failed" for line in results.lines.values()) else []
        if models and settings.model not in models and (batch.jobs or "model" in settings.origins):
            kept = f"The answers in {results.path} are those of {', '.join(models)}, and are kept."
            notify(Notice(f"{kept} To score {settings.model} alone, name another file with -o."))
        models = list(dict.fromkeys([*models, settings.model] if batch.jobs else models))
        self._setup = Setup(closed_book=closed_book, models=models, answer_columns=columns, judge=settings.judge)
        if self._setup != self._notes.setup:
            self._notes.add(self._setup)

    def score(self) -> Figures:
        """Asks the grader for what it has not graded, writes each question's grade, and gives the report."""
        grader, grades = self._settings.judge, self._grades()
        if grader and (ungraded := [each for each in grades if each.grade == "ungraded"]):
            self._batch.release()  # or two embedded models would be in memory
            with contextlib.ExitStack() as stack:
                model = open_model(grader, self._settings, self._notify, stack)
                shared_budget = self._batch.new_budget(self._settings)
                run_blocking(Grader(model, self._settings, shared_budget, self._notes, self._notify).grade(ungraded))
            grades = self._grades()
        with replacing(self._path) as draft:
            draft.write_bytes(b"".join(map(entry_line, grades)))
        asked = [request for request in self._notes.requests if request.judge == grader]
        return {
            "results": str(self._batch.output.results.path),
            "grades": str(self._path),
            **self._setup.model_dump(),
            "rule": RULE,
            **summary(grades),
            "judge_usage": {"requests": len(asked), **spending(asked)} if grader else None,
        }

    def _grades(self) -> list[Graded]:
        rows, setup, marks = self._batch.rows, self._setup, self._notes.marks
        results = {result.row: result for result in self._batch.output.results.read(rows)}
        accepted = {row.number: accepted_answers(row.cells, setup.answer_columns) for row in rows}
        return [
            graded(r.number, r.question, accepted[r.number], results.get(r.number), setup.judge, marks) for r in rows
        ]


def _guessed_setup(results: Iterable[RowResult]) -> Setup:
    """Of results that `batch` wrote, or that were moved without their notes."""
    statuses = {result.status for result in results} - {"failed"}
    return Setup(closed_book=statuses == {"direct"}, models=[], answer_columns=[], judge=None)


def compare(paths: Sequence[Path], wanted: Sequence[str]) -> Figures:
    """A grader's marks count only if it graded both. Raises SetupError."""
    sides = [_opened(path, wanted) for path in paths]
    graders = {setup.judge for _, setup, _ in sides}
    grader = graders.pop() if len(graders) == 1 else None

    def grades(rows: list[RowResult], setup: Setup, notes: Notes) -> list[Graded]:
        columns, marks = setup.answer_columns, notes.marks
        return [graded(r.row, r.question, accepted_answers(r.input, columns), r, grader, marks) for r in rows]

    figures = comparison(grades(*sides[0]), grades(*sides[1]))
    if not figures["paired"]:
        raise SetupError(f"{paths[0]} and {paths[1]} have no scored question in common. Run both on the same file.")
    for side, path, (_, setup, _) in zip("ab", paths, sides, strict=True):
        figures[side] = {"results": str(path), **setup.model_dump(), **figures[side]}
    return {"judge": grader, "rule": RULE, **figures}


def _opened(path: Path, wanted: Sequence[str]) -> tuple[list[RowResult], Setup, Notes]:
    stored = Path(f"{path}.jsonl") if path.suffix.lower() in TABLE_SUFFIXES else path
    rows: list[RowResult] = []
    with contextlib.suppress(SetupError, OSError):
        rows = list(Results(stored).everything())
    if not rows:
        raise SetupError(f"{path} cannot be read as results. Name the file that `eval` printed after Results.")
    notes = Notes(stored)
    setup = notes.setup or _guessed_setup(rows)
    try:
        columns = (not wanted and setup.answer_columns) or scoring.answer_columns(
            from_records([row.input for row in rows], lambda _: False), wanted
        )
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from None
    return rows, setup.model_copy(update={"answer_columns": columns}), notes
