"""How many citations reach the right reference.

python benchmarks/citations.py papers [--show] FILE.pdf...      # real papers, whose own links give the truth
python benchmarks/citations.py styles [--show] STYLE.csl...     # a made-up paper, set by pandoc in each style

`papers` needs PDFs that were made with hyperref. The program does not use their inner links, so those are an
independent record of where each citation leads. A citation is a paragraph and a reference that it links to.
`styles` needs pandoc, and for `--to pdf` LibreOffice. benchmarks/README.md names the files that were measured.
"""

import argparse
import ctypes
import json
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

from research_agent.core.text.words import squeeze, unaccented
from research_agent.documents.citing.read import read_citing, with_links
from research_agent.documents.citing.references import Resolver
from research_agent.documents.citing.statements import marked_parts


def goal_of(pdf, destination):
    """Its page, and its point in thousandths of the page, as in a block's boxes."""
    has, point = [ctypes.c_int() for _ in range(3)], [ctypes.c_float() for _ in range(3)]
    raw.FPDFDest_GetLocationInPage(destination, *has, *point)
    return on_page(pdf, max(0, raw.FPDFDest_GetDestPageIndex(pdf, destination)), point[0].value, point[1].value)


def on_page(pdf, number, x, y):
    left, bottom, right, top = pdf[number].get_bbox()
    return number + 1, round(1000 * (x - left) / (right - left)), round(1000 * (top - y) / (top - bottom))


def linked_citations(pdf):
    """Where each citation stands, where its entry begins, and the numbers of a range that it ends."""
    entries, links, name = set(), [], ctypes.create_string_buffer(1000)
    for at in range(raw.FPDF_CountNamedDests(pdf)):
        destination = raw.FPDF_GetNamedDest(pdf, at, name, ctypes.c_long(len(name)))
        if destination and name.raw.startswith("cite.".encode("utf-16-le")):
            entries.add(goal_of(pdf, destination))
    for number, page in enumerate(pdf):
        position, link, rect, text = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF(), page.get_textpage()
        while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
            if (destination := raw.FPDFLink_GetDest(pdf, link)) and raw.FPDFLink_GetAnnotRect(link, rect):
                middle = (rect.top + rect.bottom) / 2
                label, before = (
                    text.get_text_bounded(rect.left - more, middle - 3.5, rect.right - 1, middle + 1)
                    for more in (-1, 25)
                )
                ends = re.search(r"(\d+)\]?[–-]\[?(\d+)$", before)
                inner = range(int(ends[1]) + 1, int(ends[2])) if ends and ends[2] == label.strip("[] ") else ()
                links.append(
                    (on_page(pdf, number, (rect.left + rect.right) / 2, middle), goal_of(pdf, destination), inner)
                )
                if re.fullmatch(r"\W?(?:1[89]|20)\d\d[a-z]?\W?", label) or re.search(
                    r"\d[a-z],[a-z]$", before
                ):  # a file may have lost the names
                    entries.add(links[-1][1])
    return [link for link in links if link[1] in entries]


def block_at(blocks, page, x, y):
    lines = ((box, number) for number, block in enumerate(blocks) for box in block.boxes if box[0] == page)
    return min((max(box[1] - x, x - box[3], 0) + abs(2 * y - box[2] - box[4]), number) for box, number in lines)[1]


def entry_at(blocks, page, x, y):
    """The block that begins with the next line under that point. If that line begins none, the point itself."""
    lines = [(box, number, at) for number, block in enumerate(blocks) for at, box in enumerate(block.boxes)]
    under = [each for each in lines if each[0][0] == page and each[0][4] > y + 8 and abs(each[0][1] - x) < 90]
    later = [each for each in lines if each[0][0] == page + 1 or (each[0][0] == page and each[0][1] > x + 200)]
    _, number, at = min(under, key=lambda each: each[0][4]) if under else later[0]
    return number if at == 0 else (page, x, y)


