"""What the words around a figure say of it: that it is rough, is below zero, or names a thing and measures nothing."""

import re
from typing import Literal

from research_agent.core.text.language import OTHER, language
from research_agent.core.text.words import any_of

REACH = 200  # characters before a figure in which its words are sought
Role = Literal["amount", "label", "maybe a year"]

_HEDGES = {
    "exactly": r"exactly|precisely|恰好|正好",
    "nearly": r"nearly|almost|just under|close to|近|fast|près de|casi",
    "below": r"under|less than|fewer than|below|up to|不到|不足",
    "above": r"over|more than|above|at least|exceed(?:s|ed|ing)?|超过?|逾|über|mehr als|plus de|más de",
    "about": r"about|around|approx(?:imately|\.)?|roughly|some|circa|ca?\.|[~≈约約]|etwa|rund|environ|cerca de|около",
}
_HEDGE = re.compile(
    "(?<![a-z])(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in _HEDGES.items())
    + r")[为為]? ?(?:US|(?-i:[A-Z]{3}) ?)?[-$€£¥₹]*$",
    re.IGNORECASE,
)

# A figure after one of these is the size of the fall, or the level that was reached.
_FALL = (
    r"\b(?:(?<!in the )f[ae]ll|drop|declin|decreas|down|lower|reduc|shr[aiu]nk|contract(?:ed|ion|ing|s by)"
    r"|cuts?\b|less\b|slid|slip|retreat"
    r"|plung|plummet|weake|dip(?:s|ped)?\b|worse|s[aiu]nk|slump|tumbl|eased|shed|smaller|fewer|colder|cool(?:ed|er)"
    r"|(?:ge|ver)(?:sunk|fall|ring)|fiel|rückg|zurück|schrumpf|weniger|niedriger|baiss|chut|recul|moins|di[s]?minu|cay[óe]"
    r"|ca[ií][dur]|baj[aóo]|descen|redu[jzç]|menos|queda|recu[oa]|cal(?:o|at[aeio])\b|sces[aeio]|meno\b|(?:ge)?daal|daling"
    r"|minder)|[降跌减減滑缩縮]|(?<![多至])少|低[了于於]"
)
_LOSS = (
    r"\b(?:los[esti]|n[eé]gati[vfe]|d[eé]fi[cz]it|outflow|used\b|spen[dt]|pa(?:ys?|ying|id)\b|unfavou?rable|shortfall"
    r"|overdra[wf]|owe[sd]?\b|expen(?:se|dit)|depth|headwind|drag|sub-?zero|verl[uoi]|perte|p[eé]rd|prejuízo|tekort)|verlust|[亏虧负負损損]|赤字|流出"
)
_RISE = r"\b(?:r[io]se|risen|gr[eo]w|increas|gain|profit|surplus|inflow|higher|positive|up\b)|[增涨漲升盈]"
_DIRECTION = re.compile(f"(?P<fall>{_FALL})|(?P<loss>{_LOSS})|{_RISE}", re.IGNORECASE)
# Here "to" leads to no level and a word of a rise tells of none: "the loss rose to 3", "a drop in profit of 3%".
_IDLE = any_of(
    r"(?:(?<=loss)|(?<=losses)|(?<=deficit)|(?<=outflow))(?: ha[sd])?"
    r" (?:rose|risen|gr[eo]w|[id][ne]creas|widen|narrow|deepen|f[ae]ll|shr[au]nk)\w* to\b",
    r" (?:amount(?:ed|s|ing)|by up) to\b| in (?:\w+ )?(?:profit|growth|gain|surplus|inflow)s?\b",
)
_NEW_CLAUSE = any_of(
    r"(?<=[a-z]{4})\. |[;。] ?(?![^;]*[:：])|\b(?:but|while|whereas|when)\b",
    r"\b(?:and|as|after|so) (?:the|it|its|their)\b|, (?:it|the \w+ (?:was|is))\b",
)
_LEVEL = re.compile(
    r"(?:\b(?:(?<!due )(?<!compared )to|from|below|at(?! least| an? (?:\w+ )?(?:rate|pace))|reach\w*|hit\w*|low"
    r"|auf|hasta|naar|tot)\b|[至到])(?:(?!\b(?:by|was|were|is|um)\b)[^\d,])*$",
    re.IGNORECASE,
)
_AT_ONCE = re.compile(r"\w*\W*(?:(?:by|of|was|um|de|about|around|nearly|over|some) )*$")
_UNDER = r"\b(?:below|beneath|short|under (?:zero|par|budget)|in the red|of frost|unter|sous|abaixo|sotto|onder)"
_SIGN = any_of(_FALL, _LOSS, _UNDER)
_SAME_PHRASE = any_of(r"(?:(?!\b(?:and|but|as|after|when|despite|before|from|to|with|on)\b)[^\d,;.，。])*")

