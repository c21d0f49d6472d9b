"""Rules about text that hold in every script: cleaning, search terms and token estimates."""

import functools
import re
import threading
import unicodedata

import Stemmer

HAN = "\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
KANA = "\u3041-\u30fa\u30fc-\u30ff"
HANGUL = "\uac00-\ud7af"
# Scripts whose words cannot be found by splitting at spaces. Korean is spaced, but glues particles on.
UNSPACED = f"{HAN}{KANA}{HANGUL}\u0e01-\u0e4e"

_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
    "\U000e0000-\U000e007f]"
    "(?:(?<=\x1b)\\[[0-9;?]*[a-zA-Z])?"  # the rest of a terminal code; a pattern that opens with a set is sought faster
)
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_WIDE = re.compile(f"[{UNSPACED}]")
# The second range keeps the vowel signs of Indic scripts inside their words.
LETTER = f"(?:[^\\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_TERM = re.compile(f"([{UNSPACED}]+)|({LETTER}+)")
_MARKS_AS_SPACES = bytes.maketrans(_ASCII_MARKS, b" " * len(_ASCII_MARKS))
_IDENTIFIER = re.compile(
    r"(?<![\w-])(?:--?|%)[A-Za-z][\w-]*|(?<![\w.])[A-Za-z_]\w*(?:[._]\w+)+|\b[A-Za-z][a-z]+[A-Z]\w+", re.ASCII
)
_SIGN_OF_IDENTIFIER = re.compile(r"[-%._A-Z](?:(?<![A-Z])\w|(?<=[a-z][A-Z]))")  # sought ten times faster
_SPELLED = str.maketrans({"-": "0h", ".": "0d", "_": "0u", "%": "0p"})
URL_END = r"\s<>\"`，。；！？、（）《》「」“”"
# A password may hold an unescaped @, / or #. Digits before a slash are a port, as in host:8080/@name.
_LOGIN = re.compile(
    rf"(?P<scheme>[a-z0-9]{{1,20}})://(?P<user>[^{URL_END}/?#:,\[]{{0,256}})"
    rf"(?::(?!\d+[{URL_END}/?#])\S{{0,512}}?)?@(?:[^{URL_END}/?#]{{0,512}}@)?(?=[\w\[$])",
    re.IGNORECASE,
)
_BARE_LOGIN = re.compile(
    r"(?<![!#-'*-;=?-Z^_a-~])[\w.-]{1,64}:[^\s/]{1,256}@(?=[a-z0-9-]+(?:\.[a-z0-9-]+)+(?:/|:\d))", re.ASCII
)
_PASSWORD_PARAMETER = re.compile(rf"(?<=[?&])(?:password|passwd|pwd)=[^{URL_END}&#]+&?", re.IGNORECASE)

# Arabic and Hebrew vowel marks, the stroke that only stretches an Arabic word, and the accent that marks a stress.
_OPTIONAL_MARKS = re.compile("[\u0301\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]")
_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "ar", "ARMENIAN": "hy", "CYRILLIC": "ru", "DEVANAGARI": "hi", "GREEK": "el", "TAMIL": "ta",
}  # fmt: skip
_STEMMING = threading.Lock()  # a stemmer keeps its word in itself
_stemmer = functools.cache(lambda language: Stemmer.Stemmer(language, 0))

STEM_CHARS = 5
STOPWORDS = frozenset(
    """a about an and are as at be been by can could did do does for from had has have how i in into is it its me my
    of on or s should than that the their there these they this those to was were what when where which who whom
    whose why will with would you your vs versus but
    什么 哪里 哪个 多少 怎么 如何 是什 为什 的 是 了 吗 什 么 哪 谁 在""".split()
)


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


def printable(text: str) -> str:
    """Drops terminal codes, invisible characters and lone surrogates; keeps line breaks and tabs."""
    return "\n".join(_INVISIBLE.sub("", text).splitlines())


def one_line(text: str) -> str:
    if text.isprintable():  # so it has nothing invisible, and no space but the plain one
        return " ".join(text.split()) if "  " in text else text.strip()
    return " ".join(_INVISIBLE.sub("", text).split())


