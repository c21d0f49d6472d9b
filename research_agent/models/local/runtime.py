"""Starts `server.py` on some weights, and talks to it."""

import contextlib
import functools
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import httpx

from research_agent.core.errors import ModelUnavailable
from research_agent.core.text.words import shorten
from research_agent.models.model import LastingFault
from research_agent.sources.web.tls import tls_context


class Runtime:
    """The weights load in the background, until `url` is first read. The process ends with `stack`."""

    def __init__(self, stack: contextlib.ExitStack, weights: Path, *job: str) -> None:
        self.key, self._weights = secrets.token_hex(16), weights
        self._errors = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # -P keeps the working folder off the child's path; its own session keeps Ctrl-C for us to handle.
        command = [sys.executable, "-P", str(Path(__file__).with_name("server.py")), str(weights), *job]
        self._process = stack.enter_context(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, start_new_session=True
            )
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
