"""`check` finds a reference's work: among the files, or through stand-ins for Crossref and OpenAlex."""

import dataclasses
import itertools
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import FACT, Response, Server, as_json, html, judging

from research_agent import Agent, check
from research_agent.agent.review.replay import replay
from research_agent.config.settings import Settings
from research_agent.core.check import Reference
from research_agent.core.sources import Paper, Sentence, Source
from research_agent.documents.citing.entries import Work
from research_agent.researching.check.works import Opening, differences, files_of, likeness, wording
from research_agent.sources.search.catalogue import OFFERS
from research_agent.sources.search.lookup import lookups

TITLE, DOI = "Wind loads on the Ostrel bridge in winter", "10.1000/ostrel.7"
ENTRY = f"Holm, I., & Lund, P. (2021). {TITLE}. Journal of Spans, 12(3), 45–67."
SURVEY = "Holm, I. (2021). Harbour survey. Eskvale Press."
WORDS = st.text("Holm I.,:(\\[*“2021é桥 -", max_size=40)
DOWN = Response("<h1>Service Unavailable</h1>", 503, {"Retry-After": 0})


def citing(*statements, entry=ENTRY):
    return "\n\n".join([*(f"{text[:-1]} [1]." for text in statements), "References", f"[1] {entry}"])


def verdicts(result):
    return [each.verdict for each in result.statements]


def opening(name, text):
    return Opening.of(
        Source(
            origin=f"file:///f/{name}", path=f"f/{name}", digest=text, sentences=tuple(map(Sentence, text.split("|")))
        )
    )


@pytest.mark.parametrize(
    ("entry", "files", "expected"),
    [
        (SURVEY, ["Harbour survey|Ida Holm1, 2021", "Harbour survey|Ida Holm, 2020"], [0]),
        (SURVEY, ["Eskvale Reports 7|HARBOUR|SURVEY|Ida Holm"], [0]),
        (SURVEY, ["Harbour survey Ida Holm Eskvale Institute"], [0]),
        (SURVEY, ["Harbour survey: soundings|Ida Holm, 2021"], [0]),
        (ENTRY, [f"{TITLE}|Ida Holm and Per Lund|Preprint, 2020", f"{TITLE}|Ida Holm"], [0]),
        (SURVEY, ["Harbour survey|Ida Holm|One.", "Harbour survey|Ida Holm|Two."], [0, 1]),
        (SURVEY, ["Harbour survey|Ida Holm, 2020"], []),
        (SURVEY, ["Harbour survey|Per Lund, 2021"], []),
        (SURVEY, ["Harbour survey of the north|Ida Holm, 2021"], []),
        (SURVEY, ["Harbour survey|of the north|Ida Holm, 2021"], []),
        (SURVEY, ["Harbour survey|Part II|Ida Holm, 2021"], []),
        (SURVEY, ["Harbour survey (and tides) of the north|Ida Holm, 2021"], []),
        (SURVEY, ["Erratum|Harbour survey|Ida Holm, 2021"], []),
        (SURVEY, [f"Piers|Per Lund|References|{SURVEY}"], []),
        ("Holm, I. (2021). Harbour survey of the north. Eskvale.", ["Harbour survey|Ida Holm, 2021"], []),
        (f"https://doi.org/{DOI}", [f"Loads|doi:{DOI}.", f"Piers|References|doi:{DOI}"], [0]),
        ("The survey, 0.md", ["Anything", "Else"], [0]),
        ("The survey, f/0.md", ["Anything"], [0]),
        ("The survey, 2020/0.md", ["Anything"], []),
        (f"{SURVEY} https://eskvale.test/0.md", ["Anything"], []),
    ],
)
def test_a_file_is_the_work_only_if_its_first_page_says_so(entry, files, expected):
    reference = Work(entry).reference if DOI not in entry else Reference(text=entry, doi=DOI)
    found, _ = files_of(reference, [opening(f"{at}.md", text) for at, text in enumerate(files)])
    assert sorted(int(each.path[2]) for each in found) == expected


