"""Whether a file is one that this program wrote: by its mark, or by its form if it was redirected or is older."""

import contextlib
import io
import re
import zipfile
import zlib

from research_agent.output.render.export import MARKDOWN_MARK
from research_agent.output.render.wording import WORDING

HEAD_CHARS = 20_000
MAX_PARTS, PART_BYTES = 20, 2**20  # of a workbook
MIN_COLUMNS = 4
MIN_SHARE_OF_ROWS = 0.2  # a cell of several lines makes one row look like several
_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
_ROW_STAMP = re.compile(r"k[0-9a-f]{20}-[0-9a-f]{8}")
_COLUMNS = frozenset("status answer sources missing run_id answer_quote answer_support row_stamp".split())
# Beside a run id, any such cell shows a batch. "failed" does not: anyone may say it, and such a row has no answer.
_BESIDE_A_RUN = frozenset("answer answered degraded direct found edited one_site several_sites".split())


def _in_any_language(key: str) -> str:
    return "(?:" + "|".join(re.escape(words[key]) for words in WORDING.values()) + ")"


_PRINTED = re.compile(
    rf"\n(?:{re.escape(MARKDOWN_MARK)}\n"
    rf"|\*{_in_any_language('unsourced')}\*\n"
    rf"|\*\*{_in_any_language('incomplete')}\*\* "
    rf"|(?:\*\*|## ){_in_any_language('sources')}(?:\*\*)?\n\n"
    rf"(?:.*<(?:https?|file):.*|tool:.*|{_in_any_language('calculation')}.*)\n> \[1\]"
    r"|\*The run has not finished\.\*\n"
    rf"|\*\*[\d,]+ statements?: .*\n(?:(?!\*\*).*\n)*?run_id: {_RUN_ID.pattern}\n"
    rf"| *\d+\.\d s  Run {_RUN_ID.pattern}, started "
    r"|===== Request \d+: "
    r"|In brackets: Wilson 95% intervals\.\n)"
)
_CODE_BLOCK = re.compile(r"\n(`{3,}|~{3,}).*?\n\1(?=\n)", re.DOTALL)
_MARKED_PAGE = re.compile(r'<meta\s+name="generator"\s+content="research-agent"')
# Versions 0.1.0 and 0.2.0 wrote no mark, and began every page in the same way.
_UNMARKED_PAGE = re.compile(
    r"""style-src 'unsafe-inline'">\n<title>.*</title>\n<style>\n:root \{ color-scheme: light dark \}\n"""
    r"body \{ font: 17px/1\.55 system-ui"
)
_JSON_RUN_ID = re.compile(rf'"run_id": ?"{_RUN_ID.pattern}"')
_JSON_KEY = re.compile(r'"(?:question|answer|stop_reason|seq|quotes)":')
_JSON_SCORE = re.compile(r'"right_among_attempted": ?\{')
_HOLDS_CELLS = re.compile(r"xl/(?:sharedStrings|worksheets/\w+)\.xml|content\.xml")  # of xlsx, or of ods
_BETWEEN_CELLS = re.compile(r"; |[,;\t|](?! )")  # in a workbook's extracted text, or in a CSV


def is_own_output(text: str) -> bool:
    text = text.replace("\r\n", "\n")
    head = text[:HEAD_CHARS].lstrip()
    if head.lower().startswith(("<!doctype", "<html")) and (_MARKED_PAGE.search(head) or _UNMARKED_PAGE.search(head)):
        return True
    if head.startswith(("{", "[")) and _is_own_json(text):
        return True
    text = _CODE_BLOCK.sub("", f"\n{text}\n")  # a manual may show a reply or a table as an example
    return bool(_PRINTED.search(text)) or _is_batch_table(text)


def is_own_workbook(data: bytes) -> bool:
    """By all its cells: the columns that tell are those that a user hides, and a reader leaves hidden ones out."""
    # What is wrong with a damaged file is for its reader to say.
    faults = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
    with contextlib.suppress(*faults), zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [each for each in archive.infolist() if _HOLDS_CELLS.fullmatch(each.filename)]
        for part in parts[:MAX_PARTS]:
            if part.compress_type == zipfile.ZIP_DEFLATED:  # others unpack without a bound
                markup = archive.open(part).read(PART_BYTES).decode(errors="replace")
                if _is_batch_table("\t".join(re.findall(r">([^<>\s]+)<", markup))):
                    return True
    return False


def _is_own_json(text: str) -> bool:
    """Anyone may note a run id, so it takes another of our keys."""
    return bool((_JSON_RUN_ID.search(text) and _JSON_KEY.search(text)) or _JSON_SCORE.search(text))


def _is_batch_table(text: str) -> bool:
    """Any column may have been moved, renamed or removed, so it goes by whole cells, wherever they stand."""
    if not re.search(r"-[0-9a-f]{8}", text):  # with no id, only a header can tell
        text = text[:HEAD_CHARS]
    rows, with_run_id, has_sign = 0, 0, False
    for line in text.split("\n"):
        if len(pieces := _BETWEEN_CELLS.split(line)) > 1:
            # A workbook's extracted text gives a cell as "name: value".
            cells = {cell.strip('"').replace("research_", "") for piece in pieces for cell in piece.split(": ")}
            if len(cells & _COLUMNS) >= MIN_COLUMNS or any(map(_ROW_STAMP.fullmatch, cells)):
                return True
            rows += 1
            with_run_id += any(map(_RUN_ID.fullmatch, cells))
            has_sign = has_sign or not cells.isdisjoint(_BESIDE_A_RUN)
    return with_run_id > 0 if has_sign else with_run_id >= max(2, MIN_SHARE_OF_ROWS * rows)
