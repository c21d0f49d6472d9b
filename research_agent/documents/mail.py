"""E-mail (eml, mbox, Outlook's msg): who wrote to whom and when, the message, and each attachment under its name."""

import contextlib
import email.errors
import email.header
import email.policy
import email.utils
import io
import itertools
import re
import struct
from contextvars import ContextVar
from email.message import EmailMessage
from typing import Any, cast
from urllib.parse import quote

import compressed_rtf
import olefile
from w3lib.encoding import resolve_encoding

from research_agent.core.outcomes import CallFailed
from research_agent.core.system.decoding import decode
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.quoted_mail import add_html, add_plain
from research_agent.documents.read import damage_named, read_document

MAX_ATTACHMENTS, MAX_DEPTH, MAX_PARTS = 50, 30, 1000
MAX_FIELD_CHARS = 8000
_depth = ContextVar("depth", default=0)  # of the attachment that is being read, which may be a message too
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_FIELDS = ("From", "To", "Cc", "Date", "Subject")
_ENCODED_WORDS = re.compile(r"(?:=\?[\w*-]+\?[BbQq]\?[!->@-~ ]*\?=(?:\s+(?==\?))?)+")
_POSTMARK = re.compile(rb"(?m)^From (?:[- \r]*|.*\d:\d\d.*\d{4}.*)\n(?=[!-9;-~]+:)")
_DELETED = re.compile(rb"(?m)^X-Mozilla-Status: [0-9a-f]{3}[89a-f]")  # Thunderbird keeps it until the box is compacted


class _AsWritten(str):
    name = ""  # the email package takes a value that has a name for one that is parsed


class Part(EmailMessage):
    """Stops the parser early, since its time grows with the square of the depth."""

    def __init__(self, policy: Any = email.policy.default) -> None:
        super().__init__(policy)
        self.depth, self.parts, self.attachments = _depth.get(), itertools.count(1), itertools.count(1)

    def set_raw(self, name: str, value: str) -> None:
        """A field's parser is as slow, and loses addresses that are not well formed, so those stay as written."""
        if len(value) > MAX_FIELD_CHARS and name.lower().startswith("content-"):
            raise CallFailed("too_large", f"its field {shorten(name, 40)} has more than {MAX_FIELD_CHARS:,} characters")
        is_kept = len(value) > MAX_FIELD_CHARS or name.lower() in ("from", "to", "cc", "subject")
        super().set_raw(name, _AsWritten(value) if is_kept else value)

    def attach(self, payload: Any) -> None:
        payload.depth, payload.parts, payload.attachments = self.depth + 1, self.parts, self.attachments
        if payload.depth > MAX_DEPTH or next(self.parts) > MAX_PARTS:
            raise _too_nested()
        super().attach(payload)


def _too_nested() -> CallFailed:
    return CallFailed("too_large", f"it has more than {MAX_PARTS:,} parts, or is nested more than {MAX_DEPTH} deep")


def read_email(data: bytes) -> Document:
    if _depth.get() > MAX_DEPTH:
        raise _too_nested()
    return _message(cast(Part, email.message_from_bytes(_as_sent(data), Part, policy=email.policy.default)))


def read_mailbox(data: bytes) -> Document:
    out, messages = Builder(), filter(bytes.strip, _POSTMARK.split(_as_sent(data)))
    for number, raw in enumerate((raw for raw in messages if not _DELETED.search(raw[:1000])), 1):
        try:
            with damage_named():
                message = read_email(re.sub(rb"(?m)^>(>*From )", rb"\1", raw))
        except CallFailed as failure:
            out.leave_out(f"message {number}: {failure.detail}")
            continue
        sender = re.match(r"From: ([^;]{1,80})", "".join(block.text for block in message.blocks[:1]))
        about = ", ".join(filter(None, (f"Message {number}", sender and sender[1], message.date)))
        out.include(message, f"{about}: {shorten(message.title, 80)}".removesuffix(": "))
    return out.document()


