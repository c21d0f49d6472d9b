"""Typed fields: each value is checked against its own citation."""

import enum
import json
import re
from datetime import date
from typing import Literal

import pydantic
import pytest
from conftest import cli
from servers import FACT, QUESTION, Response, answering, calls, html, search, verdict

from research_agent import SetupError
from research_agent.core.fields import Value, field_specs
from research_agent.core.proposals import Verdict
from research_agent.core.sources import Sentence, Source
from research_agent.grounding.answers import by_rules

PAGE = Source(
    id=1,
    origin="https://acme.example/about",
    title="About Acme",
    date="2021-05-06",
    sentences=(
        Sentence(text="A firm, Acme opened on 4 March 1998 and listed on 9 June 2004; Ida Holm runs it from Oslo."),
        Sentence(text="Jan Berg says that it sells anvils and rockets worth 3.5 million euros to 1,200 shops."),
        Sentence(text="In March 2020 its 12 José Ruiz staff took $3.5M in a Series B round at -5 degrees, using C."),
        Sentence(text="Die Firma hat seit dem 14. März 2020 mehr als 1.200 Mitarbeiter und ist nicht sehr groß."),
        Sentence(text="公司由王小明创立。"),
    ),
)


@pytest.mark.parametrize(
    ("spec", "text", "cite", "typed"),
    [
        ("x:int", "1998", "1.1", 1998),
        ("x", "supplies 1,200 retailers", "1.2", "supplies 1,200 retailers"),  # a summary is for the judge
        ("x", "supplies 1,300 retailers", "1.2", None),
        ("x", "managed by Per Lund", "1.1", None),
        ("x", "Holm of Oslo", "1.1", None),
        ("x:int", "1,200", "1.2", 1200),
        ("x:number", "3500000", "1.2", 3_500_000),
        ("x:date", "1998-03-04", "1.1", "1998-03-04"),
        ("x:date", "June 9, 2004", "1.1", "2004-06-09"),
        ("x", "Ida Holm", "1.1", "Ida Holm"),
        ("x", "王小明", "1.5", "王小明"),
        ("x:list", "anvils; rockets", "1.2", ["anvils", "rockets"]),
        ("x:bool", "Yes", "1.1", True),
        ("x:Listed|Private", "listed", "1.1", "Listed"),
        ("x:url", "acme.example", "1.1", "https://acme.example/"),
        ("x:int", "$3.5M", "1.3", 3_500_000),
        ("x:int", "-5", "1.3", -5),
        ("x", "Jose Ruiz", "1.3", "Jose Ruiz"),
        ("x:int", "1.200", "1.4", 1200),
        ("x:date", "2020-03-14", "1.4", "2020-03-14"),
        ("x:number", "3.5", "1.3", None),
        ("x:int", "5", "1.3", None),
        ("x:date", "2020-03-12", "1.3", None),
        ("x", "Series A", "1.3", None),
        ("x", "C++", "1.3", None),
        ("x", "Holm Ida", "1.1", None),
        ("x:int", "1999", "1.1", None),
        ("x:int", "1998", "1.2", None),  # true, but not in the sentence that it cites
        ("x:int", "2021", "1.1", None),  # only the page's date
        ("x:int", "1", "1.1", None),
        ("x:int", "1998 or 2004", "1.1", None),
        ("x:int", "1998", "1.9", None),
        ("x:date", "1998-06-04", "1.1", None),
        ("x:date", "1998", "1.1", None),
        ("x", "Jan Berg", "1.1", None),
        ("x", "steel", "1.2", None),
        ("x", "王大明", "1.5", None),
        ("x:list", "anvils; magnets", "1.2", None),
        ("x:bool", "perhaps", "1.1", None),
        ("x:url", "https://acme.example/shop", "1.1", None),
    ],
)
def test_a_value_must_stand_in_its_own_sentence(spec, text, cite, typed):
    proposed = Verdict(values=(Value(field="X", text=text, cites=(cite,)),))
    judged = by_rules(proposed, "What of Acme?", {1: PAGE}, [f"1.{n}" for n in range(1, 6)], field_specs(spec))
    assert [value.typed for value in judged.values] == [typed] * (typed is not None)
    assert len(judged.rejected) == (typed is None)


