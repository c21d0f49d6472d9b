"""Prices, and budgets that hold against what the server bills."""

import asyncio
import json
import random
import re
import time
from collections import Counter

import pytest
from conftest import cli
from servers import QUESTION, Response, answering, completion, refusal, search

from research_agent import SetupError
from research_agent.agent.engine import Engine
from research_agent.config.loading import load
from research_agent.researching.run import model_requests

GOOD = answering()


@pytest.mark.parametrize(
    ("settings", "dollars"),
    [
        ({"price": "2/10/0.5"}, 600 * 2 + 400 * 0.5 + 150 * 10),
        ({"price": "scripted=2/10"}, 1000 * 2 + 150 * 10),
        ({"model": "gpt-4o"}, 600 * 2.5 + 400 * 1.25 + 150 * 10),
        ({"model": "openai:gpt-4o", "price": "gpt-4o=1/1"}, 1150),
        ({"model": "ollama:gpt-4o"}, 0),
    ],
)
def test_cost_counts_retries_cached_tokens_and_thinking(ask, model, settings, dollars):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1150}
    cached = {"prompt_tokens_details": {"cached_tokens": 400}}
    model.script = lambda asked: completion(json.dumps(GOOD(asked)) * (len(model.asked) > 1), **usage, **cached)
    used = ask(entailment=False, **settings).usage
    assert (used.model_requests, used.cached_tokens, used.cost_usd) == (3, 1200, pytest.approx(3 * dollars / 1e6))


@pytest.mark.parametrize("settings", [{}, {"model": "gpt-4o", "fallback_model": "deepseek-r1:7b"}])
def test_a_cost_limit_with_an_unknown_price_is_refused(ask, model, settings):
    with pytest.raises(SetupError, match=r"--price \S+=INPUT/OUTPUT"):
        ask(max_cost=1, **settings)
    assert not model.asked and ask().usage.cost_usd is None


def test_a_cost_limit_needs_a_server_that_limits_replies(ask, model):
    model.script = lambda asked: refusal(400, "max_tokens and max_completion_tokens are unknown")
    assert "--max-cost cannot hold" in ask(max_cost=1, price="1/1").stop_detail and len(model.asked) == 2


def test_the_last_line_gives_rounds_pages_tokens_cost_and_time(flags):
    last = cli(QUESTION, *flags, "--price=2/10").stderr.splitlines()[-1]
    assert re.match(r"answered: 1 round, 1 page, [\d,]+ tokens, \$0\.00\d\d, [\d.]+ s\. Log", last)


def test_a_request_that_could_not_finish_in_time_is_not_sent(ask, model):
    script = answering([search("nothing")])
    model.script = lambda asked: time.sleep(3) or script(asked)
    assert ask(max_seconds=4.4).stop_reason == "max_seconds" and len(model.asked) == 1


@pytest.fixture
def billed(wiring, model, monkeypatch):
    """Runs questions at once against a server with faults. Gives each result, and the tokens that it was billed."""
    monkeypatch.setattr(model_requests, "FIRST_BACKOFF_SECONDS", 0.01)

    def run(count, fault_rate, is_wordy, **settings):
        bills, turns = [Counter() for _ in range(count)], Counter()

        def script(asked):
            number = int(re.search(r"#(\d+)", asked.prompt)[1])
            turns[number] += 1
            chance = random.Random(f"{number} {turns[number]}")
            fault = chance.choice(["429", "500", "cut", "malformed"]) if chance.random() < fault_rate else None
            if fault in ("429", "500"):
                return refusal(int(fault), "Later")
            sent = len(json.dumps(asked.body["messages"], ensure_ascii=False)) * 2 // 7
            usage = {"prompt_tokens": sent, "completion_tokens": asked.body["max_tokens"] if is_wordy else 80}
            bills[number].update(usage)
            text = json.dumps(GOOD(asked))
            whole = completion(text[:-9] if fault else text, **usage)
            return Response(whole.body[:50], 200, {"Content-Length": 999}) if fault == "cut" else whole

        async def together(agent):
            return await asyncio.gather(*(agent.ask(f"{QUESTION} #{number}") for number in range(count)))

        model.script = script
        with Engine(load(wiring | settings), print) as agent:
            return list(zip(asyncio.run(together(agent)), bills, strict=True))

    return run


def test_97_of_100_runs_survive_a_fifth_of_requests_failing(billed):
    runs = billed(100, 0.2, False, max_tokens=20_000, max_cost=0.2, price="2/10")
    answered = sum(result.status == "answered" for result, _ in runs)
    print(f"{answered} answered, in {sum(result.usage.model_requests for result, _ in runs)} requests")
    assert answered >= 97 and all(bill.total() <= 20_000 for _, bill in runs)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3, 0.6])
def test_no_budget_is_passed_by_a_model_that_uses_all_it_is_allowed(billed, share):
    for _, bill in billed(8, 0.4, True, max_tokens=int(12_000 * share)):
        assert bill.total() <= 12_000 * share
    runs = billed(8, 0.4, True, max_cost=0.1 * share, price="2/10")
    most = max((2 * bill["prompt_tokens"] + 10 * bill["completion_tokens"]) / 1e6 for _, bill in runs)
    assert most <= 0.1 * share
    assert most > 0.05 * share or {result.stop_reason for result, _ in runs} == {"max_cost"}  # the limit was felt


@pytest.mark.parametrize("fault", [Response("<html>"), completion('{"next_', "length", completion_tokens=3)])
@pytest.mark.parametrize("limit", [{"max_tokens": 6000}, {"max_cost": 0.03, "price": "2.5/10"}])
def test_one_fault_does_not_use_up_a_tight_budget(ask, model, fault, limit):
    model.script = lambda asked: fault if len(model.asked) == 1 else GOOD(asked)
    assert ask(**limit).status == "answered"


def test_a_model_that_loses_its_replies_leaves_the_fallback_some_budget(ask, model):
    model.script = lambda asked: GOOD(asked) if asked.body["model"] == "spare" else refusal(504, "Gateway timeout")
    assert ask(fallback_model="spare", max_tokens=15_000).status == "answered"
