"""A small real model, downloaded from the hub and converted. It is too weak to judge answers by: this is plumbing."""

import asyncio
import contextlib
import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from conftest import cli, lines_of, until
from servers import FACT, QUESTION

from research_agent.models.local.embedded import Embedded, Runtime
from research_agent.models.local.weights import obtain
from research_agent.models.model import Request
from research_agent.researching.strategies.replies import TEXT, object_schema
from research_agent.researching.strategies.small.examples import taught


@pytest.fixture(scope="module")
def weights(pytestconfig):
    return obtain("HuggingFaceTB/SmolLM2-135M-Instruct", pytestconfig.cache.mkdir("model"), lambda notice: None)


def test_the_converted_model_makes_sense_and_keeps_its_instructions(weights, home):
    instructions = taught("Name the capital.", ("Italy", {"capital": "Rome"}), ("Spain", {"capital": "Madrid"}))
    request = Request(instructions, "France", object_schema(capital=TEXT), 20)

    def ask_afresh():
        notices = []
        with contextlib.ExitStack() as stack:
            model = Embedded(stack, weights, home / "cache", notices.append)
            return json.loads(asyncio.run(model.complete(request)).text)["capital"], len(notices)

    assert [ask_afresh(), ask_afresh()] == [("Paris", 1), ("Paris", 0)]
    [saved] = home.glob("cache/prefixes/*/*")
    saved.write_bytes(saved.read_bytes()[:1000])
    assert ask_afresh() == ("Paris", 1)


def test_its_process_ends_by_itself_when_the_parent_has_gone(weights, home):
    with contextlib.ExitStack() as stack:
        runtime = Runtime(stack, weights, "chat", str(home))
        assert runtime.url
        runtime._process.stdin.close()
        until(lambda: runtime._process.poll() is not None)


def test_a_question_about_files_is_answered_with_its_quote(weights):
    Path("docs").mkdir()
    Path("docs/ostrel.txt").write_text(FACT)
    flags = ["--model", f"local:{weights}", "--docs", "docs", "--no-entailment"]  # a judge this tiny refuses all
    result = json.loads(cli(QUESTION, "--json", *flags).stdout)
    assert "640" in result["answer"] and result["usage"]["output_tokens"] > 0
    assert [citation["quote"] for claim in result["claims"] for citation in claim["citations"]] == [FACT]


@pytest.fixture(scope="module")
def llama_server(weights):
    """llama.cpp's own server."""
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server on PATH")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [
        "llama-server",
        "-m",
        weights,
        "--port",
        str(port),
        "--ctx-size",
        "4096",
        "--n-predict",
        "150",
        "--jinja",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server, contextlib.ExitStack() as stack:
        stack.callback(server.kill)
        while server.poll() is None:
            with contextlib.suppress(httpx.HTTPError):
                httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).raise_for_status()
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("protocol", ["json", "native", "react"])
def test_llama_server_takes_each_protocol(ask, llama_server, protocol):
    result = ask(model="llamacpp:smol", base_url=llama_server, protocol=protocol, max_rounds=1, max_tokens=1600)
    first = next(line for line in lines_of(result.log) if line["type"] == "model_reply")
    assert "error" not in first and first["input_tokens"] > 100 and (first["text"] or first["calls"])
    assert result.usage.input_tokens + result.usage.output_tokens <= 1600 and not result.warnings