def score_paper(path, show):
    references = Resolver(
        [block for block in with_links(path.read_bytes(), "", path.name, "").blocks if not block.aside]
    )
    blocks, ours, truths, counts = references.blocks, defaultdict(set), defaultdict(set), Counter()
    for part in marked_parts(references):
        own = references.take_marks(blocks[part.place].text)[1]  # not those of its caption
        marks = [
            mark for each in part.sentences for mark in each.marks if mark in own and not is_footnote(mark, references)
        ]
        ours[part.place].update(each for mark in marks for each in references.cited(mark, part.place))
    for note in (entry for entry in references.entries if entry.is_note):
        ours[note.place].update(references.leads_to(note))
    listed = {entry.label or entry.key: entry.place for entry in references.entries if not entry.is_note}
    links = linked_citations(pypdfium2.PdfDocument(path))
    goals = {goal: entry_at(blocks, *goal) for _, goal, _ in links}
    for place, goal, inner in links:
        if (citing := block_at(blocks, *place)) not in goals.values():  # one entry may cite another
            truths[citing].update([goals[goal], *(listed.get(str(number), f"[{number}]") for number in inner)])
    for place in sorted({*truths, *ours}):
        reached = {each.place for each in ours[place] if not isinstance(each, str) and not each.is_note}
        faults = {
            "missed": truths[place] - reached,
            "wrong": reached - truths[place],
            "listed": [each for each in ours[place] if isinstance(each, str)],
        }
        counts.update(citations=len(truths[place]), **{name: len(found) for name, found in faults.items()})
        if show and any(faults.values()):
            print(f"  {blocks[place].kind}: {blocks[place].text}")
            for name, each in ((name, each) for name, found in faults.items() for each in found):
                print(f"    {name}: {blocks[each].text[:120] if isinstance(each, int) else each}")
    return counts


def is_footnote(mark, references):
    return mark.is_raised and any(entry.is_note and entry.label in mark.notes for entry in references.entries)


# The same first author often, and twice in one year; a particle, accents, a body, and many authors.
WORKS = {
    "towers": ("Holm, Ida", 2020, "Towers of the northern coast"),
    "piers": ("Holm, Ida", 2020, "Piers and their upkeep"),
    "tides": ("Holm, Ida", 2019, "Tides at Eskvale"),
    "lamps": ("Holm, Ida; Lund, Per", 2020, "Lamps that burn whale oil"),
    "keepers": ("Holm, Ida; Dahl, Eva; Berg, Tor; Foss, Nils", 2020, "Keepers in winter"),
    "dykes": ("van Dijk, Pieter", 2015, "Dykes under strain"),
    "ferries": ("Müller-Sørby, Jörg; García Márquez, Inés", 1998, "Ferries between islands"),
    "fees": ("Northern Harbour Authority", 2021, "Fees for mooring"),
    "wrecks": ("O’Brien, Tess; Lund, Per; Aas, Liv", 2003, "Wrecks near Ostrel"),
    "charts": ("Lund, Per", 2011, "Charts drawn by hand"),
}
CITING = [
    *(f"[@{name}]" for name in WORKS), "[@charts, p. 14]", "[@towers, pp. 3-5]", "[@tides; @towers]",
    "[@towers; @piers]", "[@lamps; @keepers; @dykes; @ferries]", "[see @wrecks, chap. 2]",
    "[@fees; @keepers]", "@dykes", "@keepers", "@lamps",
]  # fmt: skip


def as_csl(name, authors, year, title):
    people = [each.split(", ") for each in authors.split("; ")]
    names = [{"family": each[0], "given": each[1]} if each[1:] else {"literal": each[0]} for each in people]
    where = {"type": "article-journal", "container-title": "Harbour Review", "volume": "12", "page": "107-137"}
    if len(name) % 2:
        where = {"type": "book", "publisher": "Eskvale Press", "publisher-place": "Eskvale"}
    return {
        "id": name,
        "author": names,
        "issued": {"date-parts": [[year]]},
        "title": title,
        "DOI": f"10.1000/{name}",
        **where,
    }


