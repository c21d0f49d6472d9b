"""What tokens cost in US dollars, what a request may cost at the most, and what a reply's usage shows."""

import json
import math
import re
import string
from collections.abc import Callable

from research_agent.core.text.words import estimate_tokens, one_line
from research_agent.models.model import Request, Tokens

Price = Callable[[Tokens], float | None]  # None if it is unknown
TEMPLATE_TOKENS = 12  # around each message
TOOL_PREAMBLE_TOKENS = 400  # a server's own instructions on calling tools
LETTERS_PER_TOKEN = 3.5
MIN_CONTEXT = 64
_LETTERS = f"{string.ascii_letters} ".encode()


def own_price(per_million: str) -> Price:
    """From INPUT/OUTPUT or INPUT/OUTPUT/CACHED."""
    sent, written, cached, *_ = map(float, per_million.split("/") * 2)

    def price(tokens: Tokens) -> float:
        read = min(tokens.cache_read, tokens.input)
        return ((tokens.input - read) * sent + read * cached + tokens.output * written) / 1e6

    return price


def listed_price(name: str, provider: str | None) -> Price:
    """From the table that ships with genai-prices. Loading it takes a while, so that waits for the first use."""

    def price(tokens: Tokens) -> float | None:
        from genai_prices import Usage, calc_price

        read = min(tokens.cache_read, tokens.input)
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=read,
            cache_write_tokens=min(tokens.cache_write, tokens.input - read),
        )
        try:
            return float(calc_price(usage, name, provider_id=provider).total_price)
        except LookupError:
            return None

    return price


def most_tokens(text: str) -> int:
    """More than a usual tokenizer makes of it."""
    data = text.encode(errors="replace")
    letters = len(data) - len(data.translate(None, _LETTERS))
    others = len(re.findall(rb"[0-9\n]|[!-/:-@\[-`{-~\t]{1,2}", data))
    foreign = len(data) - len(text.encode("ascii", "ignore"))
    return math.ceil(letters / LETTERS_PER_TOKEN + others + foreign / 2)


def most_prompt_tokens(request: Request) -> int:
    """Some servers add the schema to the prompt."""
    described = json.dumps([*request.tools, request.schema], separators=(",", ":"))
    frame = TEMPLATE_TOKENS * (len(request.instructions) + 2) + (TOOL_PREAMBLE_TOKENS if request.tools else 0)
    return most_tokens(request.text + described) + frame


def most_cost(price: Price, sent: int, written: int) -> float:
    """Writing a prompt to the provider's cache can cost more than reading it plainly."""
    return max(price(Tokens(sent, written)) or 0.0, price(Tokens(sent, written, cache_write=sent)) or 0.0)


def affordable_tokens(price: Price, sent: int, wanted: int, dollars: float) -> int:
    """How many of the `wanted` reply tokens fit in `dollars`, after the prompt."""
    prompt, whole = most_cost(price, sent, 0), most_cost(price, sent, wanted)
    if whole <= dollars:
        return wanted
    return 0 if prompt >= dollars else int(wanted * (dollars - prompt) / (whole - prompt))


def was_cut(request: Request, reported: int) -> bool:
    """The server read far fewer tokens than any tokenizer makes of the prompt, or just a round context's worth."""
    text = one_line(request.text)
    estimate, fewest = estimate_tokens(text), len(text) / 6.5
    is_round = reported >= 1020 and abs(2 ** round(math.log2(reported)) - reported) <= 4
    return reported >= MIN_CONTEXT and (reported < fewest or (is_round and reported < 0.9 * estimate))
