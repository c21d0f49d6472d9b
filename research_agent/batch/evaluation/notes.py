"""A hidden file beside the results, with what they cannot say: how they were made and scored, and a judge's marks."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from research_agent.batch.evaluation.scoring import Mark
from research_agent.core.errors import SetupError
from research_agent.core.sources import Data
from research_agent.core.system.files import sidecar_opener

EVAL_VERSION = 1


class Setup(Data):
    closed_book: bool
    models: list[str]
    answer_columns: list[str]
    judge: str | None


class GraderRequest(Data):
    judge: str
    key: str
    mark: Mark | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0


def case_key(judge: str, question: str, accepted: Sequence[str], answer: str) -> str:
    return hashlib.sha256(json.dumps([judge, question, sorted(accepted), answer]).encode()).hexdigest()[:20]


class Notes:
    """Written only under the batch's lock."""

    def __init__(self, results: Path) -> None:
        self._path = results.resolve().with_name(f".{results.resolve().name}.eval")
        self.setup: Setup | None = None
        self.requests: list[GraderRequest] = []
        self.marks: dict[str, Mark] = {}  # by case
        stored = self._path.read_bytes() if self._path.exists() else b""
        self._is_torn = stored[-1:] not in (b"", b"\n")
        for line in stored.splitlines():
            with contextlib.suppress(ValueError, TypeError, LookupError):  # torn
                if (entry := json.loads(line))["v"] > EVAL_VERSION:
                    raise SetupError(f"A later version scored {results}. Upgrade research-agent to read it.")
                self._apply((GraderRequest if "key" in entry else Setup).model_validate(entry))

    def add(self, entry: Setup | GraderRequest) -> None:
        with open(self._path, "ab", opener=sidecar_opener) as file:
            file.write(
                (b"\n" if self._is_torn else b"") + json.dumps({"v": EVAL_VERSION, **dict(entry)}).encode() + b"\n"
            )
        self._is_torn = False
        self._apply(entry)

    def _apply(self, entry: Setup | GraderRequest) -> None:
        if isinstance(entry, Setup):
            self.setup = entry
            return
        self.requests.append(entry)
        if entry.mark:
            self.marks[entry.key] = entry.mark
