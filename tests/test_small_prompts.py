"""The requests for a small local model, with scripted replies."""

import json
import re

import pytest
from servers import FACT, QUESTION, html

from research_agent import research
from research_agent.core.profiles import PROFILES
from research_agent.models.model import Reply

SEARCH, YES, NO = {"search": ["Ostrel"]}, {"proved": "yes"}, {"proved": "no"}


class Replies:
    """Gives its replies in turn. A text in "cites" stands for the number of the sentence that holds it."""

    def __init__(self, replies, profile=PROFILES["small"]):
        self.profile = profile
        self.replies, self.requests = iter(replies), []

    async def complete(self, request):
        self.requests.append(request)
        reply = dict(next(self.replies))
        numbered = re.findall(r"^\[(\d+)\] (.*)", request.prompt, re.M)
        reply["cites"] = [int(n) for n, line in numbered for text in reply.get("cites", ()) if text in line]
        return Reply(json.dumps(reply))


@pytest.fixture
def ask(site):
    def run(question, *replies, rounds=1):
        model = Replies(replies)
        wiring = {"search": f"searxng={site.url}", "allow_private": site.address}
        return research(question, model=model, max_rounds=rounds, **wiring), model.requests

    return run


def test_the_cited_sentence_is_the_claim_and_is_confirmed_alone(ask):
    result, requests = ask(QUESTION, SEARCH, {"answer": "640 metres", "cites": [FACT]}, YES)
    assert (result.status, [claim.text for claim in result.claims]) == ("answered", [FACT])
    assert FACT in requests[2].prompt and "ferry" not in requests[2].prompt


def test_an_answer_that_is_not_confirmed_is_not_given(ask):
    result, _ = ask(QUESTION, SEARCH, {"answer": "1931", "cites": ["1931"]}, NO)
    assert (result.status, result.answer, result.missing) == ("degraded", "", [QUESTION])


@pytest.mark.parametrize("answer", ["a long bridge", "It spans a wide valley between steep wooded hills"])
def test_an_echo_of_the_question_or_an_answer_from_memory_is_not_given(ask, answer):
    result, requests = ask(QUESTION, SEARCH, {"answer": answer, "cites": [FACT]}, YES)
    assert (result.status, len(requests)) == ("degraded", 2)


@pytest.mark.parametrize(
    ("question", "answer", "status"),
    [
        ("How long is the bridge in Varnby?", "640 metres", "degraded"),
        ("How long was the bridge in 1850?", "640 metres", "degraded"),
        ("When was it built?", "Ostrel Bridge", "degraded"),
        ("Is the Ostrel bridge as short as Varnby?", "No, 640 metres", "answered"),
        ("Which of the bridges is longest?", "Ostrel", "answered"),
    ],
)
def test_a_fact_about_something_else_is_not_given(ask, question, answer, status):
    assert ask(question, SEARCH, {"answer": answer, "cites": [FACT]}, YES)[0].status == status


def test_an_answer_from_part_of_a_list_says_so(ask, site):
    items = "".join(f"<li>The Ostrel pier number {n} stands on rock and is made of stone." for n in range(25))
    site.pages["/ostrel"] = html("Ostrel", f"<ul>{items}</ul>")
    result, _ = ask(
        "Name all the Ostrel piers", SEARCH, {"answer": "numbers 1 and 2", "cites": ["number 1 ", "number 2 "]}, YES
    )
    assert result.status == "answered" and "of its 25 items" in result.missing[0]


def test_a_missed_sentence_number_is_mended(ask):
    result, _ = ask(QUESTION, SEARCH, {"answer": "640 metres", "cites": ["ferry"]}, YES)
    assert [claim.text for claim in result.claims] == [FACT]


def test_an_invented_answer_gets_one_more_try_and_no_confirmation(ask):
    invented = {"answer": "900 metres", "cites": [FACT]}
    result, requests = ask(QUESTION, SEARCH, invented, invented)
    assert result.status == "degraded" and "900" in requests[2].prompt and "900" not in result.reply


def test_code_comes_with_the_sentence_that_introduces_it(ask, site):
    site.pages["/ostrel"] = html("Ostrel", "To raise the deck:", "<pre>deck raise 2</pre>")
    result, _ = ask("How is the deck raised?", SEARCH, {"answer": "deck raise 2", "cites": ["deck raise"]}, YES)
    assert result.reply.startswith("**deck raise 2**\n\nTo raise the deck: [1][2]\n\n```\ndeck raise 2\n```")


def test_another_language_needs_an_english_query_and_a_claim_in_its_own_words(ask, site):
    answer = {"answer": "640米", "cites": [FACT], "statement": "大桥长640米。"}
    result, requests = ask("大桥有多长？", {"search": ["大桥"], "english": "Ostrel"}, answer, YES)
    assert "english" in requests[0].schema["anyOf"][0]["required"] and site.requests["/search"] == 2
    assert "statement" in requests[1].schema["anyOf"][0]["required"]
    assert [(claim.text, claim.citations[0].quote) for claim in result.claims] == [("大桥长640米。", FACT)]


def test_a_typed_page_is_read_by_its_number(ask, site):
    result, _ = ask(f"{QUESTION} {site.url}/ostrel", {"read": [1]}, {"answer": "640 metres", "cites": [FACT]}, YES)
    assert result.status == "answered" and not site.requests["/search"]


def test_the_sentence_that_leads_to_the_answer_is_cited_too(ask, site):
    designed, born = "Edith Marrow designed the Ostrel bridge.", "Edith Marrow, a designer, was born in Ghent."
    site.pages = {
        "/ostrel": html("Ostrel bridge", designed),
        "/marrow": html("Edith Marrow", born),
        "/ferry": html("Ferry", "The Ostrel bridge put the designer of a ferry out of work."),
    }
    question, search = "Where was the designer of the Ostrel bridge born?", {"search": ["Ostrel", "Marrow"]}
    result, requests = ask(question, search, {"answer": "Ghent", "cites": [born]}, YES)
    assert (result.answer, {claim.text for claim in result.claims}) == ("Ghent", {designed, born})
    assert designed in requests[2].prompt
