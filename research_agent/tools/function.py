"""A user's function as a tool, passed in or marked in a `--tools-from` file."""

import asyncio
import functools
import importlib.machinery
import importlib.util
import inspect
import re
import sys
import traceback
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import pydantic

from research_agent.config.variables import is_secret_name, scrubbed
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.state import State, TaskState
from research_agent.core.system.threads import in_own_thread
from research_agent.core.text.words import shorten
from research_agent.tools.output import as_evidence
from research_agent.tools.tool import MARK, OwnTool, Plan, Traits

_CONFIG = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class FunctionTool(OwnTool):
    def __init__(self, function: Callable[..., Any], origin: str, seconds: float) -> None:
        """Raises SetupError for a function whose arguments a model could not give."""
        import docstring_parser

        described = function.func if isinstance(function, functools.partial) else function
        self.name = getattr(described, "__name__", type(described).__name__)
        if not re.fullmatch(r"\w{1,64}", self.name):
            raise SetupError(f"{self.name} cannot name a tool. Define it with def, and a name of up to 64 letters.")
        self.origin, self.traits, self._function = origin, getattr(described, MARK, Traits()), function
        text = docstring_parser.parse(inspect.getdoc(described) or "")
        self._fields = _fields(self.name, function, {each.arg_name: each.description for each in text.params})
        # Under aliases, since a parameter may have a name that pydantic keeps for itself.
        self._model = _model({f"p{number}": field for number, field in enumerate(self._fields.values())})
        returns = f" Returns: {text.returns.description}" if text.returns and text.returns.description else ""
        description = (text.description or "") + returns
        super().__init__(description, self._model.model_json_schema(), self.traits.timeout or seconds)

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        values = [value for _, value in self._model.model_validate(args)]
        return self.timed(args, lambda: self._run(values, args))

    async def _run(self, values: list[Any], args: dict[str, Any]) -> Success:
        bound = inspect.signature(self._function).bind_partial()
        bound.arguments.update(zip(self._fields, values, strict=True))
        bound.apply_defaults()
        try:
            value = await in_own_thread(lambda: self._function(*bound.args, **bound.kwargs))
            if inspect.isawaitable(value):
                value = await value
            elif inspect.isasyncgen(value):
                value = [item async for item in value]
            return await in_own_thread(lambda: as_evidence(self.name, args, value, self.traits.side_effects))
        except CallFailed:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise CallFailed("tool_error", scrubbed(f"{type(error).__name__}: {error}")) from None


def _fields(tool: str, function: Callable[..., Any], meanings: dict[str, str | None]) -> dict[str, tuple[Any, Any]]:
    """The parameters that the model gives. A key or a connection that the user has bound or defaulted is not one."""
    bound, described = (function.keywords, function.func) if isinstance(function, functools.partial) else ({}, function)
    names, fields = getattr(inspect.unwrap(described), "__globals__", {}), {}
    every = inspect.signature(function).parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if every and not named:
        raise SetupError(f"The tool {tool} has only *args or **kwargs. Name its parameters.")
    for each in named:
        is_optional = each.default is not each.empty
        if each.name in bound or (is_optional and is_secret_name(each.name)):
            continue
        try:
            _model({"trial": (field := _field(each, names, meanings.get(each.name)))}).model_json_schema()
            fields[each.name] = field
        except (pydantic.PydanticUserError, NameError, TypeError, ValueError) as error:
            if not is_optional:
                raise SetupError(
                    f"The tool {tool} has a parameter, {each.name}, that JSON cannot give "
                    f"({shorten(str(error).partition('. ')[0], 160)}). "
                    "Use str, int, float, bool, date, Literal, lists, dicts or pydantic models."
                ) from None
    return fields


def _field(parameter: inspect.Parameter, names: dict[str, Any], meaning: str | None) -> tuple[Any, Any]:
    kind, default = parameter.annotation, ... if parameter.default is parameter.empty else parameter.default
    if kind is parameter.empty:
        kind = Any if default is None or default is ... else type(default)
    holder = types.SimpleNamespace(__annotations__={"kind": kind})
    kind = typing.get_type_hints(holder, names, include_extras=True)["kind"]
    notes = typing.get_args(kind)[1:] if typing.get_origin(kind) is Annotated else ()
    meaning = next((note for note in notes if isinstance(note, str)), meaning)
    described: dict[str, Any] = {"description": meaning} if meaning else {}
    return Annotated[kind, pydantic.Field(alias=parameter.name, **described)], default


def _model(fields: dict[str, Any]) -> type[pydantic.BaseModel]:
    return pydantic.create_model("Arguments", __config__=_CONFIG, **fields)


def marked_functions(path: Path) -> list[Callable[..., Any]]:
    """Runs the file as Python runs a script, so it can import its neighbours, but not under the name __main__."""
    if not path.is_file():
        raise SetupError(f"--tools-from {path} is not a file. Name a Python file with functions marked @tool.")
    real = path.resolve()
    loader = importlib.machinery.SourceFileLoader(f"research_agent_tools_{real.stem}", str(real))
    spec = importlib.util.spec_from_file_location(loader.name, real, loader=loader)
    assert spec
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    if str(real.parent) not in sys.path:
        sys.path.append(str(real.parent))  # last, so that a neighbour cannot stand in for a library of ours
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(real)]
        where = f", line {lines[-1]}" if lines else ""
        raise SetupError(f"{path}{where} failed to load: {type(error).__name__}: {error}. Mend that file.") from None
    marked = (value for value in vars(module).values() if callable(value))
    if not (found := list({id(f): f for f in marked if isinstance(getattr(f, MARK, None), Traits)}.values())):
        raise SetupError(f"{path} has no tool. Mark its functions with @tool, after `from research_agent import tool`.")
    return found
