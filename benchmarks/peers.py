"""Runs this agent, smolagents and LangChain's create_agent on one scripted job, and prints their costs and ratios.

python benchmarks/peers.py [FOLDER] [--only NAME]

Linux only. FOLDER keeps a virtual environment for each peer; ours runs from this interpreter.

The job is two searches, four pages with 60 KB of prose each and the fact 85% of the way down one, then the answer.
The model and the web are on loopback and take 0.3 s a reply, robots.txt included. The model says the fact only if
its prompt holds it. After a warm-up, each contestant answers one question three times, in turns (the median is
shown), then 50 at once. Each run is a new process, and its figures include start-up.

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
from peer_job.contestants import OURS, PEERS, arguments, interpreter, version
from peer_job.job import Job, make_jobs
from peer_job.meter import Cost, measure
from peer_job.scripted import UNKNOWN, Model, Web

REPEATS, AT_ONCE = 3, 50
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
    cost = measure([python, *words], folder, env | QUIET | {"HOME": str(home)})
    check(name, jobs, output.read_text(), web, model)
    return Run(cost, len(model.tokens), sum(model.tokens), len(model.informed))


def check(name: str, jobs: list[Job], output: str, web: Web, model: Model) -> None:
    rows = [json.loads(text) for text in ([output] if len(jobs) == 1 else output.splitlines())]
    answers = {row["question"]: row["answer"] for row in rows}
    for job in jobs:
        # smolagents' stock reader keeps the first 40,000 characters of a page, which end before the fact.
        expected = UNKNOWN if name == "smolagents" and job not in model.informed else job.answer
        if answers.get(job.question) != expected:
            sys.exit(f"{name} answered {job.question!r} with {answers.get(job.question)!r}, not {expected!r}")
        if (reads := [web.requests[path] for path in job.paths]) != [1] * len(reads):
            sys.exit(f"{name} did not read each page of {job.question!r} once: {reads}")
    if web.requests["/search"] != 2 * len(jobs):
        sys.exit(f"{name} made {web.requests['/search']} searches for {len(jobs)} questions")
    if failures := [failure for row in rows for failure in row.get("failures", ())]:
        sys.exit(f"{name} had calls that failed: {failures[:3]}")


def figures(singles: list[Run], many: Run) -> dict[str, float]:
    return {
        "One question: model requests": median(each.requests for each in singles),
        "One question: prompt tokens": median(each.tokens for each in singles),
        "One question: wall ms": 1000 * median(each.cost.wall for each in singles),
        "One question: CPU ms": 1000 * median(each.cost.cpu for each in singles),
        "One question: peak PSS, MB": median(each.cost.pss for each in singles),
        f"{AT_ONCE} at once: prompts that held the fact": many.informed,
        f"{AT_ONCE} at once: wall ms": 1000 * many.cost.wall,
        f"{AT_ONCE} at once: CPU ms a question": 1000 * many.cost.cpu / AT_ONCE,
        f"{AT_ONCE} at once: peak PSS, MB": many.cost.pss,
        f"{AT_ONCE} at once: peak RSS, MB": many.cost.rss,
    }


def report(columns: dict[str, dict[str, float]], pythons: dict[str, str]) -> None:
    labels = list(next(iter(columns.values())))
    print("| |", " | ".join(f"{name} {version(name, pythons[name])}" for name in columns), "|")
    print("|---|" + "--:|" * len(columns))
    for label in labels:
        print(f"| {label} |", " | ".join(f"{column[label]:,.0f}" for column in columns.values()), "|")
    if OURS not in columns or not (peers := [name for name in columns if name != OURS]):
        return
    print("\nOurs as a share of each peer's; the larger share is the one against the best peer.\n")
    for label in labels:
        if "requests" not in label and "fact" not in label:
            shares = (f"{columns[OURS][label] / columns[name][label]:.3f} of {name}" for name in peers)
            print(f"- {label}: {', '.join(shares)}")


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
        many = in_turn(jobs)
    report({name: figures([each[name] for each in singles], many[name]) for name in pythons}, pythons)


if __name__ == "__main__":
    main()
