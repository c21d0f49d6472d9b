"""A batch's files: what they say is done, and keeping them from overwriting anything of the user's."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import date
from pathlib import Path
from typing import Any

from research_agent.batch.input.questions import Questions, Row
from research_agent.batch.input.table import MAX_ROWS, cell_text, composed
from research_agent.batch.merge.locating import paired
from research_agent.batch.merge.table_file import TABLE_SUFFIXES, TableFile, unused_name
from research_agent.batch.migration import adopt_old_rows
from research_agent.batch.planning import Choice, Job, now_text
from research_agent.batch.row_result import Review, RowResult, amended, backing_of, redone, state_of
from research_agent.batch.stored import Ledger, Results, keep_spellings, ledger_path
from research_agent.batch.work import Amendment, Done, amendment_of
from research_agent.config.settings import Settings, flag
from research_agent.core.errors import SetupError
from research_agent.core.events import BatchPlace
from research_agent.core.fields import FieldSpec
from research_agent.core.notices import Notice, Notify
from research_agent.core.result import Citation
from research_agent.core.state import State
from research_agent.core.system.files import private_opener
from research_agent.core.text.periods import today
from research_agent.core.text.words import shorten
from research_agent.output.logs.writer import log_name

MAX_TRIAL_ROWS = 20  # so few results are a trial, which a changed template or field may replace
PATHS = ("docs", "read_dir", "tools_from")
DOMAINS = ("allow_domain", "block_domain")
OF_A_WORKER = (*PATHS, "search")  # on a queue, the command's own count for nothing
_NOT_COMPARED = ("fields", "since_days")


def results_path(output: Path, questions: Questions) -> Path:
    """The output itself, or the JSONL beside a table. Raises SetupError for a name that cannot be used."""
    suffix = output.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", *TABLE_SUFFIXES):
        raise SetupError(f"The name {output} does not tell the format. End it in .jsonl, .csv, .tsv or .xlsx.")
    if suffix == ".xlsx" and len(questions.entries) >= MAX_ROWS:
        raise SetupError(f"A workbook holds {MAX_ROWS - 1:,} rows. Split the input, or end -o in .csv.")
    results = Path(f"{output}.jsonl") if suffix in TABLE_SUFFIXES else output
    for path in filter(os.path.exists, (output, results)):
        if questions.origin and os.path.exists(questions.origin) and os.path.samefile(path, questions.origin):
            raise SetupError(f"{path} is the input, which is never overwritten. Name another file with -o.")
        if not path.is_file():
            raise SetupError(f"{path} already exists, and is not a file. Name another with -o.")
    if os.path.exists(output) and output.stat().st_size and not os.path.exists(results):
        raise SetupError(f"{output} already exists. Name another file with -o, or delete it.")
    return results


class Output:
    def __init__(
        self, path: Path, questions: Questions, choice: Choice, settings: Settings, notify: Notify, stack: ExitStack
    ) -> None:
        """It is locked for as long as `stack` is open. Raises SetupError."""
        self.path, self.questions = path, questions
        self._choice, self._settings, self._notify = choice, settings, notify
        self.table: TableFile | None = None
        self._began, self._fetched = now_text(), set[tuple[str, str]]()
        try:
            self._open(results_path(path, questions), stack)
        except OSError as error:
            raise SetupError(f"Cannot write {path}: {error.strerror}. Name another file with -o.") from None

    def finish(self) -> None:
        """Puts the results in order, and brings the table up to date."""
        with suppress(PermissionError):  # open in another program; its last line for a row still counts
            self.results.rewrite(self.questions.rows)
        if self.table:
            self.table.update()

    def amendment(self, job: Job) -> Amendment | None:
        """None for a job that is a whole run."""
        if not job.is_amendment:
            return None
        return amendment_of(next(self.results.read([job.row])), job.fields, job.refresh, self._settings.log_dir)

    def place(self, job: Job) -> BatchPlace:
        path = log_name(Path(os.path.realpath(self.path.parent), self.path.name))
        return BatchPlace(path=path, size=len(self.questions.rows), key=job.row.key, is_again=job.is_again)

    def began(self, row: Row, log: Path | str, review: Review | None) -> None:
        noted = review and review.model_dump(mode="json")
        self.ledger.note(
            key=row.key, log=str(log), after=self.results.revision(row.key), review=noted, is_again=not review
        )

    def record(self, row: Row, done: Done) -> RowResult:
        """Stores what some work adds to a row. Gives the row's new result; or the run's own, if it added nothing."""
        earlier, new = next(self.results.read([row]), None), None
        asked = [spec.name for spec in self.questions.fields]
        if result := done.result:
            self._fetched |= {(each.url, each.read_at) for each in result.citations if not each.unconfirmed}
            backing = backing_of(result, self.questions.fields, self._settings.log_dir, done.state, self._is_old)
            new = RowResult(**dict(result), row=row.number, input=row.cells, backing=backing)
        merged = new
        if earlier and done.review:
            merged = amended(earlier, done.review, new, asked)
        elif earlier and new:
            merged = redone(earlier, new, asked, keeps_found=row.number not in self._choice.redo)
        if merged:
            self.results.append(row, merged)
        return next(each for each in (merged, new, earlier) if each)

    def _is_old(self, cited: Citation) -> bool:
        """A copy that another row has just fetched is as good as the page."""
        return cited.unconfirmed and cited.read_at < self._began and (cited.url, cited.read_at) not in self._fetched

    def _open(self, results: Path, stack: ExitStack) -> None:
        real = Path(os.path.realpath(results))
        if not ledger_path(real).exists():
            Results(results)  # so that nothing is left beside a file that is refused
        results.parent.mkdir(parents=True, exist_ok=True)
        self.ledger = Ledger(real, stack)
        if not results.exists():
            self.ledger.clear()
        self.results = Results(results)
        adopt_old_rows(self.questions, self.results, self.ledger, self._settings.log_dir)
        keep_spellings(self.questions, self.results)
        self.rows = {row.key: row for row in self.questions.rows}
        self._match(real.parent)
        if self.path != results:
            skipped = [Row(0, entry.key, "", entry.cells) for entry in self.questions.skipped]
            hidden = {row.key: result for row, result in self._set_aside(skipped)}
            self.table = TableFile(self.path, self.questions, self.results, hidden, self.ledger, self._notify)

    def _match(self, folder: Path) -> None:
        lines, origin = self.results.lines, self.questions.origin
        is_trial = bool(origin) and self.ledger.origin == origin and len(lines) <= MAX_TRIAL_ROWS
        first, stored = self.questions.rows[0], next(self.results.everything(), None)
        is_same_folder = first.file and self.ledger.origin == origin and stored and stored.question == first.question
        if lines and not (is_trial or is_same_folder or any(entry.key in lines for entry in self.questions.entries)):
            raise SetupError(
                f"{self.results.path} holds the results of other questions, or of another --template or --field. "
                "Give the options that it was begun with, or name another file with -o."
            )
        self._check_job(folder, is_trial)
        if not first.file:
            self._follow_twins()
        if gone := [key for key in lines if key not in self.rows]:
            kept = unused_name(self.results.path, "earlier")
            with open(kept, "xb", opener=private_opener) as copy:
                copy.writelines(self.results.texts(gone))
            self.ledger.note(set_aside=kept.name)
            why = "are of files that have changed or gone" if first.file else "match no row now"
            self._notify(Notice(f"{len(gone):,} earlier results {why}, and are kept in {kept}."))
        self.results.rewrite(self.questions.rows)
        for row, result in self._set_aside([row for row in self.questions.rows if row.key not in self.results.lines]):
            self.results.append(row, result)  # it has returned to the input, as when a filter is taken off
        if self.ledger.origin != origin:
            self.ledger.note(input=origin)
        if self.ledger.size != len(self.rows):
            self.ledger.note(size=len(self.rows))

    def _follow_twins(self) -> None:
        """Rows that share a question trade keys when they trade places, and each must keep its own result."""
        names, counts = self.questions.table.names, Counter(row.question for row in self.questions.rows)
        keys = [key for key in self.results.lines if key not in self.rows or counts[self.rows[key].question] > 1]
        twins: dict[str, dict[str, list[str]]] = {}
        stored: dict[str, list[tuple[str, RowResult]]] = {}

        def texts(cells: dict[str, Any]) -> list[str]:
            return [composed(cell_text(cells.get(name))) for name in names]

        for key, result in zip(keys, self.results.everything(keys), strict=True):
            if result.question in counts:
                stored.setdefault(result.question, []).append((key, result))
        for row in (row for row in self.questions.rows if row.question in stored):
            twins.setdefault(row.question, {})[row.key] = texts(row.cells)
        for question, had in stored.items():
            for at, key in paired({at: texts(each.input) for at, (_, each) in enumerate(had)}, twins[question], names):
                if key != had[at][0]:
                    self.results.append(self.rows[key], had[at][1])

    def _set_aside(self, rows: list[Row]) -> Iterator[tuple[Row, RowResult]]:
        """The latest result that each of these had when it left the input, or was hidden there."""
        for name in reversed(self.ledger.set_aside):
            with suppress(SetupError):  # the file is the user's now
                if rows:
                    kept = Results(self.results.path.with_name(name))
                    yield from zip((row for row in rows if row.key in kept.lines), kept.read(rows), strict=True)
                    rows = [row for row in rows if row.key not in kept.lines]

    def _check_job(self, folder: Path, is_trial: bool) -> None:
        """Raises SetupError if the rows that are done were asked under other settings."""
        now, lines = _job_of(self._settings, folder), self.results.lines
        before = self.ledger.job or self._earlier_job(folder)
        settings, fields = _other_settings(before, now), _other_fields(before, now)
        is_done = any(not line.was_cut_off and key in self.rows for key, line in lines.items())
        is_another_job = (is_done or self.ledger.is_queued) and (settings or (fields and not is_trial))
        if is_another_job and not self._choice.new_settings:
            raise SetupError(
                f"{self.path} was begun under other settings: {'; '.join([*settings, *fields])}. "
                "Give the earlier settings, or name another file with -o. Or add --new-settings to keep the rows "
                "that are done and go on, with --redo all to research them again."
            )
        job = before | now | {"fields": before["fields"] | now["fields"]}
        if settings or fields:
            self.ledger.note(job=job, drops_runs=bool(settings))  # a half-done run would go on under the old ones
        elif not self.ledger.job or job["fields"] != before["fields"] or job.keys() != before.keys():
            self.ledger.note(job=job)

    def _earlier_job(self, folder: Path) -> dict[str, Any]:
        fields = _fields_of(self.results.fields)
        logs = [result.log for result in itertools.islice(self.results.everything(), 1)]
        logs += [begun.log for begun in self.ledger.logs.values()][:1]
        state = next(filter(None, (state_of(log, self._settings.log_dir) for log in logs)), None)
        return (_logged_job(state, folder, bool(self.ledger.queue)) if state else {}) | {"fields": fields}


def _job_of(settings: Settings, folder: Path) -> dict[str, Any]:
    """The settings that make a batch the job that it is, as JSON. Models, search backends and budgets may change.

    Paths start from the output's `folder`, so that both can be moved together.
    """
    job: dict[str, Any] = {key: _relative(getattr(settings, key), folder) for key in PATHS}
    job |= {key: sorted(set(getattr(settings, key))) for key in DOMAINS}
    job |= {
        "search": "the web too" if settings.docs and settings.search else "",
        "instructions": settings.instructions or "",
        "region": settings.region or "",
        "since": str(settings.since or ""),
        "since_days": (today() - settings.since).days if settings.since else None,
        "min_sources": settings.min_sources,
        "depth": "deep" if settings.depth == "deep" else "",
        "fields": _fields_of(settings.fields),
    }
    return {key: value for key, value in job.items() if not (settings.queue and key in OF_A_WORKER)}


def _logged_job(state: State, folder: Path, was_queued: bool) -> dict[str, Any]:
    """For a batch whose ledger does not say. A worker's log mixes its own restrictions with the batch's."""
    setup, started = state.config.setup, state.started
    job: dict[str, Any] = {"instructions": started.instructions, "depth": "deep" if started.is_deep else ""}
    job |= {key: "".join(setup.get(key, ())) for key in ("since", "region")} | {"min_sources": state.limits.min_sources}
    if job["since"]:
        job["since_days"] = (date.fromisoformat(started.today) - date.fromisoformat(job["since"])).days
    if not was_queued:
        job |= {key: _relative(setup.get(key, ()), folder) for key in PATHS}
        job |= {key: sorted(set(setup.get(key, ()))) for key in DOMAINS}
    return job


def _fields_of(specs: Iterable[FieldSpec]) -> dict[str, Any]:
    return {spec.name: spec.model_dump(mode="json") for spec in specs}


def _other_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """In words. `--since 7d` is another date each day, and the same setting."""
    keys = [key for key in now if key in before and key not in _NOT_COMPARED and before[key] != now[key]]
    if "since" in keys and now["since"] and before.get("since_days") == now["since_days"]:
        keys.remove("since")
    return [f"{flag(key)} was {_words(before[key])}, and is now {_words(now[key])}" for key in keys]


def _other_fields(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Those that have kept their names and changed their meaning."""
    return [
        f"--field was {_words(FieldSpec(**before['fields'][name]))}, and is now {_words(FieldSpec(**spec))}"
        for name, spec in now["fields"].items()
        if before["fields"].get(name, spec) != spec
    ]


def _relative(paths: Iterable[str | Path], folder: Path) -> list[str]:
    real, start = {Path(os.path.realpath(path)) for path in paths}, Path(os.path.realpath(folder))
    return sorted(os.path.relpath(path, start) if path.anchor == start.anchor else str(path) for path in real)


def _words(value: object) -> str:
    return repr(shorten(", ".join(value) if isinstance(value, list) else str(value), 100)) if value else "unset"
