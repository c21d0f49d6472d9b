"""Only a whole answer that the judge has passed is `verified`, in a run and in a row that several runs made."""

import pytest
from servers import FACT, answering

from research_agent import RowResult, check
from research_agent.batch.row_result import ANSWER, backing_of, redone
from research_agent.core.result import FieldValue


@pytest.mark.parametrize(
    ("partial", "judge", "reason"),
    [(False, True, "verified"), (True, True, "partial"), (False, False, "not_judged"), (True, False, "not_judged")],
)
def test_an_answer(ask, model, partial, judge, reason):
    gaps = {"complete": False, "missing": ["its width"]} if partial else {}
    model.script = lambda asked: answering()(asked) | (gaps if asked.role == "verify" else {})
    result = ask(entailment=judge, max_rounds=1)
    assert (result.status, result.partial, result.stop_reason) == ("answered", partial, reason)


@pytest.mark.parametrize(("metres", "reason"), [(640, "verified"), (460, "not_passed")])
def test_a_check(wiring, site, metres, reason):
    result = check(text=f"The Ostrel bridge is {metres} metres long [1].\n\n[1] {site.url}/ostrel", **wiring)
    assert result.stop_reason == reason and "stopped early" not in result.reply


@pytest.mark.parametrize(
    ("value", "ending"), [(640, ("answered", "not_judged")), (None, ("degraded", "values_missing"))]
)
def test_a_row_that_keeps_a_field_of_an_earlier_run(ask, home, value, ending):
    result = ask()
    backing = backing_of(result, (), home / "logs")
    new = RowResult(**dict(result), row=1, input={}, backing=backing)
    field = FieldValue(value=value, status="found" if value else "not_found", citations=result.citations[: bool(value)])
    own = {"fields": {"length": field}, "backing": backing | {"length": backing[ANSWER]}, "unjudged": True}
    row = redone(new.model_copy(update=own), new, ["length"], keeps_found=False)
    assert (row.status, row.stop_reason) == ending and FACT in row.reply
