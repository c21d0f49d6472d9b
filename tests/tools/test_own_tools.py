"""The user's functions as tools: their schemas, results, limits and permissions."""

import asyncio
import json
import os
import runpy
import subprocess
import sys
import threading
import time
from collections import namedtuple
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest
from conftest import COMMAND, ROOT, cli, lines_of, reasons, until
from servers import QUESTION, answering, calls, say, verdict

from research_agent import SetupError, tool
from research_agent.core.sources import Claim
from research_agent.grounding.claims import claim_problem
from research_agent.tools.output import as_evidence

FERRY = '''
from pathlib import Path
import time
from research_agent import tool

@tool(side_effects=True)
def book(port: str) -> str:
    """Book a ferry."""
    print("booking")
    with Path("booked").open("a") as file:
        file.write(port + ";")
    time.sleep(600 * (port == "slow"))
    return "The ferry is booked."
'''


class Stop(pydantic.BaseModel):
    name: str
    hours: float


def test_the_schema_comes_from_the_signature_and_arguments_arrive_typed(ask, model):
    got = []

    @tool
    async def route(
        day: date,
        /,
        stops: list[Stop],
        purpose: Annotated[str, "why"],
        json: Literal["a", "b"] | None = None,
        v: str = "",
    ):
        """Plan a route.

        Args:
            day: When to leave.
        """
        got.append((day, stops, purpose, json, v))
        return {"route": "coast", "km": 12.5}

    args = {"day": "2026-03-01", "stops": [{"name": "A", "hours": 1.5}], "purpose": "fun", "v": 3.1}
    model.script = answering([("route", args)], fact="route: coast; km: 12.5")
    assert ask(tools=[route]).citations[0].url == "tool:route"
    assert got == [(date(2026, 3, 1), [Stop(name="A", hours=1.5)], "fun", None, "3.1")]
    assert (
        '- route {"day": YYYY-MM-DD (When to leave), "stops": [{"name": string, "hours": number}], '
        '"purpose": string (why), "json"?: "a"|"b", "v"?: string = ""} Plan a route.'
    ) in model.asked[0].body["messages"][0]["content"]


def test_each_way_to_fail_costs_one_call_and_wrong_arguments_get_the_schema(ask, model):
    @tool(timeout=2)
    def flaky(how: str, times: int = 1):
        return {"hang": lambda: time.sleep(30), "exit": sys.exit, "stop": iter(()).__next__, "none": list}[how]()

    ways = [("flaky", {"how": how}) for how in ("hang", "exit", "stop", "none", "other")]
    model.script = answering([*ways, ("flaky", {"how": "x", "times": "many"})])
    result = ask(tools=[flaky], max_calls=6, max_rounds=2)
    assert reasons(result) == ["timeout", "tool_error", "tool_error", "no_results", "tool_error", "invalid_args"]
    assert '"times": {"default": 1, "type": "integer"}' in model.prompts("decide")[1]


def test_a_large_result_is_selected_like_a_page(ask, model):
    fact = "The Ostrel bridge is 640 metres long."

    def dump() -> str:
        return " ".join([*(f"Crate {n} holds some nails." for n in range(5000)), fact])

    model.script = answering([("dump", {})], fact=fact)
    assert ask(tools=[dump]).status == "answered" and len(model.prompts("verify")[0]) < 8000


def test_the_same_words_from_two_calls_are_two_sources_and_arguments_prove_nothing(ask, model):
    def sky(town: str, degrees: int = 0) -> str:
        return "sunny"

    def script(asked):
        if asked.role == "decide":
            return calls(("sky", {"town": "Ostrel", "degrees": 31}), ("sky", {"town": "Varn"}))
        [ostrel, varn] = sorted(
            asked.ids("sunny"), key=lambda cite: "Ostrel" not in asked.prompt.split(f"[{cite}]")[0][-50:]
        )
        claims = ("Ostrel is sunny.", [ostrel]), ("It is 31 degrees.", [ostrel]), ("Paris is sunny.", [varn])
        return verdict("sunny", *claims)

    model.script = script
    result = ask("Is it sunny in Ostrel, or in Paris?", tools=[sky])
    assert [claim.text for claim in result.claims] == ["Ostrel is sunny."] and "Ostrel" in result.citations[0].args


@pytest.mark.parametrize(
    ("value", "lines"),
    [
        ([("Ann", "n/a"), ("Bob", 5)], ["Ann, n/a", "Bob, 5"]),
        ("12. März 2024\nweb-1 running\n✓", ["12. März 2024", "web-1 running", "✓"]),
        ({"orders": [], "error": None}, ["orders: none; error: none"]),
        ('[{"city": "Varn", "now": {"temp": 3.10}}]', ["city: Varn; now.temp: 3.10"]),
        ({"team": "A", "rows": [Stop(name="B", hours=2)]}, ["team: A", "name: B; hours: 2.0"]),
        (namedtuple("Tide", "at day")("14:05", date(2026, 3, 1)), ["at: 14:05; day: 2026-03-01"]),
        (b"price is 5", ["price is 5"]),
        (0, ["0"]),
    ],
)
def test_a_result_is_taken_literally(value, lines):
    assert [sentence.text for sentence in as_evidence("f", {}, value).sources[0].sentences] == lines