def _as_sent(data: bytes) -> bytes:
    """A mail program writes bytes that each part explains. An editor may have saved the whole as text."""
    data = decode(data).encode() if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) else data
    return (data if b"\n" in data else data.replace(b"\r", b"\n")).lstrip()


def _field(value: str) -> str:
    def words(found: re.Match[str]) -> str:
        return "".join(decoded(data, charset or "") for data, charset in email.header.decode_header(found[0]))

    with contextlib.suppress(email.errors.HeaderParseError):
        value = _ENCODED_WORDS.sub(words, value := decoded(value.encode(errors="surrogateescape"), "utf-8"))
    return one_line(value)


def _message(message: Part) -> Document:
    out = Builder()
    fields = {name: _field(str(message.get(name, ""))) for name in _FIELDS}
    out.add("; ".join(f"{name}: {value}" for name, value in fields.items() if value), "row")
    _part(message, out)
    document = out.document(fields["Subject"])
    sent = getattr(message["Date"], "datetime", None)
    document.date = sent.date().isoformat() if sent else None
    return document


def _part(part: Part, out: Builder) -> None:
    kind, name = part.get_content_type(), shorten(part.get_filename() or "", 80)
    inner = [each for each in part.iter_parts() if isinstance(each, Part)] if part.is_multipart() else []
    is_logo = kind.startswith("image/") and part["Content-ID"] and not part.is_attachment()
    if kind in _ENCRYPTED:
        out.leave_out("the message is encrypted or sealed; save it as plain text from a mail program")
    elif kind == "message/rfc822":
        for each in inner:
            out.include(_message(each), "Attached message")
    elif kind == "multipart/alternative":  # the richest comes last
        readable = [each for each in inner if each.is_multipart() or each.get_content_subtype() in ("plain", "html")]
        for each in reversed(readable):
            before = len(out.blocks)
            _part(each, out)
            if len(out.blocks) > before:
                break
    elif part.is_multipart():
        for each in inner:
            _part(each, out)
    elif kind == "text/plain" and not name:
        add_plain(_flowed(part), out)
    elif kind not in _SIGNATURES and not is_logo:
        is_body, outside = kind == "text/html" and not name, _depth.set(part.depth + 1)
        try:
            if is_body:
                add_html(_text(part), out)
            elif next(part.attachments) > MAX_ATTACHMENTS:
                out.leave_out(f"an attachment is past the first {MAX_ATTACHMENTS}")
            else:
                data = _text(part).encode() if part.get_content_charset() else _bytes(part)
                declared = f"{kind}; charset=utf-8" if part.get_content_charset() else kind
                attached = read_document(data, declared, f"file:///{quote(name)}", whole_page=False)
                out.include(attached, name and f"Attachment {name}")
        except CallFailed as failure:
            label = "the message" if is_body else f"the attachment {name or kind}"
            out.leave_out(f"{label}: {failure.detail}")
        finally:
            _depth.reset(outside)


def _bytes(part: EmailMessage) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _flowed(part: EmailMessage) -> str:
    """A line that ends in a space goes on in the next, if that is quoted as deeply. "delsp" takes the space away."""
    if str(part.get_param("format")).lower() != "flowed":
        return _text(part)
    gap, text = "" if str(part.get_param("delsp")).lower() == "yes" else " ", _text(part).replace("\r\n", "\n")
    paragraph = r"(?m)^(>*+) ?+(?!-- $)(?:.* \n\1(?!>| ?-- $) ?+)+"
    return re.sub(paragraph, lambda found: re.sub(f" \n{found[1]} ?", gap, found[0]), text)


def _text(part: EmailMessage) -> str:
    return decoded(_bytes(part), part.get_content_charset(""))