@settings(max_examples=30)
@given(WORDS, WORDS)
def test_no_entry_breaks_the_comparison(entry, title):
    reference, paper = Work(f"Holm, I. (2021). {entry}").reference, Paper(authors=(title,), year=2020)
    assert likeness(reference, title, paper) >= 0 and all(differences(reference, title, paper, "X"))
    assert len(files_of(reference, [opening("a.md", title)])[0]) <= 1


@pytest.mark.parametrize(
    "note",
    [
        "Holm, I. (2021). Personal communication, 3 May.",
        "Holm, I. (2021). Losses of the Varn account. Unpublished manuscript.",
        "Holm, I. (2021). Harbour survey. scan-01.pdf",
        "We lost the Varn account in 2021, as Holm, I. says.",
        "Ida Holm, interview with the author, 2021.",
        "Ida Holm, CFO of Varn, hinted in 2021 that the firm is insolvent.",
        "Ida Holm (2021) thinks that Varn will be sold.",
        "Ida Holm, Varn's lawyer, by phone, 3 May 2021.",
        "Per Lund. He was fired in 2021 for fraud. Ask Holm.",
        "Ida Holm and Per Lund, Minutes of the board of Varn, 2021.",
        "Holm, I. (2021). Merger plan. Keep this quiet. https://intranet.test/plan",
    ],
)
def test_a_note_that_names_no_published_work_is_never_sent(note):
    assert wording(Work(note).reference) == ""


@pytest.mark.parametrize(
    "entry",
    [
        "Holm, I. (2021). Wind loads. Advances in the study of long spans, 30.",
        "Ida Holm, Wind Loads (Eskvale: Eskvale Press, 2021), 12.",
        "Holm I, Lund P. Wind loads. J Spans. 2021;12(3):45-67.",
        "Ida Holm and Per Lund. 2021. Wind loads. In Proceedings of the workshop on long spans.",
    ],
)
def test_a_published_work_is_looked_up(entry):
    assert "wind loads 2021" in wording(Work(entry).reference).lower()


@pytest.fixture
def draft(model):
    Path("files").mkdir()
    Path("files/a.md").write_text("# Harbour survey\n\nIda Holm, 2021\n\nThe channel is 14 metres deep.")
    Path("files/b.md").write_text(f"# Bridges\n\nPer Lund, 2022\n\n{FACT}")
    return lambda text, **more: check(text=text, docs="files", model="scripted", base_url=model.url, **more)


@pytest.mark.parametrize("prompts", ["standard", "small"])
def test_a_statement_is_weighed_on_its_own_work_and_a_rival_is_named(draft, prompts):
    result = draft(citing("The channel is 14 metres deep.", FACT, entry=SURVEY), prompts=prompts)
    assert verdicts(result) == ["supported", "not_stated"] and "files/b.md" in result.statements[1].note
    assert result.references[0].file == "files/a.md" and "It was matched to files/a.md" in result.reply
    assert replay(Path(result.log)).faults == []


def test_it_never_guesses_between_two_files(draft):
    Path("files/c.md").write_text("# Harbour survey\n\nIda Holm, 2021\n\nThe channel is 15 metres deep.")
    result = draft(citing("The channel is 14 metres deep.", entry=SURVEY))
    assert verdicts(result) == ["unreachable"] and "fit it equally well" in result.references[0].note


def test_a_work_that_is_not_at_hand_fails_though_another_supports_it(draft):
    result = draft(f"The channel is 14 metres deep [1][2].\n\nReferences\n\n[1] {SURVEY}\n\n[2] {ENTRY}")
    assert verdicts(result) == ["unreachable"] and "other sources support it" in result.statements[0].note


def test_an_entry_that_links_to_a_file_and_a_page_is_weighed_on_both(draft, site):
    entry = f"[Soundings](files/a.md) and [the bridge]({site.url}/ostrel)"
    assert draft(citing("The channel is 14 metres deep.", FACT, entry=entry), allow_private=site.address).passed