@pytest.mark.parametrize(
    ("claim", "passes"),
    [("1,500 EUR is 1625.56 USD.", True), ("1,500 EUR is 1,500 USD.", False), ("2,000 EUR is 1625.56 USD.", False)],
)
def test_the_users_own_figures_count_only_beside_the_result(claim, passes):
    [source] = as_evidence("fx", {"amount": 1500, "fee": 2000, "pair": "EUR USD"}, 1625.5612).sources
    problem = claim_problem(Claim(text=claim, cites=("0.1",)), "What is 1,500 EUR in USD?", {0: source}, ["0.1"])
    assert (problem is None) == passes


def test_nulls_defaults_and_secrets(ask, model, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "from-the-environment")
    got = []

    def keep(days: int | None = 30, dry=True, lock=threading.Lock(), api_key: str = "sesame-123"):  # noqa: B008
        got.append((days, dry, api_key))
        raise OSError(f"https://x.example/v1?key={api_key} refused {os.environ['MY_TOKEN']}")

    model.script = answering(
        [("keep", {"days": None, "dry": "false"}), ("keep", {"dry": None}), ("keep", {"days": 30})]
    )
    log = Path(ask(tools=[keep], max_rounds=2).log).read_text()
    assert set(got) == {(None, False, "sesame-123"), (30, True, "sesame-123")} and len(got) == 2
    assert "sesame" not in log and "from-the-environment" not in log


def test_a_read_after_a_side_effect_is_fresh_and_the_effect_is_reported(ask, model):
    account = [100]

    def balance() -> int:
        return account[0]

    @tool(side_effects=True)
    def pay(amount: int) -> None:
        account[0] -= amount

    model.script = answering([("balance", {})], [("pay", {"amount": 30})], [("balance", {})], fact="70")
    result = ask(tools=[balance, pay], allow_tool="pay")
    assert (result.answer, result.warnings) == ("70", ['pay {"amount": 30} was carried out.'])


def test_limits_on_reuse_calls_and_concurrency(ask, model):
    ticks, inside = [], []

    @tool(reuse=False)
    def tick() -> int:
        ticks.append(1)
        return len(ticks)

    @tool(max_calls=3, concurrency=1)
    async def slow(n: int) -> int:
        inside.append(n)
        await asyncio.sleep(0.02)
        return len(inside) + (inside.remove(n) or 0)

    model.script = answering([("tick", {})] * 2, [("tick", {}), *(("slow", {"n": n}) for n in range(4))])
    result = ask(tools=[tick, slow], max_rounds=2)
    sources = [
        s for line in lines_of(result.log) if line["type"] == "tool_result" for s in line["result"].get("sources", ())
    ]
    assert (len(ticks), reasons(result)) == (2, ["over_budget"])
    assert [s["sentences"][0]["text"] for s in sources if s["title"] == "slow"] == ["1"] * 3


@pytest.mark.parametrize(
    ("settings", "runs"),
    [
        ({}, False),
        ({"allow_tool": "bo*"}, True),
        ({"approve": lambda name, args: args == {"port": "Varn"}}, True),
        ({"approve": lambda name, args: "no"}, False),
        ({"allow_tool": "book", "deny_tool": "book"}, False),
        ({"allow_tool": "book", "ask_tool": "book"}, False),
        ({"allow_tool": "book", "tools": "search_web"}, False),
    ],
)
def test_permissions(ask, model, settings, runs):
    Path("ferry.py").write_text(FERRY)
    model.script = answering([("book", {"port": "Varn"})], fact="is booked")
    result = ask(tools_from="ferry.py", **settings)
    assert (Path("booked").exists(), reasons(result)) == (runs, ["not_allowed"] * (not runs))


def test_a_terminal_is_asked_with_the_exact_arguments_on_none_of_the_runs_time(flags, model):
    Path("ferry.py").write_text(FERRY)
    model.script = answering([("book", {"port": "Varn"}), ("book", {"port": "Ost\u200drel"})], fact="is booked")
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [*COMMAND, QUESTION, "--json", "--tools-from=ferry.py", "--max-seconds=8", *flags]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        shown = b""
        for asked, answer in ((b'book {"port": "Varn"}', b"y\n"), (b'book {"port": "Ost\\u200drel"}', b"\n")):
            while b"run " + asked not in shown:
                shown += os.read(ours, 1000)
            time.sleep(4.2)
            os.write(ours, answer)
        result = json.loads(process.stdout.read())
    assert (result["status"], Path("booked").read_text()) == ("answered", "Varn;")


