"""Loads the functions that a `--tools-from` file marks."""

import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from research_agent.core.errors import SetupError
from research_agent.tools.decorator import MARK, Traits


def marked_functions(path: Path) -> list[Callable[..., Any]]:
    """Runs the file as Python runs a script, so it can import its neighbours, but not under the name __main__."""
    if not path.is_file():
        raise SetupError(f"--tools-from {path} is not a file. Name a Python file with functions marked @tool.")
    real = path.resolve()
    loader = importlib.machinery.SourceFileLoader(f"research_agent_tools_{real.stem}", str(real))
    spec = importlib.util.spec_from_file_location(loader.name, real, loader=loader)
    assert spec
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    if str(real.parent) not in sys.path:
        sys.path.append(str(real.parent))  # last, so that a neighbour cannot stand in for a library of ours
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(real)]
        where = f", line {lines[-1]}" if lines else ""
        raise SetupError(f"{path}{where} failed to load: {type(error).__name__}: {error}. Mend that file.") from None
    marked = (value for value in vars(module).values() if callable(value))
    if not (found := list({id(f): f for f in marked if isinstance(getattr(f, MARK, None), Traits)}.values())):
        raise SetupError(f"{path} has no tool. Mark its functions with @tool, after `from research_agent import tool`.")
    return found
