"""Merges new results into a table of 10,000 rows and one of 100,000, both sorted and edited, and compares their CPU.

python benchmarks/merge_scale.py [csv|xlsx [SMALL LARGE]]
"""

import contextlib
import csv
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import openpyxl

from research_agent.batch.input.questions import read_questions
from research_agent.batch.merge.workbook import write_sheet
from research_agent.batch.output import Output
from research_agent.batch.planning import Choice
from research_agent.batch.row_result import ANSWER, Backing, RowResult
from research_agent.batch.stored import encoded
from research_agent.config.loading import load
from research_agent.core.result import Citation, FieldValue, Usage

MOST_RATIO = 12
SETTINGS = load({"fields": ["founded:int"]})
USAGE = Usage(rounds=1, model_requests=2, tool_calls=2, input_tokens=900, output_tokens=90, seconds=1)


def result(row, year):
    cited = [Citation(url=f"https://example.org/{row.number}", title="", quote=f"It was founded in {year}.")]
    backing = Backing(run_id=f"run-{row.number}", log="", model="m", support="one_site", checked="2026-01-01")
    return RowResult(
        question=row.question,
        status="answered",
        stop_reason="verified",
        answer=str(year),
        claims=[],
        missing=[],
        failures=[],
        reply="",
        usage=USAGE,
        log="",
        run_id=backing.run_id,
        fields={"founded": FieldValue(value=year, status="found", citations=cited)},
        backing={ANSWER: backing, "founded": backing.model_copy(update={"field": SETTINGS.fields[0]})},
        row=row.number,
        input=row.cells,
    )


def update(table, questions, changed_every):
    """Stores results with a new year in some rows, and gives the CPU seconds of bringing the table up to date."""
    with open(f"{table}.jsonl", "wb") as file:
        for row in questions.rows:
            year = 1900 if row.number % changed_every else 1950
            file.write(encoded(row, result(row, year).model_dump(mode="json")))
    began = time.process_time()
    with contextlib.ExitStack() as stack:
        Output(table, questions, Choice(), SETTINGS, lambda _: None, stack).finish()
    return time.process_time() - began


def read(table):
    if table.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(table, read_only=True).worksheets[-1].values]
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write(table, rows):
    if table.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        write_sheet(book.create_sheet("Results"), rows[0], rows[1:], [])
        book.save(table)
        return
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)


def measure(suffix, count):
    with tempfile.TemporaryDirectory() as folder:
        table, firms = Path(folder, f"out.{suffix}"), [{"Firm": f"Firm {number}"} for number in range(1, count + 1)]
        questions = read_questions(firms, SETTINGS.fields, template="When was {Firm} founded?")
        update(table, questions, count + 1)
        header, *rows = read(table)
        founded = header.index("founded")
        for row in rows[19::20]:
            row[founded] = 1800
        random.Random(1).shuffle(rows)
        write(table, [[*header, "Notes"], *([*row, "seen"] for row in rows)])
        order = [row[0] for row in rows]
        del rows
        seconds = update(table, questions, 10)
        years = {row[0]: (int(row[founded]), row[len(header)]) for row in read(table)[1:]}
    numbers = ((firm, int(firm.split()[1])) for firm in order)
    if list(years.items()) != [(firm, (1900 if n % 10 else 1950 if n % 20 else 1800, "seen")) for firm, n in numbers]:
        sys.exit("an edit, a result or the order was lost")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} rows of {suffix}: {seconds:.1f} s of CPU, {peak:.0f} MB")
    return seconds


def main(suffix="csv", small=10_000, large=100_000):
    small, large = int(small), int(large)
    seconds = measure(suffix, small)
    ratio, most = measure(suffix, large) / seconds, MOST_RATIO * large / small / 10
    print(f"nothing lost; CPU ratio {ratio:.1f}, and at most {most:g} is allowed")
    sys.exit(ratio > most)


if __name__ == "__main__":
    main(*sys.argv[1:])
