"""Which questions are about the present. The labels are model-labelled."""

import pytest

from research_agent.core.text.periods import is_about_now, needs_fresh, today


@pytest.mark.parametrize(
    "question",
    [
        "What is the current toll?",
        "Is this timetable current?",
        "Who is the Current Mayor of Varn?",
        "What Is The Toll Today?",
        "How strong is the tidal current right now?",
        "Who owns Varn Today now?",
        "Where was the current mayor born?",
        "Who won the latest regatta?",
        "What was the most recent flood?",
        "Which tolls that were set in 1931 still apply?",
        "The bridge was shut in 2019. Is it still shut?",
        f"What was the latest flood in {today().year}?",
        "What is the current ratio of cars to lorries?",
        "Wer ist zur Zeit der Bürgermeister?",
        "这个项目目前进展如何？",
    ],
)
def test_a_question_about_the_present(question):
    assert is_about_now(question) and needs_fresh(question)


@pytest.mark.parametrize(
    "question",
    [
        "What is alternating current?",
        "How fast is the current in the strait?",
        "What were Brisa's current assets?",
        "Who painted this still life?",
        "Which salts are present in the river?",
        "What does now() return?",
        "Who founded Varn Today?",
        'Who sang "Sail away now"?',
        "Was the ferry still running when the bridge opened?",
        "What was the newest bridge in 1931?",
        "Wer lebte dort zur Zeit des Krieges?",
        "¿Quién fundó Varn Hoy?",
        "灯塔最早出现在哪里？",
        "《今天的海》是谁写的？",
    ],
)
def test_the_same_words_in_another_sense(question):
    assert not is_about_now(question) and not needs_fresh(question)
