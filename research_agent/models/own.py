"""A model object that a program brought."""

from dataclasses import dataclass

from research_agent.core.text.words import shorten
from research_agent.models.model import Model, ModelError, Reply, Request


@dataclass(frozen=True)
class OwnModel:
    """Whatever it raises is a model's fault, so that the run is logged to its end and a fallback can take over."""

    model: Model

    async def complete(self, request: Request) -> Reply:
        try:
            reply: object = await self.model.complete(request)
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(shorten(f"{type(self.model).__name__}.complete raised {error!r}.", 300)) from error
        if not isinstance(reply, Reply):
            raise ModelError(f"{type(self.model).__name__}.complete must return a Reply, not {type(reply).__name__}.")
        return reply
