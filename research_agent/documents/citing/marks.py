"""Citations as they travel inside a block's text: takes them out of a paragraph, and says where each stood."""

import re
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qs, quote, urlsplit

from research_agent.core.text.urls import is_file, resolve
from research_agent.core.text.words import UNSPACED, URL_END, one_line

# Unicode sets these characters aside for a program's own use, so no text holds them.
OPEN, ADDRESS, CLOSE, CODE, SLOT = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
RESERVED = f"{OPEN}-{SLOT}"
# A link that spans two blocks opens in the first and has its address in the second.
LINK = re.compile(f"(?:{OPEN}(?P<label>[^{OPEN}{ADDRESS}]*))?{ADDRESS}(?P<href>[^{CLOSE}]*){CLOSE}")
SET_APART = f"{OPEN}[^{CLOSE}]*{CLOSE}|{ADDRESS}[^{CLOSE}]*{CLOSE}|{CODE}[^{CODE}]*{CODE}"  # links and code
HINT = ":~:text="  # in a fragment, before the words that the link points at
_REST = f"[^{URL_END}{RESERVED}【】［］]+"
SPELLED = re.compile(
    rf"(?:https?|file)://{_REST}|(?<![\w./@-])www\.[a-z0-9-]+\.{_REST}"
    rf"|(?:\bdoi[:：]? ?|(?<![\w./-]))(?P<doi>10\.\d{{4,9}}/(?=\S*[\d.]){_REST})"
    r"|\barXiv[:：]? ?(?P<arxiv>(?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)(?: \[[a-z-]+\.?\w*\])?",
    re.IGNORECASE,
)
_GLUED_WORDS = re.compile(f"(?<=[A-Za-z0-9])[{UNSPACED}][^/]*$")  # Chinese goes on after an address with no space
_GLUED_MARK = re.compile(r"(?:\[\^?\d{1,3}\])+[.,;]?$")
MAX_RANGE = 30
NEAR = 100  # characters on each side of a citation, which tell what it is
SOURCE_WORD = (
    r"sources?|refs?\.?|references?|citations?|links?|quellen?|fuentes?|font[ei]s?|bron(?:nen)?|källa|źródło"
    r"|источники?|来源|來源|资料来源|出处|出典|参考|출처"
)
ENDS_A_SENTENCE = re.compile(r"""[.!?。！？।؟]["'”’»)）」』]*$""")
RAISED = "⁰¹²³⁴-⁹"
RAISED_LABEL = re.compile(rf"\[note |\[?\^|[{RAISED}]")
YEAR = r"(?:1[5-9]|20)\d\d[a-z]?"
NUMBERS = r"[1-9１-９]\d{0,2}(?: ?[,，、;–—-] ?\d{1,3})*"
# [1b] is a part of entry 1.
_LETTERED = r"[1-9１-９]\d{0,2}[a-h]?(?: ?[,，、;–—-] ?(?:\d{1,3}[a-h]?|(?<=[a-h].)[a-h]))*"
_NOTE = re.compile(
    rf"[\[［【〔](?:cite: ?|web: ?|(?i:source|refs?\.?|see|see also|cf\.|e\.g\.,?) )?(?P<numbers>{_LETTERED})"
    rf"(?:[,:]? \(?(?:[^\W\d]{{2}}|§|[pS]\.)[^\[\]]{{0,40}})?[\]］】〕]"
    rf"|【(?P<dagger>\d+)(?::\d+)?†[^】]{{0,200}}】|\[(?:\^|note )(?P<name>[^\]{SLOT}]{{1,40}})\]"
    # What is left of a citation when its address was not copied with it.
    r"|(?P<lost>:?contentReference\[oaicite:\d+\]\{index=\d+\}|\ue200\w*cite[^\ue201]{0,300}\ue201"
    r"|(?:file)?cite(?:turn\d+[a-z]+\d+)+|\[-?@[^\]]{1,200}\]"
    # What LaTeX and reference managers leave when they fail.
    r"|\[\?[?, ]*\]|\\\w*cite\w*(?:\[[^\]]{0,40}\])*\{[^}]{1,200}\}|\{[^{}]{1,200} #\d+\}|\[(?:REF|CITE|CITATION)S?\])"
)
_UNBRACKETED = re.compile(
    rf"(?:(?<=[^\W\d]{{3}})|(?<=[.,;:!?。，”)）]))(?P<numbers>[{RAISED}]+(?:[,˒][{RAISED}]+)*)"
    r"|(?:(?<=[^\W\d]{2}[.。])|(?<=[”)%][.。])|(?<=\b[12]\d{3}\.))(?P<glued>\d{1,3}(?:,\d{1,3})*)(?= [^a-z]|$)"
)
_INLINE_NOTE = re.compile(r"\^\[((?:[^\[\]]|\[[^\[\]]*\]){4,2000})\]")  # pandoc's
_NOISE = re.compile(r" ?\[(?:cite_start|citation needed|edit)\]")
_MARK = re.compile(
    rf"[\[(（［【^ ]*(?:note |\^)?(?:{NUMBERS}|[a-z]|[ivx]+|[{RAISED}*†‡↗🔗]+|{SOURCE_WORD}|(?:{SOURCE_WORD}) ?\d+)?"
    r"[\])）］】 ]*|\[\S{1,6} \d{1,3}\]|oai_citation.*|【.*†.*】",
    re.IGNORECASE,
)
_DOMAIN = re.compile(r"(?:[\w-]+\.)+[a-z]{2,}(?: ?\+\d+)?")
_RUN = rf"{SLOT}(?:(?:[ ,;，；、|&]|and )*{SLOT})*"
_CITATION = re.compile(
    r" ?[(（\[【<] ?(?P<lead>(?i:see|see also|via|cf\.|note|vgl\.|siehe|voir|参见|见) ?"
    rf"|[^(（\[{SLOT})]{{1,60}}[,:，：] ?)?"
    rf"(?P<enclosed>{_RUN})(?:, (?:pp?\. ?[\d–-]+|{YEAR}))?\.? ?[)）\]】>]"
    rf"|(?: ?[-–—;])? ?(?<![^\W\d])(?i:{SOURCE_WORD}) ?[:：] ?(?:[^:：{SLOT}]{{1,60}}[,，] ?)?(?P<named>{_RUN})"
    rf"| ?{SLOT}"
)
_AWAITS_A_VALUE = re.compile(r"(?:\b(?:is|was|are|were|of|to|by|at|on|in|from|about|than|aged)|[:：$€£=为是])$")
_SEPARATORS = " ,;，；、|"


