"""The host's check of a verdict. It proves provenance and figures, not entailment."""

import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from research_agent.core.language import CJK, language
from research_agent.core.proposals import Judgement, Rejection, Verdict
from research_agent.core.sources import CALCULATION, Claim, Source, locate, sentence_at
from research_agent.core.text import HAN, is_unspaced, keywords
from research_agent.grounding import computed
from research_agent.grounding.figures import Figure, figures, offered_by, unsupported
from research_agent.grounding.names import unsupported_names
from research_agent.grounding.results import asked_words, further_figures, misplaced

# A reader would click or type these, so they must be the source's own.
_LITERAL = re.compile(
    r"(?:https?://|\bwww\.)[!-~]*[A-Za-z0-9]|(?<![\w-])--[a-z][a-z-]*[a-z]|\b[\w.-]{1,64}@[a-z][a-z.-]*\.[a-z]+",
    re.ASCII,
)
_STEP = re.compile(
    r"\A(?:(?:Day|Step|Tag|Jour|Día) \d\d?|第 ?[\d一二三四五六七八九十]{1,2} ?[天步日])\s*[:：,，]\s*"
)  # of a plan
_NAMELESS = (CALCULATION, "tool:current_time")
_OPTIONS = {Decimal(1), Decimal(2), Decimal(3)}  # "the second" points into the question
_YEAR = re.compile(r"(?<![\d,.])(?:1[5-9]|20)\d\d(?![\ds])")
_HAN = re.compile(f"[{HAN}]")
_YES_NO_OR_CHOICE = re.compile("[是否不对對错錯误正确確的没沒有可以能会會行都均前后後者两第一二三个個相同样]")


def judge(
    verdict: Verdict,
    question: str,
    sources: Mapping[int, Source],
    shown: Collection[str],
    known: Sequence[Claim] = (),
    failed: Sequence[Rejection] = (),
) -> Judgement:
    """`known` claims have passed another check, and support the answer too. `failed` ones have failed another."""
    passed: list[Claim] = []
    rejected, gone = list(failed), {(claim.text, claim.cites) for claim in failed}
    for claim in (claim for claim in dict.fromkeys(verdict.claims) if (claim.text, claim.cites) not in gone):
        if problem := claim_problem(claim, question, sources, shown):
            rejected.append(Rejection(text=claim.text, cites=claim.cites, problem=problem))
        else:
            passed.append(claim)
    problem = (
        _answer_problem(verdict.answer, question, [*passed, *known], rejected, sources) if verdict.can_reply else None
    )
    return Judgement(
        claims=tuple(passed),
        rejected=tuple(rejected),
        missing=verdict.missing,
        can_reply=verdict.can_reply,
        answer=verdict.answer,
        answer_problem=problem,
        abstained=verdict.abstained,
    )


def claim_problem(claim: Claim, question: str, sources: Mapping[int, Source], shown: Collection[str]) -> str | None:
    """Why the claim fails, in words for the verifier; None if it passes."""
    if not claim.text or not claim.cites:
        return "a claim needs a text and the id of a sentence"
    if unknown := [cite for cite in claim.cites if cite not in shown]:
        return f"no sentence in the evidence has the id {', '.join(unknown)}"
    text, cited = _STEP.sub("", claim.text), _cited_sources([claim], sources)
    claimed = figures(text)
    offered = [figure for cite in claim.cites for figure in _offered(cite, sources, claimed)]
    offered += further_figures(question, cited, claimed, offered)
    if absent := unsupported(claimed, offered):
        return f"the cited sentences do not give {', '.join(dict.fromkeys(absent))}"
    near = f"{near_text([claim], sources)}\n{asked_words(question, cited)}"
    in_view = [sources[id_] for id_ in {locate(cite)[0] for cite in shown}]
    others = [source for source in in_view if not source.is_tool_result or source not in cited]
    if not all(source.origin in _NAMELESS for source in cited) and (absent := misplaced(text, near, cited, others)):
        return f"the cited results do not give {', '.join(absent)}"
    if all(source.is_tool_result for source in cited):
        # A tool's result may have no names of its own. They come from the other sources, or for a sum the question.
        cited = in_view
        near += f"\n{question}" if all(source.origin in _NAMELESS for source in cited) else ""
    whole = [line for source in cited for line in _lines(source)]
    if absent := absent_words(text, language(question), near, whole):
        return f"the cited sources do not mention {', '.join(absent)}"
    return None


