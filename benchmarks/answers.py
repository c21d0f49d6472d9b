"""Scores a real model with `eval`, with tools and closed-book, on the held-out half of each question set.

    python benchmarks/answers.py DATA [--set NAME] [--count N] [--before CHECKOUT] [settings for research-agent]

`corpus.py` describes DATA. A set of unanswerable questions is run whole. The same command resumes. With --before,
another checkout and this one also take turns at the single-hop questions, each in a new process, and are timed.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from corpus import Row, Web, held_out, question_sets, web_flags, write_rows

ROOT = Path(__file__).resolve().parents[1]


def agent(checkout: Path, folder: Path, *words: object) -> Row:
    command = [sys.executable, "-m", "research_agent", *map(str, words), "--json"]
    env = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    return json.loads(done.stdout) if done.returncode in (0, 3) else sys.exit(done.stderr)


def score(name: str, rows: list[Row], folder: Path, flags: list[str]) -> None:
    questions = write_rows(folder / f"{name}.jsonl", rows)
    found = agent(ROOT, folder, "eval", questions, *flags)
    is_answerable = any(row["answers"] for row in rows)
    alone = agent(ROOT, folder, "eval", questions, "--closed-book", *flags)["right"]["count"] if is_answerable else ""
    counts = [found[mark]["count"] for mark in ("right", "wrong", "not_attempted")]
    cells = (name, len(rows), *counts, alone, f"{found['usage']['median_seconds']:.0f} s")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def race(rows: list[Row], before: Path, folder: Path, flags: list[str]) -> None:
    times: dict[Path, list[float]] = {before: [], ROOT: []}
    for row in rows:
        for checkout, seconds in times.items():
            began = time.monotonic()
            agent(checkout, folder, "ask", row["question"], "--no-cache", *flags)
            seconds.append(time.monotonic() - began)
        print(*(f"{seconds[-1]:.1f} s" for seconds in times.values()), row["question"], file=sys.stderr, flush=True)
    then, now = map(median, times.values())
    print(f"Median of {len(rows)} commands: {then:.1f} s before, {now:.1f} s now, a ratio of {now / then:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", help="score only this set (repeatable)")
    parser.add_argument("--count", type=int, help="the most questions of a set")
    parser.add_argument("--web", metavar="URL", help="a SearXNG server over the same pages; unset, one is started")
    parser.add_argument("--out", type=Path, default=Path("logs/answers"), help="for the results and logs")
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    parser.add_argument("--timed", type=int, default=20, help="how many questions of single.jsonl --before times")
    options, flags = parser.parse_known_args()
    sets, folder = question_sets(options.data), options.out.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        flags += web_flags(options.web or stack.enter_context(Web(options.data)).url)
        flags.append("--block-domain=wikipedia.org")  # or the model could ask the real one, with search_wikipedia
        print("| Set | Questions | Right | Wrong | No answer | Right, closed-book | Median time |\n|" + "---|" * 7)
        for name in options.set or sets:
            rows = sets[name]
            score(name, held_out(rows)[: options.count] if rows[0]["answers"] else rows, folder, flags)
        if options.before:
            race(held_out(sets["single"])[: options.timed], options.before.resolve(), folder, flags)


if __name__ == "__main__":
    main()
