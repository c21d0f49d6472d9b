"""A batch of a folder of contracts, with a field for each kind of clause.

    python benchmarks/contracts.py FOLDER
    python benchmarks/contracts.py FOLDER --limit 10 -o OUT.jsonl --model NAME [settings]

FOLDER holds files/, types.json (the question for each kind of clause) and labels.jsonl. Each line has "file" and
"clauses": for each kind, a list of the labelled passages, each with its "text". An empty list means that it is absent.

With no flags, a scripted model cites each labelled passage that it is shown. That counts evidence and tokens, not
answers. A passage is reached if 90% of its runs of three words are shown. Any flags go to `research-agent batch`, and
that model's values are then scored against the labels.
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from research_agent import Reply, research_batch
from research_agent.core.text.words import estimate_tokens


def runs_of_words(text):
    words = re.findall(r"\w+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def share(text, within):
    runs = runs_of_words(text)
    return len(runs & within) / max(len(runs), 1)


def name_of(kind):
    return re.sub(r"\W+", "_", kind.lower())


class Oracle:
    def __init__(self, labels):
        self.labels, self.tokens = labels, 0

    async def complete(self, request):
        self.tokens += sum(estimate_tokens(message["content"]) for message in request.messages)
        if statements := re.findall(r"(?ms)^Statement (\d+):.*?Sentences: ([\d., ]+)\.", request.prompt):
            checks = [{"statement": int(n), "verdict": "supported", "cites": ids} for n, ids in statements]
            return Reply(json.dumps({"checks": checks}))
        clauses = next(row["clauses"] for name, row in self.labels.items() if name in request.prompt)
        lines, fields = re.findall(r"(?m)^\[(\d+\.\d+)\] (.{40,})", request.prompt), []
        for kind, passages in clauses.items():
            labelled = runs_of_words(" ".join(each["text"] for each in passages))
            if cited := [(cite, line) for cite, line in lines if share(line, labelled) > 0.5]:
                is_bool = f"- {name_of(kind)} (yes" in request.prompt
                value, cites = "yes" if is_bool else cited[0][1], [cite for cite, _ in cited]
                fields.append({"name": name_of(kind), "value": value, "cites": cites})
        return Reply(json.dumps({"can_reply": bool(fields), "fields": fields}))


async def evidence(files, fields, labels):
    oracle, reached, whole, requests = Oracle(labels), [], 0, 0
    with tempfile.TemporaryDirectory() as logs:
        async for row in research_batch(files, fields=fields, model=oracle, log_dir=logs, no_cache=True):
            log = map(json.loads, Path(row.log).read_bytes().splitlines())
            prompts = [each["prompt"] for each in log if each["type"] == "model_request" and each["role"] == "verify"]
            shown = runs_of_words(re.sub(r"(?m)^\[\d+\.\d+\] ", "", "\n".join(prompts)))
            for kind, passages in labels[row.input["file"]]["clauses"].items():
                for passage in passages:
                    reached.append(share(passage["text"], shown) >= 0.9)
                    if not reached[-1]:
                        print(f"Not reached: {row.input['file']}, {kind}: {passage['text'][:200]!r}")
            whole, requests = whole + row.coverage.complete, requests + row.usage.model_requests
    own = sum(estimate_tokens((files / name).read_text("utf-8")) for name in labels)
    print(f"{sum(reached)} of {len(reached)} labelled passages reached the verifier. {whole} of {len(labels)} files")
    print(
        f"were read whole, in {requests} requests of {oracle.tokens:,} tokens: {oracle.tokens / own:.2f} of their own."
    )


def score(output, labels):
    present, claimed, missed, wrong, tokens = 0, 0, 0, 0, 0
    for row in (rows := [json.loads(line) for line in output.read_bytes().splitlines()]):
        tokens += row["usage"]["input_tokens"]
        for kind, passages in labels[row["input"]["file"]]["clauses"].items():
            field = row["fields"][name_of(kind)]
            is_present, is_claimed = bool(passages), bool(field["value"])
            present, claimed = present + is_present, claimed + is_claimed
            if is_present != is_claimed:
                missed, wrong = missed + is_present, wrong + is_claimed
                texts = [each["text"] for each in passages] or [each["quote"] for each in field["citations"]]
                print(f"{'Missed' if is_present else 'Claimed'}: row {row['row']}, {kind}, {field['value']}: {texts}")
    print(f"{len(rows)} contracts: {missed} of {present} clauses missed, and {wrong} of {claimed} claimed wrongly.")
    print(f"{tokens:,} input tokens.")


def main(folder, flags):
    rows = map(json.loads, (folder / "labels.jsonl").read_bytes().splitlines())
    labels = {Path(row["file"]).name: row for row in rows}
    fields = [
        f"{name_of(kind)}:{'text' if question.startswith('Wh') else 'bool'}:{question}"
        for kind, question in json.loads((folder / "types.json").read_bytes()).items()
    ]
    if not flags:
        asyncio.run(evidence(folder / "files", fields, labels))
    elif "-o" not in flags[:-1] or not flags[flags.index("-o") + 1].endswith(".jsonl"):
        sys.exit("Name the results with -o OUT.jsonl.")
    else:
        command = [sys.executable, "-m", "research_agent", "batch", folder / "files"]
        done = subprocess.run([*command, *(f"--field={field}" for field in fields), *flags], check=False)
        if done.returncode not in (0, 3):
            sys.exit(done.returncode)
        score(Path(flags[flags.index("-o") + 1]), labels)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
