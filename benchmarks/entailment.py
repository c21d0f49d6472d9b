"""Runs model-labelled claims through the host's check, then through the embedded model's check of entailment.

    python benchmarks/entailment.py PAGES.jsonl.gz [held-out | development]

Each page has "id", "title" and "paragraphs". A claim names its quote by its place in one of them.
"""

import asyncio
import contextlib
import gzip
import json
import sys
from collections import Counter
from pathlib import Path

from research_agent.config.settings import Settings
from research_agent.core.profiles import DEFAULT_MODEL
from research_agent.core.sources import Claim, Sentence, Source
from research_agent.grounding.claims import claim_problem
from research_agent.models.configured import open_model
from research_agent.run.model_requests import until_usable
from research_agent.strategies.small.entail import entail


async def main(pages_path: str, name: str = "held-out") -> None:
    with gzip.open(pages_path) as file:
        pages = {page["id"]: page for page in map(json.loads, file)}
    cases = (Path(__file__).with_name("data") / f"entailment-{name}.jsonl").read_text("utf-8").splitlines()
    total, by_host, by_both = Counter(), Counter(), Counter()
    with contextlib.ExitStack() as stack:
        model = open_model(DEFAULT_MODEL, Settings(), lambda _: None, stack)

        async def attempt(request):
            return await model.complete(request, None), None

        async def ask(request, parse):
            return await until_usable(model, request, attempt, parse, lambda: 600)

        for case in map(json.loads, cases):
            page, claim = pages[case["page"]], Claim(text=case["claim"], cites=("1.1",))
            texts = [page["paragraphs"][case["paragraph"]][case["start"] : case["end"]], *page["paragraphs"]]
            sources = {1: Source(id=1, origin="", title=page["title"], sentences=[Sentence(text=t) for t in texts])}
            problem = claim_problem(claim, "What is known?", sources, claim.cites)
            is_rejected = bool(problem or await entail([claim], sources, ask))
            for kind in {case["kind"], "right" if case["kind"] == "right" else "all wrong"}:
                total[kind] += 1
                by_host[kind] += bool(problem)
                by_both[kind] += is_rejected
            if is_rejected == (case["kind"] == "right") and name != "held-out":
                print(f"{case['kind']}: {claim.text}\n    {texts[0]}\n    {problem or ''}", flush=True)
    for kind, count in sorted(total.items()):
        print(f"{kind}: of {count}, the host rejects {by_host[kind]}, and with entailment {by_both[kind]}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
