"""The ways in which an answer about all could lack something, or be refused though it lacks nothing."""

import asyncio
import re
from email.message import EmailMessage

import pytest
from conftest import lines_of
from reports import part
from servers import browse, calls, html, judging, refusal, search, verdict
from test_all_of_it import BARRED, EACH, HIGHEST, clerk, every, filler, folder_of, leases, listing, of_files, orders

from research_agent import Agent
from research_agent.agent.review.replay import replay
from research_agent.core.outcomes import REST_IS_QUERIED
from research_agent.retrieval import choice
from research_agent.sources.files.docs import Docs
from research_agent.sources.files.folder import Folder

__all__ = ["leases", "of_files"]
WHICH = f"Which orders {BARRED}?"
TEXTS = {
    "zh.md": "乙方逾期付款的，应支付违约金500元。",
    "zh-apart.md": "违反约定的，没收押金。",
    "de.md": "Die Kündigungsfrist beträgt drei Monate.",
    "de-plain.md": "Die Kündigung bedarf der Schriftform.",
    "ar.md": "يدفع المستأجر الإيجار كل شهر.",
    "upper.md": "MCDONALD shall indemnify the IT department for 1,200 crowns under A-113.",
    "figures.md": "Section 3.5 sets max_size, and --force costs 1200 crowns.",
    "apart.md": "It has 5 pets, 3 cats, a size of 113 at max, and no force.",
}
MATCHES = {
    "违约金": "zh", '"违约金"': "zh", "“支付违约金500元”": "zh", "违约金 OR 押金": "zh-apart zh",
    "Kündigung": "de-plain de", "Kündigungen": "de-plain de", "إيجار": "ar", "الايجار": "ar",
    "McDonald": "upper", "IT": "apart upper", "indemnif*": "upper", "A-113": "upper", "3.5": "figures",
    "1200": "figures upper", "1,200": "figures upper", "max_size": "figures", "--force": "figures",
    "pets or crowns": "apart figures upper", '"pets OR crowns"': "", "the pets AND the cats": "apart",
}  # fmt: skip


def test_all_the_matches_in_other_scripts_and_spellings(home, parsers):
    docs = Docs([Folder(folder_of(home, TEXTS))], None, parsers, lambda _: None)

    def found(query):
        question = "Welche Verträge regeln die Kündigungen?" if "ü" in query else "Which have it?"
        return " ".join(each.path[7:-3] for each in asyncio.run(docs.every_match(query, question)).sources if each.path)

    assert {query: found(query) for query in MATCHES} == MATCHES
    for query in ("pets NOT cats", "(pets OR cats) crowns", "*"):
        with pytest.raises(Exception, match="query: "):
            found(query)
    docs.close()


@pytest.mark.parametrize(("count", "gives_up"), [(4, True), (12, True), (12, False)])
def test_an_item_that_is_lost_in_a_mend_or_an_earlier_part_is_missed(
    home, model, of_files, monkeypatch, count, gives_up
):
    monkeypatch.setattr(choice, "MAX_FINDINGS", 2)
    orders(home, count)

    def script(asked):
        reply = listing(every(BARRED))(asked)
        for claim in [each for each in reply.get("claims", ()) if each["text"].startswith("Order1 ")]:
            claim["text"] = "Order1 is barred since 1987."
            if gives_up and "failed the check" in asked.prompt:
                reply["claims"].remove(claim)
        return reply

    model.script = script
    result = of_files(WHICH, max_rounds=2)
    assert result.partial and len(result.claims) == count // 2 - 1 and not replay(home / result.log).faults


def test_an_item_that_the_judge_refuses_and_the_mend_drops_was_none(home, model, of_files):
    orders(home, 6)

    def script(asked):
        reply = listing(every(BARRED))(asked)
        if asked.role == "verify" and not asked.turn:
            reply["claims"][0]["text"] = "Order1 is safe."
        return reply | ({"claims": reply["claims"][1:]} if asked.turn else {})

    model.script, model.judge = script, judging(lambda text: "contradicted" if "safe" in text else "supported")
    assert of_files(WHICH).stop_reason == "verified"


def test_a_run_that_stops_before_its_last_part_is_partial(home, model, of_files, monkeypatch):
    monkeypatch.setattr(choice, "MAX_FINDINGS", 2)
    orders(home, 12)
    plain = listing(every(BARRED))
    model.script = lambda a: refusal(400, "no") if "the last part" in a.prompt else plain(a) | {"about_all": False}
    assert of_files(WHICH).partial


def test_a_chosen_file_that_cannot_be_read_is_not_counted_as_searched(leases, model, wiring):
    (leases / "Oslo.pdf").write_bytes(b"%PDF-1.4")
    model.script = clerk(every("rent"))
    with Agent(**wiring, docs=leases, max_rounds=1) as agent:
        result = agent.research(HIGHEST, files=["Alta.md", "Oslo.pdf"])
    assert result.partial and "were searched" not in result.reply