def typeset(style, kind, folder):
    sentences = (
        f"Earlier work {cite} found that gauge{n} stood high." if cite[0] == "@" else f"The gauge{n} stood high {cite}."
        for n, cite in enumerate(CITING)
    )
    (folder / "in.md").write_text("\n\n".join(sentences) + "\n\n# References\n")
    (folder / "works.json").write_text(json.dumps([as_csl(name, *work) for name, work in WORKS.items()]))
    made = {"md": "markdown_strict+footnotes+superscript", "pdf": "docx"}.get(kind, kind)
    out = folder / f"out.{'docx' if kind == 'pdf' else kind}"
    flags = ["--citeproc", "--bibliography", folder / "works.json", "--csl", style, "--wrap", "none", "--quiet"]
    subprocess.run(["pandoc", folder / "in.md", *flags, "-t", made, "-o", out], check=True)
    if kind == "pdf":
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        subprocess.run(
            ["soffice", profile, "--convert-to", "pdf", "--outdir", folder, out], check=True, capture_output=True
        )
    return (folder / f"out.{kind}").read_bytes()


def works_in(text):
    """By its title, or in a style that prints none by its DOI. Failing both, it may be any work of its authors."""
    words = squeeze(unaccented(text))
    named = {name for name, work in WORKS.items() if squeeze(work[2])[:12] in words or f"101000{name}" in words}
    surnames = {
        name: [squeeze(unaccented(each.split(",")[0]))[-4:] for each in work[0].split(";")]
        for name, work in WORKS.items()
    }
    return named, {name for name, work in WORKS.items() if str(work[1]) in words and surnames[name][0] in words}


def score_style(data, kind, show):
    document, counts = read_citing(data, "", f"a.{kind}", f"file:///a.{kind}", f"file:///a.{kind}"), Counter()
    for number, cite in enumerate(CITING):
        own = [each for each in document.statements if re.search(rf"gauge{number}\b", each.text)]
        wanted, reached, wrong = set(re.findall(r"@(\w+)", cite)), set(), 0
        for reference in (document.references[at] for each in own for at in each.references):
            named, possible = works_in(reference.text)
            reached |= (named or possible) & wanted
            wrong += bool(named - wanted or (not named and possible and not possible & wanted))
        listed = [mark for each in own for mark in each.dangling]
        is_silent = bool(wanted - reached) and not listed and not any(each.references for each in own)
        counts.update(
            citations=len(wanted), missed=len(wanted - reached), wrong=wrong, listed=len(listed), silent=is_silent
        )
        if show and (wrong or wanted - reached):
            print(
                f"  {cite}",
                *(
                    (each.text, each.dangling, [document.references[at].text[:70] for at in each.references])
                    for each in own
                ),
            )
    return counts


def report(name, counts):
    right = counts["citations"] - counts["missed"]
    shares = (
        f"{right / max(1, counts['citations']):6.1%} right, {counts['wrong']} wrong, {counts['listed']} marks listed"
    )
    print(
        f"{name:55} {right:4} of {counts['citations']:4} {shares}",
        f"{counts['silent']} unseen" * bool(counts["silent"]),
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["papers", "styles"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--to", nargs="+", default=["md", "docx", "html"], choices=["md", "docx", "html", "pdf"])
    parser.add_argument("--show", action="store_true", help="print each fault")
    args, total = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in args.files:
            for kind in args.to if args.what == "styles" else [""]:
                counts = (
                    score_style(typeset(path, kind, Path(folder)), kind, args.show)
                    if kind
                    else score_paper(path, args.show)
                )
                report(f"{path.stem} {kind}", counts)
                total.update(counts)
    report("all", total)


if __name__ == "__main__":
    main()
