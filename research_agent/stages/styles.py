"""Which wording of the two requests a model gets."""

from research_agent.models.seats import Seat
from research_agent.settings import local_weights
from research_agent.stages import (
    compact_decide,
    compact_fields,
    compact_verify,
    decide,
    native_decide,
    react_decide,
    verify,
)
from research_agent.stages.stage import Decider, Verifier

DECIDERS: dict[str, Decider] = {"json": decide.decide, "native": native_decide.decide, "react": react_decide.decide}


def decider(seat: Seat, protocol: str) -> Decider:
    return compact_decide.decide if seat.is_embedded and protocol == "json" else DECIDERS[protocol]


def verifier(seat: Seat, has_fields: bool) -> Verifier:
    if not seat.is_embedded:
        return verify.verify
    return compact_fields.verify if has_fields else compact_verify.verify


def evidence_tokens(verifier_name: str) -> int:
    """How much evidence suits it, for one search."""
    return 1100 if local_weights(verifier_name) is None else 300
