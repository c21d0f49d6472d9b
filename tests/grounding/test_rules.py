"""The rules on whole verdicts: units, columns, sums, fields and retellings. The cases are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_agent.core.fields import Value, field_specs
from research_agent.core.proposals import Verdict
from research_agent.core.sources import Claim, Sentence, Source
from research_agent.core.text.claim_text import normalised
from research_agent.documents.blocks import sentences
from research_agent.documents.tables.table import Table
from research_agent.grounding import matching
from research_agent.grounding.answers import by_rules, prose_problem
from research_agent.grounding.claims import is_quoted
from research_agent.grounding.figures import figures, offered_by


def row(*cells, columns=("", "2023", "2022"), caption="Tolls ($ in millions)"):
    return sentences(Table([list(cells)], [columns], caption).blocks("", 1))[0]


INCOME, LOSS = row("Income", "5,308", "5,853"), row("Net income (loss)", "(74)", "90")


def page(*texts):
    found = [Sentence(text) if isinstance(text, str) else text for text in texts]
    return {1: Source(id=1, origin="https://example.org/", date="2020-01-02", sentences=found)}


def judged(evidence, text="", answer="So", question="What is known?", field=None, value="", **more):
    sources = page(evidence)
    [text] = normalised([text or sources[1].sentences[0].text])
    values = (Value(field=field.split(":")[0], text=value, cites=("1.1",)),) if field else ()
    verdict = Verdict(claims=(Claim(text=text, cites=("1.1",), **more),), can_reply=True, answer=answer, values=values)
    return by_rules(verdict, question, sources, ["1.1"], field_specs(field) if field else ())


@pytest.mark.parametrize(
    ("evidence", "true", "false"),
    [
        ("It cost 5 million yuan.", "It cost ¥5 million.", "It cost $5 million."),
        ("It cost CHF 500.", "It cost 500 CHF.", "It cost USD 500."),
        ("It cost $47m.", "It cost $47 million.", "It cost $47."),
        ("It has 47k users.", "It has 47,000 users.", "It has 47 users."),
        ("It cost $0.62.", "It cost 62 cents.", "It cost 0.62 cents."),
        ("It rose 25 basis points.", "It rose 0.25 percentage points.", "It rose 25%."),
        ("It runs at 100 Mb/s.", "It runs at 100 Mbps.", "It runs at 100 MB/s."),
        ("Wait 120 min.", "Wait 2 hours.", "Wait 120 hours."),
        ("It is 47 metres tall.", "It is about 154 feet tall.", "It is about 145 feet tall."),
        ("Give 5 mg/dL.", "Give 5 mg per dl.", "Give 5 mg/L."),
        ("It takes 60 calls per minute.", "It takes 60 calls/min.", "It takes 60 calls per second."),
        ("The annual fee is $90.", "The fee is $90 a year.", "The fee is $90 per month."),
        ("每年费用为90元。", "费用为每年90元。", "每月费用为90元。"),
        ("Die Dosis ist 50 Mikrogramm.", "The dose is 50 mcg.", "The dose is 50 mg."),
        ("The dose is 25-50 mcg.", "The dose starts at 25 mcg.", "The dose starts at 25 mg."),
        ("It cost $4.15 billion.", "Custou US$ 4,15 bilhões.", "Custou US$ 4,15 milhões."),
        ("It cost $4.15 billion.", "Costó 4,15 mil millones de dólares.", "Costó 4,15 millones de dólares."),
        ("It cost 4.15 billion.", "41억 5천만 달러입니다.", "41억 6천만 달러입니다."),
        ("城里有900多万人。", "It has over 9 million people.", "It has over 900 people."),
        ("Die Marge lag bei -4,5 %.", "Die Marge sank um 4,5 %.", "Die Marge lag bei 4,5 %."),
        ("The margin was (4.5)%.", "The margin dipped 4.5%.", "The margin on payments was 4.5%."),
        ("It has about 66 million.", "It has some 66 million.", "It has exactly 66 million."),
        ("She built it.", "A 2020 report says that she built it.", "She built it in 2020, according to the page."),
        ("See https://a.example.org/x.", "See a.example.org/x.", "See b.example.org/x."),
        ("See ftp://a.example/x.", "It is at ftp://a.example/x.", "It is at FTP://b.example/x."),
        ("Pass --no-force-all.", "Use --no-force-all.", "Use --no-force."),
        ("Run rm -rf ./build now.", "Run:\n```\n$ rm  -rf ./build\n```", "Run:\n```\nrm -rf /build\n```"),
        ("It reads items[2].", "It takes `items[2]`.", "It takes items [1]."),
        (INCOME, "Income was USD 5,308 million.", "Income was €5,308 million."),
        (LOSS, "Net income was $(74) million in 2023.", "Net income was $74 million in 2023."),
        (INCOME, "2023: $5,308 million; 2022: $5,853 million.", "2023: $5,853 million; 2022: $5,308 million."),
        (
            INCOME,
            "In 2023 it was $5,308 million and in 2022 it was $5,853 million.",
            "In 2023 it was $5,853 million and in 2022 it was $5,308 million.",
        ),
        (
            INCOME,
            "It was $5,308 million and $5,853 million in 2023 and 2022, respectively.",
            "It was $5,853 million and $5,308 million in 2023 and 2022, respectively.",
        ),
        (INCOME, "It fell in 2023 from $5,853 million.", "It fell in 2023 to $5,853 million."),
        (row("Debts, net of $23", "9", "8"), "The allowance was $23 million.", "The allowance was $23 billion."),
        (
            row("Marr", "981", "35", "72", columns=("Name", "For", "Against", "Late votes"), caption=""),
            "Marr got 981 votes.",
            "Marr got 72 against.",
        ),
    ],
)
def test_a_true_claim_passes_and_its_false_twin_does_not(evidence, true, false):
    assert not judged(evidence, true).rejected and judged(evidence, false).rejected


@pytest.mark.parametrize(
    ("evidence", "calculation", "true", "false"),
    [
        ("Doses are 50 mcg and 20 mcg.", "50 + 20", "It is 70 mcg in all.", "It is 70 mg in all."),
        ("It went from 22% to 23%.", "23 - 22", "It rose by 100 bps.", "It rose by 100%."),
        ("It is 17.5 °C.", "17.5 * 9/5 + 32", "It is 63.5 °F.", "It is 65.3 °F."),
        ("It is 47 metres tall.", "47 * 3.28", "It is 154.2 feet tall.", "It is 47 feet tall."),
        ("It has 40 rooms.", "40 * 2", "Two have 80 rooms.", "It has 93 rooms, not 80."),
        (INCOME, "(5308 + 5853) / 2", "It averaged $5,580.5 million.", "It averaged $5,580.5."),
        (INCOME, "(5853 - 5308) / 5853", "It fell $545 million, or 9.3%.", "It fell 0.093%."),
        (INCOME, "(5853 - 5308) / 5853 * 100", "It fell 9.3%.", "It fell 931%."),
        (INCOME, "5853 - 5308; 5308 / 5853", "It fell $545 million, to 91%.", "It fell $545 million, to 81%."),
    ],
)
def test_a_result_has_the_unit_and_scale_of_its_inputs(evidence, calculation, true, false):
    found = [judged(evidence, text, question="Is it 93?", calculation=calculation) for text in (true, false)]
    assert not found[0].rejected and found[1].rejected


@pytest.mark.parametrize(
    ("calculation", "result"),
    [("40 * 0 + 5 * 100", 500), ("40 / 40 * 365", 365), ("93 + 40 - 40", 93), ("40 + 7", 47), ("2 + 500", 502)],
)
def test_a_sum_cannot_make_a_figure_up(calculation, result):
    evidence = "It has 40 rooms, a 2 km road and a 500 m pier."
    assert judged(evidence, f"It is {result}.", question="Is it 93?", calculation=calculation).rejected


def test_an_inference_counts_no_more_than_there_is_to_count():
    assert judged("It has rooms.", "It has 180 rooms.", inferred=True).rejected
    assert not judged("It has " + "a room, " * 30, "It has 30 rooms.", inferred=True).rejected


@pytest.mark.parametrize(
    ("evidence", "claim", "question", "true", "false"),
    [
        ("The dose is 50 mcg.", "The dose is 50.", "What dose?", "50 mcg", "50 mg"),
        ("It has 1,449 people.", "It has about 1,450 people.", "How many?", "About 1,450", "About 1,500"),
        ("It has 48,712 people.", "It has over 48,000 people.", "How many?", "Over 48,000", "48,000"),
        ("Sales changed by -5.7%.", "", "How far did they fall?", "5.7%", "7.5%"),
        ("Debt is $6,057 million.", "", "What is the debt in USD billions?", "6.06", "6.6"),
        (INCOME, "It was $5,308 million in 2023 and $5,853 million in 2022.", "In 2023?", "$5.3bn", "$5.9bn"),
    ],
)
def test_a_short_answer_holds_against_the_quotes_too(evidence, claim, question, true, false):
    assert [judged(evidence, claim, answer, question).answers for answer in (true, false)] == [True, False]


@pytest.mark.parametrize(
    ("evidence", "field", "value", "typed"),
    [
        (INCOME, "income:number", "5,308", 5308000000),
        (INCOME, "income:number:income in millions", "5,308", 5308),
        (INCOME, "income_usd_millions:number", "5,308 million", 5308),
        (INCOME, "income:number:income in billions", "5,308", 5.308),
        ("It earned $5.3 billion.", "income:number:income in millions", "5300", 5300),
        (INCOME, "income_2023:number", "5,853 million", None),
        (LOSS, "net:number", "74 million", None),
        (LOSS, "net:number", "-74", -74000000),
        (row("Toll per trip", "0.60", "0.55"), "toll:number", "0.60", 0.6),
        (row("Shares", "470", "477"), "shares:number", "470", None),
        (row("Monatsbrutto", "3.380 €", "3.194 €", caption=""), "pay:number", "3380", 3380),
        (row("Monatsbrutto", "3.380 €", "3.194 €", caption=""), "pay:number", "3.380 €", None),
        ("The dose is 50 mcg.", "dose:number", "50 mg", None),
        ("The dose is 50 mcg.", "dose_mg:number", "50", None),
        ("The dose is 50 mcg.", "dose_mg:number", "50 mcg", 0.05),
        ("It is 47 feet tall.", "height:number:height in metres", "47", None),
    ],
)
def test_a_number_is_in_the_unit_and_scale_of_its_field(evidence, field, value, typed):
    found = judged(evidence, question="How was it in 2022 and 2023?", field=field, value=value)
    assert [each.typed for each in found.values] == ([] if typed is None else [typed])


def test_a_report_retells_a_quoted_row_with_its_scale_and_column():
    texts = ["Income was $5,308 million in 2023.", "Income was $5,308 in 2023.", "Income was $5,853 million in 2023."]
    claims = [Claim(text=INCOME.text, cites=("1.1",))]
    assert [bool(prose_problem(text, claims, "What?", page(INCOME))) for text in texts] == [False, True, True]


def test_sentences_from_apart_are_no_quote():
    texts = {"1.1": "Zorvex is new.", "1.2": "Alvin is old.", "1.3": "It is safe."}
    joined = [("1.2", "1.3"), ("1.1", "1.3"), ("1.3", "1.2")]
    claims = [Claim(text=" ".join(map(texts.get, cites)), cites=cites) for cites in joined]
    assert [is_quoted(claim, page(*texts.values())) for claim in claims] == [True, False, False]


PIECES = [*"0159,.-+/*^()%$€; ", "5,308", "2023", "100", "e99", "9" * 40, " million", " m", " ft", " per s", "as of "]
ODD = st.lists(st.sampled_from([*PIECES, "May ", "respectively", "万", "in millions"]), max_size=8).map("".join)


@given(st.just(INCOME) | ODD.map("It is {}".format), ODD, ODD, ODD, st.sampled_from(["n:int", "n_km_millions:number"]))
@settings(max_examples=300, deadline=None, derandomize=True)
def test_odd_text_gets_a_verdict(evidence, text, other, calculation, field):
    found = judged(evidence, f"A {text}", other, f"In millions? {other}", field, other, calculation=calculation)
    assert len(found.claims) + sum(not each.text.startswith("n") for each in found.rejected) == 1


FIGURES = st.lists(
    st.tuples(
        st.sampled_from(["", "", "about ", "nearly ", "over ", "under ", "exactly ", "-", "fell ", "$"]),
        st.sampled_from("0 1 one six 6 5.5 5.30 5.25 50 47 45 55 100 149 150 1,000 1,049 950 3.28 0.05 3.1.4".split()),
        st.sampled_from(["", "", " rooms", " m", " km", " feet", " mg", " mcg", "%", " thousand", " cents a day"]),
    ).map("".join),
    max_size=8,
).map("; ".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(FIGURES, FIGURES)
def test_the_index_of_figures_agrees_with_comparing_every_pair(evidence, claim):
    indexed = matching.Figures(offered := offered_by(evidence))
    for figure in figures(claim):
        assert indexed.support(figure) == matching.is_supported(figure, offered), figure


def test_a_claim_of_many_numbers_is_not_compared_pair_by_pair(monkeypatch):
    compared, real = [], matching.gives
    monkeypatch.setattr(matching, "gives", lambda *pair: compared.append(pair) or real(*pair))
    even, odd = (" ".join(map(str, range(first, 3400, 2))) for first in (3000, 3001))
    assert judged(even, odd).rejected and not judged(even, f"So: {even}", even).answer_problem
    assert len(compared) < 10 * len(even.split())
