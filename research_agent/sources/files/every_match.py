"""Every passage of an index that has some words, with the host's counts of them."""

import itertools
import re
from collections.abc import Iterator, Sequence

from research_agent.core.coverage import counts_source
from research_agent.core.outcomes import CallFailed, Every, File, Success
from research_agent.core.proposals import SEARCH
from research_agent.core.sources import Source
from research_agent.core.text.words import UNSPACED, estimate_tokens, identifiers, is_unspaced, keywords, stem, terms
from research_agent.retrieval.scoring import forms
from research_agent.sources.files.folder import in_words
from research_agent.sources.files.index import Index, file_of

MAX_TOKENS = 100_000  # of all the matches of one search
MAX_FORMS, FEW_FILES = 500, 60
_QUOTES, _OR = '"“”„«»「」', ("OR", "or", "|")
_PIECE = re.compile(rf"[{_QUOTES}][^{_QUOTES}]+[{_QUOTES}]|\||[^\s|，、{_QUOTES}]+")


def every_match(index: Index, query: str, question: str, only: Sequence[File]) -> Success:
    """In all the files, or `only` in some. Raises CallFailed."""
    within = {each.url for each in only}
    files, left_out = index.files(within), index.left_out(within)
    lacking = [*(each.label for each in left_out if each.is_a_document), *(each.path for each in only if not each.url)]
    ids = (id_ for id_ in index.all_matches(_expression(query, question, index)) if file_of(id_) in files)
    by_file = {file: list(own) for file, own in itertools.groupby(ids, file_of)}
    count, sources, room = sum(map(len, by_file.values())), list[Source](), MAX_TOKENS
    for file, own in by_file.items():
        kept = []
        for match in (index.match(id_, 1.0) for id_ in own if room >= 0):
            room -= sum(estimate_tokens(each.text) for each in match.sentences)
            kept += [match] if room >= 0 else []
        sources += [files[file].source(kept, {})] if kept else []
    passages = f"{count} passage{'s' * (count != 1)}"
    opening = [f"The words “{query}” are in {passages}, in {len(by_file)} of the {len(files)} files searched."]
    if re.search(r"\w[+#%]|[$€£]", query):
        opening.append("Its signs were not searched for, only its letters and digits.")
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
    unread = in_words([each for each in left_out if not each.is_on_purpose], query, sources)
    return Success(sources=(*sources, counts), every=Every(is_whole=room >= 0 and not lacking), unread=unread)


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