@pytest.mark.parametrize("call", [search("monthly rent"), every("rent")])
@pytest.mark.parametrize("has_a_zip", [False, True])
def test_a_file_with_an_unread_part_is_not_seen_whole_wherever_it_ranks(home, model, of_files, call, has_a_zip):
    folder, mail = folder_of(home, {"Alta.md": "The monthly rent is 7100 crowns."}), EmailMessage()
    mail["Subject"] = "Oslo"
    mail.set_content("The rent of the flat by the harbour is in the papers that I send along with this note.")
    if has_a_zip:
        mail.add_attachment(b"PK", "application", "zip", filename="papers.zip")
    (folder / "Oslo.eml").write_bytes(bytes(mail))
    model.script = clerk(call)
    result = of_files(HIGHEST, max_rounds=1)
    assert (result.partial, any("Oslo.eml" in note for note in result.unread)) == (has_a_zip, has_a_zip)
    model.script = lambda asked: calls() if asked.role == "decide" else clerk(call)(asked)
    assert of_files(HIGHEST, follows=result, max_rounds=1).partial == has_a_zip


@pytest.mark.parametrize("has_a_zip", [False, True])
def test_a_follow_up_knows_of_an_unread_part_though_two_searches_brought_all_the_rest(home, model, of_files, has_a_zip):
    mail = EmailMessage()
    mail["Subject"] = "Oslo"
    terms = "That holds for as long as the tenant stays in the flat by the harbour, and keeps its stairs and doors"
    clauses = ("The lease is signed.", "The monthly rent is 7100 crowns.", "A deposit is due in May.")
    mail.set_content("\n\n".join(f"{clause} {terms} ({at})." for at, clause in enumerate(clauses)))
    if has_a_zip:
        mail.add_attachment(b"PK", "application", "zip", filename="papers.zip")
    (folder_of(home, {"Oslo.eml": ""}) / "Oslo.eml").write_bytes(bytes(mail))
    reading = clerk(None)
    model.script = lambda a: calls(search("monthly crowns"), search("deposit")) if a.role == "decide" else reading(a)
    first = of_files("What is asked for?", max_rounds=1)
    model.script = lambda asked: calls() if asked.role == "decide" else reading(asked)
    assert of_files(f"{HIGHEST} Mind the deposit.", follows=first, max_rounds=1).partial == has_a_zip


@pytest.mark.parametrize("has_a_zip", [False, True])
def test_a_table_that_is_too_long_to_index_hides_no_other_unread_part(home, parsers, has_a_zip):
    mail, row = EmailMessage(), f"7100,{'Rent of the flat by the harbour. ' * 30}\n"
    mail["Subject"] = "Rents"
    mail.set_content("The rents are in the table.")
    mail.add_attachment(f"Rent,Note\n{row * 11_000}", "csv", filename="rents.csv")
    if has_a_zip:
        mail.add_attachment(b"PK", "application", "zip", filename="papers.zip")
    (folder := folder_of(home, {"Rents.eml": ""})).joinpath("Rents.eml").write_bytes(bytes(mail))
    docs = Docs([Folder(folder)], None, parsers, lambda _: None)
    [file], [note] = docs.listing(), asyncio.run(docs.search("rents")).unread
    docs.close()
    assert REST_IS_QUERIED in note and ("papers.zip" in file.problem, bool(file.problem)) == (has_a_zip, has_a_zip)


def test_a_long_file_with_nothing_in_its_best_passages_leaves_the_answer_open(leases, model, of_files):
    (leases / "Oslo.md").write_text(filler(120))
    model.script = clerk(EACH)
    assert not of_files(HIGHEST, max_rounds=1).partial  # it was read whole after its search
    (leases / "Oslo.md").write_text(filler(2600))
    assert of_files(HIGHEST, max_rounds=1).partial


def test_one_file_needs_no_second_site(leases, model, of_files):
    model.script = clerk(EACH)
    assert [row.status for row in of_files(HIGHEST, min_sources=2, max_rounds=1).files].count("found") == 5


def test_folders_of_one_name_are_told_apart(home, model, ask):
    folders = [folder_of(home / f"y{at}", {"a.md": f"The monthly rent is 710{at} crowns."}) for at in (1, 2)]
    model.script = clerk(EACH)
    result = ask(HIGHEST, docs=folders, search=())
    assert [row.path for row in result.files] == ["y1/papers/a.md", "y2/papers/a.md"] and result.coverage.seen == 2
    assert result.claims[0].citations[0].path == "y2/papers/a.md"


@pytest.mark.parametrize(("question", "is_partial"), [("Which doors are kept?", False), ("Summarise the doors", True)])
def test_a_whole_list_in_the_only_file_is_enough_but_not_for_a_summary(home, model, of_files, question, is_partial):
    folder_of(home, {"deed.md": f"{filler(300)}\n\nThese gates are kept:\n\n- The north gate\n- The south gate"})
    model.script = lambda asked: (
        calls(search("gates kept"))
        if asked.role == "decide"
        else verdict("Both", *((text, asked.ids(text)) for text in ("The north gate", "The south gate")))
        | {"about_all": not is_partial}
    )
    assert of_files(question, max_rounds=1).partial == is_partial


