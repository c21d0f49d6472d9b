"""Sources that disagree, and independent sites."""

import pytest
from conftest import cli
from servers import FACT, QUESTION, answering, html, verdict

from research_agent.core.sources import Claim, Sentence, Source
from research_agent.grounding.agreement import sites_behind, with_disputes


def dated(day, *paragraphs):
    return html("Ostrel", *paragraphs).replace("<head>", f'<head><meta name="date" content="{day}">')


def sources(*pages):
    return {
        id_: Source(id=id_, origin=origin, title=title, sentences=[Sentence(text=text) for text in texts])
        for id_, (origin, title, *texts) in enumerate(pages, 1)
    }


def test_a_rival_figure_is_shown_with_its_date_though_the_verifier_passed_it_over(ask, site):
    site.pages = {"/a": dated("2019-01-05", FACT), "/b": dated("2025-07-09", FACT.replace("640", "655"))}
    disputed = ask().reply.partition("**Disputed**")[2]
    assert "640 metres long.” (2019-01-05) [1]" in disputed and "655 metres long.” (2025-07-09) [2]" in disputed
    assert "checks agree" in cli("runs", "replay", "last").stderr


def test_the_verifier_marks_a_dispute_and_the_present_is_dated(ask, site, model):
    site.pages = {
        "/a": dated("2019-01-05", "Ida Holm runs Ostrel."),
        "/b": dated("2025-07-09", "Ostrel is led by Jan Berg."),
    }

    def script(asked):
        claims = [(f"{name} runs Ostrel.", asked.ids(name)) for name in ("Jan Berg", "Ida Holm")]
        judged = {**verdict("Jan Berg, as of July 2025", *claims), "disputed": [[1, 2]]}
        return answering()(asked) if asked.role == "decide" else judged

    model.script = script
    result = ask("Who currently runs Ostrel?")
    assert (result.as_of, [claim.disputed for claim in result.claims]) == ("2025-07-09", [True, True])


@pytest.mark.parametrize(
    ("one", "two"),
    [
        (
            ("Varn", "The population was 4,200 at the last census."),
            ("Orla", "The population was 900 at the last census."),
        ),
        (("A", "The Varn bridge is 640 metres long."), ("B", "The Orla bridge is 210 metres long.")),
        (("Varn Museum", "Tickets cost 12 euros for adults."), ("Orla Zoo", "Tickets cost 30 euros for adults.")),
        (("Results 2023", "Acme earned 5 million euros."), ("Results 2024", "Acme earned 7 million euros.")),
        (("A", "Acme keeps paid accounts for 30 days."), ("A", "Acme keeps free accounts for 7 days.")),
        (("A", "Varn is 643 metres long."), ("B", "Varn is about 640 metres long.")),
        (("甲有限公司", "公司现有员工300人。"), ("乙有限公司", "公司现有员工500人。")),
        (("A", "Varn had 4,200 people in 2001."), ("B", "Varn had 4,900 people in 2011.")),
        (("A", "Varn has 3.5 million people today."), ("B", "Varn has 3,500,000 people today.")),
    ],
)
def test_other_facts_are_no_dispute(one, two):
    claim = Claim(text=one[1], cites=("1.1",))
    assert with_disputes(
        [claim], "What of Varn and Acme?", one[1], sources(("a", *one), ("b", *two)), ["1.1", "2.1"]
    ) == (claim,)


@pytest.mark.parametrize(
    ("one", "two"),
    [("青屿大桥全长640米。", "青屿大桥全长为655米。"), ("Varn opened on 3 May 1931.", "Varn opened on 9 June 1932.")],
)
def test_rivals_in_chinese_and_in_dates(one, two):
    pages = sources(("a", "A", one), ("b", "B", two))
    found = with_disputes([Claim(text=one, cites=("1.1",))], "青屿大桥 or Varn?", one, pages, ["1.1", "2.1"])
    assert [(claim.text, claim.disputed) for claim in found] == [(one, True), (two, True)]


def test_an_old_answer_to_a_question_about_now_is_queried_and_keeps_its_own_date(ask, site, model):
    site.pages = {"/a": dated("2019-01-05", FACT), "/b": dated("2025-07-09", FACT.replace("640", "655"))}
    assert ask("How long is the Ostrel bridge now?").as_of == "2019-01-05"
    assert "a newer source says" in model.prompts("verify")[1]


WIRE = "The Ostrel bridge, which the ministry reopened on Monday after repairs, is 640 metres long."
OWN = [f"Writer {name} has plenty of other things to say about the valley and all of its people." for name in "AB"]


@pytest.mark.parametrize(
    ("second", "texts", "count"),
    [
        ("https://b.co.uk/", [[FACT, OWN[0]], [FACT, OWN[1]]], 2),
        ("https://news.a.co.uk/", [[FACT, OWN[0]], ["It spans 640 metres.", OWN[1]]], 1),
        ("https://b.co.uk/", [[FACT, OWN[0]], [FACT, OWN[0], "Shared by a mirror."]], 1),
        ("https://b.co.uk/", [[WIRE, OWN[0] * 2], [WIRE, OWN[1] * 2]], 1),
        ("https://b.co.uk/", [[FACT, OWN[0]], ["It opened in 1931.", OWN[1]]], 1),
    ],
)
def test_independent_sites(second, texts, count):
    pages = sources(("https://www.a.co.uk/x", "A", *texts[0]), (second, "B", *texts[1]))
    assert sites_behind("As of 1931, 640 metres", QUESTION, [Claim(text=FACT, cites=("1.1", "2.1"))], pages) == count


def test_min_sources_asks_for_another_site(ask, model, site, flags):
    lone = ask(min_sources=2)
    assert lone.status == "degraded" and "Only 1 of 2 independent sites" in lone.reply and FACT in lone.reply
    assert "another, independent site" in model.prompts("decide")[1]
    assert cli("runs", "resume", "last", "--min-sources=1", *flags).returncode == 0
    site.pages["/ostrel"] = html("Ostrel", FACT, OWN[0])
    with open("own.txt", "w") as file:
        file.write(f"{FACT} {OWN[1]}")
    assert ask(min_sources=2, docs=".", no_cache=True).status == "answered"
