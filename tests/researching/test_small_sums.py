"""A difference or a total that a small model works out in its head."""

import pytest
from researching.test_small_prompts import NO, YES, ask, why_not  # noqa: F401
from servers import html

PAGE = html(
    "Bridges",
    "The Ostrel bridge is 640 metres long. The Ostrel bridge opened in 1931. The Ostrel bridge has 12 piers.",
    "The Varn bridge is 425 metres long. The Varn bridge opened in 1951. The Varn bridge has 8 piers and 5 lamps.",
)
TABLE = """<html><title>Bridges</title><table><tr><th>Item</th><th>2021</th><th>2022</th></tr>
<tr><td>Tolls</td><td>150</td><td>120</td></tr><tr><td>Repairs</td><td>70</td><td>95</td></tr>
<tr><td>Net income (loss)</td><td>(40)</td><td>100</td></tr></table></html>"""
CHINESE = html("Bridges", "甲桥长640米。", "乙桥长425米。")
LONGER = "How much longer is the Ostrel bridge than the Varn bridge?"


@pytest.fixture
def answered(ask, site):  # noqa: F811
    def run(page, question, answer, verdict=YES):
        site.pages["/ostrel"] = page
        return ask(question, {"search": ["Bridges"], "english": "Bridges"}, answer, verdict, evidence_tokens=600)[0]

    return run


@pytest.mark.parametrize(
    ("page", "question", "answer", "shown"),
    [
        (PAGE, LONGER, "215 metres", "640 - 425 = 215"),
        (PAGE, "How much shorter is the Varn bridge than the Ostrel bridge?", "215 metres", "640 - 425 = 215"),
        (PAGE, "How many more piers has the Ostrel bridge than the Varn bridge?", "4", "12 - 8 = 4"),
        (PAGE, "How long are the Ostrel bridge and the Varn bridge together?", "1,065 metres", "640 + 425 = 1065"),
        (TABLE, "How much higher were the tolls in 2021 than in 2022?", "30", "150 - 120 = 30"),
        (CHINESE, "甲桥比乙桥长多少？", "215米", "640 - 425 = 215"),
    ],
)
def test_it_is_shown_with_its_sum_and_judged(answered, page, question, answer, shown):
    result = answered(page, question, answer)
    assert result.answer == answer and shown in result.reply
    assert "judge" in why_not(answered(page, question, answer, NO))


@pytest.mark.parametrize(
    ("page", "question", "answer"),
    [
        pytest.param(PAGE, LONGER, "225 metres", id="miscounted"),
        pytest.param(PAGE, LONGER, "1,065 metres", id="a total for a difference"),
        pytest.param(PAGE, LONGER, "20 metres", id="of the years"),
        pytest.param(PAGE, LONGER, "4", id="of the piers"),
        pytest.param(PAGE, "How much longer is the Varn bridge than the Ostrel bridge?", "215 metres", id="reversed"),
        pytest.param(PAGE, "How many more piers has the Ostrel bridge than the Varn bridge?", "7", id="of the lamps"),
        pytest.param(PAGE, "How long is the tunnel by the Ostrel and Varn bridges?", "215 metres", id="not asked for"),
        pytest.param(TABLE, "How much higher were the tolls in 2022 than in 2021?", "30", id="a fall"),
        pytest.param(TABLE, "How much higher were the tolls in 2022 than in 2021?", "25", id="of another row"),
        pytest.param(TABLE, "How much higher was net income in 2022 than in 2021?", "60", id="a loss"),
        pytest.param(CHINESE, "乙桥比甲桥长多少？", "215米", id="reversed in Chinese"),
    ],
)
def test_a_true_sum_of_the_wrong_things_is_no_answer_whatever_the_judge_says(answered, page, question, answer):
    assert "judge" not in why_not(answered(page, question, answer))
