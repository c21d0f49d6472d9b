"""A zip of XML parts, as Office, OpenDocument and EPUB files are."""

import io
import posixpath
import re
import zipfile
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import lxml.etree

from research_agent.core.outcomes import CallFailed

MAX_UNPACKED_BYTES = 200 * 2**20
# A tree takes about 100 bytes for each node, which is a tag, an attribute or 10 bytes of the XML. Real files stay below
# 8 nodes for each of their own bytes.
FREE_NODES, NODES_PER_BYTE, NODE_BYTES = 2_000_000, 8, 10
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
Element = Any  # of lxml, which has no types
Properties = dict[str, str]
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


class Relation(NamedTuple):
    kind: str  # the last word of its type, such as "footnotes"
    target: str  # a part's name, or an outside address


class Package:
    """Names are matched as Office does: in any case, and with either slash."""

    def __init__(self, data: bytes, max_nodes: int = 0) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._entries = {_key(entry.filename): entry for entry in self._archive.infolist()}
        self.size, self._left = len(data), MAX_UNPACKED_BYTES
        self._nodes_left = max_nodes or max(FREE_NODES, NODES_PER_BYTE * len(data))

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._entries

    def read(self, name: str) -> bytes:
        with self._open(name) as part:
            return part.read(self._entries[_key(name)].file_size)  # no more than it declares, whatever it holds

    def _open(self, name: str) -> IO[bytes]:
        """Every reading counts against the limit, since one part may be referred to many times."""
        if name not in self:
            raise CallFailed("unreadable", f"it is damaged: its part {name} is missing")
        entry = self._entries[_key(name)]
        if entry.flag_bits & 1:
            raise locked()
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without a bound
            raise CallFailed("unreadable", "it is packed in a way that Office does not use; save it again")
        self._left -= entry.file_size
        if self._left < 0:
            raise CallFailed("too_large", f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
        return self._archive.open(entry)

    def markup(self, name: str) -> bytes:
        return _usual(self.read(name))

    def xml(self, name: str) -> Element:
        """Its nodes are counted as it is unpacked, so one that is too large is refused before its tree is built."""
        chunks = []
        with self._open(name) as part:
            while chunk := part.read(2**20):
                chunks.append(chunk)
                self._nodes_left -= sum(map(chunk.count, (b"<", b'="', b"='"))) + len(chunk) // NODE_BYTES
                if self._nodes_left < 0:
                    raise CallFailed("too_large", "it unpacks to more markup than can be read; split it")
        parser = lxml.etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)
        return lxml.etree.fromstring(_usual(b"".join(chunks)), parser)

    def root_name(self, name: str) -> str:
        """Without reading the rest."""
        with self._open(name) as part:
            start = io.BytesIO(part.read(2**20).lstrip())
        return local(next(lxml.etree.iterparse(start, ("start",), resolve_entities=False))[1])

    def optional(self, name: str) -> Element:
        """An empty element stands for a part that is not there."""
        return self.xml(name) if name in self else lxml.etree.Element("missing")

    def relations(self, part: str) -> dict[str, Relation]:
        folder, name = posixpath.split(part)
        found = {}
        for each in self.optional(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = each.get("Target", "")
            inner = target if each.get("TargetMode") == "External" else beside(part, target)
            found[each.get("Id")] = Relation(each.get("Type", "").rpartition("/")[2], inner)
        return found

    def related(self, part: str, kind: str, usual: str = "") -> str:
        """The name of its part of this kind. `usual` is where to look if the relation is broken."""
        named = (each.target for each in self.relations(part).values() if each.kind == kind and each.target in self)
        return next(named, beside(part, usual) if usual else "")

    def main_part(self) -> str:
        usual = (name for name in ("word/document.xml", "xl/workbook.xml", "ppt/presentation.xml") if name in self)
        return self.related("", "officeDocument") or next(usual, "")

    def title(self) -> str:
        part = "meta.xml" if "meta.xml" in self else "docProps/core.xml"
        try:
            return str(self.optional(part).findtext(".//{*}title", ""))
        except lxml.etree.XMLSyntaxError:  # no reason to refuse the text
            return ""


def beside(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), target.replace("\\", "/"))).lstrip("/")


def locked() -> CallFailed:
    return CallFailed("unreadable", "it is locked with a password; save a copy without one")


def local(element: Element) -> str:
    """Its tag, without the namespace."""
    return str(element.tag).rpartition("}")[2]


def whole(text: str | None, default: int = 0) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,12}", text) else default


def is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off", "none")


def _usual(markup: bytes) -> bytes:
    """Strict OOXML is given the usual namespaces, which is all that sets it apart here."""
    return _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", markup.lstrip())


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
