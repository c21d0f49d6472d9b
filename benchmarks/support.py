"""Runs labelled claims through the rules, then through the embedded model as the judge of support.

    python benchmarks/support.py --subtle PAGES.jsonl.gz
    python benchmarks/support.py CLAIMS.jsonl [--rules-only]

With --subtle, the claims are the model-labelled ones in data/, and each page has "id", "title" and "paragraphs".
Otherwise each line has "claim", "source" (its text) and "supported". Tuning used the first half of such a file, so the
judge gets the second. Those claims cite nothing, so each is given the sentences that `check` would choose.
`prepare.py` builds both kinds of file: its sets are wikipedia, wice and factcheck.
"""

import argparse
import asyncio
import contextlib
import gzip
import json
import sys
from collections import Counter
from pathlib import Path

from research_agent.config.providers import DEFAULT_MODEL
from research_agent.config.settings import Settings
from research_agent.core.proposals import Statement
from research_agent.core.sources import Claim, Sentence, Source
from research_agent.core.text.words import keywords
from research_agent.documents.blocks import Block, sentences
from research_agent.grounding.claims import claim_problem
from research_agent.models.configured import open_model
from research_agent.researching.check.passages import Finder
from research_agent.researching.run.model_requests import until_usable
from research_agent.researching.strategies.small.judge import judge

QUOTED_TOKENS = 220


def lines(path):
    return map(json.loads, Path(path).read_text("utf-8").splitlines())


def subtle(pages_path):
    with gzip.open(pages_path) as file:
        pages = {page["id"]: page for page in map(json.loads, file)}
    for case in lines(Path(__file__).with_name("data") / "entailment-held-out.jsonl"):
        if not (page := pages.get(case["page"])):
            sys.exit(f"{pages_path} lacks the page {case['page']}. Build it from all that benchmarks/README.md lists.")
        texts = [page["paragraphs"][case["paragraph"]][case["start"] : case["end"]], *page["paragraphs"]]
        source = Source(id=1, origin="", title=page["title"], sentences=[Sentence(text) for text in texts])
        yield case["kind"] == "right", Claim(text=case["claim"], cites=("1.1",)), source


def covering(claim, source):
    return tuple(Finder(source).closest(claim, QUOTED_TOKENS))


def five_most_alike(claim, source):
    shared = [len({*keywords(claim)} & {*keywords(sentence.text)}) for sentence in source.sentences]
    return tuple(map(source.cite, sorted(sorted(range(len(shared)), key=lambda at: -shared[at])[:5])))


def labelled(path, choose):
    for case in lines(path):
        source = Source(id=1, origin="", sentences=sentences([Block(line) for line in case["source"].splitlines()]))
        yield case["supported"], Claim(text=case["claim"], cites=choose(case["claim"], source)), source


def passes_the_rules(claim, source):
    return not claim_problem(claim, "What is known?", {1: source}, claim.cites)


def report(name, outcomes):
    count = Counter(outcomes)
    true, false = (count[label, True] + count[label, False] for label in (True, False))
    balanced = (count[True, True] / true + count[False, False] / false) / 2
    print(f"{name}: {count[True, True]} of {true} true claims pass,", end=" ")
    print(f"{count[False, False]} of {false} false ones are caught; balanced accuracy {balanced:.1%}", flush=True)


async def judged(cases):
    with contextlib.ExitStack() as stack:
        model = open_model(DEFAULT_MODEL, Settings(), lambda _: None, stack)

        async def attempt(request):
            return await model.complete(request, None), None

        async def ask(request, parse):
            return await until_usable(model, request, attempt, parse, lambda: 600)

        async def passes(claim, source):
            [check] = await judge([Statement.of(claim)], {1: source}, (), ask)
            return check.verdict == "supported"

        return [(label, passes_the_rules(*case) and await passes(*case)) for label, *case in cases]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--subtle", action="store_true")
    parser.add_argument("--rules-only", action="store_true")
    args = parser.parse_args()
    cases = list(subtle(args.file) if args.subtle else labelled(args.file, covering))
    report("Rules alone", ((label, passes_the_rules(*case)) for label, *case in cases))
    if not args.subtle:
        alike = ((label, passes_the_rules(*case)) for label, *case in labelled(args.file, five_most_alike))
        report("Rules alone, on the five sentences with most words in common", alike)
    if not args.rules_only:
        report("Rules and judge", asyncio.run(judged(cases if args.subtle else cases[len(cases) // 2 :])))


if __name__ == "__main__":
    main()
