"""A model that runs on this machine, in a child process, behind the same gateway as any other."""

import asyncio
import contextlib
import hashlib
import importlib.metadata
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx

from research_agent.core.errors import ModelUnavailable
from research_agent.core.notices import Notice, Notify
from research_agent.core.providers import Provider
from research_agent.core.text import shorten
from research_agent.models.endpoint import Endpoint
from research_agent.models.gateway import Gateway
from research_agent.models.model import LastingFault, Reply, Request
from research_agent.web.tls import tls_context

EMBEDDED = Provider("", more_context="Ask a shorter question, lower --evidence-tokens, or use a model server")


class Embedded:
    """On a CPU, reading a stage's instructions takes longer than the rest of a run, so their state is kept on disk."""

    def __init__(self, weights: Path, cache: Path, notify: Notify) -> None:
        self._notify, self._key, self._turn = notify, secrets.token_hex(16), asyncio.Lock()
        self._loaded = ""
        stat = weights.stat()
        identity = (weights.resolve(), stat.st_size, stat.st_mtime_ns, importlib.metadata.version("xllamacpp"))
        self._prefixes = cache / "prefixes" / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        with contextlib.ExitStack() as stack:
            try:
                self._prefixes.mkdir(parents=True, exist_ok=True)
            except OSError:  # slower without, but no reason to stop
                self._prefixes = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._url = self._start(weights, stack)
            self._gateway = Gateway(Endpoint("embedded", f"{self._url}/v1", EMBEDDED, self._key))
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

    async def complete(self, request: Request) -> Reply:
        async with self._turn:
            if self._loaded != request.instructions_id:
                try:
                    await self._load_instructions(request)
                except httpx.TransportError:
                    raise LastingFault(
                        "The embedded model's process has ended. Check that it has enough memory."
                    ) from None
            return await self._gateway.complete(request)

    def _start(self, weights: Path, stack: contextlib.ExitStack) -> str:
        errors = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # -P keeps the working folder off the child's path; its own session keeps Ctrl-C for us to handle.
        command = [sys.executable, "-P", str(Path(__file__).with_name("server.py")), str(weights), str(self._prefixes)]
        process = stack.enter_context(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            )
        )
        stack.callback(process.kill)
        assert process.stdin
        assert process.stdout
        process.stdin.write(f"{self._key}\n".encode())
        process.stdin.flush()
        for line in process.stdout:
            if line.startswith(b"listening "):
                return line.split()[1].decode()
        errors.seek(0)
        last = errors.read().decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {process.wait()}"
        raise ModelUnavailable(
            f"Cannot load the model {weights} ({shorten(last, 200)}). "
            "If the file is damaged, delete it; else use --model PROVIDER:NAME."
        )

    async def _load_instructions(self, request: Request) -> None:
        name, self._loaded = f"{request.instructions_id}.bin", ""
        if not (self._prefixes / name).is_file() or not await self._post("/slots/0?action=restore", {"filename": name}):
            self._notify(Notice("The model is reading its instructions. This happens once for each kind of request."))
            # With an empty prompt, so that no question or page text is stored.
            messages = [*request.instructions, {"role": "user", "content": ""}]
            await self._post("/v1/chat/completions", {"messages": messages, "max_tokens": 1})
            partial = self._prefixes / f"{secrets.token_hex(8)}.partial"
            try:
                if await self._post("/slots/0?action=save", {"filename": partial.name}):
                    partial.replace(self._prefixes / name)
            finally:
                partial.unlink(missing_ok=True)
        self._loaded = request.instructions_id

    async def _post(self, path: str, body: dict[str, Any]) -> bool:
        async with httpx.AsyncClient(verify=tls_context(), timeout=None, trust_env=False) as client:
            response = await client.post(self._url + path, json=body, headers={"Authorization": f"Bearer {self._key}"})
        return response.is_success
