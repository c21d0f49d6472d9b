"""The tool that asks one question of each file. It only names the files; the run gives each a task."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import ASK_EACH, ToolCard
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import one_line
from research_agent.sources.files.docs import Docs, matching
from research_agent.tools.tool import Args, BuiltIn, Plan

MAX_QUESTION_CHARS = 1000


class EachArgs(Args):
    question: str = Field(min_length=1, max_length=MAX_QUESTION_CHARS)
    files: str | None = Field(default=None, max_length=MAX_QUESTION_CHARS)


@dataclass(frozen=True)
class AskEach(BuiltIn):
    docs: Docs
    max_files: int
    name: str = ASK_EACH
    card = ToolCard(
        hint='{"question": "about one file"} (optional: files, a pattern such as 2024/*.pdf)',
        description="asks each of the user's files alone; for a question about every file, or what a file lacks",
        parameters=EachArgs.parameters(),
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        asked = EachArgs.model_validate(args)
        if len(task.files) == 1:
            raise CallFailed("not_allowed", "this question is about one file; search or read it")
        every = task.files or self.docs.listing(scans=False)
        if not (files := matching(every, [asked.files or "*"])):
            raise CallFailed("invalid_args", "files: no file matches it; leave it out, or search to see their names")

        async def run() -> Success:
            return Success(files=files)

        identity = {"question": one_line(asked.question).casefold(), "files": [each.url for each in files]}
        readable = [each for each in files if each.url]
        if len(readable) <= self.max_files:
            return Plan(identity, run)
        cost = f"Asking each of {len(readable):,} files (--max-files is {self.max_files:,})"
        return Plan(identity, run, needs_yes=True, cost=(cost, sum(each.tokens for each in readable)))
