"""What the rules make of a statement. Their refusal stands whatever a model says."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.check import CitingStatement, StatementCheck
from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text.language import language
from research_agent.core.text.words import NOTE_MARK, STOPWORDS, UNSPACED, shorten, stems, unaccented
from research_agent.grounding.claims import checked_claim, offered_by_sentence
from research_agent.grounding.figures import COUNT, Figure, figures
from research_agent.grounding.matching import MOST_ROUNDING, is_supported, unsupported, with_its_unit
from research_agent.grounding.units import conversion

SAME_MATTER = 0.75  # the share of a statement's words that a sentence must have to contradict it by a figure alone
CLOSE, CLOSE_SENTENCES = 0.7, 2  # the share of its words that so many sentences must have for a close match
_DENIAL = re.compile(
    r"(?i)\b(?:not|no|never|none|neither|nor|cannot|without|nicht|kein\w*|pas|jamais|nunca)\b|n['’]t\b|[不没未无]"
)
_PEOPLE = {"peop", "pers", "inha", "resi"}  # as a figure gives what it counts
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_QUOTATION = re.compile(
    r'"(?<![\d]")([^"]+)"|„([^“”]+)[“”]|“([^”]+)(?:”|$)|«([^»]+)»|»([^«]+)«|「([^」]+)」|『([^』]+)』|^([^“„]+)”'
    r"|(?<!\w)[‘'](\w.*?\S)[’'](?!\w)"
)
# What a writer may leave out or put in. Sentences may also be quoted from several places.
_BREAK = re.compile(r"\[[^\]]*\]|\(?(?:\. ?){3}\)?|…|(?<=[.!?]) |(?<=[。！？])")
_WORD = re.compile(f"[{UNSPACED}]|[^\\W_{UNSPACED}]+")


def claim_of(statement: CitingStatement, cites: Sequence[str]) -> Claim:
    """The author in "Holm found that" is the source's, and need not be in its sentences."""
    text = statement.text
    for name in statement.named:
        text = text.replace(name, "The source" if text.startswith(name) else "the source")
    return Claim(text=text, cites=tuple(cites), inferred=statement.inferred, calculation=statement.calculation)


def close_match(statement: CitingStatement, cites: Sequence[str], sources: Mapping[int, Source]) -> tuple[str, ...]:
    """The few of these sentences that have nearly all its words, and pass the rules. Empty if there are none."""
    text = claim_of(statement, cites).text.replace("The source", "")
    wanted, chosen = stems(text), list[str]()
    has = {cite: stems(f"{(each := sentence_at(sources, cite)).quote} {each.heading}") & wanted for cite in cites}
    left = wanted - stems(" ".join(sources[locate(cite)[0]].title for cite in cites))
    while cites and len(chosen) < CLOSE_SENTENCES:
        best = max(cites, key=lambda cite: (len(has[cite] & left), len(has[cite])))
        if chosen and not has[best] & left:
            break
        chosen, left = [*chosen, best], left - has[best]
    is_alike = chosen and bool(_DENIAL.search(text)) == bool(_DENIAL.search(sentence_at(sources, chosen[0]).quote))
    is_close = is_alike and len(left) <= (1 - CLOSE) * len(wanted)
    found = tuple(sorted(chosen, key=locate))
    return found if is_close and not refusal(statement, found, sources) else ()


def lacks_a_figure(statement: CitingStatement, cites: Sequence[str], sources: Mapping[int, Source]) -> bool:
    """One that might be worked out from theirs."""
    offered = [each for cite in cites for each in offered_by_sentence(sources, cite, statement.text, "")]
    has_terms = len({each.written for each in offered if each.written and not each.loose}) > 1
    return has_terms and not statement.calculation and bool(unsupported(figures(statement.text), offered))


def refusal(statement: CitingStatement, cites: Sequence[str], sources: Mapping[int, Source]) -> StatementCheck | None:
    if not cites:
        return StatementCheck(verdict="not_stated", note="No sentence of the source is about this.")
    cited = [sources[id_] for id_ in dict.fromkeys(locate(cite)[0] for cite in cites)]
    claim, problem = checked_claim(claim_of(statement, cites), "", sources, cites)
    if problem and (rival := _other_figure(statement, cites, sources)):
        return rival
    absent = _absent_quotations(statement.text, cited)
    faults = [f'the source does not have the words "{shorten(quotation, 120)}"' for quotation in absent]
    if problem:
        faults.append(re.sub("[Tt]he cited sentences", "the closest sentences", problem))
    elif claim.calculation and not _has_same_result(statement.calculation, claim.calculation):
        faults.append(f"the sum is {claim.calculation}")
    if not (note := "; ".join(faults)):
        return None
    return StatementCheck(verdict="not_stated", cites=tuple(cites), note=f"{note[0].upper()}{note[1:]}.")


