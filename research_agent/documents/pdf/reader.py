"""Opens a PDF, reads each page that can be read, and names those that cannot."""

import re
import threading
import time
from contextlib import closing

import pypdfium2

from research_agent.core.outcomes import CallFailed, Reason
from research_agent.core.text.words import shorten
from research_agent.documents.blocks import Block, Document
from research_agent.documents.pdf import ocr
from research_agent.documents.pdf.layout import lay_out
from research_agent.documents.pdf.pages import read_page
from research_agent.documents.pdf.rendered import hide_text
from research_agent.documents.pdf.shapes import Page, runs
from research_agent.documents.worker import seconds_left

MAX_PAGES = 3000
MAX_TITLE_CHARS = 200
MAX_NAMED_RANGES = 8
MAX_SECONDS = 600
TIME_SHARE = 0.65  # of the job's time; the layout and the sentences need the rest
MIN_RANGE = 3  # pages, that are named by their first and last
_PDFIUM = threading.Lock()  # not thread-safe, even across documents
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
# What programs write when the author gives no title.
_NO_TITLE = re.compile(
    r"^Microsoft \w+ - |\.(?:docx?|xlsx?|pptx?|pdf|odt|rtf|txt|html?|indd|qxd|dvi|tex|tiff?|jpe?g|png|exe|ps)$"
    r"|^[\W\d_]*$"
    r"|^\(?(?:untitled|unknown|unspecified|anonymous|no title|title|(?:new |scanned )?document|slide|scan|print"
    r"|layout|book|sheet|(?:powerpoint )?presentation)(?: document)?[\W\d_]*$|^\S*[_\\/]\S*$|^about:blank$",
    re.IGNORECASE,
)
_FOR_OCR = frozenset(("scan", "garbled", "picture"))
_FAULTS = {
    "scan": ("is a scan", "are scans"),
    "garbled": ("has a font whose letters cannot be decoded", "have fonts whose letters cannot be decoded"),
    "picture": ("has a picture whose text was not read", "have pictures whose text was not read"),
    "signs": ("has signs that cannot be decoded", "have signs that cannot be decoded"),
    "unclear": ("is a picture with no text that could be read", "are pictures with no text that could be read"),
    "late": ("could not be read in time", "could not be read in time"),
    "damaged": ("is damaged", "are damaged"),
}


def read_pdf(data: bytes) -> Document:
    deadline = time.monotonic() + min(MAX_SECONDS, TIME_SHARE * seconds_left())
    with _PDFIUM, _open(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise CallFailed("too_large", f"the PDF has more than {MAX_PAGES} pages")
        pdf.init_forms()
        title = shorten(pdf.get_metadata_value("Title"), MAX_TITLE_CHARS)
        pages, faults = _read_pages(pdf, deadline)
        pictures: list[Page] = []
        advice = _recognise(pdf, pages, pictures, faults, deadline) if _FOR_OCR & set(faults.values()) else ""
        unread, is_past = _other_parts(pdf), time.monotonic() > deadline
    blocks, largest = lay_out(pages)
    blocks = _merged(blocks, lay_out(pictures)[0])
    for fault in dict.fromkeys(faults.values()):
        numbers = [number for number in sorted(faults) if faults[number] == fault]
        remedy = f"; to read {'it' if len(numbers) == 1 else 'them'}, {advice}" if advice and fault in _FOR_OCR else ""
        unread.append(_named(numbers, *_FAULTS[fault]) + remedy)
    if unread and not blocks:
        kinds = set(faults.values())
        reason: Reason = "unreadable" if kinds <= {"garbled", "damaged"} else "empty_content"
        raise CallFailed("timeout" if "late" in kinds else reason, "; ".join(unread))
    title = shorten(largest, MAX_TITLE_CHARS) if _NO_TITLE.search(title) else title
    is_late = "late" in faults.values() or ("picture" in faults.values() and not advice and is_past)
    return Document(blocks, title, unread=unread, ran_out_of_time=is_late)


def _other_parts(pdf: pypdfium2.PdfDocument) -> list[str]:
    count, parts = pdf.count_attachments(), []
    if count:
        parts.append("a file is attached to it" if count == 1 else f"{count} files are attached to it")
    if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
        parts.append("it is an XFA form; print it to a new PDF from Adobe Reader")
    return parts


def _merged(typed: list[Block], pictured: list[Block]) -> list[Block]:
    """What a page's pictures say follows its typed text."""
    groups = max((block.group for block in typed), default=0)
    for block in pictured:
        block.group += groups if block.group else 0
    return sorted([*typed, *pictured], key=lambda block: block.page or 0)


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise CallFailed("unreadable", "the PDF is locked with a password; save a copy without one") from None
        raise CallFailed("unreadable", "the PDF is damaged or incomplete") from None


def _read_pages(pdf: pypdfium2.PdfDocument, deadline: float) -> tuple[list[Page], dict[int, str]]:
    """The pages, and the fault of each that was not read, by its number."""
    pages, faults = [], dict[int, str]()
    for number in range(1, len(pdf) + 1):
        if time.monotonic() > deadline:
            faults[number] = "late"
            continue
        try:
            with closing(pdf[number - 1]) as source:
                page, fault = read_page(source, number)
        except pypdfium2.PdfiumError:
            page, fault = Page(number, 1, 1), "damaged"
        pages.append(page)
        if fault:
            faults[number] = fault
    return pages, faults


def _recognise(
    pdf: pypdfium2.PdfDocument, pages: list[Page], pictures: list[Page], faults: dict[int, str], deadline: float
) -> str:
    """Replaces the pages that OCR can read in time, or adds to `pictures`. Returns advice if OCR cannot start."""
    if advice := ocr.what_is_missing():
        return advice
    try:
        engine = ocr.open_engine()
    except RuntimeError:
        return "install Tesseract's language data again"
    waiting = [number for number, fault in faults.items() if fault in _FOR_OCR]
    waiting.sort(key=lambda number: faults[number] == "picture")  # whole pages first
    with engine:
        for at, number in enumerate(waiting):
            try:
                with closing(pdf[number - 1]) as source:
                    if faults[number] == "picture":
                        hide_text(source)
                    page = ocr.recognise(engine, source, number, deadline)
            except TimeoutError:
                faults.update({late: "late" for late in waiting[at:] if faults[late] != "picture"})
                break
            if page and faults.pop(number) == "picture":
                pictures.append(page)
            elif page:
                page.comments, pages[number - 1] = pages[number - 1].comments, page
            elif faults[number] == "scan":
                faults[number] = "unclear"
    return ""


def _named(numbers: list[int], one: str, many: str) -> str:
    """As in "pages 3, 4 and 7-12 are scans"."""
    if len(numbers) == 1:
        return f"page {numbers[0]} {one}"
    ranges: list[str] = []
    for run in runs(numbers, lambda run, number: number == run[-1] + 1):
        ranges += [f"{run[0]}-{run[-1]}"] if len(run) >= MIN_RANGE else map(str, run)
    if len(ranges) > MAX_NAMED_RANGES:
        return f"{len(numbers)} pages from {numbers[0]} to {numbers[-1]} {many}"
    return f"pages {' and '.join(filter(None, [', '.join(ranges[:-1]), ranges[-1]]))} {many}"