def test_a_side_effect_that_was_cut_short_is_reported_and_never_run_again(flags, model):
    Path("ferry.py").write_text(FERRY)
    model.script = answering([("book", {"port": "slow"})])
    granted = ["--tools-from=ferry.py", "--allow-tool=book", *flags]
    with subprocess.Popen([*COMMAND, QUESTION, *granted], stderr=subprocess.DEVNULL) as process:
        until(lambda: Path("booked").exists() and Path("booked").read_text())
        process.kill()
    assert "--tools-from ferry.py" in cli("runs", "resume", "last", *flags).stderr
    for more in ([], ["--max-rounds=9", "--read-top=2"]):
        result = json.loads(cli("runs", "resume", "last", "--json", *granted, *more).stdout)
        assert "may have happened" in result["failures"][0]["detail"]
    assert cli("runs", "replay", "last").stdout and Path("booked").read_text() == "slow;"


def test_fifty_tools_cost_little_and_any_can_be_asked_for(ask, model):
    defined = runpy.run_path(str(ROOT / "benchmarks/data/toolbox_development.py"))
    fifty = [value for value in defined.values() if hasattr(value, "__research_agent_tool__")]

    def system(turn):
        return model.asked[turn].body["messages"][0]["content"]

    model.script = lambda asked: calls(("find_tools", {"query": "translate_text"})) if asked.turn == 1 else say("Hi")
    for tools in (fifty[:5], fifty):
        ask("Will I need an umbrella tomorrow?", tools=tools)
    assert len(system(1)) <= 1.5 * len(system(0)) and all(function.__name__ in system(1) for function in fifty)
    assert "- get_weather_forecast {" in system(1) and "- translate_text {" not in system(1)
    assert "- translate_text {" in system(2)


@pytest.mark.parametrize(
    ("text", "more", "words"),
    [
        ("def f(:", {}, "failed to load: SyntaxError"),
        ("\nimport absent", {}, "line 2 failed to load"),
        ("def f(): ...", {}, "has no tool"),
        ("from research_agent import tool\n@tool\ndef calculate(): ...", {}, "Two tools are named calculate"),
        ("from research_agent import tool\nclass A: ...\n@tool\ndef f(a: A): ...", {}, "JSON cannot give"),
        (FERRY, {"deny_tool": "bok"}, "'bok', which is no tool"),
        (FERRY, {"tool_limit": "book"}, "NAME=CALLS"),
    ],
    ids=range(7),
)
def test_a_bad_file_of_tools_is_explained(ask, text, more, words):
    Path("mine.py").write_text(text)
    with pytest.raises(SetupError, match=words):
        ask(tools_from="mine.py", **more)


def test_a_file_of_tools_finds_the_data_beside_it_as_any_module_does():
    Path("times.txt").write_text("07:15")
    Path("ferry.py").write_text(f"{FERRY}\nimport pkgutil\nassert pkgutil.get_data(__name__, 'times.txt') == b'07:15'")
    assert "book" in cli("tools", "--tools-from=ferry.py").stdout


def test_the_tools_command():
    Path("ferry.py").write_text(FERRY)
    rows = [line.split()[:3] for line in cli("tools", "--tools-from=ferry.py", "--deny-tool=calc*").stdout.splitlines()]
    assert ["book", "ask", "ferry.py"] in rows and ["calculate", "deny", "built"] in rows


def test_instructions_reach_both_requests(ask, model):
    ask(instructions="Answer as a surveyor.")
    assert ["surveyor" in asked.body["messages"][0]["content"] for asked in model.asked] == [True, True]


def example(name, wiring):
    env = {f"RESEARCH_AGENT_{key.upper()}": wiring[key] for key in ("model", "base_url")}
    command = [sys.executable, ROOT / "examples" / name]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True).stdout


def test_the_travel_plan_names_only_what_a_tool_returned(wiring, model):
    def script(asked):
        if asked.role == "decide":
            rest = [(name, {"town": "Port Lumen"}) for name in ("weather", "sights", "restaurants", "transport")]
            return calls(*rest) if asked.turn else calls(("find_destination", {"interest": "sea"}))
        if not (tower := asked.ids("Gull Tower")):
            return verdict("", missing=["the sights"])
        return verdict(
            "A weekend in Port Lumen",
            ("Day 1: take the train to Port Lumen for 24 crowns.", asked.ids("The train")),
            ("Day 1: climb Gull Tower for 6 crowns.", tower),
            ("Day 2: visit the Eiffel Tower for 6 crowns.", tower),
            ("Day 2: eat at The Brine Pot for 12 crowns.", asked.ids("Brine")),
            ("Day 2: eat at Casa Farol for 18 crowns.", asked.ids("Brine")),
            ("Day 2: see the Gull Museum for 6 crowns.", tower),
            ("Day 2: climb Gull Tower for 6 euros.", tower),
            ("Day 2: see the Net Museum for 9 crowns.", asked.ids("Net Museum")),
        )

    model.script = script
    plan = example("travel_planner.py", wiring)
    assert plan.count("- Day ") == 3 and "Eiffel" not in plan and "12 crowns" not in plan


def test_the_example_with_two_searches_and_a_sum(wiring, model):
    searches = [("search_web", {"query": town}) for town in ("Eskvale", "Port Lumen")]
    model.script = answering(searches, [("calculate", {"expression": "48200 - 31750"})], fact="16450")
    assert "48200 - 31750 = 16450" in example("two_searches_and_a_sum.py", wiring)
