"""Every file of an index, and every passage that has some words."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from research_agent.core.coverage import counts_source
from research_agent.core.outcomes import REST_IS_QUERIED, CallFailed, Every, File, Success
from research_agent.core.proposals import SEARCH
from research_agent.core.sources import Outline, Source
from research_agent.core.text.words import UNSPACED, estimate_tokens, identifiers, is_unspaced, keywords, stem, terms
from research_agent.retrieval.scoring import forms
from research_agent.sources.files.index import Index, IndexedFile, file_of

MAX_TOKENS = 100_000  # of all the matches of one search
MAX_FORMS, FEW_TABLES, FEW_FILES = 500, 4, 60
_QUOTES, _OR = '"“”„«»「」', ("OR", "or", "|")
_PIECE = re.compile(rf"[{_QUOTES}][^{_QUOTES}]+[{_QUOTES}]|\||[^\s|，、{_QUOTES}]+")


def listed(index: Index) -> tuple[File, ...]:
    """With the documents that could not be read. They might have held the answer."""
    lacking = [each for each in index.left_out() if each.is_a_document]
    in_part = {each.label: each.problem for each in lacking if each.is_part and REST_IS_QUERIED not in each.problem}

    def entry(file: IndexedFile) -> File:
        if not file.size:
            return File(path=file.label, problem="it has no text")
        problem = in_part.get(file.label, "")
        return File(path=file.label, url=file.url, size=file.size, problem=problem, is_a_table=_is_a_table(file))

    unread = (File(path=each.label, problem=each.problem) for each in lacking if not each.is_part)
    return tuple(sorted([*map(entry, index.files()), *unread], key=lambda each: each.path))


def few_tables(index: Index, within: Collection[str]) -> tuple[tuple[str, Outline], ...]:
    """All the tables, if they are few; else those of files that are long tables. So the first call can be a query."""
    files = [each for each in index.files() if not within or each.url in within]
    choices = (
        [(each.url, table) for each in own for table in each.tables] for own in (files, filter(_is_a_table, files))
    )
    return next((tuple(each) for each in choices if len(each) <= FEW_TABLES), ())


def _is_a_table(file: IndexedFile) -> bool:
    return 2 * sum(table.rows for table in file.tables if table.is_long) > file.size


def matching(files: Sequence[File], patterns: Sequence[str]) -> tuple[File, ...]:
    """A pattern is a URL, or a path or a folder from anywhere below the top. In it, * matches anything."""

    def exactly(file: File, pattern: str) -> bool:
        return pattern in (file.url, file.path)

    def loosely(file: File, pattern: str) -> bool:
        path, name = f"/{file.path}/".casefold(), re.sub(r"\A(?:\./|\*\*/)*|/\Z", "", pattern).casefold()
        return f"/{name}/" in path or fnmatchcase(path, f"*/{name.replace('**/', '*')}/*")

    found = set[File]()
    for pattern in (each.strip().replace("\\", "/") for each in patterns):
        found.update([each for each in files if exactly(each, pattern)] or (f for f in files if loosely(f, pattern)))
    return tuple(each for each in files if each in found)


def every_match(index: Index, query: str, question: str, within: Collection[str], lacking: Sequence[str]) -> Success:
    """`within` has the URLs of the files to search, unless all are. Raises CallFailed."""
    files = {each.id: each for each in index.files() if not within or each.url in within}
    ids = (id_ for id_ in index.all_matches(_expression(query, question, index)) if file_of(id_) in files)
    by_file = {file: list(own) for file, own in itertools.groupby(ids, file_of)}
    count, sources, room = sum(map(len, by_file.values())), list[Source](), MAX_TOKENS
    for file, own in by_file.items():
        kept = []
        for match in (index.match(id_, 1.0) for id_ in own if room >= 0):
            room -= sum(estimate_tokens(each.text) for each in match.sentences)
            kept += [match] if room >= 0 else []
        if kept:
            source, sentences = index.source(file, kept), tuple(each for match in kept for each in match.sentences)
            left_out = source.left_out + len(source.sentences) - len(sentences)
            sources.append(source.model_copy(update={"sentences": sentences, "left_out": left_out}))
    passages = f"{count} passage{'s' * (count != 1)}"
    opening = [f"The words “{query}” are in {passages}, in {len(by_file)} of the {len(files)} files searched."]
    opening += (
        ["Its signs were not searched for, only its letters and digits."] if re.search(r"\w[+#%]|[$€£]", query) else []
    )
    opening += ["They are too many, so only the first are shown; search for fewer."] if room < 0 else []
    without = [each.label for id_, each in files.items() if id_ not in by_file]
    if len(without) > max(FEW_FILES, len(by_file)):
        opening, without = [*opening, f"They were not found in the other {len(without)} files."], []
    lists = {
        "Passages with those words, by file:": [f"{files[file].label} ({len(own)})" for file, own in by_file.items()],
        "Those words were not found in": without,
        "Not searched, or only in part:": lacking,
    }
    counts = counts_source(SEARCH, {"query": query, "all": True}, opening, lists)
    return Success(sources=(*sources, counts), every=Every(is_whole=room >= 0 and not lacking))


def _expression(query: str, question: str, index: Index) -> str:
    """For FTS5: all the words, in any of their forms, of any of the texts between ORs."""
    pieces = _PIECE.findall(query)
    if "NOT" in pieces or ("OR" in pieces and "(" in query):
        raise CallFailed("invalid_args", "query: it takes words, phrases in quotation marks and OR, and nothing else")
    between = (list(own) for is_or, own in itertools.groupby(pieces, _OR.__contains__) if not is_or)
    if not (choices := list(filter(None, (" AND ".join(_needed(own, (query, question), index)) for own in between)))):
        raise CallFailed("invalid_args", "query: give the words to find")
    return "{heading text} : (" + " OR ".join(f"({each})" for each in choices) + ")"


def _needed(pieces: Sequence[str], asked: Sequence[str], index: Index) -> Iterator[str]:
    """The parts of 3.5, A-113 or max_size must stand together, as the words of a phrase must."""
    telling = [each for each in pieces if keywords(each) or each[0] in _QUOTES or (each.isupper() and each != "AND")]
    for piece in telling or pieces:
        # The index has an unspaced run as its characters and then their pairs, so no phrase goes on past one.
        for run in filter(terms, re.split(f"([{UNSPACED}]+)", piece.strip(f"{_QUOTES},.;:?()"))):
            words = [word for word in terms(run) if len(word) == 1 or not is_unspaced(word)]
            own = [" ".join(map(stem, words))]
            if run.startswith(("-", "%")):
                own = identifiers(run)[:1] or own
            elif re.fullmatch(r"[0-9]{4,15}|[0-9]{1,3}(,[0-9]{3}){1,4}", run):
                own += ["".join(words), f"{int(''.join(words)):,}".replace(",", " ")]
            elif len(words) == 1 and piece[0] not in _QUOTES:  # one word may not tell its language
                own = [form for text in asked for form in forms(words, text, index.vocabulary, MAX_FORMS)[0]]
            yield "(" + " OR ".join([*(f'"{form}"' for form in own), *[f'"{words[0]}"*'] * run.endswith("*")]) + ")"
