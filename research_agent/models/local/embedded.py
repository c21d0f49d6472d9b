"""A model that runs on this machine, in a child process, behind the same gateway as any other."""

import asyncio
import contextlib
import hashlib
import importlib.metadata
import secrets
import tempfile
from pathlib import Path
from typing import Any

from research_agent.config.providers import Provider
from research_agent.core.notices import Notice, Notify
from research_agent.models.endpoint import Endpoint
from research_agent.models.gateway import Gateway
from research_agent.models.local.runtime import Runtime
from research_agent.models.model import Reply, Request

EMBEDDED = Provider("", more_context="Ask a shorter question, lower --evidence-tokens, or use a model server")


class Embedded:
    """On a CPU, reading a stage's instructions takes longer than the rest of a run, so their state is kept on disk."""

    def __init__(self, weights: Path, cache: Path, notify: Notify) -> None:
        self._notify, self._turn, self._loaded = notify, asyncio.Lock(), ""
        stat = weights.stat()
        identity = (weights.resolve(), stat.st_size, stat.st_mtime_ns, importlib.metadata.version("xllamacpp"))
        self._prefixes = cache / "prefixes" / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        with contextlib.ExitStack() as stack:
            try:
                self._prefixes.mkdir(parents=True, exist_ok=True)
            except OSError:  # slower without, but no reason to stop
                self._prefixes = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._runtime = Runtime(stack, weights, "chat", str(self._prefixes))
            self._gateway = Gateway(Endpoint("embedded", f"{self._runtime.url}/v1", EMBEDDED, self._runtime.key))
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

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
                    partial.replace(self._prefixes / name)
            finally:
                partial.unlink(missing_ok=True)
        self._loaded = request.instructions_id

    async def _post(self, path: str, body: dict[str, Any]) -> bool:
        async with self._runtime.client() as client:
            return (await client.post(path, json=body)).is_success
