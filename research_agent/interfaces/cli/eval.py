"""`research-agent eval FILE`."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.interfaces.cli.batch import add_row_options, preview, run_rows
from research_agent.interfaces.cli.options import Parser, settings_from, tools_print_to_stderr, with_chosen_model


def _parser() -> Parser:
    parser = Parser(
        "%(prog)s eval FILE [options] [settings]\n       %(prog)s eval --compare A B",
        "Asks each question of a file, and scores the answers. The same command resumes, or only scores again.",
    )
    parser.epilog = "Exit status: 0 scored, 1 rows are failed, ungraded or not yet run, 2 wrong usage, 130 interrupted."
    add = parser.add_argument
    add("file", type=Path, nargs="?", metavar="FILE", help="questions and answers: CSV, TSV, xlsx, JSON or JSONL")
    add("-o", "--output", type=Path, metavar="OUT", help="unset, NAME.results.jsonl or NAME.closed-book.jsonl here")
    add("--answer-column", action="append", default=[], metavar="NAME", help="unset, found by its usual names")
    add("--closed-book", action="store_true", help="ask the model alone, with no tools")
    add("--judge", metavar="MODEL", help="the model that grades, named as for --model; unset, a rule does")
    add("--compare", type=Path, nargs=2, metavar=("A", "B"), help="two files of results, question by question")
    add_row_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    if bool(options.file) == bool(options.compare):
        raise SetupError("Name either a file of questions and answers, or two files of results after --compare.")
    if options.compare and (options.judge or options.closed_book or options.output or options.limit):
        raise SetupError("--compare only reads results. Give --judge, --closed-book, --limit and -o to `eval FILE`.")
    settings = settings_from(options)
    if not options.compare:
        return _evaluate(options, settings)

    from research_agent.batch.evaluation.evaluation import compare
    from research_agent.batch.evaluation.report import comparison_lines

    both = compare(options.compare, options.answer_column)
    _show(both, comparison_lines(both), settings)
    return 0


def _evaluate(options: argparse.Namespace, settings: Settings) -> int:
    from research_agent.batch.batch import Batch, announce_reading
    from research_agent.batch.evaluation.evaluation import Evaluation, hidden_answer_columns, without_tools
    from research_agent.batch.evaluation.report import score_lines
    from research_agent.batch.input.questions import read_questions
    from research_agent.batch.planning import choice_of
    from research_agent.output.render.progress import Progress

    progress = Progress(sys.stderr)
    settings = without_tools(settings) if options.closed_book else settings
    questions = read_questions(options.file, settings.fields, options.column, None, options.sheet)
    name = options.file.stem if questions.origin else "stdin"
    options.output = options.output or Path(f"{name}.{'closed-book' if options.closed_book else 'results'}.jsonl")
    columns = hidden_answer_columns(questions, options.answer_column, options.output, settings)
    choice = choice_of(
        len(questions.rows), options.limit, options.retry, options.redo, new_settings=options.new_settings
    )
    announce_reading(questions, progress.notice)
    if options.dry_run:
        preview(questions, choice, options, settings)
        return 0
    with (
        tools_print_to_stderr(),
        contextlib.closing(Batch(questions, options.output, choice, settings, progress.notice)) as batch,
    ):
        if batch.jobs and not settings.queue:
            settings = with_chosen_model(settings, progress.notice)
        evaluation = Evaluation(batch, columns, options.closed_book, settings, progress.notice)
        if batch.jobs:
            batch.prepare(settings)
        run_rows(batch, questions, progress)
        score = evaluation.score() | {"skipped": len(questions.entries) - len(questions.rows)}
    _show(score, score_lines(score), settings)
    return 1 if score["failed"] or score["pending"] or score["ungraded"] else 0


def _show(figures: dict[str, Any], lines: Iterable[str], settings: Settings) -> None:
    print(json.dumps(figures, indent=2, ensure_ascii=False) if settings.json else "\n".join(lines), flush=True)
