"""The scale that a caption gives its figures, as in millions of dollars."""

import re

from research_agent.core.text.amounts import CURRENCY_CODES

_SCALE_WORDS = {
    3: r"thousands?|tausend|tsd|milliers|miles(?= de)|migliaia|milhares|tusen|duizenden|тыс\w*",
    5: r"lakhs?|lacs",
    6: r"millions?|(?-i:mn|MM)|mio|mln|millionen|millones|milioni|milhões|millioner|miljoner|miljoenen|млн",
    7: r"crores?",
    9: r"billions?|bn|mrd|milliarden|milliards|miliardi|milliarder|miljarder|млрд",
    12: r"trillions?",
}
_SIGNS = {6: "百[万萬]|백만", 9: "十[亿億]|십억", 3: "[千천]", 4: "[万萬]", 8: "[亿億억]"}
_LETTERS = {3: "k", 6: "m[mn]?|mil", 9: "b"}  # these are a scale only beside a currency
_PREFIXES = {3: "[kKT]", 6: "[mM]"}  # as in kEUR and MSEK


def _powers(powers: dict[int, str]) -> str:
    return "(?:{})".format("|".join(f"(?P<p{power}>{words})" for power, words in powers.items()))


_POWER = rf"{_powers(_SCALE_WORDS)}\b\.?"
_CODE = rf"(?-i:{CURRENCY_CODES}|RM|Rs\.?|Rp|kr\.?)"
_MONEY = rf"(?:[$€£¥₹₩]|\b{_CODE})"
_UNIT = (
    r"(?:dollars?|euros?|pounds?|sterling|yen|yuan|renminbi|francs?|franken|crowns?|kron[eo]r|rupees?|pesos?|reais|won"
    rf"|rand|руб\w*|shares|units|tonnes|tons|barrels|persons|{_CODE}|[A-Z]*[$€£¥₹₩])"
)
_IN = r"(?<!resulted )(?<!resulting )(?<!result )\b(?:in|en|em|i|в) "
_OF = r"(?:(?:of|de|di|av) |d['’])"
_END = r"(?= ?(?:$|[.,;:)）\]—–]|(?:except|unless|and|with)\b)| (?-i:[A-Z(]))"  # a title or a sentence may follow
_SCALE_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?:{_IN}|[(（\[:：,] ?|^){_POWER}(?: {_OF}?(?:[\w.]+ ){{0,2}}?{_UNIT})?{_END}",
        rf"(?:{_IN}|[(\[]){_POWER} {_OF}?[\w. ]{{1,30}}(?=[)\]])",
        rf"(?:{_IN}){_POWER} {_OF}\w+(?=:?$)",
        rf"\b(?:are|expressed|stated|presented|shown|given|figures|amounts) {_IN}{_POWER}",
        rf"(?:{_MONEY}|\b(?:US )?(?:dollars?|euros?)) ?['’]?{_POWER}",
        rf"{_MONEY} ?['’]?{_powers(_LETTERS)}\b(?![&.-]\w)",
        rf"(?<![\d\w])(?<!\d )(?-i:{_powers(_PREFIXES)})(?:€|(?-i:USD|EUR|GBP|CHF|NOK|SEK|DKK|kr)\b)(?! ?\d{{1,3}}\b)",
        rf"(?:{_MONEY} ?['’‘]?|(?:{_IN}|[(\[]|^)['’‘]?|(?<!\d)['’‘])(?P<p3>000)(?:['’]?s)?\b(?![.,-]?\d)",
        rf"(?:(?:{_IN}|\()(?:{_CODE} ?|[x×] ?)|{_IN}[$€£]?)(?P<p3>1[,. ]?000)(?=\)|$)|\b1,?(?P<q3>000)['’]?s\b",
        rf"(?:[(（:：,，] ?|人民币|^){_powers(_SIGNS)} ?(?=[)）元円美港股人吨원]|$)",
    )
]
_MAY_NAME = re.compile("|".join([*_SCALE_WORDS.values(), *_SIGNS.values(), "000", _MONEY, _CODE]), re.IGNORECASE)
_SHARES = re.compile(r"(?i)\b(?<!per )(?<!per-)shares?\b(?! of\b)|股")
_COUNTS_SHARES = re.compile(r"(?i)\b(?:shares|basic|diluted?|dilutive|number|options|units|awards)\b|股")


def scales(text: str) -> set[int]:
    """The powers of ten that it names. "In millions, except shares in thousands" names two."""
    return {power for _, power in _scales_found(text)}


def states_scale(text: str) -> bool:
    return bool(_scales_found(text))


def scales_for(caption: str, label: str) -> set[int]:
    """Of a caption's two scales, one that is said of shares holds only for a row or column that counts them."""
    found, general, start = _scales_found(caption), set(), 0
    for end, power in found:
        if not _SHARES.search(caption, start, end):
            general.add(power)
        start = end
    return general if general and not _COUNTS_SHARES.search(label) else {power for _, power in found}


def scale_words(text: str, limit: int) -> str:
    """The last sentence that states a scale. Of one that is longer than `limit`, the words around the scale."""
    for sentence in reversed(re.split(r"(?<=[a-z)]{2}[a-z)]\.) (?=[A-Z(])", text)):
        if not (found := _scales_found(sentence)):
            continue
        if len(sentence) <= limit:
            return sentence
        brackets = [each for each in re.findall(r"\([^()]*\)", sentence) if len(each) <= limit and states_scale(each)]
        return brackets[-1] if brackets else "…" + sentence[: found[-1][0]][1 - limit // 3 :].partition(" ")[2]
    return ""


def _scales_found(text: str) -> list[tuple[int, int]]:
    """Where each ends, and its power of ten."""
    matches = (each for form in _SCALE_FORMS for each in form.finditer(text)) if _MAY_NAME.search(text) else ()
    by_start = {each.start(name): (each.end(), int(name[1:])) for each in matches if (name := each.lastgroup)}
    return sorted(by_start.values())