def link_end(href: str) -> str:
    return ADDRESS + re.sub(f"[\\s{RESERVED}]", lambda found: quote(found[0]), href.strip()) + CLOSE


def linked(label: str, href: str) -> str:
    """With no `href`, it is a citation that leads nowhere."""
    return OPEN + label + link_end(href)


def without_links(text: str) -> str:
    return re.sub(f"[{RESERVED}]", "", LINK.sub(lambda link: link["label"] or "", text))


def with_addresses_linked(text: str) -> str:
    """Each URL, DOI and arXiv id that is not in a link or in code becomes a link."""
    pieces = re.split(f"({SET_APART})", text)
    pieces[::2] = (SPELLED.sub(_as_link, piece) for piece in pieces[::2])
    return "".join(pieces)


def hrefs_in(text: str) -> Iterator[str]:
    return (link["href"] for link in LINK.finditer(with_addresses_linked(text)) if link["href"][:1] not in "#")


def address_of(href: str, base: str) -> str | None:
    """Without its fragment, and past the redirect that Google Docs puts before every link."""
    href = f"https:{href}" if href.startswith("//") and is_file(base) else href  # in a page that was saved
    url = resolve(href.partition("#")[0], base or None)
    parts = urlsplit(url or "")
    if (parts.netloc, parts.path) == ("www.google.com", "/url"):
        return resolve(parse_qs(parts.query).get("q", [""])[0]) or url
    return url


