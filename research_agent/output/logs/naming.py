"""Finds the log that a person means: by its path, its run's id, a unique prefix of that, or `last`."""

import os
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.output.logs.listing import log_files, summaries


def find_log(name: str, folder: Path) -> Path:
    if name != "last" and os.path.isfile(path := os.path.expanduser(name)):
        return Path(path)
    if not name or os.sep in name or name.endswith(".jsonl"):
        if os.path.isfile(folder / name):
            return folder / name
        raise SetupError(f"There is no log file {name!r}. Check the path, or give a run's id or `last`.")
    if name == "last":
        if latest := max(summaries(folder, lambda _: None), key=lambda run: run.started, default=None):
            return Path(latest.log)
        raise SetupError(f"There are no runs in {folder}. Ask a question first, or check --log-dir.")
    found = [path for path in log_files(folder) if os.path.basename(path).startswith(name)]
    found = found or [run.log for run in summaries(folder, lambda _: None) if run.run_id.startswith(name)]  # renamed
    exact = [path for path in found if Path(path).stem == name]
    if len(exact or found) == 1:
        return Path((exact or found)[0])
    if not found:
        raise SetupError(
            f"No run in {folder} has an id that starts with {name!r}. See `runs list`, or check --log-dir."
        )
    examples = ", ".join(Path(path).stem for path in sorted(found)[-3:])
    raise SetupError(f"{len(found)} runs start with {name!r}, such as {examples}. Give more of the id.")
