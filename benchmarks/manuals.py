"""Asks a real model the model-labelled questions about manuals, each as a whole `ask --docs` command.

    python benchmarks/manuals.py MANUALS [--set first] [--half tune] [--before CHECKOUT] [settings for research-agent]

MANUALS holds a folder for each manual, and benchmarks/README.md has the commands that make them. The first set of
questions is on git, python, apache and debian-zh. The second is tuned on borg, cups, valgrind and aptitude, and
tested on ffmpeg, mutt, postfix, sqlite and aptitude.

Answers are graded by the rule of `eval`, and printed so that they can be read. With --before, another checkout takes
a turn at every second question. Run `research-agent index` on each manual first, and ask each checkout one question,
so that no time includes a download or a first index.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from statistics import median

from answers import ROOT, agent
from corpus import Row

from research_agent.batch.evaluation.scoring import mark

SETS = {"first": "manuals.jsonl", "second": "manuals-second.jsonl"}


def ask(checkout: Path, row: Row, manuals: Path, folder: Path, flags: list[str]) -> Row:
    began = time.monotonic()
    result = agent(checkout, folder, "ask", row["question"], "--docs", manuals / row["manual"], *flags)
    seconds, answer = time.monotonic() - began, result["answer"]
    grade = mark(answer, row["answers"]) if answer else "not_attempted"
    print(f"{checkout.name:8} {row['id']:13} {seconds:4.0f} s  {grade:14} {answer!r} {row['answers'][:2]}", flush=True)
    return {**row, "mark": grade, "seconds": seconds}


def summary(name: str, asked: list[Row]) -> None:
    marks = Counter(row["mark"] for row in asked if row["answers"])
    traps = [row["mark"] != "not_attempted" for row in asked if not row["answers"]]
    print(
        f"{name}: {marks['right']} right, {marks['wrong']} wrong and {marks['not_attempted']} with no answer; "
        f"{sum(traps)} of {len(traps)} unanswerable ones answered; median {median(r['seconds'] for r in asked):.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--set", choices=SETS, default="second")
    parser.add_argument("--half", choices=("tune", "test"), default="test")
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    parser.add_argument("--out", type=Path, default=Path("logs/manuals"), help="for the logs")
    options, flags = parser.parse_known_args()
    options.out.mkdir(parents=True, exist_ok=True)
    rows = map(json.loads, (Path(__file__).with_name("data") / SETS[options.set]).read_bytes().splitlines())
    where, now, before = (options.manuals.resolve(), options.out, flags), list[Row](), list[Row]()
    for number, row in enumerate(row for row in rows if row["half"] == options.half):
        now.append(ask(ROOT, row, *where))
        if options.before and number % 2 == 0:
            before.append(ask(options.before.resolve(), row, *where))
    for kind in sorted({row["kind"] for row in now}):
        summary(kind, [row for row in now if row["kind"] == kind])
    summary("Now", now)
    if before:
        summary("Now, every second question", now[::2])
        summary("Before, every second question", before)


if __name__ == "__main__":
    main()