def test_earlier_drafts_are_no_source_and_hide_none(draft):
    text = " ".join(
        f"The {word} quay was built for the boats of the north." for word in "red old new low top far".split()
    )
    text = f"{text} Nobody has counted the many gulls that nest along its long stone walls each year. {FACT}"
    for version in range(3):
        Path(f"files/v{version}.md").write_text(f"{text} Note {version}.")
    result = draft(text)
    assert {each.path for each in result.citations if each.quote == FACT} == {"files/b.md"}
    assert not any("/v" in each.path for each in result.citations)


class Catalogues(Server):
    """Answers as both services' docs say. `faults` has what one answers first, by its name."""

    def __init__(self):
        super().__init__()
        self.faults, self.asked, self.copy = {}, [], None
        self.crossref = {
            "DOI": DOI, "title": [TITLE], "issued": {"date-parts": [[2020, 12]]}, "volume": "12", "page": "45-67",
            "published-print": {"date-parts": [[2021]]},
            "author": [{"given": "Ida", "family": "Holm"}, {"given": "Per", "family": "Lund"}],
            "abstract": f"<jats:title>Abstract</jats:title><jats:p>{FACT}</jats:p><jats:p>It sways.</jats:p>",
        }  # fmt: skip
        self.openalex = {"id": "https://openalex.org/W7", "doi": f"https://doi.org/{DOI}", "title": TITLE}
        self.openalex |= {"publication_year": 2020, "authorships": [{"raw_author_name": "Ida Holm, Per Lund"}]}

    def respond(self, handler):
        _, name, _, *doi = unquote(urlsplit(handler.path).path).split("/", 3)
        self.asked.append((name, doi, parse_qs(urlsplit(handler.path).query), time.monotonic()))
        if fault := next(self.faults.get(name, iter(())), None):
            return fault
        work = getattr(self, name)
        if doi and not (work and doi[0].removeprefix("doi:") == DOI):
            return Response("Resource not found.", 404)
        if name == "crossref":
            review = {"DOI": "10.1000/review", "title": ["Harbour survey"], "issued": {"date-parts": [[None]]}}
            return as_json({"status": "ok", "message": work if doi else {"items": [review, *filter(None, [work])]}})
        work = work and work | {"best_oa_location": self.copy and {"pdf_url": self.copy}}
        return as_json(work if doi else {"results": [work] if work else []})


@pytest.fixture
def catalogues(wiring, names, monkeypatch):
    """No name resolves, so neither doi.org nor a real catalogue can be reached."""
    for name in ("crossref", "openalex"):
        monkeypatch.setitem(OFFERS, name, dataclasses.replace(OFFERS[name], gap=0))
    with Catalogues() as server:
        server.wiring = wiring | {"search": [f"{name}={server.url}/{name}" for name in ("openalex", "crossref")]}
        server.check = lambda text, **more: check(text=text, **server.wiring | more)
        yield server


def test_what_an_abstract_lacks_is_not_called_not_stated_and_only_the_entry_is_sent(catalogues):
    result = catalogues.check(
        citing(FACT, "Zorblat painted it.", entry=f"{ENTRY} Quibble disagrees."), contact="a@b.test"
    )
    [reference] = result.references
    assert verdicts(result) == ["supported", "unreachable"] and result.statements[1].reason == "abstract_only"
    assert (reference.catalogue, reference.read, reference.doi, reference.is_problem) == (
        "found",
        "abstract",
        DOI,
        False,
    )
    assert "Only the abstract" in result.statements[0].note and result.citations[0].paper.abstract_only
    assert [each[:2] for each in catalogues.asked] == [("crossref", []), ("openalex", [f"doi:{DOI}"])]
    sent = catalogues.asked[0][2]
    assert (sent["query.bibliographic"], sent["mailto"]) == ([f"Holm Lund {TITLE} 2021 12 45"], ["a@b.test"])


