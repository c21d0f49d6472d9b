"""Citations that name their work: by author and year, by author and page, or by a short title."""

import re
from collections.abc import Sequence

from research_agent.core.text.words import unaccented
from research_agent.documents.citing.entries import AND, LEAD, NAME_WORD, SURNAME, UNDATED, Entry, Work, words_of
from research_agent.documents.citing.marks import CLOSE, LINK, NEAR, OPEN, SET_APART, YEAR, linked

_PART = r"(?i:pp?|S|ch|chap|chapters?|sec|sect|sections?|§+|paras?|tables?|fig|figures?|eq|vol|theorem|pages?)\.? ?"
_RANGE = r"(?:[.–-]+\d+)*(?: ?ff?\b\.?)?"
PLACE = rf"{_PART}(?:\d+|[A-Z]\b|[ivxIVX]+\b){_RANGE}"
_PAGES = rf"(?:{PLACE}|(?!{YEAR}\b)\d+{_RANGE})"
_LOCATOR = rf"(?:(?:[,:] ?| (?={_PART})){_PAGES})*"
_DATED = re.compile(
    rf"{SET_APART}|(?<![\d./–-])(?:\[?\d{{4}}[/\]] ?)?(?P<year>{YEAR}|\b(?:{UNDATED}))(?![^\W等]|[–-]\d)"
    rf"(?P<letters>(?<=\d[a-z])(?:[,;] ?[a-z](?=[,;:)\]]))+)?{_LOCATOR}"
)
_OTHERS = frozenset(("al", "alii", "others", "colleagues", "coworkers", "workers", "coll", "a", "等"))
_JOINTS = _OTHERS | {"and", "und", "et", "y", "e", "og", "och", "en", "u", "co", "s", "和", "与", "人"}
_BEFORE_YEAR = re.compile(r"[.,，:”\"’']* ?(?:[(（\[](?:(?:see|e\.g\.|cf\.)?,? )?)?$")
_AUTHORS = rf"{SURNAME}(?:(?:, | |,? {AND} ){SURNAME}){{0,5}}(?P<others>,? et al\.?)?"
_NAMES = re.compile(rf"(?<![\w’'-]){_AUTHORS}(?P<gap>,? [(\[]|, | )$")
_NO_AUTHOR = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|(?:Jan|Febr)uary|March|April|May|June|July|August"
    r"|(?:Septem|Octo|Novem|Decem)ber|Spring|Summer|Autumn|Fall|Winter|In|Since|From|Until|By|Before|After|FY)\W*$"
)
_BRACKETS = re.compile(rf"{SET_APART}| ?[(（\[](?P<inner>(?:{SET_APART}|[^()（）\[\]{OPEN}]){{1,300}}+)[)）\]]")
_FILLER = re.compile(
    r"(?i)\b(?:see|also|but|e\. ?g|i\. ?e|cf|compare|vgl|siehe|voir|and|as|cited|quoted|qtd|reviewed|in|among|others"
    r"|for|an?|more|further|example|instance|details|reviews?|overview|references|therein)\b|[\W_]"
)
IBID = re.compile(rf"{LEAD.pattern}(?:(?:ibid|ibidem|ebd|ebenda|ivi)\b|(?:id|idem)\b(?!\W+[^\W\d]{{4}})|同上)")
AS_BEFORE = "#ibid"  # the key of whatever was cited last
_NO_TITLE = _JOINTS | {"p", "pp", "at", "op", "loc", "cit", "supra", "n", "note", "above", "f", "ff", "ch", "chap"}
_NAME_AND_PAGE = re.compile(rf" ?(?!{PLACE}|(?:Appendix|Act|Part|Step|Example|Article) ){_AUTHORS} \d{{1,3}}{_RANGE}")
_IS_OPEN = re.compile(r"[(（\[][^)）\]]*$")


def with_names_linked(text: str, entries: Sequence[Entry], lists_by_name: bool) -> str:
    """Each becomes a link to its entry's key, or a link to nowhere. Names that are a part of the sentence stay."""
    left, end, names = "", 0, ""  # `names` are those of the last citation, as in "Holm, 2019, 2020"
    for found in _DATED.finditer(text):
        gap, end, year = text[end : found.start()], found.end(), found["year"]
        left += gap
        goes_on = bool(names and re.fullmatch(rf"[,;] ?|,? {AND} |\)[,;] \(", gap))
        before = names if goes_on else re.split(rf"[\d{CLOSE}]", left[-3 * NEAR :])[-1]
        years = [year, *(year[:4] + letter for letter in re.findall("[a-z]", found["letters"] or ""))] if year else []
        fits = [_fitting(before, each, entries) for each in years]
        is_open = _IS_OPEN.search(re.sub(SET_APART, "", left[-9 * NEAR :]))
        is_enclosed = bool(is_open and re.match(r"[,;:)）；\]]", text[end:]))
        start = 0 if goes_on else fits[0][0] if fits and fits[0][1] else _unlisted(before, is_enclosed, lists_by_name)
        if start is None or not year:
            left, names = left + found[0], ""
            continue
        names = before[start:]
        left = left.removesuffix(names) if is_open and not goes_on and not _IS_OPEN.search(names) else left
        shown = _BEFORE_YEAR.sub("", names, count=1).replace("et al", "et al.")
        left += "".join(_link(f"{shown}, {each}", fit[1]) for each, fit in zip(years, fits, strict=True))
    by_page = lists_by_name and 2 * sum(each.work.is_dated for each in entries) < len(entries)  # as in MLA's style
    return _BRACKETS.sub(lambda found: _tidied(found, entries if lists_by_name else (), by_page), left + text[end:])


