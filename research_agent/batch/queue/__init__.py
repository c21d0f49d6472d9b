"""The second runner: rows in PostgreSQL, taken by workers on any machine."""

import importlib.util

from research_agent.core.errors import SetupError

if not importlib.util.find_spec("dbos"):
    raise SetupError("--queue needs an extra. Install it with: pip install 'research-agent[queue]'")