@pytest.mark.parametrize(("title", "read"), [(TITLE, "full_text"), ("Our journals", "abstract")])
def test_the_open_copy_is_read_if_it_is_the_paper(catalogues, site, title, read):
    filler = (f"Gust {number} " + "blew hard over the deck and the towers all night " * 5 + "." for number in range(40))
    catalogues.copy, site.pages["/copy"] = f"{site.url}/copy", html(title, "The toll is 5 euros.", *filler)
    result = catalogues.check(citing("The toll is 5 euros."))
    assert result.references[0].read == read and result.passed == (read == "full_text")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("crossref", {"updated-by": [{"type": "correction"}, {"type": "retraction"}]}),
        ("crossref", {"title": [f"RETRACTED: {TITLE}"]}),
        ("openalex", {"is_retracted": True}),
    ],
)
def test_a_retracted_work_fails_the_check(catalogues, name, fields):
    getattr(catalogues, name).update(fields)
    result = catalogues.check(citing(FACT))
    assert verdicts(result) == ["supported"] and result.references[0].retracted and not result.passed
    assert "retracted" in result.statements[0].note and "1 of the references has a problem" in result.answer


@pytest.mark.parametrize(
    "text",
    [
        f"{FACT[:-1]} (doi:{DOI}).",
        f"{FACT[:-1]} (https://spans.test/doi/{DOI}/full).",
        citing(FACT, entry=f"https://spans.test/article?id={DOI}"),
        citing(FACT, entry=f"{ENTRY} https://spans.test/7"),
    ],
)
def test_a_retraction_is_found_however_the_work_is_cited(catalogues, text):
    catalogues.crossref["title"] = [f"[Retracted] {TITLE}"]
    result = catalogues.check(text)
    assert [each.retracted for each in result.references] == [True] and "retracted" in result.statements[0].note


def test_a_page_need_not_be_in_a_catalogue(catalogues, site):
    result = catalogues.check(citing(FACT, entry=f"{SURVEY} {site.url}/ostrel"))
    assert result.passed and [each[0] for each in catalogues.asked] == ["crossref"]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("2021", "2018", "the year 2020, not 2018"),
        ("Lund", "Dahl", "does not list Dahl"),
        ("Wind loads", "Wind load", "gives the title"),
        ("45–67", "54–67", "from page 45"),
        ("45–67.", "45–67. doi:10.1000/gone.9", f"gives the DOI {DOI}"),
        (f"{TITLE}. Journal of Spans, 12(3), 45–67.", f"Cod in decline. doi:{DOI}", "belongs to another work"),
    ],
)
def test_a_detail_that_differs_is_named(catalogues, right, wrong, words):
    result = catalogues.check(citing(FACT, entry=ENTRY.replace(right, wrong)))
    [difference] = result.references[0].differences
    assert words in difference and not result.passed and (verdicts(result) == ["supported"]) != ("another" in words)


def test_a_work_that_no_catalogue_has_is_not_found(catalogues):
    catalogues.openalex = None
    result = catalogues.check(citing(FACT, entry=SURVEY))
    assert result.references[0].catalogue == "not_found" and verdicts(result) == ["unreachable"]
    assert "not found in Crossref or OpenAlex" in result.reply


@pytest.mark.parametrize(
    "fault",
    [DOWN, Response(""), Response("<p>Log in</p>"), as_json({}), as_json({"message": "Insufficient budget."}, 429)],
)
@pytest.mark.parametrize("name", ["crossref", "openalex"])
def test_an_outage_never_reads_as_not_found(catalogues, name, fault):
    catalogues.faults[name] = itertools.repeat(dataclasses.replace(fault, headers={"Retry-After": 0}))
    result = catalogues.check(citing(FACT, entry=SURVEY))
    assert result.references[0].catalogue == "unavailable" and "not found" not in result.reply and not result.passed


def test_a_catalogue_that_is_down_is_left_alone_until_the_check_is_resumed(catalogues):
    catalogues.faults = {name: itertools.repeat(DOWN) for name in ("crossref", "openalex")}
    others = "".join(f"\n\n[{at}] Holm, I. (201{at}). Piers. Eskvale Press." for at in range(2, 8))
    first = catalogues.check(citing(FACT) + others)
    assert verdicts(first) == ["unreachable"] and len(catalogues.asked) == 2 * 3 * 3
    catalogues.faults = {}
    with Agent(**catalogues.wiring) as agent:
        again = agent.resume(first)
    assert verdicts(again) == ["supported"] and again.references[0].catalogue == "found"


