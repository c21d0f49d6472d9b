"""The public names, and how they behave inside someone else's program."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading

import pytest
from conftest import ROOT, lines_of
from servers import FACT, QUESTION, answering

import research_agent
from research_agent import Result, SetupError, research, research_async, research_events


def test_the_public_names():
    names = """Agent Backend BatchStopped CheckResult Event Hit Model ModelError ModelProfile Options Query Reply
    Request Result RowResult SetupError Tokens check research research_async research_batch research_events
    tool""".split()
    assert research_agent.__all__ == names and [getattr(research_agent, name).__name__ for name in names] == names


def test_both_forms_work_inside_a_running_loop(wiring):
    async def notebook_cell():
        return research(QUESTION, **wiring), await research_async(QUESTION, **wiring)

    assert [(type(result), result.status) for result in asyncio.run(notebook_cell())] == [(Result, "answered")] * 2


def test_the_stream_is_the_log(wiring):
    async def collect():
        return [event async for event in research_events(QUESTION, **wiring)]

    events = asyncio.run(collect())
    assert [event.model_dump(mode="json") for event in events] == lines_of(events[-1].result.log)


def test_closing_the_stream_ends_the_run(wiring, model):
    model.script = lambda asked: answering()(asked) if asked.role == "decide" else model.closing.wait()

    async def leave_early():
        async with contextlib.aclosing(research_events(QUESTION, **wiring)) as events:
            async for event in events:
                if event.type == "decision":
                    break
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert asyncio.run(leave_early()) == set()


def test_a_mistake_raises_setup_error(wiring):
    threads = threading.active_count()
    with pytest.raises(SetupError, match="max_round is not a setting"):
        research(QUESTION, max_round=2, **wiring)
    assert threading.active_count() == threads


def test_logging_and_warnings_are_left_alone(wiring):
    program = f"""
import logging, warnings
logging.basicConfig(filename="mine.log", filemode="w")
def state():
    return logging.root.handlers[:], logging.root.level, logging.getLoggerClass(), warnings.filters[:]
before = state()
from research_agent import *
assert state() == before, "changed by the import"
research({QUESTION!r}, **{wiring!r})
assert state()[:3] == before[:3], "changed by a run"
logging.warning("still open")
print(open("mine.log").read(), end="")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("WARNING:root:still open\n", "")


def test_the_example_runs(wiring):
    env = os.environ | {f"RESEARCH_AGENT_{name.upper()}": value for name, value in wiring.items()}
    example = ROOT / "examples/watch_a_run.py"
    done = subprocess.run([sys.executable, example, QUESTION], capture_output=True, text=True, env=env)
    assert f"answered {FACT}\n  {FACT} (http" in done.stdout
