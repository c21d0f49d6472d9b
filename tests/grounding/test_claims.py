"""The host's check of claims and answers. The cases in data/ are model-labelled."""

import json
from datetime import date

import pytest
from conftest import DATA
from hypothesis import given, settings
from hypothesis import strategies as st

from research_agent.core.proposals import Verdict
from research_agent.core.sources import Claim, Sentence, Source
from research_agent.core.text.dates import dates_in
from research_agent.core.text.words import one_line
from research_agent.documents.blocks import sentences
from research_agent.documents.tables.table import Table
from research_agent.grounding.answers import by_rules
from research_agent.grounding.claims import claim_problem


def page(sentence, rest="", title="", **more):
    sentences = (Sentence(text=sentence), Sentence(text=rest or "Nothing else."))
    return {1: Source(id=1, origin="https://example.org/", title=title, sentences=sentences, **more)}


def problem(claim, *args, question="What is known?", **kwargs):
    return claim_problem(Claim(text=claim, cites=("1.1",)), question, page(*args, **kwargs), ["1.1"])


@pytest.mark.parametrize("name", ["development", "regression"])
def test_labelled_claims(name):
    lines = (DATA / f"claims-{name}.jsonl").read_text("utf-8").splitlines()
    outcomes = {"faithful": [], "changed": []}
    for case in map(json.loads, lines):
        for label, found in outcomes.items():
            found += [(text, problem(text, case["sentence"], case["rest"], case["title"])) for text in case[label]]
    refused = [pair for pair in outcomes["faithful"] if pair[1]]
    missed = [text for text, why in outcomes["changed"] if not why]
    print(f"\n{name}: {len(refused)} of {len(outcomes['faithful'])} faithful claims rejected,", end=" ")
    print(f"{len(missed)} of {len(outcomes['changed'])} changed claims passed")
    assert len(refused) <= 0.03 * len(outcomes["faithful"]), refused
    assert len(missed) <= 0.05 * len(outcomes["changed"]), missed


