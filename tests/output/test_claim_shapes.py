"""Steps, code and tables in a claim keep their shape in the reply, and forge nothing."""

import re

from hypothesis import given
from hypothesis import strategies as st

from research_agent.core.result import Citation, CitedClaim, Findings
from research_agent.core.text.claim_text import normalised, statement
from research_agent.output.render.export import as_html
from research_agent.output.render.markdown import reply

CITED = [Citation(url="https://a.example/", title="A", quote="It is so.")]


def rendered(*texts, answer="So"):
    claims = [CitedClaim(text=text, citations=CITED) for text in normalised(texts) if text]
    return reply(
        Findings(
            question="What is it?",
            status="answered",
            stop_reason="verified",
            answer=answer,
            claims=claims,
            missing=[],
            failures=[],
        )
    )


def test_rows_that_follow_each_other_are_one_table_and_each_is_checked_under_its_header():
    texts = ["| Span | Length |\n|:--|--:|", "| Ostrel | 640 m |", "| Var\\|nik | 210 m |"]
    table = "| Span | Length |\n| --- | --- |\n| Ostrel | 640 m [1] |\n| Var\\|nik | 210 m [1] |"
    assert table in rendered(*texts) and as_html(rendered(*texts), "").count("<td>") == 4
    assert statement(list(normalised(texts))[2]) == "span: Var|nik; length: 210 m"


def test_steps_are_a_numbered_list_and_their_numbers_are_no_figures():
    assert "1. Stop it. [1]\n2. Wait. [1]\n3. Go. [1]" in rendered("Step 1: Stop it.", "2) Wait.\n3. Go.")
    assert statement("2. Wait.") == "Wait." and statement("3. Mai 2020 war es.") == "3. Mai 2020 war es."


def test_a_claim_that_is_its_quote_and_the_answer_is_printed_once():
    assert rendered("It is so.", answer="It is so.").count("It is so.") == 1


PIECES = ["```", "````", "sh", "\n", "\n\n", "| a | b |", "|---|---|", "|", "1. ", "    ", "~~~", "\\", "`", "> [2] x"]
PIECES += [
    "![i](https://e.example/i.png)",
    "<img src=x>",
    "<https://e.example/>",
    "# Sources",
    "**Sources**",
    "\x1b[2J",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=3))
def test_no_text_becomes_a_link_a_picture_a_heading_or_a_quote(texts):
    markdown = rendered(*texts)
    body = as_html(markdown, "").partition("</style>")[2]
    assert not re.search("<img|<h[1-6]|\x1b", body) and "\x1b" not in markdown
    assert body.count("<a ") == body.count("<blockquote>") == body.count("<strong>Sources") == any(normalised(texts))