def shorten(text: str, limit: int) -> str:
    text = one_line(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def redact(text: str, key: str) -> str:
    # A placeholder such as "none" or "ollama" is no secret, and is also a word.
    return text.replace(key, "[key]").replace(key.replace("/", "\\/"), "[key]") if len(key) >= 8 else text


def spelled_out(text: str) -> str:
    """With an escape for each invisible character, so that what is shown is all there is."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def without_passwords(text: str) -> str:
    """Drops the password of each URL in it. A web address loses its user too, which is often a token."""

    def kept(login: re.Match[str]) -> str:
        keeps_user = login["user"] and not login["scheme"].lower().endswith(("http", "https"))
        return f"{login['scheme']}://" + (f"{login['user']}@" if keeps_user else "")

    if "@" in text:
        text = _BARE_LOGIN.sub("", _LOGIN.sub(kept, text))
    return _PASSWORD_PARAMETER.sub("", text) if "=" in text else text


def without_secrets(text: str) -> str:
    """Drops the user, password and query of each URL in it."""
    return re.sub(r"(?<=://)(?:[^/\s]*@)?([^?#\s]*)\S*", r"\1", without_passwords(text))


def squeeze(text: str) -> str:
    """Letters and digits only, for comparing two spellings of one text."""
    text = text.encode(errors="ignore").translate(None, _ASCII_MARKS).decode()  # far faster than a match at each space
    return (text if text.isascii() else re.sub(r"\W+", "", text)).casefold()


def unaccented(text: str) -> str:
    """In lower case too."""
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold()))


def terms(text: str) -> list[str]:
    """Words to index or search for. Unspaced text gives its characters and their overlapping pairs."""
    if text.isascii():
        return text.lower().encode().translate(_MARKS_AS_SPACES).decode().split()  # far faster than the pattern
    found: list[str] = []
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")  # the dot of İ would end a word
    for run, word in _TERM.findall(_OPTIONAL_MARKS.sub("", folded)):
        if word:
            found.append(word)
        else:
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return found


@functools.lru_cache(maxsize=50_000)
def stem(term: str, latin: str = "en") -> str:
    """By Snowball, and without accents. The script tells the language; for Latin letters, `latin` does."""
    script = unicodedata.name(term[:1] or " ", "").partition(" ")[0]
    with _STEMMING:
        return unaccented(_stemmer(_LANGUAGE_OF_SCRIPT.get(script, latin)).stemWord(term)) or term


def identifiers(text: str) -> list[str]:
    """Names such as max_size, gc.auto, KeepAlive and --force, each spelled as one word that no stemmer changes."""
    if not _SIGN_OF_IDENTIFIER.search(text):
        return []
    whole = _IDENTIFIER.findall(text)
    parts = [part for name in whole if "." in name for part in name.split(".") if _IDENTIFIER.fullmatch(part)]
    return [f"{name.lower().translate(_SPELLED)}0" for name in (*whole, *parts) if len(name) > 3 or "." not in name]


def indexed(text: str) -> str:
    """Its stems in their order, and then its identifiers, with a space between any two."""
    return " ".join([*map(stem, terms(text)), *identifiers(text)])


def keywords(text: str) -> list[str]:
    return list(dict.fromkeys(term for term in terms(text) if term not in STOPWORDS))


def stems(text: str) -> set[str]:
    """Its keywords, cut so that "opened" meets "opening"."""
    return {word if word.isdigit() else word.removesuffix("s")[:STEM_CHARS] for word in keywords(text)}


def is_unspaced(text: str) -> bool:
    return _WIDE.match(text) is not None


def estimate_tokens(text: str) -> int:
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return wide + (len(text) - wide + 3) // 4


NOTE_MARK = re.compile(r" ?\[note ([^\]]{1,12})\]")


def note_mark(label: str) -> str:
    """How every reader writes a raised mark that points to a note, so that it never joins a figure or a word."""
    return f" [note {label}]"
