"""How a document is cut into passages, and which of them the verifier sees."""

from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, answering, browse, html, search

from research_agent.core.sources import spans
from research_agent.core.text.words import estimate_tokens, identifiers
from research_agent.documents.blocks import PASSAGE_TOKENS, SHORT_PASSAGE_TOKENS, Block, sentences

SETTINGS = {
    "lamp_margin": "Extra time for the lamp. The default is 2.0, which gives twice the usual lamp_hours.",
    **{f"bell_{n}": f"Rings when lamp_hours have passed. The default is {n + 20}." for n in range(40)},
    "lamp_hours": "Sets how long the light stays on. It counts from dusk. Zero turns it off. The default is eleven.",
}
SENTENCE = st.builds(
    lambda start, words, end: f"{start} {'stone ' * words}wall{end}",
    st.sampled_from(["The", "It"]),
    st.integers(0, 70),
    st.sampled_from([".", ":"]),
)
BLOCK = st.builds(
    Block,
    text=st.lists(SENTENCE, min_size=1, max_size=6).map(" ".join),
    heading=st.sampled_from(["", "", "Walls"]),
    kind=st.sampled_from(["text", "text", "item", "row", "code", "heading"]),
    group=st.integers(0, 1),
    page=st.sampled_from([1, 1, 2]),
)


@given(st.lists(BLOCK, max_size=12))
def test_passages_partition_the_sentences_and_keep_to_their_size(blocks):
    found = sentences(blocks)
    assert [at for span in spans(found) for at in span] == list(range(len(found)))
    for number, span in enumerate(spans(found), 1):
        part = found[span.start : span.stop]
        assert {(each.passage, each.heading, each.page) for each in part} == {(number, part[0].heading, part[0].page)}
        sizes = [estimate_tokens(each.text) for each in part if each.kind != "heading"]
        # Only one long sentence can take it past the limit, after a start that was too short to stand alone.
        assert sum(sizes) <= 1.5 * PASSAGE_TOKENS or sum(sizes[:-1]) < SHORT_PASSAGE_TOKENS


def test_a_later_sentence_of_a_definition_is_shown_and_quoted_with_its_term(ask, site, model, home):
    terms = "".join(f"<dt>{name}</dt><dd><p>{text}</p></dd>" for name, text in SETTINGS.items())
    site.pages["/settings"] = html("Settings", f"<dl>{terms}</dl>")
    (home / "settings.html").write_text(site.pages["/settings"])
    question = "What is the default of lamp_hours?"
    model.script = answering([search(question)], fact="The default is eleven.")
    for place in ({}, {"docs": "settings.html", "search": ()}):
        result = ask(question, evidence_tokens=250, max_rounds=1, **place)
        assert "The default is eleven." in result.reply and "> [1] *quoted above* (lamp_hours)" in result.reply
        assert "] lamp_hours: Sets how long" in model.prompts("verify")[-1]


def test_an_identifier_matches_whole(ask, site, model):
    rivals = [f"<h2>Note {n}</h2><p>The max size is set by force, and size {n} is the max.</p>" for n in range(60)]
    facts = {"max_size": "Raise max_size for longer ropes.", "--force": "Pass --force to cut a rope."}
    site.pages["/ostrel"] = html("Notes", *rivals, *(f"<h2>Ropes</h2><p>{fact}</p>" for fact in facts.values()))
    for name, fact in facts.items():
        model.script = answering([browse(f"{site.url}/ostrel")], fact=fact)
        assert ask(f"What is {name}? {site.url}/ostrel", evidence_tokens=250, max_rounds=1).answer == fact
    assert identifiers("max size, well-known, e.g. force") == []
    assert len(set(identifiers("max_size max_sizes --max-size max.size MaxSize"))) == 5


def test_furniture_is_evidence_only_for_a_question_about_it(ask, site, model):
    story = [f"In year {n} the town repaired the Ostrel bridge, and painted its railings." for n in range(8)]
    footer = "<footer><p>Our telephone number is 555 0100.</p></footer></body>"
    site.pages["/ostrel"] = html("Ostrel bridge", *story, FACT).replace("</body>", footer)
    assert ask().answer == FACT and "555 0100" not in model.prompts("verify")[0]
    model.script = answering(fact="555 0100")
    assert ask("What is the telephone number?").answer == "555 0100"


def test_a_degraded_reply_shows_the_closest_passages_and_what_to_try(ask, site, home):
    near = "The Ostrel bridge is long and grey."
    site.pages["/ostrel"] = html("Town", "<h2>Food</h2>", "Bread is baked daily.", "<h2>River</h2>", near)
    (home / "town.html").write_text(site.pages["/ostrel"])
    for place, advice in (({}, "--max-rounds"), ({"docs": "town.html", "search": ()}, "words that these files use")):
        result = ask(max_rounds=1, **place)
        assert (result.status, result.citations, result.closest[0].quote) == ("degraded", [], near)
        closest, _, rest = result.reply.partition("not found to answer the question")[2].partition("What to try")
        assert f"> {near} (River)" in closest and advice in rest
    site.pages["/ostrel"] = html("Town", near, FACT)
    assert "closest" not in ask(no_cache=True).model_dump()


def test_a_reworded_search_gets_less_room_than_one_that_finds_other_pages(ask, site, model):
    for name in ("alder", "birch", "cedar", "hazel", "larch", "maple"):
        lines = (f"In year {n} the Ostrel bridge was painted by the {name} crew, as the town says." for n in range(90))
        site.pages[f"/{name}"] = html(f"Ostrel {name}", *lines, FACT)

    def shown(*queries):
        model.script = answering([search(query) for query in queries])
        ask(max_rounds=1)
        return len(model.prompts("verify")[-1])

    first = "alder birch cedar"
    assert 1.1 * shown(first) < shown(first, "birch cedar hazel") < shown(first, "hazel larch maple") / 1.1
