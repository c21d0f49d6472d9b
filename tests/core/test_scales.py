"""A scale is known in the ways that reports word it, and ordinary words are not taken for one."""

import pytest

from research_agent.core.text.scales import scale_words, scales, scales_for

WORDINGS = {
    3: "USD '000|£’000|RM'000|$000s|(000)|(000's omitted)|(NOK 1,000)|Amounts in NOK 1 000|(x 1,000)|in 1,000s"
    "|TEUR|kEUR|T€|€k|单位：千元|(千人)|(단위: 천원)|(thousand tonnes)|Population in thousands of households"
    "|All amounts are in thousands of Fijian dollars. They are rounded.|in thousand euros"
    "|(en miles de euros)|(in thousands and in dollars)",
    4: "单位：万元",
    6: "€m|US$m|$MM|EURm|MSEK|Amounts in NOK million|NOK million Year ended|as follows, in millions:|[in millions]"
    "|In millions Years ended June 30|Millions of U.S. dollars|en millions d'euros|in Mio. Euro|in milioni di euro"
    "|(Dollars in millions, except per share data)|人民币百万元|（単位：百万円）|в млн руб.|Sales, million tonnes",
    7: "(₹ in crore)|Rs. crores",
    9: "£bn|(in billions)|in Mrd. €",
    12: "(trillion yen)",
}


@pytest.mark.parametrize("power", WORDINGS)
def test_the_usual_wordings(power):
    assert [text for text in WORDINGS[power].split("|") if scales(text) != {power}] == []


def test_ordinary_words_name_no_scale():
    texts = (
        "Rainfall in mm|Size (mm, approx)|DIA MM|LOA m|HEP B|Duluth, MN|Manganese (Mn)|CASES PER MILLION|5,000|1'000"
        "|The flood resulted in millions of dollars of damage.|It is found in thousands of homes.|A fee of NOK 1,000"
        "|Millions of Americans vote|It cost $5 million.|It cost 12 MSEK in all|USD M&A deals|Distance (miles)|000-123"
        "|Parts per million|千葉|It sold for TEUR 450 in May|(1,000)|$1,000"
        "|It resulted in millions of dollars.|It was tried in thousands of people."
    )
    assert [text for text in texts.split("|") if scales(text)] == []


@pytest.mark.parametrize(
    "caption",
    [
        "(In millions, except number of shares, which are reflected in thousands, and per-share amounts)",
        "(Shares in thousands; dollars in millions)",
        "$ in millions, except per share data; shares in thousands",
    ],
)
def test_a_scale_for_shares_is_not_one_for_money(caption):
    assert scales_for(caption, "Net sales") == {6}
    assert 3 in scales_for(caption, "Diluted")


def test_the_words_of_a_scale_are_cut_from_a_long_text():
    long = "and the other " * 30
    assert scale_words("It rose. Sums are in millions. They follow.", 99) == "Sums are in millions."
    assert scale_words(f"Sales {long}(in millions) {long}", 99) == "(in millions)"
    assert scales(scale_words(f"Sales {long}are shown in EUR million {long}", 99)) == {6}
