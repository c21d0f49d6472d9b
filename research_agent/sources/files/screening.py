"""Files that are read only when the user names them: those that hold credentials, and this program's own output.

A manual about credentials shows examples, and must still be read.
"""

import contextlib
import csv
import io
import itertools
import re
import zipfile
import zlib

from research_agent.core.text.words import STOPWORDS
from research_agent.documents.formats import CODE
from research_agent.output.render.export import MARKDOWN_MARK, word_mark
from research_agent.output.render.wording import WORDING

NOTE_CHARS = 2000  # in a text no longer than this, a password is what the text is for
MIN_PROSE_SHARE = 0.2  # of grammar words
_KEY_FILE = re.compile(
    r".*\.(?:key|p8|p12|pfx|jks|keystore|keytab|kdbx?|ppk|1pux|1pif|env|htpasswd|tfstate)|id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?"
    r"|_?netrc|htpasswd|shadow|pgpass(?:\.conf)?|kubeconfig"
)
_SETTINGS = ("json", "yaml", "yml", "toml", "ini", "cfg", "conf", "properties", "xml", "config", "tfvars")
_NAMED = re.compile(
    r"(?:^| )(?:passwords?|passwd|credentials|creds|logins|secrets?|tokens?|(?:api|access|secret|private) ?keys?"
    r"|(?:recovery|backup) codes|passw[oö]rter|contraseñas|mots de passe)$|(?:密码|密碼|パスワード)$"
)
_QUALIFIERS = re.compile(
    r"\b(?:my|our|all|old|new|copy|list|export|saved|team|work|admin|root|wifi|db|database|server|prod|production|staging"
    r"|client|auth|oauth|api|access|refresh|bot|aws|gcp|azure|google|github|gitlab|slack|chrome|firefox)\b|账号|帐号|我的"
)
_PRIVATE_KEY = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: .*\n)*[A-Za-z0-9+/]{16}|PuTTY-User-Key-File-\d: "
)
# By their issuers' prefixes. A pattern that opens with plain letters is sought many times faster.
_TOKENS = [
    re.compile(rf"{prefix}(?<![\w-]{prefix}){rest}")
    for prefix, rest in {
        "AKIA": r"[A-Z0-9]{16}\b", "AIza": r"[\w-]{35}", "gh": r"[pousr]_\w{30,}", "github_pat_": r"\w{30,}",
        "glpat-": r"[\w-]{20,}", "xox": r"[abprs]-[\w-]{20,}", "AGE-SECRET-KEY-": r"\w{50,}",
        "sk": r"(?:-|_live_)(?=[\w-]{0,200}[A-Za-z0-9]{20})[\w-]+",
        "hf_": r"[A-Za-z0-9]{30,}", "npm_": r"[A-Za-z0-9]{36}", "pypi-": r"AgE[\w-]{50,}",
    }.items()
]  # fmt: skip
_LABELS = (
    "password", "passwd", "passphrase", "passwort", "contraseña", "mot de passe", "密码", "密碼", "口令", "パスワード",
    "pwd", "secret", "token", "key",
)  # fmt: skip
_KEY_KINDS = re.compile(r"(?:api|access|secret|private|account)[ _-]?$")
_VALUE = re.compile(r"""["'*`]*[ \t]*(?:[:=：>是]|(?<= )is:? )[ \t"'*`]*([!#-&(-;=?-_a-~]{4,200})""")
_LOGIN = re.compile(r"://[^\s:/@]{1,64}:([^\s/@]{4,200})@|\nmachine \S+\s+login \S+\s+password (\S+)")
_PLACEHOLDER = re.compile(
    r"example|sample|your|changeme|change.me|placeholder|redacted|hunter2|x{4}|\*{3}|\.\.\.|^[$%{\[(/~&]|\w[(\[]|://"
    r"|^(?:my|the|new|old)?[_-]?(?:pass(?:word|wd)?|s[e3]cr[e3]t|token|true|false|null|none|string|required|optional)\W*$",
    re.IGNORECASE,
)
_AN_EXAMPLE = re.compile(r"example|e\.g\.|such as|for instance|例如|示例")
_SECRET_COLUMN = re.compile(
    r"(?:\w+[ _])?(?:password|passwort|pwd)|secret(?: access key)?|(?:api|access)[ _]?(?:key|token)|密码|密碼"
)
_OWNER_COLUMN = re.compile(r"user|login|account|e-?mail|url|site|service|name|title|host|key id|账号|用户|benutzer")
# In code, `password = ask()` is no secret, and a quoted value is one.
_ASSIGNED = re.compile(
    r"""(?i)(?:pass(?:word|wd)?|secret|(?:api|secret)_?key)["']?\]? *(?:[:,]|:?=>?|<-) *["']([^\s"']+)"""
)
_GENERATED = re.compile(r"(?i)@generated|(?:auto-?|automatically )generated|generated (?:by|from)\b.*do not edit")
MAX_CODE_LINE_CHARS = 200  # on average; beyond it, the code is minified or is data
HEAD_CHARS = 20_000
MAX_PARTS, PART_BYTES = 20, 2**20  # of a workbook
MIN_COLUMNS = 4
MIN_SHARE_OF_ROWS = 0.2  # a cell of several lines makes one row look like several
_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
_ROW_STAMP = re.compile(r"k[0-9a-f]{20}-[0-9a-f]{8}")
_COLUMNS = frozenset("status answer sources missing run_id answer_quote answer_support row_stamp".split())
_BESIDE_A_FIELD = re.compile(r"\w+_(?:quote|support)")  # people have columns such as order_status of their own
# Beside a run id, any such cell shows a batch. "failed" does not: anyone may say it, and such a row has no answer.
_BESIDE_A_RUN = frozenset("answer answered degraded direct found edited one_site several_sites".split())


