"""Dates and spans of time, as people type them and as search engines know them."""

import calendar
import contextlib
import re
from datetime import date, datetime, timedelta
from typing import Literal

Period = Literal["day", "week", "month", "year"]
PERIOD_DAYS: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
YEAR = re.compile(r"(?:19|20)\d\d")  # as a file, a table or a report gives it; an earlier one is more often a figure
# Both are matched in lower case and without accents.
_NOW = (
    r"\b(?:current(?:ly)?|now(?:adays)?|today|tonight|latest|newest|still|at present|presently|at th(?:e|is) moment"
    r"|most recent(?:ly)?|the present|so far|to date|anymore"
    r"|these days|this (?:year|month|week|weekend|morning|afternoon|evening|season)"
    r"|who is the (?:ceo|president|mayor|chief|head|leader)"
    r"|aktuell\w*|derzeit\w*|jetzt|heute|heutig\w*|momentan\w*|zur ?zeit|im moment|neueste\w*"
    r"|diese[ns]? (?:jahr|monat|woche)"
    r"|actuel\w*|maintenant|aujourd.?hui|en ce moment|ce soir|ce matin|cette (?:annee|semaine)"
    r"|actualmente|ahora|hoy|en este momento|esta (?:noche|semana)|este (?:ano|mes)"
    r"|atual(?:mente)?|atuais|agora|hoje|neste momento|esta noite"
    r"|attual\w+|adesso|oggi|stasera|in questo momento|quest.anno|questa settimana"
    r"|vandaag|vanavond|momenteel|huidige?|nieuwste|op dit moment|dit jaar|deze week"
    r"|сеичас|сегодня\w*|текущ\w+|нынешн\w+)\b"
    r"|现在|現在|目前|当前|當前|如今|最新|现任|現任|此刻|眼下|本[周週月日]|[这這](?:周|週|个月|個月)|今[年天日晚夜朝週月]"
    r"|(?<![\u4e00-\u9fff])今(?![\u4e00-\u9fff])|今[何誰]|いま[、のはも]|現時点"
    r"|지금|현재|오늘|최신|올해|요즘|이번 ?[주달]"
)
# These may mean something else, or a day close to this one. That is reason enough to ask a server again.
_NEAR_NOW = (
    r"\b(?:tomorrow|yesterday|last night|recent(?:ly)?|yet|ongoing|breaking|real.?time|live|news|weather"
    r"|gerade|noch|morgen|gestern|wetter"
    r"|encore|toujours|demain|hier|dernier\w*|meteo"
    r"|actual(?:es)?|todavia|aun|sigue|manana|ayer|ultim[oaie]s?|recientes?"
    r"|ainda|amanha|ontem|recente?s?"
    r"|ora|ancora|domani|ieri"
    r"|nu|nog|gisteren|laatste|actuele"
    r"|завтра|вчера|последн\w+)\b"
    r"|今|最近|明[天日]|昨[天日]|实时|實時|天[气氣気]|还在|還在|正在|まだ|きょう|내일|어제|최근|아직|날씨"
)
# Where one of those words is not about the time of asking. Any use that is not listed counts, since a miss costs more.
_ENDS_A_NOUN = r"(?= (?:of|in|on|at|to|from|through|across|for|when|that|is|was|do|does|can|will|flows?)\b| ?[?.]|$)"
_OTHER_SENSES = (
    r"\b(?:alternating|direct|electric(?:al)?|[ad]c|eddy|ocean|tidal|rip|air|convection|induced|inrush|leakage|rated"
    r"|peak|how much|unit of|voltage (?:and|or)|non|then)[ -]current\b"
    rf"|\b(?:the|a) (?:current|still){_ENDS_A_NOUN}"
    r"|\bcurrent[ -](?:ratio(?! of \w+ to )|assets?|liabilit\w+|portion|account|density|transformer"
    r"|(?:and|or) voltage|(?:working )?(?:directory|folder))\b"
    r"|\bstill[ -](?:lifes?|water|wine|image|photo\w*|frame)\b|\b(?:pot|solar|stands?|stood) still\b"
    r"|\bthe present (?:tense|perfect|simple|continuous|participle|value)\b|\bnow\(|\bnow and (?:then|again)\b"
    r"|\bat the latest(?! \w)|\bat the moment (?:of|when|that)\b|\b(?:used|how) to date\b|\bso far (?:from|away|as)\b"
    r"|\bim moment (?:des|als)\b|\bzur zeit des\b|\ben maintenant\b"
    # In Chinese, two words may meet in one of them: 出现|在, 项目|前, 日本|周边.
    r"|[出体體表发發实實展呈][现現][在任]|[项項节節题題科]目前|相[当當]前|日本[周週月日]|古今"
)
_CAPITALISED = r"[A-ZА-Я][\w'’]*"
# A title in quotes, or capitalised words in a row. "The Current President" is only a writer's habit.
_NAME = re.compile(
    r"《[^》]*》|『[^』]*』|(?<!\w)[\"“„«‘'][A-ZА-Я][^\"“”» ]{0,30} [^\"“”»]{1,80}?[\"“”»’'](?!\w)"
    rf"|(?<=\w )(?!Current|Latest|Newest){_CAPITALISED}(?: {_CAPITALISED})+"
)
_SMALL_WORDS = "a an and at by for in is of on or the to".split()
_PAST = r"\b(?:was|were|did|had)\b"
_MAY_BE_PRESENT = r"\b(?:is|are|am|do|does|has|have|can|will)\b|['’](?:s|re) still|\w (?:that|which|who) "


