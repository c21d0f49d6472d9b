"""The CPU time of reading PDFs, and a sample of their table rows to compare with the pages.

python benchmarks/pdf_pages.py FILE...                    # milliseconds a page, beside PDFium's plain text
python benchmarks/pdf_pages.py --growth FILE              # the same pages, repeated up to 1,000
python benchmarks/pdf_pages.py --sample 100 --seed 1 FILE...

The measured files are FinanceBench's, which `prepare.py filings` puts in filings/pdf.
"""

import argparse
import gc
import io
import random
import re
import time
from pathlib import Path

import pypdfium2

from research_agent.documents.blocks import sentences
from research_agent.documents.pdf.reader import read_pdf


def measure(data):
    """Pages, then CPU seconds for plain text and for sentences by layout."""
    began = time.process_time()
    with pypdfium2.PdfDocument(data) as pdf:
        pages = len([page.get_textpage().get_text_range() for page in pdf])
    between = time.process_time()
    sentences(read_pdf(data).blocks)
    return pages, between - began, time.process_time() - between


def report(name, pages, plain, laid_out):
    each = f"{1000 * laid_out / pages:5.1f} ms a page, {laid_out / plain:4.1f} times plain text"
    print(f"{name:45} {pages:5} pages {each}", flush=True)


def repeated(path, pages):
    source, copy, out = pypdfium2.PdfDocument(path), pypdfium2.PdfDocument.new(), io.BytesIO()
    copy.import_pages(source, [at % min(len(source), 50) for at in range(pages)])
    copy.save(out)
    return out.getvalue()


def sample(paths, count, seed):
    """Rows that hold a figure, each as likely as any other."""
    blocks = [(path, block) for path in paths for block in read_pdf(path.read_bytes()).blocks]
    rows = [(path, block) for path, block in blocks if block.kind == "row" and re.search(r"[;:] \W*\d", block.text)]
    return random.Random(seed).sample(rows, min(count, len(rows)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    gc.set_threshold(50_000)  # as in a parser's process
    if args.sample:
        for path, row in sample(args.files, args.sample, args.seed):
            print(f"{path.name} {row.boxes[0]}: {row.caption} — {row.text}")
    elif args.growth:
        for pages in (100, 1000):
            report(args.files[0].name, *measure(repeated(args.files[0], pages)))
    else:
        results = []
        for path in args.files:
            results.append(measure(path.read_bytes()))
            report(path.name, *results[-1])
        report("all", *map(sum, zip(*results, strict=True)))


if __name__ == "__main__":
    main()
