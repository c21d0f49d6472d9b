"""OpenDocument text, spreadsheets and slides (odt, ods, odp), which share one markup. A cell stores what it shows."""

import bisect
import contextlib
import dataclasses
import datetime as dt
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.words import note_mark, one_line
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.counters import counted
from research_agent.documents.inline import Run, as_drawn, line
from research_agent.documents.office.colours import WHITE, Colour, blends, is_tiny, rgb
from research_agent.documents.office.drawings import LARGE_PICTURE, MAY_HOLD_TEXT
from research_agent.documents.office.package import Element, Package, Properties, beside, local, locked, whole
from research_agent.documents.office.sheets import MAX_COLUMNS, MAX_ROWS, IsWanted, Sheet, SheetCell, add_sheet
from research_agent.documents.tables.number_formats import EPOCH
from research_agent.documents.tables.table import Cell, check_size

MAX_SPACES = 1000  # in a run
MAX_CELLS_PER_BYTE = 100  # only a cell that is told to repeat takes less room
_UNSEEN = """tracked-changes deletion page-number page-count number ruby-text title desc creator date date-string forms
sequence-decls creator-initials binary-data""".split()
_FIELDS = ("date", "title", "creator")  # shown in a paragraph; elsewhere they describe the file or a shape
_HIDES_PARAGRAPH = "(. | *[local-name()='span'])/*[local-name()='hidden-paragraph']"
_SHAPES = ("frame", "custom-shape", "g", "rect", "ellipse")
_UNITS = {"cm": 360_000, "mm": 36_000, "in": 914_400, "pt": 12_700}  # in those of LARGE_PICTURE


class Styles:
    def __init__(self, *roots: Element) -> None:
        self._styles: dict[str, Element] = {}
        self.lists: dict[str, dict[int, Properties]] = {}
        for root in roots:
            self._styles |= {attributes(style).get("name", ""): style for style in root.iter("{*}style")}
            for style in root.iter("{*}list-style", "{*}outline-style"):
                name = attributes(style).get("name", "") if local(style) == "list-style" else "Outline"
                self.lists[name] = {whole(level.get("level")): level for level in map(attributes, style)}
        self._known: dict[str | None, Properties] = {None: {}}

    def __getitem__(self, name: str | None) -> Properties:
        if name not in self._known:
            self._known[name] = {}  # so that a circle of styles ends
            if (style := self._styles.get(name or "")) is not None:
                own = attributes(style)
                found = self[own.get("parent-style-name")] | own
                for part in style:
                    stated = attributes(part)
                    if local(part) == "text-properties" and "background-color" in stated:
                        stated["highlight"] = stated.pop("background-color")
                    if "color" in stated:
                        stated.setdefault("use-window-font-color", "false")
                    if any(attributes(image).get("href") for image in part.iterfind("{*}background-image")):
                        stated["fill"] = "bitmap"
                    found |= stated
                self._known[name] = found
        return self._known[name]


