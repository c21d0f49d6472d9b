"""Finding words without an index, against SQLite's index of the same texts."""

import itertools
import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from research_agent.core.text.words import identifiers, indexed, is_unspaced, terms
from research_agent.retrieval.scoring import Texts

WORDS = """city cities City hope hoping hopping hop possible possibility use using us the of is in a bridge abridged
Bridges café CAFE cafés Straße strasse 2027 20270 12.5 x2 max_size MaxSize --force gc.auto мост Мосты 桥 大桥
桥梁 在2027年 다리 ｆｕｌｌ full relate relational İzmir izmir""".split()
TEXT = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", ", ", "-", "\n", ". "])), max_size=8).map(
    lambda parts: "".join(word + gap for word, gap in parts)
)
TERM = st.sampled_from(sorted({term for word in WORDS for term in terms(word)}))
NAME = st.sampled_from(sorted({name for word in WORDS for name in identifiers(word)}))


def by_index(texts, phrase):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("create virtual table text using fts5(words, tokenize='porter unicode61')")
        db.executemany("insert into text(rowid, words) values (?, ?)", enumerate(map(indexed, texts)))
        return [row for (row,) in db.execute("select rowid from text where text match ?", (f'"{phrase}"',))]


@given(st.lists(TEXT, max_size=12), TERM, NAME)
def test_a_word_or_an_identifier_is_found_where_the_index_finds_it(texts, term, name):
    assert Texts(texts).with_word(term) == by_index(texts, term)
    assert Texts(texts).with_identifier(name) == by_index(texts, name)


@given(st.lists(TEXT, min_size=1, max_size=12))
def test_two_neighbours_are_found_where_the_index_finds_them(texts):
    words, found = terms(" ".join(texts)), Texts(texts)
    for first, second in itertools.pairwise(words[:13]):
        if not (is_unspaced(first) or is_unspaced(second)):
            assert found.with_pair(first, second) == by_index(texts, f"{first} {second}")


def test_a_word_is_found_in_its_forms_and_not_inside_another():
    texts = Texts(["Two cities.", "Electricity", "The CITY bridge", "city", "bridges", "在2027年建成"])
    assert texts.with_word("city") == [0, 2, 3]
    assert texts.with_pair("cities", "bridges") == [2]
    assert texts.with_word("2027") == texts.with_word("建成") == texts.with_pair("2027", "年") == [5]
