"""Whether a text is one that this program wrote. It goes by form, which also finds redirected and older output."""

import re

from research_agent.output.render.wording import WORDING

HEAD_CHARS = 20_000
_RUN_ID = r"\d{8}-\d{6}-[0-9a-f]{8}"


def _in_any_language(key: str) -> str:
    return "(?:" + "|".join(re.escape(words[key]) for words in WORDING.values()) + ")"


_PRINTED = re.compile(
    rf"\n(?:\*{_in_any_language('unsourced')}\*\n"
    rf"|\*\*{_in_any_language('incomplete')}\*\* "
    rf"|(?:\*\*|## ){_in_any_language('sources')}(?:\*\*)?\n\n"
    rf"(?:.*<(?:https?|file):.*|tool:.*|{_in_any_language('calculation')}.*)\n> \[1\]"
    r"|\*The run has not finished\.\*\n"
    rf"| *\d+\.\d s  Run {_RUN_ID}, started "
    r"|===== Request \d+: "
    r"|In brackets: Wilson 95% intervals\.\n)"
)
_CODE_BLOCK = re.compile(r"\n(`{3,}).*?\n\1(?=\n)", re.DOTALL)
_PAGE = re.compile(
    r"""<!doctype html>\n.{0,400}"default-src 'none'; style-src 'unsafe-inline'">.{0,2000}#4a8fd9""", re.S
)
_JSON = re.compile(rf'"run_id": ?"{_RUN_ID}"|"right_among_attempted": ?\{{')
_SHEET_ROW = re.compile(rf"run_id: {_RUN_ID}")  # of a batch's workbook, once its text is extracted
_COLUMNS = re.compile(
    '"?[,;\t]"?'.join(f"(?:research_)*{name}" for name in "status answer sources missing run_id".split())
)


def is_own_output(text: str) -> bool:
    text = text.replace("\r\n", "\n")
    head = text[:HEAD_CHARS].lstrip()
    if _PAGE.match(head) or (head.startswith(("{", "[")) and _JSON.search(text)):
        return True
    if _COLUMNS.search(head.partition("\n")[0]) or _SHEET_ROW.search(text):
        return True
    return bool(_PRINTED.search(_CODE_BLOCK.sub("", f"\n{text}\n")))  # a manual may show a reply as an example
