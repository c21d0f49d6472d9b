"""What a model is asked, and how: one record for each kind of prompts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from research_agent.core.events import Role
from research_agent.core.proposals import Decision, Judgement, Statement, Verdict
from research_agent.core.sources import Claim, Source
from research_agent.core.state import State, TaskState
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.small import decide as small_decide
from research_agent.researching.strategies.small import judge as small_judge
from research_agent.researching.strategies.small import plan as small_plan
from research_agent.researching.strategies.small import verify as small_verify
from research_agent.researching.strategies.standard import decide, judge, report, verify
from research_agent.researching.strategies.views import Ask, DecideView, VerifyView

Decider = Callable[[DecideView, Ask], Awaitable[Decision]]


@dataclass(frozen=True)
class Strategy:
    own_decision: Callable[[State, TaskState], Decision | None]  # one that needs no request
    decide: Mapping[str, Decider]  # by protocol
    closed_book: Decider
    verify: Callable[[VerifyView, Ask], Awaitable[Verdict]]
    can_mend: bool  # a verdict, when it is told what failed
    judge: Callable[[Sequence[Statement], Mapping[int, Source], Sequence[str], Ask], Awaitable[list[Judgement]]]
    plan: Callable[[State, TaskState, int, Ask], Awaitable[list[report.SubQuestion]]]
    write: Callable[[State, str, Sequence[Claim], Sequence[str] | None, Ask], Awaitable[report.Writing]]


async def _write_nothing(*_: object) -> report.Writing:
    """A small model's prose invents facts, so its report is the claims as they stand."""
    return report.Writing(sentences=[])


STANDARD = Strategy(
    own_decision=decide.own_decision,
    decide={"json": decide.by_json, "native": decide.by_native_calls, "react": decide.by_react},
    closed_book=decide.closed_book,
    verify=verify.verify,
    can_mend=True,
    judge=judge.judge,
    plan=report.plan,
    write=report.write,
)
SMALL = Strategy(
    own_decision=small_decide.own_decision,
    decide={**STANDARD.decide, "json": small_decide.decide},
    closed_book=small_decide.closed_book,
    verify=small_verify.verify,
    can_mend=False,
    judge=small_judge.judge,
    plan=small_plan.plan,
    write=_write_nothing,
)


def strategy(run: Run, role: Role) -> Strategy:
    """That of the model which now has this role."""
    return {"standard": STANDARD, "small": SMALL}[run.models(role)[0].profile.prompts]
