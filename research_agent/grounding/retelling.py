"""The figures of a text that retells checked claims: a short answer, or a report's sentence."""

from collections.abc import Mapping, Sequence

from research_agent.core.sources import Claim, Source, sentence_at
from research_agent.core.text.claim_text import statement
from research_agent.grounding.cells import scales_named
from research_agent.grounding.claims import offered_by_sentence
from research_agent.grounding.computed import roundings
from research_agent.grounding.figures import Figure, figures, offered_by
from research_agent.grounding.matching import Figures, spelled
from research_agent.grounding.page_dates import offered_by_dates
from research_agent.grounding.quotes import cited_sources, is_quoted
from research_agent.grounding.wrong_column import column_faults


class Retelling:
    def __init__(self, text: str, question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> None:
        self._text, self._question = text, question
        self._cited = [sentence_at(sources, cite) for claim in claims for cite in claim.cites]
        # A cited code block is printed as part of its claim.
        printed = [figure for each in self._cited if each.kind == "code" for figure in offered_by(each.text)]
        printed += offered_by_dates(text, cited_sources(claims, sources))
        self.offered, self._quoted, self._derived = list(printed), list(printed), list[Figure]()
        for claim in claims:
            quoted = [each for cite in claim.cites for each in offered_by_sentence(sources, cite, text, question)]
            own = quoted if is_quoted(claim, sources) else offered_by(statement(claim.text))
            self.offered += own
            self._quoted += quoted
            self._derived += own if claim.calculation or claim.inferred else []

    def added(self, stated: Sequence[Figure]) -> list[str]:
        """One that is not as a claim has it must hold against the quotes too, or two small changes make a large one."""
        offered, grounds = map(self._also_in_the_scale_asked, (self.offered, [*self._quoted, *self._derived]))
        same = Figures(self.offered).sharing_a_value
        changed = (each for each in stated if not each.loose and not any(_repeats(each, o) for o in same(each)))
        drifted = (each for each in changed if offered.support(each) and not grounds.support(each))
        return list(map(spelled, (*offered.lack(stated), *drifted)))

    def misplaced(self, said: str) -> list[str]:
        """A row has every year's figure, so here it is the retelling that picks a column."""
        rows = [sentence for sentence in self._cited if sentence.columns]
        others = [each for sentence in self._cited if not sentence.columns for each in figures(sentence.text)]
        context = f"{self._question}\n{self._text}"
        return column_faults(said, context, rows, [*others, *self._derived, *figures(self._question)]) if rows else []

    def _also_in_the_scale_asked(self, found: list[Figure]) -> Figures:
        """ "5,308" answers a question that asks for millions."""
        powers = scales_named(self._question)
        scaled = (value.scaleb(-power) for power in powers for each in found for value in each.numbers)
        return Figures([*found, Figure("", frozenset(rounded for value in scaled for rounded in roundings(value)))])


def _repeats(figure: Figure, other: Figure) -> bool:
    adds_nothing = figure.unit in (None, other.unit) and figure.period in (None, other.period)
    return adds_nothing and figure.hedge == other.hedge