def today() -> date:
    """In the user's own time zone."""
    return datetime.now().astimezone().date()


def past_date(typed: object, last: bool = False) -> date:
    """The first day that `typed` covers; or the `last`, which may lie ahead. Raises ValueError."""
    text = {"today": "0d", "yesterday": "1d"}.get(text := str(typed).strip().lower(), text)
    if span := re.fullmatch(r"([0-9]{0,3}) ?(d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?|y(?:ears?)?)", text):
        return today() - timedelta(int(span[1] or 1) * next(n for p, n in PERIOD_DAYS.items() if p[0] == span[2][0]))
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        year, *rest = map(int, re.split("[-/.]", text))
        month, *day = rest or [12 if last else 1]
        found = date(year, month, *day or [calendar.monthrange(year, month)[1] if last else 1])
        if 1900 <= year < 3000 and (last or found <= today()):
            return found
    raise ValueError("give a past date such as 2026-03-31, 2026-03 or 2026, or a span such as 7d, 2w, 6m or 1y")


def is_about_now(question: str) -> bool:
    return _says(_NOW, question)


def needs_fresh(*texts: str) -> bool:
    """Whether a page or a search from hours ago could mislead whoever wrote one of these."""
    return _says(f"{_NOW}|{_NEAR_NOW}|{today()}", "\n".join(texts))


def _says(pattern: str, text: str) -> bool:
    from research_agent.core.text.words import unaccented  # the settings import this module, and --help must be quick

    def without_times(name: re.Match[str]) -> str:
        return re.sub(_NOW, "_", unaccented(name[0]))

    for line in text.splitlines():
        # In "Price of Gold Today", capitals make no name.
        is_headline = line.isascii() and all(word in _SMALL_WORDS for word in line.split() if word.islower())
        plain = unaccented(line if is_headline else _NAME.sub(without_times, line))
        if re.search(pattern, _without_the_past(re.sub(_OTHER_SENSES, "_", plain))):
            return True
    return False


def _without_the_past(line: str) -> str:
    """In "Was he still king in 1500?", "still" counts from then. "Who won the latest race?" counts from today."""
    if not re.search(_PAST, line) or re.search(_MAY_BE_PRESENT, line):
        return line
    years = re.findall(r"\b(?:in|by|during|as of)(?: \w+)? ([12]\d{3})\b", line)
    is_dated = years and all(int(year) < today().year for year in years)
    return re.sub(r"\b(?:still|latest|newest|most recent|so far)\b" if is_dated else r"\bstill\b", "_", line)
