"""What the words around a figure say of it: how exact it is, and whether it may stand for a negative one."""

import re

from research_agent.core.text.language import language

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
_DOWNWARD = re.compile(
    r"\b(?:f[ae]ll|drop|declin|decreas|down|lo(?:w|s[esti])|negativ|deficit|reduc|shr[aiu]nk|contract|cut|less|below"
    r"|outflow|used|spen[dt]|pa(?:ys?|ying|id)\b|slid|slip|plung|plummet|unfavou?rable|short|weak|dip(?:s|ped)?\b|wors"
    r"|s[aiu]nk|slump|tumbl|eased|shed|small|fewer|headwind|drag)|[降跌减減亏虧负負损損少滑]",
    re.IGNORECASE,
)


def hedge_beside(before: str, after: str) -> str:
    if hedge := _HEDGE.search(before):
        return hedge.lastgroup or ""
    return "about" if re.match("[^,;.。]{0,3}左右", after) else ""


def may_tell_of_a_fall(text: str) -> bool:
    """In a language whose words are unknown here, any text may."""
    return bool(_DOWNWARD.search(text)) or language(text) not in ("en", "zh")


def is_surely_positive(before: str) -> bool:
    """As in "fell to 3%" and "+3%"."""
    return bool(re.search(r"(?:\bto|至|到|\+) ?[$€£]?$", before))
