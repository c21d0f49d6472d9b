"""Finding the JSON in a model's reply."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from research_agent.models.model import Reply
from research_agent.researching.strategies.replies import objects_in
from research_agent.researching.strategies.standard.decide import DecideReply
from research_agent.researching.strategies.standard.verify import VerifyReply


@pytest.mark.parametrize(
    "wrapper", ["```json\n%s\n```", "See [1] {this}: %s Done.", '<think>{"can_reply": 0}</think>%s']
)
def test_wrapped_json_is_found(wrapper):
    text = '{"claims": [{"text": "Long [2.10].", "cites": [2.10]}], "missing": null, "can_reply": true}'
    reply = VerifyReply.parse(Reply(wrapper % text))
    assert (reply.can_reply, reply.claims[0].text, reply.claims[0].cites) == (True, "Long.", ["2.10"])


def test_a_reply_cut_at_any_point_is_refused():
    text = json.dumps({"next_step": "call_tools", "tool_calls": [{"action_id": "a", "args": {"next_step": "reply"}}]})
    for end in range(len(text)):
        with pytest.raises(ValueError, match="no valid JSON"):
            DecideReply.parse(Reply(text[:end]))


@given(st.text(st.characters(codec=None)))
def test_any_reply_text_is_made_safe_to_store_and_print(text):
    reply = DecideReply.parse(Reply(json.dumps({"next_step": "reply", "reply": f"{text}\x1b[2J\ud800"}))).reply
    assert not set(reply.encode()) & {0x1B, 0x07, 0x0D}


@pytest.mark.parametrize(
    "text",
    [
        '{"claims": [{"text": "a, ]\\ud83d\\ude00", "cites": [2.10,],},], "can_reply": true,}',
        "{claims: [{'text': 'a, ]😀', 'cites': '2.10'}], // why\n can_reply: true}",
    ],
)
def test_loose_json_is_forgiven(text):
    [claim] = VerifyReply.parse(Reply(f"Here: {text} Done.")).claims
    assert (claim.text, claim.cites) == ("a, ]😀", ["2.10"])


@pytest.mark.parametrize(
    "reply",
    [
        Reply('<think>Perhaps {"can_reply": true}'),
        Reply('A draft: {"can_reply": true} and now {"can_rep', cut_off=True),
        Reply('{"a" 1, "inner": {"can_reply": true}}'),
    ],
)
def test_a_draft_or_a_part_is_not_taken_for_the_reply(reply):
    with pytest.raises(ValueError, match=r"no valid JSON|cut off"):
        VerifyReply.parse(reply)


def test_a_syntax_error_is_pointed_at():
    with pytest.raises(ValueError, match=r"Expecting ',' delimiter, after .*can_reply"):
        VerifyReply.parse(Reply('{"can_reply": true "answer": ""}'))


TEXTS = st.text('ab{}[]",:\\ ', max_size=5)
VALUES = st.recursive(
    TEXTS, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab", min_size=1), inner), max_leaves=5
)


@given(VALUES, st.data())
def test_an_object_is_found_whole_or_not_at_all(value, data):
    text = json.dumps({"a": value})[:-1] + ",}"
    assert list(objects_in(text[: data.draw(st.integers(0, len(text) - 1))])) == []
    assert len(list(objects_in(text))) == 1
