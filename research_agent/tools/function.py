"""A user's function as a tool."""

import asyncio
import functools
import inspect
import re
import typing
from collections.abc import Callable
from typing import Annotated, Any

import docstring_parser
import pydantic

from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import ToolCard
from research_agent.core.state import State, TaskState
from research_agent.declaring import MARK, Traits
from research_agent.threads import in_own_thread
from research_agent.tools.output import as_evidence
from research_agent.tools.tool import Plan, own_card, within

_CONFIG = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class FunctionTool:
    def __init__(self, function: Callable[..., Any], origin: str, seconds: float) -> None:
        """Raises SetupError for a function whose arguments a model could not give."""
        described = function.func if isinstance(function, functools.partial) else function
        self.name: str = getattr(described, "__name__", type(described).__name__)
        if not re.fullmatch(r"\w{1,64}", self.name):
            raise SetupError(f"{self.name} cannot name a tool. Define it with def, and a name of up to 64 letters.")
        self.traits: Traits = getattr(described, MARK, Traits())
        self.origin, self._function, self._seconds = origin, function, self.traits.timeout or seconds
        text = docstring_parser.parse(inspect.getdoc(described) or "")
        try:
            self._parameters = _parameters(function)
            self._model = _model(self._parameters, {each.arg_name: each.description for each in text.params})
            self.card: ToolCard = own_card(text.description or "", self._model.model_json_schema())
        except (pydantic.PydanticUserError, NameError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise SetupError(
                f"The tool {self.name} has a parameter that JSON cannot give ({cause}). "
                "Use str, int, float, bool, date, Literal, lists, dicts or pydantic models."
            ) from None

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        checked = self._model.model_validate(args)
        identity = checked.model_dump(mode="json", by_alias=True, warnings=False, fallback=str)
        given = checked.model_dump(mode="json", by_alias=True, warnings=False, fallback=str, exclude_unset=True)
        values = [value for _, value in checked]
        return Plan(identity, lambda: within(self._seconds, self._run(values, given)))

    async def _run(self, values: list[Any], given: dict[str, Any]) -> Success:
        pairs = list(zip(self._parameters, values, strict=True))
        positional = [value for each, value in pairs if each.kind is each.POSITIONAL_ONLY]
        named = {each.name: value for each, value in pairs if each.kind is not each.POSITIONAL_ONLY}
        try:
            value = await in_own_thread(lambda: self._function(*positional, **named))
            if inspect.isawaitable(value):
                value = await value
            elif inspect.isasyncgen(value):
                value = [item async for item in value]
            return await in_own_thread(lambda: as_evidence(self.name, given, value, self.traits.side_effects))
        except CallFailed:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise CallFailed("tool_error", f"{type(error).__name__}: {error}") from None


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those that the model gives: what a partial has bound is the user's own, and may be a secret."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    every = inspect.signature(function, eval_str=True).parameters.values()
    return [
        each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and each.name not in bound
    ]


def _model(parameters: list[inspect.Parameter], meanings: dict[str, str | None]) -> type[pydantic.BaseModel]:
    """Under aliases, since a parameter may have a name that pydantic keeps for itself."""
    fields: dict[str, Any] = {}
    for number, each in enumerate(parameters):
        kind = Any if each.annotation is each.empty else each.annotation
        notes = typing.get_args(kind)[1:] if typing.get_origin(kind) is Annotated else ()
        meaning = next((note for note in notes if isinstance(note, str)), meanings.get(each.name))
        naming = pydantic.Field(alias=each.name, description=meaning) if meaning else pydantic.Field(alias=each.name)
        fields[f"p{number}"] = (Annotated[kind, naming], ... if each.default is each.empty else each.default)
    return pydantic.create_model("Arguments", __config__=_CONFIG, **fields)
