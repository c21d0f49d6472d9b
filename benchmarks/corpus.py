"""A data folder's questions, and its pages as a web on loopback with a SearXNG-style search.

The folder has pages.jsonl.gz ("id", "title", "paragraphs") and questions/NAME.jsonl ("question", "answers", and
"support": the "page" and "text" of each sentence that an answer needs; "english" if the question has a translation).
`prepare.py wikipedia` builds it from SQuAD 2.0, CMRC 2018, XQuAD, HotpotQA and MuSiQue.
"""

import gzip
import json
import sqlite3
import sys
import threading
from html import escape
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import Response, Server, as_json, html

from research_agent.core.text.words import keywords, terms

Row = dict[str, Any]


def question_sets(folder: Path) -> dict[str, list[Row]]:
    paths = sorted(folder.glob("questions/*.jsonl")) or sys.exit(f"{folder} has no questions/*.jsonl")
    return {path.stem: [json.loads(line) for line in path.read_bytes().splitlines()] for path in paths}


def held_out(rows: list[Row]) -> list[Row]:
    """The first half of each set is for tuning."""
    return rows[len(rows) // 2 :]


def write_rows(path: Path, rows: list[Row]) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def web_flags(url: str) -> list[str]:
    return [f"--search=searxng={url}", f"--allow-private={urlsplit(url).netloc}"]


class Web(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        with gzip.open(folder / "pages.jsonl.gz") as file:
            self.pages = {page["id"]: page for page in map(json.loads, file)}
        self._index, self._turn = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
        self._index.execute("create virtual table page using fts5(id unindexed, title, body, tokenize='porter')")
        for id_, page in self.pages.items():
            title, body = (" ".join(terms(text)) for text in (page["title"], " ".join(page["paragraphs"])))
            self._index.execute("insert into page values (?, ?, ?)", (id_, title, body))

    def page_url(self, id_: str) -> str:
        return f"{self.url}/wiki/{id_}"

    def respond(self, handler: BaseHTTPRequestHandler) -> Response:
        parts = urlsplit(handler.path)
        if parts.path == "/search":
            return as_json({"results": self._search(parse_qs(parts.query)["q"][0])})
        if not (page := self.pages.get(parts.path.removeprefix("/wiki/"))):
            return Response("gone", 404)
        return Response(html(escape(page["title"]), *map(escape, page["paragraphs"])))

    def _search(self, query: str) -> list[Row]:
        words = " OR ".join(f'"{word}"' for word in keywords(query)) or '""'
        with self._turn:
            best = "select id from page where page match ? order by bm25(page, 0, 3, 1) limit 10"
            found = [self.pages[id_] for (id_,) in self._index.execute(best, (words,))]
        return [
            {"url": self.page_url(page["id"]), "title": page["title"], "content": page["paragraphs"][0][:160]}
            for page in found
        ]