def holds_credentials(name: str, text: str) -> bool:
    if _name_says_so(name.lower(), text) or _PRIVATE_KEY.search(text) or _is_table_of_logins(text):
        return True
    if any(not _PLACEHOLDER.search(token) for pattern in _TOKENS for token in pattern.findall(text)):
        return True
    if name.lower().endswith(tuple(CODE)) and any(map(_looks_chosen, _ASSIGNED.findall(text))):
        return True
    is_settings, is_note = name.lower().endswith(tuple(f".{kind}" for kind in _SETTINGS)), len(text) <= NOTE_CHARS
    return any(
        _looks_random(value) or ((is_settings or is_note) and _looks_chosen(value)) or (is_settings and is_password)
        for value, is_password in _labelled_values(text)
    )


def is_generated(code: str) -> bool:
    return bool(_GENERATED.search(code[:500])) or len(code) > MAX_CODE_LINE_CHARS * (code.count("\n") + 5)


def _name_says_so(name: str, text: str) -> bool:
    stem, _, suffix = name.rpartition(".") if "." in name else (name, "", "")
    words = " ".join(re.findall(r"[^\W\d_]+", stem))
    bare = " ".join(_QUALIFIERS.sub("", re.sub(r"(api|access) key", r"\1key", words)).split())
    if _KEY_FILE.fullmatch(name) or (_NAMED.fullmatch(bare) and suffix in ("", "txt", "csv", "tsv", *_SETTINGS)):
        return True
    if not _NAMED.search(bare) or (bare.endswith(("token", "tokens")) and " " in bare):  # design tokens
        return False
    # "passwords.md" may be a list of them or a page about them.
    said = re.findall(r"[a-z]+", text[:100_000].lower())
    is_prose = sum(word in STOPWORDS for word in said) >= MIN_PROSE_SHARE * len(said)
    may_be_a_list = not is_prose and (len(text) <= NOTE_CHARS or suffix in ("csv", "tsv"))
    return may_be_a_list and any(map(_looks_chosen, text.split()))


def _is_table_of_logins(text: str) -> bool:
    """As a password manager exports it."""
    lines = [line[:2000] for line in text[:20_000].lower().splitlines() if line.strip(" |-:")]
    for header, row in itertools.pairwise(lines):
        if header is lines[0] or header.startswith("|"):
            separator = max(",;\t|", key=header.count)
            names, cells = (
                [cell.strip() for cell in next(csv.reader([line], delimiter=separator))] for line in (header, row)
            )
            secrets = [cell for column, cell in zip(names, cells, strict=False) if _SECRET_COLUMN.fullmatch(column)]
            is_filled = header is lines[0] or any(_looks_chosen(cell) for cell in secrets)
            if secrets and is_filled and any(_OWNER_COLUMN.search(column) and len(column) < 30 for column in names):
                return True
    return False


def _labelled_values(text: str) -> list[tuple[str, bool]]:
    """What follows "password:" and its like, and whether that label can mean nothing else."""
    lowered = text.replace("İ", "I").lower()  # the one letter that would grow, and shift the places
    found = [(match.start(), match[1] or match[2], True) for match in _LOGIN.finditer(f"\n{text}")]
    for label in _LABELS:
        for match in re.finditer(label, lowered):
            value = _VALUE.match(text, match.end())
            if value and (label != "key" or _KEY_KINDS.search(lowered, max(0, match.start() - 8), match.start())):
                found.append((match.start(), value[1].rstrip(".,;"), label not in ("token", "secret", "pwd")))
    return [
        (value, is_password and not text.startswith(" ", text.find(value, at) + len(value)))
        for at, value, is_password in found
        if not _PLACEHOLDER.search(value) and not _AN_EXAMPLE.search(lowered, max(0, at - 80), at)
    ]


def _looks_chosen(value: str) -> bool:
    """As a password does, and no word."""
    is_odd = re.search(r"\d|[!#$%&*@^+]\w", value) or value.count("-") >= 3
    return len(value) >= 6 and bool(is_odd) and not _PLACEHOLDER.search(value)


def _looks_random(value: str) -> bool:
    return len(value) >= 10 and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3


