"""A question that needs two facts and a calculation, over two files about fictional towns.

    RESEARCH_AGENT_MODEL=PROVIDER:NAME python examples/two_searches_and_a_sum.py

It needs a larger model than the embedded one, whose answer must stand in a sentence of the files.
"""

from pathlib import Path

from research_agent import research

result = research("How many more inhabitants has Eskvale than Port Lumen?", docs=Path(__file__).with_name("towns"))
print(result.reply)
