"""Turns a plain English question about a table into SQL, with no model.

Each word must be accounted for: as a column, a value in the table, a comparison, the operation, the table's subject or
a filler. Any other may be a condition, so there is then no query.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from research_agent.core.sources import Column, Outline, quoted
from research_agent.core.text.amounts import CARDINALS, read_amount
from research_agent.core.text.periods import YEAR
from research_agent.core.text.scales import states_scale
from research_agent.core.text.words import stem, unaccented
from research_agent.documents.tables.columns import AS_WRITTEN, plain

_WORD = re.compile(r"-?(?<![\w.])\d[\d,]*(?:\.\d+)?(?!\w)|\w+|[^\w\s,?.;:'’\"“”()–-]")


def _words(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"['’]s\b|(?<=\w)-", " ", unaccented(text)))


def _stems(*texts: str) -> set[str]:
    return set(map(stem, _words(" ".join(texts))))


_FILLERS = _stems(
    """a an the of in on at to for from by with as is are was were be been being has have had do does did there that
    which who what whose how many much it its their they them this these and our my we all only any exactly list table
    chart file sheet data according shown name tell me give given out show total number amount count sum combined
    together altogether overall add up different distinct unique value"""
)
# These verbs and nouns put no condition on a row.
_VERBS = _stems(
    """located held hold got get received earned scored came come competed participated played released made built
    produced occurred appeared belong represented recorded took"""
)
_ROWS = _stems("row entry record item line time occasion instance case one")
_PEOPLE = "people person player competitor athlete participant contestant candidate driver rider runner skater swimmer"
# Nor do these, in a table with a column that shows its rows to be such things.
_KINDS = {
    _PEOPLE: f"name {_PEOPLE}",
    "game match": "game match opponent opposing home away",
    "song track album film movie book episode": "title song film",
    "year season": "year season",
}
_SYNONYMS = [_stems(each) for each in ("country nation", "year season", "people population", "medal total")]
_MEASURES = {"longest": "length", "shortest": "length", "tallest": "height", "deepest": "depth", "heaviest": "weight"}
_MORE = "most more highest higher largest larger biggest greatest maximum longest tallest deepest heaviest".split()
_LESS = "least less fewest fewer lowest lower smallest smaller minimum shortest".split()
_OPERATIONS = _stems(*_MORE, *_LESS, "average mean common commonly frequent often")
_SIGNS = {
    ">=": "at least|no less than|no fewer than|since",
    "<=": "at most|no more than",
    ">": "(?:more|greater|higher|larger) than|over|above|after",
    "<": "(?:less|fewer|lower|smaller) than|under|below|before|prior to",
}
_COMPARISON = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _SIGNS.values())}) (?:the year )?$")
_IS_A_PLACE = re.compile(r"(?i)\b(?:rank\w*|pos|position|place|standing|seed)\b")  # its highest may be its smallest
# Words that are each harmless, and together are not.
_CONDITIONS = re.compile(
    r"\b(?:this|that|a) (?:year|season)\b|(?<!which )\bone\b|\b(?:on|in) (?:time|order)\b|\bby year"
)
_UNIT = re.compile(r" ?\(.*\)$| in [^\d\s]+$| (?:[A-Z]{3}|usd|eur|gbp|[$€£])$")
_A_FIGURE = re.compile(  # follows "what"
    r"(?:is |was |are |were )?(?:the )?(?:total )?(?:number|count) of|(?:is |was )the (?:total|sum)\b|do .* add up to$"
)
_USED = "_"


@dataclass
class _Mention:
    span: range
    columns: list[Column]  # those that its words may name
    stems: set[str]
    is_whole: bool  # they are all of a name


class _Unclear(Exception):
    pass


def as_sql(question: str, subject: str, table: Outline, cells: Mapping[str, Sequence[str]]) -> str | None:
    """`subject` is what the table is called, and `cells` holds those that have been seen of each column."""
    try:
        return _Reading(question, subject, table, cells).sql()
    except _Unclear:
        return None


def _need(condition: object) -> None:
    if not condition:
        raise _Unclear


def _bare(column: Column) -> set[str]:
    """The words of a column of figures without its unit, as in "Amount (EUR)" or "Amount in crowns"."""
    return _stems(_UNIT.sub("", column.name.replace("_", " "))) if column.type == "number" else set()


def _only(columns: Collection[Column]) -> Column:
    _need(len(set(columns)) == 1)
    return next(iter(columns))


class _Reading:
    def __init__(self, question: str, subject: str, table: Outline, cells: Mapping[str, Sequence[str]]) -> None:
        self._said, self._table, self._cells = _words(question), table, cells
        self._left = list(self._said)
        self._columns = [each for each in table.columns if not each.name.endswith(AS_WRITTEN)]
        self._numbers = [each for each in self._columns if each.type == "number"]
        self._label = next((each for each in self._columns if each.type == "text"), None)
        self._title = _stems(subject)
        self._subject = {word for word in self._title if word.isalpha()} - _FILLERS
        self._names = {each: _stems(each.name) | _stems("date" * (each.type == "date")) for each in self._columns}
        self._known = set[str]().union(*self._names.values())
        kinds = (own for own, signs in _KINDS.items() if _stems(signs) & self._known)
        self._rows = _ROWS | self._subject | _stems(*kinds)
        values, self._mentions = self._take_values(), self._take_columns()
        self._chosen: dict[Column, list[str]] = {}
        for span, holders in values:
            column = _only(self._beside(span, holders) or holders)
            self._chosen.setdefault(column, []).extend("'" + cell.replace("'", "''") + "'" for cell in holders[column])
        self._filters = [f"{quoted(column.name)} IN ({', '.join(own)})" for column, own in self._chosen.items()]
        self._filters += [each for at in range(len(self._left)) if (each := self._take_comparison(at))]

    def sql(self) -> str:
        extremes = [at for at, word in enumerate(self._left) if word in _MORE + _LESS]
        counted = re.search(r"\b(?:how many|number of|count of|amount of(?= times))\b", " ".join(self._said))
        is_average, target, ending = bool({"average", "mean"} & {*self._left}), self._take_target(), ""
        _need(len(extremes) + is_average < 2)
        if extremes:
            selected, ending = self._extreme(extremes[0], target)
        elif target:
            is_a_figure = is_average or counted or self._says("total sum")
            _need(self._filters and target not in self._chosen and not is_a_figure)
            selected = f"DISTINCT {quoted(target.name)}"
        elif counted and not is_average:
            selected = self._count(len(counted.string[: counted.end()].split()))
        else:
            _need(is_average or self._says("total sum combined altogether add"))
            selected = f"{'AVG' if is_average else 'SUM'}({quoted(self._take_measure().name)})"
        self._check_the_rest(target)
        where = f" WHERE {' AND '.join(self._filters)}" if self._filters else ""
        return f"SELECT {selected} FROM {self._table.name}{where}{ending}"

    def _extreme(self, at: int, target: Column | None) -> tuple[str, str]:
        way = "DESC" if self._said[at] in _MORE else "ASC"
        _need((self._said[at] not in ("more", "less") and self._said[at][-2:] != "er") or self._says("or"))
        is_amount = self._says("most more least less fewest fewer number total")
        if self._says("common commonly frequent frequently often"):
            target, by = target or self._take(at + 2, self._columns), "COUNT(*)"
        elif is_amount and self._take_rows(at + 1):
            by = "COUNT(*)"
            _need(target != self._label or self._repeats(target))
        else:
            by = quoted((measure := self._take_measure()).name)
            _need(not _IS_A_PLACE.search(measure.name))
            if not target and self._said[0] == "which":  # "Which is the largest invoice?"
                _need(self._label and not self._repeats(self._label) and (target := self._take(at + 1, [self._label])))
            if not target:
                return f"{'MAX' if way == 'DESC' else 'MIN'}({by})", ""
            self._filters.append(f"{by} IS NOT NULL")
            by = f"SUM({by})" if is_amount and self._repeats(target) else by
        if not target:
            raise _Unclear
        name, is_grouped = quoted(target.name), by.endswith(")")
        self._filters += [f"trim({name}, '-–—') <> ''"] * is_grouped
        return f"{name}, {by}", f"{f' GROUP BY {name}' * is_grouped} ORDER BY {by} {way} LIMIT 1"

    def _count(self, at: int) -> str:
        """Of a column's values, both the rows and the distinct ones, since either may be meant."""
        column = self._take(at, [each for each in self._columns if each.type != "number"])
        if not column and not self._take_rows(at):
            _need(self._mention_at(at))
            return f"SUM({quoted(self._take_measure().name)})"
        _need(self._label not in self._chosen or self._repeats(self._label))  # else it asks for a cell of one row
        counts = [] if self._says("different distinct unique") else ["COUNT(*)"]
        counts += [f"COUNT(DISTINCT {quoted(column.name)})"] if column else []
        _need(counts)
        return ", ".join(counts)

    def _take_target(self) -> Column | None:
        """The column that "which" or "who" asks for. None if the question asks for a figure."""
        at = next((at for at, word in enumerate(self._said[:3]) if word in ("which", "what", "who", "name")), None)
        if at is None or self._said[at] == "who":
            people = [c for c in self._columns if c.type == "text" and _stems(c.name) & _stems(_KINDS[_PEOPLE])]
            return None if at is None else self._label if self._label in people or not people else _only(people)
        if _A_FIGURE.match(" ".join(self._said[at + 1 :])):
            return None
        is_direct = not _stems(*self._said[at + 1 : at + 2]) <= _FILLERS  # as in "which year", not "what is the score"
        wanted = [each for each in self._columns if is_direct or each.type != "number"]
        if (each := self._mention_at(at + 1)) and (each.is_whole or not each.stems <= self._subject):
            return self._take(at + 1, wanted)
        is_a_label = not _stems(*self._said[self._past_fillers(at + 1) :][:1]) & _stems("time year season place")
        return self._label if is_a_label and self._take_rows(at + 1) else None

    def _take_measure(self) -> Column:
        """A column that is called "Total" or "Amount" is meant only if no other is."""
        own = [each for each in self._mentions if set(each.columns) & set(self._numbers)]
        strong = [each for each in own if not each.stems <= _FILLERS | _VERBS | self._rows | {"medal"}]
        meant = strong or own[-1:]
        self._mentions = [each for each in self._mentions if each not in meant]
        if not meant and _MEASURES.keys().isdisjoint(self._said):  # "What do the invoices add up to?"
            return _only([each for each in self._numbers if _bare(each) == {"amount"}])
        return _only([c for c in self._numbers if meant and all(c in each.columns for each in meant)])

    def _take_rows(self, at: int) -> bool:
        """Whether the words from here name the rows themselves, as "games" does beside a column "Game"."""
        each, word = self._mention_at(at), "".join(self._said[self._past_fillers(at) :][:1])
        if not each or not each.stems <= self._rows:
            return stem(word) in self._rows and not each
        is_a_figure = any(c.type == "number" and (word in _words(c.name) or word == "people") for c in each.columns)
        if is_a_figure and (word[-1] == "s" or not each.stems <= self._subject):
            return False
        self._mentions.remove(each)
        return True

    def _take(self, at: int, wanted: Collection[Column]) -> Column | None:
        if not (each := self._mention_at(at)) or not (named := [c for c in each.columns if c in wanted]):
            return None
        self._mentions.remove(each)
        return self._label if self._label in named else _only(named)

    def _mention_at(self, at: int) -> _Mention | None:
        return next((each for each in self._mentions if self._past_fillers(at) in each.span), None)

    def _past_fillers(self, at: int) -> int:
        """And past values, as in "how many French players"."""
        named = {n for each in self._mentions for n in each.span}
        telling = (n for n in range(at, len(self._said)) if stem(self._said[n]) not in _FILLERS)
        return next((n for n in telling if n in named or self._left[n] != _USED), len(self._said))

    def _check_the_rest(self, target: Column | None) -> None:
        allowed = _FILLERS | _VERBS | _OPERATIONS | self._rows | {_USED}
        has_choices = any(len({plain(cell[:-1]) for cell in own}) > 1 for own in self._chosen.values())
        allowed |= {"or"} if has_choices else set()
        allowed |= _stems("won win medal") if self._says("medal medals gold silver bronze votes") else set()
        allowed |= _stems("money" * any(value[0] in "$€£" for each in self._numbers for value in each.values))
        allowed |= _stems("team" * ("the team" in " ".join(self._said)))
        unused = [each for each in self._mentions if not {self._label, *self._chosen, target} & {*each.columns}]
        _need(_stems(*self._left).union(*(each.stems for each in unused)) <= allowed)
        _need(all(self._said[each.span.start - 1] != "by" for each in self._mentions))  # it asks for groups
        _need(not _CONDITIONS.search(" ".join(self._said)))

    def _take_values(self) -> list[tuple[range, dict[Column, list[str]]]]:
        """The cells that the question spells out, the longest first."""
        spellings: dict[tuple[str, ...], dict[Column, list[str]]] = {}
        for column in (each for each in self._columns if each.type == "text"):
            for cell in dict.fromkeys(self._cells.get(column.name, ())):
                if not _stems(cell) <= _FILLERS | _OPERATIONS | {"no", "or"} and any(map(str.isalpha, cell)):
                    spellings.setdefault(tuple(map(stem, _words(cell))), {}).setdefault(column, []).append(cell)
        found = []
        for words in sorted(spellings, key=len, reverse=True):
            for at in range(len(self._left)):
                if tuple(map(stem, self._left[at : at + len(words)])) == words:
                    found.append((self._use(at, at + len(words)), spellings[words]))
                    for column, (cell, *others) in spellings[words].items():  # "Ash" is also one of "Ash, Elm"
                        among = re.compile(rf"(?i)(?:[,;/&]| and) ?{re.escape(cell)}\b|\b{re.escape(cell)} ?[,;/&(]")
                        _need(not any(map(among.search, self._cells[column.name])))
                        _need(all(plain(other) == plain(cell) for other in others))
        return found

    def _take_columns(self) -> list[_Mention]:
        names, found, at = self._names, [], 0
        while at < len(self._left):
            end, fitting, said = at, self._columns, set[str]()
            for word in self._left[at:]:
                own = _stems(_MEASURES.get(word, word))
                synonyms = (each for each in _SYNONYMS if own <= each)
                alike = own & self._known or own.union({f"{stem(word)}or"}, *synonyms)  # "directed" finds "Director"
                if not (still := [each for each in fitting if alike & names[each]]):
                    break
                end, fitting, said = end + 1, still, said | alike
            exact = [each for each in fitting if _stems(each.name) <= said]
            exact = exact or [each for each in fitting if set() < _bare(each) <= said]
            whole = exact or [c for c in fitting if _stems(re.sub(r"\(.*\)", "", c.name)) - _FILLERS <= said]
            if exact or not said <= _FILLERS | _OPERATIONS:
                found.append(_Mention(range(at, end), whole or fitting, _stems(*self._left[at:end]), bool(whole)))
                self._left[at:end] = [word if word in _MEASURES else _USED for word in self._left[at:end]]
            at = max(end, at + 1)
        return found

    def _take_comparison(self, at: int) -> str | None:
        word, before = self._left[at], self._said[:at]
        if not (amount := read_amount(str(CARDINALS[word]) if word in CARDINALS and word != "one" else word)):
            return None
        unit, end = [before.pop()] if before and before[-1] in "$€£" else [], at + 1
        compared = _COMPARISON.search("".join(f"{each} " for each in before))
        sign = list(_SIGNS)[(compared.lastindex or 1) - 1] if compared else "="
        start = len(before) - len(compared[0].split() if compared else ())
        if (scaled := read_amount(" ".join(self._left[at : at + 2]))) and len(scaled.scale) > 3:
            amount, end = scaled, end + 1
        units = {each: {*_words(re.sub(r"[\d.,]", " ", " ".join(each.values)))} for each in self._numbers}
        while any({*unit, *self._said[end : end + 1]} <= own for own in units.values()) and end < len(self._said):
            unit, end = [*unit, self._said[end]], end + 1
        span, is_a_year = self._use(start, end), YEAR.fullmatch(word)
        if is_a_year and word in self._title and sign == "=" and not self._known & {"year", "season", "date"}:
            return None  # the year of the whole table
        if is_a_year and {"in", "year", "before", "after", "since", "prior"} & {*before[-3:]}:
            years = [each for each in self._numbers if all(map(YEAR.fullmatch, each.values))]
            dated = years + [each for each in self._columns if each.type == "date"]
            return f"CAST({quoted(_only(self._beside(span, dated) or dated).name)} AS INTEGER) {sign} {word}"
        numbers = [each for each in self._numbers if units[each].issuperset(unit)]
        column = _only(self._beside(span, numbers) or (numbers if unit else []))
        _need(not states_scale(f"{column.name} {self._table.caption}"))
        _need(sign == "=" or not _IS_A_PLACE.search(column.name))
        return f"{quoted(column.name)} {sign} {amount.value():f}"

    def _beside(self, span: range, wanted: Collection[Column]) -> list[Column]:
        """Takes the mention of one of these that follows the span, or else goes before it, past any fillers."""
        for each in sorted(self._mentions, key=lambda each: (each.span.start < span.start, each.stems <= _FILLERS)):
            between = self._said[min(span.stop, each.span.stop) : max(span.start, each.span.start)]
            is_counted = self._said[each.span.start - 1] in ("many", "which", "what")
            named = [column for column in each.columns if column in wanted]
            if named and not is_counted and _stems(*between) <= _FILLERS - {"and"}:
                self._mentions.remove(each)
                return named
        return []

    def _use(self, start: int, end: int) -> range:
        self._left[start:end] = [_USED] * (end - start)
        return range(start, end)

    def _says(self, words: str) -> bool:
        return not set(words.split()).isdisjoint(self._said)

    def _repeats(self, column: Column | None) -> bool:
        own = self._cells.get(column.name, ()) if column else ()
        return len(set(own)) < 0.8 * len(own)
