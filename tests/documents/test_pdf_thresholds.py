import ast
from pathlib import Path

from research_agent.documents import pdf


def bare_thresholds(code):
    """The lines that compare with a number other than 0 or 1, or with a fraction of something."""
    found = set()
    for comparison in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Compare)):
        sides = [getattr(side, "operand", side) for side in (comparison.left, *comparison.comparators)]
        for node in (node for node in ast.walk(comparison) if isinstance(node, ast.Constant)):
            if isinstance(node.value, float) or (node in sides and isinstance(node.value, int) and node.value > 1):
                found.add(node.lineno)
    return sorted(found)


def test_every_threshold_of_the_layout_has_a_name():
    assert bare_thresholds("a < -3\na < 1.5 * b\na > 1\na < LIMIT / 2") == [1, 2]
    files = list(Path(pdf.__file__).parent.glob("*.py"))
    assert {file.name: lines for file in files if (lines := bare_thresholds(file.read_text("utf-8")))} == {}
