"""Rich Text Format (rtf). striprtf gives the tables, but its own reader would quote hidden and deleted words."""

import itertools
import re
from typing import Any

from striprtf.striprtf import charset_map, destinations, specialchars

from research_agent.core.text.words import note_mark
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.inline import Run, as_drawn, line
from research_agent.documents.mail import decoded
from research_agent.documents.office.drawings import LARGE_PICTURE, MAY_HOLD_TEXT
from research_agent.documents.tables.table import EMPTY, Cell

TWIP = 635  # in the units of LARGE_PICTURE
_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|\\?(.)", re.DOTALL)
_ESCAPE = re.compile(r"\\'(..)|\\(.)|[\r\n]")
_ASIDES = {
    "footnote": "Footnote",
    "annotation": "Comment",
    "shptxt": "Text box",
    "header": "Page header",
    "footer": "Page footer",
}
_HIDING = ("v", "deleted", "mvf", "strike", "striked")
_PLAIN = dict.fromkeys((*_HIDING, "b", "height", "cf"), 0) | {"fs": 24}
_HEIGHTS = {"super": 1, "up": 1, "sub": -1, "dn": -1, "nosupersub": 0}
_SIGNS = specialchars | {"cell": "; ", "nestcell": "; ", "-": "", "mmath": "\ufffd", "_": "-"}
_PICTURE_SIZES = ("picw", "pich", "picwgoal", "pichgoal", "picscalex", "picscaley")
_NO_NEW_PICTURE = ("pict", "nonshppict", "shprslt", "result")  # the others hold a copy for old programs
_FILL = re.compile(r"\\(?:(?:cb|highlight|(?:ch|cl|tr)?cbpat)[1-9]|shp\b)")