@pytest.mark.parametrize(
    ("spec", "question"),
    [
        ("monthly_rent:int", "What is the monthly rent?"),
        ("rent:int:The monthly rent.", "What is the monthly rent?"),
        ("boss:text:who runs it", "Say who runs it."),
        ("climate:bool:has a risk factor on climate change", "Yes or no: has a risk factor on climate change?"),
        ("cap:bool:Is liability capped? A time limit counts.", "Is liability capped? A time limit counts."),
    ],
)
def test_a_field_is_worded_as_a_question(spec, question):
    assert field_specs(spec)[0].question == question


class Stage(enum.Enum):
    OPEN, SHUT = "open", "shut"


class Bridge(pydantic.BaseModel):
    opened: int | None = pydantic.Field(None, ge=1800, description="the year, of opening")
    day: date
    stage: Stage | None
    kind: Literal["road", "rail"]
    names: list[str]


def test_a_model_and_text_name_the_same_fields():
    texts = ["opened:int:the year, of opening", "day:date", "stage:open|shut", "kind:road|rail", "names:list"]
    assert list(map(str, field_specs(Bridge))) == list(map(str, field_specs(texts)))
    assert field_specs(Bridge)[0].minimum == 1800


@pytest.mark.parametrize("fields", ["ceo:the chief", ":int", ["a", "A"], 7, pydantic.create_model("M", x=(dict, {}))])
def test_a_bad_field_is_refused(ask, fields):
    with pytest.raises(SetupError, match="fields cannot be"):
        ask(fields=fields)


def filling(**values):
    """Gives each value that it is asked for, citing the sentence with that text."""

    def script(asked):
        if asked.role == "decide":
            return calls(search(f"{QUESTION} {'architect' * asked.turn}"))
        fields = [{"name": name, "value": value, "cites": asked.ids(text)} for name, (value, text) in values.items()]
        return {**answering()(asked), "fields": [field for field in fields if field["cites"]]}

    return script


def test_research_goes_on_until_each_field_has_its_own_citation(ask, site, model):
    site.pages["/marr"] = html("People", "The architect was Edith Marr.")
    model.script = filling(opened=(1931, "1931"), designer=("Edith Marr", "Marr"))
    result = ask(fields=["opened:int", "designer:text:who drew it"])
    assert (result.status, result.values) == ("answered", {"opened": 1931, "designer": "Edith Marr"})
    assert [field.citations[0].url for field in result.fields.values()] == [f"{site.url}/ostrel", f"{site.url}/marr"]
    assert "who drew it" in model.prompts("decide")[1] and "opened (" not in model.prompts("decide")[1]
    assert "opened: 1931 [1]" in result.reply and cli("runs", "replay", "last").returncode == 0


def test_a_guess_stays_empty_and_is_told_from_a_search_that_failed(flags, site, model):
    model.script = filling(opened=("1932", "1931"))

    def opened():
        done = cli(QUESTION, "--field", "opened:int", "--json", "--no-cache", *flags)
        assert done.returncode == 3 and not re.search(r"(?<![\w:-])1932(?![\w-])", done.stdout)
        return json.loads(done.stdout)["fields"]["opened"]

    assert opened() == {"value": None, "status": "not_found", "citations": []}
    assert "The result is as recorded" in cli("runs", "replay", "last").stderr
    site.pages["/search"] = Response("", 403)
    assert opened()["status"] == "could_not_look"


def test_values_alone_are_an_answer(ask, model):
    def script(asked):
        fields = {"length": {"value": 640, "cites": asked.ids(FACT)}, "toll": {"value": "unknown"}}
        return answering()(asked) if asked.role == "decide" else {**verdict(""), "can_reply": True, "fields": fields}

    model.script = script
    result = ask(fields="length:int")
    assert (result.status, result.answer, result.citations[0].quote) == ("answered", "length: 640", FACT)