_LABELS = any_of(
    r"\b(?:n[or]\.|(?<!total )(?<!the )number|id|code|zip|postcode|pin|isbn|(?:tele)?phone)(?: is| was)?[ :]+$",
    r"(?<!per )(?<!last )(?<!this )"
    r"\b(?:room|flight|route|line|model|version|page|section|article|chapter|order|invoice|port|error|year|date):? $",
    r"[#№§第] ?$|(?-i:[A-Z])-?$|\b(?-i:AD) $",
)
_NAME_BEFORE = re.compile(r"[\w,] [A-Z][a-z]+ $")  # a Boeing 747
_TIME_BEFORE = re.compile(
    r"(?i)\b(?:in|since|until|during|before|after|dat\w+ (?:from|(?:back )?to)) (?:about |around )?$"
)
_TIME_AFTER = re.compile(
    r"(?:st|nd|rd|th)\b| ?(?:[年号號]|(?:BCE?|AD|CE|Jan(?:uary)?|Feb(?:ruary)?|March|April|May|June|July|Aug(?:ust)?"
    r"|(?:Sept|Nov|Dec)(?:ember)?|Oct(?:ober)?)\b)"
)
_COUNTS = re.compile(r" (?:[a-z]+ )??(?:[a-z]{2,}[^\Wsui]s|people|men|women|children|staff)\b|[多余]?[人名个個位家座]")
_QUANTITY = re.compile(r"(?i)\b(?:population|total|count|number of|capacity|amount|sum|average)\b[^\d,;.]*$")


def hedge_beside(before: str, after: str) -> str:
    if hedge := _HEDGE.search(before):
        return hedge.lastgroup or ""
    return "about" if re.match("[^,;.。]{0,3}左右", after) else ""


def carries_a_minus(before: str, after: str, is_a_temperature: bool = False) -> bool:
    """As "fell 3%" and "a loss of 3" do, but not "fell to 3%", "the low was 3" or "costs fell and sales rose 3%"."""
    if is_surely_positive(before := _IDLE.sub("", before[-REACH:])):
        return False
    if (follows := _SIGN.search(after)) and _SAME_PHRASE.fullmatch(after, 0, follows.start()):
        return True
    words = list(_DIRECTION.finditer(_NEW_CLAUSE.split(before)[-1]))
    if not words or not (nearest := words[-1]).lastgroup:
        return False
    between = nearest.string[nearest.end() :]
    if is_a_temperature:  # far more often a level than a change
        return bool(_AT_ONCE.match(between))
    return nearest.lastgroup == "loss" or not _LEVEL.search(between)


def is_surely_positive(before: str) -> bool:
    """As in "fell to 3%" and "+3%"."""
    return bool(re.search(r"(?:\bto|至|到|\+) ?[$€£]?$", before[-5:]))


def may_tell_of_a_fall(text: str) -> bool:
    return bool(_SIGN.search(text))


def has_unknown_words(text: str) -> bool:
    """In such a language, any word may carry a sign."""
    return language(text) in (OTHER, "ja", "ko")


def role_of(written: str, before: str, after: str) -> Role:
    """Of a figure with no unit. Only an amount can be rounded: 1648 is not "about 1600" if it is a year or a room."""
    if not re.fullmatch(r"\d+(?: \d+)*", written):
        return "amount"
    if written.startswith("0") or _TIME_AFTER.match(after):
        return "label"
    before, counts = before[-40:], _COUNTS.match(after)
    if not counts and (_LABELS.search(before) or _NAME_BEFORE.search(before)):
        return "label"
    if _TIME_BEFORE.search(before) and len(written) in (3, 4):
        return "maybe a year" if counts else "label"
    is_like_a_year = re.fullmatch(r"1\d{3}|20\d\d", written)
    return "maybe a year" if is_like_a_year and not counts and not _QUANTITY.search(before) else "amount"
