"""What the rules make of a statement. Their refusal stands whatever a model says."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.check import CitingStatement, StatementCheck
from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text.language import language
from research_agent.core.text.words import NOTE_MARK, UNSPACED, shorten, stems, unaccented
from research_agent.grounding.claims import checked_claim, offered_by_sentence
from research_agent.grounding.figures import COUNT, Figure, figures
from research_agent.grounding.matching import is_supported, spelled
from research_agent.grounding.units import conversion

SAME_MATTER = 0.75  # the share of a statement's words that a sentence must have to contradict it by a figure alone
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_QUOTATION = re.compile(
    r'"(?<![\d]")([^"]+)"|„([^“”]+)[“”]|“([^”]+)(?:”|$)|«([^»]+)»|»([^«]+)«|「([^」]+)」|『([^』]+)』|^([^“„]+)”'
    r"|(?<!\w)[‘'](\w.*?\S)[’'](?!\w)"
)
# What a writer may leave out or put in. Sentences may also be quoted from several places.
_BREAK = re.compile(r"\[[^\]]*\]|\(?(?:\. ?){3}\)?|…|(?<=[.!?]) |(?<=[。！？])")
_WORD = re.compile(f"[{UNSPACED}]|[^\\W_{UNSPACED}]+")


def claim_of(statement: CitingStatement, cites: Sequence[str]) -> Claim:
    return Claim(
        text=statement.text, cites=tuple(cites), inferred=statement.inferred, calculation=statement.calculation
    )


def refusal(statement: CitingStatement, cites: Sequence[str], sources: Mapping[int, Source]) -> StatementCheck | None:
    if not cites:
        return StatementCheck(verdict="not_stated", note="No sentence of the source is about this.")
    cited = [sources[id_] for id_ in dict.fromkeys(locate(cite)[0] for cite in cites)]
    claim, problem = checked_claim(claim_of(statement, cites), "", sources, cites)
    if problem and (rival := _other_figure(statement, cites, sources)):
        return rival
    faults = [
        f'the source does not have the words "{shorten(q, 120)}"' for q in _absent_quotations(statement.text, cited)
    ]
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
    for cite in cites if words and not (statement.calculation or statement.inferred) else ():
        sentence = sentence_at(sources, cite)
        around = stems(f"{sentence.quote} {sentence.heading} {sources[locate(cite)[0]].title}")
        if len(words & around) < SAME_MATTER * len(words):
            continue
        others = [each for each in offered[cite] if each.written and not is_supported(each, claimed)]
        for figure in (each for each in absent if not each.hedge and not each.loose):
            if len(rivals := [other for other in others if _is_same_kind(figure, other)]) == 1:
                note = f"The source gives {spelled(rivals[0])}, not {spelled(figure)}."
                return StatementCheck(verdict="contradicted", cites=(cite,), note=note)
    return None


def _is_same_kind(figure: Figure, other: Figure) -> bool:
    if other.loose or other.hedge or figure.period != other.period or not (figure.numbers and other.numbers):
        return False
    if {figure.unit, other.unit}.isdisjoint((None, COUNT)):
        return conversion(other.unit, figure.unit) is not None
    if _YEAR.fullmatch(figure.written) and _YEAR.fullmatch(other.written):
        return figure.before.split()[-2:] == other.before.split()[-2:]  # "opened in", and not "closed in"
    return figure.unit == other.unit and bool(figure.counts) and figure.counts == other.counts


def _absent_quotations(text: str, sources: Sequence[Source]) -> list[str]:
    """One in another language than its sources is a translation, which is for the judge."""
    quotations = [found[found.lastindex or 0] for found in _QUOTATION.finditer(text)]
    texts = [_whole(source) for source in sources] if quotations else []
    languages = {language(whole) for whole in texts}
    wholes = list(map(_words, texts))
    return [
        quotation
        for quotation in quotations
        if not all(
            any(_words(part) in whole for whole in wholes) for part in _BREAK.split(quotation) if _WORD.search(part)
        )
        and any(language(quotation, code) == code for code in languages)
    ]


def _whole(source: Source) -> str:
    labels = dict.fromkeys([source.title, *(each.heading for each in source.sentences)])
    return " ".join([*(each.quote for each in source.sentences), *labels])


def _words(text: str) -> str:
    """With a space around each, so that "legal" is not found in "illegal"."""
    return " ".join(["", *_WORD.findall(unaccented(re.sub(r"\[\d{1,3}\]", "", NOTE_MARK.sub("", text)))), ""])
