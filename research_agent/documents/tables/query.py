"""Runs a model's SQL over stored tables. It can only read, and where SQLite would be wrong in silence it is not."""

import fnmatch
import functools
import itertools
import math
import re
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Column, Sentence, Source, TableQuery, quoted
from research_agent.core.text.amounts import CURRENCY, DIGITS, read_amount
from research_agent.core.text.words import one_line, shorten, unaccented
from research_agent.documents.read import listed
from research_agent.documents.tables.columns import AS_WRITTEN, plain
from research_agent.documents.tables.database import About, about, opened
from research_agent.documents.tables.table import kind

MAX_ROWS, MAX_RESULT_CHARS, MAX_CELL_CHARS = 100, 12_000, 600
SECONDS, SECONDS_PER_ROW = 5, 6e-5  # of the processor, so that a busy machine gives the same result
MAX_HEAP_BYTES, MAX_VALUE_BYTES = 512 * 2**20, 2 * 2**20
NO_ROWS, NO_VALUE = "The query gives no rows.", "(empty)"
_TOKEN = re.compile(
    r"""\s+|--.*|/\*(?s:.*?)\*/|('(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|\d*\.?\d+(?:[eE][-+]?\d+)?"""
    r"|\w+|[<>!=]=|<>|<<|>>|\|\||->>?|\S)"
)
_LITERAL = re.compile(r"'|\.?\d")
_VALUE = re.compile(rf"(?i){_LITERAL.pattern}|(?:true|false)$")
_EQUALS, _ORDERS = ("=", "==", "<>", "!=", "in"), ("<", ">", "<=", ">=", "between")
_WORKED_ON = re.compile(r"(?:(?:max|min|cast|date|julianday) \(|order by|strftime \( \S+ ,)$")
_TEXT_TO_NUMBER = re.compile(
    r"(?:strftime|substr\w*) \( [^()]*\) (?:[=<>!]+|between|in \() \d|'%[md]' [^()]*\) \S+ '\d'"
)
_MONEY = re.compile(r"(?i)amount|price|total|cost|value|revenue|salary|paid|fee|sum|betrag|preis|montant|importe")
_LAST_LIMIT = re.compile(r"(?is)(.*) limit (\d{1,9})")
Rows = list[tuple[Any, ...]]
_folded = functools.lru_cache(2**14)(unaccented)


def run_query(path: Path, sql: str, url: str) -> Success:
    with opened(path) as db:
        known = about(db)
        query = _Query(db, known, sql)
        try:
            names, rows, is_cut, has_ties = query.result()
        except (sqlite3.Error, MemoryError) as error:
            raise CallFailed("invalid_args", query.explain(error)) from None
    used = [(known.tables[name], columns) for name, columns in query.read.items()]
    units = [f"{name} in {unit}" for table, columns in used for name, unit in table.units.items() if name in columns]
    caption = "; ".join(dict.fromkeys([*(table.scale for table, _ in used if table.scale), *units]))
    cells = [tuple(map(_spelled, row)) for row in rows]
    fit = sum(size <= MAX_RESULT_CHARS for size in itertools.accumulate(len("".join(row)) for row in cells)) or 1
    sentences = tuple(
        Sentence(
            "; ".join(map(": ".join, zip(names, row, strict=True))),
            kind="row", group=1, passage=1, caption=caption, columns=names, cells=row,
        )
        for row in cells[:fit]
    )  # fmt: skip
    worked = TableQuery(
        sql=sql,
        rows=sum(table.outline.rows for table, _ in used),
        totals=tuple(label for table, _ in used for label in table.totals),
        unread={name: count for table, columns in used for name, count in table.unread.items() if name in columns},
        is_cut=is_cut or fit < len(cells),
        has_ties=has_ties,
    )
    outlines = tuple(table.outline for table, _ in used)
    source = Source(
        origin=url, title=known.title, digest=known.digest, sentences=sentences or (Sentence(NO_ROWS),),
        tables=outlines, query=worked, has_unread=bool(known.unread),
    )  # fmt: skip
    unread = (f"Part of {url.rpartition('/')[2]} was not queried: {listed(known.unread)}.",) if known.unread else ()
    return Success(sources=(source,), unread=unread)


