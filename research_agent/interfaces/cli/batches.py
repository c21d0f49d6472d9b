"""`research-agent batch` and `eval`: the commands that research each row of a file."""

import argparse
import contextlib
import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from research_agent.batch.batch import Batch, announce_reading
from research_agent.batch.evaluation.evaluation import Evaluation, compare, hidden_answer_columns, without_tools
from research_agent.batch.evaluation.summary import comparison_lines, score_lines
from research_agent.batch.input.questions import COLUMN, Questions, read_input, read_questions
from research_agent.batch.migration import adopt_old_rows
from research_agent.batch.output import results_path
from research_agent.batch.planning import Choice, choice_of, jobs_left, most_dollars, now_text
from research_agent.batch.row_result import RowResult
from research_agent.batch.stored import Results, keep_spellings
from research_agent.config.settings import Settings
from research_agent.core.errors import BatchStopped, CostCapReached, SetupError
from research_agent.core.result import Result
from research_agent.core.system.threads import run_blocking
from research_agent.core.text.words import one_line, shorten
from research_agent.interfaces.cli.terminal import show_json, tools_print_to_stderr, with_chosen_model
from research_agent.output.render.progress import Progress, Tally
from research_agent.output.render.wording import dollars_text

SHOWN_QUESTIONS = 5


def run_batch(options: argparse.Namespace, settings: Settings) -> int:
    if not options.output and not options.dry_run:
        raise SetupError("Name the output with -o, as in -o results.xlsx.")
    if (options.detach or options.cancel) and not settings.queue:
        raise SetupError("--detach and --cancel need --queue.")
    progress = Progress(sys.stderr)
    questions, settings = read_input(
        options.file, options.output, settings, options.column, options.template, options.sheet
    )
    choice = _chosen_rows(questions, options, progress)
    if options.dry_run:
        _preview(questions, choice, options, settings)
        return 0
    with contextlib.ExitStack() as stack:
        batch = Batch(questions, options.output, choice, settings, progress.notice, stack)
        if settings.queue and (batch.jobs or batch.output.ledger.is_queued):
            batch.prepare(settings, "cancel" if options.cancel else "detach" if options.detach else "watch")
        elif batch.jobs:
            batch.prepare(with_chosen_model(settings, progress.notice))
        status = _run_rows(batch, questions, progress)
        return 0 if options.detach or options.cancel else status


def run_eval(options: argparse.Namespace, settings: Settings) -> int:
    if bool(options.file) == bool(options.compare):
        raise SetupError("Name either a file of questions and answers, or two files of results after --compare.")
    if options.compare and (options.judge or options.closed_book or options.output or options.limit):
        raise SetupError("--compare only reads results. Give --judge, --closed-book, --limit and -o to `eval FILE`.")
    if not options.compare:
        return _evaluate(options, settings)
    both = compare(options.compare, options.answer_column)
    _show_figures(both, comparison_lines(both), settings)
    return 0


def _evaluate(options: argparse.Namespace, settings: Settings) -> int:
    progress = Progress(sys.stderr)
    settings = without_tools(settings) if options.closed_book else settings
    questions = read_questions(options.file, settings.fields, options.column, None, options.sheet)
    name = options.file.stem if questions.origin else "stdin"
    options.output = options.output or Path(f"{name}.{'closed-book' if options.closed_book else 'results'}.jsonl")
    columns = hidden_answer_columns(questions, options.answer_column, options.output, settings)
    choice = _chosen_rows(questions, options, progress)
    if options.dry_run:
        _preview(questions, choice, options, settings)
        return 0
    with tools_print_to_stderr(), contextlib.ExitStack() as stack:
        batch = Batch(questions, options.output, choice, settings, progress.notice, stack)
        if batch.jobs and not settings.queue:
            settings = with_chosen_model(settings, progress.notice)
        evaluation = Evaluation(batch, columns, options.closed_book, settings, progress.notice)
        if batch.jobs:
            batch.prepare(settings)
        _run_rows(batch, questions, progress)
        score = evaluation.score() | {"skipped": len(questions.skipped)}
    _show_figures(score, score_lines(score), settings)
    return 1 if score["failed"] or score["pending"] or score["ungraded"] else 0


