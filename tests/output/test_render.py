"""Text from pages and models stays text in the reply."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from servers import answering, say, search, verdict
from servers import html as page

from research_agent.core.text.language import language
from research_agent.output.render.markdown import as_text
from research_agent.output.render.wording import WORDING

PIECES = [*"[]()!<>*_\\#-+~&:a1. `", "<img src=x>", "](http://x)", "&amp;", "```", "1. ", "---", "<1@a.b>"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map(lambda parts: " ".join("".join(parts).split())))
def test_no_text_becomes_markup(text):
    tokens = MarkdownIt().parse(as_text(text))
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "code_inline"}
    if text and "`" not in text:
        assert html.unescape(MarkdownIt().renderInline(as_text(text))) == text


def test_a_code_block_is_quoted_whole(ask, model, site):
    site.pages["/ostrel"] = page("Ostrel", "<pre>open --bridge\n    ```\n&lt;b&gt;</pre>")
    decide = answering([search("Ostrel")])
    model.script = lambda a: decide(a) if a.role == "decide" else verdict("Open it", ("Run this.", a.ids("open")))
    fences = [token.content for token in MarkdownIt().parse(ask().reply) if token.type == "fence"]
    assert set(fences) == {"open --bridge\n    ```\n<b>\n"}


def test_a_direct_reply_keeps_its_code_and_lists_but_no_images(ask, model):
    kept = "- one\n\n```\nf(*args)[0](x)\n```\n"
    model.script = lambda asked: say(f"{kept}![x](http://x)")
    assert ask().reply.startswith(f"{kept}![x\\](http://x)")


def test_each_language_has_every_phrase():
    assert all(words.keys() == WORDING["en"].keys() for words in WORDING.values())


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ("What does 授時暦 mean?", "en"),
        ("Who was Charles de Gaulle?", "en"),
        ("Möngke Khan birthplace", "en"),
        ("Die Hard release date", "en"),
        ("git stash 和 git reset 有什么区别", "zh"),
        ("《The Lord of the Rings》的作者是谁？", "zh"),
        ("灯塔高度", "zh"),
        ("東京タワーの高さは？", "ja"),
        ("Wie hoch ist der Turm?", "de"),
        ("Quelle est la hauteur de la tour ?", "fr"),
        ("Siapa presiden pertama Indonesia?", "und"),
        ("Kto zbudowal most w Warszawie?", "und"),
        ("Charles de Gaulle birthplace", "en"),
        ("Qual é a capital do Brasil?", "pt"),
        ("kubectl rollout undo", "en"),
        ("Какова высота башни?", "und"),
    ],
)
def test_the_language_of_a_question(question, code):
    assert language(question) == code


@pytest.mark.parametrize("text", ["Who built it?", "Ostrel bridge length", "It opened in 1931.", "灯塔有多高？"])
def test_plain_english_and_chinese_load_no_language_model(text, monkeypatch):
    monkeypatch.setattr("research_agent.core.text.language._identifier", pytest.fail)
    assert language(text) in ("en", "zh")


def test_a_plain_english_run_loads_no_language_model(ask, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "research_agent.core.text.language._identified", lambda text, default: asked.append(text) or default
    )
    assert (ask().status, asked) == ("answered", [])
