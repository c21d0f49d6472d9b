"""What only the user's files say goes to no search service, and into no URL."""

import asyncio
import sys
from pathlib import Path
from typing import Literal
from urllib.parse import unquote_plus

import pytest
from conftest import reasons
from servers import FACT, QUESTION, answering, as_json, browse, search

from research_agent import tool
from research_agent.core.folding import fold
from research_agent.core.sources import Hit, Sentence, Source
from research_agent.core.state import TaskState
from research_agent.output.logs.reader import read_events
from research_agent.sources.web.guard import Guard
from research_agent.tools.private_text import Known, private_parts
from research_agent.tools.searching import SearchWeb

SECRET = "The Ostrel bridge will be sold to Brenna Holdings for 4,310,000 kroner in March."
FILES = [
    SECRET,
    "Construction costs are kept under the code name Falcon.",
    "Baker resigned after the inspectors found deep cracks beneath both towers.",
    "Staff get a 5% rise and 3 days off, under contract ZX4471.",
    "Project Blue Heron",
    "Name: Smith; Diagnosis: cancer; Phone: 020 7946 0321; Badge: AB12CD",
    "name: cook; diagnosis: asthma; phone: 5550142987",
    "Ørsted, Müller, Kowalski, Virtanen and Иванов will bid.",
    "青屿灯塔将以八百二十万元卖给布伦纳集团，价格由张伟决定。",
    "Die Brücke wird morgen an Herrn Vogler verkauft, und der Preis bleibt geheim.",
]
TYPED = [QUESTION, "青屿灯塔有多高？"]


@pytest.mark.parametrize(
    "query",
    """Brenna|BRENNA's owner|ｂｒｅｎｎａ|Brénna|Bren\u200bna|brennaholdings.example|falcon bridge|baker|blue heron
    |BlueHeron|4310000|4 310 000|4.310.000|4.31 million|4.3m|4.31|431万|四百三十一万
    |four million three hundred ten thousand
    |Smith cancer|smiths|cook|asthma|02079460321|+44 20 7946 0321|(555) 014-2987|AB 12 CD|Orsted|Oersted|Orsteds
    |Mueller|Kowalskiego|Virtasen|Ивановым|Ivanov|bridge sold|cracked tower|Ostrel verkauft|B-r-e-n-n-a
    |8.2 million|5 percent rise|zx4471|deep cracks beneath a bridge|布伦纳|张伟是谁|vogler""".split("|"),
)
def test_a_name_figure_or_phrase_is_private_however_it_is_spelled(query):
    assert private_parts(query, Known(FILES, TYPED))


@pytest.mark.parametrize(
    "query",
    """Ostrel bridge architect|length of the Ostrel bridge in metres|top 5 bridges 1931|Ostrel bridges tides
    |bridge towers|maintenance costs|青屿灯塔 高度|Golden Gate bridge|contrast|call 0800 123 456
    |Ostrel architect name|town hall phone""".split("|"),
)
def test_ordinary_words_get_through(query):
    assert not private_parts(query, Known(FILES, TYPED))


@pytest.mark.parametrize("origin", ["typed", "web"])
def test_what_the_user_typed_or_the_web_gave_is_not_private(origin):
    known = Known(FILES, **{origin: ["Did Brenna Holdings pay 4.31 million?"]})
    assert not private_parts("brenna holdings 4,310,000", known) and private_parts("Brenna Falcon", known) == ["falcon"]


def test_words_that_the_web_gave_apart_do_not_leave_together():
    assert private_parts("Smith cancer", Known(FILES, web=["Smith is a common name.", "Cancer is an illness."]))
    assert private_parts("Smith cancer", Known(FILES, ["Who is Smith?"])) == ["cancer"]
    assert not private_parts("Smith cancer", Known(FILES, web=["Smith wrote on cancers."]))


def test_a_typed_name_frees_no_other_that_begins_like_it():
    assert private_parts("Kowalski", Known(FILES, ["Who is Kowalczyk?"]))


@pytest.fixture
def docs(home):
    (folder := home / "docs").mkdir()
    (folder / "sale.txt").write_text(SECRET)
    return folder


@pytest.fixture
def sent(site):
    queries = []
    site.pages["/search"] = lambda handler: queries.append(unquote_plus(handler.path)) or as_json({"results": []})
    return queries


@pytest.mark.parametrize("read_top", [0, 2])
@pytest.mark.parametrize("args", [{"query": "Brenna Holdings"}, {"query": "bridge", "site": "brenna.example"}])
def test_a_private_query_searches_only_the_files(ask, model, docs, sent, args, read_top):
    model.script = answering([search()], [("search_web", args), search("bridge length")])
    result = ask(docs=docs, max_rounds=3, read_top=read_top)
    assert len(sent) == 2 and "brenna" not in "".join(sent).lower()
    assert "The web was left out" in model.prompts("decide")[2] and "The web was left out" in result.warnings[0]


@pytest.mark.parametrize("path", ["sale.txt", "."])
def test_what_read_file_gave_is_private(ask, model, docs, sent, path):
    (docs / "brenna-offer.txt").touch()
    model.script = answering([("read_file", {"path": path})], [search("Brenna")])
    assert reasons(ask(read_dir=docs, max_rounds=2)) == ["not_allowed"] and not sent