def _in_any_language(key: str) -> str:
    return "(?:" + "|".join(re.escape(words[key]) for words in WORDING.values()) + ")"


_PRINTED = re.compile(
    rf"\n(?:{re.escape(MARKDOWN_MARK)}\n"
    rf"|\*{_in_any_language('unsourced')}\*\n"
    rf"|\*\*{_in_any_language('incomplete')}\*\* "
    rf"|(?:\*\*|## ){_in_any_language('sources')}(?:\*\*)?\n\n"
    rf"(?:.*<(?:https?|file):.*|tool:.*|{_in_any_language('calculation')}.*)\n> \[1\]"
    r"|\*The run has not finished\.\*\n"
    rf"|\*\*[\d,]+ statements?: .*\n(?:(?!\*\*).*\n)*?run_id: {_RUN_ID.pattern}\n"
    rf"| *\d+\.\d s  Run {_RUN_ID.pattern}, started "
    rf"|{word_mark(_RUN_ID.pattern)}\n"
    r"|===== Request \d+: "
    r"|In brackets: Wilson 95% intervals\.\n)"
)
_CODE_BLOCK = re.compile(r"\n(`{3,}|~{3,}).*?\n\1(?=\n)", re.DOTALL)
_MARKED_PAGE = re.compile(r'<meta\s+name="generator"\s+content="research-agent"')
# Versions 0.1.0 and 0.2.0 wrote no mark, and began every page in the same way.
_UNMARKED_PAGE = re.compile(
    r"""style-src 'unsafe-inline'">\n<title>.*</title>\n<style>\n:root \{ color-scheme: light dark \}\n"""
    r"body \{ font: 17px/1\.55 system-ui"
)
_JSON_RUN_ID = re.compile(rf'"run_id": ?"{_RUN_ID.pattern}"')
_JSON_KEY = re.compile(r'"(?:question|answer|stop_reason|seq|quotes)":')
_JSON_SCORE = re.compile(r'"right_among_attempted": ?\{')
_HOLDS_CELLS = re.compile(r"xl/(?:sharedStrings|worksheets/\w+)\.xml|content\.xml")  # of xlsx, or of ods
_BETWEEN_CELLS = re.compile(r"; |[,;\t|](?! )")  # in a workbook's extracted text, or in a CSV


def is_own_output(text: str) -> bool:
    text = text.replace("\r\n", "\n")
    head = text[:HEAD_CHARS].lstrip()
    if head.lower().startswith(("<!doctype", "<html")) and (_MARKED_PAGE.search(head) or _UNMARKED_PAGE.search(head)):
        return True
    if head.startswith(("{", "[")) and _is_own_json(text):
        return True
    text = _CODE_BLOCK.sub("", f"\n{text}\n")  # a manual may show a reply or a table as an example
    return bool(_PRINTED.search(text)) or _is_batch_table(text)


def is_own_workbook(data: bytes) -> bool:
    """By all its cells: the columns that tell are those that a user hides, and a reader leaves hidden ones out."""
    # What is wrong with a damaged file is for its reader to say.
    faults = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
    with contextlib.suppress(*faults), zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [each for each in archive.infolist() if _HOLDS_CELLS.fullmatch(each.filename)]
        for part in parts[:MAX_PARTS]:
            if part.compress_type == zipfile.ZIP_DEFLATED:  # others unpack without a bound
                markup = archive.open(part).read(PART_BYTES).decode(errors="replace")
                if _is_batch_table("\t".join(re.findall(r">([^<>\s]+)<", markup))):
                    return True
    return False


def _is_own_json(text: str) -> bool:
    """Anyone may note a run id, so it takes another of our keys."""
    return bool((_JSON_RUN_ID.search(text) and _JSON_KEY.search(text)) or _JSON_SCORE.search(text))


def _is_batch_table(text: str) -> bool:
    """Any column may have been moved, renamed or removed, so it goes by whole cells, wherever they stand."""
    if not re.search(r"-[0-9a-f]{8}", text):  # with no id, only a header can tell
        text = text[:HEAD_CHARS]
    rows, with_run_id, has_sign = 0, 0, False
    for line in text.split("\n"):
        if len(pieces := _BETWEEN_CELLS.split(line)) > 1:
            # A workbook's extracted text gives a cell as "name: value".
            cells = {cell.strip('"').replace("research_", "") for piece in pieces for cell in piece.split(": ")}
            names = cells & _COLUMNS | set(filter(_BESIDE_A_FIELD.fullmatch, cells))
            if len(names) >= MIN_COLUMNS or any(map(_ROW_STAMP.fullmatch, cells)):
                return True
            rows += 1
            with_run_id += any(map(_RUN_ID.fullmatch, cells))
            has_sign = has_sign or not cells.isdisjoint(_BESIDE_A_RUN)
    return with_run_id > 0 if has_sign else with_run_id >= max(2, MIN_SHARE_OF_ROWS * rows)