@pytest.mark.parametrize(
    ("sentence", "faithful", "changed"),
    [
        ("It cost $3.5bn.", "It cost 3,500 million dollars.", "It cost $3.5 million."),
        ("It has 1,200 models.", "It has twelve hundred models.", "It has 1.200 models."),
        ("It has 325,107 models.", "Three hundred twenty-five thousand one hundred and seven models.", "325 models."),
        ("It is 47 m tall.", "它高四十七米。", "It is 47 feet tall."),
        ("Sales reached 350 million.", "销量达到3.5亿。", "销量达到三千五百万。"),
        ("It opened on 5 March 1871.", "它于一八七一年三月五日开放。", "It opened on 5 May 1871."),
        ("Released 2024-03-05.", "It came out on March 5th, 2024.", "It came out on May 3, 2024."),
        ("The war lasted 1914–18.", "The war ended in 1918.", "The war ended in 1919."),
        ("It grew in the 1990s.", "它在20世纪90年代发展起来。", "它在20世纪80年代发展起来。"),
        ("High tide is at 14:05.", "High tide is at 2:05 pm.", "High tide is at 2:50 pm."),
        ("It fell to −12 °C.", "It fell to minus twelve degrees Celsius.", "It fell to 12 °C."),
        ("Version 2.39.5 fixed it.", "Version 2.39 fixed it.", "Version 2.39.6 fixed it."),
        ("Der Turm ist 1.200,5 Meter hoch.", "The tower is 1,200.5 metres high.", "The tower is 1.2 metres high."),
        ("She had three children.", "She was one of those with children.", "She had one child."),
        ("Sichuan has 3 ports.", "四川有三个港口。", "四川有四个港口。"),
        ("Marr built it in Norway.", "Construction was Marr's, and Norwegian.", "Smith built it in Norway."),
        ("It is in the United States.", "It is in the U.S.", "It is in the UK."),
        ("Maria of Italy came.", "The Italian Maria came.", "Helga of Italy came."),
        ("Patterson built it.", "Paterson built it.", "Solberg built it."),
        ("The dose is 50 mcg.", "The dose is 0.05 mg.", "The dose is 50 mg."),
        ("The dose is 50 µg.", "The dose is 50 micrograms.", "The dose is 50 g."),
        ("It draws 5 kW.", "It draws 5,000 watts.", "It draws 5 kWh."),
        ("It covers 5 km².", "It covers 5 square kilometres.", "It covers 5,000 m²."),
        ("It rose 2 percentage points.", "It was up 2 pp.", "It rose 2%."),
        ("The margin was -4.5%.", "The margin was a negative 4.5%.", "The margin was 4.5%."),
        ("Sales changed by -3%.", "Sales fell 3%.", "Sales fell to 3%."),
        ("Sales fell 3%.", "Sales changed by -3%.", "Sales changed by -4%."),
        ("Growth was 3%.", "It was +3%.", "It was -3%."),
        ("It costs $90 per year.", "It costs $90 annually.", "It costs $90 per month."),
        ("It came 66.1 million years ago.", "About 66 million years ago.", "Exactly 66 million years ago."),
        ("It had 48,712 people.", "It had nearly 49,000 people.", "It had over 49,000 people."),
        ("It had 48,712 people.", "It had more than 48,000 people.", "It had 49,000 people."),
        ("It had 1,400 people.", "It had fewer than 1,500 people.", "It had about 1,000 people."),
        ("It cost $5,308 million.", "It cost $5.3 billion.", "It cost $5.30 billion."),
        ("It employs 240 [note 3] people.", "It employs 240.", "It employs 3."),
        ("It opened in 1931 and shut in 1937.", "It shut six years later.", "It shut 6 years later."),
        ("She had three sons.", "She had 3 sons.", "She had four children."),
        ("Charles II took vitamin C.", "It was Charles II.", "It was Charles I."),
        ("It needs vitamin C.", "Take vitamin C.", "Take vitamin D."),
        ("It ended with the Second World War.", "It ended with World War II.", "It ended with the Third World War."),
        ("Marr blamed the delays.", "Long delays were blamed.", "Long blamed the delays."),
        ("It needs Python 3.10.4.", "It needs Python 3.10.", "It needs Python 3.1."),
        ("It opens at 21:00.", "It opens at 9 pm.", "It opens at 9 am."),
        ("It is –40 °C.", "It is -40 °C.", "It is 40 °C."),
        ("It took a week and a crane.", "It took 1 week.", "It took 1 km."),
        ("Half of it is 5 mg.", "50% of it is 5 milligrams.", "Half of it is 5 kg."),
        ("Filed 2024-03-15.", "It was filed on 15 March.", "It is 15 metres."),
        ("Light covers 1.8e10 m.", "It covers 1.8 × 10¹⁰ metres.", "It covers 1.8 × 10^9 metres."),
        ("Kentucky 254 648", "Kentucky had 648.", "Kentucky had 649."),
        ("Möngke led it.", "Mongke led it.", "Ögedei led it."),
        ("林镕主持修建了大桥。", "Lin Rong built the bridge.", "Lin Rong built 2 bridges."),
        ("Pass --soft to keep it.", "Use --soft.", "Use --keep-all."),
        ("See https://a.example/x for it.", "It is at https://a.example/x.", "It is at https://a.example/y."),
    ],
)
def test_spelling_does_not_matter_but_value_does(sentence, faithful, changed):
    assert problem(faithful, sentence) is None and problem(changed, sentence)


def test_a_name_may_come_from_the_rest_of_the_page_but_a_figure_may_not():
    rest = "Ingrid Solberg and Anders Vik came in 1871."
    assert problem("Solberg built it.", "She built it.", rest) is None
    assert problem("She built it in 1871.", "She built it.", rest)
    assert problem("Ingrid Vik built it.", "She built it. Ingrid Solberg.", "Anders Vik came.")


def test_a_pages_date_dates_only_the_page():
    dated = {"title": "Pier 9", "date": "2020-01-02"}
    assert "2020" in problem("She built Pier 9 in 2020.", "She built it.", **dated)
    assert problem("As of 2020, Pier 9 stands.", "It stands.", **dated) is None


def test_an_address_must_be_in_the_quote_itself():
    rest = "The lamps are at https://a.example/lamps."
    assert "lamps" in problem("The tides are at https://a.example/lamps", "See https://a.example/tides.", rest)
    assert problem("See https://a.example/tide", "See https://a.example/tides.")


