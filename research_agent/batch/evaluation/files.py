"""The files that an evaluation keeps beside its results: its notes and its grades."""

import contextlib
import json
from pathlib import Path

from research_agent.batch.evaluation.scoring import GraderRequest, Mark
from research_agent.core.errors import SetupError
from research_agent.core.sources import Data
from research_agent.core.system.files import sidecar_opener

EVAL_VERSION = 1


class Setup(Data):
    closed_book: bool
    models: list[str]
    answer_columns: list[str]
    judge: str | None


class Notes:
    """A hidden file: how the results were made and scored, and a grader's marks. Written under the batch's lock."""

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
            file.write((b"\n" if self._is_torn else b"") + entry_line(entry))
        self._is_torn = False
        self._apply(entry)

    def _apply(self, entry: Setup | GraderRequest) -> None:
        if isinstance(entry, Setup):
            self.setup = entry
            return
        self.requests.append(entry)
        if entry.mark:
            self.marks[entry.key] = entry.mark


def grades_path(results: Path) -> Path:
    """Raises SetupError if a file of the user's is there."""
    path, opening = results.with_suffix(".grades.jsonl"), b'{"v": %d, "row": ' % EVAL_VERSION
    if path.exists() and not opening.startswith(path.read_bytes()[: len(opening)]):
        raise SetupError(f"{path} already exists, and holds no grades. Move it, or name another file with -o.")
    return path


def entry_line(entry: Data) -> bytes:
    text = json.dumps({"v": EVAL_VERSION, **entry.model_dump()}, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")  # which writes half of a character as JSON does
