"""Times a deep run of one sub-question and one of six, against a scripted model that takes a second to reply.

python benchmarks/deep_parallel.py
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reports import BRIDGES, bridge_pages, reporter
from servers import ScriptedModel, Site

from research_agent import research


def seconds(count: int) -> float:
    with Site() as site, ScriptedModel() as model, tempfile.TemporaryDirectory() as logs:
        site.pages, script = bridge_pages(), reporter(list(BRIDGES)[:count])
        model.script = lambda asked: time.sleep(1) or script(asked)
        wiring = {"model": "m", "base_url": model.url, "search": f"searxng={site.url}", "allow_private": site.address}
        result = research("Compare the bridges.", depth="deep", log_dir=logs, no_cache=True, **wiring)
        if len(result.report.sections) != count:
            sys.exit("a section is missing")
        return result.usage.seconds


if __name__ == "__main__":
    one, six = seconds(1), seconds(6)
    print(f"one: {one:.1f} s; six: {six:.1f} s; ratio {six / one:.2f}")
