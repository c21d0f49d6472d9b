"""A small model's decisions: a request that is taught by example, and those that the host takes to save it seconds."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from research_agent.core.outcomes import WEB_LEFT_OUT, Failure, Success
from research_agent.core.proposals import BROWSE, CALCULATE, SEARCH, Call, Decision, ToolCard
from research_agent.core.sources import Hit, locate
from research_agent.core.state import WEB_AND_SUMS, State, TaskState
from research_agent.core.text import urls
from research_agent.core.text.language import language
from research_agent.core.text.questions import asking_part, is_small_talk
from research_agent.core.text.words import keywords, shorten
from research_agent.models.model import Reply, Request
from research_agent.models.schemas import bare
from research_agent.researching.strategies import replies
from research_agent.researching.strategies.replies import TEXT, Line, Shape, array_schema, object_schema
from research_agent.researching.strategies.small import tables
from research_agent.researching.strategies.small.examples import opening_lines, taught
from research_agent.researching.strategies.standard.decide import CLOSED_BOOK_TASK
from research_agent.researching.strategies.views import ANOTHER_SITE, Ask, DecideView, outline
from research_agent.retrieval.choice import has_one_aim
from research_agent.retrieval.excerpt import defuse
from research_agent.retrieval.scoring import Words, subject
from research_agent.tools.searching import MAX_QUERY_CHARS

MAX_REPLY_TOKENS, MAX_ANSWER_TOKENS = 200, 40
MAX_OWN_TOOLS, FITTING_WORDS = 5, 2
# Its own queries swap the user's words for its guesses, so it is taught to search for the question as asked.
INSTRUCTIONS = taught(
    "You choose the next step of a research agent. Reply in JSON. Search for every fact, even one that you know. "
    '"search":[] searches for the question as it stands. To compare two things, search for each. Translate a question '
    "that is not in English. Reply yourself only to small talk.",
    ("Rounds left: 4\nQuestion: Who designed the Orla Dam?", {"search": []}),
    ("Rounds left: 4\nQuestion: thanks, good morning!", {"reply": "Good morning! What shall I look up?"}),
    ("Rounds left: 4\nQuestion: what is a glacier", {"search": []}),
    ("Rounds left: 4\nQuestion: 青屿灯塔有多高？", {"search": [], "english": "How tall is the Qingyu lighthouse?"}),
    ("Rounds left: 3\nQuestion: How does lumo sync differ from lumo copy?", {"search": ["lumo sync", "lumo copy"]}),
    ("Rounds left: 2\nQuestion: What is 12% of 850?", {"calculate": "850 * 12%"}),
    (
        "Rounds left: 3\nQuestion: How do I stop it from eating all my bandwidth?\n"
        "Seen: lumo-sync.html: Options; Transfer rates; Examples\nMissing: the answer",
        {"search": ["lumo sync transfer rate limit", "throttle upload speed"]},
    ),
    (
        "Rounds left: 3\nQuestion: Has Brisa's gearing improved in FY2021? Explain why.\n"
        "Seen: Brisa-2021.pdf: Risks; Outlook\nMissing: the answer",
        {"search": ["balance sheet borrowings total equity", "long-term debt"]},
    ),
    ("Rounds left: 4\nQuestion: What is on lumo.example/faq?\nPage 1: https://lumo.example/faq", {"read": [1]}),
    ("Rounds left: 4\nQuestion: How do I rename a file, and can it be undone?", {"search": []}),
)
# A second set, so that a question with no tool on offer is not drawn towards one.
WITH_TOOLS = taught(
    "You choose the next step of a research agent. Reply in JSON. Call a listed tool if it gives what is asked. "
    'If none does, "search":[] searches the web for the question. Reply yourself only to small talk.',
    (
        'Tool: stock_level {"item": string} Count the items in stock.\nTool: book_room {"room": string} Book a room.\n'
        "Rounds left: 4\nQuestion: How many lamps do we have left?",
        {"tool": "stock_level", "args": {"item": "lamps"}},
    ),
    (
        'Tool: stock_level {"item": string} Count the items in stock.\n'
        "Rounds left: 4\nQuestion: Who designed the Orla Dam?",
        {"search": []},
    ),
    (
        'Tool: current_time {"zone": "IANA name"} gives the time and date there now\nRounds left: 4\n'
        "Question: What time is it in Munich?",
        {"tool": "current_time", "args": {"zone": "Europe/Berlin"}},
    ),
    ('Tool: book_room {"room": string} Book a room.\nRounds left: 4\nQuestion: thanks!', {"reply": "You are welcome!"}),
    (
        'Tool: book_room {"room": string} Book a room.\nRounds left: 2\nQuestion: What is 12% of 850?',
        {"calculate": "850 * 12%"},
    ),
    (
        'Tool: parcel {"code": integer} Track a parcel.\nTool: order {"id": string} Look up an order.\nRounds left: 3\n'
        'Question: Where is order A7?\nTried: order {"id": "A7"}\nKnown: Order A7 left as parcel 5521.',
        {"tool": "parcel", "args": {"code": 5521}},
    ),
)
CLOSED_BOOK = taught(
    CLOSED_BOOK_TASK,
    ("Question: Which planet is nearest to the Sun?", {"answer": "Mercury"}),
    ("Question: Who designed the Orla Dam?", {"answer": "I don't know"}),
    ("Question: 一年有几个季节？", {"answer": "四个"}),
    ("Question: Are oaks and pines both trees?", {"answer": "Yes"}),
)
MAX_NAMES, BEST_SENTENCES = 4, 2
_WORD = r"[A-ZÀ-ÖØ-Þ][\w&'’-]*(?<!['’]s)(?<!['’])\b(?:(?<=\b\w)\.|(?<=St)\.)?"
_NAME = re.compile(rf"(?<!\w)(?:\d{{4}} )?{_WORD}(?: (?:(?:of|the|de|van|von|&) )*{_WORD})*")


class SmallDecision(Shape):
    search: list[Line] | None = None
    english: Line = ""
    read: list[int] = Field(default_factory=list)
    calculate: Line = ""
    tool: Line = ""
    args: dict[str, Any] = Field(default_factory=dict)
    reply: replies.Stripped = ""


async def decide(view: DecideView, ask: Ask) -> Decision:
    pages, tools = _pages(view), _tools(view)
    prompt = defuse("".join(f"Tool: {name} {shorten(card.usage, 400)}\n" for name, card in tools.items()))
    prompt += _prompt(view, pages)
    request = Request(WITH_TOOLS if tools else INSTRUCTIONS, prompt, _schema(view, pages, tools), MAX_REPLY_TOKENS)
    reply = await ask(request, SmallDecision.parse)
    purpose = next((gap for gap in view.missing if gap != ANOTHER_SITE), view.question)
    queries = [] if reply.search is None else reply.search or [shorten(purpose, MAX_QUERY_CHARS)]
    proposed = [
        *((SEARCH, {"query": query}) for query in dict.fromkeys([*queries, reply.english]) if query),
        *((BROWSE, {"url": page.url}) for number, page in enumerate(pages, 1) if number in reply.read),
        *([(CALCULATE, {"expression": reply.calculate})] if reply.calculate else []),
    ]
    calls = tuple(Call(action_id=name, args=args, purpose=purpose) for name, args in proposed)
    calls += (replies.proposed_call(view, reply.tool, reply.args, purpose),) if reply.tool else ()
    return Decision(calls=calls, reply=reply.reply)


def _tools(view: DecideView) -> dict[str, ToolCard]:
    """Beyond searching, reading and calculating. Each one's line takes the model seconds to read."""
    cues = {name: card.cue for name, card in view.tools.items() if card.cue is not None}
    cued = [name for name, cue in cues.items() if re.search(cue, view.question, re.IGNORECASE)]
    own = [name for name, card in view.tools.items() if card.is_own]
    return {name: view.tools[name] for name in (*cued, *own[:MAX_OWN_TOOLS])}


