"""The forms of a word, in several scripts."""

import pytest

from research_agent.core.text.words import stem, terms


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
