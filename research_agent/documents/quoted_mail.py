"""Tells a mail's own words from those of the earlier messages that it quotes or forwards."""

import itertools
import re
from collections.abc import Sequence

import lxml.html

from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.html.reader import parse, read_html
from research_agent.documents.plain import read_plain

QUOTED = "Quoted from an earlier message"
HEADER_LINES, MAX_LINE_CHARS = 12, 400
_FIELDS = {
    "from": "from|von|de|da|van|från|fra|od|lähettäjä|feladó|kimden|от|від|από|מאת|من"
    "|发件人|寄件者|寄件人|差出人|送信者|보낸 ?사람|dari|từ",
    "subject": "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|předmět|aihe|tárgy|konu"
    "|тема|θέμα|נושא|الموضوع|主题|主旨|件名|제목|subjek|chủ đề",
    "sent": "sent|date|gesendet|datum|envoyé|enviad[oa](?: el| em)?|fecha|data|inviato|verzonden|skickat|sendt|dato"
    "|wysłan[oe]|odesláno|lähetetty|elküldve|gönderildi|отправлено|дата|надіслано|נשלח|发送时间|日期|时间|寄件日期|送信日時"
    "|日付|보낸 ?날짜|날짜",
}
_FIELD = re.compile(rf"(?i)\W*(?:{'|'.join(f'(?P<{key}>{names})' for key, names in _FIELDS.items())})[\s*]*[:：]")
_SEPARATOR = re.compile(
    r"(?i)(?:-{2,} ?(?P<rule>)|(?=.*[:：]$))(?:(?:begin|anfang der|début du|inicio del|início da|inizio) )?"
    r"(?:(?:original|forwarded) message|(?:ursprüngliche|weitergeleiteten?|original)[ -]?nachricht|doorgestuurd bericht"
    r"|message (?:d.origine|original|transféré|réexpédié)|mensa(?:je|gem) (?:original|reenviad[oa]|encaminhada)"
    r"|messaggio (?:originale|inoltrato)|oorspronkelijk bericht|ursprungligt meddelande|opprinnelig melding"
    r"|oprindelig meddelelse|wiadomość oryginalna|(?:исходное|пересылаемое|перенаправленное) сообщение"
    r"|原始邮件|原始郵件|转发的?邮件|元のメッセージ|転送メッセージ|원본 메시지)(?(rule) ?-{2,}| ?[:：])"
)
_WROTE = re.compile(
    r"(?i)(?:wrote|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|pisze|napsal|kirjoitti|yazdı"
    r"|писал|пишет|写道|寫道|書きました|작성|>(?= ?[:：]$)).*[:：]$"
)
_TIME_OR_ADDRESS = re.compile(r"\d:\d\d|\w@\w")
# Gmail also indents a writer's own words with a blockquote, and puts answers between the blockquotes of its wrapper.
_QUOTES = """//blockquote[@type='cite' or not(contains(translate(@style, ' ', ''), 'border:none'))
    or contains(@style, 'border-left')]
    | //div[contains(@class, 'gmail_quote') and not(.//blockquote) or contains(@class, 'yahoo_quoted')
    or contains(@class, 'moz-forward-container') or contains(@id, 'OLK_SRC_BODY_SECTION')]"""
_OUTLOOK = "//div[contains(@id, 'divRplyFwdMsg')]"  # the earlier message follows it, to the end
_OPEN, _CLOSE = "\U0010fff0", "\U0010fff1"


def add_plain(text: str, out: Builder) -> None:
    lines = text.splitlines()
    # ">5%" is a bound, unless the mail's program puts no space after its marks.
    mark = r"\s*>(?!=)" if re.search(r"(?m)^>+[^\W\d]", text) else r"\s*>(?![=\d$€£])"
    marks = _with_history(lines, [bool(re.match(mark, line)) for line in lines])
    for is_quoted, run in itertools.groupby(zip(lines, marks, strict=True), key=lambda pair: pair[1]):
        words = "\n".join(re.sub(r"^\s*(> ?)+", "", line) if is_quoted else line for line, _ in run)
        out.include(read_plain(words), QUOTED if is_quoted else "")


def add_html(text: str, out: Builder) -> None:
    """The page is read whole, for its styles, with a mark at each end of a quote."""
    root = parse(text)
    for path, ends in ((_QUOTES, (_OPEN, _CLOSE)), (_OUTLOOK, (_OPEN,))):
        for quote in root.xpath(path):
            for mark in ends:
                quote.insert(0 if mark == _OPEN else len(quote), edge := root.makeelement("p"))
                edge.text = mark
            quote[0].tail, quote.text = quote.text, None
    for holder in root.xpath(f"(//table | //pre | //h1 | //h2 | //h3 | //h4 | //h5 | //h6)[contains(., '{_OPEN}')]"):
        holder.tag = "div"  # or the mark would be a part of its row or line
    document = read_html(lxml.html.tostring(root, encoding="unicode"), "", whole_page=False)
    blocks, marks, depth = [], [], 0
    for block in document.blocks:
        if block.text.endswith((_OPEN, _CLOSE)) and len(block.text) < HEADER_LINES:  # with a list's number
            depth = max(0, depth + (1 if block.text.endswith(_OPEN) else -1))
        else:
            blocks.append(block)
            marks.append(depth > 0)
    marks = _with_history([block.text for block in blocks], marks)
    for is_quoted, run in itertools.groupby(zip(blocks, marks, strict=True), key=lambda pair: pair[1]):
        out.include(Document([block for block, _ in run]), QUOTED if is_quoted else "")


def _with_history(lines: Sequence[str], marks: list[bool]) -> list[bool]:
    """An earlier message that has no marks of its own goes on to the end."""
    filled = [(at, line.strip()[:MAX_LINE_CHARS]) for at, line in enumerate(lines) if line.strip()]
    for place, (at, line) in enumerate(filled[:-1]):
        if marks[at] or marks[filled[place + 1][0]]:
            continue
        # A long line that says who wrote it is wrapped.
        unwrapped = line if len(line.split()) > 3 else filled[max(place - 1, 0)][1] + line
        is_attribution = line.endswith((":", "：")) and _WROTE.search(line) and _TIME_OR_ADDRESS.search(unwrapped)
        if is_attribution or _SEPARATOR.fullmatch(line) or _is_header(filled, place):
            return marks[:at] + [True] * (len(marks) - at)
    return marks


def _is_header(filled: list[tuple[int, str]], place: int) -> bool:
    """A journey also has a "From" and a "Date", but no subject."""
    if not (first := _FIELD.match(filled[place][1])) or first.lastgroup != "from":
        return False
    lines = [line for _, line in filled[place : place + HEADER_LINES]]
    kinds = {field.lastgroup for field in map(_FIELD.match, lines) if field}
    return "subject" in kinds and ("sent" in kinds or bool(_TIME_OR_ADDRESS.search(" ".join(lines[:3]))))