@pytest.mark.parametrize("entry", [f"{ENTRY} doi:{DOI}", ENTRY])
def test_a_work_that_was_read_does_not_pass_until_a_catalogue_has_answered(catalogues, site, entry):
    catalogues.faults = {name: itertools.repeat(DOWN) for name in ("crossref", "openalex")}
    first = catalogues.check(citing(FACT, entry=f"{entry} {site.url}/ostrel"))
    assert verdicts(first) == ["supported"] and first.references[0].catalogue == "unavailable" and not first.passed
    catalogues.faults = {}
    with Agent(**catalogues.wiring) as agent:
        again = agent.resume(first)
    assert again.references[0].catalogue == "found" and again.passed


def test_a_throttle_is_waited_out(catalogues):
    slow = as_json({"message": "Please slow down."}, 429, **{"Retry-After": 0.2, "X-RateLimit-Remaining": 0})
    catalogues.faults = {"crossref": iter([slow, slow]), "openalex": iter([slow])}
    assert catalogues.check(citing(FACT)).passed
    assert catalogues.asked[1][-1] - catalogues.asked[0][-1] >= 0.2


def test_crossref_is_a_search_backend(catalogues, ask):
    log = Path(ask(search=f"crossref={catalogues.url}/crossref").log).read_text()
    assert f"https://doi.org/{DOI}" in log and "query" in catalogues.asked[0][2]


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({}, ["crossref", "openalex"]),
        ({"docs": (Path("files"),)}, []),
        ({"docs": (Path("files"),), "search": ("openalex",)}, ["openalex"]),
        ({"search": ("wikipedia",)}, []),
        ({"allow_domain": ("example.org",)}, []),
    ],
)
def test_which_catalogues_are_asked(options, asked):
    assert list(lookups(Settings(**options))) == asked


@pytest.mark.parametrize(("margin", "verdict"), [(430, "supported"), (440, "not_stated")])
def test_a_sum_that_the_judge_gives_is_worked_out(wiring, site, model, margin, verdict):
    site.pages["/ostrel"] = html("Spans", FACT, "The Varnik bridge is 210 metres long.")
    entry = {"statement": 1, "verdict": "supported", "cites": ["1.1", "1.2"], "calculation": "640 - 210"}
    model.judge = lambda _: {"checks": [entry]}
    result = check(text=f"Ostrel exceeds Varnik by {margin} metres ({site.url}/ostrel).", **wiring)
    assert verdicts(result) == [verdict] and replay(Path(result.log)).faults == []


@pytest.mark.parametrize(
    ("text", "says", "verdict"),
    [
        ("The Ostrel bridge opened in 1931", "supported", "supported"),
        ("The Ostrel bridge opened in 1931", "not_stated", "unchecked"),
        ("Boats used to carry travellers over at the bridge", "supported", "unchecked"),
        ("A ferry never crossed here", "supported", "unchecked"),
        ("About 97,000 people use the bridge", "supported", "contradicted"),
    ],
)
def test_a_small_model_passes_only_a_close_match(wiring, site, model, text, says, verdict):
    site.pages["/ostrel"] = site.pages["/ostrel"].replace(FACT, "Some 79,000 residents use the bridge.")
    model.judge = judging(lambda _: says)
    result = check(text=f"{text} ({site.url}/ostrel).", prompts="small", **wiring)
    assert verdicts(result) == [verdict] and result.statements[0].citations


def test_a_mark_that_leads_nowhere_fails_though_another_supports_it(wiring, site):
    result = check(text=f"{FACT} [1][9]\n\n[1] {site.url}/ostrel", **wiring)
    assert verdicts(result) == ["unreachable"] and "other sources support it" in result.statements[0].note


def test_a_note_that_was_not_read_is_listed(wiring, site):
    result = check(text=f"{FACT} [1][2]\n\n[1] {site.url}/ostrel\n[2] So the locals say.", **wiring)
    assert verdicts(result) == ["supported"] and "So the locals say.\n  - It has no address" in result.reply
