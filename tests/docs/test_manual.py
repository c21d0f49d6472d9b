"""The manual's links lead somewhere, and its commands have flags that exist."""

import contextlib
import itertools
import re
from urllib.parse import unquote, urlsplit

import pytest
from manual import GUIDES, PAGES, ROOT, blocks, commands, parsed

from research_agent.interfaces.cli.main import _dispatch

FLAG = r"--?[a-z-]+"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = parsed(page)
    headings = (text for opening, text in itertools.pairwise(tokens) if opening.type == "heading_open")
    words = ("".join(part.content for part in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in words}


def links(page):
    """The file and the anchor of each relative link or image."""
    parts = (part for token in parsed(page) for part in token.children or ())
    for url in (urlsplit(part.attrs.get("href") or part.attrs.get("src")) for part in parts if part.attrs):
        if not url.scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


@each_page
def test_every_link_resolves(page):
    broken = [(str(file), at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))]
    assert not broken


def test_the_contents_list_every_page_with_the_guides_first():
    contents = ROOT / "docs/README.md"
    listed = [file for file, _ in links(contents)]
    assert sorted(listed[: len(GUIDES)]) == GUIDES
    assert set(listed) >= set(ROOT.glob("docs/*.md")) - {contents}


@each_page
def test_every_command_has_its_flags_and_its_example_files(page, capsys):
    for words, _ in (each for language, text in blocks(page) if language == "sh" for each in commands(text)):
        assert all((ROOT / word).exists() for word in words if word.startswith("examples/")), words
        for is_separator, command in itertools.groupby(words, lambda word: word in ("&&", "|")):
            program, *arguments = command
            if not is_separator and program.endswith("research-agent"):
                with contextlib.suppress(SystemExit):
                    _dispatch([*itertools.takewhile(str.isalpha, arguments[:2]), "--help"])
                known = re.findall(FLAG, capsys.readouterr().out)
                assert not [word for word in arguments if re.fullmatch(FLAG, word) and word not in known], words
