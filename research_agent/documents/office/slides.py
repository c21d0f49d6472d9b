"""PowerPoint files (pptx): each slide under its number and title, then its speaker's notes and comments."""

import functools
from collections.abc import Iterator

from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.office.colours import WHITE, Colour, Theme, blends, fill_of, is_tiny
from research_agent.documents.office.drawings import A, Drawings, chosen
from research_agent.documents.office.package import Element, Package, is_on, local, whole

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "sldImg", "hdr")
Box = tuple[int, ...] | None  # left, top, right and bottom, if they are known
MAX_SHAPES = 500  # with more on a slide, what lies behind each is not worked out
_TEXT_STYLES = {"title": "titleStyle", "ctrTitle": "titleStyle", "body": "bodyStyle", "subTitle": "bodyStyle"}


def read_pptx(data: bytes) -> Document:
    package, out = Package(data), Builder()
    main = package.main_part()
    deck, sight, titles = Drawings(package, main, out), _Sight(package), []
    people = (package.optional(package.related(main, kind)) for kind in ("commentAuthors", "authors"))  # old, and new
    authors = {each.get("id"): each.get("name") for listed in people for each in listed}
    for number, entry in enumerate(package.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        part = deck.target(entry)
        if part not in package:
            out.leave_out(f"slide {number} is missing from the file")
        elif not is_on((slide := package.xml(part)).get("show", "1")):
            out.leave_out(f"slide {number} is hidden")
        else:
            sight.blank_unseen(slide, part)
            titles.append(_slide(slide, number, Drawings(package, part, out)))
            if notes := package.related(part, "notesSlide"):
                with out.under("Speaker's notes"):
                    _read(list(_shapes(package.xml(notes))), Drawings(package, notes, out))
            if comments := package.related(part, "comments"):
                for comment in package.xml(comments).iter("{*}cm", "{*}reply"):
                    with out.under(f"Comment by {authors.get(comment.get('authorId')) or 'a reviewer'}", aside=True):
                        out.add(comment.findtext("{*}text") or " ".join(map(deck.words, comment.iterfind("{*}txBody"))))
    return out.document(next(filter(None, titles), "") or package.title())


def _slide(slide: Element, number: int, drawings: Drawings) -> str:
    shapes = list(_shapes(slide))
    title = " ".join(drawings.words(shape) for shape in shapes if _role(shape) in _TITLES).strip()
    drawings.out.headings = {1: f"Slide {number}: {title}".removesuffix(": ")}
    drawings.out.add(title)  # often the slide's one statement, so it can be cited
    _read([shape for shape in shapes if _role(shape) not in _TITLES], drawings)
    return title


def _read(shapes: list[Element], drawings: Drawings) -> None:
    for shape in shapes:
        if local(shape) != "sp":
            drawings.graphic(shape)
        elif _role(shape) not in _FURNITURE:
            drawings.paragraphs(shape)


def _shapes(group: Element) -> Iterator[Element]:
    for child in group:
        if child.xpath("*/*[local-name()='cNvPr'][@hidden='1' or @hidden='true']"):
            continue
        if local(child) in ("cSld", "spTree", "grpSp"):
            yield from _shapes(child)
        elif local(child) == "AlternateContent":
            yield from _shapes(chosen(child))
        elif local(child) in ("sp", "graphicFrame", "pic"):
            yield child


def _role(shape: Element) -> str:
    return str(shape.xpath("string(*/*/*[local-name()='ph']/@type)"))


class _Sight:
    """Blanks the text that is too small to read, or has the colour of what lies behind it.

    A slide takes what it does not say from its layout, and that from its master.
    """

    def __init__(self, package: Package) -> None:
        self._package, self._shared = package, functools.cache(package.optional)
        self._themes = functools.cache(functools.partial(Theme, package))

    def blank_unseen(self, slide: Element, part: str) -> None:
        layout = self._package.related(part, "slideLayout")
        master = self._package.related(layout, "slideMaster")
        self._layers, self._theme = [slide, self._shared(layout), self._shared(master)], self._themes(master)
        for layer in reversed(self._layers):
            for mapping in layer.iter("{*}clrMap", f"{A}overrideClrMapping"):
                self._theme.slots = dict(mapping.attrib)
        shapes = (shape for layer in self._layers for shape in layer.iter("{*}sp", "{*}pic", "{*}graphicFrame"))
        self._lineage = functools.cache(self._inherited)
        self._filled = [self._box(shape) for shape in shapes if self._fill(shape) is not None]
        for shape in slide.iter("{*}sp", "{*}graphicFrame"):
            paper = self._paper(shape)
            for text in shape.iter(f"{A}t"):
                cell = next(text.iterancestors(f"{A}tc"), None)
                own = None if cell is None else fill_of(cell.find(f"{A}tcPr"))
                if self._hides(text.getparent(), shape, paper if own is None else self._theme.colour(own)):
                    text.text = " "

    def _hides(self, run: Element, shape: Element, paper: Colour) -> bool:
        looks = list(self._looks(run, shape))
        if is_tiny(next((whole(look.get("sz")) / 100 for look in looks if look.get("sz")), None)):
            return True
        if any(look.xpath("*[local-name()='highlight'] | */*[not(@val or local-name()='noFill')]") for look in looks):
            return False  # as with an outline or a shadow
        inks = (look if local(look) == "fontRef" and len(look) else fill_of(look) for look in looks)
        if (ink := next((each for each in inks if each is not None), None)) is None:
            return False
        is_clear = local(ink) == "noFill" or ink.find(f"*/{A}alpha[@val='0']") is not None
        return run.find(f"*/{A}hlinkClick") is None and (is_clear or blends(self._theme.colour(ink), paper))

    def _looks(self, run: Element, shape: Element) -> Iterator[Element]:
        """The one that counts most comes first."""
        path = f"{A}lvl{whole(run.getparent().xpath('string(*/@lvl)')) + 1}pPr/{A}defRPr"
        yield from run.iterfind(f"{A}rPr")
        for each in self._lineage(shape):
            yield from each.iterfind(f"*/{A}lstStyle/{path}")
            yield from each.iterfind(f"*/{A}fontRef")
        if (mark := _placeholder(shape)) is not None and (style := _TEXT_STYLES.get(mark.get("type", "body"))):
            yield from self._layers[-1].iterfind(f"*/{{*}}{style}/{path}") if local(shape) == "sp" else ()

    def _inherited(self, shape: Element) -> list[Element]:
        """It, and the placeholders that it fills."""
        found = [shape]
        for layer, key, usual in zip(self._layers[1:], ("idx", "type"), ("0", "body"), strict=True):
            if (mark := _placeholder(found[-1])) is not None:
                wanted = {"ctrTitle": "title", "subTitle": "body"}.get(name := mark.get(key, usual), name)
                marks = (each for each in layer.iter("{*}ph") if each.get(key, usual) == wanted)
                found += [each.getparent().getparent().getparent() for each in marks][:1]
        return found

    def _fill(self, shape: Element) -> Element | None:
        """None if what lies behind shows through. A picture, table or chart is its own fill."""
        if local(shape) != "sp":
            return shape
        for each in self._lineage(shape):
            if (fill := fill_of(each.find("{*}spPr"))) is not None:
                return None if local(fill) == "noFill" else fill
            if (fill := each.find(f"*/{A}fillRef")) is not None and fill.get("idx") != "0":
                return fill
        return None

    def _paper(self, shape: Element) -> Colour:
        if (fill := self._fill(shape)) is not None:
            return self._theme.colour(fill)
        ours = self._box(shape)
        if len(self._filled) > MAX_SHAPES or any(_may_overlap(ours, theirs) for theirs in self._filled):
            return None
        for background in (each for layer in self._layers for each in layer.iterfind("*/{*}bg/*")):
            is_plain = local(background) == "bgRef" and background.get("idx") == "1001"
            return self._theme.colour(background if is_plain else fill_of(background))
        return WHITE

    def _box(self, shape: Element) -> Box:
        """The outermost group stands for all that is in it."""
        for each in list(shape.iterancestors("{*}grpSp"))[-1:] or self._lineage(shape):
            for place in each.xpath("(. | *)/*[local-name()='xfrm'][*[2]]"):
                x, y, wide, tall = (whole(place.xpath(f"string(*/@{name})")) for name in ("x", "y", "cx", "cy"))
                return None if whole(place.get("rot")) else (x, y, x + wide, y + tall)
        return None


def _may_overlap(ours: Box, theirs: Box) -> bool:
    return not (ours and theirs) or all(ours[at] < theirs[at + 2] and theirs[at] < ours[at + 2] for at in (0, 1))


def _placeholder(shape: Element) -> Element | None:
    return shape.find("*/*/{*}ph")