class _Query:
    def __init__(self, db: sqlite3.Connection, known: About, sql: str) -> None:
        self._db, self._tables = db, {name: table.outline for name, table in known.tables.items()}
        self._tokens = [token for token in _TOKEN.findall(sql) if token]
        while self._tokens[-1:] == [";"]:
            self._tokens.pop()
        self._said = {_unquoted(token).lower() for token in self._tokens}
        self.read = defaultdict[str, set[str]](set)  # the columns, by table
        ends = time.process_time() + SECONDS + SECONDS_PER_ROW * sum(table.rows for table in self._tables.values())
        db.executescript(f"pragma hard_heap_limit = {MAX_HEAP_BYTES}; pragma temp_store = memory")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        db.set_progress_handler(lambda: time.process_time() > ends, 5000)
        db.set_authorizer(self._authorize)
        db.create_function("like", 2, _like, deterministic=True)
        db.create_function("number", 1, _first_number, deterministic=True)
        for name, worker in (("sum", _Sum), ("total", _Sum), ("avg", _Average)):
            db.create_window_function(name, 1, worker)

    def result(self) -> tuple[tuple[str, ...], Rows, bool, bool]:
        """The names, the rows, whether there are more, and whether rows that tie were added past the LIMIT."""
        # SQLite takes an unknown name in double quotes for a string, and drops the remainder of 7 / 2.
        exact = " ".join(
            "`" + _unquoted(token).replace("`", "``") + "`" if token[0] == '"' else "*1.0/" if token == "/" else token
            for token in self._tokens
        )
        limited = _LAST_LIMIT.fullmatch(exact)
        cursor = self._db.execute(exact)
        if not self.read:
            raise CallFailed("invalid_args", f"it reads no table. {self._contents()}")
        names = tuple(_tidy(each[0]) for each in cursor.description)
        rows, has_more = cursor.fetchmany(MAX_ROWS + 1), False
        size = len(rows)
        if limited and size == int(limited[2]):
            rows, has_more = self._past_the_limit(limited[1], rows, len(names))
        if fault := next(filter(None, self._faults()), None):
            raise CallFailed("invalid_args", fault)
        self._check_constants(rows)
        return names, rows[:MAX_ROWS], has_more or len(rows) > MAX_ROWS, len(rows) > size

    def _past_the_limit(self, unlimited: str, rows: Rows, width: int) -> tuple[Rows, bool]:
        """A LIMIT hides the rows that tie with its last, and with no ORDER BY it hides any."""
        if "order" not in (token.lower() for token, depth in _nested(self._tokens) if not depth):
            return rows, len(self._db.execute(f"{unlimited} limit {len(rows) + 1}").fetchall()) > len(rows)
        up, down = (
            self._db.execute(f"{unlimited}{order} limit {MAX_ROWS + 1}").fetchall()
            for order in ("".join(f", {at + 1} collate binary {way}" for at in range(width)) for way in ("asc", "desc"))
        )
        size = next((n for n in range(len(rows), len(up)) if Counter(up[:n]) == Counter(down[:n])), len(up))
        return up[:size], False

    def _authorize(self, action: int, table: str | None, column: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and (name := (table or "").lower()) in self._tables:
            self.read[name].add(column or "")
            return sqlite3.SQLITE_OK
        is_own_view = action == sqlite3.SQLITE_READ and not column  # as in a count of a WITH clause's rows
        may = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE) or is_own_view
        return sqlite3.SQLITE_OK if may else sqlite3.SQLITE_DENY

    def _faults(self) -> Iterator[str | None]:
        """The uses of a column that would give the wrong rows only because of how its values are written."""
        columns = {c.name.lower(): (name, c) for name in self.read for c in self._tables[name].columns}
        pairs = itertools.pairwise([*self._tokens, ""])
        tokens = ["", *(token for token, after in pairs if "." not in (token, after)), "", "", ""]  # without "t1."
        if _TEXT_TO_NUMBER.search(" ".join(tokens).lower()):
            yield "strftime() and substr() give texts such as '2020' and '01'; compare them with one, or use CAST"
        for at, token in enumerate(tokens):
            if token[:1] in "'" or tokens[at + 1] == "(" or not (found := columns.get(_unquoted(token).lower())):
                continue
            before, (sign, *after) = " ".join(tokens[max(0, at - 4) : at]).lower(), tokens[at + 1 :]
            is_negated = sign.lower() in ("not", "<>", "!=") and after[0] != "''"
            sign = (after.pop(0) if sign.lower() == "not" else sign).lower()
            is_alias = ("as", token.lower()) in itertools.pairwise(map(str.lower, tokens))
            if not (is_alias and before.endswith("order by")):
                yield self._misuse(*found, before, sign, is_negated)
            values = itertools.takewhile(")".__ne__, after) if sign == "in" else after[:1]
            compared = [(sign, each) for each in values] + [("<=", each) for each in after[2:3] if sign == "between"]
            if sign in _EQUALS + _ORDERS and after[1].lower() != "select":
                yield from (self._fault(*found, how, value) for how, value in compared if _VALUE.match(value))

    def _misuse(self, table: str, column: Column, before: str, sign: str, is_negated: bool) -> str | None:
        name, beside, is_text = quoted(column.name), {before[-1:], sign}, column.type == "text"
        is_added = bool(beside & {"+", "-"})
        if is_added and column.type == "date":
            return f"{name} holds dates; julianday({name}) gives a number of days"
        if is_text and (is_added or beside & {"*", "/"}):
            return f"{name} is text; number({name}) gives the first number in it"
        # As text, figures are in order only if they are of one length, and dates only if their years come first.
        odd = [each for each in column.values if kind(each) in ("figure", "date") and not re.match(r"\d{4}[-–/]", each)]
        is_worked_on = is_text and odd and (_WORKED_ON.search(before) or sign in _ORDERS)
        if is_worked_on and (kind(odd[0]) == "date" or self._has(table, f"length({name}) <> {len(odd[0])}")):
            return f"{name} is text, since its units or dates are mixed or unclear; use LIKE, substr() or number()"
        is_lowest = before.endswith("order by") and sign != "desc" and "limit" in self._said
        allows_for_null = self._said & {"null", "nulls", "coalesce", "ifnull"}
        minds_null = is_added or is_lowest or (is_text and is_negated)
        if minds_null and not allows_for_null and self._has(table, f"{name} is null"):
            return f"{name} has empty cells, which would be lost or come first; use COALESCE or IS NOT NULL"
        if column.type == "number" and self._said & {"sum", "total", "avg", "max", "min", "order"}:
            columns = self._tables[table].columns
            for at, other in enumerate(columns):
                is_unread = other.name not in self.read[table] and re.fullmatch(CURRENCY, (*other.values, "")[0])
                is_its = is_unread and (column in columns[max(0, at - 1) : at + 2] or _MONEY.search(name))
                if is_its and self._has(table, f"{quoted(other.name)} <> ?", other.values[0]):
                    return f"{name} is in several currencies; group or filter by {quoted(other.name)}"
        return None

    def _has(self, table: str, condition: str, *values: str) -> bool:
        return bool(self._db.execute(f"select 1 from {table} where {condition} limit 1", values).fetchall())

    def _fault(self, table: str, column: Column, sign: str, literal: str) -> str | None:
        name, value = quoted(column.name), _unquoted(literal)
        if not value:
            return f"an empty cell is NULL; use {name} IS NULL" if sign in ("=", "==", "in") else None
        if column.type == "number":
            is_number, words = re.fullmatch(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?", value), quoted(column.name + AS_WRITTEN)
            return None if is_number else f"{name} holds plain numbers or NULL; any other words are in {words}"
        if column.type == "date":
            needs_day = sign in (*_EQUALS, "<=", ">")
            if needs_day and len(value) == 10 and self._has(table, f"length({name}) > 10"):
                return f"{name} has times of day; compare date({name})"
            is_dated = re.match(r"\d{4}-\d\d-\d\d" if needs_day else r"\d{4}(-|$)", value)
            return None if is_dated else f"{name} holds dates; compare it with a whole one such as '2020-01-31'"
        if literal[0] != "'" and (sign in _ORDERS or not self._has(table, f"{name} = {literal}")):
            example = "".join(column.values[:1])
            return f"{name} is text, such as {example!r}; number({name}) gives the first number in it"
        if sign in _ORDERS:
            return None
        near = f"select * from (select distinct {name} as v from {table}) where v like ? order by length(v) limit 20"
        cells = [cell for (cell,) in self._db.execute(near, (f"%{value}%",))]
        same = [cell for cell in cells if plain(cell) == plain(value)]
        if not (others := [cell for cell in same or cells if cell.lower() not in self._said]):
            return None
        return f"use LIKE, or name the values as {name} writes them: {', '.join(map(repr, others[:5]))}"

    def _check_constants(self, rows: Rows) -> None:
        """A value that the model wrote into the result is no evidence. A filter's value may label a row."""
        given, selecting = {_spelled(cell) for row in rows for cell in row}, dict[int, bool]()
        tokens = ["", "", "", *self._tokens, ")"]
        for at, (token, depth) in enumerate(_nested(tokens[:-1])):
            before, after = tokens[at - 1].lower(), tokens[at + 1]
            if token.lower() in ("select", "from", "(", ")"):
                selecting[depth + (token == ")")] = token.lower() == "select" and tokens[at - 2].lower() != "exists"
            is_alone = selecting.get(depth) and before in ("select", "distinct", ",") and re.match(r'[\w",)]', after)
            if not (is_alone and _LITERAL.match(token)) or (token[0] == "'" and tokens.count(token) > 1):
                continue
            if (_unquoted(token) if token[0] == "'" else _spelled(float(token))) in given:
                raise CallFailed("invalid_args", f"{token} is not from the table; select no constants")

    def explain(self, error: Exception) -> str:
        said = str(error) or "out of memory"
        if said in ("interrupted", "out of memory"):
            return "it takes too much time or memory; make it simpler"
        if said.startswith("user-defined aggregate"):
            return "SUM and AVG take numbers; number(x) gives the first number in a text"
        if re.search("authoriz|prohibited|one statement", said):
            return "give one SELECT, of the tables t1, t2 and so on"
        return f"{said}. {self._contents()}" if said.startswith("no such") else said

    def _contents(self) -> str:
        named = [name for name in self._tables if name in map(str.lower, self._tokens)] or self._tables
        columns = {name: ", ".join(quoted(column.name) for column in self._tables[name].columns) for name in named}
        return "; ".join(f"{name} has {names}" for name, names in columns.items())


class _Sum:
    """In decimals, since floats lose cents. SQLite's own would also count a text as the digits that it opens with."""

    def __init__(self) -> None:
        self.total, self.count = Decimal(), 0

    def step(self, value: object, sign: int = 1) -> None:
        if value is not None:
            self.total += sign * Decimal(str(value))
            self.count += sign

    def inverse(self, value: object) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        is_whole = self.total == self.total.to_integral_value() and abs(self.total) < 2**63
        return None if not self.count else int(self.total) if is_whole else float(self.total)

    def finalize(self) -> float | None:
        return self.value()


class _Average(_Sum):
    def value(self) -> float | None:
        return float(self.total / self.count) if self.count else None


def _like(pattern: object, text: object) -> bool | None:
    """Blind to accents, and to case in any alphabet."""
    return None if None in (pattern, text) else bool(_pattern(str(pattern)).match(_folded(str(text))))


@functools.lru_cache(64)
def _pattern(like: str) -> re.Pattern[str]:
    wild = re.sub(r"[*?[]", r"[\g<0>]", unaccented(like)).replace("%", "*").replace("_", "?")
    return re.compile(fnmatch.translate(wild))


def _first_number(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    found = re.search(rf"(?:(?<!\w)[-−])?(?:{DIGITS})", text)
    amount = read_amount(text) or (found and read_amount(found[0]))
    return float(amount.value()) if amount else None


def _nested(tokens: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each with the number of brackets that are open after it."""
    return zip(tokens, itertools.accumulate((token == "(") - (token == ")") for token in tokens), strict=True)


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0]) if token[0] in "'\"`[" else token


def _tidy(name: str) -> str:
    """SQLite names a column by its expression, as that was rewritten."""
    return shorten(re.sub(r"`|\*1\.0(?=/)|(?<=\() | (?=[),])| (?=\( )", "", name), 120)


def _spelled(value: object) -> str:
    """A long fraction is rounded, which also drops the noise of a float."""
    if not isinstance(value, float) or not math.isfinite(value):
        return NO_VALUE if value is None else shorten(one_line(str(value)), MAX_CELL_CHARS) or NO_VALUE
    if len(Decimal(repr(value)).as_tuple().digits) > 12:
        value = float(f"{round(value, 6 if abs(value) >= 0.01 else 9):.15g}")
    return f"{Decimal(repr(value + 0.0)).normalize():f}"
