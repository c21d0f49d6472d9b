"""Whatever a model replies, the host's promises hold. The model and the web are seeded functions of their input."""

import asyncio
import itertools
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from conftest import lines_of
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import Response, browse, calls, html, judging, say, search, verdict

from research_agent.agent.agent import settings_of
from research_agent.agent.engine import Engine
from research_agent.core.folding import fold
from research_agent.core.text.words import estimate_tokens
from research_agent.models.model import ModelError, Reply, Tokens
from research_agent.output.logs.reader import read_events

TOPICS = ["bridge", "tunnel", "harbour", "castle"]
PAGES = {
    f"/{topic}{n}": [f"The {topic} number {n} has {10 * n + at} parts of kind {kind}." for at, kind in enumerate("ab")]
    for topic in TOPICS
    for n in range(3)
}
JUNK = ["", "{", "[]", "No.", '{"next_step": 7}', '{"can_reply": "perhaps"}', '{"a": ' * 2000, "\ud800\x1b[2J"]


class Fickle:
    """Its reply depends on the seed and on what it is shown, but not on the order in which pages arrived."""

    def __init__(self, seed, url):
        self.seed, self.url, self.tokens = seed, url, 0

    async def complete(self, request):
        prompt = request.prompt.replace(self.url, "")
        view = re.findall(r"left.*|Your last reply.*|failed the check", prompt)
        decides, judges = (key in request.schema["properties"] for key in ("next_step", "checks"))
        rng = random.Random(f"{self.seed} {decides} {view}{'judge' if judges else ''}")
        if rng.random() < 0.04:
            raise ModelError("lost", rng.choice(["none", "wait"]), wait=0)
        reply = self.decide(rng) if decides else self.verify(rng, prompt)
        if judges:
            reply = judging(lambda text: rng.choice([*["supported"] * 5, "partly"]))(request)
        text = rng.choice(JUNK) if rng.random() < 0.12 else json.dumps(reply)
        sent = sum(estimate_tokens(part) for part in (request.prompt, request.instructions[0]["content"]))
        written = min(request.max_tokens, rng.choice([50, 400]))
        self.tokens += sent + written
        return Reply(text, False, Tokens(sent, written))

    def decide(self, rng):
        if rng.random() < 0.12:
            return say(rng.choice(["", "It has 999 parts."]))
        makers = [
            *[lambda: search(rng.choice([str.lower, str.upper])(rng.choice([*TOPICS, "nothing"])))] * 3,
            lambda: browse(self.url + rng.choice([*PAGES, "/gone"]) + rng.choice(["", "#x"]), focus=rng.choice(TOPICS)),
            lambda: ("calculate", {"expression": rng.choice(["12 * 3", "999 + 777", "9^9^9", "1/0"])}),
            lambda: (rng.choice(["run_shell", "search_web"]), {"query": rng.choice([None, [1], {"a": "\ud800"}])}),
        ]
        return calls(*(rng.choice(makers)() for _ in range(rng.randint(1, 5))))

    def verify(self, rng, prompt):
        shown = sorted(re.findall(r"^\[(\d+\.\d+)\] (.*)", prompt, re.M), key=lambda pair: pair[1])
        claims = []
        for cite, text in rng.sample(shown, min(len(shown), rng.randint(0, 3))):
            claims.append(rng.choice([*[(text, [cite])] * 4, ("It has 999 parts.", [cite]), (text, ["77.1"])]))
        return verdict(rng.choice(["", "", "yes", "yes", "999"]), *claims, missing=[rng.choice(TOPICS)])


@pytest.fixture
def agent(site, wiring):
    site.pages = {path: html(path, *sentences) for path, sentences in PAGES.items()}
    site.pages["/bridge0"] = site.pages["/castle1"] = Response("no", 403)
    return lambda model, **limits: Engine(
        settings_of(wiring | limits | {"no_cache": True, "model": model, "base_url": None}), print
    )


def question(site):
    return f"How many of 12 parts? {site.url}/gone {site.url}/tunnel2"


@settings(max_examples=80)
@given(
    seed=st.integers(0, 10**6),
    tools=st.sets(st.sampled_from(["search_web", "browse_page", "calculate"])).map(sorted),
    max_rounds=st.integers(1, 6),
    max_calls=st.integers(1, 4),
    max_tokens=st.sampled_from([60_000, 3000, 1500]),
)
def test_whatever_the_model_replies(agent, site, seed, tools, **limits):
    site.requests.clear()
    model = Fickle(seed, site.url)
    with agent(model, tools=tools, **limits) as built:
        result = asyncio.run(built.ask(question(site)))
    log = lines_of(result.log)
    ran = [line for line in log if line["type"] == "tool_started"]

    assert result.reply and result.usage.rounds <= limits["max_rounds"] and model.tokens <= limits["max_tokens"]
    results = [line for line in log if line["type"] == "tool_result" and line["how"] != "refused"]
    assert all(int(line["slot"].split(".")[0]) < limits["max_calls"] for line in results)

    queries = {line["args"]["query"].lower() for line in ran if line["action_id"] == "search_web"}
    assert site.requests.pop("/search", 0) == len(queries) and set(site.requests.values()) <= {1}
    assert max(Counter(line["hash"] for line in ran).values(), default=1) == 1

    assert not tools or {line["action_id"] for line in ran} <= set(tools)
    assert not tools or "browse_page" in tools or not site.requests

    for citation in (citation for claim in result.claims for citation in claim.citations):
        path = citation.url.removeprefix(site.url)
        assert citation.quote == "12 * 3 = 36" or (site.requests[path] and citation.quote in PAGES[path])
    if result.status != "direct":
        assert "999" not in " ".join([result.answer, *(claim.text for claim in result.claims)])
    assert result.status != "answered" or result.claims
    assert fold(read_events(Path(result.log))).result == result


def outcome(result):
    claims = [(claim.text, [(c.url, c.quote) for c in claim.citations]) for claim in result.claims]
    return result.status, result.stop_reason, result.answer, claims


def test_a_log_cut_at_any_byte_resumes_to_the_same_end(agent, site, tmp_path):
    statuses, cut = set(), tmp_path / "cut.jsonl"
    for seed in range(12):
        with agent(Fickle(seed, site.url)) as built, asyncio.Runner() as loop:
            whole = loop.run(built.ask(question(site)))
            statuses.add(whole.status)
            data, chance = Path(whole.log).read_bytes(), random.Random(seed)
            ends = [found.end() for found in re.finditer(b"\n", data)]
            # In each line: at its start, just before its line break, or anywhere.
            for start, end in itertools.pairwise(ends):
                size = chance.choice([start, end - 1, chance.randrange(start, end)])
                if size == len(data) - 1:
                    continue  # the run is whole
                cut.write_bytes(data[:size])
                assert outcome(loop.run(built.resume(cut))) == outcome(whole), (seed, size)
                log = lines_of(cut)
                assert [line["seq"] for line in log] == list(range(len(log)))
                ran = [line["hash"] for line in log if line.get("how") == "ran"]
                assert len(ran) == len(set(ran))
                replies = [
                    sum(line["type"] == "model_reply" and "error" not in line for line in each)
                    for each in (log, lines_of(whole.log))
                ]
                assert replies[0] == replies[1] or whole.stop_reason == "model_error"
    assert {"answered", "degraded"} <= statuses
