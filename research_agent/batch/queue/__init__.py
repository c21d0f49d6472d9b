"""The second runner: rows in PostgreSQL, taken by workers on any machine."""

import importlib.util

from research_agent.core.errors import SetupError
from research_agent.core.system.extras import install_hint

if not importlib.util.find_spec("dbos"):
    raise SetupError(f"--queue needs an extra. {install_hint('queue')}")
