"""Measures the evidence that the host delivers, and what that costs, on the held-out half of each question set.

    python benchmarks/host.py DATA

`corpus.py` describes DATA. The model is a script that answers exactly when every supporting sentence is in its prompt,
and otherwise asks for the page that has it. So this says nothing about any model's accuracy. Each set is one batch with
no cache; its CPU is that of the whole process tree, start-up included. Linux only.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from corpus import Row, Web, held_out, question_sets, web_flags, write_rows
from peer_job.meter import measure
from servers import Asked, ScriptedModel, browse, calls, search, verdict

from research_agent.core.text.words import estimate_tokens, squeeze


def oracle(web: Web, rows: list[Row], asked: Asked) -> Row:
    row = max(
        (row for row in rows if squeeze(row["question"]) in squeeze(asked.prompt)), key=lambda r: len(r["question"])
    )
    titles = {support["page"]: web.pages[support["page"]]["title"] for support in row["support"]}
    if asked.role == "verify":
        cites = [(support, asked.ids(support["text"])) for support in row["support"]]
        lacking = [f"more on {titles[support['page']]}" for support, ids in cites if not ids]
        claims = [(support["text"], ids) for support, ids in cites if ids]
        return verdict("" if lacking else row["answers"][0], *claims, missing=dict.fromkeys(lacking))
    if web.url not in asked.prompt:
        return calls(*(search(row[key]) for key in ("question", "english") if key in row))
    wanted = [id_ for id_, title in titles.items() if f"more on {title}" in asked.prompt] or titles
    return calls(
        *(browse(url) if (url := web.page_url(id_)) in asked.prompt else search(titles[id_]) for id_ in wanted)
    )


def run(web: Web, name: str, rows: list[Row]) -> None:
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as temporary:
        folder, model.script = Path(temporary), lambda asked: oracle(web, rows, asked)
        command = [sys.executable, "-m", "research_agent", "batch", str(write_rows(folder / "in.jsonl", rows))]
        command += ["-o", "out.jsonl", "--no-cache", "--model=scripted", f"--base-url={model.url}", *web_flags(web.url)]
        cost = measure(command, folder, {"PATH": os.environ["PATH"], "HOME": temporary})
        results = [json.loads(line) for line in (folder / "out.jsonl").read_bytes().splitlines()]
    requests = [*model.asked, *model.judged]
    tokens = sum(estimate_tokens(message["content"]) for asked in requests for message in asked.body["messages"])
    delivered, count = fmean(result["status"] == "answered" for result in results), len(rows)
    figures = f"{len(requests) / count:.2f} | {tokens / count:,.0f} | {1000 * cost.cpu / count:.0f} ms"
    print(f"| {name} | {count} | {delivered:.0%} | {figures} |", flush=True)


def main(data: str) -> None:
    print("| Set | Questions | Evidence delivered | Requests | Prompt tokens | CPU per question |\n|" + "---|" * 6)
    with Web(Path(data)) as web:
        for name, rows in question_sets(Path(data)).items():
            if rows[0]["support"]:
                run(web, name, held_out(rows))


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
