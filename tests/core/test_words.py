"""The forms of a word, in several scripts."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_agent.core.text.words import _IDENTIFIER, _SIGN_OF_IDENTIFIER, stem, terms


@pytest.mark.parametrize(
    "forms",
    [
        "city Cities",
        "café CAFES",
        "договор договора Договорами догово́ру",
        "رُسُومُ رسوم الرسوم رســوم",
        "שָׁלוֹם שלום",
        "λιμάνι λιμανιού",
        "किताब किताबें",
    ],
)
def test_the_forms_of_a_word_have_one_stem(forms):
    found = [stem(term) for term in terms(forms)]
    assert len(found) == len(forms.split()) and len(set(found)) == 1


def test_latin_letters_are_english_unless_another_language_is_named():
    assert (stem("gebühren"), stem("gebühren", "de")) == ("gebuhren", "gebuhr")


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("abXY1 .-_%é", max_size=8))
def test_the_quick_look_for_an_identifier_misses_none(text):
    assert _SIGN_OF_IDENTIFIER.search(text) or not _IDENTIFIER.search(text)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="ascii")))
def test_plain_text_has_the_same_terms_as_beside_an_accent(text):
    assert terms(text) == terms(f"{text} é")[:-1] == re.findall("[a-z0-9]+", text.lower())