def attributes(element: Element) -> Properties:
    """By their names without a namespace."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def height(look: Properties) -> int:
    position = look.get("text-position", "0").partition(" ")[0]
    return -1 if position.startswith(("sub", "-")) else int(bool(position.strip("0.%")))


def is_unseen(look: Properties) -> bool:
    return look.get("text-line-through-style", "none") != "none" or look.get("display") in ("none", "false")


def _is_hidden(field: Element) -> bool:
    """Of a hidden text or paragraph. The file keeps what its condition last came to."""
    own = attributes(field)
    is_always = bool(re.fullmatch(r"(?i)(\w+:)?(1|true)", own.get("condition", "")))
    return own["is-hidden"] == "true" if "is-hidden" in own else is_always


def _backing(look: Properties) -> list[Colour]:
    """Its own background, or none if what lies behind shows through."""
    if look.get("fill", "none") != "none":
        is_plain = look["fill"] == "solid" and look.get("opacity", "100%") == "100%"
        return [rgb(look.get("fill-color")) if is_plain else None]
    stated = (look.get(name, "transparent") for name in ("highlight", "background-color"))
    return [rgb(each) for each in stated if each != "transparent"][:1]


def next_label(levels: dict[int, Properties], counts: dict[int, int], at: int, start: str | None) -> str:
    """Counts an item at this level, from 1. A bullet has no label."""
    level = levels.get(at, {})
    for deeper in [other for other in counts if other > at]:
        del counts[deeper]
    counts[at] = whole(start, counts[at] + 1 if at in counts else whole(level.get("start-value"), 1))
    if not level.get("num-format"):
        return ""

    def number(place: int) -> str:
        rule = levels.get(place, {})
        count = counts.setdefault(place, whole(rule.get("start-value"), 1))
        return counted(count, style.partition(",")[0]) if (style := rule.get("num-format")) else ""

    if pattern := level.get("num-list-format"):
        return re.sub(r"%(\d+)%", lambda place: number(int(place[1])), pattern)
    places = range(max(1, at - whole(level.get("display-levels"), 1) + 1), at + 1)
    return level.get("num-prefix", "") + ".".join(filter(None, map(number, places))) + level.get("num-suffix", "")


def fill(sheet: Sheet, table: Element, read_cell: Callable[[Element, Properties], Cell], room: int) -> int:
    """Repeats are counted before any is made. Returns how much of the `room` for cells is left."""
    styles: list[tuple[int, str]] = []  # for the cells that name none, from each column on
    repeats: list[tuple[range, range, SheetCell]] = []
    for _, own, across in _placed(parts(table, "table-column"), "columns", MAX_COLUMNS):
        if own.get("visibility", "visible") != "visible":
            sheet.hidden_columns.update(across)
            room -= len(across)
        styles.append((across.start, own.get("default-cell-style-name", "")))
    hidden: list[range] = []  # a million may follow the last cell, and those are of no account
    for row, own, down in _placed(parts(table, "table-row"), "rows", MAX_ROWS):
        if own.get("visibility", "visible") != "visible":
            hidden.append(down)
        # A sheet's "header rows" are only those that are printed on each page.
        is_header = local(row.getparent()) == "table-header-rows" and local(table.getparent()) != "spreadsheet"
        for element, mine, across in _placed(row, "columns", MAX_COLUMNS):
            if local(element) != "table-cell" or not (len(element) or "value-type" in mine):
                continue
            if "style-name" not in mine and styles:
                mine["style-name"] = styles[bisect.bisect(styles, across.start, key=lambda each: each[0]) - 1][1]
                element.set("style-name", mine["style-name"])
            cell, value, top, left = read_cell(element, mine), _value(element, mine), down.start, across.start
            if formula := mine.get("formula"):
                sheet.formulas[top, left] = re.sub(r"^\w*:?=|\[\.|(?<=:)\.|\]", "", formula).replace(";", ",")
            if not cell.text and value == "":
                continue
            repeats.append((down, across, SheetCell(cell.text, is_header, cell.is_bold, value=value, number_format="")))
            tall, wide = (whole(mine.get(f"number-{axis}-spanned"), 1) for axis in ("rows", "columns"))
            if tall * wide > 1:
                sheet.merged.append((range(top, top + tall), range(left, left + wide)))
    hidden = [down for down in hidden if repeats and down.start < repeats[-1][0].stop]
    check_size(count := sum(len(down) * len(across) for down, across, _ in repeats), 1)
    if (room := room - count - sum(map(len, hidden))) < 0:
        raise CallFailed("too_large", "its repeats make far more cells than a file of its size holds")
    sheet.hidden_rows.update(*hidden)
    for down, across, each in repeats:
        for at, place in enumerate(itertools.product(down, across)):
            sheet.cells[place] = dataclasses.replace(each) if at else each  # or it would be taken for one merged cell
    return room


def _value(cell: Element, own: Properties) -> object:
    if own.get("value-type") == "error":
        return ""
    with contextlib.suppress(ValueError, OverflowError):  # then its text stands for it
        if "date-value" in own:
            return dt.datetime.fromisoformat(own["date-value"])
        if clock := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", own.get("time-value", "")):
            span = dt.timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=float(clock[3]))
            return span if span.days else (EPOCH + span).time()
        if "boolean-value" in own:
            return own["boolean-value"] == "true"
        if "value" in own and own.get("value-type") != "string":
            return float(own["value"])
    return own.get("string-value") or "\n".join(map(_typed, cell.iterfind("{*}p")))


def _is_large(frame: Element) -> bool:
    sides = " ".join(attributes(frame).get(side, "") for side in ("width", "height"))
    size = re.fullmatch(r"(\d*\.?\d+)(cm|mm|in|pt) (\d*\.?\d+)(cm|mm|in|pt)", sides[:60])
    return bool(size and float(size[1]) * _UNITS[size[2]] * float(size[3]) * _UNITS[size[4]] > LARGE_PICTURE)


def _typed(element: Element) -> str:
    spaces = {"s": " " * min(whole(attributes(element).get("c"), 1), MAX_SPACES), "tab": "\t", "line-break": "\n"}
    inner = (_typed(child) + (child.tail or "") for child in element)
    return spaces.get(local(element)) or "".join([element.text or "", *inner])


def parts(table: Element, name: str) -> Iterator[Element]:
    """Its rows or columns, through the groups that hold them."""
    for child in table:
        if local(child) == name:
            yield child
        elif local(child).startswith((name, "table-header")):
            yield from parts(child, name)


def _placed(elements: Iterable[Element], axis: str, limit: int) -> Iterator[tuple[Element, Properties, range]]:
    """Each with its attributes and the places that it fills. Repeats stop where a sheet ends."""
    at = 0
    for part in elements:
        own = attributes(part)
        times = max(1, min(whole(own.get(f"number-{axis}-repeated"), 1), limit - at))
        yield part, own, range(at, at + times)
        at += times


def read_open_document(data: bytes) -> Document:
    return _Reader(Package(data)).read()


def sheets(package: Package, is_wanted: IsWanted) -> Iterator[Sheet]:
    reader = _Reader(package)
    reader.styles = Styles(reader.shared, reader.content)
    return (reader.sheet(table, is_wanted) for table in reader.content.iterfind("{*}body/{*}spreadsheet/{*}table"))


class _Reader:
    def __init__(self, package: Package) -> None:
        if next(package.optional("META-INF/manifest.xml").iter("{*}encryption-data"), None) is not None:
            raise locked()
        self.package, self.out = package, Builder()
        self.content, self.shared = package.xml("content.xml"), package.optional("styles.xml")
        self.styles, self.room = Styles(self.shared), MAX_CELLS_PER_BYTE * package.size
        self._paper = functools.cache(self._find_paper)
        self.counts: dict[str, dict[int, int]] = {}  # of the last list in each style, and of each list with an id

    def read(self) -> Document:
        body = self.content.find("{*}body")[0]
        for margin in self.shared.iter("{*}header", "{*}footer", "{*}header-first") if local(body) == "text" else ():
            self._apart(f"Page {local(margin).partition('-')[0]}", margin)
        self.styles = Styles(self.shared, self.content)  # each file has its own P1 and T1
        if local(body) == "spreadsheet":
            for table in body.iterfind("{*}table"):
                add_sheet(self.sheet(table), self.out)
                self.out.catch_up()
        elif local(body) == "text":
            self._flow(body)
        for number, page in enumerate(body.iterfind("{*}page"), 1):
            if self._look(page).get("visibility") == "hidden":
                self.out.leave_out(f"slide {number} is hidden")
            else:
                self.out.headings = {1: f"Slide {number}"}
                self._flow(page)
        return self.out.document(self.package.title())

    def _look(self, element: Element) -> Properties:
        own = attributes(element)
        return self.styles[own.get("style-name")] | own

    def _apart(self, name: str, container: Element, aside: bool = False) -> None:
        if not is_unseen(attributes(container)) or aside:
            with self.out.under(name, aside):
                self._flow(container)

    def _flow(self, container: Element) -> None:
        for child in container:
            name = local(child)
            if name in ("p", "h"):
                self._paragraph(child)
            elif name == "list":
                for paragraph, label, level in self._items(child):
                    self._paragraph(paragraph, label, level)
                    self.out.catch_up()
            elif name == "table":
                self._table(child)
            elif name in ("object", "object-ole"):
                self.out.leave_out("an embedded chart or object is not opened")
            elif name == "image" and child is container[0] and _is_large(container):  # a later one is a substitute
                self.out.leave_out(MAY_HOLD_TEXT)
                self._flow(child)
            elif name == "annotation":
                self._anchor(child)
            elif name in ("notes", "table-of-content"):
                self._apart("Speaker's notes" if name == "notes" else "", child, aside=name != "notes")
            elif name not in _UNSEEN and not name.endswith("-source") and not is_unseen(attributes(child)):
                self._flow(child)
            self.out.catch_up()

    def _paragraph(self, element: Element, label: str | None = None, level: int = 0) -> None:
        look = self._look(element)
        depth = whole(look.get("outline-level"), 1)
        is_counted = look.get("is-list-header") != "true" and look.get("list-style-name") != ""
        if local(element) == "h" and label is None and is_counted:
            counts = self.counts.setdefault("Outline", {})
            label = next_label(self.styles.lists.get("Outline", {}), counts, depth, look.get("start-value"))
        if not (text := line(self._runs(element, {}))):
            return
        text = f"{label or ''} {text}".strip()
        if local(element) == "h" or "Title" in (look.get("style-name"), look.get("parent-style-name")):
            self.out.heading(depth + 1 if local(element) == "h" else 1, text)
        elif label is not None:
            self.out.item(text, label, level)
        else:
            self.out.add(text)

    def _items(
        self, element: Element, style: str = "", counts: dict[int, int] | None = None, level: int = 1
    ) -> Iterator[tuple[Element, str, int]]:
        """Each paragraph of a list, with its label and level."""
        own = attributes(element)
        style = own.get("style-name", style)
        if counts is None:
            earlier = own.get("continue-list") or (style if own.get("continue-numbering") == "true" else "")
            counts = self.counts[style] = self.counts[own.get("id", style)] = self.counts.get(earlier, {})
        for item in element:
            for at, child in enumerate(item):
                if local(child) == "list":
                    yield from self._items(child, style, counts, level + 1)
                elif at or local(item) != "list-item":
                    yield child, "", level
                else:
                    levels = self.styles.lists.get(style or self._look(child).get("list-style-name", ""), {})
                    yield child, next_label(levels, counts, level, attributes(item).get("start-value")), level - 1

    def _runs(self, element: Element, outer: Properties) -> list[Run]:
        """The one place where a paragraph's words are put together."""
        look = outer | self.styles[attributes(element).get("style-name")]
        if len(element) and local(element) in ("p", "h") and any(map(_is_hidden, element.xpath(_HIDES_PARAGRAPH))):
            return []
        is_faint = self._is_faint(element, look)

        def words(text: str | None) -> Run:
            if text and is_faint:
                return Run(" ")
            return Run("" if is_unseen(look) else as_drawn(text or "", look.get("font-name", "")), height(look))

        runs = [words(element.text)]
        for child in element:
            name = local(child)
            if name in ("s", "tab", "line-break"):
                runs.append(Run(" "))
            elif name in ("note", "annotation", *_SHAPES):
                runs.append(Run("" if is_unseen(look) else self._anchor(child)))
            elif name in _FIELDS or not (name in _UNSEEN or (name == "hidden-text" and _is_hidden(child))):
                runs += (inner := self._runs(child, look))
                if name == "a":
                    self.out.link(attributes(child).get("href", ""), line(inner))
            runs.append(words(child.tail))
        return runs

    def _is_faint(self, element: Element, look: Properties) -> bool:
        """Too small to read, or of the colour of what lies behind it."""
        size = re.fullmatch(r"(\d{1,4}(?:\.\d+)?)pt", look.get("font-size", ""))
        if size and is_tiny(float(size[1])):
            return True
        ink = None if look.get("use-window-font-color") == "true" else rgb(look.get("color"))
        has_edge = look.get("text-outline") == "true" or look.get("text-shadow", "none") != "none"
        return bool(ink) and not has_edge and blends(ink, self._paper(element))

    def _find_paper(self, element: Element) -> Colour:
        look, name, parent = self._look(element), local(element), element.getparent()
        if "apply-style-name" in look or (name == "table" and element.find("{*}conditional-formats") is not None):
            return None
        if own := _backing(look):
            return own[0]
        if name == "page":
            masters = self.shared.iter("{*}master-page")
            master = next((m for m in masters if attributes(m).get("name") == look.get("master-page-name")), element)
            if any(map(self._may_lie_behind, (*element.iter(), *master.iter()))):
                return None
            return [*_backing(self._look(master)), WHITE][0]
        if parent is not None:
            is_on_a_slide = local(parent) == "page" and not self._may_lie_behind(element)
            return None if name in _SHAPES and not is_on_a_slide else self._paper(parent)
        if self.content.find("{*}body/{*}text") is None:
            return WHITE
        shapes = (each for root in (self.content, self.shared) for each in root.iter())
        if any(self._look(each).get("wrap") == "run-through" and self._may_lie_behind(each) for each in shapes):
            return None
        layouts = self.shared.iter("{*}page-layout-properties")
        return WHITE if all(_backing(attributes(each)) in ([], [WHITE]) for each in layouts) else None

    def _may_lie_behind(self, element: Element) -> bool:
        """A picture, or a shape with a fill, which any but a frame has unless it says otherwise."""
        if local(element) == "frame":
            return element.find("{*}image") is not None or bool(_backing(self._look(element)))
        return local(element) in (*_SHAPES, "polygon", "path") and self._look(element).get("fill") != "none"

    def _anchor(self, element: Element) -> str:
        """Puts a note, comment or frame after its paragraph, and returns what stands for it in the text."""
        if local(element) == "note":
            label = one_line(element.findtext("{*}note-citation", ""))[:12] or "*"
            name = f"{attributes(element).get('note-class', 'note').title()} {label}"
            for body in element.iterfind("{*}note-body"):
                self.out.later(self._apart, name, body)
            return note_mark(label)
        if local(element) == "annotation":
            name = f"Comment by {element.findtext('{*}creator') or 'a reviewer'}"
            self.out.later(self._apart, name, element, True)
            return ""
        for embedded in element.iterfind("{*}object"):
            root = self.package.optional(beside("", f"{attributes(embedded).get('href')}/content.xml"))
            if local(root) == "math" and (source := root.findtext(".//{*}annotation")):
                return f" {source} "
        self.out.later(self._apart, "", element)
        is_in_the_line = attributes(element).get("anchor-type") == "as-char" and element.find("{*}object") is not None
        return " \ufffd " if is_in_the_line else ""

    def _table(self, table: Element) -> None:
        rows = list(parts(table, "table-row"))
        if all(len(row) < 2 for row in rows):  # a frame around text
            for row in rows:
                self._flow(row)
            return
        self.out.table(self.sheet(table).grid())

    def sheet(self, table: Element, is_wanted: IsWanted = Sheet.is_visible) -> Sheet:
        look = self._look(table)
        sheet = Sheet(look.get("name", ""), is_unseen(look))
        if is_wanted(sheet):
            self.room = fill(sheet, table, self._cell, self.room)
            for shapes in table.iterfind("{*}shapes"):
                self.out.later(self._apart, "", shapes)
        return sheet

    def _cell(self, element: Element, own: Properties) -> Cell:
        look = self.styles[own.get("style-name")]
        paragraphs: list[tuple[Element, str]] = []
        for child in element:
            if local(child) in ("p", "h"):
                paragraphs.append((child, ""))
            elif local(child) == "list":
                paragraphs += [(each, label) for each, label, _ in self._items(child)]
            elif local(child) == "table":
                self.out.later(self._table, child)
            else:
                self._anchor(child)
        text = one_line(" ".join(f"{label} {line(self._runs(each, look))}" for each, label in paragraphs))
        if "date-value" in own and (not paragraphs or re.fullmatch(r"\d+[-/.]\d+[-/.]\d+( [\d: APM]+)?", text)):
            text = " ".join([own["date-value"][:10], *text.split()[1:]])  # 03/04/24 could be three days
        elif not paragraphs or text == "###":
            text = own.get("value") or own.get("string-value") or own.get("boolean-value", "")
        inner = [self._look(part) for each, _ in paragraphs[:1] for part in (each, *each[: not each.text])]
        return Cell(text, is_bold=any(each.get("font-weight") == "bold" for each in (look, *inner)))
