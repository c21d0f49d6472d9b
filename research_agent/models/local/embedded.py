"""The models that run on this machine, each in a child process (`server.py`): the embedded model, and the ranker."""

import asyncio
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import httpx

from research_agent.config.providers import Provider
from research_agent.core.errors import ModelUnavailable
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.extras import install_hint
from research_agent.core.system.windows import OWN_SESSION, missing_library
from research_agent.core.text.words import shorten
from research_agent.models.endpoint import Endpoint
from research_agent.models.gateway import Gateway
from research_agent.models.local.server import ENCODER_TOKENS
from research_agent.models.model import LastingFault, ModelError, Reply, Request
from research_agent.sources.web.connections import tls_context

EMBEDDED = Provider("", more_context="Ask a shorter question, lower --evidence-tokens, or use a model server")
QUESTION_TOKENS = 128
PASSAGE_TOKENS = ENCODER_TOKENS - QUESTION_TOKENS - 16  # there are marks, and a cut text may come out a little longer


def check_runtime() -> None:
    """Raises ModelUnavailable. It comes before a download, which would be of no use."""
    if not importlib.util.find_spec("xllamacpp"):
        raise ModelUnavailable(
            "The embedded model's runtime, xllamacpp, is not installed. Name another model with --model PROVIDER:NAME, "
            f"or add the runtime, which may need a C++ compiler on this machine. {install_hint('embedded')}"
        )
    if fix := missing_library("MSVCP140.dll", "VCOMP140.dll"):
        raise ModelUnavailable(fix)


class Runtime:
    """The weights load in the background, until `url` is first read. The process ends with `stack`."""

    def __init__(self, stack: contextlib.ExitStack, weights: Path, *job: str) -> None:
        self.key, self._weights = secrets.token_hex(16), weights
        self._errors = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # -P keeps the working folder off the child's path; its own session keeps Ctrl-C for us to handle.
        command = [sys.executable, "-P", str(Path(__file__).with_name("server.py")), str(weights), *job]
        self._process: subprocess.Popen[bytes] = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, **OWN_SESSION)
        )
        stack.callback(self._process.kill)
        assert self._process.stdin
        self._process.stdin.write(f"{self.key}\n".encode())
        self._process.stdin.flush()

    @functools.cached_property
    def url(self) -> str:
        assert self._process.stdout
        for line in self._process.stdout:
            if line.startswith(b"listening "):
                return line.split()[1].decode()
        self._errors.seek(0)
        last = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelUnavailable(
            f"Cannot load the model {self._weights} ({shorten(last or f'exit status {self._process.wait()}', 200)}). "
            "If the file is damaged, delete it; else use --model PROVIDER:NAME."
        )

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator[httpx.AsyncClient]:
        headers = {"Authorization": f"Bearer {self.key}"}
        try:
            async with httpx.AsyncClient(
                base_url=self.url, headers=headers, verify=tls_context(), timeout=None, trust_env=False
            ) as client:
                yield client
        except httpx.TransportError as error:
            if isinstance(error, httpx.ConnectError) and self._process.poll() is None:
                raise LastingFault(
                    "Cannot reach the embedded model, which listens on 127.0.0.1. Allow loopback connections; "
                    "in a network namespace, run `ip link set lo up`."
                ) from None
            raise LastingFault("The embedded model's process has ended. Check that it has enough memory.") from None


class Embedded:
    """On a CPU, reading a stage's instructions takes longer than the rest of a run, so their state is kept on disk."""

    def __init__(self, stack: contextlib.ExitStack, weights: Path, cache: Path, notify: Notify) -> None:
        self._notify, self._turn, self._loaded = notify, asyncio.Lock(), ""
        stat = weights.stat()
        identity = (weights.resolve(), stat.st_size, stat.st_mtime_ns, importlib.metadata.version("xllamacpp"))
        self._prefixes = cache / "prefixes" / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        try:
            self._prefixes.mkdir(parents=True, exist_ok=True)
        except OSError:  # slower without, but no reason to stop
            self._prefixes = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._runtime = Runtime(stack, weights, "chat", str(self._prefixes))
        self._gateway = Gateway(Endpoint("embedded", f"{self._runtime.url}/v1", EMBEDDED, self._runtime.key))

    async def complete(self, request: Request) -> Reply:
        async with self._turn:
            if self._loaded != request.instructions_id:
                await self._load_instructions(request)
            return await self._gateway.complete(request)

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
                    with contextlib.suppress(PermissionError):  # on Windows, another run is reading its own copy
                        partial.replace(self._prefixes / name)
            finally:
                partial.unlink(missing_ok=True)
        self._loaded = request.instructions_id

    async def _post(self, path: str, body: dict[str, Any]) -> bool:
        async with self._runtime.client() as client:
            return (await client.post(path, json=body)).is_success


class Ranker:
    def __init__(self, stack: contextlib.ExitStack, weights: Path) -> None:
        self._runtime, self._turn = Runtime(stack, weights, "rank"), asyncio.Lock()

    async def rank(self, question: str, passages: Sequence[str]) -> list[float]:
        """A logit for each passage: above 0 if it is more likely than not to help. Raises ModelError."""
        try:
            async with self._turn:
                await asyncio.to_thread(lambda: self._runtime.url)
                async with self._runtime.client() as client:
                    query = await _fitted(client, question, QUESTION_TOKENS)
                    documents = [await _fitted(client, text, PASSAGE_TOKENS) for text in passages]
                    results = (await _post(client, "/v1/rerank", query=query, documents=documents))["results"]
        except (ModelUnavailable, httpx.HTTPStatusError) as error:
            raise ModelError(str(error)) from None
        return [round(result["relevance_score"], 2) for result in sorted(results, key=lambda result: result["index"])]


async def _fitted(client: httpx.AsyncClient, text: str, most: int) -> str:
    tokens = (await _post(client, "/tokenize", content=text, parse_special=False))["tokens"]  # "</s>" is text here
    return text if len(tokens) <= most else (await _post(client, "/detokenize", tokens=tokens[:most]))["content"]


async def _post(client: httpx.AsyncClient, path: str, **body: Any) -> Any:
    return (await client.post(path, json=body)).raise_for_status().json()