def read_rtf(data: bytes) -> Document:
    if not data.lstrip().startswith(b"{"):
        raise ValueError("it is not in Rich Text Format")
    text, out, at, owed, notes = data.decode("latin-1") + r"\pard\par", Builder(), 0, 0, itertools.count(1)
    body, cells, edges, rows = list[Run](), list[Cell](), list[tuple[int, bool]](), list[list[tuple[int, Cell]]]()
    charsets, names, is_bold = dict[int, str](), dict[int, str](), True
    colours = "".join(re.findall(r"\\colortbl([^{}]*)", text)[:1]).split(";")
    levels = dict(re.findall(r"\{\\s(\d+)\\[^;]{0,999}[Hh]eading (\d);", text))  # of the styles
    white = [] if _FILL.search(text) else [n for n, each in enumerate(colours) if r"\red255\green255\blue255" in each]
    # The settings of each open group. "skip" names a part that is not text, and "runs" is where the words go.
    stack: list[dict[str, Any]] = [_PLAIN | {"skip": "", "uc": 1, "f": 0, "runs": body, "ansicpg": 1252}]

    def aside(name: str, runs: list[Run]) -> None:
        with out.under(name, aside=name != "Text box"):
            out.add(_line(runs))

    while token := _TOKEN.search(text, at):
        at, now, word, number, said = token.end(), stack[-1], token[1] or token[4], int(token[2] or 1), ""
        is_hidden = any(now[key] for key in _HIDING) or now["fs"] <= 4 or now["cf"] in white
        font = names.get(now["f"], "")
        if word == "{":
            stack.append(dict(now))
        elif word == "}":
            del stack[max(1, len(stack) - 1) :]
            if now["skip"] == "pict" and stack[-1]["skip"] not in _NO_NEW_PICTURE and _is_large(now) and not is_hidden:
                out.leave_out(MAY_HOLD_TEXT)
        elif word == "bin":
            at += max(0, number)
        elif word == "fcharset" and number in charset_map:
            charsets[now["f"]] = charset_map[number]
        elif word in ("f", "uc", "ansicpg", "intbl", "outlinelevel", "s", "clvmrg", *_PLAIN, *_PICTURE_SIZES):
            now[word] = number
        elif kind := _ASIDES.get(re.sub(r"(?<=er)[lrf]$", "", word or "")):
            label = str(next(notes)) if word == "footnote" else ""
            now["runs"].append(Run(note_mark(label) if label and not is_hidden else ""))
            now |= {"skip": word if is_hidden else "", "runs": []}
            out.later(aside, f"{kind} {label}".strip(), now["runs"])
        elif word in ("*", "nonshppict") or (word in destinations and word not in ("pntext", "upr", "mmath")):
            now["skip"] = word
            if word == "object":
                out.leave_out("an embedded file or object is not opened")
        elif now["skip"]:
            if now["skip"] == "fonttbl" and token[3] and token[3].strip("; \r\n"):
                names[now["f"]] = token[3].strip("; \r\n")
        elif word in _HEIGHTS:
            now["height"] = _HEIGHTS[word] if number else 0
        elif word in ("plain", "pard"):
            now |= _PLAIN | {"f": 0} if word == "plain" else {"intbl": 0, "outlinelevel": 9, "s": 0}
        elif word in ("trowd", "cellx"):
            edges = [*edges, (number, now.pop("clvmrg", False))] if word == "cellx" else []
        elif word == "cell" and now["runs"] is body:
            cells.append(Cell(_line(body), is_bold=is_bold))
            body[:], is_bold = [], True
        elif word == "row" and now["runs"] is body:
            placed = zip(itertools.chain(edges, itertools.repeat((2**31, False))), cells, strict=False)
            above = dict(rows[-1] if rows else ())
            rows.append([(x, above.get(x, cell) if is_merged else cell) for (x, is_merged), cell in placed])
            cells = []
        elif word in ("par", "sect", "\n", "\r") and now["runs"] is body and not now.get("intbl"):
            if rows:
                out.table(_grid(rows))
            level = int(levels.get(str(now.get("s")), now.get("outlinelevel", 9) + 1))
            out.add(_line(body)) if level > 9 else out.heading(level, _line(body))
            body[:], rows, is_bold = [], [], True
            out.catch_up()
        elif word == "u":  # the bytes that are then owed repeat it for old programs
            said, owed = as_drawn(chr(number % 2**16), font, only_private=True), now["uc"]
        elif token[3]:
            raw = _ESCAPE.sub(lambda each: chr(int(each[1], 16)) if each[1] else each[2] or "", token[3])
            said, owed = raw[owed:], max(0, owed - len(raw))
            charset = charsets.get(now["f"], f"cp{now['ansicpg']}")
            said = decoded(said.encode("latin-1"), charset) if (drawn := as_drawn(said, font)) == said else drawn
        else:
            said = _SIGNS.get(word, "")
        if said and not is_hidden:
            now["runs"].append(Run(said, now["height"]))
            is_bold = is_bold and bool(now["b"] or said.isspace())
    if len(stack) > 1:
        out.leave_out("its end is missing")
    return out.document()


def _is_large(picture: dict[str, Any]) -> bool:
    """Its size is in twips, of which a pixel has 15, and its scale is in percent."""
    wide, tall = (picture.get(f"pic{side}goal") or 15 * picture.get(f"pic{side}", 0) for side in "wh")
    scale = picture.get("picscalex", 100) * picture.get("picscaley", 100) / 100**2
    return bool(wide * tall * scale * TWIP**2 > LARGE_PICTURE)


def _line(runs: list[Run]) -> str:
    """A character beyond the first 65,536 comes in two halves."""
    levels = itertools.groupby(runs, lambda run: run.height)
    joined = (("".join(run.text for run in same).encode("utf-16", "surrogatepass"), height) for height, same in levels)
    return line(Run(data.decode("utf-16", "replace"), height) for data, height in joined)


def _grid(rows: list[list[tuple[int, Cell]]]) -> list[list[Cell]]:
    """Each cell has its right edge. One in a short row covers the columns of the longest that end within it."""
    ends = [x for x, _ in max(rows, key=len)]
    return [
        [c for _, c in row]
        if len(row) == len(ends)
        else [next((c for x, c in row if x > end - 50), EMPTY) for end in ends]
        for row in rows
    ]
