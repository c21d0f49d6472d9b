"""How often a search of files puts the labelled evidence first, by words alone and with meaning.

    python benchmarks/retrieval.py QUESTIONS.jsonl [--ranker]
    python benchmarks/retrieval.py --scale

Each line has "question", "file" (relative to QUESTIONS) and "support", of which any one text counts. A question is
searched for as it stands, in its own file. This counts evidence, not answers.

--scale prints the CPU time of a search of 200,000 passages of random words with random vectors, and of embedding.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import os
import random
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the parsers' processes

from research_agent.config.settings import cache_folder
from research_agent.core.text.words import squeeze
from research_agent.documents.parsers import Parsers
from research_agent.models.local.embedded import Ranker
from research_agent.models.local.weights import EMBEDDER, RANKER, obtain
from research_agent.retrieval.candidates import by_ranker, candidates
from research_agent.retrieval.embedder import embed
from research_agent.sources.files.docs import Docs
from research_agent.sources.files.finding import best_matches
from research_agent.sources.files.folder import Folder
from research_agent.sources.files.index import Index

CUTS, EDGE = (1, 3, 8), 60


def is_evidence(text, support):
    """A long paragraph is cut into several passages, and any of them counts."""
    own = squeeze(text)
    overlaps = (
        own[-EDGE:] in each or each[:EDGE] in own or each[-EDGE:] in own for each in filter(None, map(squeeze, support))
    )
    return len(own) > EDGE // 2 and any(overlaps)


async def place(docs, row, ranker):
    found = await docs.search(row["question"], row["question"])
    sources = [source.model_copy(update={"id": id_}) for id_, source in enumerate(found.sources, 1)]
    best = candidates(sources, {row["question"]: 1.0}) if sources else []
    best = await by_ranker(row["question"], best, (), ranker.rank) if ranker else best
    texts = filter(None, (each.passage.text for each in best))
    return next((at for at, text in enumerate(texts) if is_evidence(text, row["support"])), max(CUTS))


async def evidence(path, ranks, parsers, stack):
    rows = sorted(map(json.loads, path.read_bytes().splitlines()), key=lambda row: row["file"])
    ranker = Ranker(stack, obtain(RANKER, cache_folder(), print)) if ranks else None
    places = {"words": [], "words and meaning": []}
    for file, own in itertools.groupby(rows, lambda row: row["file"]):
        with contextlib.closing(Docs([Folder(path.parent / file)], None, parsers, lambda _: None)) as docs:
            own = list(own)
            places["words"] += [await place(docs, row, ranker) for row in own]
            docs.embedder = obtain(EMBEDDER, cache_folder(), print)
            docs.add_vectors()
            places["words and meaning"] += [await place(docs, row, ranker) for row in own]
    for name, found in places.items():
        print(
            f"{name}, of {len(rows)}:", ", ".join(f"{sum(at < cut for at in found)} in the best {cut}" for cut in CUTS)
        )


def cpu_ms(work, inputs):
    began = time.process_time()
    for each in inputs:
        work(each)
    return 1000 * (time.process_time() - began) / len(inputs)


def scale(folder, parsers, files=200, passages=1000):
    """Words are as unevenly frequent as in a language, but for its hundred commonest, which no query has."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(3, 9))) for _ in range(20_000)]
    odds = list(itertools.accumulate(1 / (100 + rank) for rank in range(len(words))))

    def text(count):
        return " ".join(chance.choices(words, cum_weights=odds, k=count))

    for number in range(files):
        (folder / f"{number}.txt").write_text("".join(f"{text(40)}.\n\n" for _ in range(passages)))
    index = Index(":memory:", [Folder(folder)], parsers, lambda _: None)
    index.refresh()
    for block, texts in index.vectors.awaited(files * passages).items():
        index.vectors.add(block, texts, chance.randbytes(384 * len(texts)))
    queries, weights = [f"What is the {text(6)}?" for _ in range(20)], obtain(EMBEDDER, cache_folder(), print)

    def both(query):
        best_matches(index, query, vector=embed(weights, [query]))

    print(f"{index.vectors.counts()[0]:,} passages, in CPU ms")
    print(f"words: {cpu_ms(lambda query: best_matches(index, query), queries):.0f}")
    print(f"words and meaning: {cpu_ms(both, queries[:1]):.0f} at first, then {cpu_ms(both, queries):.0f}")
    print(f"embedding a passage: {cpu_ms(lambda texts: embed(weights, texts), [[text(40)] * 8] * 5) / 8:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("questions", type=Path, nargs="?")
    choice.add_argument("--scale", action="store_true")
    parser.add_argument("--ranker", action="store_true")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        parsers = stack.enter_context(contextlib.closing(Parsers()))
        if args.scale:
            scale(Path(stack.enter_context(tempfile.TemporaryDirectory())), parsers)
        else:
            asyncio.run(evidence(args.questions.resolve(), args.ranker, parsers, stack))


if __name__ == "__main__":
    main()
