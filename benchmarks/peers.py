"""Runs this agent, smolagents and LangChain's create_agent on one scripted job, and prints their costs and ratios.

python benchmarks/peers.py [FOLDER] [--only NAME]

Linux only. FOLDER keeps a virtual environment for each peer; ours is this checkout, in this interpreter.

The job is two searches, four pages with 60 KB of prose each and the fact 85% of the way down one, then the answer.
The model and the web are on loopback and take 0.3 s a reply, robots.txt included. The model says the fact only if
its prompt holds it. After a warm-up, the contestants take turns: three times with one question, then three times with
50 at once. Medians are shown. Each run is a new process, and its figures include start-up.

A prompt token is four characters of the messages' text, or of tool calls, tool schemas and response schemas as
compact JSON. CPU is user and system time of the whole process tree. Memory is the peak of the tree's sum, sampled
ten times a second: PSS divides a shared page among its users, other programs included; RSS counts it for each.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from peer_job.contestants import OURS, PEERS, arguments, interpreter, title
from peer_job.job import Job, make_jobs
from peer_job.meter import Cost, measure
from peer_job.scripted import UNKNOWN, Model, Web

ROOT, REPEATS, AT_ONCE = Path(__file__).resolve().parents[1], 3, 50
QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "LANGSMITH_TRACING": "false"}


class Run(NamedTuple):
    cost: Cost
    requests: int
    tokens: int
    informed: int


def run(name: str, python: str, jobs: list[Job], web: Web, model: Model, home: Path) -> Run:
    for record in (web.requests, model.tokens, model.informed):
        record.clear()
    folder = Path(tempfile.mkdtemp(dir=home))
    words, output = arguments(name, jobs, web, model, folder)
    # The user's keys, proxies and settings stay out.
    env = {key: os.environ[key] for key in ("PATH", "LANG", "LD_LIBRARY_PATH") if key in os.environ}
    env |= {"PYTHONPATH": str(ROOT)} if name == OURS else {}
    cost = measure([python, *words], folder, env | QUIET | {"HOME": str(home)})
    check(name, jobs, output.read_text(), web, model)
    return Run(cost, len(model.tokens), sum(model.tokens), len(model.informed))


def check(name: str, jobs: list[Job], output: str, web: Web, model: Model) -> None:
    rows = [json.loads(text) for text in ([output] if len(jobs) == 1 else output.splitlines())]
    answers = {row["question"]: row["answer"] for row in rows}
    for job in jobs:
        # smolagents' stock reader keeps the first 40,000 characters of a page, which end before the fact.
        expected = UNKNOWN if name.startswith("smolagents") and job not in model.informed else job.answer
        if answers.get(job.question) != expected:
            sys.exit(f"{name} answered {job.question!r} with {answers.get(job.question)!r}, not {expected!r}")
        if (reads := [web.requests[path] for path in job.paths]) != [1] * len(reads):
            sys.exit(f"{name} did not read each page of {job.question!r} once: {reads}")
    if web.requests["/search"] != 2 * len(jobs):
        sys.exit(f"{name} made {web.requests['/search']} searches for {len(jobs)} questions")
    if failures := [failure for row in rows for failure in row.get("failures", ())]:
        sys.exit(f"{name} had calls that failed: {failures[:3]}")


def figures(one: Run, many: Run) -> dict[str, float]:
    return {
        "One question: model requests": one.requests,
        "One question: prompt tokens": one.tokens,
        "One question: wall ms": 1000 * one.cost.wall,
        "One question: CPU ms": 1000 * one.cost.cpu,
        "One question: peak PSS, MB": one.cost.pss,
        f"{AT_ONCE} at once: questions whose fact reached the model": many.informed,
        f"{AT_ONCE} at once: wall ms": 1000 * many.cost.wall,
        f"{AT_ONCE} at once: CPU ms a question": 1000 * many.cost.cpu / AT_ONCE,
        f"{AT_ONCE} at once: peak PSS, MB": many.cost.pss,
        f"{AT_ONCE} at once: peak RSS, MB": many.cost.rss,
    }


def medians(repeats: list[dict[str, float]]) -> dict[str, float]:
    return {label: median(each[label] for each in repeats) for label in repeats[0]}


def print_table(corner: str, columns: dict[str, dict[str, float]], form: str) -> None:
    print(f"| {corner} |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    for label in next(iter(columns.values())):
        print(f"| {label} |", " | ".join(format(column[label], form) for column in columns.values()), "|")
    print()


def report(columns: dict[str, dict[str, float]], pythons: dict[str, str]) -> None:
    print_table("", {title(name, pythons[name]): column for name, column in columns.items()}, ",.0f")
    if (ours := columns.pop(OURS, None)) and columns:
        costs = [label for label in ours if "requests" not in label and "fact" not in label]
        shares = {name: {label: ours[label] / peer[label] for label in costs} for name, peer in columns.items()}
        print_table("Ours divided by the peer's", shares, ".3f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(tempfile.gettempdir(), "peer-envs"))
    parser.add_argument("--only", action="append", choices=[OURS, *PEERS], help="run only this one (repeatable)")
    options = parser.parse_args()
    pythons = {name: interpreter(name, options.folder.absolute()) for name in options.only or [OURS, *PEERS]}
    jobs = make_jobs(AT_ONCE)
    with Web(jobs) as web, Model(jobs, web) as model, tempfile.TemporaryDirectory() as home:

        def in_turn(asked: list[Job]) -> dict[str, Run]:
            return {name: run(name, python, asked, web, model, Path(home)) for name, python in pythons.items()}

        _warm_up, *singles = (in_turn([job]) for job in jobs[: 1 + REPEATS])
        repeats = [(one, in_turn(jobs)) for one in singles]
    report({name: medians([figures(one[name], many[name]) for one, many in repeats]) for name in pythons}, pythons)


if __name__ == "__main__":
    main()
