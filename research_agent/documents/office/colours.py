"""Whether text can be read against what lies behind it, and the colours of an Office theme.

Where a colour is not known, the text counts as visible: to lose a heading is worse than to keep a hidden word.
"""

import colorsys
import re

from research_agent.documents.office.package import Element, Package, local, whole

Colour = tuple[int, ...] | None  # red, green and blue, up to 255; None if it is not known, or is not one plain colour
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
MIN_CONTRAST = 20  # in the channel that differs most
TINY_POINTS = 2
FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
_USUAL_SLOTS = {"bg1": "lt1", "tx1": "dk1", "bg2": "lt2", "tx2": "dk2"}


def is_tiny(points: float | None) -> bool:
    return points is not None and 0 < points <= TINY_POINTS


def blends(ink: Colour, paper: Colour) -> bool:
    return bool(ink and paper and max(abs(a - b) for a, b in zip(ink, paper, strict=True)) < MIN_CONTRAST)


def rgb(text: str | None) -> Colour:
    """As in "#FFFFFF", or with Excel's two digits in front."""
    found = re.fullmatch(r"(?i)(?:#|[\da-f]{2})?([\da-f]{6})", text or "")
    return tuple(bytes.fromhex(found[1])) if found else {"white": WHITE, "black": BLACK}.get(text or "")


def lit(colour: Colour, times: float, plus: float = 0) -> Colour:
    """With its lightness changed."""
    if not colour:
        return None
    hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in colour))
    lightness = min(1, max(0, lightness * times + plus))
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, saturation))


class Theme:
    def __init__(self, package: Package, part: str) -> None:
        """`part` is the one that has the theme."""
        scheme = package.optional(package.related(part, "theme", "theme/theme1.xml")).iterfind("*/{*}clrScheme/*/*")
        self._colours = {"lt1": WHITE, "dk1": BLACK} | {
            local(each.getparent()): rgb(each.get("lastClr") or each.get("val")) for each in scheme
        }
        self.slots = dict(_USUAL_SLOTS)

    def __getitem__(self, name: str) -> Colour:
        return self._colours.get(self.slots.get(name, name))

    def colour(self, fill: Element | None) -> Colour:
        """Of a DrawingML fill, or of a reference to one."""
        if fill is None or local(fill) not in ("solidFill", "fontRef", "fillRef", "bgRef") or not len(fill):
            return None
        name, changes = fill[0].get("lastClr") or fill[0].get("val", ""), {local(c): c.get("val") for c in fill[0]}
        times, plus = (whole(changes.pop(key, None), usual) / 1e5 for key, usual in (("lumMod", 10**5), ("lumOff", 0)))
        if whole(changes.pop("alpha", None), 10**5) < 10**5 or changes:
            return None
        return lit(self[name] if local(fill[0]) == "schemeClr" else rgb(name), times, plus)


def fill_of(properties: Element | None) -> Element | None:
    return next((each for each in (() if properties is None else properties) if local(each) in FILLS), None)