def _has_same_result(written: str, worked: str) -> bool:
    """A calculator's result has more digits than the host shows."""
    stated, results = (
        [float(each.rpartition(" ")[2].replace(",", "")) for each in sums.split("; ")] for sums in (written, worked)
    )
    return all(abs(one - result) <= 1e-5 * abs(result) for one, result in zip(stated, results, strict=False))


def _other_figure(
    statement: CitingStatement, cites: Sequence[str], sources: Mapping[int, Source]
) -> StatementCheck | None:
    """If a sentence says the same with another figure of the same kind."""
    text, claimed = statement.text, figures(statement.text)
    offered = {cite: offered_by_sentence(sources, cite, text, "") for cite in cites}
    absent = [each for each in claimed if not any(is_supported(each, found) for found in offered.values())]
    words = {word for word in stems(text) - stems(" ".join(each.written for each in claimed)) if not word.isdigit()}
    words -= {word for word in words if word[:4] in _PEOPLE}
    for cite in cites if words and not (statement.calculation or statement.inferred) else ():
        sentence = sentence_at(sources, cite)
        around = stems(f"{sentence.quote} {sentence.heading} {sources[locate(cite)[0]].title}")
        if len(words & around) < SAME_MATTER * len(words):
            continue
        others = [each for each in offered[cite] if each.written and not is_supported(each, claimed)]
        for figure in (each for each in absent if not each.loose):
            if len(rivals := [other for other in others if _is_same_kind(figure, other)]) == 1:
                note = f"The source gives {with_its_unit(rivals[0])}, not {with_its_unit(figure)}."
                return StatementCheck(verdict="contradicted", cites=(cite,), note=note)
    return None


def _is_same_kind(figure: Figure, other: Figure) -> bool:
    if other.loose or figure.period != other.period or not (figure.numbers and other.numbers):
        return False
    if hedges := {figure.hedge, other.hedge} - {""}:
        one, two = max(figure.numbers), max(other.numbers)
        if hedges != {"about"} or figure.unit != other.unit or abs(one - two) <= MOST_ROUNDING * abs(one):
            return False
    if {figure.unit, other.unit}.isdisjoint((None, COUNT)):
        return conversion(other.unit, figure.unit) is not None
    if _YEAR.fullmatch(figure.written) and _YEAR.fullmatch(other.written):
        return figure.before.split()[-2:] == other.before.split()[-2:]  # "opened in", and not "closed in"
    counted = {figure.counts, other.counts}
    return figure.unit == other.unit and bool(figure.counts) and (len(counted) == 1 or counted <= _PEOPLE)


def _absent_quotations(text: str, sources: Sequence[Source]) -> list[str]:
    """One in another language than its sources is a translation, which is for the judge. So is a work's title."""
    quotations = [each for found in _QUOTATION.finditer(text) if not _is_a_title(each := found[found.lastindex or 0])]
    texts = [_whole(source) for source in sources] if quotations else []
    languages = {language(whole) for whole in texts}
    wholes = list(map(_words, texts))

    def is_there(quotation: str) -> bool:
        parts = (_words(part) for part in _BREAK.split(quotation) if _WORD.search(part))
        return all(any(part in whole for whole in wholes) for part in parts)

    absent = (each for each in quotations if not is_there(each))
    return [each for each in absent if any(language(each, code) == code for code in languages)]


def _is_a_title(text: str) -> bool:
    """A source may shorten one. Its words are still checked as names."""
    words = [word for word in re.findall(r"[^\W\d_][\w'’.]*", text) if word not in STOPWORDS]
    return bool(words) and all(word[0].isupper() for word in words) and not text.isupper()


def _whole(source: Source) -> str:
    labels = dict.fromkeys([source.title, *(each.heading for each in source.sentences)])
    return " ".join([*(each.quote for each in source.sentences), *labels])


def _words(text: str) -> str:
    """With a space around each, so that "legal" is not found in "illegal"."""
    return " ".join(["", *_WORD.findall(unaccented(re.sub(r"\[\d{1,3}\]", "", NOTE_MARK.sub("", text)))), ""])
