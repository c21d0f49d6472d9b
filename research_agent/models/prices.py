"""What tokens cost, in US dollars."""

from collections.abc import Callable

from research_agent.models.model import Tokens

Price = Callable[[Tokens], float | None]  # None if it is unknown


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