@pytest.mark.parametrize(("clauses", "is_partial"), [(0, False), (300, True)])
def test_a_sum_is_only_as_whole_as_its_figures(site, model, ask, clauses, is_partial):
    site.pages["/fees"] = html(
        "Fees", "One fee is 310 crowns.", "One fee is 420 crowns.", *filler(clauses).splitlines()
    )
    rounds = [browse(f"{site.url}/fees"), ("calculate", {"expression": "310 + 420"})]

    def script(asked):
        if asked.role == "decide":
            return calls(rounds[asked.turn])
        ids = asked.ids("730")
        return verdict("730", ("The total is 730.", ids)) | {"about_all": True} if ids else verdict("")

    model.script = script
    result = ask(f"What is the total of every fee? {site.url}/fees", max_rounds=2)
    assert (result.answer, result.partial) == ("730", is_partial)


def test_a_report_goes_on_if_one_file_is_refused(leases, model, of_files):
    def script(asked):
        if "7104" in asked.prompt:
            return refusal(400, "content_filter")
        other = {"plan": {"questions": [HIGHEST]}, "section": {"sentences": []}, "summary": {"sentences": []}}
        return other.get(part(asked)) or clerk(EACH)(asked)

    model.script = script
    result = of_files("Compare the leases.", depth="deep", max_rounds=1)
    assert (result.status, result.partial, result.files[4].status) == ("answered", True, "not_read")


def test_the_names_in_the_counts_stay_private_in_a_follow_up(leases, model, ask, home):
    model.script = clerk(every("pets"))
    first = ask("Which leases mention pets?", docs=leases, max_rounds=1)
    later = ask("And what is the latest news of them?", docs=leases, max_rounds=1, follows=first)
    assert lines_of(home / later.log)[0]["context_is_private"]
    model.asked = []
    ask("Look again.", docs=leases, max_rounds=1, follows=first)
    assert model.asked[0].role == "decide"  # the files may have changed, so no old count is evidence


def test_steps_of_an_earlier_part_keep_their_places(home, model, wiring):
    steps = ["First stop the pump.", "Then drain the tank.", "Last, start the pump."]
    folder = folder_of(home, {"pump.md": "\n\n".join([*steps[:2], filler(600), steps[2]])})

    def script(asked):
        told = [(f"{n}. {text}", ids) for n, text in enumerate(steps, 1) if (ids := asked.ids(text))]
        told += [(text, [id_]) for text, id_ in re.findall(r"reply: (1\..*) \(from (.*)\)", asked.prompt)]
        reply = verdict("Drain it." * bool(asked.turn), *told * bool(asked.turn))
        return reply | {"claims": [each | {"inferred": "drain" in each["text"]} for each in reply["claims"]]}

    model.script = script
    with Agent(**wiring, docs=folder) as agent:
        result = agent.research("How is it serviced? See each clause.", files="pump.md")
    assert re.findall(r"^\d\. .*?\.", result.reply, re.M) == [f"{n}. {text}" for n, text in enumerate(steps, 1)]
    assert not result.partial


def test_what_was_inferred_from_an_earlier_part_is_shown_to_the_last(home, model, of_files, monkeypatch):
    monkeypatch.setattr(choice, "MAX_FINDINGS", 2)
    orders(home, 12)

    def script(asked):
        reply = listing(every(BARRED))(asked)
        claims = (each | {"text": each["text"].partition(",")[0], "inferred": True} for each in reply.get("claims", ()))
        return reply | {"claims": list(claims)}

    model.script = script
    assert len(of_files(WHICH).inferences) == 6


def test_many_files_with_no_match_are_only_counted(home, model, of_files, monkeypatch):
    monkeypatch.setattr("research_agent.sources.files.every_match.FEW_FILES", 3)
    folder_of(home, {f"{n}.md": "The monthly rent is 7100 crowns." if n < 2 else "No fee." for n in range(7)})
    model.script = clerk(every("rent"))
    assert not of_files(HIGHEST).partial and "not found in the other 5 files." in model.prompts("verify")[0]


@pytest.mark.parametrize("call", [EACH, every("rent")])
def test_a_run_in_several_parts_is_resumed_from_any_line(home, model, wiring, monkeypatch, call):
    monkeypatch.setattr(choice, "MAX_FINDINGS", 1)
    folder = folder_of(home, {f"{n}.md": f"The monthly rent is 710{n} crowns." for n in range(2)} | {"x.md": "No."})
    model.script = clerk(call)

    def paid(log):
        return sum(line["type"] == "model_reply" for line in lines_of(log))

    with Agent(**wiring | {"search": ()}, docs=folder) as agent:
        whole = agent.research(HIGHEST)
        lines, cut = (home / whole.log).read_bytes().splitlines(keepends=True), home / "cut.jsonl"
        assert whole.stop_reason == "verified" and "the last part" in model.prompts("verify")[-1]
        for end in range(1, len(lines)):
            cut.write_bytes(b"".join(lines[:end]))
            assert (agent.resume(cut).reply, paid(cut)) == (whole.reply, paid(home / whole.log)), end
            assert not replay(cut).faults
