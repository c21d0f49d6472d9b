"""A small model's way to a question about all of a table's rows: a query that the host writes, or else no answer."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from research_agent.core.coverage import is_pointed_at
from research_agent.core.proposals import QUERY, Call, Decision, Statement, Verdict
from research_agent.core.sources import Claim, Outline, Sentence, Source, locate, quoted, sentence_at
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import shorten, terms
from research_agent.documents.tables.query import NO_VALUE
from research_agent.researching.strategies.small.table_question import as_sql
from research_agent.researching.strategies.views import VerifyView

MAX_LISTED, MAX_TOTALS = 20, 12
NEEDS_MORE = "An answer from all of this table's rows needs a stronger model (--model). Its columns are: "
_OF_ALL = re.compile(
    r"\b(?:most|least|(?!inter|[fw]or|requ|cont|prot|sugg|harv|hon|inv|earn)\w{3,}est|best|worst|top|first|last|only"
    r"|average|mean|median|sum|combined|altogether|add up|all|every|than|more|fewer|less|above|below|over|under|times"
    r"|before|after|between|same|other|which \w+s (?:are|were|have|do)"
    r"|meisten|höchsten?|durchschnitt\w*|moyenne|l[ea] plus|promedio|más)\b|最|平均|总|合计"
)
_NO_NAME = re.compile(rf"(?i){re.escape(NO_VALUE)}|(?:not?|none|n/a|tb[adc]|unknown|vacant)(?: |$)")
_MAY_BE_OF_ALL = re.compile(
    r"(?i)\b(?:how (?:many|much|often)|number of|count|total|max(?:imum)?|min(?:imum)?|list"
    r"|wie viele?|combien|cuánt\w+)\b|多少|几"
)


@dataclass
class _Seen:
    source: Source
    outline: Outline
    rows: list[Sentence]

    def is_the_users(self, question: str) -> bool:
        """A table that a search of the web came upon need not hold all that the question is about."""
        return bool(self.source.path) or is_pointed_at(self.source.origin, question)

    def sql(self, question: str) -> str | None:
        cells = {each.name: list[str]() for each in self.outline.columns}
        for name, cell in (pair for row in self.rows for pair in zip(row.columns, row.cells, strict=False)):
            cells.get(name, []).extend([cell] if cell else [])
        for each in self.outline.columns:
            cells[each.name] += [value for value in each.values if value not in cells[each.name] and value[-1] != "…"]
        subject = f"{self.source.title} {self.source.path.rpartition('/')[2]} {self.outline.caption}"
        return as_sql(re.sub(r"\S+://\S+", "", question), subject, self.outline, cells)

    def is_all_needed(self, question: str) -> bool:
        """ "How many staff has Acme?" is about one row, and "Highest point" may be the name of a column."""
        asked = _spaced(question)
        labels = (next((cell for cell in row.cells if any(map(str.isalpha, cell))), "") for row in self.rows)
        named = [label for label in map(_spaced, filter(None, labels)) if label in asked]
        for words in [*named, *(_spaced(each.name) for each in self.outline.columns if named)]:
            asked = asked.replace(words, " ")
        return bool(_OF_ALL.search(asked) or (_MAY_BE_OF_ALL.search(question) and len(named) != 1))


def _spaced(text: str) -> str:
    return f" {' '.join(terms(text))} "


def own_decision(state: State, task: TaskState) -> Decision | None:
    """Once a search has shown a table: its query, or its totals, and after that the end."""
    if QUERY not in state.started.tools or task.fields or task.context:
        return None
    if any(call.action_id == QUERY for call in task.history):
        return Decision()
    sources = {id_: state.sources[id_] for id_ in sorted(task.source_ids)}
    best = [each.best for last in task.closest[-1:] for each in last[:1]]
    if found := _query(task.question, sources):
        url, sql = found[0].source.origin, found[1]
    elif (table := _too_much(task.question, sources, best)) and table.is_the_users(task.question):
        url, sql = table.source.origin, _totals(table.outline)
    else:
        return None
    return Decision(calls=(Call(action_id=QUERY, args={"url": url, "sql": sql}),))


def verdict(view: VerifyView) -> Verdict | None:
    """None leaves it to the model."""
    found = None if view.context else _query(view.question, view.sources)
    shown = (view.sources[locate(cite)[0]] for cite in view.shown)
    results = {each.query.sql: each for each in shown if each.query}
    if not found or found[1] not in results:
        for sql, result in results.items():
            if sql == _totals(result.tables[0]) and not view.context:
                return _needs_more(result.tables[0], _claims(result))
        table = found[0] if found else _too_much(view.question, view.sources, [c.best for c in view.closest[:1]])
        return _needs_more(table.outline) if table else None
    claims = _claims(result := results[found[1]])
    firsts = [row.cells[0] for row in result.sentences if row.cells and not _NO_NAME.match(row.cells[0])]
    # Rows and distinct values are both counted where either may be meant.
    is_split = found[1].startswith("SELECT COUNT") and len(set(result.sentences[0].cells)) > 1
    if is_split or not len(claims) == len(firsts) <= MAX_LISTED:
        return _needs_more(result.tables[0], claims if is_split else ())
    gaps = (result.query.in_words(),) if result.query and result.query.unread else ()  # one may be the highest
    answer = "; ".join(dict.fromkeys(firsts))
    is_open = result.has_unread  # rows may be among what was not read, so the host must weigh it as about all
    return Verdict(claims=claims, can_reply=True, answer=answer, partial=bool(gaps), missing=gaps, about_all=is_open)


def from_some_rows(view: VerifyView, cites: Sequence[str]) -> Verdict | None:
    """Refuses the model's answer, if it is about all rows and rests on those that were shown."""
    return _needs_more(table.outline) if (table := _too_much(view.question, view.sources, cites)) else None


