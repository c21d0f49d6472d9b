"""Counts how often the right one of 50 tools is described in the first prompt, and compares its size with 5 tools'.

python benchmarks/tool_choice.py [regression | development | second]
"""

import json
import runpy
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import ScriptedModel, say

from research_agent import research
from research_agent.core.text.words import estimate_tokens
from research_agent.tools.tool import MARK

DATA = Path(__file__).with_name("data")


def main(name: str = "regression") -> None:
    defined = runpy.run_path(str(DATA / f"toolbox_{name}.py"))
    tools = [value for value in defined.values() if hasattr(value, MARK)]
    requests = [json.loads(line) for line in (DATA / f"requests-{name}.jsonl").read_text("utf-8").splitlines()]
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as logs:
        model.script = lambda asked: say("Noted.")

        def prompt(request: str, offered: list[object]) -> str:
            research(request, tools=offered, model="scripted", base_url=model.url, log_dir=logs, no_cache=True)
            return "\n".join(message["content"] for message in model.asked[-1].body["messages"])

        shown, many, few = 0, [], []
        for number, row in enumerate(requests):
            text, first = prompt(row["request"], tools), number % 10 * 5
            shown += (is_shown := f"\n- {row['tool']} {{" in text)
            many.append(estimate_tokens(text))
            few.append(estimate_tokens(prompt(row["request"], tools[first : first + 5])))
            if not is_shown:
                print(f"missed {row['tool']}: {row['request']}")
    mean, most, base = statistics.mean(many), max(many), statistics.mean(few)
    print(f"{shown} of {len(requests)} shown; {base:.0f} tokens with 5 tools, {mean:.0f} with {len(tools)}")
    print(f"ratio {mean / base:.2f} on average, {most / base:.2f} at the most")


if __name__ == "__main__":
    main(*sys.argv[1:])
