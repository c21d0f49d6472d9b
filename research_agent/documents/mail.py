"""E-mail (eml): who wrote to whom and when, the message, and each attachment under its name."""

import email
import email.policy
import itertools
from contextvars import ContextVar
from email.message import EmailMessage
from typing import Any, cast
from urllib.parse import quote

from research_agent.core.outcomes import CallFailed
from research_agent.core.system.decoding import decode
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.quoted_mail import html_message, plain_message
from research_agent.documents.read import read_document

MAX_ATTACHMENTS, MAX_DEPTH, MAX_PARTS = 50, 30, 1000
MAX_FIELD_CHARS = 8000
_depth = ContextVar("depth", default=0)  # of the attachment that is being read, which may be a message too
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


class _AsWritten(str):
    name = ""  # the email package takes a value that has a name for one that is parsed


class _Part(EmailMessage):
    """Stops the parser early, since its time grows with the square of the depth."""

    def __init__(self, policy: Any = None) -> None:
        super().__init__(policy)
        self.depth, self.parts = _depth.get(), itertools.count(1)

    def set_raw(self, name: str, value: str) -> None:
        """A field's parser is as slow, so a long list of recipients is kept as it is written."""
        if len(value) > MAX_FIELD_CHARS and name.lower().startswith("content-"):
            raise CallFailed("too_large", f"its field {shorten(name, 40)} has more than {MAX_FIELD_CHARS:,} characters")
        super().set_raw(name, _AsWritten(value) if len(value) > MAX_FIELD_CHARS else value)

    def attach(self, payload: Any) -> None:
        payload.depth, payload.parts = self.depth + 1, self.parts
        if payload.depth > MAX_DEPTH or next(self.parts) > MAX_PARTS:
            raise _too_nested()
        super().attach(payload)


def _too_nested() -> CallFailed:
    return CallFailed("too_large", f"it has more than {MAX_PARTS:,} parts, or is nested more than {MAX_DEPTH} deep")


def read_email(data: bytes) -> Document:
    if _depth.get() > MAX_DEPTH:
        raise _too_nested()
    # A mail program writes bytes that each part explains. An editor may have saved the whole as text.
    is_resaved = data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"))
    data = decode(data).encode() if is_resaved else data
    return _message(email.message_from_bytes(data.lstrip(), _Part, policy=email.policy.default), itertools.count(1))


def _message(message: EmailMessage, attachments: "itertools.count[int]") -> Document:
    out = Builder()
    fields = {name: one_line(str(message.get(name, ""))) for name in ("From", "To", "Cc", "Date", "Subject")}
    out.add("; ".join(f"{name}: {value}" for name, value in fields.items() if value), "row")
    _part(message, out, attachments)
    document = out.document(fields["Subject"])
    sent = getattr(message["Date"], "datetime", None)
    document.date = sent.date().isoformat() if sent else None
    return document


def _part(part: EmailMessage, out: Builder, attachments: "itertools.count[int]") -> None:
    kind, name = part.get_content_type(), shorten(part.get_filename() or "", 80)
    inner = [each for each in part.iter_parts() if isinstance(each, EmailMessage)] if part.is_multipart() else []
    if kind in _ENCRYPTED:
        out.leave_out("the message is encrypted or sealed; save it as plain text from a mail program")
    elif kind == "message/rfc822":
        for each in inner:
            out.include(_message(each, attachments), "Attached message")
    elif kind == "multipart/alternative":  # the richest comes last
        readable = [each for each in inner if each.is_multipart() or each.get_content_subtype() in ("plain", "html")]
        for each in reversed(readable):
            before = len(out.blocks)
            _part(each, out, attachments)
            if len(out.blocks) > before:
                break
    elif part.is_multipart():
        for each in inner:
            _part(each, out, attachments)
    elif kind == "text/plain" and not name:
        for stretch in plain_message(_text(part)):
            out.include(*stretch)
    elif kind not in _SIGNATURES and not (kind.startswith("image/") and part["Content-ID"]):  # nor a logo
        is_body = kind == "text/html" and not name
        label = "the message" if is_body else f"the attachment {name or kind}"
        outside = _depth.set(cast(_Part, part).depth + 1)
        try:
            if is_body:
                for stretch in html_message(_text(part)):
                    out.include(*stretch)
                return
            if next(attachments) > MAX_ATTACHMENTS:
                out.leave_out(f"an attachment is past the first {MAX_ATTACHMENTS}")
                return
            data = _text(part).encode() if part.get_content_charset() else _bytes(part)
            declared = f"{kind}; charset=utf-8" if part.get_content_charset() else kind
            out.include(read_document(data, declared, f"file:///{quote(name)}", False), name and f"Attachment {name}")
        except CallFailed as failure:
            out.leave_out(f"{label}: {failure.detail}")
        finally:
            _depth.reset(outside)


def _bytes(part: EmailMessage) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _text(part: EmailMessage) -> str:
    """Mail that calls itself Latin-1 is Windows-1252, and a charset that does not fit its bytes is no help."""
    charset = part.get_content_charset("ascii")
    try:
        return _bytes(part).decode("cp1252" if charset == "iso-8859-1" else charset)
    except (LookupError, UnicodeError):
        return decode(_bytes(part))
