"""Asks a real model the model-labelled questions of data/manuals.jsonl, each as a whole `ask --docs` command.

    python benchmarks/manuals.py MANUALS [--half tune] [--before CHECKOUT] [settings for research-agent]

MANUALS holds copies of these folders of Debian 12's packages (docs/benchmark-data.md has the commands):

    git        /usr/share/doc/git-doc                      git-doc
    python     /usr/share/doc/python3.11/html              python3.11-doc
    apache     /usr/share/doc/apache2-doc/manual/en        apache2-doc
    debian-zh  /usr/share/debian-reference/*.zh-cn.html    debian-reference-zh-cn

Answers are graded by the rule of `eval`, and printed so that they can be read. With --before, another checkout takes
a turn at every second question. Ask each checkout one question about each manual first, so that no time includes a
download or a first index.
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
    parser.add_argument("--half", choices=("tune", "test"), default="test")
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    parser.add_argument("--out", type=Path, default=Path("logs/manuals"), help="for the logs")
    options, flags = parser.parse_known_args()
    options.out.mkdir(parents=True, exist_ok=True)
    rows = map(json.loads, (Path(__file__).with_name("data") / "manuals.jsonl").read_bytes().splitlines())
    where, now, before = (options.manuals.resolve(), options.out, flags), list[Row](), list[Row]()
    for number, row in enumerate(row for row in rows if row["half"] == options.half):
        now.append(ask(ROOT, row, *where))
        if options.before and number % 2 == 0:
            before.append(ask(options.before.resolve(), row, *where))
    summary("Now", now)
    if before:
        summary("Now, every second question", now[::2])
        summary("Before, every second question", before)


if __name__ == "__main__":
    main()
