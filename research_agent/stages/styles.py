"""Which wording of each request a model gets."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from research_agent.core.sources import Claim, Source
from research_agent.models.seats import Seat
from research_agent.settings import local_weights
from research_agent.stages import (
    closed_book,
    compact_decide,
    compact_entail,
    compact_fields,
    compact_verify,
    decide,
    entail,
    native_decide,
    plan,
    react_decide,
    verify,
)
from research_agent.stages.stage import Ask, Decider, Verifier

DECIDERS: dict[str, Decider] = {"json": decide.decide, "native": native_decide.decide, "react": react_decide.decide}


def decider(seat: Seat, protocol: str, is_closed_book: bool) -> Decider:
    if is_closed_book:
        return closed_book.compact_decide if seat.is_embedded else closed_book.decide
    return compact_decide.decide if seat.is_embedded and protocol == "json" else DECIDERS[protocol]


def verifier(seat: Seat, has_fields: bool) -> Verifier:
    if not seat.is_embedded:
        return verify.verify
    return compact_fields.verify if has_fields else compact_verify.verify


def entailer(seat: Seat) -> Callable[[Sequence[Claim], Mapping[int, Source], Ask], Awaitable[dict[Claim, str]]]:
    return compact_entail.entail if seat.is_embedded else entail.entail


def planner(seat: Seat) -> Callable[[plan.PlanView, Ask], Awaitable[list[plan.SubQuestion]]]:
    return plan.compact_plan if seat.is_embedded else plan.plan


def evidence_tokens(verifier_name: str) -> int:
    """How much evidence suits it, for one search."""
    return 1100 if local_weights(verifier_name) is None else 300
