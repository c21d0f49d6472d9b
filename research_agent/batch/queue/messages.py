"""What passes through the queue: a row's order and outcome, and what a batch may ask of a worker."""

import base64
import dataclasses
import zlib
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from research_agent.batch.input.questions import Row
from research_agent.batch.row_result import Review
from research_agent.batch.work import Amendment
from research_agent.config.loading import validated
from research_agent.config.settings import FIELDS, Settings
from research_agent.core.errors import SetupError
from research_agent.core.events import BatchPlace
from research_agent.core.fields import FieldSpec
from research_agent.core.result import Result
from research_agent.core.sources import Data, omitted
from research_agent.core.text.urls import in_domains

TASK = ("instructions", "depth", "min_sources", "entailment", "require_sources", "since", "region")
BUDGETS = (
    "max_rounds", "max_calls", "max_seconds", "max_tokens", "max_cost", "max_questions", "read_top", "evidence_tokens",
)  # fmt: skip
RESTRICTIONS = ("allow_domain", "block_domain", "tools", "deny_tool")
TERMS = (*TASK, *BUDGETS, *RESTRICTIONS)
MAX_LOG_BYTES = 500 * 2**20


def batch_config(settings: Settings) -> dict[str, Any]:
    """As JSON. No server, key, file or permission is among them."""
    config = {key: value for key in TERMS if (value := getattr(settings, key)) is not None}
    config |= {"since": str(settings.since)} if settings.since else {}
    return config | {"fields": [spec.model_dump(mode="json") for spec in settings.fields]}


def settings_for_batch(own: Settings, config: Mapping[str, Any], tools: Collection[str]) -> Settings:
    """A worker's settings for one batch. A budget that its owner set is never raised. Raises SetupError."""
    asked = {key: validated(key, config[key], f"The batch's {key}") for key in TERMS if key in config}
    changes = {key: asked.get(key, FIELDS[key].default) for key in TASK}
    changes |= {key: asked[key] for key in BUDGETS if key in asked}
    if unknown := [name for name in asked.get("tools", ()) if not any(fnmatchcase(tool, name) for tool in tools)]:
        raise SetupError(f"--tools names {unknown[0]!r}, which it lacks. It has {', '.join(tools)}.")
    changes |= {key: min(changes[key], getattr(own, key)) for key in BUDGETS if key in changes and key in own.origins}

    def is_named(name: str, key: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in asked.get(key, ()))

    denied = (
        name for name in tools if is_named(name, "deny_tool") or (asked.get("tools") and not is_named(name, "tools"))
    )
    return dataclasses.replace(
        own,
        **changes,
        fields=tuple(map(FieldSpec.model_validate, config.get("fields", ()))),
        deny_tool=(*own.deny_tool, *denied),
        block_domain=(*own.block_domain, *asked.get("block_domain", ())),
        allow_domain=_common_domains(own.allow_domain, asked.get("allow_domain", ())),
    )


def _common_domains(own: tuple[str, ...], asked: tuple[str, ...]) -> tuple[str, ...]:
    if not own or not asked:
        return own or asked
    common = [
        name for names, other in ((own, asked), (asked, own)) for name in names if in_domains(f"https://{name}/", other)
    ]
    if not common:
        raise SetupError("A worker may read none of the batch's --allow-domain. Change one of the two.")
    return tuple(dict.fromkeys(common))


class Order(Data):
    batch: str
    row: int
    question: str
    amendment: str = omitted("")  # packed, since it holds pages
    place: BatchPlace | None = omitted(None)

    @classmethod
    def of(cls, batch: str, row: Row, amendment: Amendment | None, place: BatchPlace) -> Self:
        packed = _packed(amendment.model_dump_json().encode()) if amendment else ""
        return cls(batch=batch, row=row.number, question=row.question, amendment=packed, place=place)


class Delivery(Data):
    """A result with its log, what an amendment found, or both; or why there is neither."""

    result: Result | None = None
    review: Review | None = omitted(None)
    log: str = Field(default="", repr=False)  # packed
    parked: str = ""

    @classmethod
    def of(cls, result: Result | None, review: Review | None) -> Self:
        log = _packed(Path(result.log).read_bytes()) if result and Path(result.log).is_file() else ""
        return cls(result=result, review=review, log=log)


class Halt(Data):
    """Why a batch's rows are not being done."""

    message: str
    is_cap: bool = False


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def unpacked(text: str) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(text), MAX_LOG_BYTES)
