"""Which wording of each request a model gets."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from research_agent.config.settings import local_weights
from research_agent.core.sources import Claim, Source
from research_agent.models.configured import ConfiguredModel
from research_agent.strategies.small import closed_book as small_closed_book
from research_agent.strategies.small import decide as small_decide
from research_agent.strategies.small import entail as small_entail
from research_agent.strategies.small import fields as small_fields
from research_agent.strategies.small import plan as small_plan
from research_agent.strategies.small import verify as small_verify
from research_agent.strategies.stage import Ask, Decider, Verifier
from research_agent.strategies.standard import closed_book, decide, entail, native_decide, plan, react_decide, verify

DECIDERS: dict[str, Decider] = {"json": decide.decide, "native": native_decide.decide, "react": react_decide.decide}


def decider(model: ConfiguredModel, protocol: str, is_closed_book: bool) -> Decider:
    if is_closed_book:
        return small_closed_book.decide if model.is_embedded else closed_book.decide
    return small_decide.decide if model.is_embedded and protocol == "json" else DECIDERS[protocol]


def verifier(model: ConfiguredModel, has_fields: bool) -> Verifier:
    if not model.is_embedded:
        return verify.verify
    return small_fields.verify if has_fields else small_verify.verify


def entailer(
    model: ConfiguredModel,
) -> Callable[[Sequence[Claim], Mapping[int, Source], Ask], Awaitable[dict[Claim, str]]]:
    return small_entail.entail if model.is_embedded else entail.entail


def planner(model: ConfiguredModel) -> Callable[[plan.PlanView, Ask], Awaitable[list[plan.SubQuestion]]]:
    return small_plan.plan if model.is_embedded else plan.plan


def evidence_tokens(verifier_name: str) -> int:
    """How much evidence suits it, for one search."""
    return 1100 if local_weights(verifier_name) is None else 300