def _pages(view: DecideView) -> list[Hit]:
    """The pages on offer, by number: writing out a URL would take the model seconds."""
    if BROWSE not in view.tools:
        return []
    if not view.has_begun:
        return [Hit(url=url) for url in urls.urls_in(view.question) if f"//{urls.hostname(url)}" in view.question][:3]
    if view.read_top and view.documents and not view.links and all(urls.is_file(hit.url) for hit in view.hits):
        return []  # their passages have been ranked already
    return [*view.hits, *view.links][: 2 if view.read_top else 5]


def _prompt(view: DecideView, pages: list[Hit]) -> str:
    own = [(call, outcome) for call, outcome in view.calls if not call.by_host][-6:]
    lines = opening_lines(view, f"Rounds left: {view.rounds_left}")
    for call, outcome in own:
        if call.subject == view.question and outcome.ok:
            continue
        failure = f" ({outcome.reason})" if isinstance(outcome, Failure) else ""
        if isinstance(outcome, Success) and any(each.startswith(WEB_LEFT_OUT) for each in outcome.warnings):
            failure = " (not on the web, since it has words from the user's files)"
        name = "" if call.action_id in (SEARCH, BROWSE, CALCULATE) else f"{call.action_id} "
        verb = "Searched" if call.action_id == SEARCH else "Tried"
        lines.append(f"{verb}: {name}{shorten(call.subject, 100)}{failure}")
    lines += [f"Page {number}: {shorten(page.title or page.url, 80)}" for number, page in enumerate(pages, 1)]
    if view.documents and urls.is_file((seen := view.documents[0][0]).origin):
        lines.append(f"Seen: {shorten(seen.origin.rpartition('/')[2], 40)}: {shorten('; '.join(outline(seen)), 160)}")
    lines += [f"Known: {shorten(claim, 250)}" for claim in view.claims[-3:]]
    lines += [f"Missing: {'the answer' if gap == view.question else gap}" for gap in view.missing]
    return defuse("\n".join(lines))


