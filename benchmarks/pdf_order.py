"""Our words and their order against pdftotext's, on three pages from the middle of each of Debian's PDFs.

python benchmarks/pdf_order.py FOLDER --half tuning       # or held-out; add --show for what was flagged

data/pdf_order.txt names the packages and the files. Fetch each package with `apt-get download`, unpack it with
`dpkg-deb -x PACKAGE.deb FOLDER`, and install poppler-utils. The pages and pdftotext's reading are kept in FOLDER/pages.
pdftotext errs too, so look at the page before you believe a flag. OCR is not used.
"""

import argparse
import gzip
import hashlib
import re
import subprocess
import unicodedata
from collections import Counter
from pathlib import Path

import pypdfium2

from research_agent.core.outcomes import CallFailed
from research_agent.documents.blocks import Document
from research_agent.documents.pdf import ocr
from research_agent.documents.pdf.reader import read_pdf

PAGES = 3
MIN_WORDS, PLAIN_SHARE = 8, 0.8  # of a sentence, and of its words that are neither code nor formula
EDGE_LINES = 3  # of a page, where its number stands
FIGURE = re.compile(r"\d+(?:[.,]\d+)+|\d\d+")


def digest(name):
    return hashlib.sha256(name.encode()).hexdigest()


def names(half):
    lines = (Path(__file__).parent / "data" / "pdf_order.txt").read_text().splitlines()
    return [name for name in lines if name[0] != "#" and ("tuning", "held-out")[int(digest(name), 16) % 2] == half]


def excerpt(folder, name):
    """The middle pages as a file of their own, and pdftotext's reading of them."""
    path = folder / "pages" / f"{Path(name).stem}-{digest(name)[:4]}.pdf"
    if not path.with_suffix(".txt").exists():
        path.parent.mkdir(exist_ok=True)
        whole = folder / name
        source = pypdfium2.PdfDocument(whole if whole.exists() else gzip.decompress(Path(f"{whole}.gz").read_bytes()))
        first, copy = max(0, (len(source) - PAGES) // 2), pypdfium2.PdfDocument.new()
        copy.import_pages(source, list(range(len(source)))[first : first + PAGES])
        copy.save(path)
        subprocess.run(["pdftotext", "-q", path], check=True)
    return path, path.with_suffix(".txt").read_text(errors="replace")


def words(text):
    """Without accents, hyphens and the short words that formulas are made of."""
    bare = re.sub(r"[\u0300-\u036f‐\xad^-]|\[note [^\]]+\]", "", unicodedata.normalize("NFKD", text))
    return re.findall(r"[^\W\d_]{3,}", bare.casefold())


def prose(text):
    for paragraph in re.split(r"\n\n|\f", text):
        for sentence in re.split(r"(?<=[.!?:])\s+", paragraph):
            parts = sentence.split()
            plain = sum(bool(re.fullmatch(r"[^\W\d_]{2,}[,.;]?|a", part)) for part in parts)
            is_whole = sentence[:1].isupper() and sentence.endswith(".")
            if is_whole and len(parts) >= MIN_WORDS and plain >= PLAIN_SHARE * len(parts):
                yield " ".join(parts)


def figures(text):
    """Those of two digits or more, but for the numbers of pages and lines, which we leave out on purpose."""
    counts = {int(number) for number in re.findall(r"(?m)^\f?(\d{1,5})(?: |$)", text)}
    for page in text.split("\f"):
        lines = list(filter(None, page.splitlines()))
        for at, line in enumerate(lines):
            for found in FIGURE.finditer(line):
                if found[0].isdecimal() and not EDGE_LINES <= at < len(lines) - EDGE_LINES:
                    continue
                if found.start() or not found[0].isdecimal() or not {int(found[0]) + by for by in (-1, 1)} & counts:
                    yield found[0]


def compare(document, theirs):
    """What differs, by its kind. A warning excuses what is lost, and never a wrong order."""
    ours = " ".join(f"{block.heading} {block.caption} {block.text}" for block in document.blocks)
    body = [block for block in document.blocks if not block.aside] + [block for block in document.blocks if block.aside]
    stream = "".join("".join(words(block.text)) for block in body)
    cells = [cell for block in body if block.kind == "row" for cell in block.exact or [block.text]]
    uncut = "|".join("".join(words(cell)) for cell in cells)
    unjoined = "".join("|" if block.kind == "row" else "".join(words(block.text)) for block in body)
    everything, is_warned = "".join(words(ours)), any(re.search("decoded|scan", each) for each in document.unread)
    found = {"order": [], "cells": [], "words": [], "figures": [], "signs": []}
    for sentence in prose(theirs):
        letters = "".join(words(sentence))
        if letters in unjoined or letters in uncut or "....." in sentence:  # dots lead to a page's number
            continue
        if letters in stream:
            found["cells"].append(sentence)
        elif all(word in everything for word in words(sentence)):
            found["order"].append(sentence)
        elif not is_warned:
            found["words"].append(sentence)
    if not is_warned:
        closed = ours + unicodedata.normalize("NFKC", re.sub(r"\^| ?\[note |[\]_]", "", ours))
        found["figures"] = [figure for figure in dict.fromkeys(figures(theirs)) if figure not in closed]
        found["signs"] = re.findall(r".{0,20}\ufffd.{0,20}", " ".join(block.text for block in body))
    return {kind: items for kind, items in found.items() if items}, is_warned


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=("tuning", "held-out"), required=True)
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    ocr.what_is_missing = lambda: "use OCR"
    totals = Counter()
    for name in names(args.half):
        path, theirs = excerpt(args.folder, name)
        try:
            document = read_pdf(path.read_bytes())
        except CallFailed as error:
            document = Document([], unread=[str(error)])
        found, is_warned = compare(document, theirs)
        totals.update(found.keys(), files=1, sentences=len(list(prose(theirs))), warned=int(is_warned))
        totals["flagged"] += bool(found.keys() - {"signs"})
        if found:
            print(path.name, {kind: len(items) for kind, items in found.items()}, flush=True)
        for kind, items in found.items() if args.show else ():
            print(f"    {kind}: {[item[:200] for item in items[: 10 if kind == 'figures' else 3]]}")
    print(dict(totals), f"flagged: {totals['flagged'] / totals['files']:.1%}")


if __name__ == "__main__":
    main()
