"""A question about the present is never answered from what was stored, and any other says how old that is."""

from datetime import UTC, datetime

import pytest
from conftest import cli, reasons
from servers import FACT, QUESTION, Response, answering, browse, html

from research_agent import check
from research_agent.core.text.periods import needs_fresh

NOW, CHANGED = "How long is the Ostrel bridge right now?", FACT.replace("640", "655")


@pytest.mark.parametrize(
    "question",
    [
        "Is the ferry running at the moment?",
        "Will it sail tomorrow?",
        "渡轮今天开吗？",
        "フェリーは今運航していますか",
        "페리가 지금 운항하나요?",
        "Fährt die Fähre heute?",
        "Le ferry circule-t-il aujourd’hui ?",
        "¿Cuál es el precio actual?",
        "A balsa está funcionando agora?",
        "Il traghetto parte oggi?",
        "Vaart de veerboot nu?",
        "Паром сейчас ходит?",
    ],
)
def test_the_present_is_known_in_each_language(question):
    assert needs_fresh(question)


@pytest.mark.parametrize("question", [QUESTION, "Who knows the snow line?", "Wer baute die Brücke?", "这座桥有多长？"])
def test_a_lasting_fact_is_not(question):
    assert not needs_fresh(question)


def test_a_question_about_now_searches_and_reads_afresh(ask, site, model):
    ask(NOW)
    site.pages["/ostrel"], model.script = html("Ostrel bridge", CHANGED), answering(fact=CHANGED)
    model.asked.clear()
    result = ask(NOW)
    assert [(c.quote, c.unconfirmed) for c in result.citations] == [(CHANGED, False)]
    assert site.requests["/search"] == 2 and "not checked again" not in result.reply


def test_a_page_that_cannot_be_confirmed_is_not_used_for_it(ask, site, model):
    ask()
    site.pages["/ostrel"], model.script = Response("gone", 404), answering([browse(f"{site.url}/ostrel")])
    result = ask(f"{NOW} {site.url}/ostrel", max_rounds=1)
    assert reasons(result) == ["not_found"] and not result.citations


def test_a_reply_from_the_cache_or_an_earlier_run_says_when_it_was_read(ask, site):
    first = ask()
    read = datetime.fromisoformat(first.citations[0].read_at).astimezone(UTC)
    note = f"(read {read:%Y-%m-%d %H:%M} UTC, and not checked again for this reply)"
    assert note not in first.reply and note in ask().reply
    assert note in ask("How long again?", follows=first, no_cache=True).reply and site.requests["/ostrel"] == 1
    assert cli("runs", "replay", "last").returncode == 0


def test_a_follow_up_about_now_does_not_reuse_the_earlier_pages(ask, site, model):
    first = ask()
    site.pages["/ostrel"], model.script = html("Ostrel bridge", CHANGED), answering(fact="metres long")
    model.asked.clear()
    ask("And today?", follows=first, max_rounds=1)
    assert CHANGED in model.prompts("verify")[0] and not model.asked[-1].ids("640")


def test_a_check_asks_the_site_for_its_document_and_its_sources(ask, wiring, site):
    site.pages["/essay"] = html("Essay", f'{FACT[:-1]} (<a href="{site.url}/ostrel">source</a>).')
    ask()
    assert check(f"{site.url}/essay", **wiring).passed
    site.pages["/ostrel"] = html("Ostrel bridge", CHANGED)
    assert [each.verdict for each in check(f"{site.url}/essay", **wiring).statements] == ["contradicted"]
    site.pages["/essay"] = site.pages["/essay"].replace("640 metres", "655 metres")
    again = check(f"{site.url}/essay", **wiring)
    assert again.passed and not again.citations[0].unconfirmed