def _link(written: str, entries: list[Entry]) -> str:
    """It never guesses between two."""
    return linked(f"({written.strip()})", entries[0].key if len(entries) == 1 else "")


def _fitting(before: str, year: str, entries: Sequence[Entry]) -> tuple[int, list[Entry]]:
    """Where the names at the end of `before` begin, and the entries that fit them best."""
    words = list(NAME_WORD.finditer(_BEFORE_YEAR.sub("", before, count=1)))
    ranked: dict[tuple[int, ...], tuple[int, list[Entry]]] = {}
    for entry in entries if words and _BEFORE_YEAR.match(before, words[-1].end()) else ():
        if _has_year(work := entry.work, year) and (run := _run_of_names(words, work)):
            said = [unaccented(each[0]) for each in run]
            count, says_others = sum(name in said for name in work.surnames), not _OTHERS.isdisjoint(said[1:])
            more = len(work.surnames) - count + 2 * work.has_others
            is_alike, is_exact = says_others == bool(more), year in work.years
            if is_alike or is_exact:
                rank = count, is_alike, is_exact, says_others and more > 1, len(run)
                ranked.setdefault(rank, (run[0].start(), []))[1].append(entry)
    return ranked[max(ranked)] if ranked else (0, [])


def _has_year(work: Work, year: str) -> bool:
    if not year[0].isdigit():
        return not work.reference.year
    return any(year in (listed, listed[:4]) or listed == year[:4] for listed in work.years)


def _run_of_names(words: list[re.Match[str]], work: Work) -> list[re.Match[str]]:
    """The last words, if they are this work's authors from its first one on."""
    text, run = words[0].string, list[re.Match[str]]()
    for word in reversed(words):
        if unaccented(word[0]) not in work.names | _JOINTS or (run and _IS_OPEN.search(text, word.end(), run[0].end())):
            break
        run.insert(0, word)
    while run and (unaccented(run[0][0]) not in work.names or run[0][0] in ("and", "the", "of", "for", "a")):
        run = run[1:]
    first = next((name for each in run if (name := unaccented(each[0])) in {*work.surnames, *work.openings}), None)
    is_coauthor = run and re.search(rf"{SURNAME},? (?:and|&) $", text[: run[0].start()])  # of another first author
    return run if first in work.openings and not is_coauthor and not all(each[0].islower() for each in run) else []


def _unlisted(before: str, is_enclosed: bool, lists_by_name: bool) -> int | None:
    """Where the names begin, if this is a citation although no entry fits. "Titanic (1997)" may be none."""
    if _NO_AUTHOR.search(before) or not (names := _NAMES.search(before)):
        return None
    is_alone = _IS_OPEN.search(names["gap"]) or LEAD.fullmatch(re.split(r"[(\[;]", before[: names.start()])[-1])
    is_citation = is_enclosed and is_alone and (names["gap"] == ", " or lists_by_name)
    return names.start() if names["others"] or is_citation else None


def _tidied(found: re.Match[str], entries: Sequence[Entry], by_page: bool) -> str:
    """Brackets that hold only citations go. Other words stay in them, and the citations follow."""
    parts = re.split(f";(?![^{OPEN}]*{CLOSE})", found["inner"] or "")
    for at, part in enumerate(parts):
        may_cite = OPEN not in part and not part.islower() and (by_page or re.search(f" {_PAGES}$", part))
        named = shortened(part, entries) if may_cite else []
        if by_page and re.fullmatch(rf"\d{{1,3}}{_RANGE}", part):  # a page of the author who was named last
            names = reversed(list(re.finditer(_AUTHORS, found.string[: found.start()])))
            named = next(filter(None, (shortened(name[0], entries) for name in names)), [])
        # With a year and an author of the list, it is a citation even if its form is not understood.
        is_odd = OPEN not in part and re.search(YEAR, part) and _names_one(part, entries)
        if named or is_odd or (by_page and _NAME_AND_PAGE.fullmatch(part)):
            parts[at] = _link(part, named)
        elif (IBID.match(part) and "." in part) or (entries and re.fullmatch(r"pp?\. ?[\d–-]+", part)):
            parts[at] = linked(f"({part})", AS_BEFORE)
    links = [link[0] for link in LINK.finditer(";".join(parts)) if link["href"][:1] in "#"]
    rest = LINK.sub(lambda link: "" if link[0] in links else link[0], ";".join(parts))
    rest = re.sub(r" ?([,;])[ ,;]*(?= |$)", r"\1", rest).strip(" ,;")
    return (f" ({rest})" if _FILLER.sub("", rest) else "") + "".join(links) if links else found[0]


def _names_one(text: str, entries: Sequence[Entry]) -> bool:
    said = words_of(" ".join(re.findall(SURNAME, text)))
    return any(name in said for entry in entries for name in entry.work.surnames[:1])


def shortened(text: str, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that "Holm, Harbour Survey, 12" or "Holm 12" may mean: it has no word that they lack."""
    said = [word for word in words_of(LEAD.sub("", text, count=1)) if word not in _NO_TITLE]
    years = re.findall(rf"(?<![\d–-]){YEAR}(?![\d–-])", text)
    named = (each for each in entries if each.work.openings.intersection(said[:4]) and said[0] in each.work.names)
    fitting = [each for each in named if each.work.words.issuperset(said)]
    fitting = [each for each in fitting if all(_has_year(each.work, year) for year in years)]
    if re.search("et al|and others", text):
        return [each for each in fitting if each.work.has_others or each.work.surnames[2:]] or fitting
    fully_named = [each for each in fitting if not each.work.has_others and set(said).issuperset(each.work.surnames)]
    return fully_named or fitting
