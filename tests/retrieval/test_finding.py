"""Finding words without an index, against SQLite's index of the same texts."""

import itertools
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from research_agent.core.text.words import indexed, keywords
from research_agent.retrieval.scoring import Texts, forms

WORDS = """city cities City hope hoping hopping hop possible possibility use using us the of is in a bridge abridged
Bridges café CAFE cafés Straße strasse 2027 20270 12.5 x2 max_size MaxSize --force gc.auto мост Мосты 桥 大桥
桥梁 在2027年 다리 ｆｕｌｌ full relate relational İzmir izmir""".split()
TEXT = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", ", ", "-", "\n", ". "])), max_size=8).map(
    lambda parts: "".join(word + gap for word, gap in parts)
)


def by_index(texts, phrase):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("create virtual table text using fts5(words, tokenize='ascii')")
        db.executemany("insert into text(rowid, words) values (?, ?)", enumerate(map(indexed, texts)))
        return [row for (row,) in db.execute("select rowid from text where text match ?", (f'"{phrase}"',))]


@given(st.lists(TEXT, min_size=1, max_size=12))
def test_a_word_or_two_neighbours_are_found_where_the_index_finds_them(texts):
    words, found = indexed(" ".join(texts)).split()[:13], Texts(texts)
    for phrase in (*words, *map(" ".join, itertools.pairwise(words))):
        assert found.holding(phrase) == by_index(texts, phrase)


def test_a_word_is_found_in_its_forms_and_not_inside_another():
    texts = Texts(["Two cities.", "Electricity", "The CITY bridge", "city", "bridges", "在2027年建成"])
    assert texts.holding(indexed("city")) == [0, 2, 3]
    assert texts.holding(indexed("cities bridges")) == [2]
    assert texts.holding("2027") == texts.holding("建成") == texts.holding("2027 年") == [5]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("Gebühr", [0, 1]),
        ("Wie hoch sind die Gebühren?", [0, 1]),
        ("Miete", [2]),
        ("rent", [4]),
        ("What is the rent?", [4]),
        ("договорами", [5]),
    ],
)
def test_a_word_that_is_not_english_is_found_in_a_compound(query, wanted):
    texts = Texts(["Hafenliegegebühr", "Eine Gebühr", "Kaltmieten", "current, different", "Rents", "по договору"])
    assert texts.holding(*forms(keywords(query)[-1:], query, texts.vocabulary)[0]) == wanted
