"""Brings what an earlier release logged up to date, as it is read. Nothing else knows how releases differ.

It works on plain JSON, so that listing runs stays quick, and it leaves a current line as it is.
"""

import itertools
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from research_agent.core.outcomes import reason_of_an_answer
from research_agent.core.text.words import one_line
from research_agent.core.version import FORMAT_VERSION

Json = dict[str, Any]
FIRST_RELEASE = "0.1.0"


class LaterFormat(ValueError):
    """A line is in a format that only a later release can read."""


def current_result(result: Json) -> Json:
    """Up to 0.2.0, every answer stopped as `verified`, and a check that did not pass as `no_progress`."""
    if result.get("stop_reason") == "verified":
        return result | {"stop_reason": reason_of_an_answer(bool(result.get("unjudged")), bool(result.get("partial")))}
    if result.get("stop_reason") == "no_progress" and "statements" in result:
        return result | {"stop_reason": "not_passed"}
    return result


def needs_every_line(first: Json, path: str) -> bool:
    """Whether a log's last line cannot be brought up to date from its first alone."""
    return first["version"] == FIRST_RELEASE and bool(first.get("is_deep") or b'"resumed"' in Path(path).read_bytes())


class Migration:
    """Of one log, whose lines it is given in their order. Each resume may have been made by another release."""

    def __init__(self) -> None:
        self._config: Json = {}  # the line that names the release and the settings now in force
        self._lines: list[Json] = []  # those of the first release
        self._judge_was_off = False

    def current(self, line: Json) -> Json:
        """It may change `line` itself."""
        if line.get("v", FORMAT_VERSION) > FORMAT_VERSION:
            raise LaterFormat(f"format version {line['v']}")
        if line["type"] in ("run_started", "resumed"):
            self._config = line
        if self._config.get("version") == FIRST_RELEASE:
            self._from_first_release(line)
            self._lines.append(line)
        if line["type"] == "tool_result" and self._config.get("version", "").startswith("0.2."):
            _mark_unread(line)
        if line["type"] == "run_finished":
            line["result"] = current_result(line["result"])
        return line

    def _from_first_release(self, line: Json) -> None:
        if line is self._config:
            if "entailment" not in line["limits"]:  # it was off by default, which nobody chose
                line["limits"]["entailment"], line["not_inherited"] = False, ["entailment"]
            self._judge_was_off |= not line["limits"]["entailment"]
        if line.get("role") == "read":  # a small reader stood in for the verifier
            line["role"] = "verify"
        if folders := [path for key in ("docs", "read_dir") for path in self._config.get("setup", {}).get(key, ())]:
            _add_paths(line, folders)
        if line["type"] == "run_finished":
            result = line["result"]
            has_values = any(field["citations"] for field in result.get("fields", {}).values())
            result["unjudged"] = self._judge_was_off and bool(result["claims"] or has_values)
            if "report" in result and result["status"] == "answered":
                result["partial"] = self._has_unfinished_tasks()

    def _has_unfinished_tasks(self) -> bool:
        from research_agent.core.events import event_of
        from research_agent.core.findings import unfinished_tasks
        from research_agent.core.folding import fold

        return bool(unfinished_tasks(fold(map(event_of, self._lines))))


def _mark_unread(call: Json) -> None:
    """0.2.0 told of a part that it could not read only in a note, which after a search may be about any file."""
    for source, note in itertools.product(call["result"].get("sources", ()), call["result"].get("unread", ())):
        if call["action_id"] != "search_web" or note.startswith(f"Part of {source.get('path')} was"):
            source["has_unread"] = True


def _add_paths(node: Any, folders: list[str]) -> None:
    """Gives each source and citation of a file its `path`, from the name of its folder on."""
    if isinstance(node, list):
        for each in node:
            _add_paths(each, folders)
    elif isinstance(node, dict) and "sentences" in node and "origin" in node:
        node.setdefault("path", _path(node["origin"], folders))
    elif isinstance(node, dict) and "quote" in node and "url" in node:
        node.setdefault("path", _path(node["url"], folders))
    elif isinstance(node, dict):
        _add_paths([value for key, value in node.items() if key != "args"], folders)


def _path(url: str, folders: list[str]) -> str:
    if (parts := urlsplit(url)).scheme != "file":
        return ""
    path = PurePosixPath(unquote(parts.path))
    root = next((PurePosixPath(folder) for folder in folders if path.is_relative_to(folder)), None)
    return one_line(str(path.relative_to(root.parent) if root else path))