def test_all_faults_are_told_at_once():
    told = problem("Solberg built 9 piers, see https://a.example/x.", "Marr built 8 piers.")
    assert all(word in told for word in ("Solberg", "9", "a.example"))


def test_the_question_is_no_source():
    assert problem("Ostrel is 93 m long.", "Ostrel is long.", question="Is Ostrel 93 m long?")
    assert problem("Marr built it.", "It was built.", question="Did Marr build it?")


@pytest.mark.parametrize(
    ("answer", "stands"),
    [
        ("Yes", True),
        ("the second", True),
        ("第二个", True),
        ("640 m", True),
        ("1931", False),
        ("Solberg", False),
        ("granite", False),
        ("", False),
    ],
)
def test_an_answer_adds_nothing_to_the_claims_that_passed(answer, stands):
    claims = tuple(Claim(text=text, cites=("1.1",)) for text in ("It is 640 metres long.", "It has 9 granite piers."))
    verdict = Verdict(claims=claims, can_reply=True, answer=answer)
    assert by_rules(verdict, "What?", page("It is 640 metres long and opened in 1931."), ["1.1"]).answers is stands


@pytest.mark.parametrize(
    ("question", "sentence", "right", "invented"),
    [
        ("Wer hat es gebaut?", "John Smith built it.", "John Smith", "Hans Müller"),
        ("是谁建的？", "它是张伟建的。", "张伟", "李娜"),
        ("是张伟建的吗？", "它由林镕建成。", "不是", "李娜"),
        ("Los Angeles bridge builder", "Edith Marr built it.", "Marr", "Elon Musk"),
        ("What rank?", "It is the sixteenth.", "The 16th", "The seventeenth"),
    ],
)
def test_a_short_answer_is_checked_in_any_language(question, sentence, right, invented):
    claims = (Claim(text=sentence, cites=("1.1",)),)
    verdicts = [Verdict(claims=claims, can_reply=True, answer=answer) for answer in (right, invented)]
    assert [by_rules(verdict, question, page(sentence), ["1.1"]).answers for verdict in verdicts] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "March 5th, 2020",
        "5 de marzo de 2020",
        "5. März 2020",
        "5 марта 2020 года",
        "5. maaliskuuta 2020",
        "2020年3月5日",
    ],
)
def test_a_date_is_found_in_any_language(text):
    assert dates_in(f"({text}), and 7 markets 2021") == {date(2020, 3, 5)}


PIECES = [
    "thİrty",
    "e9",
    "¹",
    *"019,.:-/ %$万亿十百一两点第月年",
    "000",
    "one ",
    "twenty-",
    "first",
    " hundred",
    " million",
    " point ",
    "m",
    "May ",
    "pm",
    "U.S.",
    " Ab",
    "٣",
    "²",
    "½",
    "世纪",
    "年代",
    "İ",
    "ſix",
    "兆",
    "千",
    " and a half",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join) | st.text(min_size=1))
@settings(max_examples=500)
def test_a_sentence_always_supports_itself(text):
    text = one_line(text) or "a"
    assert problem(f"{text} ", text) is None  # with the space, it does not pass merely as a quote


QUARTERS = (
    "",
    "Three Months Ended July 2, 2023",
    "Three Months Ended July 3, 2022",
    "Six Months Ended July 2, 2023",
    "% Change",
)


@pytest.mark.parametrize(
    ("claim", "passes"),
    [
        ("Tolls fell 74% in Q2 2023, to US$1,305 million from $5,034 million.", True),
        ("Tolls were $5,034 million in the second quarter of FY23.", True),
        ("Tolls were $5,034 million in the second quarter of 2023.", False),
        ("Tolls were $3,778 million in the three months ended July 2, 2023.", False),
        ("Tolls grew 74%.", False),
    ],
)
def test_a_column_is_known_by_all_of_its_words(claim, passes):
    table = Table([["Tolls", "$1,305", "5,034", "3,778", "(74)"]], [QUARTERS], "Income (MILLIONS)")
    sources = {1: Source(id=1, origin="https://example.org/", sentences=sentences(table.blocks("", 1)))}
    assert (claim_problem(Claim(text=claim, cites=("1.1",)), "What is known?", sources, ["1.1"]) is None) is passes
