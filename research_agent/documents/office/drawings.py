"""What Word and PowerPoint draw in the same way (DrawingML): text in shapes, tables, charts and diagrams."""

from research_agent.core.text.words import one_line
from research_agent.documents.builder import Builder
from research_agent.documents.counters import counted
from research_agent.documents.formulas import equation
from research_agent.documents.inline import Run, as_drawn, line
from research_agent.documents.office.package import Element, Package, R, is_on, local, whole
from research_agent.documents.tables.number_formats import shown
from research_agent.documents.tables.table import EMPTY, Cell

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
LARGE_PICTURE = 100 * 360_000**2  # 100 square centimetres; a smaller one is taken for a logo or an ornament
MAY_HOLD_TEXT = "a large picture may hold text"
_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


class Drawings:
    """Of one part of a package."""

    def __init__(self, package: Package, part: str, out: Builder) -> None:
        self.package, self.out, self.relations = package, out, package.relations(part)

    def target(self, element: Element, attribute: str = "id") -> str:
        relation = self.relations.get(element.get(f"{R}{attribute}"))
        return relation.target if relation else ""

    def text(self, paragraph: Element) -> str:
        runs = []
        for child in paragraph:
            style = child.find(f"{A}rPr")
            look = {} if style is None else style.attrib
            if local(child) in ("br", "m"):
                runs.append(Run(equation(child) or " "))
            elif look.get("strike", "noStrike") == "noStrike" and (text := child.findtext(f"{A}t")):
                slot = "sym" if any("\uf000" < each < "\uf100" for each in text) else "latin"
                for font in child.iterfind(f"{A}rPr/{A}{slot}"):
                    text = as_drawn(text, font.get("typeface", ""), only_private=slot == "sym")
                height = look.get("baseline", "0")
                runs.append(Run(text, -1 if height.startswith("-") else int(bool(height.strip("0%")))))
                for link in child.iter(f"{A}hlinkClick"):
                    self.out.link(self.target(link), text)
        return line(runs)

    def words(self, element: Element) -> str:
        return one_line(" ".join(map(self.text, element.iter(f"{A}p"))))

    def paragraphs(self, shape: Element) -> None:
        counts: dict[int, int] = {}
        paragraphs = [(each, text) for each in shape.iter(f"{A}p") if (text := self.text(each))]
        for paragraph, text in paragraphs:
            level = whole(paragraph.xpath("string(*/@lvl)"))
            bullet = paragraph.find(f"{A}pPr/{A}buAutoNum")
            counts = {above: count for above, count in counts.items() if above < level + (bullet is not None)}
            if bullet is not None:
                counts[level] = counts.get(level, whole(bullet.get("startAt"), 1) - 1) + 1
                style = bullet.get("type", "")
                shape_of = "({})" if style.endswith("Both") else "{})" if style.endswith("ParenR") else "{}."
                text = f"{shape_of.format(counted(counts[level], _STYLES.get(style[:7], '1')))} {text}"
            (self.out.item if len(paragraphs) > 1 else self.out.add)(text)

    def graphic(self, element: Element) -> None:
        """Reads the tables, charts and diagrams in it, and names what else may hold words."""
        for table in element.iter(f"{A}tbl"):
            self.out.table(self._grid(table))
        for part in element.iter("{*}chart", "{*}relIds"):
            name = self.target(part, "id" if local(part) == "chart" else "dm")
            if name not in self.package:
                self.out.leave_out("a chart or diagram is missing from the file")
            elif local(part) == "chart":
                self._chart(self.package.xml(name))
            else:
                self.paragraphs(self.package.xml(name))
        if next(element.iter("{*}oleObj", "{*}OLEObject"), None) is not None:
            self.out.leave_out("an embedded file or object is not opened")
            return
        for problem in large_pictures(element):
            self.out.leave_out(problem)

    def _grid(self, table: Element) -> list[list[Cell]]:
        has_header = is_on(table.xpath("string(*/@firstRow)") or None)
        grid: list[list[Cell]] = []
        for row in table.iterfind(f"{A}tr"):
            cells: list[Cell] = []
            for at, cell in enumerate(row.iterfind(f"{A}tc")):
                if is_on(cell.get("hMerge")) and cells:
                    cells.append(cells[-1])
                elif is_on(cell.get("vMerge")) and grid and at < len(grid[-1]):
                    cells.append(grid[-1][at])
                else:
                    is_bold = all(is_on(run.xpath("string(*/@b)") or None) for run in cell.iter(f"{A}r"))
                    # PowerPoint colours every new table's first row, so that is only as good as bold type.
                    cells.append(Cell(self.words(cell), is_bold=is_bold or (has_header and not grid)))
            grid.append(cells)
        return grid

    def _chart(self, chart: Element) -> None:
        """The values that the file keeps for drawing it, as a table for each series."""
        titles = [self.words(title) for title in chart.iter("{*}title")]
        caption = f"Chart: {', '.join(filter(None, titles))}".removesuffix(": ")
        before = len(self.out.blocks)
        for series in chart.iter("{*}ser"):
            labels, values = (_points(series, *names) for names in (("cat", "xVal"), ("val", "yVal")))
            name = " ".join(_points(series, "tx").values()) or series.findtext("{*}tx/{*}v") or "Value"
            rows = [[Cell(labels.get(at, str(at + 1))), Cell(value)] for at, value in values.items()]
            if rows:
                self.out.table([[EMPTY, Cell(name, is_header=True)], *rows], caption)
        if len(self.out.blocks) == before:
            self.out.leave_out("a chart keeps no values that can be read")


def large_pictures(element: Element) -> list[str]:
    sizes = (size for picture in element.iter("{*}pic") for size in picture.iterfind(f"*/{A}xfrm/{A}ext"))
    return [MAY_HOLD_TEXT for size in sizes if whole(size.get("cx")) * whole(size.get("cy")) > LARGE_PICTURE]


def chosen(alternatives: Element) -> Element:
    """Office writes some things twice, for new programs and for old."""
    has_words = (each for each in alternatives if "".join(each.itertext()).strip())
    return next(has_words, alternatives[0] if len(alternatives) else alternatives)


def _points(series: Element, *names: str) -> dict[int, str]:
    found: dict[int, str] = {}
    for part in (part for name in names for part in series.iterfind(f"{{*}}{name}")):
        code = part.findtext(".//{*}formatCode")
        for point in part.iter("{*}pt"):
            text, at = point.findtext("{*}v", ""), whole(point.get("idx"))
            if local(point.getparent()).startswith("num") and text[-1:].isdigit():
                text = shown(float(text), point.get("formatCode") or code)
            found.setdefault(at, one_line(text))
    return found
