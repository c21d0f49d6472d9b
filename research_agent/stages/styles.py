"""Which wording of the two requests a model gets."""

from research_agent.models.seats import Seat
from research_agent.stages import compact_decide, compact_verify, decide, native_decide, react_decide, verify
from research_agent.stages.stage import Decider, Verifier

DECIDERS: dict[str, Decider] = {"json": decide.decide, "native": native_decide.decide, "react": react_decide.decide}


def decider(seat: Seat, protocol: str) -> Decider:
    return compact_decide.decide if seat.is_embedded and protocol == "json" else DECIDERS[protocol]


def verifier(seat: Seat) -> Verifier:
    return compact_verify.verify if seat.is_embedded else verify.verify


def evidence_tokens(verifying: Seat) -> int:
    """How much evidence suits it, for one search."""
    return 300 if verifying.is_embedded else 1100