def decoded(data: bytes, charset: str) -> str:
    """A charset stands for Windows' wider one, as in a browser, and one that does not fit its bytes is no help."""
    if b"\x1b$B" in data:  # ISO-2022-JP, in which Python lacks Windows' characters such as ①
        data, charset = re.sub(rb"\x1b([$(].)([^\x1b]*)", _as_shift_jis, data), "cp932"
    try:
        return data.decode("ascii" if charset in ("", "us-ascii") else resolve_encoding(charset) or charset)
    except (LookupError, UnicodeError):
        return decode(data)


def _as_shift_jis(run: re.Match[bytes]) -> bytes:
    if not run[1].startswith(b"$"):
        return bytes(each | 0x80 for each in run[2]) if run[1] == b"(I" else run[2]
    places = (divmod(94 * (row - 33) + cell - 33, 188) for row, cell in re.findall(rb"[!-~]{2}", run[2]))
    return b"".join(bytes((a + (0x81 if a < 31 else 0xC1), b + (0x40 if b < 63 else 0x41))) for a, b in places)


def read_outlook(data: bytes) -> Document:
    """Its properties are put into the parts of an ordinary mail."""
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        _fill(message := Part(), file, file.root, "")
    return _message(message)


def _fill(message: Part, file: olefile.OleFileIO, folder: olefile.olefile.OleDirectoryEntry, path: str) -> None:
    """The numbers are the tags of MS-OXPROPS."""

    def stream(name: str) -> bytes:
        return bytes(file.openstream(path + name).read()) if file.exists(path + name) else b""

    def text(tag: str, within: str = "") -> str:
        wide, narrow = (stream(f"{within}__substg1.0_{tag}{kind}") for kind in ("001F", "001E"))
        return (wide.decode("utf-16-le", "replace") or decoded(narrow, f"cp{numbers.get(0x3FFD)}")).rstrip("\0")

    def add(kind: str, payload: bytes | None = None) -> Part:
        message.attach(part := Part())
        part["Content-Type"] = kind
        part.set_payload(payload)  # type: ignore[arg-type]
        return part

    table = stream("__properties_version1.0")
    numbers = {
        tag: value % 2**32 if kind == 3 else value
        for kind, tag, value in struct.iter_unpack("<HH4xQ", table[len(table) % 16 :])
    }
    sent = email.utils.formatdate(numbers[0x39] / 1e7 - 11_644_473_600) if numbers.get(0x39) else ""
    address = next((f"<{each}>" for each in (text("5D01"), text("0C1F")) if "@" in each), "")
    headers = email.message_from_string(text("007D").removeprefix("Microsoft Mail Internet Headers Version 2.0\r\n"))
    for name, value in zip(_FIELDS, (f"{text('0C1A')} {address}", text("0E04"), text("0E03"), sent, ""), strict=True):
        message.set_raw(name, text("0037") if name == "Subject" else str(headers[name] or value))
    message["Content-Type"] = "multipart/mixed"
    if page := text("1013") or decoded(stream("__substg1.0_10130102"), f"cp{numbers.get(0x3FDE)}"):
        add("text/html; charset=utf-8", page.encode())
    elif (plain := text("1000")) or not (rich := stream("__substg1.0_10090102")):
        add("text/plain; charset=utf-8", plain.encode())
    else:
        add("application/rtf", compressed_rtf.decompress(rich))
    for each in (each for each in folder.kids if each.name.startswith("__attach")):
        within, inner = f"{each.name}/", each.kids_dict.get("__substg1.0_3701000d")
        if inner and "__properties_version1.0" in inner.kids_dict:
            add("message/rfc822").attach(attached := Part())
            _fill(attached, file, inner, f"{path}{within}{inner.name}/")
        elif not (page and (cid := text("3712", within)) and f"cid:{cid}" in page):  # a picture in the text
            name = text("3707", within) or text("3704", within) or text("3001", within)
            name = "signed.eml" if text("370E", within) == "multipart/signed" else name
            part = add("application/octet-stream", stream(f"{within}__substg1.0_37010102") or b"\0" * 4)
            part.add_header("Content-Disposition", "attachment", filename=" ".join(name.split()) or "with no name")
