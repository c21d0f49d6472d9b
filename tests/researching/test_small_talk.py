"""With --docs, only small talk is answered without the files."""

import pytest
from servers import FACT, QUESTION, answering, say

from research_agent.core.text.questions import is_small_talk


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        *((message, "Hello.") for message in ("Hi there, how are you?", "你好！", "Vielen Dank!", "спасибо", "👍")),
        ("Thanks a lot, that was very helpful.", "I am glad that it helped."),
        ("Thanks, that settles my doubts", "You're welcome."),
        ("Sawubona", "Sawubona! Ngingakusiza ngani?"),
    ],
)
def test_a_greeting_or_thanks_is_small_talk(message, reply):
    assert is_small_talk(message, reply)


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("Hi, how much leave do I get?", "Twenty days!"),
        ("thanks, and the notice period", "It is a month."),
        ("leave allowance", "20 days!"),
        ("Urlaubsanspruch", "Zwanzig Tage"),
        ("你好，年假有几天", "二十天。"),
    ],
)
def test_anything_else_is_not(message, reply):
    assert not is_small_talk(message, reply)


def test_a_question_is_answered_from_the_files_and_a_greeting_is_greeted(ask, model, home):
    (path := home / "notes.txt").write_text(FACT)
    model.script = lambda asked: say("It is 93 metres.") if asked.role == "decide" else answering()(asked)
    assert ask(QUESTION, docs=path, search=()).answer == FACT
    model.script, before = lambda asked: say("Hello."), len(model.asked)
    assert ask("Good morning!", docs=path, search=()).status == "direct" and len(model.asked) == before + 1
