"""A folder or file that the user named: which files it holds, which it leaves out, and the only way to read one."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from research_agent.core.errors import SetupError
from research_agent.core.outcomes import MOST_READ_WHOLE, CallFailed
from research_agent.core.sources import Source
from research_agent.core.system.decoding import decode
from research_agent.core.system.files import real_path
from research_agent.core.system.windows import IS_WINDOWS
from research_agent.core.text import urls
from research_agent.core.text.words import one_line, stems
from research_agent.documents.formats import CODE, FORMATS, NOT_READ, PACKED, TYPES
from research_agent.documents.read import MAX_BYTES
from research_agent.sources.files.screening import holds_credentials, is_generated, is_own_output, is_own_workbook

FILE_SECONDS, PDF_SECONDS = 60, 300  # to extract the text of one; a scan or a long CSV file takes longer
MAX_CSV_BYTES = 128 * 2**20  # its rows are read one at a time
INDEXED = TYPES.keys() - {".jsonl"}  # run logs and batch results would offer a model's words as evidence
OWN_OUTPUT = "it is this program's own output; to read it, name it with --docs"
_WINDOWS_HIDES = ("$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information", "Thumbs.db", "desktop.ini")
_SKIPPED = (".", "~$", "node_modules", *_WINDOWS_HIDES)  # hidden, Word's lock files, installed packages
BUILT = "it seems to be built or installed code; to read it, name it with --docs"
_BUILT_FOLDER = re.compile(r"_?(build|static|site)|dist|out|target|obj|vendor|third_party|venv|site-packages|.*_files")
MAX_NAMED, MAX_TYPES = 5, 6
# These are the workings of a web page or a program, and say nothing themselves.
_NO_DOCUMENT = ".css .js .map .svg .ico .woff .woff2 .ttf .otf .eot .inv .pyc .so .o .dll .exe .class .lock".split()
_PICTURES = ".png .jpg .jpeg .gif .tif .tiff .bmp .webp .heic".split()
SMALLEST_SCAN_BYTES = 50_000


@dataclass(frozen=True, order=True)
class LeftOut:
    label: str
    problem: str
    is_part: bool = False  # the rest of the file was read
    is_on_purpose: bool = False  # it is no evidence, so a search lacks nothing without it

    @property
    def is_a_document(self) -> bool:
        """Without it, no answer about every file is whole."""
        return not self.is_on_purpose and _suffix(self.label) not in _PICTURES


def seconds_to_read(kind: str) -> float:
    """For a file of this media type. Whoever reads it gets the same time, and so the same pages."""
    return PDF_SECONDS if kind in ("application/pdf", "text/csv") else FILE_SECONDS


def stamp_of(path: str | Path) -> str:
    """It changes when the file does."""
    stat = os.stat(path)
    return f"{stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size}"


def file_url(path: Path) -> str:
    """A network share's server goes in the path, since a host's name would be rewritten."""
    url = re.sub("^file://(?!/)", "file:////", path.as_uri())
    return urls.resolve(url) or url


def path_of(url: str, *trusted: Path) -> Path:
    """As `real_path` gives it."""
    _, host, written, *_ = urlsplit(url)
    if IS_WINDOWS:  # url2pathname reads a share differently in each version of Python
        named = f"//{host}{written}" if host else re.sub("^/(?=.:)", "", written)
        return real_path(unquote(named).replace("\0", ""), *trusted)
    return real_path(os.fsdecode(unquote_to_bytes(written)).replace("\0", ""))


class Folder:
    def __init__(self, path: Path, takes_any_file: bool = False) -> None:
        """--read-dir takes any file that is text; --docs only documents."""
        self.root, self.takes_any_file = Path(os.path.realpath(path)), takes_any_file
        self.above = self.root.parent  # its files are shown by their paths from here
        self._is_file = os.path.isfile(self.root)
        self._flag = "--read-dir" if takes_any_file else "--docs"
        if not os.path.exists(self.root):
            raise SetupError(f"The {self._flag} folder {path} does not exist; check the path.")
        if takes_any_file and not os.path.isdir(self.root):
            raise SetupError(f"The {self._flag} folder {path} is a file; name the folder that holds it.")
        if not takes_any_file and not any(self.files()):
            why = next((f" ({Path(each.label).name}: {each.problem})" for _, each in self.entries() if each), "")
            raise SetupError(f"--docs {path} has no readable file{why}. It reads {', '.join(FORMATS)}.")

    def files(self) -> Iterator[str]:
        return (path for path, left_out in self.entries() if not left_out)

    def entries(self) -> Iterator[tuple[str, LeftOut | None]]:
        """Each document, with why it is not read if it is not."""
        folders = [str(self.root)]
        if self._is_file:
            is_read = self._takes(self.root)
            yield folders.pop(), None if is_read else LeftOut(self.label(self.root), "its type is not read")
        while folders:
            try:
                with os.scandir(folder := folders.pop()) as listing:
                    entries = sorted((each for each in listing if not each.name.startswith(_SKIPPED)), key=os.fspath)
            except OSError as error:
                yield folder, LeftOut(self.label(Path(folder)), f"the folder cannot be listed ({error.strerror})")
                continue
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.is_file(follow_symlinks=False) and self._takes(entry.path):
                    yield entry.path, None
                elif left_out := self._passed_over(entry):
                    yield entry.path, left_out

    def _passed_over(self, entry: os.DirEntry[str]) -> LeftOut | None:
        """A link that stays inside leads to something that is found under its own name."""
        try:
            left_out = _of_another_type(self.label(Path(entry)), entry.stat().st_size)
        except OSError:  # a broken link, or a file that has just gone
            return None
        if not left_out or not entry.is_symlink():
            return left_out
        if Path(os.path.realpath(entry)).is_relative_to(self.root):
            return None
        return replace(left_out, problem="it is a link that leads outside; name its target with --docs")

    def label(self, path: Path) -> str:
        """How a file is shown: from the name of the folder on, which may tell it from its namesakes."""
        return one_line(path.relative_to(self.above).as_posix())

    def locate(self, url: str) -> Path:
        """The real path of a document in it."""
        path = path_of(url, self.root)
        if (urlsplit(url).netloc and not IS_WINDOWS) or not path.is_relative_to(self.root):
            raise CallFailed("not_allowed", f"it is outside the {self._flag} folder")
        is_skipped = any(part.startswith(_SKIPPED) for part in path.relative_to(self.root).parts)
        if is_skipped or not self._takes(path) or not os.path.isfile(path):
            raise CallFailed("not_found", f"the {self._flag} folder has no such document")
        return path

    def read(self, url: str) -> tuple[bytes, str, Path]:
        """A file's bytes, media type and real path."""
        kind = TYPES.get(_suffix((path := self.locate(url)).name), "text/plain")
        try:
            if path.stat().st_size > (most := MAX_CSV_BYTES if kind == "text/csv" else MAX_BYTES):
                raise CallFailed("too_large", f"more than {most // 2**20} MB")
            data = path.read_bytes()
        except OSError as error:
            raise CallFailed("unreadable", str(error.strerror)) from None
        if kind not in PACKED:
            self.screen(path, decode(data))  # any other is screened once its text is extracted
        elif "spreadsheet" in kind and path != self.root and is_own_workbook(data):
            raise CallFailed("not_allowed", OWN_OUTPUT)
        return data, kind, path

    def screen(self, path: Path, text: str) -> None:
        """Raises CallFailed for a file that is read only if the user names it."""
        if path == self.root:
            return
        if is_own_output(text):
            raise CallFailed("not_allowed", OWN_OUTPUT)
        if not self.takes_any_file and _suffix(path.name) in CODE and is_generated(text):
            raise CallFailed("not_allowed", BUILT)
        if holds_credentials(path.name, text):
            raise CallFailed("not_allowed", "it seems to hold credentials; to read it, name it with --docs")

    def _takes(self, path: str | Path) -> bool:
        """Code must be somebody's own. A saved web site has scripts too, but no package.json above them."""
        if self.takes_any_file or self._is_file or (suffix := _suffix(str(path))) not in CODE:
            return self.takes_any_file or _suffix(str(path)) in (TYPES if self._is_file else INDEXED)
        *folders, _ = Path(path).relative_to(self.root).parts
        marks = (folder / "package.json" for folder in Path(path).parents[: len(folders) + 2])
        return not any(map(_BUILT_FOLDER.fullmatch, folders)) and (suffix[-2:] != "js" or any(map(Path.exists, marks)))


