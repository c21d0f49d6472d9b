"""Keeps outside text from becoming Markdown."""

import re

# Only what would become markup is escaped, so that the reply also reads well as plain text.
_MARKUP = re.compile(
    r"(?P<code>(?<![`\\])`[^`\n]+`(?!`))"
    r"|\\(?=[!-/:-@\[-`{-~]|$)|`|<(?=[A-Za-z/!?]|[^\s<>]{1,64}@)"
    r"|\](?=[(:])|&(?=#?\w+;)|\*(?=\S)|(?<=\S)\*|(?<![^\W_])_|_(?![^\W_])|~(?=~)"
)
_OPENS_A_BLOCK = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=>|(?:#+|[-+*])(?: |$)|-[- ]*$|=+$))")


def as_text(text: str) -> str:
    """Keeps a page's or a model's words from becoming a link, an image, HTML or any other markup."""
    escaped = _MARKUP.sub(lambda match: match["code"] or f"\\{match[0]}", text.replace("\n", " "))
    return _OPENS_A_BLOCK.sub(lambda match: f"{match[0]}\\", escaped)
