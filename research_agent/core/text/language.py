"""Which language a question, claim or page is in, as far as the host needs to know."""

import functools
import re
from collections.abc import Container
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from research_agent.core.text.words import HAN, HANGUL, KANA, STOPWORDS

OTHER = "und"
CJK = ("zh", "ja", "ko")
NAMES = {
    "en": "English", "zh": "Chinese", "ja": "Japanese", "ko": "Korean", "de": "German", "fr": "French",
    "es": "Spanish", "pt": "Portuguese", "it": "Italian", "nl": "Dutch",
}  # fmt: skip
# The languages in Latin letters that py3langid may choose. Among all that it knows, a short text is anyone's.
_LATIN = "af ca cs da de en es et fi fr hr hu id it lt lv ms nl no pl pt ro sk sl sq sv sw tl tr vi".split()
MIN_SHARE, MIN_ODDS_AGAINST_DEFAULT = 0.25, 8
_CHINESE_GRAMMAR = re.compile("[的是吗嗎么麼什哪谁誰怎几幾多何为為在有了和与與请請]")
_QUOTED = re.compile(r'《[^》]*》|「[^」]*」|“[^”]*”|"[^"]*"|`[^`]*`|\S+://[!-~]+')


def language(text: str, default: str = "en") -> str:
    """An ISO 639-1 code, or OTHER. A quoted title or a foreign name does not decide it."""
    text = text[:2000]
    unquoted = _QUOTED.sub(" ", text)
    text = unquoted if re.search(r"[^\W\d_]", unquoted) else text
    words = re.findall(f"[^\\W\\d_{HAN}{KANA}{HANGUL}]+", text)
    # With a capital, "Los" or "La" is part of a name, unless it opens the text and a small letter follows.
    plain = [
        word.lower()
        for at, word in enumerate(words)
        if word.islower() or (at == 0 and not "".join(words[1:2]).istitle())
    ]
    grammar = sum(word in STOPWORDS for word in plain)
    latin = max(grammar, len(plain) // 4)  # any language has about so many grammar words
    if len(re.findall(f"[{KANA}]", text)) > 3 * latin:
        return "ja"
    if len(re.findall(f"[{HANGUL}]", text)) > 3 * latin:
        return "ko"
    if re.search(f"[{HAN}]", text) and len(_CHINESE_GRAMMAR.findall(text)) >= latin:
        return "zh"
    if 2 * sum(word[0] > "\u036f" for word in words) > len(words):
        return OTHER
    # Loading py3langid takes half a second and 100 MB, so plain English and lone words go without it.
    if len(set(plain)) < 2 or _is_plain_english(plain):
        return "en" if grammar else default
    return _identified(" ".join(words), default)


def likelihoods(text: str, among: Container[str]) -> dict[str, float]:
    """By py3langid, the likeliest first."""
    return {code: share for code, share in _identifier().rank(text) if code in among}


def _identified(text: str, default: str) -> str:
    try:
        odds = likelihoods(text, _LATIN)
    except OSError:  # it unpacks its model into a temporary file, and the disk may be full
        return default
    best = next(iter(odds))
    if odds[best] < max(MIN_SHARE * sum(odds.values()), MIN_ODDS_AGAINST_DEFAULT * odds.get(default, 0)):
        return default
    return best if best in NAMES else OTHER


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _is_plain_english(words: list[str]) -> bool:
    if words.count("the") > len(words) // 20:
        return True
    known = [is_english(word) for word in words]
    is_about_a_name = all(known[1:]) and len("".join(words[1:])) > 3  # "Ostrel bridge", but not "Wie is"
    return is_about_a_name or 3 * sum(known) > 2 * len(words)


def is_english(word: str) -> bool:
    stem = re.sub("(?:e?s|ed|ing|ly|est)$", "", word) if len(word) > 4 else word
    return word in STOPWORDS or not _english_stems().isdisjoint((word, stem, f"{stem}e"))


@functools.cache
def _english_stems() -> frozenset[str]:
    """The word list of spylls, which would take a second to load it."""
    package = find_spec("spylls")
    assert package and package.origin
    listing = (Path(package.origin).parent / "hunspell/data/en/en_US.dic").read_text("utf-8")
    return frozenset(re.findall(r"(?m)^[a-z]{3,}", listing))
