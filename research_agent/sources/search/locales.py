"""The language and the country of a search."""

import re
from collections.abc import Container

from research_agent.core.text.language import CJK, OTHER, language, likelihoods
from research_agent.core.text.words import HAN
from research_agent.sources.search.backend import Query

# Each language with its main country. The smaller of two closely related languages would win by chance, so is left out.
COUNTRY_OF = dict(
    pair.split("-")
    for pair in """ar-sa bg-bg bn-bd ca-es cs-cz da-dk de-de el-gr en-us es-es et-ee fa-ir fi-fi fr-fr he-il hi-in hr-hr
    hu-hu hy-am id-id it-it ja-jp ka-ge ko-kr lt-lt lv-lv nl-nl no-no pl-pl pt-br ro-ro ru-ru sk-sk sl-si sr-rs sv-se
    sw-tz ta-in te-in th-th tr-tr uk-ua ur-pk vi-vn zh-cn""".split()
)
# The codes in DuckDuckGo's own menu. A country's main one comes first.
DUCKDUCKGO_REGIONS = """ar-es at-de au-en be-nl be-fr bg-bg br-pt ca-en ca-fr ch-de ch-fr cl-es cn-zh co-es cz-cs de-de
dk-da ee-et es-es es-ca fi-fi fr-fr gr-el hk-tzh hr-hr hu-hu id-en ie-en il-en in-en is-is it-it jp-jp kr-kr lt-lt lv-lv
mx-es my-en nl-nl no-no nz-en pe-es ph-en pk-en pl-pl pt-pt ro-ro ru-ru se-sv sg-en sk-sk sl-sl th-en tr-tr tw-tzh ua-uk
uk-en us-en us-es vn-en xa-ar za-en""".split()
DUCKDUCKGO_COUNTRIES = {"gb": "uk", "sa": "xa", "si": "sl", "sl": "none"}  # where it departs from ISO 3166
NO_REGION = "wt-wt"


def written_in(query: Query) -> str:
    """A decider searches in the question's language or in English, so a few Latin words need only tell those apart.

    It may load a model, so call it in a thread.
    """
    own, asked = language(query.text), language(query.question)
    if own in CJK:
        return "ja" if (own, asked) == ("zh", "ja") else own  # Japanese keywords may be all kanji
    candidates = {"en", own, asked}.difference(CJK)
    if candidates == {"en"}:
        return "en"
    if OTHER in candidates:
        candidates.add(likeliest(query.question if asked == OTHER else query.text, COUNTRY_OF))
    return likeliest(query.text, candidates)


def likeliest(text: str, among: Container[str]) -> str:
    return next(iter(likelihoods(text, among)))


def locale(query: Query) -> tuple[str, str]:
    """The language and country that the user named, or else the query's own."""
    spoken = query.language or written_in(query)
    home = "tw" if spoken == "zh" and _is_traditional(query.text) else COUNTRY_OF.get(spoken, "us")
    return spoken, query.country or home


def duckduckgo_region(spoken: str, country: str) -> str:
    name = DUCKDUCKGO_COUNTRIES.get(country, country)
    known = [region for region in DUCKDUCKGO_REGIONS if region.startswith(f"{name}-")]
    return f"{name}-{spoken}" if f"{name}-{spoken}" in known else next(iter(known), NO_REGION)


def _is_traditional(text: str) -> bool:
    """Big5 holds the traditional characters, and GB 2312 the simplified ones."""
    characters = "".join(re.findall(f"[{HAN}]", text))
    return len(characters.encode("big5", "ignore")) > len(characters.encode("gb2312", "ignore"))