def _as_link(found: re.Match[str]) -> str:
    if found["arxiv"]:
        return linked(found[0], f"https://arxiv.org/abs/{found['arxiv']}")
    written = _GLUED_MARK.sub("", _GLUED_WORDS.sub("", found[0]))
    # Without the punctuation that follows it. A bracket that it opens itself is its own.
    while written[-1] in ".,;:!?'’»*|" or any(
        written[-1] == closing and written.count(closing) > written.count(opening) for opening, closing in ("()", "[]")
    ):
        written = written[:-1]
    if found["doi"]:
        href = "https://doi.org/" + quote(written[found.start("doi") - found.start() :], safe="/():;")
    else:
        href = written if "://" in written else f"https://{written}"
    return linked(written, href) + found[0][len(written) :]


@dataclass(frozen=True)
class Mark:
    """It has an `href`, or the `notes` that it names, or neither if it leads nowhere."""

    written: str
    href: str = ""
    notes: tuple[str, ...] = ()
    is_link: bool = False
    at: int = field(default=0, compare=False)  # where it stood, in the text that is left
    is_apart: bool = field(default=False, compare=False)  # its words are not among the sentence's

    @property
    def is_raised(self) -> bool:
        return bool(RAISED_LABEL.match(self.written))

    @property
    def is_address(self) -> bool:
        return self.is_link and bool(SPELLED.match(self.written))

    @property
    def is_wordless(self) -> bool:
        """It cannot be a part of its sentence. A link on the words "47" or "1931" can."""
        return not self.is_link or (is_mark(self.written) and not self.written.isdigit())


def is_mark(label: str) -> bool:
    return bool(_MARK.fullmatch(one_line(label)))


def labels_in(written: str) -> tuple[str, ...]:
    """Of "1, 3-5", each of the four."""
    found: list[str] = []
    for part in re.split("[,;、˒]", unicodedata.normalize("NFKC", written)):
        if found and re.fullmatch(" ?[a-h]", part):  # as in "1a,b"
            part = found[-1].rstrip("abcdefgh") + part.strip()
        elif letters := re.fullmatch(r" ?(\d+)([a-h])[–-]([a-h])", part):
            found += (letters[1] + chr(code) for code in range(ord(letters[2]), ord(letters[3])))
            part = letters[1] + letters[3]
        ends = [int(end) for end in re.findall(r"\d+", part)] if re.fullmatch(r" ?\d+ ?[–—-] ?\d+ ?", part) else []
        is_range = ends and 0 < ends[1] - ends[0] < MAX_RANGE
        found += map(str, range(ends[0], ends[1] + 1)) if is_range else [part.strip()]
    return tuple(found)


def take_marks(text: str, bare_labels: Container[str] = ()) -> tuple[str, list[Mark]]:
    """The text without its marks, and those. A number in `bare_labels` is a mark even without brackets."""
    slotted, marks = _slotted(one_line(text), bare_labels)
    left, placed, end = "", list[Mark](), 0
    for found in _CITATION.finditer(slotted):
        gap, end = slotted[end : found.start()], found.end()
        own = marks[len(placed) : len(placed) + found[0].count(SLOT)]
        follows_one = bool(placed and placed[-1].is_apart and not gap.strip(_SEPARATORS))
        is_apart = _is_apart(found, own, left[-NEAR:] + gap, slotted[end : end + NEAR], follows_one)
        left += "" if is_apart and follows_one else gap
        for words, mark in zip(found[0].split(SLOT), own, strict=False):
            is_dropped = is_apart or mark.is_wordless
            left += "" if is_apart else words.rstrip() if is_dropped else words + mark.written
            placed.append(replace(mark, at=len(left), is_apart=is_dropped))
        left += "" if is_apart else found[0].rpartition(SLOT)[2]
    rest = slotted[end:]
    is_ended = placed and placed[-1].is_apart and ENDS_A_SENTENCE.search(left) and not rest.strip(". 。")
    return left + ("" if is_ended else rest), placed


