"""`check`: verdicts, budgets, the log, and what is shown."""

import json
import re
from pathlib import Path

import pytest
from conftest import ROOT, cli
from reports import BRIDGES, bridge_pages, fact, reporter
from servers import FACT, html, judging, refusal

from research_agent import Agent, SetupError, check
from research_agent.agent.review.replay import replay
from research_agent.core.result import Citation, CitedClaim, Findings
from research_agent.output.render.check import check_page
from research_agent.output.render.export import as_html
from research_agent.output.render.markdown import reply, titled
from research_agent.sources.files.screening import is_own_output

EXAMPLE = ROOT / "examples" / "check"


@pytest.fixture
def checked(wiring, site):
    """In the text, [1] is the page about the bridge, and [2] is a dead link."""
    listed = f"\n\n[1] {site.url}/ostrel\n[2] {site.url}/gone"
    return lambda text, **settings: check(text=text + listed, **wiring | settings)


def verdicts(result):
    return [statement.verdict for statement in result.statements]


@pytest.mark.parametrize(
    ("text", "verdict", "words"),
    [
        ("The Ostrel bridge is 640 metres long [1].", "supported", ""),
        ("The Ostrel bridge is 460 metres long [1].", "contradicted", "640 m, not 460 m"),
        ("The Ostrel bridge opened in 1913 [1].", "contradicted", "1931, not 1913"),
        ("The Ostrel bridge closed in 1999 [1].", "not_stated", "1999"),
        ("The Ostrel bridge has towers that are 80 metres high [1].", "not_stated", "80"),
        ("Edith Marr designed the Ostrel bridge [1].", "not_stated", "Edith Marr"),
        ("At the bridge “a ferry … crossed here” [1].", "supported", ""),
        ("At the bridge “a ferry never crossed here” [1].", "not_stated", "never crossed"),
        ("At the bridge 'a ferry once cross' [1].", "not_stated", "once cross"),
        ("The Ostrel bridge is 640 metres long [1][2].", "supported", "/gone"),
        ("The Ostrel bridge closed in 1999 [1][2].", "unreachable", "/gone"),
        ("The Ostrel bridge is 640 metres long [3].", "unreachable", "[3] could not be tied"),
    ],
)
def test_the_rules_decide_though_the_judge_agrees_with_everything(checked, text, verdict, words):
    [statement] = (result := checked(text)).statements
    assert (statement.verdict, result.passed) == (verdict, verdict == "supported") and words in statement.note


@pytest.mark.parametrize("cites", [[], ["1.1"], ["9.9"]])
def test_support_needs_the_sentence_that_has_the_figure(checked, model, cites):
    model.judge = lambda asked: {"checks": [{"statement": 1, "verdict": "supported", "cites": cites}]}
    assert verdicts(checked(f"{FACT} [1]")) == ["not_stated"]


def test_several_sources_are_judged_together(checked, site):
    site.pages["/toll"] = html("Tolls", "The toll on the Ostrel bridge is 5 euros.")
    [statement] = checked(f"The Ostrel bridge is 640 metres long and costs 5 euros [1] ({site.url}/toll).").statements
    assert statement.verdict == "supported" and len({citation.url for citation in statement.citations}) == 2


@pytest.mark.parametrize("prompts", ["standard", "small"])
def test_the_judge_is_told_what_a_pronoun_stands_for(checked, model, prompts):
    checked("Many like the Varnik span. It opened in 1931 [1]. Go and see.", prompts=prompts)
    [asked] = model.judged
    assert "(about Varnik)" in asked.prompt


def test_it_looks_further_only_for_what_the_statement_has(checked, site, model):
    words = "amber basalt copper dolomite emerald flint granite hematite indigo jasper".split()
    filler = "and much else was said of that in those days by all the people who came by along the road " * 2
    site.pages["/ostrel"] = html("Stones", *(f"The bridge has {word}, {filler}." for word in words))
    model.judge = judging(lambda _: "not_stated")
    assert verdicts(checked(f"The bridge has {', '.join(words[:6])} [1].", evidence_tokens=400)) == ["not_stated"]
    first, second = ({word for word in words if f"has {word}, and" in asked.prompt} for asked in model.judged)
    assert first < second <= set(words[:6])
    checked("The bridge has amber and wings [1].", evidence_tokens=400)
    assert len(model.judged) == 3


