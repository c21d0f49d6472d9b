"""One task's requests to the encoders. Each is logged; if one is absent or fails, the run goes on without it."""

import dataclasses
import json
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from research_agent.core import events
from research_agent.models.local.encoders import Encoders, Span
from research_agent.models.local.weights import RANKER, READER
from research_agent.models.model import ModelError

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Skimmer:
    encoders: Encoders
    task: str
    emit: Callable[[events.Event], None]

    async def rank(self, question: str, passages: Sequence[str]) -> list[float] | None:
        ranker = self.encoders.ranker
        return await self._logged("rank", RANKER, ranker.rank, question, passages) if ranker else None

    async def read(self, question: str, passages: Sequence[str]) -> Span | None:
        reader = self.encoders.reader
        return await self._logged("read", READER, reader.read, question, passages) if reader else None

    async def _logged(
        self,
        role: events.Role,
        model: str,
        work: Callable[[str, Sequence[str]], Awaitable[T]],
        question: str,
        passages: Sequence[str],
    ) -> T | None:
        asked = json.dumps({"question": question, "passages": passages}, ensure_ascii=False)
        self.emit(
            events.ModelRequest(
                task=self.task, role=role, model=f"local:{model}", instructions_id=role, prompt=asked, max_tokens=0
            )
        )
        try:
            found = await work(question, passages)
        except ModelError as error:
            self.emit(events.ModelReply(task=self.task, role=role, error=str(error)))
            return None
        text = json.dumps(found, ensure_ascii=False, default=dataclasses.asdict)
        self.emit(events.ModelReply(task=self.task, role=role, text=text, cost_usd=0.0))
        return found
