"""The two real encoders, downloaded from the hub and converted, in front of a verifier with scripted replies."""

import asyncio
import contextlib

import pytest
from conftest import cli, lines_of
from servers import FACT, QUESTION, html
from test_small_prompts import NO, SEARCH, YES, Replies

from research_agent import research
from research_agent.config.settings import cache_folder
from research_agent.core.profiles import GRANITE
from research_agent.models.local.encoders import Ranker, Reader
from research_agent.models.local.weights import RANKER, READER, obtain

NOISE = ["The bridge has long been a place for Ostrel's anglers.", "A ferry once crossed here.", "It opened in 1931."]


@pytest.fixture(scope="module")
def weights(pytestconfig):
    return {name: obtain(name, pytestconfig.cache.mkdir("model"), lambda notice: None) for name in (RANKER, READER)}


@pytest.fixture
def stored(weights):
    """Where the encoders are in this user's cache."""
    (cache_folder() / "models").mkdir(parents=True)
    links = {name: cache_folder() / "models" / path.name for name, path in weights.items()}
    for name, link in links.items():
        link.symlink_to(weights[name])
    return links


@pytest.fixture
def run(site, stored):
    def ask(question, *replies, **settings):
        wiring = {"search": f"searxng={site.url}", "allow_private": site.address, "max_rounds": 1}
        result = research(question, model=Replies(replies, GRANITE), **wiring | settings)
        return result, [line["role"] for line in lines_of(result.log) if line["type"] == "model_request"]

    return ask


def skim(kind, path, question, passages):
    with contextlib.ExitStack() as stack:
        encoder = kind(stack, path)
        return asyncio.run((encoder.rank if kind is Ranker else encoder.read)(question, passages))


@pytest.mark.parametrize("question", ["What is the length of the Ostrel crossing?", "Ostrel 大桥有多长？"])
def test_the_ranker_puts_the_answer_first_in_any_language(weights, question):
    *others, fact = skim(Ranker, weights[RANKER], question, [*NOISE, "水 and <s> " * 900, FACT])
    assert fact > max(others) + 1


def test_the_reader_marks_the_answer_and_knows_when_there_is_none(weights):
    passages = [*NOISE, "Zoë Müller-Ångström designed it.", "水 " * 900]
    found = skim(Reader, weights[READER], "Who designed the Ostrel bridge?", passages)
    assert (found.passage, found.answer) == (3, "Zoë Müller-Ångström") and found.margin > 3
    assert skim(Reader, weights[READER], "Who designed the Ostrel bridge?", NOISE).margin < 0


def test_the_verifier_only_confirms_what_the_reader_marked(run):
    result, roles = run(QUESTION, SEARCH, YES)
    assert (result.answer, [claim.text for claim in result.claims]) == ("640 metres", [FACT])
    assert roles == ["decide", "rank", "read", "verify"]
    for command in (["show"], ["show", "--request", 2], ["replay"]):
        assert cli("runs", command[0], result.log, *command[1:]).returncode == 0


def test_an_answer_that_is_not_confirmed_goes_to_the_verifier_as_usual(run):
    result, roles = run(QUESTION, SEARCH, NO, {"missing": "its length"})
    assert (result.status, result.missing, roles[3:]) == ("degraded", ["its length"], ["verify", "verify"])


def test_a_damaged_encoder_does_not_end_the_run(run, stored):
    for link in stored.values():
        link.unlink()
        link.write_bytes(b"GGUF, and then nothing")
    result, _ = run(QUESTION, SEARCH, {"answer": "640 metres", "cites": [FACT]}, YES)
    assert result.answer == "640 metres"
    assert [line["role"] for line in lines_of(result.log) if line.get("error")] == ["rank", "read"]


def test_no_skim_asks_neither(run):
    _, roles = run(QUESTION, SEARCH, {"answer": "640 metres", "cites": [FACT]}, YES, skim=False)
    assert roles == ["decide", "verify", "verify"]


def test_a_hosted_model_gets_the_ranker_alone_when_asked(ask, stored):
    result = ask(skim=True)
    assert [line["role"] for line in lines_of(result.log) if line["type"] == "model_request"] == [
        "decide",
        "rank",
        "verify",
    ]
    assert result.status == "answered"


def test_the_host_looks_up_the_name_that_the_first_page_gives(run, site):
    designed, born = "Edith Marrow designed the Ostrel bridge.", "Edith Marrow was born in Ghent."
    site.pages = {"/ostrel": html("Ostrel bridge", designed), "/marrow": html("Edith Marrow", born)}
    question = "Was the designer of the Ostrel bridge born in Ghent or abroad?"
    replies = (SEARCH, {"missing": question}, {"answer": "Ghent", "cites": [designed, born]}, YES)
    result, roles = run(question, *replies, max_rounds=3)
    assert (result.answer, result.usage.rounds, roles.count("decide")) == ("Ghent", 2, 1)