def many(site, count):
    for page in range(count):
        facts = (f"Pier {page}{side} of the harbour is {100 + page} metres long." for side in "abcd")
        site.pages[f"/p{page}"] = html(
            "Piers", *facts, *(f"Boat {n} lies at a pier of the harbour." for n in range(40))
        )
    lines = (f"Pier {p}{side} measures {100 + p} metres ({site.url}/p{p})." for side in "abcd" for p in range(count))
    return "\n\n".join(lines)


def test_a_long_document_fits_the_default_budgets_and_few_requests(wiring, site, model):
    result = check(text=many(site, 50), **wiring)
    assert verdicts(result) == ["supported"] * 200 and len(model.judged) == 20
    assert all(site.requests[f"/p{page}"] == 1 for page in range(50))


def test_a_check_that_runs_out_says_so_and_can_be_resumed(wiring, site, model):
    cut = check(text=many(site, 6), max_tokens=11_000, **wiring)
    assert set(verdicts(cut)) == {"supported", "unchecked"} and not cut.passed
    assert "--max-tokens" in cut.reply and "Statement 24:" in cut.reply
    with Agent(max_tokens=50_000, **wiring) as agent:
        done = agent.resume(cut)
    assert done.passed and len(model.judged) == 3 and site.requests["/p0"] == 2
    assert replay(Path(done.log)).faults == []


def test_a_resume_tries_a_lost_model_and_a_passing_failure_again(checked, wiring, site, model):
    site.pages["/gone"], model.judge = refusal(401, "log in"), lambda _: refusal(401, "bad key")
    first = checked(f"{FACT} [1]\n\nThe toll is 5 euros. [2]")
    assert verdicts(first) == ["unchecked", "unreachable"]
    site.pages["/gone"], model.judge = html("Tolls", "The toll is 5 euros."), judging(lambda _: "supported")
    with Agent(**wiring) as agent:
        assert agent.resume(first).passed


def test_a_prompt_that_does_not_fit_is_halved(wiring, site, model):
    agree, too_long = model.judge, refusal(400, "maximum context length exceeded", "context_length_exceeded")
    model.judge = lambda asked: too_long if "Statement 6:" in asked.prompt else agree(asked)
    assert check(text=many(site, 2), **wiring).passed


def test_with_no_judge_nothing_is_supported(checked, model):
    result = checked(f"{FACT} [1]\n\nThe Ostrel bridge is 460 metres long. [1]", entailment=False)
    assert verdicts(result) == ["unchecked", "contradicted"] and result.unjudged and not model.judged


def test_a_document_that_cites_nothing_does_not_pass(wiring):
    result = check(text=FACT, **wiring)
    assert verdicts(result) == ["uncited"] and not result.passed and "nothing was checked" in result.reply


def test_links_get_no_more_rights_than_a_pages(checked, site):
    Path("private.txt").write_text(FACT)
    assert checked(f"{FACT} ([notes](private.txt))").statements[0].reason == "not_allowed"
    assert checked(f"{FACT} [1]", allow_private=[]).statements[0].reason == "blocked_address"
    assert not site.requests["/ostrel"]


def test_files_are_searched_but_not_the_web_nor_the_document_itself(wiring, site):
    Path("files").mkdir()
    Path("files/bridge.txt").write_text(FACT)
    Path("files/draft.md").write_text(
        text := f"{FACT}\n\nQuibbles cost 12 zlotys.\n\nIt opened in 1931 ({site.url}/ostrel)."
    )
    for result in (check("files/draft.md", docs="files", **wiring), check(text=text, docs="files", **wiring)):
        assert verdicts(result) == ["supported", "not_stated", "supported"]
        assert result.statements[0].sources[0].endswith("bridge.txt") and not site.requests["/search"]


def test_a_document_at_a_url(wiring, site):
    site.pages["/report"] = html("Report", 'The Ostrel bridge is <a href="ostrel">640 metres</a> long.')
    assert check(f"{site.url}/report", **wiring).passed
    for place, words in [(f"{site.url}/gone", "not_found"), ("absent.md", "No such file"), (None, "either")]:
        with pytest.raises(SetupError, match=words):
            check(place, **wiring)