def tell_apart(folders: Sequence[Folder]) -> None:
    """Folders of one name are shown from where their paths part."""
    for folder in folders:
        own = folder.root
        namesakes = (each.root for each in folders if (each.root.name, each.root.anchor) == (own.name, own.anchor))
        folder.above = Path(os.path.commonpath([each.parent for each in namesakes]))


def in_words(left_out: Sequence[LeftOut], asked: str = "", found: Sequence[Source] = ()) -> tuple[str, ...]:
    """Names those that could matter to what was `asked`, and counts all in one line if that leaves any.

    Of a document that was not read at all, nobody can tell. A part matters if its file is the best of those `found`,
    or is found and short, since it might then be taken for whole.
    """
    best, short = [each.path for each in found[:1]], {each.path for each in found if each.left_out <= MOST_READ_WHOLE}
    words, types = stems(asked), Counter(_suffix(each.label) or "no suffix" for each in left_out)

    def is_named(each: LeftOut) -> bool:
        name = os.path.splitext(each.label.partition("/")[2])[0].replace("_", " ")
        return each.label in best or any(word.isalpha() for word in words & stems(name))

    def may_matter(each: LeftOut) -> bool:
        return is_named(each) or not (each.is_part or each.problem == BUILT or _suffix(each.label) in _PICTURES)

    named = sorted(filter(may_matter, left_out), key=lambda e: (not is_named(e), types[_suffix(e.label)], e))
    lines = [
        f"Part of {each.label} was not read: {each.problem}."
        if each.is_part
        else f"{each.label} was not searched: {each.problem}."
        for each in named[:MAX_NAMED]
    ]
    rest = {each.label for each in left_out} - {each.label for each in named[:MAX_NAMED]}
    if others := sorted(rest & short):
        lines.append(f"Found, but read only in part: {', '.join(others)}.")
    if len(named[:MAX_NAMED]) + len(others) < len(left_out):
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in types.most_common(MAX_TYPES))
        lines.append(f"Files that were not searched, or only in part: {len(left_out):,} in all ({kinds}).")
    return tuple(lines)


def _of_another_type(label: str, size: int) -> LeftOut | None:
    """None if nobody would take the file for a document."""
    suffix = _suffix(label)
    if suffix in _NO_DOCUMENT or (suffix in _PICTURES and size < SMALLEST_SCAN_BYTES):
        return None
    if suffix in _PICTURES:
        return LeftOut(label, "it is a picture; if it is a scan, save it as a PDF")
    if suffix in CODE:
        return LeftOut(label, BUILT, is_on_purpose=True)
    if suffix == ".jsonl":
        problem = "it may be this program's own output; to read it, name it with --docs"
        return LeftOut(label, problem, is_on_purpose=True)
    return LeftOut(label, NOT_READ.get(suffix, "its type is not read"))


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
