"""Which sentences the verifier sees."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from research_agent.core.sources import Sentence, Source
from research_agent.core.text.words import estimate_tokens
from research_agent.retrieval.candidates import candidates
from research_agent.retrieval.choice import select
from research_agent.retrieval.excerpt import excerpt

FILLER = [f"Entry {n} of the register concerns the weather of that season." for n in range(300)]


def source(*texts, id=1, title="Register"):
    found = tuple(text if isinstance(text, Sentence) else Sentence(text=text) for text in texts)
    return Source(id=id, origin=f"https://example.org/{id}", title=title, sentences=found)


def chosen(sources, query, budget=250, cited=(), judged=(), **state):
    found = candidates(sources, dict.fromkeys(query.split("|"), 1.0), judged=judged, **state)
    return select({s.id: s for s in sources}, found, budget, cited=cited, judged=judged)


def shown(sources, query, budget=250, **state):
    return excerpt({s.id: s for s in sources}, chosen(sources, query, budget, **state))


@pytest.mark.parametrize(
    ("filler", "fact", "question"),
    [
        (FILLER[0], "Ostrel engineers built the bridges.", "Who builds a bridge?"),
        ("当年的天气记录保存在镇上的档案馆里。", "大桥由林镕主持修建。", "是谁修建了大桥？"),
        (
            "その年の天気の記録は町の資料館にあります。",
            "この橋の長さは640メートルです。",
            "橋の長さはどのくらいですか？",
        ),
    ],
)
def test_a_fact_deep_in_a_page_is_found(filler, fact, question):
    fillers = [f"{n}{filler}" for n in range(600)]
    assert f"[1.501] {fact}" in shown([source(*fillers[:500], fact, *fillers[500:])], question)


def test_a_sentence_brings_the_neighbours_that_it_needs():
    code = Sentence(text="ostrel --undo\n  --all", kind="code")
    text = shown([source(*FILLER, "Edith Marr came in May.", "She can reverse a change so:", code)], "reverse a change")
    assert (
        "[1.301] Edith Marr came in May.\n[1.302] She can reverse a change so:\n[1.303] ostrel --undo\n          --all"
        in text
    )


def test_a_list_is_shown_whole_or_said_to_be_partial():
    def page(count):
        items = [Sentence(text=f"Pier number {n}", kind="item", group=1) for n in range(count)]
        return [source(*FILLER, "The bridge has these supports:", *items)]

    assert shown(page(6), "bridge supports").count("Pier") == 6 and "only" not in shown(page(6), "bridge supports")
    partial = shown(page(90), "bridge piers")
    assert f"(only {partial.count('Pier')} of 90 items shown)" in partial


def test_each_query_gets_its_share():
    merges = source(*(f"A merge joins history number {n}." for n in range(100)))
    assert "Rebase replays" in shown([merges, source(*FILLER, "Rebase replays commits.", id=2)], "merge joins|rebase")


def test_a_cited_sentence_stays_in_view_and_a_judged_one_makes_way():
    page = [source(*FILLER)]
    first = chosen(page, "weather")
    second = chosen(page, "weather", judged=first, cited=first[-1:])
    assert set(first) & set(second) == {first[-1]}


@given(st.lists(st.text(min_size=1, max_size=200), min_size=1, max_size=40), st.text(), st.integers(250, 600))
def test_any_query_is_safe_and_the_budget_holds(texts, query, budget):
    indexes = [int(cite[2:]) - 1 for cite in chosen([source(*texts)], query, budget)]
    assert indexes and indexes == sorted(set(indexes))
    assert sum(estimate_tokens(texts[index]) for index in indexes) <= budget


def test_a_sentence_that_refers_back_is_ranked_by_the_one_before():
    rivals = [f"The dialect was noted in entry {n} of the register." for n in range(40)]
    page = source(*rivals, "The Ostrel dialect lasted long.", "It became Standard Varn.", *FILLER)
    assert "Standard Varn" in shown([page], "final form of the Ostrel dialect", 60)


def test_a_page_that_is_asked_for_again_shows_what_has_not_been_judged():
    page = source(*(f"Entry {n} names the mill of Ostrel." for n in range(20)), *(f"Ostrel {n}." for n in range(20)))
    judged = [page.cite(index) for index in range(20)]
    assert "mill" in shown([page], "Ostrel mill entry", 100, judged=judged)
    assert "[1.21]" in shown([page], "Ostrel mill entry", 100, judged=judged, reads_again=True)