def _has_fitting_tool(view: DecideView, tools: dict[str, ToolCard]) -> bool:
    """Given the choice, the model searches. So a tool that has the question's very words gets the first round."""
    asked = set(keywords(view.question))
    shared = (asked.intersection(keywords(f"{name} {card.description}")) for name, card in tools.items() if card.is_own)
    return not view.calls and any(len(words) >= FITTING_WORDS for words in shared)


def _schema(view: DecideView, pages: list[Hit], tools: dict[str, ToolCard]) -> dict[str, Any]:
    """Only the steps that make sense now. The grammar is also what gets an English query for every other language."""
    choices, fewest = [], int(view.has_begun)  # the question as it stands is tried only first
    if SEARCH in view.tools and not _has_fitting_tool(view, tools):
        most, english = (min(2, view.max_calls), {}) if language(view.question) == "en" else (1, {"english": TEXT})
        choices.append(object_schema(search=array_schema(TEXT, minItems=fewest, maxItems=most), **english))
    if numbers := list(range(1, len(pages) + 1)):
        choices.append(object_schema(read=array_schema({"enum": numbers}, minItems=1, maxItems=3)))
    if CALCULATE in view.tools and any(map(str.isdigit, "".join([view.question, *view.claims]))):
        choices.append(object_schema(calculate=TEXT))
    for name, card in tools.items():
        args = {**bare(card.parameters), "additionalProperties": False}
        choices.append(object_schema(tool={"const": name}, args=args))
    if not view.has_begun or not choices:
        choices.append(object_schema(reply=TEXT))
    return {"anyOf": choices}


class SmallAnswer(Shape):
    answer: Line


async def closed_book(view: DecideView, ask: Ask) -> Decision:
    """A short answer from memory, in a run that has no tools."""

    def read(reply: Reply) -> Decision:
        """An answer that runs on is taken as far as it got: asking again would give the same."""
        begun = re.match(r'\s*\{\s*"answer"\s*:\s*"(?:[^"\\]|\\[^u]|\\u\w{4})*', reply.text) if reply.cut_off else None
        return Decision(reply=SmallAnswer.parse(Reply(begun[0] + '"}') if begun else reply).answer)

    prompt = defuse("\n".join(opening_lines(view)))
    return await ask(Request(CLOSED_BOOK, prompt, object_schema(answer=TEXT), MAX_ANSWER_TOKENS), read)


def own_decision(state: State, task: TaskState) -> Decision | None:
    """None leaves it to the model, as does any run with tools of the user's, or where the model did more than search.

    A plain question about files is searched for as it stands. After a first miss on the web, the names that were met
    are looked up. After a second miss, the research ends.
    """
    if about_a_table := tables.own_decision(state, task):
        return about_a_table
    is_plain = has_one_aim(state, task) and (WEB_AND_SUMS | {"read_file"}).issuperset(state.started.tools)
    if not is_plain or SEARCH not in state.started.tools or "read_dir" in state.config.setup:
        return None
    has_only_files = state.config.has_only_files
    if not task.has_begun:
        return _searches(state, [task.question]) if has_only_files and _is_a_plain_question(task.question) else None
    has_only_searched = {call.action_id for decision in task.decisions for call in decision.calls} == {SEARCH}
    if not (has_only_searched and task.verdict and task.round > task.reopened_at):
        return None
    if task.round > task.reopened_at + 1:
        return Decision()
    if has_only_files or not (names := _names_to_search(state, task)):
        return None
    searched = {call.subject for call in task.decisions[0].calls}
    return _searches(state, [query for query in dict.fromkeys([task.question, *names]) if query not in searched])


def _is_a_plain_question(text: str) -> bool:
    """It has no page or sum for the model to choose. If it misses, the next search is in English too."""
    has_choices = re.search(r"://|\d\s*[-+*/x×%]\s|\d[+*/×%]", text)
    return asking_part(text).rstrip().endswith(("?", "？")) and not is_small_talk(text, "") and not has_choices


def _searches(state: State, queries: Sequence[str]) -> Decision:
    calls = (Call(action_id=SEARCH, args={"query": query[:MAX_QUERY_CHARS]}) for query in queries)
    return Decision(calls=tuple(calls)[: state.limits.max_calls])


def _names_to_search(state: State, task: TaskState) -> list[str]:
    """The second step of a question is mostly on a page about one of its names, or of the sentences that best match it.

    A name is left out once a page about it has been read.
    """
    question, sources = task.question, state.sources
    rows = [(sources[id_], sources[id_].sentences[index]) for id_, index in map(locate, task.shown)]
    scores = Words(rows).score({question: 1.0})
    best = sorted(range(len(rows)), key=lambda row: -scores[row])[:BEST_SENTENCES]
    known = [set(keywords(subject(sources[id_]))) for id_ in task.source_ids]
    matches = (name for text in (question, *(rows[row][1].text for row in best)) for name in _NAME.finditer(text))
    # A lone word that opens a sentence has its capital for that reason.
    names, found = [name[0] for name in matches if name.start() or " " in name[0]], []
    for name in sorted(names, key=lambda name: " " not in name):
        if (words := set(keywords(name))) and not any(words <= other for other in known):
            known.append(words)
            found.append(name)
    return found[:MAX_NAMES]