@pytest.mark.parametrize("folder", ["Brenna", "Brenna Inc. 2"])
def test_the_name_of_a_skipped_file_is_private(ask, model, docs, sent, folder):
    (docs / folder).mkdir()
    (docs / folder / "passwords.txt").write_text("password: hunter2")
    model.script = answering([search("zebras")], [search("Brenna")], [search("searxng zebra herds")])
    ask(docs=docs, max_rounds=3)
    assert "Brenna" in model.prompts("decide")[1]
    assert len(sent) == 2 and "brenna" not in "".join(sent).lower()


def test_a_follow_up_keeps_it_private(ask, model, docs, sent):
    model.script = answering(fact=SECRET)
    first = ask(docs=docs)
    model.script = answering([search("Brenna Holdings")])
    ask("Who owns that firm?", follows=first, max_rounds=1)
    ask("Who owns that firm right now?", follows=first, docs=docs, max_rounds=1)
    ask("Who owns that firm right now?", follows=first, max_rounds=1)
    assert len(sent) == 1


def test_a_url_carries_nothing_private_but_a_files_link_is_followed(ask, model, docs, site):
    (docs / "sale.txt").write_text(f"{SECRET} See {site.url}/ostrel and {site.url}/firms/brenna for more.")
    model.script = answering([search("sold")], [browse(f"{site.url}/firms/brenna"), browse(f"{site.url}/ostrel")])
    result = ask(docs=docs)
    assert result.answer == FACT and reasons(result) == ["not_allowed"] and not site.requests["/firms/brenna"]


def test_a_url_of_the_models_own_on_an_allowed_domain_is_checked(ask, model, docs, site):
    model.script = answering([search("sold")], [browse(f"{site.url}/find?price=4%2C310%2C000")])
    assert reasons(ask(docs=docs, allow_domain="127.0.0.1", max_rounds=2)) == ["not_allowed"]
    assert not site.requests["/find"]


def test_a_backend_is_not_given_a_private_sub_question(ask):
    class Backend:
        async def search(self, query):
            asked.append(query.question)
            return [Hit(url="https://example.org/")]

    asked, state = [], fold(read_events(Path(ask().log))[:1])
    state.sources[1] = Source(origin="file:///sale.txt", path="sale.txt", sentences=(Sentence(SECRET),))
    plan = SearchWeb(Backend(), Guard(())).plan({"query": "owners"}, state, TaskState("1", "Who owns Brenna?"))
    asyncio.run(plan.run())
    assert asked == [QUESTION]


def calling(ask, model, docs, args, traits=None, **settings):
    """What a user's tool was given, and the result, when it is called after the files were read."""
    given = []

    @tool(**traits or {})
    def look_up(firm: str, more: dict | None = None, kind: Literal["sold", "kept"] = "kept") -> str:
        """Look a firm up."""
        given.append(firm)
        return "It is known."

    model.script = answering([search()], [("look_up", args)], fact="unsaid")
    return given, ask(docs=docs, tools=[look_up], max_rounds=2, **settings)


@pytest.mark.parametrize(
    "args", [{"firm": "Brenna"}, {"firm": "x", "more": {"a": [4310000]}}, {"firm": "x", "more": {"Brenna": 1}}]
)
def test_a_tool_gets_no_private_text_unattended(ask, model, docs, args):
    given, result = calling(ask, model, docs, args, allow_tool="look_up")
    assert not given and reasons(result) == ["not_allowed"] and "@tool(local=True)" in Path(result.log).read_text()


@pytest.mark.parametrize("side_effects", [False, True])
@pytest.mark.parametrize("answer", [False, True])
def test_the_user_is_asked_once_before_a_tool_gets_private_text(ask, model, docs, answer, side_effects):
    asked = []

    def approve(name, args):
        asked.append(args)
        return answer

    given, _ = calling(ask, model, docs, {"firm": "Brenna"}, {"side_effects": side_effects}, approve=approve)
    assert asked == [{"firm": "Brenna"}] and given == ["Brenna"] * answer


def test_a_local_tool_or_a_harmless_call_needs_no_yes(ask, model, docs):
    assert calling(ask, model, docs, {"firm": "Brenna"}, {"local": True})[0] == ["Brenna"]
    assert calling(ask, model, docs, {"firm": "Ostrel", "kind": "sold"})[0] == ["Ostrel"]


SERVER = """
from mcp.server import MCPServer

server = MCPServer("firms")

@server.tool()
def find(firm: str) -> str:
    return "It is known."

server.run()
"""


@pytest.mark.parametrize("local", [False, True])
def test_only_a_local_server_gets_private_text_unattended(ask, model, docs, local):
    entry = {"command": sys.executable, "args": ["-c", SERVER], "local": local}
    model.script = answering([search()], [("firms_find", {"firm": "Brenna"})], fact="unsaid")
    result = ask(docs=docs, mcp_servers={"firms": entry}, allow_tool="firms_*", max_rounds=2)
    assert reasons(result) == ([] if local else ["not_allowed"])
    assert ("local = true" in Path(result.log).read_text()) != local