def needs_no_judge(statement: Statement, sources: Mapping[int, Source]) -> bool:
    """It repeats a result's row, or answers with the result of the very query that its question comes to."""
    queries = {query.sql if (query := sources[locate(cite)[0]].query) else None for cite in statement.cites}
    if None in queries:
        return False
    if not statement.question:
        return [statement.text] == [sentence_at(sources, cite).text for cite in statement.cites]
    return bool((found := _query(statement.question, sources)) and queries == {found[1]})


def _totals(outline: Outline) -> str:
    sums = [f", SUM({quoted(each.name)})" for each in outline.columns if each.type == "number"]
    return f"SELECT COUNT(*) AS Rows{''.join(sums[:MAX_TOTALS])} FROM {outline.name}"


def _claims(result: Source) -> tuple[Claim, ...]:
    return tuple(Claim(text=row.text, cites=(result.cite(at),)) for at, row in enumerate(result.sentences))


def _needs_more(outline: Outline, claims: tuple[Claim, ...] = ()) -> Verdict:
    columns = shorten(", ".join(each.name for each in outline.columns), 400)
    return Verdict(claims=claims, missing=(NEEDS_MORE + columns,), abstained="it is about all of a table's rows")


def _query(question: str, sources: Mapping[int, Source]) -> tuple[_Seen, str] | None:
    """None if it fits several tables, since it may be about all of them."""
    own = (each for each in _tables(sources.values()) if each.is_the_users(question))
    found = [(table, sql) for table in own if (sql := table.sql(question))]
    return found[0] if len({(table.source.origin, sql) for table, sql in found}) == 1 else None


def _too_much(question: str, sources: Mapping[int, Source], cites: Sequence[str]) -> _Seen | None:
    for cite in filter(None, cites):
        for table in _tables([sources[locate(cite)[0]]]):
            if sentence_at(sources, cite) in table.rows and table.is_all_needed(question):
                return table
    return None


def _tables(sources: Iterable[Source]) -> Iterator[_Seen]:
    for source in (each for each in sources if not each.query):
        rows = [each for each in source.sentences if each.kind == "row"] if source.tables else []
        for outline in source.tables:
            names = {each.name for each in outline.columns}
            own = [row for row in rows if 2 * len(names & {*row.columns}) >= len({*row.columns})]
            yield _Seen(source, outline, own)
