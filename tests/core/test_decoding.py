"""Files that do not declare their encoding, and pages that do."""

import tracemalloc

import pytest

from research_agent.core.system.decoding import decode, free_encoding_tables
from research_agent.documents.read import read_document

MENTIONS_A_CHARSET = 'The café page says <meta charset="gbk"> at its top.'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        (MENTIONS_A_CHARSET, "utf-8"),
        ("question\nWho is Zoë?\n", "utf-8-sig"),
        ("question\n谁建造了长城？\n", "utf-16"),
        ("The fee is £500.\n", "cp1252"),
        ("item,price\nChair,£500\n", "cp1252"),
        ("soru\nTürkiye'nin başkenti neresidir?\nİstanbul'da kaç kişi yaşıyor?\n", "cp1254"),
        ("问题\n谁建造了长城？\n中国的首都是哪里？\n", "gb18030"),
        ("質問\n日本の首都はどこですか？\n", "shift_jis"),
        pytest.param("plain line\n" * 40_000 + "café\n", "utf-8", id="a late accent"),
    ],
)
def test_text_is_read_as_it_was_written(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("content_type", "data", "text"),
    [
        ("text/plain", MENTIONS_A_CHARSET.encode(), MENTIONS_A_CHARSET),
        ("text/plain; charset=iso-8859-2", b"The fee is \xa3500.", "The fee is Ł500."),
        ("text/html", b'<meta charset="iso-8859-2"><p>The fee is \xa3500.</p>', "The fee is Ł500."),
    ],
)
def test_only_a_header_or_markup_declares_an_encoding(content_type, data, text):
    assert [block.text for block in read_document(data, content_type, "https://example.com/a").blocks] == [text]


def test_the_tables_of_encodings_are_freed_and_come_back_when_needed():
    text = "问题\n谁建造了长城？\n中国的首都是哪里？\n"
    free_encoding_tables()
    tracemalloc.start()
    try:
        assert decode(text.encode("gb18030")) == text
        held, _ = tracemalloc.get_traced_memory()
        free_encoding_tables()
        assert held - tracemalloc.get_traced_memory()[0] > 15 * 2**20
    finally:
        tracemalloc.stop()
    assert decode(text.encode("gb18030")) == text