def test_our_own_deep_report_passes_and_ten_planted_faults_do_not(ask, wiring, site, model):
    site.pages, model.script = bridge_pages(), reporter(list(BRIDGES))
    report = titled("How long are they?", ask("How long are the bridges?", depth="deep").reply)
    for text in (report, as_html(report, "How long are they?")):
        result = check(text=text, **wiring)
        assert result.passed and verdicts(result) == ["supported"] * 12
    faults = [("640", "460"), ("210", "201"), ("975 metres", "975 feet"), ("Morvat is", "Edith Marr is"),
              ("Sundry is", "“the pride of the coast”, Sundry is")]  # fmt: skip
    body, sources = report.split("## Sources")
    for right, wrong in faults:  # each stands in the summary and in a section
        body = body.replace(right, wrong)
    found = verdicts(check(text=f"{body}## Sources{sources}", **wiring))
    assert len(found) == 12 and found.count("supported") == 2


def test_our_own_reply_with_a_quote_a_sum_and_an_inference(wiring, site):
    site.pages = bridge_pages()
    one, two = (Citation(url=f"{site.url}/{name}", title=name, quote=fact(name)) for name in ("Ostrel", "Varnik"))
    claims = [
        CitedClaim(text=one.quote, citations=[one]),
        CitedClaim(
            text="Ostrel is 430 metres longer than Varnik.", citations=[one, two], calculation="640 - 210 = 430"
        ),
    ]
    inferences = [CitedClaim(text="There are 2 spans.", citations=[one, two], inferred=True)]
    common = {"status": "answered", "stop_reason": "verified", "missing": [], "failures": []}
    text = reply(Findings(question="Which?", answer="Ostrel", claims=claims, inferences=inferences, **common))
    assert verdicts(check(text=text, **wiring)) == ["supported"] * 3
    assert verdicts(check(text=re.sub(r"\b430\b", "440", text), **wiring))[1] == "not_stated"


def test_the_page_keeps_outside_text_as_text(checked, site):
    site.pages["/ostrel"] = html("&lt;img src=x&gt;", f"{FACT[:-1]} &lt;script&gt;.")
    result = checked(f"# A &lt;b&gt;\n\n{FACT[:-1]} &lt;iframe&gt; [1]. It fell in 1950 [2].")
    page = check_page(result)
    assert not re.search("<(img|script|iframe)", page) and "&lt;script&gt;" in page
    assert "✓ supported" in page and "⊘ unreachable" in page
    assert is_own_output(page) and is_own_output(result.reply)


def test_the_command_and_its_log(flags, site):
    text = f"{FACT} [1]\n\nIt opened in 1913. [1]\n\n[1] {site.url}/ostrel"
    done = cli("check", "-", "-o", "out.html", *flags, stdin=text)
    assert done.returncode == 3 and done.stdout.startswith("**2 statements: 1 contradicted, 1 supported.**")
    assert json.loads(cli("runs", "list", "--json").stdout)[0]["status"] == "degraded"
    assert "not passed" in (listed := cli("runs", "list").stdout) and "degraded" not in listed
    assert done.stdout in cli("runs", "show", "last").stdout
    again = cli("runs", "replay", "last")
    assert again.stdout == done.stdout and "as recorded" in again.stderr
    assert cli("runs", "export", "last", "--format=html").stdout == Path("out.html").read_text("utf-8")
    assert "still there" in cli("runs", "recheck", "last", *flags).stdout
    resumed = cli("runs", "resume", "last", *flags)
    assert "the same text as before" in resumed.stderr and resumed.stdout.startswith(done.stdout.partition("\n")[0])


def test_replay_finds_a_verdict_that_was_rewritten(checked):
    log = Path(checked("The Ostrel bridge is 460 metres long [1].").log)
    log.write_text(log.read_text().replace('"verdict":"contradicted"', '"verdict":"supported"'))
    assert any(re.search(r"\b460\b", fault) for fault in replay(log).faults)


def test_the_example(wiring):
    """Only a real judge can catch its sixth statement."""
    result = check(EXAMPLE / "report.md", docs=EXAMPLE / "sources", **wiring)
    assert " ".join(verdicts(result)) == (
        "supported contradicted supported supported not_stated supported supported unreachable not_stated supported"
    )
