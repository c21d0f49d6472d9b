"""What passes through the queue for one row."""

import base64
import zlib
from pathlib import Path
from typing import Self

from pydantic import Field

from research_agent.core.result import Result
from research_agent.core.sources import Data

MAX_LOG_BYTES = 500 * 2**20


class Order(Data):
    batch: str
    row: int
    question: str


class Delivery(Data):
    """A result with its log; or why there is none."""

    result: Result | None = None
    log: str = Field(default="", repr=False)  # compressed, in base64
    parked: str = ""

    @classmethod
    def of(cls, result: Result, log: Path) -> Self:
        packed = base64.b64encode(zlib.compress(log.read_bytes(), 1)).decode() if log.is_file() else ""
        return cls(result=result, log=packed)

    def log_bytes(self) -> bytes:
        return zlib.decompressobj().decompress(base64.b64decode(self.log), MAX_LOG_BYTES)


class Halt(Data):
    """Why a batch's rows are not being done."""

    message: str
    is_cap: bool = False