def _chosen_rows(questions: Questions, options: argparse.Namespace, progress: Progress) -> Choice:
    count = len(questions.rows)
    choice = choice_of(count, options.limit, options.retry, options.redo, options.refresh, options.new_settings)
    announce_reading(questions, progress.notice)
    return choice


def _show_figures(figures: dict[str, Any], lines: Iterable[str], settings: Settings) -> None:
    print(json.dumps(figures, indent=2, ensure_ascii=False) if settings.json else "\n".join(lines), flush=True)


def _run_rows(batch: Batch, questions: Questions, progress: Progress) -> int:
    left = {job.row.key for job in batch.jobs}
    finished = {row.number: batch.status(row) for row in batch.rows if row.key not in left}
    if finished:
        path = one_line(str(batch.output.results.path))
        progress.line(f"{len(finished):,} of {len(batch.rows):,} rows are done, in {path}.")
    tally, stop = Tally(progress, finished, len(batch.rows)), None

    def report(result: RowResult, run: Result | None) -> None:
        usage = run.usage if run else result.usage.model_copy(update={"input_tokens": 0, "output_tokens": 0})
        shown = result.model_copy(update={"usage": usage, "warnings": run.warnings if run else []})
        if batch.rows[0].file:
            said = result.stop_detail or ("" if result.fields else result.answer)
            shown = shown.model_copy(update={"answer": "; ".join(filter(None, [*result.input.values(), said]))})
        tally.add(result.row, result.standing, shown, batch.shared_budget.spent)

    try:
        tally.draw(batch.shared_budget.spent)
        run_blocking(batch.run(report))
    except BatchStopped as stopped:
        stop = stopped
    finally:
        counts = Counter(map(batch.status, batch.rows)) + Counter(skipped=len(questions.skipped))
        progress.status("")
        progress.line(one_line(f"{tally.summary(counts, batch.shared_budget.spent)}. Results: {batch.output.path}"))
    for line in batch.changes():
        progress.line(line)
    if stop:
        progress.line(f"research-agent: The batch stopped. {one_line(str(stop))} The same command carries on.")
    is_capped = isinstance(stop, CostCapReached)
    if counts["failed"] or ((stop or counts["pending"]) and not is_capped):
        return 1
    return 3 if is_capped or counts["degraded"] or any(entry.is_fault for entry in questions.skipped) else 0


def _preview(questions: Questions, choice: Choice, options: argparse.Namespace, settings: Settings) -> None:
    results = Results(results_path(options.output, questions)) if options.output else None
    if results:
        adopt_old_rows(questions, results, None, settings.log_dir)
        keep_spellings(questions, results)
    jobs = jobs_left(questions.rows, questions.fields, results.lines if results else {}, {}, choice, (), now_text())
    rows = [job.row for job in jobs]
    dollars, tokens = most_dollars(len(rows), settings), len(rows) * settings.max_tokens
    if settings.json:
        listed = [{"row": row.number, "question": row.question, "input": row.cells} for row in rows]
        show_json({"rows": listed, "most_tokens": tokens, "most_cost_usd": dollars})
        return
    for row in rows[:SHOWN_QUESTIONS]:
        print(f"{row.number}. {shorten(row.cells[COLUMN] if row.file else row.question, 300)}")
    for spec in settings.fields:
        print(f"Field: {spec}")
    cost = "its price is unknown; --price gives it" if dollars is None else f"at most {dollars_text(dollars)}"
    print(f"{len(rows):,} of {len(questions.rows):,} rows to do: at most {tokens:,} tokens, and {cost}.", flush=True)