def names_not_covered(question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> list[str]:
    """The question's names and years that no cited page has: a sign of a true fact about the wrong thing."""
    pages = [source for source in _cited_sources(claims, sources) if not source.is_tool_result]
    lines = [line for source in pages for line in _lines(source)]
    asked = _LITERAL.sub("", question)
    near = near_text(claims, sources)
    years = [year for year in _YEAR.findall(asked) if not any(year in line for line in (near, *lines))]
    names = [name for name in unsupported_names(asked, language(question), near, lines) if len(name) > 1]  # not "I"
    return years + names if pages else []


def _answer_problem(
    answer: str, question: str, claims: Sequence[Claim], dropped: Sequence[Rejection], sources: Mapping[int, Source]
) -> str | None:
    if not claims:
        return "no checked claim supports the answer"
    if not answer:
        return "the answer is empty"
    # "Yes" has no word to miss, so it must not outlive the claim that it was drawn from.
    if any(claim.by_model for claim in dropped):
        return "it may rest on a claim that its quotes do not support"
    cited = [sentence_at(sources, cite) for claim in claims for cite in claim.cites]
    # A cited code block is printed as part of its claim.
    texts = [*(claim.text for claim in claims), *(sentence.text for sentence in cited if sentence.kind == "code")]
    if re.search("(?i)as of|截至|截止|時点|stand", answer):
        texts += filter(None, (source.date for source in _cited_sources(claims, sources)))
    support = "\n".join([*texts, near_text(claims, sources)])
    assumed = {Decimal(text) for source in _cited_sources(claims, sources) for text in source.assumed}
    absent = [
        *_added_figures(answer, texts, assumed),
        *_added_names(answer, question, support),
        *_words_of_dropped_claims(answer, dropped, f"{support}\n{question}"),
    ]
    return f"no checked claim gives {', '.join(dict.fromkeys(absent))}" if absent else None


def _added_figures(answer: str, texts: list[str], assumed: set[Decimal]) -> list[str]:
    stated = [figure for figure in figures(answer) if not (figure.ordinal_word and figure.values <= _OPTIONS)]
    leads_with_assumed = [figure.written for figure in stated[:1] if figure.values <= assumed]
    return unsupported(stated, [figure for text in texts for figure in offered_by(text)]) + leads_with_assumed


def _added_names(answer: str, question: str, support: str) -> list[str]:
    characters = set(_HAN.findall(_YES_NO_OR_CHOICE.sub("", answer)))
    if characters and characters.isdisjoint(support) and language(support) in CJK and not figures(answer):
        return [answer]
    # Capitalised throughout, it is a name in any language.
    return absent_words(answer, "en" if answer.istitle() else language(question), support, [])


def _words_of_dropped_claims(answer: str, dropped: Sequence[Rejection], support: str) -> list[str]:
    lost = set(keywords(" ".join(claim.text for claim in dropped))) - {*keywords(support), "yes", "no", "not"}
    return [word for word in keywords(answer) if word in lost and (len(word) > 1 or not is_unspaced(word))]


def absent_words(text: str, asked_in: str, near: str, whole: list[str]) -> list[str]:
    literals = [found for found in _LITERAL.findall(text) if not any(found in line for line in (near, *whole))]
    return literals + unsupported_names(text, asked_in, near, whole)


def _offered(cite: str, sources: Mapping[int, Source], claimed: list[Figure]) -> list[Figure]:
    source, sentence = sources[locate(cite)[0]], sentence_at(sources, cite)
    if source.origin == CALCULATION:
        return computed.offered_by_calculation(sentence.text, claimed)
    texts = filter(None, (sentence.text, sentence.heading, source.title, source.path, source.date))
    return [figure for text in texts for figure in offered_by(text)]


def _cited_sources(claims: Sequence[Claim], sources: Mapping[int, Source]) -> list[Source]:
    return [sources[id_] for id_ in dict.fromkeys(locate(cite)[0] for claim in claims for cite in claim.cites)]


def near_text(claims: Sequence[Claim], sources: Mapping[int, Source]) -> str:
    """The cited sentences with their headings and titles."""
    sentences = [sentence_at(sources, cite) for claim in claims for cite in claim.cites]
    titles = [f"{source.title} {source.path}" for source in _cited_sources(claims, sources)]
    return "\n".join([*(f"{sentence.text} {sentence.heading}" for sentence in sentences), *titles])


def _lines(source: Source) -> list[str]:
    site = source.origin.split("/")[2:3]  # "according to Reuters"
    headings = dict.fromkeys(sentence.heading for sentence in source.sentences)
    return [*map(str.title, site), source.path, *headings, *(sentence.text for sentence in source.sentences)]
