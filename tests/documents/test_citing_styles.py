"""Each citation reaches its own reference, in the ways that people cite, and none is passed over."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from research_agent.documents.citing.entries import Work
from research_agent.documents.citing.read import read_citing

SAID = "The pier is 640 metres long"
BY_NAME = """

## References

van Dijk, P. (2015). Dykes. Eskvale Press.

Holm, I. (2019). Tides. Eskvale Press.

———. (2020a). Towers. Eskvale Press.

Holm, I. (2020b). Piers. Eskvale Press.

Holm, I., & Lund, P. (2020). Lamps. Eskvale Press.

Ida Holm, Eva Dahl, and Tor Berg. 2020. Keepers. Eskvale Press.

Müller-Sørby J, García Márquez I (1998). Ferries. Eskvale Press.

Northern Harbour Authority. (n.d.). Fees. Eskvale Press.
"""
NUMBERED = "\n\n## References\n\n1. I. Holm, Tides, 2019.\n2. a) I. Holm, Towers, 2020; b) I. Holm, Piers, 2020.\n3. P. Lund, Lamps, 2011.\n"  # noqa: E501


def read(content, name="a.md"):
    data = content.encode() if isinstance(content, str) else content
    return read_citing(data, "", name, f"file:///d/{name}", f"file:///d/{name}")


def cited(content, name="a.md"):
    """Each statement, with the titles that it cites and the marks that lead nowhere."""
    document = read(content, name)
    titles = [reference.title for reference in document.references]
    return [
        (each.text, " ".join([*(titles[at] for at in each.references), *each.dangling])) for each in document.statements
    ]


@pytest.mark.parametrize(
    ("entry", "authors"),
    [
        ("Holm, I., & van Dijk, P. (2020). Towers of the north. Harbour Review, 3(2), 1901–1920.", "Holm; van Dijk"),
        ("Holm IA, van Dijk P. Towers of the north. Harb Rev. 2020;3:12-19.", "Holm; van Dijk"),
        ("I. Holm, J.-P. Lund, Towers of the north, Harb. Rev. 3 (2020) 12.", "Holm; Lund"),
        ("I. Holm and P. Lund, “Towers of the north,” 2020. Accessed 3 May 2024.", "Holm; Lund"),
        ("Ida Holm, Per Lund, and Eva Dahl. 2020a. Towers of the north.", "Holm; Lund; Dahl"),
        ("Holm, Ida, and Per Lund. Towers of the north. Eskvale Press, 2020.", "Holm; Lund"),
        ("See Ida Holm, Towers of the north (Eskvale Press, 2020), 12.", "Holm"),
        ("Ida Holm, Towers Of The North (Eskvale Press, 2020), 12.", "Holm"),
        ("HOLM, Ida; O’BRIEN, Tess. Towers of the north. Eskvale, 2020.", "HOLM; O’BRIEN"),
        ("Holm, I. et al. Towers of the north. Harb. Rev. 3, 12–19 (2020).", "Holm"),
        ("Department of Ports (2020) Towers of the north. Eskvale.", "Department of Ports"),
        ("Holm I, Harbour Survey Team (2020). Towers of the north.", "Holm; Harbour Survey Team"),
    ],
)
def test_an_entry_gives_its_authors_year_and_title(entry, authors):
    found = Work(f"{entry} doi:10.1000/a(1)").reference
    assert ("; ".join(found.authors), found.year, found.doi) == (authors, "2020", "10.1000/a(1)")
    assert found.title.lower() == "towers of the north"


@pytest.mark.parametrize("title", ["Towers", "Towers and their keepers", "Towers: a survey"])
def test_a_title_after_one_initial_is_no_surname(title):
    found = Work(f"Holm I. {title}. Harb Rev. 2020;12(3):45-67.").reference
    assert (found.authors, found.title) == (("Holm",), title)


@pytest.mark.parametrize("note", ["We lost this account in 2019, see below.", "Ida Holm told me this in 2019."])
def test_a_remark_names_no_work(note):
    assert (Work(note).reference.authors, Work(note).reference.title) == ((), "")


@pytest.mark.parametrize(
    ("mark", "titles"),
    [
        ("(Holm, 2019)", "Tides"), ("[Holm 2019]", "Tides"), ("(Holm, 2019, 2020b)", "Tides Piers"),
        ("(Holm 2020a,b)", "Towers Piers"), ("(Holm & Lund, 2020, pp. 3–5)", "Lamps"),
        ("(Holm et al., 2020)", "Keepers"),
        ("(HOLM; LUND, 2020)", "Lamps"), ("(see, e.g., Van Dijk 2015: 12; Holm 2019, for a review)", "Dykes Tides"),
        ("(Muller-Sørby and García Márquez 1998)", "Ferries"), ("(NHA, n.d.)", "Fees"), ("(Holm, Piers 12)", "Piers"),
        # Two fit, or none does.
        ("(Holm, 2020)", "(Holm, 2020)"), ("(Dahl and Holm, 2019)", "(Dahl and Holm, 2019)"),
        ("(Lund & Holm, 2020)", "(Lund & Holm, 2020)"), ("(Holm, 2019; Aas, 2001)", "Tides (Aas, 2001)"),
        ("(2019 by Holm)", "(2019 by Holm)"), ("(Mu\u0308ller-Sørby et al., 1998)", "Ferries"),
        ("[?]", "[?]"), ("{Holm, 2017 #12}", "{Holm, 2017 #12}"), ("[XY20]", "[XY20]"), ("[7]", "[7]"),
    ],
)  # fmt: skip
def test_by_author_and_year(mark, titles):
    assert cited(f"{SAID} {mark}.{BY_NAME}") == [(f"{SAID}.", titles)]


def test_names_stay_in_a_sentence_and_their_year_does_not():
    [statement] = read(f"Holm et al. (2020, p. 3) found 12 piers (all of stone; van Dijk 2015).{BY_NAME}").statements
    assert statement.text == "Holm et al. found 12 piers (all of stone)."
    assert (statement.named, statement.marks) == (("Holm et al.",), ("(Holm et al., 2020)", "(van Dijk, 2015)"))


def test_what_only_looks_like_a_citation():
    text = "It fell in a storm (March 2019), and x[1] was lost (in 2020)."
    assert cited(text + BY_NAME) == [(text, "")]
    assert cited("Titanic (1997) was shot here.") == [("Titanic (1997) was shot here.", "")]


@pytest.mark.parametrize("text", ["where, see e.g. Holm (2019),", "As shown by I. Holm (2019). It is red."])
def test_a_sentence_that_opens_with_a_citation_is_no_entry(text):
    assert cited(text + BY_NAME)[0][1] == "Tides"


def test_a_list_needs_no_heading():
    assert cited(f"{SAID} (Holm, 2019).\n\nHolm, I. (2019). Tides. Eskvale Press.") == [(f"{SAID}.", "Tides")]


def test_a_citation_is_listed_when_there_is_no_list():
    assert cited(f"{SAID} (Dahl, 2020).") == [(f"{SAID}.", "(Dahl, 2020)")]


def test_by_author_and_page():
    listed = "\n\n# Works Cited\n\nHolm, Ida. Tides. Eskvale, 2019.\n\nLund, Per. Lamps. Eskvale, 2011.\n"
    found = cited(f"{SAID} (Holm 12). Lund says that it is red (4). It is old (Aas 3).{listed}")
    assert [titles for _, titles in found] == ["Tides", "Lamps", "(Aas 3)"]


@pytest.mark.parametrize(
    ("mark", "titles"),
    [
        (" (1, 3)", "Tides Lamps"), (" [2b]", "Piers"), (" [2]", "Towers Piers"), (" [2a,b]", "Towers Piers"),
        (" [3, Theorem 2.1]", "Lamps"), (" [3:14]", "Lamps"), ("^1,3^", "Tides Lamps"), ("<sup>3(p14)</sup>", "Lamps"),
        (" (ref. 3)", "Lamps"), (" (9)", "[9]"),
    ],
)  # fmt: skip
def test_by_number(mark, titles):
    assert cited(f"{SAID}{mark}.{NUMBERED}") == [(f"{SAID}.", titles)]


def test_round_numbers_are_no_citations_beside_square_ones():
    assert cited(f"It follows from (3) that it is long [1].{NUMBERED}") == [
        ("It follows from (3) that it is long.", "Tides")
    ]


def test_by_label():
    listed = "\n\n[HL20] I. Holm and P. Lund. Lamps. 2020.\n\n[HDB+19] I. Holm et al. Keepers. 2019.\n"
    assert cited(f"{SAID} [HDB+19, HL20, p. 3].{listed}") == [(f"{SAID}.", "Keepers Lamps")]


NOTES = [
    ("Ida Holm, Tides at Eskvale (Eskvale Press, 2019), 3.", "Tides at Eskvale"),
    ("Ibid., 14.", "Tides at Eskvale"),
    ("Ida Holm, Piers (Eskvale Press, 2020); Per Lund, “Lamps,” Harbour Review 3 (2011).", "Piers Lamps"),
    ("Holm, Tides, 9.", "Tides at Eskvale"),
    ("Lund (n 3) 12.", "Lamps"),
    ("Holm, 12.", "Holm, 12."),
    ("Ibid.", "Holm, 12."),
]


@pytest.mark.parametrize("name", ["a.md", "a.html"])
def test_notes_lead_to_the_works_that_they_mean(name):
    mark, note = ("{1}[^{0}]\n\n", "[^{0}]: {1}\n\n")
    if name == "a.html":
        mark, note = '<p>{1}<a href="#n{0}" role="doc-noteref"><sup>{0}</sup></a></p>', '<p id="n{0}">{1}</p>'
    text = "".join(mark.format(at, f"{SAID}.") for at in range(1, len(NOTES) + 1))
    text += "".join(note.format(at, words) for at, (words, _) in enumerate(NOTES, 1))
    assert cited(text, name) == [(f"{SAID}.", titles) for _, titles in NOTES]
    assert len(read(text, name).references) == 3


def test_a_note_that_states_something_and_cites_for_it_is_checked():
    found = cited(f"{SAID}.[^1]\n\n[^1]: It was once 900 metres long (Holm, 2019).{BY_NAME}")
    assert found == [(f"{SAID}.", "Tides"), ("It was once 900 metres long.", "Tides")]


def test_cited_headings_bullets_that_are_all_link_and_text_after_the_list_are_statements():
    text = f"# It is red (Holm, 2019)\n\n- [It sank](https://a.example/){BY_NAME}\nIt was rebuilt (van Dijk, 2015)."
    assert cited(text) == [("It is red", "Tides"), ("It sank", ""), ("It was rebuilt.", "Dykes")]
    assert read(text).statements[1].sources == ("https://a.example/",)


def test_the_menu_of_a_web_page_cites_nothing():
    page = f'<ul><li><a href="/about">About us</a></li></ul><h2><a href="/next">More news</a></h2><p>{SAID}.</p>'
    document = read_citing(page.encode(), "text/html", "a", "https://a.example/", "https://a.example/")
    assert not any(each.sources for each in document.statements)


@pytest.mark.parametrize("label", ["[1]", "[1].", "1", "1.", "(1)", "<sup>1</sup>", "［1］"])
def test_a_label_in_a_block_of_its_own(label):
    page = f"<p>{SAID} [1].</p><h2>References</h2><div>{label}</div><div>I. Holm, Tides, 2019.</div>"
    assert cited(page, "a.html") == [(f"{SAID}.", "Tides")]


@pytest.mark.parametrize(
    "said",
    [
        f"{SAID} [1].",
        f"{SAID}.[1]",
        f"{SAID} [1]",
        f"{SAID} [1], *they say*.",
        f"**{SAID} [1].**",
        f"{SAID} [1], *they say*",
    ],
)
def test_a_statement_above_a_quoted_reference_is_kept(said):
    (text, work), *_ = cited(f"{said}\n\n> [1] I. Holm, Tides, 2019.\n\nThe tower is 30 metres tall.")
    assert (text[: len(SAID)], work) == (SAID, "Tides")


def as_pdf(*pages):
    canvas = Canvas(file := io.BytesIO())
    for lines in pages:
        for x, line, words in lines:
            canvas.setFont("Times-Roman", 9)
            canvas.drawString(x, 740 - 11 * line, words)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def test_a_hanging_list_in_two_columns_with_addresses_that_wrap():
    names, page = "Aas Berg Dahl Eide Foss Gran".split(), [(54, 0, "References")]
    ends = [("https://a.example/lamp-", "height"), ("doi:10.1000/", "abc.12."), ("https://www.", "a.example/b")]
    for n, name in enumerate(names):
        x, y = (54, 2 + 3 * n) if n < 3 else (316, 3 * n - 7)
        page += [
            (x, y, f"{name} T., and Vik L. A. (2020). Towers Of The Northern Coast {name}."),
            (x + 14, y + 1, f"Northern Harbour Review. {ends[n % 3][0]}"),
            (x + 14, y + 2, ends[n % 3][1]),
        ]
    text = [(54, 3 * n, f"{SAID} ({name} and Vik 2020).") for n, name in enumerate(names)]
    document = read(as_pdf(text, page), "a.pdf")
    assert [document.references[each.references[0]].authors[0] for each in document.statements] == names
    addresses = [("https://a.example/lamp-height",), ("https://doi.org/10.1000/abc.12",), ("https://www.a.example/b",)]
    assert [each.sources for each in document.statements] == addresses * 2


@settings(max_examples=40, derandomize=True)
@given(
    st.lists(st.sampled_from([*"()[];,. ", "Holm", " et al.", " and ", "2019", "2020a", "Ibid.", "[^1]", "\n\n[^1]: "]))
)
def test_no_jumble_of_names_and_years_loses_the_sentence_before_it(pieces):
    first, *rest = read(f"{SAID} (van Dijk, 2015).\n\n# Next\n\n{''.join(pieces)}{BY_NAME}").statements
    assert (first.text, first.references[:1], first.dangling) == (f"{SAID}.", first.references, ())
    assert first.references and all(not set(each.text) & set("\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4") for each in rest)


def test_entries_that_do_not_hang_are_apart_at_the_end_of_a_page():
    first = [(54, 0, f"{SAID} (Lund, 2011)."), (54, 3, "References"), (54, 5, "Holm, I. (2019). Tides. doi:10.1000/1a")]
    assert cited(as_pdf(first, [(54, 0, "Lund, P. (2011). Lamps. Eskvale Press.")]), "a.pdf") == [(f"{SAID}.", "Lamps")]
