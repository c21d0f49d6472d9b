"""The command, run as a user would."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import COMMAND, cli, lines_of, unix_only
from servers import FACT, QUESTION, Response, answering, say


def test_the_reply_goes_to_stdout_and_plain_progress_to_stderr(flags):
    done = cli(QUESTION, *flags)
    assert done.returncode == 0 and done.stdout.startswith(f"**{FACT}**") and "\x1b" not in done.stderr
    assert all(text in done.stderr for text in ("Round 1", "(to know)", "read: ", "verdict: enough", "Log: "))


def test_progress_is_coloured_at_a_terminal(flags):
    reader, terminal = pytest.importorskip("pty").openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([*COMMAND, QUESTION, *flags], stdout=subprocess.DEVNULL, stderr=terminal, env=env, check=True)
    assert b"\x1b[1mRound 1" in os.read(reader, 10_000)


def test_a_question_from_stdin_survives_an_ascii_console(flags, model):
    model.script = lambda asked: say("你好")
    done = cli("ask", "--json", *flags, stdin="\ufeff你好\r\n", PYTHONIOENCODING="ascii")
    assert [json.loads(done.stdout)[key] for key in ("question", "answer")] == ["你好", "你好"]


@pytest.mark.parametrize(
    ("script", "code", "status"),
    [(answering(fact="absent"), 3, "degraded"), (lambda _: Response("", 401), 1, "failed")],
)
def test_the_exit_status_tells_the_outcome(flags, model, script, code, status):
    model.script = script
    done = cli(QUESTION, "--json", *flags)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (code, status)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "question is empty"),
        ([], "question is empty"),
        (["x" * 4001], "4,000"),
        (["how", "tall"], "quotes"),
        (["Q", "--docs", "nowhere"], "nowhere does not exist"),
        (["Q", "--docs", "."], "no readable"),
        (["Q", "--log-dir", "/dev/null/logs"], "--log-dir"),
        (["Q", "--max-rounds", "0"], "--max-rounds cannot be '0'"),
        (["Q", "--tools", "shell"], "'shell', which is no tool"),
        (["Q", "--model", "gpt"], "needs --base-url"),
        (["Q", "--model", "local:./absent.gguf"], "neither a file"),
        (["Q", "--colour"], "--colour"),
        (["batch", "absent.jsonl", "-o", "out.jsonl"], "absent.jsonl"),
    ],
)
def test_bad_input_gets_one_line_before_any_download(arguments, cause, site):
    done = cli(*arguments, HF_ENDPOINT=site.url)
    [line] = done.stderr.splitlines()
    assert cause in line and (done.returncode, done.stdout) == (2, "") and not site.requests


@unix_only
def test_ctrl_c_ends_cleanly_and_leaves_a_whole_log(flags, model):
    verifying = threading.Event()
    model.script = lambda asked: (
        answering()(asked) if asked.role == "decide" else verifying.set() or model.closing.wait()
    )
    with subprocess.Popen([*COMMAND, QUESTION, *flags], stderr=subprocess.PIPE, text=True) as process:
        assert verifying.wait(60)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and errors.endswith("interrupted\n") and "Traceback" not in errors
    assert lines_of(next(Path("logs").glob("*.jsonl")))[-1]["type"] == "model_request"


def test_help_loads_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--max-rounds" in done.stdout and "argparse" in loaded
    assert not loaded & {"agently", "httpx", "lxml", "numpy", "pydantic", "trafilatura"}


def test_a_name_that_begins_with_a_dash_may_follow_two_dashes():
    Path("-q.txt").write_text(QUESTION)
    assert QUESTION in cli("batch", "--dry-run", "--", "-q.txt").stdout
    assert "starts with '-x'" in cli("runs", "show", "--", "-x").stderr