def _is_apart(found: re.Match[str], marks: list[Mark], before: str, after: str, follows_one: bool) -> bool:
    if found["named"] or (not found["lead"] and all(mark.is_wordless for mark in marks)):
        return True
    if found["enclosed"]:
        lead = (found["lead"] or "").strip(" ,:，：")
        return _is_a_name(lead) and all(mark.is_address or _is_a_name(mark.written) for mark in marks)
    [mark] = marks
    if _DOMAIN.fullmatch(mark.written) or is_mark(mark.written):
        # "It is 47 metres tall 3." has a mark, and "Its height is 47." has a figure.
        ends_a_clause = not re.match(r" ?\w|%", after) or re.match(" [A-Z]", after)
        return bool(before and ends_a_clause and not _AWAITS_A_VALUE.search(before))
    if not (follows_one or ENDS_A_SENTENCE.search(before)):
        is_a_title = len(mark.written.split()) < 5 and not re.search(r" [a-z].*\d", re.sub(YEAR, "", mark.written))
        return not before.strip() and not after.strip(". ") and (mark.is_address or is_a_title)
    is_a_sentence = ENDS_A_SENTENCE.search(mark.written + after[:1].strip()) and len(mark.written.split()) > 4
    return not is_a_sentence and bool(re.match(rf"\.?$|[{_SEPARATORS}]*{SLOT}|\.? [^a-z(]", after))


def _is_a_name(words: str) -> bool:
    """Of a source. A link on other words, such as "about 47 metres", is a part of what is stated."""
    words = words.strip()
    if is_mark(words) or _DOMAIN.fullmatch(words) or words[0].isupper():
        return True
    return not re.search(r"\d", re.sub(rf"{YEAR}$", "", words) if " " in words else words) and len(words.split()) < 3


def _slotted(text: str, bare_labels: Container[str]) -> tuple[str, list[Mark]]:
    """With one character in the place of each link or mark."""
    text = _INLINE_NOTE.sub(_note_as_marks, with_addresses_linked(_NOISE.sub("", text)))
    text = re.sub(r"\[(\d{1,3})\] ?[–-] ?\[(\d{1,3})\]", r"[\1-\2]", text)
    slotted, marks, end = "", list[Mark](), 0
    for found in re.finditer(f"{CODE}[^{CODE}]*{CODE}|{LINK.pattern}|$", text):
        between, end = text[end : found.start()], found.end()
        slotted += _notes_slotted(between, marks, bare_labels)
        if found["href"] is None:
            slotted += without_links(found[0])
        elif found["href"].startswith("#"):  # the key of an entry
            slotted += SLOT
            marks.append(Mark(found["label"] or "", notes=(found["href"],)))
        elif slotted.rstrip().endswith(SLOT) and not between.strip() and _goes_on(marks[-1], found):
            joint = "" if marks[-1].is_address else between
            slotted, words = slotted.rstrip(), marks[-1].written + joint + found["label"]
            marks[-1] = Mark(words, found["href"], is_link=True)
        else:
            label = without_links(found["label"] or "")
            slotted += " " * label.startswith(" ") + SLOT + " " * label[1:].endswith(" ")
            marks.append(Mark(label.strip(), found["href"], is_link=bool(found["href"])))
    return slotted, marks


def _goes_on(last: Mark, link: re.Match[str]) -> bool:
    """A word processor may begin the link anew at each change of font."""
    return bool(last.is_link and last.href == link["href"] and link["label"] and not is_mark(last.written))


def _note_as_marks(note: re.Match[str]) -> str:
    links = [link[0].replace(OPEN + (link["label"] or ""), OPEN, 1) for link in LINK.finditer(note[1])]
    return "".join(links) or "[^note]"


def _notes_slotted(text: str, marks: list[Mark], bare_labels: Container[str]) -> str:
    text = without_links(text)
    found = [
        (each, labels_in(each["numbers"] or each["dagger"] or each["name"] or "") if not each["lost"] else ())
        for each in _NOTE.finditer(text)
    ]
    bare = ((each, labels_in(each[0])) for each in _UNBRACKETED.finditer(text))
    found += [(each, labels) for each, labels in bare if all(label in bare_labels for label in labels)]
    slotted, end = "", 0
    for each, labels in sorted(found, key=lambda pair: pair[0].start()):
        if each.start() >= end:
            slotted, end = slotted + text[end : each.start()] + SLOT, each.end()
            marks.append(Mark(re.sub("[\ue200-\ue202]", "", each[0]), notes=labels))
    return slotted + text[end:]
