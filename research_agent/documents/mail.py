"""E-mail (eml): who wrote to whom and when, the message, and each attachment under its name."""

import email
import email.policy
import itertools
import re
from email.message import EmailMessage
from urllib.parse import quote

from research_agent.core.outcomes import CallFailed
from research_agent.core.system.decoding import decode
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.plain import read_plain
from research_agent.documents.read import read_document

MAX_ATTACHMENTS = 50
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read_email(data: bytes) -> Document:
    # A mail program writes bytes that each part explains. An editor may have saved the whole as text.
    is_resaved = data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"))
    data = decode(data).encode() if is_resaved else data
    return _message(email.message_from_bytes(data.lstrip(), policy=email.policy.default), itertools.count(1))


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
        _plain(_text(part), out)
    elif kind not in _SIGNATURES and not (kind.startswith("image/") and part["Content-ID"]):  # nor a logo
        is_body = kind == "text/html" and not name
        label = "the message" if is_body else f"the attachment {name or kind}"
        try:
            if not is_body and next(attachments) > MAX_ATTACHMENTS:
                out.leave_out(f"an attachment is past the first {MAX_ATTACHMENTS}")
                return
            data = _text(part).encode() if part.get_content_charset() else _bytes(part)
            declared = f"{kind}; charset=utf-8" if part.get_content_charset() else kind
            out.include(read_document(data, declared, f"file:///{quote(name)}", False), name and f"Attachment {name}")
        except CallFailed as failure:
            out.leave_out(f"{label}: {failure.detail}")


def _plain(text: str, out: Builder) -> None:
    """Lines after ">" are someone else's words."""
    for is_quoted, lines in itertools.groupby(text.splitlines(), key=lambda line: line.startswith(">")):
        words = "\n".join(re.sub(r"^(> ?)+", "", line) for line in lines)
        out.include(read_plain(words), "Quoted from an earlier message" if is_quoted else "")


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
