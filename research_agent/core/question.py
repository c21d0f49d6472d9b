"""What counts as a question."""

from research_agent.core.errors import SetupError
from research_agent.core.text.words import printable, without_passwords

MAX_QUESTION_CHARS = 4000
BASIS = " Basis: "  # in an earlier turn of a conversation, between the short answer and its first claim


def checked_question(text: str) -> str:
    """As it is logged and sent to a model."""
    question = printable(text).strip()
    if not question:
        raise SetupError('The question is empty. Give one, such as "How tall is the Eiffel Tower?"')
    if len(question) > MAX_QUESTION_CHARS:
        raise SetupError(
            f"The question is longer than {MAX_QUESTION_CHARS:,} characters. Shorten it; pass long text with --docs."
        )
    return without_passwords(question)
