"""How often the evidence for a question about company filings reaches the verifier, with the embedded model's queries.

    python benchmarks/filings.py FOLDER

FOLDER holds pdf/ and questions.jsonl, which `prepare.py filings` builds from FinanceBench's open sample. Each line has
"question", "evidence" (the labelled text), "page_text" (of its pages) and "numbers" (the figures that the answer needs,
in digits alone).

The question is searched for as it stands. A scripted verifier says that this is not enough, and the embedded model then
writes queries of its own. This counts evidence, not answers: it is reached if most of "numbers" are shown, or where
there are none, half of the words of "evidence". Short figures and words count only in lines of the labelled pages.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from research_agent import Agent, Reply
from research_agent.core.text.words import estimate_tokens, keywords


class NeverSatisfied:
    def __init__(self):
        self.prompts = []

    async def complete(self, request):
        self.prompts.append(request.prompt)
        return Reply(json.dumps({"can_reply": False, "missing": re.findall(r"(?m)^Question: (.*)", request.prompt)}))


def figures(text):
    return {figure.replace(",", "") for figure in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}


def words(text):
    return {word for word in keywords(text) if word.isalpha() and len(word) > 2} | figures(text)


def is_reached(row, prompts):
    lines, page = re.findall(r"(?m)^\[\d+\.\d+\] (.*)", "\n".join(prompts)), words(row["page_text"])
    shown = {word for line in map(words, lines) if len(line & page) >= 0.8 * len(line) for word in line}
    if needed := set(row["numbers"]):
        rare = {
            each for each in figures(" ".join(lines)) if not re.fullmatch(r"\d{1,3}|(19|20)\d\d", each.replace(".", ""))
        }
        return 2 * len(needed & (shown | rare)) > len(needed)
    needed = words(row["evidence"]) & page
    return 2 * len(needed & shown) >= len(needed)


def main(folder):
    rows = [json.loads(line) for line in (folder / "questions.jsonl").read_bytes().splitlines()]
    verifier, first, both, tokens = NeverSatisfied(), 0, 0, 0
    with (
        tempfile.TemporaryDirectory() as logs,
        Agent(docs=folder / "pdf", verifier_model=verifier, max_rounds=2, log_dir=logs) as agent,
    ):
        for row in rows:
            verifier.prompts = []
            log = map(json.loads, Path(agent.research(row["question"]).log).read_bytes().splitlines())
            queries = [call["args"] for line in log if line["type"] == "decision" for call in line.get("calls", ())]
            reached = is_reached(row, verifier.prompts[:1]), is_reached(row, verifier.prompts)
            first, both = first + reached[0], both + reached[1]
            tokens += sum(map(estimate_tokens, verifier.prompts))
            print(json.dumps({"reached": reached, "question": row["question"], "queries": queries}), flush=True)
    print(f"Of {len(rows)}: {first} in the first round, {both} in both; {tokens // len(rows):,} tokens of evidence")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
